//! What helps to understand a model and its verdicts: single runs, the parts that no run uses, the searches behind an
//! explanation, and games to play.

pub mod explain;
pub mod play;
pub mod simulation;
pub mod vacuity;
