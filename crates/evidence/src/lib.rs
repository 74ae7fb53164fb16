//! Counterexamples, certificates and their checker. Nothing here can see an engine.

pub mod first_order;
pub mod strategy;

/// Why evidence was not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    Invalid(String),
    #[error("it was not checked to the end: {0}")]
    Stopped(#[from] twinproof_budget::Stop),
}
