//! What helps to get a model right: single runs of it, and the parts of it that no run uses.

pub mod simulation;
pub mod vacuity;
