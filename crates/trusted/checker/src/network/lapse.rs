//! Why the clauses that a check gives are no proof. That establishes nothing, so there is nothing to verify.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Counterexample;

/// A counterexample to induction. A clause is a position in `Claim::clauses`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lapse {
    /// The run is an initial state, or one step from a state that satisfies all clauses and need not be reachable.
    Shown { clause: usize, example: Counterexample },
    /// No states could be given. Without a step it is the start, and without a clause there may be a fault.
    Unshown { clause: Option<usize>, step: Option<String> },
}
