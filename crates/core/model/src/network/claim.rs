//! What a check asks of a network.

use super::{Network, Requirement};
use crate::Expr;

#[derive(Clone, Debug)]
pub struct Claim {
    pub network: Network,
    pub goal: Goal,
    pub schedule: Schedule,
    /// For each sort, how many members may be live at once. Without it the claim is for all sizes.
    pub up_to: Option<Vec<u32>>,
    /// Whether a search may leave out states that only rename those that it has seen. No verdict depends on it.
    pub symmetry: bool,
}

#[derive(Clone, Debug)]
pub enum Goal {
    /// It holds in every reachable state, also in the middle of a mutation.
    Invariant(Expr),
    /// It holds on every reachable topology, frozen, with the processes in their first states.
    EachTopology(Requirement),
    /// It holds on the fair runs from each initial state, mutations included. Its prefix has only `forall`.
    Temporal(Requirement),
}

/// Which processes step together. A step of a mutation always happens alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// One.
    #[default]
    Interleaved,
    /// All that can.
    Synchronous,
    /// One or more.
    Asynchronous,
}
