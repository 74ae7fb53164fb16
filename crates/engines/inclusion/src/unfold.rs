//! The reachable part of a question's automata with its states numbered, once its systems are explored.
//!
//! The states keep their order. So the edges are read from front to back, and a state's number is its rank in a set of
//! bits, which fits in the cache where a table of numbers would not.

use std::sync::Arc;

use fixedbitset::{Block, FixedBitSet};
use twinproof_budget::{Budget, Stop};
use twinproof_explicit::Rows;
use twinproof_model::question::{Facts, Phase};
use twinproof_model::{Graph, Halt, MAX_INDEX, SILENT, Sweep};

use crate::reading::Reading;

/// A set of states that tells how many of its members are less than a given one.
struct Ranked {
    members: FixedBitSet,
    /// For each word, the members before it.
    before: Vec<u32>,
}

impl Ranked {
    fn new(members: FixedBitSet) -> Self {
        let words = members.as_slice().iter();
        let before = words.scan(0, |count, word| Some(std::mem::replace(count, *count + word.count_ones())));
        Self { before: before.collect(), members }
    }

    #[inline]
    fn rank(&self, state: u32) -> u32 {
        let (word, bit) = ((state / Block::BITS) as usize, state % Block::BITS);
        self.before[word] + (self.members.as_slice()[word] & ((1 << bit) - 1)).count_ones()
    }
}

pub struct Unfolded<'a> {
    reading: &'a Reading,
    graphs: Vec<Arc<Graph>>,
    reached: Ranked,
    /// For each state, that of the reading.
    pub names: Vec<u32>,
    edges: usize,
}

impl<'a> Unfolded<'a> {
    /// `starts` are renumbered.
    pub fn new(reading: &'a mut Reading, starts: &mut [Vec<u32>], budget: &Budget) -> Result<Self, Halt> {
        let graphs = reading.spaces.iter_mut().map(|space| space.explore()).collect::<Result<Vec<_>, _>>()?;
        let (question, phases) = (reading.question.clone(), reading.question.phases.len() as u32);
        let count = graphs.iter().map(|graph| graph.state_count()).max().unwrap_or(0) * phases as usize;
        if count >= MAX_INDEX {
            return Err(Stop::Capacity.into());
        }
        let (mut sweep, mut edges) = (Sweep::new(count, starts.iter().flatten().copied()), 0);
        while let Some(next) = sweep.take() {
            budget.check()?;
            let (state, phase) = reading.split(next);
            let (facts, phase) = (reading.facts(state, phase)?, &question.phases[phase as usize]);
            phase.steps(state, facts, graphs[phase.system].edges(state), |to, target, _| {
                sweep.reach(target * phases + to.phase);
                edges += 1;
            });
        }
        let (names, reached) = (sweep.reached.ones().map(|state| state as u32).collect(), Ranked::new(sweep.reached));
        starts.iter_mut().flatten().for_each(|state| *state = reached.rank(*state));
        Ok(Self { reading, graphs, names, reached, edges })
    }

    /// Calls `visit` with each step whose letter is `wanted`.
    #[inline]
    fn steps(&self, number: u32, wanted: impl Fn(u32) -> bool, mut visit: impl FnMut(u32, u32)) -> (&Phase, Facts) {
        let (phases, (state, phase)) = (&self.reading.question.phases, self.reading.split(self.names[number as usize]));
        let phase = &phases[phase as usize];
        let graph = &self.graphs[phase.system];
        let facts = self.reading.known_facts(state, graph);
        phase.steps(state, facts, graph.edges(state), |to, target, _| {
            if wanted(to.letter) {
                visit(to.letter, self.reached.rank(target * phases.len() as u32 + to.phase));
            }
        });
        (phase, facts)
    }
}

impl Rows for Unfolded<'_> {
    fn size(&self) -> (usize, usize) {
        (self.names.len(), self.edges)
    }

    #[inline]
    fn row(&self, state: u32, visit: impl FnMut(u32, u32)) -> bool {
        let (phase, facts) = self.steps(state, |_| true, visit);
        phase.is_accepting(facts)
    }

    #[inline]
    fn silent_row(&self, state: u32, mut visit: impl FnMut(u32)) {
        if self.reading.can_be_silent(self.names[state as usize]) {
            self.steps(state, |letter| letter == SILENT, |_, target| visit(target));
        }
    }

    #[inline]
    fn touch(&self, state: u32) -> u32 {
        let (state, phase) = self.reading.split(self.names[state as usize]);
        self.graphs[self.reading.question.phases[phase as usize].system].touch(state)
    }
}
