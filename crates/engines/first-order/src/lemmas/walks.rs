//! Random runs of the largest instance, 512 at a time.
//!
//! Each run favours some edges and neglects others, as in swarm testing (Groce and others, 2012), and runs that have changed much
//! replace those that are stuck. Random tables seldom meet a guard, so they are repaired by passing the blame down its gates, as in Niemetz, Preiner and Biere's local search (2016).

use fastrand::Rng;
use twinproof_budget::{Budget, Stop};
use twinproof_cones::{Graph, Solver};
use twinproof_model::circuit::{Lanes, Literal};

use super::instance::{Instance, Program};
use super::wide::{LANES, WORDS, Wide};

const REPAIRS_OF_STEP: u32 = 8;
const REPAIRS_OF_START: u32 = 48;
/// How often the solver is asked for a start where repairs failed, and its conflicts each time.
const SOLVED_STARTS: usize = 48;
const CONFLICTS: u64 = 2000;
/// Gates that are evaluated in one unit of work.
pub const GATES_PER_WORK: usize = 24;

/// One for each bit of the state.
pub type States = Vec<Wide>;

/// An edge. The first output of its program is its guard, and the others are the new values of the `changed` bits.
struct Move {
    edge: usize,
    program: Program,
    changed: Vec<usize>,
    coins: Vec<Option<u32>>,
    /// From here on, inputs may be repaired.
    first_table: usize,
}

pub struct Walker<'a> {
    pub instance: Instance<'a>,
    budget: &'a Budget,
    starts: Vec<Move>,
    steps: Vec<Move>,
    lanes: Runs,
    solver: Solver,
}

struct Runs {
    rng: Rng,
    /// They begin with the states.
    values: Vec<Wide>,
    /// Where a value does not depend on what may be repaired, and where it should be another.
    settled: Vec<Wide>,
    blamed: Vec<Wide>,
    /// The lanes whose state the last edge changed.
    changed: Wide,
    gates: usize,
}

impl<'a> Walker<'a> {
    pub fn new(instance: Instance<'a>, budget: &'a Budget) -> Self {
        let moves = instance.edges.iter().enumerate().map(|(edge, ground)| {
            let bits = instance.bits(&ground.next);
            let changed = Vec::from_iter((0..bits.len()).filter(|&bit| bits[bit] != Literal::of(bit)));
            let outputs = Vec::from_iter([ground.guard].into_iter().chain(changed.iter().map(|&bit| bits[bit])));
            let program = instance.program(&outputs);
            let coins = program.inputs.iter().map(|node| instance.gates.coins.get(node).copied()).collect();
            let first_table = instance.width + program.inputs.partition_point(|&node| node < ground.first_table);
            Move { edge, program, changed, coins, first_table }
        });
        let (starts, steps) = moves.partition(|it| instance.edges[it.edge].is_start);
        let (values, settled, blamed) = Default::default();
        let lanes = Runs { rng: Rng::with_seed(0), values, settled, blamed, changed: Wide::NONE, gates: 0 };
        Self { instance, budget, starts, steps, lanes, solver: Solver::new(budget) }
    }

    /// First states in all lanes, unless none is found.
    pub fn start(&mut self) -> Result<Option<States>, Stop> {
        let Self { instance, lanes, .. } = self;
        lanes.values = vec![Wide::NONE; instance.width];
        for sort in instance.vocabulary.sorts() {
            let mut larger = Wide::ALL;
            for (bit, coins) in instance.state.present(sort).iter().filter(|it| !it.is_constant()).zip([4, 2, 1]) {
                larger = larger & !Wide::random(&mut lanes.rng, coins);
                lanes.values[bit.node()] = larger;
            }
        }
        let mut started = Wide::NONE;
        for start in &self.starts {
            started = started | lanes.offer(start, !started, REPAIRS_OF_START);
        }
        started = started | self.solve_starts(!started)?;
        let (good, mut states) = (Vec::from_iter(started.lanes()), self.states()?);
        for lane in (!started).lanes() {
            let Some(&other) = self.lanes.rng.choice(&good) else { return Ok(None) };
            states.iter_mut().for_each(|bit| bit.set(lane, bit.get(other)));
        }
        Ok(Some(states))
    }

