//! The edges of a graph, turned round and without their labels.

use twinproof_model::{Edge, Graph, SILENT};

pub struct Sources {
    sources: Vec<u32>,
    /// For each state, where the sources of its silent edges start, and where the others do.
    starts: Vec<u32>,
}

impl Sources {
    /// Of the edges from the states that are `wanted`.
    pub fn new(graph: &Graph, wanted: impl Fn(u32) -> bool) -> Self {
        let wanted: Vec<u32> = graph.states().filter(|state| wanted(*state)).collect();
        let edges = || wanted.iter().flat_map(|&state| graph.edges(state).iter().map(move |edge| (state, edge)));
        let row = |edge: &Edge| 2 * edge.target as usize + usize::from(edge.label != SILENT);
        // Shifted by one, so that filling the rows turns their starts into their ends.
        let mut starts = vec![0u32; 2 * graph.state_count() + 2];
        edges().for_each(|(_, edge)| starts[row(edge) + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut sources = vec![0; starts[starts.len() - 1] as usize];
        edges().for_each(|(source, edge)| {
            let next = &mut starts[row(edge) + 1];
            sources[*next as usize] = source;
            *next += 1;
        });
        Self { sources, starts }
    }

    /// Those of the silent edges into a state, and those of the others.
    #[inline]
    pub fn of(&self, state: u32) -> (&[u32], &[u32]) {
        let [first, audible, end] = [0, 1, 2].map(|offset| self.starts[2 * state as usize + offset] as usize);
        self.sources[first..end].split_at(audible - first)
    }
}
