//! Decides whether machine code is constant-time.

use twinproof_budget::Budget;
use twinproof_machine::{LeakKind, Obstacle, Task};
use twinproof_taint::Witness;

/// Why there is neither a proof nor a leak.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Undecided {
    /// It is a fault only if a real run has it.
    Obstacle(Obstacle),
    /// An instruction that was neither cleared nor shown to be at fault.
    Open {
        /// How it may leak, if that is the doubt.
        kind: Option<LeakKind>,
        /// It completes "it ...", as in "may access memory outside all segments".
        doubt: String,
        instruction: u64,
        /// The calls under way, the innermost first.
        calls: Vec<u64>,
    },
}

pub fn decide(task: &Task, _: &Budget) -> Result<Witness, Undecided> {
    Err(Undecided::Obstacle(Obstacle::Unsupported(task.entry, "cannot be followed".into())))
}
