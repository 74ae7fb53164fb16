//! Collects an automaton whose states and events have names.

use std::borrow::Cow;
use std::cell::Cell;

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
        let graph = sorted(self.transitions.iter().copied(), self.initial.into_iter().collect(), finals, budget)?;
        let labels = |events: Numbered<u32>| events.into_iter().map(|event| self.events.label(event).clone()).collect();
        let (unobservable, controllable) = (labels(self.unobservable), self.controllable.map(labels));
        Ok(Automaton { unobservable, controllable, ..Automaton::new(graph, self.events, Some(names)) })
    }
}

/// [`Graph::from_transitions`], unless the budget ends.
pub fn sorted(
    transitions: impl Iterator<Item = (u32, Edge)> + Clone,
    initial: Vec<u32>,
    finals: FixedBitSet,
    budget: &Budget,
) -> Result<Graph, Stop> {
    // A budget stays ended, so the second pass sees no transition that the first has not counted.
    let stop = Cell::new(Ok(()));
    let in_time = transitions.enumerate().map_while(|(step, transition)| {
        stop.set(stop.get().and_then(|()| budget.check_at(step)));
        stop.get().ok().map(|()| transition)
    });
    let graph = Graph::from_transitions(in_time, initial, finals);
    stop.get().map(|()| graph)
}

/// In these formats `tau` is an event like any other, so it gets a prime that tells it from the silent one.
pub fn label(name: &str) -> Cow<'_, str> {
    if name.trim_end_matches('\'') == TAU { format!("{name}'").into() } else { name.into() }
}
