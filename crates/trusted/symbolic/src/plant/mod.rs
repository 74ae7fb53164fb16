//! What opacity means on a program with unbounded data (Dubreil, *Opacity and Abstractions*, sections 3.2 and 4).
//!
//! [`Watched`] turns every notion into opacity of the current state, and [`Plant`] is that program as terms. An
//! [`Attacker`] reasons on an [`Abstraction`] of it, and its [`Observer`] is the paper's finite monitor. These are
//! definitions: nothing here guesses or refines, so the checker may use all of it.

mod abstraction;
mod attacker;
mod cover;
mod labels;
pub(crate) mod obligations;
mod observer;
mod places;
mod replay;
mod runs;
mod show;
mod watched;

pub use abstraction::{Abstraction, Class, Scale};
pub use attacker::{Attacker, Estimate};
pub use labels::{Sight, read_scalars, read_values};
pub use observer::{Disclosure, Observer};
pub use places::{Letter, Move, Place, Plant};
pub use replay::Replayed;
pub use runs::{Frontier, Runs};
pub use watched::{Watched, lone_program};
