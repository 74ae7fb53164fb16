//! Collects an automaton whose states and events have names.

use fixedbitset::FixedBitSet;
use twinproof_model::{Automaton, Edge, Events, Graph, Label, Numbered, SILENT, TAU};

use crate::FormatError;
use crate::lines::error;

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
    pub fn finish<S: AsRef<str>>(self, states: impl IntoIterator<Item = S>) -> Automaton {
        let names: Numbered<Label> = states.into_iter().map(|name| name.as_ref().into()).collect();
        let mut finals = FixedBitSet::with_capacity(names.len());
        finals.extend(self.finals.iter().map(|state| *state as usize));
        let graph =
            Graph::from_transitions(self.transitions.iter().copied(), self.initial.into_iter().collect(), finals);
        let labels = |events: Numbered<u32>| {
            events.into_iter().filter(|event| *event != SILENT).map(|event| self.events.label(event).clone()).collect()
        };
        let (unobservable, controllable) = (labels(self.unobservable), self.controllable.map(labels));
        Automaton { unobservable, controllable, ..Automaton::new(graph, self.events, Some(names)) }
    }
}

/// An event of this name is silent here, so one that the file lets the observer see would be lost.
pub fn refuse_audible_tau(text: &str, place: &str, label: &str) -> Result<(), FormatError> {
    if label != TAU {
        return Ok(());
    }
    Err(error(text, place, "`tau` is the name of the silent event, and here it can be observed").help("rename it"))
}
