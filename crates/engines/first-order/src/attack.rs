//! Bounded model checking on growing universes and with growing numbers of loop iterations, side by side.

use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::Run;
use twinproof_sat::Bit;

use crate::Progress;
use crate::graph::Graph;
use crate::unrolling::Unrolling;

const MOST_MEMBERS: u32 = 24;
const MOST_ROUNDS: u32 = 100;
/// The most sizes that are searched at once, which bounds the memory.
const MOST_OPEN: usize = 4;
const CONFLICTS_PER_TURN: u64 = 1000;

/// No counterexample has at most so many members in each sort and closes at most so many loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cleared {
    pub members: u32,
    /// `None` if the system has no loop.
    pub iterations: Option<u32>,
}

impl std::fmt::Display for Cleared {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "no counterexample with up to {} of each sort", self.members)?;
        self.iterations.map_or(Ok(()), |iterations| {
            write!(out, " and up to {iterations} loop iteration{}", if iterations == 1 { "" } else { "s" })
        })
    }
}

/// The search among universes of up to so many members.
struct Size<'a> {
    members: u32,
    rounds: u32,
    /// The question that is being answered, with the bit for "unsafe".
    question: Option<(Unrolling<'a>, Bit)>,
    /// The work that went into earlier questions.
    spent: u64,
}

impl Size<'_> {
    fn work(&self) -> u64 {
        self.spent + self.question.as_ref().map_or(0, |(unrolling, _)| unrolling.sweep.logic.work())
    }
}

pub struct AttackSearch<'a> {
    graph: &'a Graph<'a>,
    budget: &'a Budget,
    sizes: Vec<Size<'a>>,
    cleared: Option<Cleared>,
}

impl<'a> AttackSearch<'a> {
    pub fn new(graph: &'a Graph<'a>, budget: &'a Budget) -> Self {
        Self { graph, budget, sizes: vec![Size { members: 1, rounds: 2, question: None, spent: 0 }], cleared: None }
    }

    pub fn cleared(&self) -> Option<Cleared> {
        self.cleared
    }

    /// Gives a turn to the size that has had the least work.
    pub fn turn(&mut self) -> Result<Progress<Run>, Stop> {
        let Some(index) = (0..self.sizes.len().min(MOST_OPEN)).min_by_key(|&index| self.sizes[index].work()) else {
            return Ok(Progress::Exhausted);
        };
        let size = &mut self.sizes[index];
        let (mut unrolling, target) = match size.question.take().map_or_else(|| ask(self.graph, size, self.budget), Ok)
        {
            Ok(question) => question,
            Err(Stop::Capacity) => {
                self.sizes.remove(index);
                return Ok(Progress::Continuing);
            }
            Err(stop) => return Err(stop),
        };
        match unrolling.sweep.logic.solve_within(&[target], CONFLICTS_PER_TURN)? {
            Some(true) => return unrolling.smallest(target).map(Progress::Found),
            Some(false) => self.clear(index, unrolling.sweep.logic.work()),
            None => size.question = Some((unrolling, target)),
        }
        Ok(Progress::Continuing)
    }

    /// Moves on from a question whose answer, after so much work, is no.
    fn clear(&mut self, index: usize, work: u64) {
        let (vocabulary, size) = (&self.graph.system.vocabulary, &mut self.sizes[index]);
        let Size { members, rounds, .. } = *size;
        (size.spent, size.rounds) = (size.spent + work, rounds + rounds.div_ceil(2));
        if !self.graph.has_loops() || size.rounds > MOST_ROUNDS {
            self.sizes.remove(index);
        }
        if rounds == 2 && members < MOST_MEMBERS && vocabulary.sorts().any(|sort| !vocabulary[sort].is_enumeration()) {
            self.sizes.push(Size { members: members + 1, rounds, question: None, spent: 2 * work });
        }
        let cleared = Cleared { members, iterations: self.graph.has_loops().then_some(rounds - 1) };
        let extent = |it: Cleared| (it.members.min(it.iterations.unwrap_or(u32::MAX)), it.members, it.iterations);
        if self.cleared.is_none_or(|old| extent(old) < extent(cleared)) {
            self.cleared = Some(cleared);
            self.budget.establish(cleared.to_string());
        }
    }
}

fn ask<'a>(graph: &'a Graph<'a>, size: &Size, budget: &'a Budget) -> Result<(Unrolling<'a>, Bit), Stop> {
    let mut unrolling = Unrolling::new(graph, size.members, size.rounds, budget)?;
    unrolling.ends_unsafe().map(|target| (unrolling, target))
}
