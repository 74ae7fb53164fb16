//! Evidence about first-order systems: inductive invariants, runs to an unsafe state, and leaks of workflows.

mod invariant;
mod leak;
mod run;
mod smtlib;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::first_order::{ClaimKind, Run, TransitionSystem, Vocabulary, WorkflowClaim};

pub use invariant::{Duty, Gap, Invariant};
pub use leak::Leak;
pub use run::replay_violation;

use crate::{Rejection, Verdict, invalid, require};

const OTHER_KIND: &str = "it is evidence for another kind of property";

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
        match (&self.content, &claim.kind) {
            (Content::Leak(leak), ClaimKind::Noninterference(runs)) => {
                self.is_about(&runs.system.vocabulary)?;
                leak.replay(&claim.workflow, runs, budget).map(|()| Verdict::Violated)
            }
            (Content::Run(_), ClaimKind::Noninterference(_)) => Err(invalid(OTHER_KIND)),
            _ => self.decides_safety(claim.system(), budget),
        }
    }

    /// The same for the claim that a system is safe.
    pub fn decides_safety(&self, system: &TransitionSystem, budget: &Budget) -> Result<Verdict, Rejection> {
        self.is_about(&system.vocabulary)?;
        match &self.content {
            Content::Invariant(invariant) => invariant.check(system, budget).map(|()| Verdict::Holds),
            Content::Run(run) => replay_violation(system, run, budget).map(|_| Verdict::Violated),
            Content::Leak(_) => Err(invalid(OTHER_KIND)),
        }
    }

    fn is_about(&self, vocabulary: &Vocabulary) -> Result<(), Rejection> {
        let (sorts, symbols) = names(vocabulary);
        require(self.sorts == sorts && self.symbols == symbols, "it is about a model with other declarations")
    }
}

fn names(vocabulary: &Vocabulary) -> (Vec<String>, Vec<String>) {
    let sorts = vocabulary.sorts().map(|sort| vocabulary[sort].name.clone());
    (sorts.collect(), vocabulary.symbols().map(|symbol| vocabulary[symbol].name.clone()).collect())
}
