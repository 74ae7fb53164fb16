//! The only door to the in-process SAT solver, and two ways to bring first-order formulas to it: [`Tables`] for
//! universes of a fixed size, and [`Prover`] for all sizes at once.

mod circuit;
mod prover;
mod tables;

pub use circuit::{Bit, Circuit, Logic};
pub use prover::{Answer, Model, Prover, satisfies};
pub use tables::Tables;
