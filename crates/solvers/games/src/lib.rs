//! Parity game solvers.
//!
//! [`solve`] takes a finished arena. [`solve_from`] builds one from its rules, only as far as one vertex needs.

mod board;
mod improvement;
mod local;
mod portfolio;
mod promotion;
#[cfg(test)]
mod tests;

pub use local::{Exploration, Rules, solve_from};
pub use portfolio::solve;
