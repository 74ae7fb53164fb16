//! The stage of a certificate in which the left automaton runs beside its guard.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::question::Guard;
use twinproof_model::{Graph, GraphBuilder, SILENT};

use super::merge::{Named, merge};
use super::{Automata, Classes, class};
use crate::{Rejection, require};

/// What [`super::Certificate::guarded`] calls one of `count` states, alone or beside a state of the guard.
pub fn guarded_name(count: u64, state: u32, beside: Option<u32>) -> u64 {
    match beside {
        Some(beside) => 2 * (u64::from(beside) * count + u64::from(state)) + 1,
        None => 2 * u64::from(state),
    }
}

pub fn add(
    before: &Automata,
    guard: &Guard,
    sets: Option<&[Vec<u32>]>,
    classes: &Classes,
    budget: &Budget,
) -> Result<Automata, Rejection> {
    let (graph, count) = (&before.graph, before.graph.state_count().max(1) as u64);
    let deterministic = sets.map(|sets| determinized(graph, &before.starts[2], sets, budget)).transpose()?;
    let (watcher, first) =
        deterministic.as_ref().map_or((graph, &before.starts[2]), |watcher| (watcher, &watcher.initial));
    let name = |state: &u32, beside| guarded_name(count, *state, beside);
    let left = before.starts[0].iter().flat_map(|state| first.iter().map(|beside| name(state, Some(*beside))));
    let starts = [left.collect(), before.starts[1].iter().map(|state| name(state, None)).collect()];
    merge(classes, &starts, budget, |own, edges| {
        let mut push = |label, state, beside| edges.push(Named { label, target: name(&state, beside) });
        let state = class(graph, if own % 2 == 0 { own / 2 } else { own / 2 % count })?;
        if own % 2 == 0 {
            graph.edges(state).iter().for_each(|edge| push(edge.label, edge.target, None));
        } else {
            let beside = class(watcher, own / 2 / count)?;
            guard.steps((state, graph.edges(state)), (beside, watcher.edges(beside)), push);
        }
        Ok(graph.is_final(state))
    })
}

/// The subset construction on the listed sets. A step to another set leads past the last state, where no class can be.
fn determinized(graph: &Graph, roots: &[u32], sets: &[Vec<u32>], budget: &Budget) -> Result<Graph, Rejection> {
    require(sets.iter().flatten().all(|state| graph.states().contains(state)), "a set has an unknown state")?;
    let numbers: FxHashMap<&[u32], u32> = sets.iter().map(Vec::as_slice).zip(0..).collect();
    let closed = |mut pending: Vec<u32>| {
        let mut set = BTreeSet::new();
        while let Some(state) = pending.pop() {
            if set.insert(state) {
                pending.extend(graph.edges_on(state, SILENT).iter().map(|edge| edge.target));
            }
        }
        numbers.get(&Vec::from_iter(set)[..]).copied().unwrap_or(sets.len() as u32)
    };
    let mut builder = GraphBuilder::default();
    for set in sets {
        let mut targets = BTreeMap::<u32, Vec<u32>>::new();
        for edge in set.iter().flat_map(|state| graph.edges(*state)).filter(|edge| edge.label != SILENT) {
            targets.entry(edge.label).or_default().push(edge.target);
        }
        for (letter, states) in targets {
            budget.check()?;
            builder.push(letter, closed(states));
        }
        builder.close_state(false)?;
    }
    Ok(builder.finish(vec![closed(roots.to_vec())]))
}
