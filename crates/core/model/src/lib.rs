//! Systems and properties, and the plain interpreter that defines their meaning.
//!
//! Every surface form and foreign format becomes a [`System`], and every check a [`Property`]. Engines take these and
//! never see syntax. The evidence checker trusts this crate and no engine.

mod assumed;
pub mod circuit;
pub mod compiled;
pub mod complete;
mod conditions;
mod eval;
mod events;
mod expr;
pub mod first_order;
mod flow;
pub mod game;
mod graph;
mod halt;
mod influence;
mod interpreter;
mod label;
pub mod loops;
pub mod ltl;
mod machine;
mod marks;
pub mod mu;
mod multi_actions;
mod names;
pub mod network;
mod opacity;
mod pairs;
mod policy;
pub mod program;
mod property;
pub mod question;
mod reachability;
pub mod runs;
pub mod splice;
mod state;
pub mod subsystem;
mod summary;
mod system;
mod trace_formula;
mod types;
mod unlisted;
pub mod wording;

pub use assumed::Assumed;
pub use conditions::{conditions, replace_conditions};
pub use eval::{MAX_PRODUCT_BITS, Valuation, evaluate};
pub use events::{EventSet, Events, Pattern, SILENT};
pub use expr::{BinaryOp, Expr, ExprKind, Function, MAX_SHIFT, UnaryOp, VarId};
pub use graph::{Edge, Graph, GraphBuilder, MAX_INDEX, Sweep, rows_per_job};
pub use halt::{Failure, Fault, FaultKind, Halt};
pub use interpreter::Interpreter;
pub use label::{Label, TAU, canonical, event_name, event_parts, event_values, is_same_event};
pub use machine::{Constraint, Machine, in_order_of_need};
pub use names::Names;
pub use num_bigint::BigInt;
pub use opacity::{Approximation, Control, Domain, Notion, Opacity};
pub use pairs::{Alignment, ConstantTime, Noninterference, Pairs, Site, SiteKind, Verdicts};
pub use policy::{Corrections, Demand, Insertion, Place, Policy, Role};
pub use program::Program;
pub use property::{Check, Property};
pub use reachability::{Reachability, Target};
pub use state::{Run, State, Step};
pub use system::{Automaton, System, SystemKind};
pub use trace_formula::{Ending, Premise, Quantifier, TraceFormula};
pub use types::{Enumeration, Type, Value};

/// A set that numbers its members in the order in which they came.
pub type Numbered<T> = indexmap::IndexSet<T, rustc_hash::FxBuildHasher>;
