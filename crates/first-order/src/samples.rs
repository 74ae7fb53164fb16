//! Reachable states of a small instance, at the heads of loops: from random runs, and from the SAT solver where random
//! runs are too unlikely to go.

use fastrand::Rng;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{Assignment, Sort};
use twinproof_sat::{Logic, Tables};

use crate::cube::Cube;
use crate::graph::{Graph, Way};
use crate::sweep::Sweep;
use crate::unrolling::Unrolling;

const MEMBERS: u32 = 3;
const ROUNDS: u32 = 3;
const BATCHES: usize = 4;
/// A state that the solver does not reach within so many conflicts is taken to be unreachable.
const CONFLICTS: u64 = 200;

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
        (0..count).map(|_| (coin() | (dense & (coin() | (eager & coin())))) & !(sparse & coin())).collect()
    }

    fn all(&mut self, bits: &[u64]) -> u64 {
        bits.iter().fold(u64::MAX, |all, bit| all & bit)
    }

    fn select(&mut self, condition: u64, then: u64, otherwise: u64) -> u64 {
        (condition & then) | (!condition & otherwise)
    }
}

pub struct Samples<'a> {
    graph: &'a Graph<'a>,
    rng: Rng,
    unrolling: Unrolling<'a>,
    /// For the head of each loop, states with the lanes that are there.
    pub states: Vec<Vec<(u64, Tables<'a, u64>)>>,
    pub work: u64,
}

impl<'a> Samples<'a> {
    pub fn new(graph: &'a Graph<'a>, budget: &'a Budget) -> Result<Self, Stop> {
        let (vocabulary, states) = (&graph.system.vocabulary, vec![Vec::new(); graph.system.locations.len()]);
        let unrolling = Unrolling::new(graph, MEMBERS, ROUNDS, budget)?;
        let mut samples = Self { graph, rng: Rng::with_seed(0), work: unrolling.sweep.logic.work(), unrolling, states };
        for _ in 0..BATCHES {
            let all_present = |sort: Sort| vec![u64::MAX; samples.unrolling.sweep.state.present(sort).len()];
            let present = vocabulary.sorts().map(all_present).collect();
            let sweep = Sweep::new(graph, Lanes(samples.rng.fork()), present, budget)?;
            samples.simulate(sweep)?;
        }
        Ok(samples)
    }

    /// Looks for a reachable state in `cube`. If there is one, adds it and random states that follow it.
    pub fn reach(&mut self, location: usize, cube: &Cube) -> Result<bool, Stop> {
        let Sweep { logic, state, at, .. } = &mut self.unrolling.sweep;
        let before = logic.work();
        let outside = state.evaluate(logic, &cube.clause, &mut Assignment::new())?;
        let reached = logic.solve_within(&[at[location], !outside], CONFLICTS)? == Some(true);
        self.work += logic.work() - before;
        if reached {
            let found = &self.unrolling.sweep;
            let sweep = found.map(Lanes(self.rng.fork()), |bit| if found.logic.value(bit) { u64::MAX } else { 0 });
            self.simulate(sweep)?;
        }
        Ok(reached)
    }

    fn simulate(&mut self, mut sweep: Sweep<'a, Lanes>) -> Result<(), Stop> {
        let graph = self.graph;
        for component in &graph.components {
            let closing = component.inside.iter().filter(|&&edge| graph.goes_back(Way::Edge(edge)));
            let mut heads: Vec<_> = closing.map(|&edge| graph.system.edges[edge].to).collect();
            heads.sort_unstable();
            heads.dedup();
            for edges in (0..ROUNDS).map(|_| &component.inside).chain([&component.exits]) {
                for &head in heads.iter().filter(|&&head| !sweep.is_elsewhere(head)) {
                    self.states[head].push((sweep.at[head], sweep.state.clone()));
                }
                for (position, &edge) in edges.iter().enumerate() {
                    let source = |edge: usize| graph.system.edges[edge].from;
                    // A run that has declined a location's other edges takes its last.
                    let is_last = edges.get(position + 1).is_none_or(|&next| source(next) != source(edge));
                    if !sweep.is_elsewhere(source(edge)) {
                        sweep.offer(edge, if is_last { u64::MAX } else { self.rng.u64(..) })?;
                        self.work += 300;
                    }
                }
            }
        }
        Ok(())
    }
}
