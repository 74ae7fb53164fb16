//! The paper's monitor on a live stream. The solver is asked only about steps that are new, and those are finitely many.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_checker::abstraction::Belief;
use twinproof_checker::leak::{Revelation, Sighting};
use twinproof_model::{Automaton, Domain, Events, GraphBuilder, Halt, Opacity, TAU};
use twinproof_symbolic::plant::{Attacker, Observer, Plant, read_scalars};

use crate::abstraction::{choose, search};

/// Past this many steps and cells, all but the current state is forgotten. It also bounds a monitor that is exported.
const MOST_REMEMBERED: usize = 1 << 18;

pub struct Monitor {
    observer: Observer,
    events: FxHashMap<String, usize>,
    /// For each state of the observer.
    beliefs: Vec<Arc<Belief>>,
    /// From a state followed by a class. `None` if no such event is possible there.
    steps: FxHashMap<Vec<u64>, Option<u32>>,
    current: u32,
    /// Kept from event to event, so that none allocates.
    scalars: Vec<i128>,
    key: Vec<u64>,
}

impl Monitor {
    /// For the attacker that the check names. By default that is one with predicates.
    pub fn new(opacity: &Opacity, budget: &Budget) -> Result<Self, Halt> {
        let plant = Rc::new(Plant::new(opacity, budget)?);
        let refinement = if opacity.attacker.is_refined { search::refinement(&plant)? } else { None };
        let domain = opacity.attacker.domain.unwrap_or(Domain::Predicates);
        let abstraction = choose::abstraction(&plant, domain, &refinement.unwrap_or_default())?;
        let events = plant.watched.source.events.iter().map(|event| event.name.clone()).zip(0..).collect();
        let observer = Observer::new(Attacker::new(plant, abstraction, u64::MAX))?;
        let (beliefs, steps, scalars, key) = Default::default();
        let mut monitor = Self { observer, events, beliefs, steps, current: 0, scalars, key };
        monitor.believe(0);
        Ok(monitor)
    }

    /// What the events so far tell. The same state gives the same allocation, for as long as it is remembered.
    pub fn belief(&self) -> &Arc<Belief> {
        &self.beliefs[self.current as usize]
    }

    /// Takes one more event. Unless it is [`Sighting::Seen`], nothing changes. An impossible event may pass as seen.
    pub fn observe(&mut self, label: &str) -> Result<Sighting, Halt> {
        let (name, values) = label.split_at(label.bytes().position(|byte| byte == b'(').unwrap_or(label.len()));
        let Attacker { plant, abstraction, .. } = &self.observer.attacker;
        let Some(&event) = self.events.get(name) else {
            return Ok(if label == TAU { Sighting::Unobservable } else { Sighting::Unknown });
        };
        let (declared, scales) = (&plant.watched.source.events[event], &abstraction.scales[event]);
        if read_scalars(declared, values, &mut self.scalars, |at, large| Some(scales[at].stand_in(&large))).is_none() {
            return Ok(Sighting::Unknown);
        } else if !plant.watched.sights[event].sees(&self.scalars) {
            return Ok(Sighting::Unobservable);
        }
        self.key.clear();
        self.key.extend([self.current.into(), event as u64]);
        self.key.extend(scales.iter().zip(&self.scalars).map(|(scale, scalar)| scale.class(*scalar)));
        let next = match self.steps.get(&self.key) {
            Some(known) => *known,
            None => self.work_out()?,
        };
        self.current = next.unwrap_or(self.current);
        Ok(if next.is_some() { Sighting::Seen } else { Sighting::Impossible })
    }

    #[cold]
    fn work_out(&mut self) -> Result<Option<u32>, Halt> {
        if self.steps.len() + self.observer.weight() > MOST_REMEMBERED {
            self.observer.keep_only(self.current);
            (self.beliefs, self.steps) = (vec![self.belief().clone()], FxHashMap::default());
            (self.current, self.key[0]) = (0, 0);
        }
        let next = self.observer.after(self.current, &self.key[1..])?;
        next.into_iter().for_each(|next| self.believe(next));
        self.steps.insert(self.key.clone(), next);
        Ok(next)
    }

    /// Works out the beliefs of the states up to this one.
    fn believe(&mut self, state: u32) {
        for state in self.beliefs.len() as u32..=state {
            let attacker = &self.observer.attacker;
            let certain = attacker.plant.notation().show_all(&attacker.certain(self.observer.estimate(state)));
            let disclosure = self.observer.disclosure(state);
            let revealed = disclosure.map(|known| Revelation { was_secret: known.side == 0, events_ago: known.age });
            self.beliefs.push(Arc::new(Belief { certain, revealed }));
        }
    }

    /// The whole monitor. A state is named by what is certain in it, and is final where the secret is known.
    pub fn automaton(mut self) -> Result<Automaton, Halt> {
        let steps = self.observer.explore(MOST_REMEMBERED)?;
        self.believe(steps.len() as u32 - 1);
        let (mut builder, mut events) = (GraphBuilder::default(), Events::default());
        let Attacker { plant, abstraction, .. } = &self.observer.attacker;
        for (own, belief) in steps.iter().zip(&self.beliefs) {
            own.iter()
                .for_each(|(class, next)| builder.push(events.intern(&plant.show_class(class, abstraction)), *next));
            builder.close_state(belief.revealed.is_some())?;
        }
        let name = |(state, belief): (usize, &Arc<Belief>)| {
            format!("{state}: {}", belief.certain).trim_end_matches([':', ' ']).to_owned()
        };
        Ok(Automaton::new(builder.finish(vec![0]), events, Some(self.beliefs.iter().enumerate().map(name).collect())))
    }
}
