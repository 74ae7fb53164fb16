//! What follows from opacity besides a verdict: the attacker's monitor, and the repair of a leak by supervision.
//!
//! Verdicts come from `crate`, which never builds the observer that these need.

mod monitor;
mod observed;
mod supervised;
mod supervisor;
mod suspicion;

pub use monitor::Monitor;
pub use supervised::{Supervised, supervise};
pub use suspicion::revealing_observations;
