//! Collects the transitions of blocks into a graph.

use std::ops::Range;

use twinproof_budget::{Budget, Stop};
use twinproof_model::{Automaton, Edge, Events, GraphBuilder, SILENT};

use super::block::Block;
use super::{Header, MAX_UNTOUCHED_STATES};
use crate::named::sorted;

#[derive(Default)]
pub struct Assembly {
    events: Events,
    /// Most files list them by their source, and those go straight into the graph.
    in_order: GraphBuilder,
    others: Vec<(u32, Edge)>,
    pub count: usize,
    /// Whether `i` came before `tau`. The first is taken for the silent event, and the second for the event `i`.
    silent_is_i: Option<bool>,
}

impl Assembly {
    pub fn take_in(&mut self, block: &Block) -> Result<(), Stop> {
        let mut number = |label: &Range<usize>| match &block.bytes[label.clone()] {
            own @ (b"i" | b"tau") if *self.silent_is_i.get_or_insert(own == b"i") == (own == b"i") => SILENT,
            b"i" | b"tau" => self.events.intern("i"),
            label => self.events.intern(&String::from_utf8_lossy(label)),
        };
        let numbers: Vec<u32> = block.labels.iter().map(&mut number).collect();
        for &(source, edge) in &block.transitions {
            let (open, label) = (self.in_order.closed().state_count(), numbers[edge.label as usize]);
            if self.others.is_empty() && (open..=2 * self.count + MAX_UNTOUCHED_STATES).contains(&(source as usize)) {
                (open..source as usize).try_for_each(|_| self.in_order.close_state(true))?;
                self.in_order.push(label, edge.target);
            } else {
                self.others.push((source, Edge { label, ..edge }));
            }
            self.count += 1;
        }
        Ok(())
    }

    pub(super) fn finish(mut self, header: &Header, budget: &Budget) -> Result<Automaton, Stop> {
        (self.in_order.closed().state_count()..header.states).try_for_each(|_| self.in_order.close_state(true))?;
        let mut graph = self.in_order.finish(vec![header.initial]);
        // mCRL2 writes `tau`, and `i` is then an event like any other.
        let mistaken = self.events.find("i").filter(|_| self.silent_is_i == Some(true));
        let mended = |(source, edge): (u32, Edge)| match mistaken {
            Some(i) if edge.label == i => (source, Edge { label: SILENT, ..edge }),
            Some(i) if edge.label == SILENT => (source, Edge { label: i, ..edge }),
            _ => (source, edge),
        };
        if !self.others.is_empty() || mistaken.is_some() {
            self.others.iter_mut().for_each(|transition| *transition = mended(*transition));
            graph = sorted(
                graph.transitions().map(mended),
                &self.others,
                graph.initial.clone(),
                graph.finals.clone(),
                budget,
            )?;
        }
        Ok(Automaton::new(graph, self.events, None))
    }
}
