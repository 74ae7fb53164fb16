//! Graphs whose edges are worked out on demand, and their unfolding into flat arrays.

use twinproof_model::{Edge, Graph, GraphBuilder, Halt, SILENT};

use crate::{NONE, entry};

/// A graph that may be lazy. Its state numbers are small enough to index a table.
pub trait Steps {
    fn edges(&mut self, state: u32) -> Result<&[Edge], Halt>;

    fn is_final(&mut self, state: u32) -> Result<bool, Halt>;

    /// At least the silent edges, for callers that want no others.
    fn silent_edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        self.edges(state)
    }

    /// False only if no edge is silent.
    fn may_be_silent(&self) -> bool {
        true
    }
}

impl Steps for &Graph {
    #[inline]
    fn edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        Ok(Graph::edges(self, state))
    }

    #[inline]
    fn is_final(&mut self, state: u32) -> Result<bool, Halt> {
        Ok(Graph::is_final(self, state))
    }

    #[inline]
    fn silent_edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        Ok(self.edges_on(state, SILENT))
    }

    #[inline]
    fn may_be_silent(&self) -> bool {
        self.has_silent_edges()
    }
}

/// Copies the reachable part of a lazy graph, breadth first, a piece at a time.
#[derive(Default)]
pub struct Unfolding {
    builder: GraphBuilder,
    numbers: Vec<u32>,
    originals: Vec<u32>,
}

impl Unfolding {
    /// The number that a state has in the copy. A state that is new becomes a root.
    #[inline]
    pub fn number(&mut self, state: u32) -> u32 {
        let number = entry(&mut self.numbers, state, NONE);
        if *number == NONE {
            *number = self.originals.len() as u32;
            self.originals.push(state);
        }
        *number
    }

    /// The states and edges copied so far.
    pub fn work(&self) -> u64 {
        (self.builder.closed().state_count() + self.builder.closed().edge_count()) as u64
    }

    /// Copies one more state, or says that none is left.
    #[inline]
    pub fn advance(&mut self, graph: &mut impl Steps) -> Result<bool, Halt> {
        let Some(&state) = self.originals.get(self.builder.closed().state_count()) else { return Ok(false) };
        for edge in graph.edges(state)? {
            let target = self.number(edge.target);
            self.builder.push(edge.label, target);
        }
        self.builder.close_state(graph.is_final(state)?)?;
        Ok(true)
    }

    /// The copy, without initial states, and for each of its states the original.
    pub fn finish(self) -> (Graph, Vec<u32>) {
        (self.builder.finish(Vec::new()), self.originals)
    }
}
