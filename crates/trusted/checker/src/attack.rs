//! Attacks on policies and counterexamples to `included`, replayed against the definitions and not their translation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::{Demand, Interpreter, Label, Place, Policy, Role, Run, System, TAU};

use crate::replay::{follow, states};
use crate::{Rejection, invalid, require};

/// A run that has no cover story.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attack {
    pub run: Run,
    /// For a deletion or an insertion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// A run that tells the cover story for as long as any can. It explains the attack, and is no part of the proof.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closest: Option<Run>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// Leaves out the step after this many.
    Delete { after: usize },
    /// Puts in an event after this many steps. Where it must be admissible, a run that ends with it shows that.
    Insert { after: usize, event: Label, admitted_by: Option<Run> },
}

impl Attack {
    pub fn breaks(&self, policy: &Policy, budget: &Budget) -> Result<(), Rejection> {
        let covers = self.covers(policy, &mut Interpreter::new(&policy.system, budget))?;
        require(covers.is_empty(), "the run has a cover story")
    }

    /// Where the cover stories of the run can be at its end.
    pub(crate) fn covers(&self, policy: &Policy, system: &mut Interpreter) -> Result<Vec<u32>, Rejection> {
        std::iter::once(&self.run).chain(&self.closest).try_for_each(|run| states(system, run).map(drop))?;
        let trace: Vec<&str> = self.run.events().map(|event| &**event).collect();
        let is_secret = |event: &str| policy.role(event) == Role::Confidential;
        let split = |after| trace.split_at_checked(after).ok_or_else(|| invalid("the changed place is past the run"));

        let (past, inserted, mut future) = match (&policy.demand, &self.change) {
            (Demand::Removal, None) => {
                let (past, future) = split(trace.iter().position(|event| is_secret(event)).unwrap_or(trace.len()))?;
                (past, None, future.to_vec())
            }
            (Demand::Change { deletion: true, .. }, Some(Change::Delete { after })) => {
                let (past, rest) = split(*after)?;
                require(rest.first().is_some_and(|event| is_secret(event)), "the deleted event is not confidential")?;
                (past, None, rest[1..].to_vec())
            }
            (Demand::Change { insertion: Some(insertion), .. }, Some(Change::Insert { after, event, admitted_by })) => {
                require(is_secret(event) && policy.system.has_event(event), "the inserted event is not confidential")?;
                let (past, future) = split(*after)?;
                if let Some(watched) = &insertion.admissible {
                    let witness = admitted_by.as_ref().ok_or_else(|| invalid("nothing shows the event admissible"))?;
                    states(system, witness)?;
                    let (last, before) = witness.steps.split_last().ok_or_else(|| invalid("a run is empty"))?;
                    let before = before.iter().map(|step| &*step.event).filter(|event| watched.contains(event));
                    let agrees = before.eq(past.iter().copied().filter(|event| watched.contains(event)));
                    require(agrees && last.event == *event, "the inserted event is not shown to be admissible")?;
                }
                (past, Some(&**event), future.to_vec())
            }
            _ => return Err(invalid("the policy does not ask for this change")),
        };
        match policy.demand {
            Demand::Removal => future.retain(|event| !is_secret(event)),
            Demand::Change { at, .. } => require(
                at == Place::Any || !future.iter().any(|event| is_secret(event)),
                "a confidential event follows the changed place",
            )?,
        }

        let initial = system.initial()?;
        let mut covers =
            follow(system, initial, past.iter().copied(), &|event| policy.is_free(policy.role(event), false))?;
        if let Some(event) = inserted {
            covers = system.after(&covers, event)?;
        }
        follow(system, covers, future, &|event| policy.is_free(policy.role(event), true))
    }

    /// Whether the run's trace ends in a final state of the first system and cannot in the second, or is an unfinished one
    /// that counts and that the second does not have.
    pub fn separates(&self, [left, right]: &[System; 2], budget: &Budget) -> Result<(), Rejection> {
        let counts_unfinished = left.counts_unfinished_traces();
        let (left, right) = (&mut Interpreter::new(left, budget), &mut Interpreter::new(right, budget));
        let end = states(left, &self.run)?[self.run.steps.len()];
        let is_finished = left.is_final(end)?;
        require(is_finished || counts_unfinished, "the run does not end in a final state")?;
        self.closest.iter().try_for_each(|run| states(right, run).map(drop))?;
        let initial = right.initial()?;
        for state in follow(right, initial, self.run.events().map(|event| &**event), &|event| event == TAU)? {
            require(is_finished && !right.is_final(state)?, "the second system has the trace too")?;
        }
        Ok(())
    }
}
