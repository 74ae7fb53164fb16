//! Programs and trace formulas as terms. Nothing here searches, so the checker may use all of it.
//!
//! A [`Machine`] runs a program on terms from one pause to the next, with all paths merged.

mod accelerate;
mod advance;
mod evaluate;
mod guards;
mod loops;
mod machine;
mod numbers;
mod values;

pub use advance::{Advance, Choice, Unrolling};
pub use evaluate::Evaluator;
pub use machine::{Machine, Paths, Pauses};
pub use values::{Scalars, constants, read_value, sort_of, well_typed};
