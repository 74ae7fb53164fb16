//! Terms over truth values, integers and machine words, and the only door to an SMT solver.
//!
//! [`Terms`] shares and simplifies terms. [`Solver`] asks Z3 or cvc5, in a child process, about formulas without quantifiers
//! and about Horn clauses. [`Alternation`] decides one alternation of quantifiers on top of that, and its answers can
//! be checked by one plain query.

mod alternation;
mod backend;
mod child;
mod horn;
mod integers;
mod logic;
mod parse;
mod print;
mod process;
mod project;
mod solver;
mod substitution;
mod term;
#[cfg(test)]
mod tests;
mod words;

pub use alternation::{Alternation, Validity};
pub use backend::Backend;
pub use horn::{Clause, Horn, Solution};
pub use integers::Linear;
pub use project::Projection;
pub use solver::{Answer, Meter, Solver, UNLIMITED, end_process};
pub use substitution::{Model, Substitution};
pub use term::{Node, Op, Sort, Term, Terms};
pub use words::WordOp;
