//! Evidence that an event system can, or cannot, reach a target.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::{Halt, Interpreter, Run, System, Target};

use crate::replay::states;
use crate::{Rejection, Verdict, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ReachabilityWitness")]
pub enum Witness {
    /// It ends in the state, or with the event.
    Run(Run),
    /// The checker goes through all reachable states again.
    Exhausted,
}

impl Witness {
    pub fn decides(&self, system: &System, target: &Target, budget: &Budget) -> Result<Verdict, Rejection> {
        let system = &mut Interpreter::new(system, budget);
        let Witness::Run(run) = self else {
            let initial = system.initial()?;
            for state in system.reach(initial, |_| true)? {
                require(!is_at(system, state, target)?, "the target can be reached")?;
            }
            return Ok(Verdict::Violated);
        };
        let end = states(system, run)?[run.steps.len()];
        let arrives = match target {
            Target::Condition(condition) => system.satisfies(end, condition)?,
            Target::Event(events) => run.events().last().is_some_and(|event| events.contains(event)),
        };
        require(arrives, "the run does not end at the target").map(|()| Verdict::Holds)
    }
}

/// Whether the condition is true in a state, or the event can happen there.
fn is_at(system: &mut Interpreter, state: u32, target: &Target) -> Result<bool, Halt> {
    match target {
        Target::Condition(condition) => system.satisfies(state, condition),
        Target::Event(events) => {
            let edges = system.edges(state)?.to_vec();
            Ok(edges.iter().any(|edge| events.contains(system.events().label(edge.label))))
        }
    }
}
