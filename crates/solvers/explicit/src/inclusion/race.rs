//! Searches forwards and backwards at once, since either can be exponentially quicker than the other.
//!
//! The winner is the search that needs less work, not the one that happens to end first, so that the answer is the same
//! on every run and with any number of threads.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::{Equivalence, Quotient, reduce};
use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop, threads};
use twinproof_model::{Edge, Graph, Halt, MAX_INDEX};

use super::{Answer, Search, Sides};

/// How much work a search does between two looks at its rival.
const SLICE: u64 = 1 << 14;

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
    let (bound, depth, rival_budget) = (AtomicU64::new(u64::MAX), AtomicUsize::new(0), budget.child());
    let track = Track { graph, sides, repeatable_proof, bound, depth, progress, rival_budget };
    let mut forward = Runner::new(false, 0, budget);
    forward.advance(&track, head_start)?;
    let mut backward = Runner::new(true, head_start, &track.rival_budget);
    let mut until = head_start;
    while forward.is_running(&track) || (forward.work() > head_start && backward.is_running(&track)) {
        if budget.threads() > 1 {
            let ended = std::thread::scope(|scope| {
                let rival = scope.spawn(|| backward.advance(&track, u64::MAX));
                let own = forward.advance(&track, u64::MAX).inspect_err(|_| track.rival_budget.cancel());
                match threads::join(rival) {
                    Err(Halt::Stopped(Stop::Cancelled)) => own,
                    rival => own.and(rival),
                }
            });
            ended.or_else(
                |halt| if forward.finish.is_some() || backward.finish.is_some() { Ok(()) } else { Err(halt) },
            )?;
            break;
        }
        until += 16 * SLICE;
        forward.advance(&track, until)?;
        backward.advance(&track, until)?;
    }
    if let (Some(one), Some(other)) = (&forward.finish, &backward.finish)
        && matches!(one, Answer::Included) != matches!(other, Answer::Included)
    {
        return Err(Halt::disagreement());
    }
    let finishers = [forward, backward].into_iter().filter(|runner| runner.finish.is_some());
    let winner = finishers.min_by_key(Runner::work).ok_or(Stop::Cancelled)?;
    let (mut answer, search) = winner.finish.zip(winner.search).expect("a finisher has searched");
    if let (Answer::Excluded(word), true) = (&mut answer, winner.backwards) {
        word.reverse();
    }
    Ok(Decision { answer, search, reversal: winner.reversal })
}

struct Track<'a> {
    graph: &'a Graph,
    sides: &'a Sides,
    repeatable_proof: bool,
    /// A search that has done more work than this cannot win.
    bound: AtomicU64,
    depth: AtomicUsize,
    progress: &'a (dyn Fn(usize) + Sync),
    rival_budget: Budget,
}

struct Runner {
    backwards: bool,
    handicap: u64,
    budget: Budget,
    reversal: Option<Reversal>,
    search: Option<Search>,
    finish: Option<Answer>,
}

impl Runner {
    fn new(backwards: bool, handicap: u64, budget: &Budget) -> Self {
        Self { backwards, handicap, budget: budget.clone(), reversal: None, search: None, finish: None }
    }

    fn work(&self) -> u64 {
        self.handicap + self.search.as_ref().map_or(0, Search::work)
    }

    fn is_running(&self, track: &Track) -> bool {
        self.finish.is_none() && self.work() <= track.bound.load(Relaxed)
    }

    fn advance(&mut self, track: &Track, until: u64) -> Result<(), Halt> {
        while self.is_running(track) && self.work() < until {
            let search = match &mut self.search {
                Some(search) => search,
                None if self.backwards => {
                    let (reversal, sides) = reverse(track.graph, track.sides, &self.budget)?;
                    self.reversal = Some(reversal);
                    self.search.insert(Search::new(sides))
                }
                None => self.search.insert(Search::new(track.sides.clone())),
            };
            let mut graph = self.reversal.as_ref().map_or(track.graph, |reversal| &reversal.quotient.graph);
            self.finish = search.run(&mut graph, search.work() + SLICE, &self.budget)?;
            if track.depth.fetch_max(search.depth(), Relaxed) < search.depth() {
                (track.progress)(search.depth());
            }
        }
        match self.finish {
            Some(Answer::Included) if !track.repeatable_proof => {
                track.bound.store(0, Relaxed);
                track.rival_budget.cancel();
            }
            Some(_) => _ = track.bound.fetch_min(self.work(), Relaxed),
            None => {}
        }
        Ok(())
    }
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
