//! Reachable states of a small instance, at the heads of loops: from random runs, and from the SAT solver where random
//! runs are too unlikely to go.

use fastrand::Rng;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{Assignment, Formula, Sort};
use twinproof_sat::{Logic, Tables};

use crate::cube::Cube;
use crate::graph::Graph;
use crate::sweep::Sweep;
use crate::unrolling::Unrolling;

const MEMBERS: u32 = 3;
const ROUNDS: u32 = 3;
/// Batches of random runs, as long as they have taken no more than so much work.
const BATCHES: usize = 32;
const WORK: u64 = 2_000_000;
/// The most sets of random states that are kept for one location.
const MOST_STATES: usize = 100;

/// Sixty-four runs at once, one in each bit.
pub struct Lanes(pub Rng);

impl Logic for Lanes {
    type Bit = u64;

    fn truth(&self) -> u64 {
        u64::MAX
    }

    /// Each run draws a density for the whole table, so that both nearly empty and nearly full ones occur.
    fn free(&mut self, count: usize) -> Vec<u64> {
        let mut coin = || self.0.u64(..);
        let eager = (coin() | coin()) << 48;
        let (dense, sparse) = (coin() | eager, coin() & !eager);
        let rare = sparse & coin();
        let mut bit = || (coin() | (dense & (coin() | (eager & coin())))) & !(sparse & coin()) & !(rare & coin());
        (0..count).map(|_| bit()).collect()
    }

    fn all(&mut self, bits: &[u64]) -> u64 {
        bits.iter().fold(u64::MAX, |all, bit| all & bit)
    }

    fn any(&mut self, bits: &[u64]) -> u64 {
        bits.iter().fold(0, |any, bit| any | bit)
    }

    fn select(&mut self, condition: u64, then: u64, otherwise: u64) -> u64 {
        (condition & then) | (!condition & otherwise)
    }
}

pub struct Samples<'a> {
    graph: &'a Graph<'a>,
    rng: Rng,
    budget: &'a Budget,
    unrolling: Option<Unrolling<'a>>,
    /// For the head of each loop, states with the lanes that are there.
    pub states: Vec<Vec<(u64, Tables<'a, u64>)>>,
    pub work: u64,
}

impl<'a> Samples<'a> {
    pub fn new(graph: &'a Graph<'a>, budget: &'a Budget) -> Result<Self, Stop> {
        let (vocabulary, states) = (&graph.system.vocabulary, vec![Vec::new(); graph.system.locations.len()]);
        let mut samples = Self { graph, rng: Rng::with_seed(0), budget, unrolling: None, states, work: 0 };
        let size = |sort: Sort| {
            if vocabulary[sort].is_enumeration() { vocabulary[sort].members.len() } else { MEMBERS as usize }
        };
        for _ in 0..BATCHES {
            if samples.work > WORK {
                break;
            }
            let present = vocabulary.sorts().map(|sort| vec![u64::MAX; size(sort)]).collect();
            let sweep = Sweep::new(graph, Lanes(samples.rng.fork()), present, budget)?;
            samples.simulate(sweep)?;
        }
        Ok(samples)
    }

    /// Spends so many `conflicts` looking for a reachable state in one of `cubes`. Adds it, and states that follow it.
    pub fn reach(&mut self, location: usize, cubes: &[Cube], conflicts: u64) -> Result<bool, Stop> {
        let found = match &mut self.unrolling {
            Some(unrolling) => &mut unrolling.sweep,
            none => &mut none.insert(Unrolling::new(self.graph, MEMBERS, ROUNDS, self.budget)?).sweep,
        };
        let Sweep { logic, state, at, .. } = found;
        let (before, clauses) = (logic.work(), Formula::all(cubes.iter().map(|cube| cube.clause.clone())));
        let outside = state.evaluate(logic, &clauses, &mut Assignment::new())?;
        let reached = logic.solve_within(&[at[location], !outside], conflicts)? == Some(true);
        self.work += logic.work() - before;
        if reached {
            let sweep = found.map(Lanes(self.rng.fork()), |bit| if found.logic.value(bit) { u64::MAX } else { 0 });
            self.states[location].push((1, sweep.state.clone()));
            self.simulate(sweep)?;
        }
        Ok(reached)
    }

    fn simulate(&mut self, mut sweep: Sweep<'a, Lanes>) -> Result<(), Stop> {
        let graph = self.graph;
        for component in &graph.components {
            let heads = graph.heads(component);
            for (round, edges) in (0..ROUNDS).map(|_| &component.inside).chain([&component.exits]).enumerate() {
                for &head in heads.iter().filter(|&&head| round % 2 == 1 && !sweep.is_elsewhere(head)) {
                    if self.states[head].len() < MOST_STATES {
                        self.states[head].push((sweep.at[head], sweep.state.clone()));
                    }
                }
                for (position, &edge) in edges.iter().enumerate() {
                    let source = |edge: usize| graph.system.edges[edge].from;
                    // A run that has declined a location's other edges takes its last.
                    let is_last = edges.get(position + 1).is_none_or(|&next| source(next) != source(edge));
                    if !sweep.is_elsewhere(source(edge)) {
                        sweep.offer(edge, if is_last { u64::MAX } else { self.rng.u64(..) })?;
                        let written =
                            graph.system.edges[edge].updates.iter().map(|it| sweep.state.table(it.symbol).len());
                        self.work += 5 * written.sum::<usize>() as u64;
                    }
                }
            }
        }
        Ok(())
    }
}
