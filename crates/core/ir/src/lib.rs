//! The one lowered form between `model` and the back ends.
//!
//! [`Terms`] shares and simplifies terms over truth values, integers, words of any width and memories. [`Lowering`] is
//! the one translation of expressions into terms, and makes their faults explicit. A [`System`] has guarded steps with
//! inputs, simultaneous updates and labels.

mod lower;
mod system;
mod term;

pub use lower::values::{Scalars, choose, constants, read_value, sort_of, variables, well_typed};
pub use lower::{Dialect, Environment, Lowering};
pub use system::{Condition, Dependence, Label, Location, Pauses, Step, System, Variable, closure};
pub use term::integers::Linear;
pub use term::memories::Element;
pub use term::parse::Parser;
pub use term::print::symbol;
pub use term::project::Projection;
pub use term::substitution::{Model, Substitution};
pub use term::words::{WORD_OPS, WordOp};
pub use term::{Node, Op, Sort, Term, Terms};
