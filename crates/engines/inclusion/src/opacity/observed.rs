//! A system as someone sees it who misses some of its events.

use twinproof_explicit::{Space, Steps};
use twinproof_model::{Edge, EventSet, Events, Halt, SILENT};

/// By the number of an event, whether it is in the set.
pub fn membership(events: &Events, set: &EventSet) -> Vec<bool> {
    events.labels().map(|label| set.contains(label)).collect()
}

/// The events that are not seen are silent.
pub struct Observed<'a> {
    space: &'a mut Space,
    is_seen: &'a [bool],
    edges: Vec<Edge>,
}

impl<'a> Observed<'a> {
    pub fn new(space: &'a mut Space, is_seen: &'a [bool]) -> Self {
        Self { space, is_seen, edges: Vec::new() }
    }
}

impl Steps for Observed<'_> {
    fn edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        let hide =
            |edge: &Edge| Edge { label: if self.is_seen[edge.label as usize] { edge.label } else { SILENT }, ..*edge };
        self.edges.clear();
        self.edges.extend(self.space.edges(state)?.iter().map(hide));
        Ok(&self.edges)
    }

    fn is_final(&mut self, state: u32) -> Result<bool, Halt> {
        self.space.is_final(state)
    }
}