    /// Starts some of the `open` lanes, with their own sizes where that is possible.
    fn solve_starts(&mut self, open: Wide) -> Result<Wide, Stop> {
        let Self { instance, lanes, solver, .. } = self;
        let (graph, mut started) = (Graph { aig: &instance.gates.aig, fanouts: &[] }, Wide::NONE);
        let sizes = instance.vocabulary.sorts().flat_map(|sort| instance.state.present(sort));
        let sizes = Vec::from_iter(sizes.copied().filter(|it| !it.is_constant()));
        for start in &self.starts {
            let (demands, mut solved) = ([instance.well_formed, instance.edges[start.edge].guard], Wide::NONE);
            lanes.draw(start);
            for lane in (open & !started).lanes().take(SOLVED_STARTS) {
                solver.shuffle(&mut lanes.rng);
                let own = sizes.iter().map(|&bit| bit ^ !lanes.values[bit.node()].get(lane));
                let mut solve = |demands: &[Literal]| solver.solve(graph, demands, None, CONFLICTS);
                if solve(&Vec::from_iter(own.chain(demands)))? != Some(true) && solve(&demands)? != Some(true) {
                    break;
                }
                let leaves = sizes.iter().map(|bit| (bit.node(), bit.node()));
                for (node, slot) in leaves.chain(start.program.inputs.iter().copied().zip(instance.width..)) {
                    solver.value(Literal::of(node)).into_iter().for_each(|value| lanes.values[slot].set(lane, value));
                }
                solved.set(lane, true);
            }
            started = started | lanes.take(start, solved, 0);
        }
        Ok(started)
    }

    /// The states after so many rounds, in each of which every edge is offered once.
    pub fn walk(&mut self, states: States, rounds: &[u32]) -> Result<Vec<States>, Stop> {
        self.lanes.values = states;
        let rng = &mut self.lanes.rng;
        let mut moods = Vec::from_iter(self.steps.iter().map(|_| [1, 1, 2].map(|coins| Wide::random(rng, coins))));
        let rewards = Vec::from_iter(self.steps.iter().map(|_| [0, 1, 1, 4][rng.usize(..4)]));
        let (mut snapshots, mut scores) = (Vec::new(), [0; LANES]);
        let period = 8 << rng.u32(..3);
        for round in 0..=rounds.last().copied().unwrap_or(0) {
            if rounds.contains(&round) {
                snapshots.push(self.states()?);
            }
            for _ in 0..self.steps.len() {
                let chosen = self.lanes.rng.usize(..self.steps.len());
                let reluctant = moods[chosen].iter().zip([1, 2, 3]);
                let willing = reluctant
                    .fold(Wide::ALL, |all, (&is, coins)| all & (!is | Wide::random(&mut self.lanes.rng, coins)));
                self.lanes.offer(&self.steps[chosen], willing, REPAIRS_OF_STEP);
                self.lanes.changed.lanes().for_each(|lane| scores[lane] += rewards[chosen]);
            }
            if round % period == period - 1 {
                self.lanes.compete(self.instance.width, &mut scores);
                let rng = &mut self.lanes.rng;
                for (mood, coins) in moods.iter_mut().flat_map(|moods| moods.iter_mut().zip([1, 1, 2])) {
                    *mood = Wide::random(rng, 2).select(Wide::random(rng, coins), *mood);
                }
            }
            self.budget.spend((std::mem::take(&mut self.lanes.gates) / GATES_PER_WORK) as u64)?;
        }
        Ok(snapshots)
    }

    fn states(&mut self) -> Result<States, Stop> {
        self.budget.spend(LANES as u64).map(|()| self.lanes.values[..self.instance.width].to_vec())
    }
}

impl Runs {
    /// Takes the edge in the `willing` lanes in which random inputs allow it, and tells which those are.
    fn offer(&mut self, step: &Move, willing: Wide, repairs: u32) -> Wide {
        self.draw(step);
        self.take(step, willing, repairs)
    }

