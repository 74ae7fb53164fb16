//! Evidence about circuits: runs, which the circuit's own gates replay, and invariants of the miter, which SAT confirms.

mod invariant;
mod runs;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_miter::Miter;
use twinproof_model::Property;

pub use self::invariant::Invariant;
pub use self::runs::{Replay, Run};
use crate::{Rejection, Verdict, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "CircuitWitness")]
pub enum Witness {
    /// One for each run of the claim. It fails in their last cycle.
    Runs(Vec<Run>),
    /// It may also be about a trace formula on machines or finite programs.
    Invariant(Invariant),
}

impl Witness {
    pub fn decides(&self, property: &Property, budget: &Budget) -> Result<Verdict, Rejection> {
        let asks_for_runs = match property {
            Property::Circuit(claim) => claim.asks_for_runs(),
            _ => property.trace_formula().is_some_and(|formula| !formula.prefix[0].universal),
        };
        match (self, property) {
            (Witness::Runs(runs), Property::Circuit(claim)) => {
                require(Replay::new(claim, runs)?.breaks(budget)??, "the runs do not break the claim")?;
            }
            (Witness::Runs(_), _) => return Err(invalid("it is evidence for another kind of property")),
            (Witness::Invariant(invariant), _) => invariant.proves(&Miter::of(property, budget)?, budget)?,
        }
        Ok(if matches!(self, Witness::Runs(_)) == asks_for_runs { Verdict::Holds } else { Verdict::Violated })
    }
}

impl From<twinproof_model::Fault> for Rejection {
    fn from(fault: twinproof_model::Fault) -> Self {
        twinproof_model::Halt::from(fault).into()
    }
}
