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
}

impl Assembly {
    pub fn take_in(&mut self, block: &Block) -> Result<(), Stop> {
        let mut number = |label: &Range<usize>| match &block.bytes[label.clone()] {
            b"i" => SILENT,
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
        if !self.others.is_empty() {
            graph = sorted(graph.transitions(), &self.others, graph.initial.clone(), graph.finals.clone(), budget)?;
        }
        Ok(Automaton::new(graph, self.events, None))
    }
}
