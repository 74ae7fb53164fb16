//! Programs and trace formulas as terms. Nothing here searches, so the checker may use all of it.
//!
//! A [`Machine`] runs a program on terms from one pause to the next, with all paths merged. A [`Problem`] is a
//! trace formula over machines. It is read up to a bound by [`Unrolled`], and for ever by the turns of a game.

mod accelerate;
mod advance;
mod automaton;
mod guards;
mod machine;
mod monitor;
mod notation;
pub mod plant;
mod problem;
mod product;
mod spelling;
mod unrolled;

pub use accelerate::Acceleration;
pub use advance::{Advance, Choice, Unrolling};
pub use machine::{Machine, Paths};
pub use monitor::Monitor;
pub use notation::{Notation, scalar_names};
pub use plant::obligations::{Clause, Horn};
pub use problem::{Aim, Observed, Problem};
pub use product::{Generic, Move, Pace, Position, Reply, Turn};
pub use spelling::Word;
pub use unrolled::{Layer, Unrolled, Watch};
