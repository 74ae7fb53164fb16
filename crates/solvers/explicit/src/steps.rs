//! Graphs whose edges are worked out on demand, and their unfolding into flat arrays.

use twinproof_budget::Budget;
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
    pub fn new<'a>(roots: impl IntoIterator<Item = &'a u32>) -> Self {
        let mut unfolding = Self::default();
        roots.into_iter().for_each(|root| _ = unfolding.number(*root));
        unfolding
    }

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

    /// Copies states until it has so many states and edges in all, and says whether any is left.
    pub fn advance(&mut self, graph: &mut impl Steps, until: u64, budget: &Budget) -> Result<bool, Halt> {
        while let Some(&state) = self.originals.get(self.builder.closed().state_count()) {
            if (self.builder.closed().state_count() + self.builder.closed().edge_count()) as u64 >= until {
                return Ok(true);
            }
            budget.check()?;
            for edge in graph.edges(state)? {
                let target = self.number(edge.target);
                self.builder.push(edge.label, target);
            }
            self.builder.close_state(graph.is_final(state)?)?;
        }
        Ok(false)
    }

    /// The copy, without initial states, and for each of its states the original.
    pub fn finish(self) -> (Graph, Vec<u32>) {
        (self.builder.finish(Vec::new()), self.originals)
    }
}
