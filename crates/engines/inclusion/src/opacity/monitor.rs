//! The attacker's monitor on a live stream: a deterministic automaton that is built as far as the stream goes.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_checker::leak::{Estimate, Knowledge, Sighting};
use twinproof_explicit::{SetId, Subsets};
use twinproof_model::{Expr, Halt, Numbered, Opacity};

use crate::opacity::observed::{Observed, membership};
use crate::opacity::suspicion::{Situation, Suspicion};

/// Past this many steps, or words of sets, all but the current state is forgotten, so that memory stays bounded.
const MOST_REMEMBERED: usize = 1 << 20;

pub struct Monitor {
    suspicion: Suspicion,
    secret: Expr,
    is_seen: Vec<bool>,
    estimates: Subsets,
    states: Numbered<(Situation, SetId)>,
    /// For each of `states`.
    knowledge: Vec<Arc<Knowledge>>,
    /// From a state and an event. `None` if the event is impossible there.
    steps: FxHashMap<(u32, u32), Option<u32>>,
    /// About how many words the situations take.
    weight: usize,
    current: u32,
    budget: Budget,
}

impl Monitor {
    pub fn new(opacity: &Opacity, budget: &Budget) -> Result<Self, Halt> {
        let mut suspicion = Suspicion::new(opacity, budget)?;
        let (situation, space) = (suspicion.start()?, &suspicion.reading.spaces[0]);
        let (is_seen, initial) = (membership(space.events(), &opacity.observable), space.initial().to_vec());
        let (estimates, states, knowledge, steps) = Default::default();
        let (secret, budget) = (opacity.secret.clone(), budget.clone());
        let mut monitor =
            Self { suspicion, secret, is_seen, estimates, states, knowledge, steps, weight: 0, current: 0, budget };
        monitor.restart(situation, &initial)?;
        Ok(monitor)
    }

    /// What the events so far tell. The same state gives the same allocation, for as long as it is remembered.
    pub fn knowledge(&self) -> &Arc<Knowledge> {
        &self.knowledge[self.current as usize]
    }

    /// Takes one more event. Unless it is [`Sighting::Seen`], nothing changes.
    pub fn observe(&mut self, label: &str) -> Result<Sighting, Halt> {
        let event = match self.suspicion.reading.spaces[0].events().find(label) {
            None => return Ok(Sighting::Unknown),
            Some(event) if !self.is_seen[event as usize] => return Ok(Sighting::Unobservable),
            Some(event) => event,
        };
        let next = match self.steps.get(&(self.current, event)) {
            Some(known) => *known,
            None => self.work_out(event)?,
        };
        self.current = next.unwrap_or(self.current);
        Ok(if next.is_some() { Sighting::Seen } else { Sighting::Impossible })
    }

    fn work_out(&mut self, event: u32) -> Result<Option<u32>, Halt> {
        let (mut situation, mut estimate) = self.states[self.current as usize].clone();
        if self.steps.len() + self.weight + self.estimates.stored_words() + self.suspicion.subsets.stored_words()
            > MOST_REMEMBERED
        {
            self.suspicion.keep_only(&mut situation)?;
            let members: Vec<u32> = self.estimates.members(estimate).collect();
            estimate = self.restart(situation.clone(), &members)?;
        }
        let observed = &mut Observed::new(&mut self.suspicion.reading.spaces[0], &self.is_seen);
        let estimate = self.estimates.successor(observed, estimate, event, &self.budget)?;
        let next = if self.estimates.size(estimate) == 0 {
            None
        } else {
            let situation = self.suspicion.after(&situation, event)?;
            Some(self.number(situation, estimate)?)
        };
        self.steps.insert((self.current, event), next);
        Ok(next)
    }

    /// Makes this the only state, and gives its estimate.
    fn restart(&mut self, situation: Situation, members: &[u32]) -> Result<SetId, Halt> {
        (self.estimates, self.states, self.knowledge, self.steps, self.weight) = Default::default();
        let observed = &mut Observed::new(&mut self.suspicion.reading.spaces[0], &self.is_seen);
        let estimate = self.estimates.close(observed, members, &self.budget)?;
        self.current = self.number(situation, estimate)?;
        Ok(estimate)
    }

    fn number(&mut self, situation: Situation, set: SetId) -> Result<u32, Halt> {
        let (revealed, weight) = (self.suspicion.revelation(&situation), situation.weight());
        let (number, is_new) = self.states.insert_full((situation, set));
        if is_new {
            let space = &mut self.suspicion.reading.spaces[0];
            let mut estimate =
                Estimate { states: self.estimates.size(set) as usize, secret_states: 0, examples: Vec::new() };
            for state in self.estimates.members(set) {
                estimate.secret_states += usize::from(space.satisfies(state, &self.secret)?);
            }
            estimate
                .examples
                .extend(self.estimates.members(set).take(Estimate::EXAMPLES).map(|state| space.state(state)));
            self.knowledge.push(Arc::new(Knowledge { estimate, revealed }));
            self.weight += weight;
        }
        Ok(number as u32)
    }
}
