//! The only door to an SMT solver.
//!
//! [`Solver`] asks Z3 or cvc5, in a child process, about formulas without quantifiers. What evidence rests on is an
//! [`Obligation`], which can also be written out for any other solver.

mod backend;
mod obligation;
mod process;
mod solver;

pub use backend::Backend;
pub use obligation::{Obligation, Script, Status, list_obligations};
pub use process::Process;
pub use solver::{Answer, Solver, UNLIMITED, end_process};
