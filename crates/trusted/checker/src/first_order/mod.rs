//! Evidence about first-order systems: inductive invariants, runs to an unsafe state, and leaks of workflows.

mod invariant;
mod leak;
mod run;
mod smtlib;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::first_order::{ClaimKind, Run, Vocabulary, WorkflowClaim};

pub use invariant::{Duty, Gap, Invariant};
pub use leak::Leak;
pub use run::replay_violation;

use crate::{Rejection, Verdict, invalid, require};

/// Evidence with the names that its numbers for sorts and symbols stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowWitness")]
pub struct Witness {
    sorts: Vec<String>,
    symbols: Vec<String>,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Invariant(Invariant),
    /// To an unsafe state.
    Run(Run),
    Leak(Leak),
}

impl Witness {
    pub fn new(vocabulary: &Vocabulary, content: Content) -> Self {
        let (sorts, symbols) = names(vocabulary);
        Self { sorts, symbols, content }
    }

    /// The verdict that this establishes for a claim about a workflow.
    pub fn decides(&self, claim: &WorkflowClaim, budget: &Budget) -> Result<Verdict, Rejection> {
        let system = claim.system();
        let (sorts, symbols) = names(&system.vocabulary);
        require(self.sorts == sorts && self.symbols == symbols, "it is about a model with other declarations")?;
        match (&self.content, &claim.kind) {
            (Content::Invariant(invariant), _) => invariant.check(system, budget).map(|()| Verdict::Holds),
            (Content::Run(run), ClaimKind::Invariant(_)) => {
                replay_violation(system, run, budget).map(|_| Verdict::Violated)
            }
            (Content::Leak(leak), ClaimKind::Noninterference(runs)) => {
                leak.replay(&claim.workflow, runs, budget).map(|()| Verdict::Violated)
            }
            _ => Err(invalid("it is evidence for another kind of property")),
        }
    }
}

fn names(vocabulary: &Vocabulary) -> (Vec<String>, Vec<String>) {
    let sorts = vocabulary.sorts().map(|sort| vocabulary[sort].name.clone());
    (sorts.collect(), vocabulary.symbols().map(|symbol| vocabulary[symbol].name.clone()).collect())
}
