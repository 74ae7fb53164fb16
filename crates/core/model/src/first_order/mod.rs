//! Many-sorted first-order logic, transition systems over it, and workflows, each with its plain interpreter.
//!
//! [`TransitionSystem`] is what the first-order engine reads. [`Workflow`] translates into it, for one run or, through
//! [`TwoRuns`], for a pair.

mod arithmetic;
mod claim;
mod control;
mod display;
mod formula;
mod protocol;
mod structure;
mod system;
mod two_runs;
mod vocabulary;
mod workflow;

pub use arithmetic::Operation;
pub use claim::{ClaimKind, Irregularity, WorkflowClaim};
pub use control::{ControlFlow, Flow, Move};
pub use formula::{Formula, Scope, Term, Variable};
pub use protocol::{Advice, Protocol, Statement};
pub use structure::{Assignment, Element, Structure, tuples};
pub use system::{Edge, Location, Run, Step, TransitionSystem, Update, Value};
pub use two_runs::{Agents, TwoRuns};
pub use vocabulary::{Sort, SortInfo, Symbol, SymbolInfo, Vocabulary};
pub use workflow::{Block, Change, Oracle, Release, Workflow};
