//! Minimisation modulo strong or branching bisimilarity.

mod refine;
mod signatures;
mod sources;
#[cfg(test)]
mod tests;

use std::borrow::Borrow;

use twinproof_budget::{Budget, Stop};
use twinproof_model::{Graph, GraphBuilder, SILENT};

use self::refine::refine;
use crate::{NONE, strong_components};

/// Refinement is given up after so many visits of each edge, which only graphs with huge fan-out reach.
const MOST_PASSES: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    /// The silent label is one like any other.
    Strong,
    /// Keeps the traces, and those that end in a final state. It does not keep silent divergence.
    Branching,
}

pub struct Quotient {
    pub graph: Graph,
    /// For each state of the original, its state in the quotient.
    pub classes: Vec<u32>,
    /// For each state of the original, a rank that no silent step raises. Empty for strong bisimilarity.
    pub silent_rank: Vec<u32>,
}

/// Merges equivalent states. With `thorough` all of them, and otherwise perhaps only those on silent cycles.
///
/// A graph that is given by value is freed as early as can be.
pub fn reduce(
    given: impl Borrow<Graph>,
    equivalence: Equivalence,
    thorough: bool,
    budget: &Budget,
) -> Result<Quotient, Stop> {
    let graph = given.borrow();
    let branching = equivalence == Equivalence::Branching && graph.has_silent_edges();
    let most_work = if thorough { u64::MAX } else { MOST_PASSES * (graph.edge_count() + graph.state_count()) as u64 };
    if !branching {
        let blocks = refine(graph, false, most_work, budget)?;
        let (classes, count) = blocks.unwrap_or_else(|| (graph.states().collect(), graph.state_count()));
        return Ok(Quotient {
            graph: merge(graph, &classes, count, false, true, budget)?,
            classes,
            silent_rank: Vec::new(),
        });
    }
    let (silent_rank, count) = silent_components(graph, budget)?;
    let acyclic = merge(graph, &silent_rank, count, true, false, budget)?;
    drop(given);
    Ok(match refine(&acyclic, true, most_work, budget)? {
        Some((blocks, count)) => {
            let classes = silent_rank.iter().map(|component| blocks[*component as usize]).collect();
            Quotient { graph: merge(&acyclic, &blocks, count, true, true, budget)?, classes, silent_rank }
        }
        None => Quotient { graph: acyclic, classes: silent_rank.clone(), silent_rank },
    })
}

/// The search waits for memory at each step, so it gets a copy of the silent edges alone, which is more often in the cache.
fn silent_components(graph: &Graph, budget: &Budget) -> Result<(Vec<u32>, usize), Stop> {
    let row = |state, row: &mut GraphBuilder| {
        graph.edges_on(state, SILENT).iter().for_each(|edge| row.push(SILENT, edge.target));
        false
    };
    let silent = Graph::from_rows((graph.state_count(), graph.state_count()), row, budget)?;
    strong_components(graph.state_count(), |state| silent.edges(state), budget)
}

/// The graph of the classes. If they are `stable`, the first state of each shows all that the class can do.
fn merge(
    graph: &Graph,
    classes: &[u32],
    count: usize,
    drop_inert: bool,
    stable: bool,
    budget: &Budget,
) -> Result<Graph, Stop> {
    let (mut first, mut next) = (vec![NONE; count], vec![NONE; if stable { 0 } else { classes.len() }]);
    for state in graph.states().rev() {
        let later = std::mem::replace(&mut first[classes[state as usize] as usize], state);
        next.get_mut(state as usize).into_iter().for_each(|next| *next = later);
    }
    let row = |class: u32, row: &mut GraphBuilder| {
        let (mut member, mut is_final) = (first[class as usize], false);
        while member != NONE {
            is_final |= graph.is_final(member);
            for edge in graph.edges(member) {
                let target = classes[edge.target as usize];
                if !(drop_inert && edge.label == SILENT && target == class) {
                    row.push(edge.label, target);
                }
            }
            member = next.get(member as usize).copied().unwrap_or(NONE);
        }
        is_final
    };
    let edges = if stable { graph.edge_count() * count / classes.len().max(1) } else { graph.edge_count() };
    let mut merged = Graph::from_rows((count, edges), row, budget)?;
    merged.initial = graph.initial.iter().map(|state| classes[*state as usize]).collect();
    Ok(merged)
}
