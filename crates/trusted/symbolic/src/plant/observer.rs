//! The paper's monitor: a finite deterministic automaton of abstract estimates, built as far as it is asked.
//!
//! With a delay, a state also has an estimate for each earlier moment that still counts: that of a mark put there.

use std::rc::Rc;

use twinproof_ir::Term;
use twinproof_model::{Halt, Notion, Numbered};

use crate::plant::attacker::too_large;
use crate::plant::{Attacker, Class, Estimate, Letter};

pub struct Observer {
    pub attacker: Attacker,
    states: Numbered<Rc<Situation>>,
    /// For each of `states`.
    disclosures: Vec<Option<Disclosure>>,
    /// How many cells the states have in all.
    weight: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Situation {
    now: Estimate,
    /// The youngest first, each with how many events ago its mark is. Without a bound on the delay, that stops at 1.
    marked: Vec<(u64, Estimate)>,
}

/// That a side of the secret is known.
#[derive(Clone, Copy, Debug)]
pub struct Disclosure {
    pub side: usize,
    /// How many events ago it held, where that is counted.
    pub age: Option<u64>,
}

impl Observer {
    /// It starts in the state 0.
    pub fn new(mut attacker: Attacker) -> Result<Self, Halt> {
        let start = attacker.start()?;
        let mut observer = Self { attacker, states: Numbered::default(), disclosures: Vec::new(), weight: 0 };
        observer.settle(start, Vec::new())?;
        Ok(observer)
    }

    pub fn estimate(&self, state: u32) -> &Estimate {
        &self.states[state as usize].now
    }

    /// What every real run knows that leads to this state (Theorem 3).
    pub fn disclosure(&self, state: u32) -> Option<Disclosure> {
        self.disclosures[state as usize]
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    /// `None` if no run can go on with an event of this class.
    pub fn after(&mut self, state: u32, class: &[u64]) -> Result<Option<u32>, Halt> {
        let (before, delay) = (self.states[state as usize].clone(), self.delay());
        let letter = self.attacker.abstraction.letter(class, &self.attacker.plant);
        let (now, mut marked) = (self.attacker.after(&before.now, letter)?, Vec::new());
        if now.is_empty() {
            return Ok(None);
        }
        for (age, estimate) in before.marked.iter().filter(|(age, _)| Some(*age) != delay) {
            marked.push((if delay.is_some() { age + 1 } else { 1 }, self.attacker.after(estimate, letter)?));
        }
        self.settle(now, marked).map(Some)
    }

    /// The steps of each state that can be reached. It gives up when the states have more than `most` cells in all.
    pub fn explore(&mut self, most: usize) -> Result<Vec<Vec<(Class, u32)>>, Halt> {
        let (mark, mut steps) = (self.attacker.plant.watched.mark, Vec::new());
        while let Some(situation) = self.states.get_index(steps.len()).cloned() {
            let mut own = Vec::new();
            for class in self.attacker.classes(&situation.now)? {
                if self.weight > most {
                    return Err(too_large());
                } else if Some(class[0] as usize) != mark {
                    own.extend(self.after(steps.len() as u32, &class)?.map(|next| (class, next)));
                }
            }
            steps.push(own);
        }
        Ok(steps)
    }

    /// Whether it is shown that no observation tells this attacker the secret. Then none tells a less precise one.
    pub fn is_blind(&mut self, most: usize) -> Result<bool, Halt> {
        self.explore(most)?;
        Ok(self.attacker.is_best && self.disclosures.iter().all(Option::is_none))
    }

    /// Forgets all states but one, which becomes the state 0.
    pub fn keep_only(&mut self, state: u32) {
        self.states = Numbered::from_iter([self.states[state as usize].clone()]);
        (self.disclosures, self.weight) = (vec![self.disclosure(state)], 0);
    }

    fn delay(&self) -> Option<u64> {
        if let Notion::Weak { delay, .. } = self.attacker.plant.watched.opacity.notion { delay } else { None }
    }

    /// Puts a mark at this moment, and gives the state its number.
    fn settle(&mut self, now: Estimate, mut marked: Vec<(u64, Estimate)>) -> Result<u32, Halt> {
        let (mark, sides) = (self.attacker.plant.watched.mark, self.attacker.plant.secrets.len());
        if let Some(event) = mark {
            marked.push((0, self.attacker.after(&now, Letter { event, condition: Term::TRUE })?));
        }
        marked.sort();
        marked.dedup();
        let situation = Rc::new(Situation { now, marked });
        if let Some(state) = self.states.get_index_of(&situation) {
            return Ok(state as u32);
        }
        let moments = situation.marked.iter().map(|(age, estimate)| (*age, estimate));
        let (mut disclosure, is_counted) = (None, self.delay().is_some());
        for (age, estimate) in moments.chain([(0, &situation.now)]) {
            self.weight += estimate.len() + 1;
            for side in 0..sides {
                if disclosure.is_none() && self.attacker.knows(estimate, side)? {
                    disclosure =
                        Some(Disclosure { side, age: (is_counted || mark.is_some() && age == 0).then_some(age) });
                }
            }
        }
        self.disclosures.push(disclosure);
        Ok(self.states.insert_full(situation).0 as u32)
    }
}
