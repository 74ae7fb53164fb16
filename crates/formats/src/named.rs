//! Collects an automaton whose states and events have names.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;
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
    pub fn finish(self, names: Names) -> Automaton {
        let mut finals = FixedBitSet::with_capacity(names.count());
        finals.extend(self.finals.iter().map(|state| *state as usize));
        let graph =
            Graph::from_transitions(self.transitions.iter().copied(), self.initial.into_iter().collect(), finals);
        let labels = |events: Numbered<u32>| events.into_iter().map(|event| self.events.label(event).clone()).collect();
        let (unobservable, controllable) = (labels(self.unobservable), self.controllable.map(labels));
        Automaton { unobservable, controllable, ..Automaton::new(graph, self.events, Some(names)) }
    }
}

/// In these formats `tau` is an event like any other, so it gets a prime that tells it from the silent one.
pub fn label(name: &str) -> Cow<'_, str> {
    if name.trim_end_matches('\'') == TAU { format!("{name}'").into() } else { name.into() }
}
