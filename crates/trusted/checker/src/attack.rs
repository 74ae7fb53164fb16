//! Attacks on policies and counterexamples to `included`, replayed against the definitions and not their translation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::{Demand, Interpreter, Label, Place, Policy, Property, Role, Run, System, TAU};
use twinproof_smt::Solver;
use twinproof_symbolic::{Problem, Word};

use crate::programs::Proof;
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
    /// That there is no cover story, where the plain interpreter could not try them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exclusion: Option<Proof>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// Leaves out the step after this many.
    Delete { after: usize },
    /// Puts in an event after this many steps. Where it must be admissible, a run that ends with it shows that.
    Insert { after: usize, event: Label, admitted_by: Option<Run> },
}

/// A cover story: the events before the changed place, the one that is inserted there, and those after it.
type Story<'a> = (Vec<&'a str>, Option<&'a str>, Vec<&'a str>);

impl Attack {
    pub fn new(run: Run, change: Option<Change>, closest: Option<Run>) -> Self {
        Self { run, change, closest, exclusion: None }
    }

    pub fn breaks(&self, policy: &Policy, budget: &Budget) -> Result<(), Rejection> {
        let mut interpreter = Interpreter::new(&policy.system, budget);
        self.replay(&mut interpreter)?;
        let (system, word) = self.cover_story(&Property::Policy(policy.clone()))?;
        if let Some(proof) = &self.exclusion {
            return excludes(proof, &word, &system, budget);
        } else if !system.is(&policy.system) {
            interpreter = Interpreter::new(&system, budget);
        }
        require(self.covers(policy, &mut interpreter)?.is_empty(), "the run has a cover story")
    }

    /// Fails unless the system of a policy has all its runs.
    pub(crate) fn replay(&self, system: &mut Interpreter) -> Result<(), Rejection> {
        let admitted = if let Some(Change::Insert { admitted_by, .. }) = &self.change { admitted_by } else { &None };
        [&self.run].into_iter().chain(&self.closest).chain(admitted).try_for_each(|run| states(system, run).map(drop))
    }

    /// What a cover story must spell, and as much of the system as matters for that.
    pub fn cover_story(&self, property: &Property) -> Result<(System, Word), Rejection> {
        let word = self.word(property)?;
        let (Property::Policy(Policy { system, .. })
        | Property::Termination(Policy { system, .. })
        | Property::Included([_, system])) = property
        else {
            unreachable!("no other property has a word")
        };
        Ok((system.cone_of(&Vec::from_iter(word.letters.iter().map(|letter| &**letter))), word))
    }

    pub fn word(&self, property: &Property) -> Result<Word, Rejection> {
        let policy = match property {
            Property::Policy(policy) | Property::Termination(policy) => policy,
            Property::Included(_) => {
                let letters = self.run.events().filter(|event| ***event != *TAU).cloned().collect();
                return Ok(Word { free_from: 0, ..Word::exactly(letters) });
            }
            _ => return Err(invalid("it is evidence for another kind of property")),
        };
        let (past, inserted, future) = self.story(policy)?;
        let kept = |events: Vec<&str>, after| {
            Vec::from_iter(
                events.into_iter().filter(|event| !policy.is_free(policy.role(event), after)).map(Label::from),
            )
        };
        let before = [kept(past, false), inserted.into_iter().map(Label::from).collect()].concat();
        let free_from = if policy.is_free(Role::Neutral, false) { 0 } else { before.len() };
        let word = Word { free_from, ..Word::exactly([before, kept(future, true)].concat()) };
        Ok(if policy.is_free(Role::Neutral, true) { Word { free: policy.neutral(), ..word } } else { word })
    }

    /// Where the cover stories of the run can be at its end.
    pub(crate) fn covers(&self, policy: &Policy, system: &mut Interpreter) -> Result<Vec<u32>, Rejection> {
        let ((past, inserted, future), initial) = (self.story(policy)?, system.initial()?);
        let mut covers = follow(system, initial, past, &|event| policy.is_free(policy.role(event), false))?;
        if let Some(event) = inserted {
            covers = system.after(&covers, event)?;
        }
        follow(system, covers, future, &|event| policy.is_free(policy.role(event), true))
    }

    fn story(&self, policy: &Policy) -> Result<Story<'_>, Rejection> {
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
        Ok((past.to_vec(), inserted, future))
    }

    /// Whether the run's trace ends in a final state of the first system and cannot in the second, or is an unfinished one
    /// that counts and that the second does not have.
    pub fn separates(&self, pair: &[System; 2], budget: &Budget) -> Result<(), Rejection> {
        let counts_unfinished = pair[0].counts_unfinished_traces();
        let [left, right] =
            &mut [&pair[0].trying(&self.run.tried), &pair[1]].map(|system| Interpreter::new(system, budget));
        let end = states(left, &self.run)?[self.run.steps.len()];
        let is_finished = left.is_final(end)?;
        require(is_finished || counts_unfinished, "the run does not end in a final state")?;
        self.closest.iter().try_for_each(|run| states(right, run).map(drop))?;
        if let Some(proof) = &self.exclusion {
            let (system, word) = self.cover_story(&Property::Included(pair.clone()))?;
            return excludes(proof, &word, &system, budget);
        }
        let initial = right.initial()?;
        for state in follow(right, initial, self.run.events().map(|event| &**event), &|event| event == TAU)? {
            require(is_finished && !right.is_final(state)?, "the second system has the trace too")?;
        }
        Ok(())
    }
}

fn excludes(proof: &Proof, word: &Word, system: &System, budget: &Budget) -> Result<(), Rejection> {
    proof.proves(&Problem::new(&word.exclusion(system)?, budget)?, &Solver::for_checker(budget))
}
