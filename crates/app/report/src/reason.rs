//! Why a check has no verdict, for programs to act on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a check is `unknown`, and what is known all the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    pub kind: ReasonKind,
    /// Such as "no attack within 40 observations". Its wording can change.
    pub established: Option<String>,
}

/// The names are stable. Later releases may add to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReasonKind {
    TimeLimit,
    MemoryLimit,
    /// By Ctrl-C, or by the caller of the library.
    Interrupted,
    /// The search outgrew its tables, which more memory does not help.
    Capacity,
    /// A method needs an SMT solver that was not found. The others may then have reached a limit.
    SolverMissing,
    /// No method applies, or those that do have given up.
    Unsupported,
    /// The invariant that the check gives is no proof.
    NotInductive,
}
