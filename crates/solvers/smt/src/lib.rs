//! The only door to an SMT solver.
//!
//! [`Solver`] asks Z3 or cvc5, in a child process, about formulas without quantifiers and about Horn clauses.
//! [`Alternation`] decides one alternation of quantifiers on top of that, and its answers can be checked by one plain
//! query.

mod alternation;
mod backend;
mod child;
mod horn;
mod process;
mod solver;
#[cfg(test)]
mod tests;

pub use alternation::{Alternation, Validity};
pub use backend::Backend;
pub use horn::{Clause, Horn, Solution};
pub use solver::{Answer, Solver, UNLIMITED, end_process};
