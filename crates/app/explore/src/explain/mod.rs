//! What a report shows beyond the evidence itself. No verdict rests on it, so each search has little work and may give up.

pub mod closest;
pub mod covers;
mod moment;
pub mod runs;

pub use moment::Moment;
