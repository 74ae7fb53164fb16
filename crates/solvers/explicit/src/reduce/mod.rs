//! Minimisation modulo strong or branching bisimilarity.

mod refine;
mod signatures;
mod sources;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::hint::black_box;

use twinproof_budget::{Budget, Stop};
use twinproof_model::game::{Adjacency, strong_components};
use twinproof_model::{Graph, GraphBuilder, SILENT};

use self::refine::refine;
use crate::Rows;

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
pub fn reduce(graph: &Graph, equivalence: Equivalence, thorough: bool, budget: &Budget) -> Result<Quotient, Stop> {
    let mut quotient = match equivalence {
        Equivalence::Branching if graph.has_silent_edges() => reduce_branching(graph, thorough, budget)?,
        _ => quotient(Cow::Borrowed(graph), false, thorough, budget)?,
    };
    quotient.graph.initial = graph.initial.iter().map(|state| quotient.classes[*state as usize]).collect();
    Ok(quotient)
}

/// The same modulo branching bisimilarity, for a graph that need not be stored. The quotient has no initial states.
pub fn reduce_branching(rows: &impl Rows, thorough: bool, budget: &Budget) -> Result<Quotient, Stop> {
    // The search for cycles waits for memory at each step, so it gets the silent edges alone, which take less.
    let silent_row = |state, row: &mut GraphBuilder| {
        rows.silent_row(state, |target| row.push(SILENT, target));
        false
    };
    let silent = Graph::from_rows(rows.size(), |_| {}, silent_row, budget)?;
    if !silent.has_silent_edges() {
        return quotient(Cow::Owned(rows.stored(budget)?), false, thorough, budget);
    }
    let targets = |state| silent.edges(state).iter().map(|edge| edge.target);
    let components = strong_components(silent.state_count(), targets, budget)?;
    drop(silent);
    let silent_rank = components.list_of_each();
    let acyclic = merge(rows, components, &silent_rank, true, budget)?;
    let Quotient { graph, classes, .. } = quotient(Cow::Owned(acyclic), true, thorough, budget)?;
    Ok(Quotient { graph, classes: silent_rank.iter().map(|rank| classes[*rank as usize]).collect(), silent_rank })
}

fn quotient(graph: Cow<Graph>, branching: bool, thorough: bool, budget: &Budget) -> Result<Quotient, Stop> {
    let most_work = if thorough { u64::MAX } else { MOST_PASSES * (graph.edge_count() + graph.state_count()) as u64 };
    let (classes, graph) = match refine(&graph, branching, most_work, budget)? {
        Some((classes, count)) if count < graph.state_count() => {
            let merged = merge(&*graph, first_members(&classes), &classes, branching, budget)?;
            (classes, merged)
        }
        _ => (graph.states().collect(), graph.into_owned()),
    };
    Ok(Quotient { graph, classes, silent_rank: Vec::new() })
}

/// In a class of equivalent states, the first has no inert step, and so can do all that the others can. Classes are
/// numbered in the order of those.
fn first_members(classes: &[u32]) -> Adjacency {
    let mut members = Adjacency::default();
    for (state, class) in (0..).zip(classes) {
        if *class as usize == members.count() {
            members.push([state]);
        }
    }
    members
}

/// The graph of the classes. `members` has for each the states that together show all that it can do.
fn merge(
    rows: &impl Rows,
    members: Adjacency,
    classes: &[u32],
    drops_inert: bool,
    budget: &Budget,
) -> Result<Graph, Stop> {
    let look_ahead =
        |next| _ = black_box(members.of_all(next).iter().take(1 << 10).fold(0, |sum, state| sum ^ rows.touch(*state)));
    let row = |class: u32, row: &mut GraphBuilder| {
        let mut push = |label, target: u32| {
            let target = classes[target as usize];
            if !(drops_inert && label == SILENT && target == class) {
                row.push(label, target);
            }
        };
        members.of(class).iter().fold(false, |is_final, state| rows.row(*state, &mut push) | is_final)
    };
    let edges = rows.size().1 * members.all().len() / classes.len().max(1);
    Graph::from_rows((members.count(), edges), look_ahead, row, budget)
}
