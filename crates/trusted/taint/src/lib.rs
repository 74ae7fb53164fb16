//! Follows secrets through machine code, and checks witnesses about its leaks.
//!
//! A proof is an abstract interpretation (Cousot and Cousot, 1977) of all pairs of runs at once: see [`explore`]. A leak
//! is two runs of the plain interpreter: see [`Trace`].

mod code;
mod domain;
mod pass;
mod replay;
mod solver;
mod witness;

pub use domain::term::Origin;
pub use pass::{Concern, Doubt, Method, Observer, Outcome, explore};
pub use replay::{Feed, Trace};
pub use solver::{Assignment, Question};
pub use witness::{Proof, Witness, verify};