    /// Some runs meet another, and take its state if its score is higher.
    fn compete(&mut self, width: usize, scores: &mut [u32; LANES]) {
        let (words, bits, before) = (self.rng.usize(..WORDS), self.rng.u32(1..64), *scores);
        let mut losers = Wide::random(&mut self.rng, 1);
        for lane in losers.lanes() {
            let rival = (lane / 64 + words) % WORDS * 64 + (lane + bits as usize) % 64;
            losers.set(lane, before[rival] > before[lane]);
            scores[lane] = before[lane].max(before[rival]);
        }
        for bit in &mut self.values[..width] {
            *bit =
                losers.select(Wide(std::array::from_fn(|word| bit.0[(word + words) % WORDS].rotate_right(bits))), *bit);
        }
        self.gates += 2 * width;
    }

    fn draw(&mut self, step: &Move) {
        let (first_gate, rng) = (step.program.first_gate, &mut self.rng);
        self.values.resize(self.values.len().max(first_gate), Wide::NONE);
        let dense = Wide::random(rng, 1);
        for (value, coins) in self.values[first_gate - step.coins.len()..].iter_mut().zip(&step.coins) {
            *value = match coins {
                Some(coins) => Wide::random(rng, *coins),
                None => Wide::random(rng, 1) & (dense | Wide::random(rng, 1)),
            };
        }
        self.gates += 4 * step.coins.len();
    }

    fn take(&mut self, step: &Move, willing: Wide, repairs: u32) -> Wide {
        let program = &step.program;
        let mut allowed = program.holds(&mut self.values);
        if step.first_table < program.first_gate && !(willing & !allowed).is_none() {
            let hopeful = willing & !self.settle(step);
            for _ in 0..repairs {
                if (hopeful & !allowed).is_none() {
                    break;
                }
                self.repair(step, hopeful & !allowed);
                allowed = program.holds(&mut self.values);
            }
        }
        let taken = allowed & willing;
        self.gates += program.for_first;
        self.changed = Wide::NONE;
        if !taken.is_none() {
            program.run(program.for_first..program.gates.len(), &mut self.values);
            let new = Vec::from_iter(program.outputs[1..].iter().map(|it| it.value(&self.values)));
            for (&bit, new) in step.changed.iter().zip(new) {
                let flips = taken & (new ^ self.values[bit]);
                (self.values[bit], self.changed) = (self.values[bit] ^ flips, self.changed | flips);
            }
            self.gates += program.gates.len() - program.for_first + 2 * step.changed.len();
        }
        taken
    }

    /// The lanes in which no table changes the guard.
    fn settle(&mut self, Move { program, first_table, .. }: &Move) -> Wide {
        self.settled.clear();
        self.settled.extend((0..program.first_gate).map(|slot| Wide::all(slot < *first_table)));
        for &[a, b] in &program.gates[..program.for_first] {
            let [x, y] = [a, b].map(|operand| self.settled[operand.node()]);
            self.settled.push((x & y) | (x & !a.value(&self.values)) | (y & !b.value(&self.values)));
        }
        self.gates += 2 * program.for_first;
        self.settled[program.outputs[0].node()]
    }

    fn repair(&mut self, Move { program, first_table, .. }: &Move, lanes: Wide) {
        let Self { rng, values, settled, blamed, .. } = self;
        blamed.clear();
        blamed.resize(settled.len(), Wide::NONE);
        blamed[program.outputs[0].node()] = lanes;
        for (gate, &[a, b]) in program.gates[..program.for_first].iter().enumerate().rev() {
            let (blame, is_true) = (blamed[program.first_gate + gate], values[program.first_gate + gate]);
            if !blame.is_none() {
                // All false operands must change to make a gate true, and any one to make it false.
                let first = settled[b.node()] | (!settled[a.node()] & Wide::random(rng, 1));
                for (operand, is_chosen) in [(a, first), (b, !first)] {
                    let own = blame & is_true.select(is_chosen, !operand.value(values));
                    blamed[operand.node()] = blamed[operand.node()] | own;
                }
            }
        }
        for slot in *first_table..program.first_gate {
            values[slot] = values[slot] ^ (blamed[slot] & !Wide::random(rng, 2));
        }
        self.gates += 4 * program.for_first;
    }
}
