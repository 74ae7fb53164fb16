//! Graphs whose every state can be read at any time and from any thread, without their edges being stored.

use twinproof_budget::{Budget, Stop};
use twinproof_model::{Graph, GraphBuilder, SILENT};

pub trait Rows: Sync {
    /// How many states there are, and about how many edges.
    fn size(&self) -> (usize, usize);

    /// Calls `visit` with the label and the target of each edge, in any order, and tells whether the state is final.
    fn row(&self, state: u32, visit: impl FnMut(u32, u32)) -> bool;

    /// The same for the targets of the silent edges.
    fn silent_row(&self, state: u32, visit: impl FnMut(u32));

    /// Reads what [`Self::row`] will read first. In a loop over many states, the cache misses then overlap.
    fn touch(&self, state: u32) -> u32;

    /// Without initial states.
    fn stored(&self, budget: &Budget) -> Result<Graph, Stop> {
        let row = |state, row: &mut GraphBuilder| self.row(state, |label, target| row.push(label, target));
        Graph::from_rows(self.size(), |_| {}, row, budget)
    }
}

impl Rows for Graph {
    fn size(&self) -> (usize, usize) {
        (self.state_count(), self.edge_count())
    }

    #[inline]
    fn row(&self, state: u32, mut visit: impl FnMut(u32, u32)) -> bool {
        self.edges(state).iter().for_each(|edge| visit(edge.label, edge.target));
        self.is_final(state)
    }

    #[inline]
    fn silent_row(&self, state: u32, mut visit: impl FnMut(u32)) {
        self.edges_on(state, SILENT).iter().for_each(|edge| visit(edge.target));
    }

    #[inline]
    fn touch(&self, state: u32) -> u32 {
        self.edges(state).first().map_or(0, |edge| edge.target)
    }
}
