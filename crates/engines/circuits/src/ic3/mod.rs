//! IC3 (Bradley, 2011), with the obligations of Een, Mishchenko and Brayton (2011).
//!
//! Wide registers count as inputs until a counterexample needs them to hold a value that they do not have. The lemmas stay
//! true when one is let in, so the search goes on where it was.

mod frames;
mod generalize;
mod refine;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_miter::Place;
use twinproof_model::circuit::{Literal, Stimulus};

use self::frames::Frames;
use crate::reduce::{Reduced, twins};
use twinproof_cones::{Graph, fanouts};

/// Literals of latches, in order.
type Cube = Vec<Literal>;

/// A register with more bits starts as an input.
pub const NARROW_BITS: usize = 8;
/// After so many frames, the lemmas that hold for good are sifted out.
const SIFTING_PERIOD: usize = 4;

pub enum Outcome {
    /// The [lemmas](Progress::lemmas) hold in all runs, and rule out the bad signal.
    Safe,
    /// A run of the miter that gets to the bad signal, or refutes a guess.
    Run(Stimulus),
    /// The guess about this word had better be taken back.
    Doubt(usize),
}

/// What one search leaves to the next, which has other guesses. It is in the terms of the miter.
#[derive(Default)]
pub struct Progress {
    /// The wide registers that do not count as inputs.
    pub let_in: FixedBitSet,
    pub lemmas: Vec<Cube>,
}

/// States from which some inputs lead to those of the next obligation, or make the bad signal true.
struct Obligation {
    cube: Cube,
    /// With the latches that count as inputs.
    inputs: Vec<Literal>,
    next: Option<usize>,
    depth: usize,
}

pub struct Ic3<'a> {
    reduced: &'a Reduced<'a>,
    graph: Graph<'a>,
    budget: &'a Budget,
    frames: Frames<'a>,
    /// The latches that count as inputs.
    is_cut: FixedBitSet,
    /// By leaf, its image when the runs change places, unless that is not here.
    twins: Vec<Option<Literal>>,
    /// The latch at each place, and by word how many it has.
    latches: FxHashMap<Place, usize>,
    widths: Vec<usize>,
    /// By latch, how often it has been in a lemma of late.
    activities: Vec<f32>,
    bump: f32,
    obligations: Vec<Obligation>,
}

/// `known` are clauses that hold in all reachable states.
pub fn solve(
    reduced: &Reduced,
    known: &[Vec<Literal>],
    progress: &mut Progress,
    budget: &Budget,
) -> Result<Outcome, Stop> {
    let netlist = &reduced.netlist;
    let roots = netlist.latches().map(|latch| netlist.latch(latch).next).chain([reduced.bad, netlist.constraint]);
    let graph = Graph { aig: &netlist.aig, fanouts: &fanouts(&netlist.aig, roots) };
    let (namesakes, mut widths) = (twins(reduced.miter), vec![0; reduced.miter.words.len()]);
    netlist.latches().for_each(|latch| widths[reduced.place(latch).word] += 1);
    let is_cut = |word: usize| widths[word] > NARROW_BITS && !progress.let_in.contains(word);
    let mut cut = FixedBitSet::with_capacity(netlist.leaves().end);
    cut.extend(netlist.latches().filter(|latch| is_cut(reduced.place(*latch).word)));
    let mut ic3 = Ic3 {
        reduced,
        graph,
        budget,
        frames: Frames::new(netlist, graph, known, budget),
        is_cut: cut,
        twins: reduced.origins.iter().map(|leaf| reduced.image(Literal::of(namesakes[*leaf]))).collect(),
        latches: netlist.latches().map(|latch| (reduced.place(latch), latch)).collect(),
        widths,
        activities: vec![0.0; netlist.leaves().end],
        bump: 1.0,
        obligations: Vec::new(),
    };
    let image = |cube: &Cube| cube.iter().map(|literal| reduced.image(*literal)).collect::<Option<Cube>>();
    ic3.keep_inductive(progress.lemmas.iter().filter_map(image).collect())?;
    let outcome = ic3.run()?;
    let lemmas = ic3.frames.all().into_iter();
    progress.lemmas = lemmas.map(|cube| cube.into_iter().map(|literal| reduced.origin(literal)).collect()).collect();
    let uncut = netlist.latches().filter(|latch| !ic3.is_cut.contains(*latch)).map(|latch| reduced.place(latch).word);
    progress.let_in.extend(uncut.filter(|word| ic3.widths[*word] > NARROW_BITS));
    Ok(outcome)
}

