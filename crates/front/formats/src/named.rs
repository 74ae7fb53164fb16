//! Collects an automaton whose states and events have names.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Automaton, Edge, Events, Graph, Names, Numbered, TAU};

#[derive(Default)]
pub struct Named {
    pub events: Events,
    pub transitions: Vec<(u32, Edge)>,
    pub initial: Numbered<u32>,
    pub finals: Vec<u32>,
    pub unobservable: Numbered<u32>,
    /// `None` in a format that has no such marks.
    pub controllable: Option<Numbered<u32>>,
}

impl Named {
    pub fn finish(self, names: Names, budget: &Budget) -> Result<Automaton, Stop> {
        let mut finals = FixedBitSet::with_capacity(names.count());
        finals.extend(self.finals.iter().map(|state| *state as usize));
        let graph = sorted(std::iter::empty(), &self.transitions, self.initial.into_iter().collect(), finals, budget)?;
        let labels = |events: Numbered<u32>| events.into_iter().map(|event| self.events.label(event).clone()).collect();
        let (unobservable, controllable) = (labels(self.unobservable), self.controllable.map(labels));
        Ok(Automaton { unobservable, controllable, ..Automaton::new(graph, self.events, Some(names)) })
    }
}

/// So many transitions are sorted in between two looks at the budget.
const BATCH: usize = 1 << 14;

/// [`Graph::from_transitions`] for those that are in order and the others, unless the budget ends.
pub fn sorted(
    in_order: impl Iterator<Item = (u32, Edge)> + Clone,
    others: &[(u32, Edge)],
    initial: Vec<u32>,
    finals: FixedBitSet,
    budget: &Budget,
) -> Result<Graph, Stop> {
    let check = || if others.len() > BATCH { budget.check() } else { Ok(()) };
    // A budget stays ended, so the second pass sees no transition that the first has not counted.
    let in_time = others.chunks(BATCH).take_while(|_| check().is_ok()).flatten().copied();
    let graph = Graph::from_transitions(in_order.chain(in_time), initial, finals);
    check().map(|()| graph)
}

/// In these formats `tau` is an event like any other, so it gets a prime that tells it from the silent one.
pub fn label(name: &str) -> Cow<'_, str> {
    if name.trim_end_matches('\'') == TAU { format!("{name}'").into() } else { name.into() }
}
