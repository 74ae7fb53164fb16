//! Evidence about machine code, and about programs that were compiled to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_harness::{Harness, Subject};
pub use twinproof_machine::Leak;
use twinproof_model::Property;
pub use twinproof_taint::{Proof, Witness};

use crate::{Rejection, Verdict, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CodeEvidence")]
pub struct Evidence {
    pub witness: Witness,
    /// For a proof, one for each of [`Subject::doubts`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Leak>,
}

fn confirm(harness: &Harness, witness: &Witness, budget: &Budget) -> Result<bool, Rejection> {
    twinproof_taint::verify(&harness.task, witness, budget)
        .map_err(|reason| budget.check().map_or_else(Rejection::Stopped, |()| Rejection::Invalid(reason)))
}

impl Evidence {
    pub fn decides(&self, property: &Property, budget: &Budget) -> Result<Verdict, Rejection> {
        let subject = Subject::of(property).ok_or_else(|| invalid("it is evidence for another kind of property"))?;
        let harness = subject.compile(budget)?;
        match &self.witness {
            Witness::Leaks(leaks) => {
                require(!leaks.is_empty(), "it has no leak")?;
                require(leaks.iter().all(|leak| harness.counts(leak.instruction)), "a leak is none of the program")?;
            }
            Witness::Proof(proof) => {
                let is_compiled = matches!(property, Property::Compiled(_));
                require(!is_compiled || proof.requests_secret && proof.reads_secret, "the check could not fail")?;
                let doubts = subject.doubts(budget)?;
                let unshown = "it does not show that the secrets can differ";
                require(doubts.len() == self.differences.len(), unshown)?;
                for ((_, watching), leak) in doubts.iter().zip(&self.differences) {
                    require(watching.counts(leak.instruction), unshown)?;
                    require(!confirm(watching, &Witness::Leaks(vec![leak.clone()]), budget)?, unshown)?;
                }
            }
        }
        Ok(if confirm(&harness, &self.witness, budget)? { Verdict::Holds } else { Verdict::Violated })
    }
}
