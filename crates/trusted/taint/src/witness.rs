//! What shows that code is constant-time or is not, and its check.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_machine::{Leak, Task};

use crate::{Doubt, Method, Outcome, Trace, explore};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "CodeWitness")]
pub enum Witness {
    /// One for each instruction that was shown to leak.
    Leaks(Vec<Leak>),
    Proof(Proof),
}

/// The pass that has no doubt. It is checked by making that pass again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CodeProof")]
pub struct Proof {
    pub method: Method,
    /// Without both of these, the check could not have failed.
    pub requests_secret: bool,
    pub reads_secret: bool,
    /// If so, the proof is of the code that is chosen for the processor of the model.
    pub asks_for_processor: bool,
}

/// Whether the witness shows that the task holds, or what is wrong with it.
pub fn verify(task: &Task, witness: &Witness, budget: &Budget) -> Result<bool, String> {
    match witness {
        Witness::Leaks(leaks) => replay(task, leaks, budget).map(|()| false),
        Witness::Proof(proof) => {
            let mut doubt: Option<Doubt> = None;
            match explore(task, proof.method, u64::MAX, &mut doubt, budget).map_err(|stop| stop.to_string())? {
                Outcome::Proved(again) if again == *proof => Ok(true),
                Outcome::Proved(_) => Err("it is the proof of other code".into()),
                _ => Err(format!("it leaves a doubt at {:#x}", doubt.map_or(task.entry, |it| it.instruction))),
            }
        }
    }
}

fn replay(task: &Task, leaks: &[Leak], budget: &Budget) -> Result<(), String> {
    if leaks.is_empty() {
        return Err("it has no leak".into());
    }
    let mut left: Vec<&Leak> = leaks.iter().collect();
    left.sort_by_key(|leak| leak.moment);
    // The runs of a late leak may show earlier ones as well.
    while let Some(&last) = left.last() {
        let first = Trace::record(task, &mut (&last.inputs[..], 0), last.moment.saturating_add(1), budget);
        let (shown, _) = first.compare(task, &mut (&last.inputs[..], 1), budget);
        budget.status().map_err(|stop| stop.to_string())?;
        if !shown.contains(last) {
            return Err(format!("its runs do not leak as it says at {:#x}", last.instruction));
        }
        left.retain(|leak| !shown.contains(leak));
    }
    Ok(())
}
