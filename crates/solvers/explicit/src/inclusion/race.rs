//! Searches forwards and backwards at once, since either can be exponentially quicker than the other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Equivalence, Quotient, reduce};
use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Method, Portfolio, Standing, Stop, work};
use twinproof_model::{Edge, Graph, Halt, MAX_INDEX};

use super::{Answer, Search, Sides};

/// How much work a search does between two reports, and how much of it takes one unit of a budget's.
const SLICE: u64 = 1 << 14;
const WORK_PER_UNIT: u64 = 4;

/// About what reversing and reducing costs, for each state and edge. The forward search has that as a head start.
const REVERSAL_WORK: u64 = 16;

/// The automata with their edges turned round, and reduced.
pub struct Reversal {
    /// For each reversed state, twice the state that it comes from, plus one if it belongs to the right automaton.
    pub origins: Vec<u64>,
    pub quotient: Quotient,
}

pub struct Decision {
    /// Its word reads forwards.
    pub answer: Answer,
    pub search: Search,
    /// What the search ran on, if it went backwards.
    pub reversal: Option<Reversal>,
}

/// With `repeatable_proof`, the search that shows an inclusion is also the same on every run.
pub fn race(
    graph: &Graph,
    sides: &Sides,
    repeatable_proof: bool,
    progress: &(dyn Fn(usize) + Sync),
    budget: &Budget,
) -> Result<Decision, Halt> {
    let head_start = REVERSAL_WORK * (graph.state_count() + graph.edge_count()) as u64;
    let depth = AtomicUsize::new(0);
    let advance = |search: &mut Search, mut graph: &Graph, until: u64, budget: &Budget| {
        while search.work() < until {
            let before = search.work();
            let (answer, _) = work::apart(None, || search.run(&mut graph, before + SLICE, budget));
            if depth.fetch_max(search.depth(), Relaxed) < search.depth() {
                progress(search.depth());
            }
            work::add((search.work() - before) / WORK_PER_UNIT);
            if let Some(answer) = answer? {
                return Ok(Some(answer));
            }
        }
        Ok::<_, Halt>(None)
    };
    let mut search = Search::new(sides.clone());
    if let Some(answer) = advance(&mut search, graph, head_start, budget)? {
        return Ok(Decision { answer, search, reversal: None });
    }
    let forwards = Method::new("antichains, forwards", |budget| {
        let answer = advance(&mut search, graph, u64::MAX, budget)?.expect("it had no limit");
        Ok(Decision { answer, search, reversal: None })
    });
    let backwards = Method::new("antichains, backwards", |budget| {
        let (reversal, sides) = work::apart(None, || reverse(graph, sides, budget)).0?;
        let mut search = Search::new(sides);
        let mut answer = advance(&mut search, &reversal.quotient.graph, u64::MAX, budget)?.expect("it had no limit");
        if let Answer::Excluded(word) = &mut answer {
            word.reverse();
        }
        Ok(Decision { answer, search, reversal: Some(reversal) })
    });
    let judge = |decision: &Decision| match decision.answer {
        Answer::Included if !repeatable_proof => (true, Standing::Final),
        _ => (matches!(decision.answer, Answer::Included), Standing::Contested),
    };
    Portfolio::of([forwards, backwards]).run(judge, budget)
}

/// The two automata start in different states, so turned round they need a copy each of the states that they share.
fn reverse(graph: &Graph, sides: &Sides, budget: &Budget) -> Result<(Reversal, Sides), Stop> {
    let roots = [&sides.left, &sides.right];
    let reachable = roots.map(|roots| graph.reachable(roots));
    let copies = || (0..2).flat_map(|side| reachable[side].ones().map(move |state| (side, state as u32)));
    if copies().map(|(_, state)| 1 + graph.edges(state).len()).sum::<usize>() >= MAX_INDEX {
        return Err(Stop::Capacity);
    }
    let mut numbers = vec![[0; 2]; graph.state_count()];
    (0..).zip(copies()).for_each(|(number, (side, state))| numbers[state as usize][side] = number);
    let number = |side: usize, state: u32| numbers[state as usize][side];
    let origins: Vec<u64> = copies().map(|(side, state)| 2 * u64::from(state) + side as u64).collect();
    let mut finals = FixedBitSet::with_capacity(origins.len());
    (0..2).for_each(|side| finals.extend(roots[side].iter().map(|root| number(side, *root) as usize)));
    let turned = copies().flat_map(|(side, state)| {
        let turn =
            move |edge: &Edge| (number(side, edge.target), Edge { label: edge.label, target: number(side, state) });
        graph.edges(state).iter().map(turn)
    });
    budget.check()?;
    let quotient = reduce(&Graph::from_transitions(turned, Vec::new(), finals), Equivalence::Branching, false, budget)?;
    let [left, right] = [0, 1].map(|side| {
        let ends = reachable[side].intersection(&graph.finals);
        ends.map(|state| quotient.classes[number(side, state as u32) as usize]).collect()
    });
    Ok((Reversal { origins, quotient }, Sides { left, right, allowance: sides.allowance.clone() }))
}
