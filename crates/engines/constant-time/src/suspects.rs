//! The quick passes, and the instructions that they doubt.

use rustc_hash::FxHashSet;
use twinproof_budget::{Budget, Stop};
use twinproof_machine::Task;
use twinproof_taint::{Assignment, Concern, Doubt, Method, Observer, Outcome, Proof, Question, explore};

use crate::pairs::Pairs;
use crate::{CASES_WORK, FURTHER_WORK, JOINS_WORK};

pub struct Suspect {
    pub doubt: Doubt,
    /// Inputs that seem to lead there.
    pub way: Vec<Assignment>,
}

#[derive(Default)]
pub struct Suspects {
    pub all: Vec<Suspect>,
    /// The first doubt of the most precise pass that had one.
    pub last_word: Option<Doubt>,
    /// Where the first pass ran out of work, if it did.
    pub unfinished: u64,
    /// Those of the pass under way.
    doubted: FxHashSet<u64>,
    method: Method,
}

impl Suspects {
    pub fn gather(&mut self, task: &Task, budget: &Budget) -> Result<Option<Proof>, Stop> {
        for (method, work) in [(Method::Joins, JOINS_WORK), (Method::Cases, CASES_WORK)] {
            tracing::debug!("following secrets: {method:?}");
            self.method = method;
            self.doubted.clear();
            match explore(task, method, work, self, budget)? {
                Outcome::Proved(proof) => return Ok(Some(proof)),
                Outcome::Unfinished(instruction) => self.unfinished = instruction,
                Outcome::Doubted => {}
            }
            if !self.last_word.as_ref().is_some_and(|doubt| doubt.follows_choice) {
                break;
            }
        }
        Ok(None)
    }

    /// Those that may leak, and were not yet shown to.
    pub fn unshown(&self, pairs: &Pairs) -> Vec<&Suspect> {
        let is_open =
            |doubt: &Doubt| matches!(doubt.concern, Concern::Leak(_)) && !pairs.leaks.contains_key(&doubt.instruction);
        self.all.iter().filter(|suspect| is_open(&suspect.doubt)).collect()
    }
}

impl Observer for Suspects {
    fn cares_about(&self, instruction: u64) -> bool {
        !self.doubted.contains(&instruction)
    }

    fn doubt(&mut self, doubt: Doubt, question: &Question) -> Option<u64> {
        tracing::debug!("a doubt at {:#x}: {:?}", doubt.instruction, doubt.concern);
        if self.doubted.is_empty() {
            self.last_word = Some(doubt.clone());
            if doubt.follows_choice && self.method == Method::Joins {
                return None;
            }
        }
        self.doubted.insert(doubt.instruction);
        self.all.push(Suspect { doubt, way: question.inputs(&|_, _| None).ok()?.unwrap_or_default() });
        Some(4 * FURTHER_WORK)
    }
}