impl Ic3<'_> {
    fn run(&mut self) -> Result<Outcome, Stop> {
        loop {
            let top = self.frames.top();
            while self.frames.solver(top).is_possible(self.graph, &[self.reduced.bad], None)? {
                self.obligations.clear();
                let last = self.lift(top, &[self.reduced.bad], None);
                if let Some(outcome) = self.block(last)?.map(|first| self.follow(first)).transpose()?.flatten() {
                    return Ok(outcome);
                }
            }
            self.frames.open();
            if self.push_lemmas()? {
                return Ok(Outcome::Safe);
            } else if top > 0 && top.is_multiple_of(SIFTING_PERIOD) {
                self.keep_inductive(self.frames.lemmas(top + 1))?;
            }
            tracing::debug!(work = twinproof_budget::work::done(), "lemmas by frame: {:?}", self.frames.sizes());
        }
    }

    /// Keeps the largest inductive set of these for good (Houdini), so that they need not move up with each frame.
    fn keep_inductive(&mut self, mut cubes: Vec<Cube>) -> Result<(), Stop> {
        cubes.iter_mut().for_each(|cube| cube.sort_unstable());
        cubes.iter_mut().for_each(Vec::dedup);
        let is_state = |it: &Literal| self.reduced.netlist.latches().contains(&it.node());
        cubes.retain(|cube| cube.iter().all(is_state) && !self.frames.meets_start(cube));
        while !cubes.is_empty() {
            let (mut solver, count) = (self.frames.solver_with(&cubes), cubes.len());
            for cube in std::mem::take(&mut cubes) {
                let fails = solver.is_possible(self.graph, &self.after_step(&cube), None)?;
                cubes.extend((!fails).then_some(cube));
            }
            if cubes.len() == count {
                std::mem::take(&mut cubes).into_iter().for_each(|cube| self.frames.add_for_good(cube));
            }
        }
        Ok(())
    }

    /// The obligation for the solution of a frame in which these are true.
    fn lift(&mut self, level: usize, targets: &[Literal], next: Option<usize>) -> usize {
        let (cube, inputs) = self.lifted(level, targets);
        let depth = next.map_or(0, |next| self.obligations[next].depth + 1);
        self.obligations.push(Obligation { cube, inputs, next, depth });
        self.obligations.len() - 1
    }

    fn lifted(&mut self, level: usize, targets: &[Literal]) -> (Cube, Vec<Literal>) {
        let (netlist, is_cut) = (&self.reduced.netlist, &self.is_cut);
        let price = |leaf: usize| match netlist.latches().contains(&leaf) {
            true if is_cut.contains(leaf) => 3,
            true => 2,
            false => 0,
        };
        let leaves = self.frames.solver(level).justify(&[targets, &[netlist.constraint]].concat(), price);
        leaves.into_iter().partition(|it| netlist.latches().contains(&it.node()) && !is_cut.contains(it.node()))
    }

    fn after_step(&self, cube: &[Literal]) -> Vec<Literal> {
        cube.iter().map(|literal| self.reduced.netlist.latch(literal.node()).next ^ literal.is_negated()).collect()
    }

    /// Gives the first obligation of a chain from an initial state, if the last cannot be blocked.
    fn block(&mut self, last: usize) -> Result<Option<usize>, Stop> {
        let top = self.frames.top();
        let mut queue = BinaryHeap::from([(Reverse(top), 0, last)]);
        while let Some((Reverse(level), depth, own)) = queue.pop() {
            self.budget.check()?;
            let cube = self.obligations[own].cube.clone();
            if level == 0 || self.frames.meets_start(&cube) {
                return Ok(Some(own));
            }
            let blocked = match self.frames.blocking_level(&cube, level) {
                Some(higher) => higher,
                None => match self.is_blocked(&cube, level)? {
                    Some(core) => self.learn(core, level)?,
                    None => {
                        let before = self.lift(level - 1, &self.after_step(&cube), Some(own));
                        queue.extend([(Reverse(level), depth, own), (Reverse(level - 1), depth + 1, before)]);
                        continue;
                    }
                },
            };
            // Trying again a frame later finds long counterexamples early.
            queue.extend((blocked < top).then_some((Reverse(blocked + 1), depth, own)));
        }
        Ok(None)
    }

    /// Moves each lemma up as far as it holds, and tells whether a frame is left without one of its own.
    fn push_lemmas(&mut self) -> Result<bool, Stop> {
        for level in self.frames.take_lowest_changed()..self.frames.top() {
            for cube in self.frames.lemmas(level) {
                if self.frames.has(&cube, level)
                    && let Some(core) = self.is_blocked(&cube, level + 1)?
                {
                    self.frames.add(core, level + 1);
                }
            }
            if self.frames.sizes()[level] == 0 {
                self.frames.forget_up_to(level);
                return Ok(true);
            }
        }
        self.frames.take_lowest_changed();
        Ok(false)
    }
}
