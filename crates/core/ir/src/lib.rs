//! The one lowered form between `model` and the back ends.
//!
//! [`Terms`] shares and simplifies terms over truth values, integers and words. [`Lowering`] turns expressions into
//! terms with explicit faults.

mod lower;
mod term;

pub use lower::Lowering;
pub use lower::values::{Scalars, choose, constants, read_value, sort_of, variables, well_typed};
pub use term::integers::Linear;
pub use term::parse::Parser;
pub use term::print::symbol;
pub use term::project::Projection;
pub use term::substitution::{Model, Substitution};
pub use term::words::{WORD_OPS, WordOp};
pub use term::{Node, Op, Sort, Term, Terms};
