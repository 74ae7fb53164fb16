//! Shortest ways out of loops like `mu Z :: <b.e> X || <b.tau> Z`, so that the defender's first try is no idle cycle.
//!
//! They only order the defender's moves, and no verdict depends on them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use twinproof_explicit::NONE;
use twinproof_model::mu::{Modality, NodeId, Selector, continuations};
use twinproof_model::{Edge, Graph};

/// So many loops get a table at once. Another has to wait until the game has had as many moves as the graph has edges.
const FREE_TABLES: usize = 16;

/// For one copy.
#[derive(Default)]
pub struct Guide {
    reversed: Option<Graph>,
    distances: FxHashMap<NodeId, Vec<u32>>,
}

impl Guide {
    /// For each state, how often the node's `modalities` must loop before one of them can leave.
    pub fn distances(
        &mut self,
        (node, modalities): (NodeId, &[Modality]),
        (graph, selectors): (&Graph, &[Vec<Selector>]),
        moves_so_far: usize,
    ) -> Option<&[u32]> {
        let is_affordable =
            self.distances.len() < FREE_TABLES + moves_so_far / (graph.edge_count() + graph.state_count());
        if is_affordable && !self.distances.contains_key(&node) {
            let leads = |edge: &Edge, back: bool| {
                continuations(modalities, &selectors[edge.label as usize]).any(|next| (next == node) == back)
            };
            let reversed = self.reversed.get_or_insert_with(|| {
                let turned = graph.transitions().map(|(source, edge)| (edge.target, Edge { target: source, ..edge }));
                Graph::from_transitions(turned, Vec::new(), graph.finals.clone())
            });
            let mut pending: VecDeque<_> =
                graph.states().filter(|&state| graph.edges(state).iter().any(|edge| leads(edge, false))).collect();
            let mut distances = vec![NONE; graph.state_count()];
            pending.iter().for_each(|&state| distances[state as usize] = 0);
            while let Some(state) = pending.pop_front() {
                for edge in reversed.edges(state) {
                    if distances[edge.target as usize] == NONE && leads(edge, true) {
                        distances[edge.target as usize] = distances[state as usize] + 1;
                        pending.push_back(edge.target);
                    }
                }
            }
            self.distances.insert(node, distances);
        }
        self.distances.get(&node).map(Vec::as_slice)
    }
}
