//! Opacity of programs with too many states for an explicit search (Dubreil, *Opacity and Abstractions*, sections 3.2 and 4).
//!
//! A violation is a real run whose over-approximated estimate lies inside the secret. A proof gives a real run outside
//! the secret for each observation. Failing both, the answer names an abstraction that does not learn the secret.

mod cegis;
mod choose;
mod confirm;
mod extremes;
mod faults;
mod level;
mod monitor;
mod prove;
mod search;

pub use monitor::Monitor;
pub use search::{STAGES, Search};
pub use twinproof_symbolic::plant::lone_program;

/// For one question to the solver, and for one system of Horn clauses.
const EFFORT: u32 = 3_000_000;
const HORN_EFFORT: u32 = 8_000_000;
