//! IC3 (Bradley, 2011), with the obligations of Een, Mishchenko and Brayton (2011).
//!
//! Wide registers count as inputs until a counterexample needs them to hold a value that they do not have. The lemmas stay
//! true when one is let in, so the search goes on where it was.

mod frames;
mod generalize;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_miter::Place;
use twinproof_model::circuit::{Literal, Stimulus};

use self::frames::Frames;
use crate::reduce::{Reduced, twins};
use crate::solver::{Graph, fanouts};

/// Literals of latches, in order.
type Cube = Vec<Literal>;

/// A register with more bits starts as an input.
const NARROW_BITS: usize = 8;

pub enum Outcome {
    /// No run gets to a state in one of these, or to the bad signal.
    Safe(Vec<Cube>),
    /// A run that does get to the bad signal.
    Run(Stimulus),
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
pub fn solve(reduced: &Reduced, known: &[Vec<Literal>], cuts_data: bool, budget: &Budget) -> Result<Outcome, Stop> {
    let netlist = &reduced.netlist;
    let roots = netlist.latches().map(|latch| netlist.latch(latch).next).chain([reduced.bad, netlist.constraint]);
    let graph = Graph { aig: &netlist.aig, fanouts: &fanouts(&netlist.aig, roots) };
    let (namesakes, mut widths) = (twins(reduced.miter), vec![0; reduced.miter.words.len()]);
    netlist.latches().for_each(|latch| widths[reduced.place(latch).word] += 1);
    let is_cut = |latch: &usize| cuts_data && widths[reduced.place(*latch).word] > NARROW_BITS;
    let mut ic3 = Ic3 {
        reduced,
        graph,
        budget,
        frames: Frames::new(netlist, graph, known, budget),
        is_cut: netlist.latches().filter(is_cut).collect(),
        twins: reduced.origins.iter().map(|leaf| reduced.image(Literal::of(namesakes[*leaf]))).collect(),
        latches: netlist.latches().map(|latch| (reduced.place(latch), latch)).collect(),
        widths,
        activities: vec![0.0; netlist.leaves().end],
        bump: 1.0,
        obligations: Vec::new(),
    };
    ic3.run()
}

impl Ic3<'_> {
    fn run(&mut self) -> Result<Outcome, Stop> {
        loop {
            let top = self.frames.top();
            while self.frames.solver(top).is_possible(self.graph, &[self.reduced.bad], None)? {
                self.obligations.clear();
                let last = self.lift(top, &[self.reduced.bad], None);
                if let Some(run) = self.block(last)?.map(|first| self.follow(first)).transpose()?.flatten() {
                    return Ok(Outcome::Run(run));
                }
            }
            self.frames.open();
            if let Some(invariant) = self.push_lemmas()? {
                return Ok(Outcome::Safe(invariant));
            }
            tracing::debug!(work = twinproof_budget::work::done(), "lemmas by frame: {:?}", self.frames.sizes());
        }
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

    /// The run of a chain of obligations. If it needs values that the cut registers do not have, it lets those in instead.
    fn follow(&mut self, first: usize) -> Result<Option<Stimulus>, Stop> {
        let (netlist, chain) =
            (&self.reduced.netlist, std::iter::successors(Some(first), |at| self.obligations[*at].next));
        let chain: Vec<&Obligation> = chain.map(|at| &self.obligations[at]).collect();
        let mut stimulus = Stimulus::default();
        for literal in chain[0].inputs.iter().chain(&chain[0].cube).filter(|it| netlist.latches().contains(&it.node()))
        {
            let first = netlist.latch(literal.node()).first ^ literal.is_negated();
            stimulus.start.grow(first.node() + 1);
            stimulus.start.set(first.node(), !first.is_negated() && !first.is_constant());
        }
        let inputs = |step: &&Obligation| {
            step.inputs
                .iter()
                .filter(|it| !it.is_negated() && netlist.inputs().contains(&it.node()))
                .map(|it| it.node())
                .collect()
        };
        stimulus.cycles = chain.iter().map(inputs).collect();

        let (mut is_alive, mut end, mut wrong) = (true, None, Vec::new());
        netlist.run(&stimulus, |cycle, values| {
            is_alive &= netlist.constraint.value(values);
            end = end.or((is_alive && self.reduced.bad.value(values)).then_some(cycle));
            if wrong.is_empty() {
                wrong.extend(chain[cycle].inputs.iter().filter(|it| !it.value(values)).map(|it| it.node()));
            }
            self.budget.spend(1 + values.len() as u64 / 64)
        })?;
        if let Some(end) = end {
            stimulus.cycles.truncate(end + 1);
            return Ok(Some(stimulus));
        }
        // Two latches that start alike may have been given different values, so the one that is cut is let in too.
        if wrong.is_empty() {
            wrong.extend(chain[0].inputs.iter().map(|it| it.node()).filter(|node| self.is_cut.contains(*node)));
        }
        assert!(!wrong.is_empty(), "a chain of obligations without cut latches is a run");
        let twins = wrong
            .iter()
            .filter_map(|latch| self.twins[*latch])
            .map(Literal::node)
            .filter(|it| netlist.latches().contains(it));
        let words: FixedBitSet =
            wrong.iter().copied().chain(twins).map(|latch| self.reduced.place(latch).word).collect();
        for latch in netlist.latches().filter(|latch| words.contains(self.reduced.place(*latch).word)) {
            self.is_cut.grow(latch + 1);
            self.is_cut.remove(latch);
        }
        tracing::debug!("lets in {:?}", Vec::from_iter(words.ones().map(|word| &self.reduced.miter.words[word].name)));
        Ok(None)
    }

    /// Moves each lemma up as far as it holds, and gives the invariant if a frame is left without one of its own.
    fn push_lemmas(&mut self) -> Result<Option<Vec<Cube>>, Stop> {
        for level in self.frames.take_lowest_changed()..self.frames.top() {
            for cube in self.frames.lemmas(level) {
                if self.frames.has(&cube, level)
                    && let Some(core) = self.is_blocked(&cube, level + 1)?
                {
                    self.frames.add(core, level + 1);
                }
            }
            if self.frames.sizes()[level] == 0 {
                return Ok(Some((level + 1..=self.frames.top()).flat_map(|level| self.frames.lemmas(level)).collect()));
            }
        }
        self.frames.take_lowest_changed();
        Ok(None)
    }
}
