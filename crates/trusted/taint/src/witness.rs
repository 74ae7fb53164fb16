//! What shows that code is constant-time or is not, and its check.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_machine::{Leak, Task};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "CodeWitness")]
pub enum Witness {
    /// One for each instruction that was shown to leak.
    Leaks(Vec<Leak>),
    Proof(Proof),
}

/// What the pass over all runs met. It is checked by making that pass again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CodeProof")]
pub struct Proof {
    /// Without both of these, the check could not have failed.
    pub requests_secret: bool,
    pub reads_secret: bool,
    /// Those that the pass went through, on all paths together.
    pub instructions: u64,
    pub paths: u64,
    /// How often the solver was asked.
    pub queries: u64,
}

/// Whether the witness shows that the task holds, or what is wrong with it.
pub fn verify(_: &Task, _: &Witness, _: &Budget) -> Result<bool, String> {
    Err("it cannot be checked".into())
}
