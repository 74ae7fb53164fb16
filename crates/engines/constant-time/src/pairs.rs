//! Pairs of concrete runs, and the leaks that they have shown.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use fastrand::Rng;
use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_machine::{Block, Code, Frame, Image, Leak, Obstacle, Task};
use twinproof_taint::{Assignment, Doubt, Feed, Trace};

use crate::inputs::{Bias, Change, Plan};
use crate::simplify::complexity;
use crate::suspects::Suspects;

const SEED: u64 = 0x7477_696e;
/// To start a run takes about as long as so many instructions.
const START_STEPS: u64 = 500;
/// So many rounds are made however long they are, unless a leak is known: one for each of the likeliest biases.
const LEAST_ROUNDS: usize = 3;
/// A longer run gets only the first kind of change in the first rounds.
const SHORT_RUN: u64 = 20_000;
const SPARE_MOMENTS: u64 = 10_000;
/// Uniform secrets are drawn for so many instructions, and often enough for a leak of one bit.
const DRAWN_STEPS: u64 = 1 << 24;
const LEAST_DRAWS: usize = 16;
const DRAWS_PER_RUN: usize = 8;

pub struct Pairs<'a> {
    task: &'a Task,
    pub budget: &'a Budget,
    /// The simplest for each instruction.
    pub leaks: BTreeMap<u64, Leak>,
    /// The first that a run has met.
    pub obstacle: Option<Obstacle>,
    /// The instructions of all runs so far.
    pub steps: u64,
    rng: Rng,
}

/// How many values a run may leak, if it is to get to about this moment.
pub fn moments_for(moment: u64) -> u64 {
    moment + moment / 8 + SPARE_MOMENTS
}

impl<'a> Pairs<'a> {
    pub fn new(task: &'a Task, budget: &'a Budget) -> Self {
        Self { task, budget, leaks: BTreeMap::new(), obstacle: None, steps: 0, rng: Rng::with_seed(SEED) }
    }

    pub fn first_run(&mut self, feed: &mut dyn Feed, moments: u64) -> Trace {
        let trace = Trace::record(self.task, feed, moments, self.budget);
        self.steps += trace.steps + START_STEPS;
        if let Err(obstacle @ (Obstacle::Fault(..) | Obstacle::Unsupported(..))) = &trace.ending {
            self.obstacle.get_or_insert_with(|| obstacle.clone());
        }
        trace
    }

    /// Gives the instructions that leak.
    pub fn second_run(&mut self, first: &Trace, feed: &mut dyn Feed) -> Vec<u64> {
        let (leaks, steps) = first.compare(self.task, feed, self.budget);
        self.steps += steps + START_STEPS;
        let instructions = leaks.iter().map(|leak| leak.instruction).collect();
        for leak in leaks {
            if self.leaks.get(&leak.instruction).is_none_or(|known| complexity(&leak) < complexity(known)) {
                self.leaks.insert(leak.instruction, leak);
            }
        }
        instructions
    }

    /// The pair with these inputs, and 0 for all others.
    pub fn try_chosen(&mut self, chosen: &[Assignment], moments: u64) {
        let plan = |run| Plan {
            public: Bias::Zero,
            secret: Bias::Zero,
            chosen,
            run,
            rng: Rng::with_seed(SEED),
            secrets: vec![],
        };
        let first = self.first_run(&mut plan(0), moments);
        self.second_run(&first, &mut plan(1));
    }

    /// Tries uniform secrets until one makes the doubt a leak. `way` has the public inputs that seem to lead there.
    pub fn draw(&mut self, way: &[Assignment], doubt: &Doubt) -> Result<(), Stop> {
        let (last_step, mut draws) = (self.steps + DRAWN_STEPS, 0);
        while self.steps < last_step || draws < LEAST_DRAWS {
            let (public, secret, rng) = (Bias::Random, Bias::Random, self.rng.fork());
            let mut plan = Plan { public, secret, chosen: way, run: 0, rng, secrets: Vec::new() };
            let first = self.first_run(&mut plan, moments_for(doubt.moment));
            for _ in 0..DRAWS_PER_RUN {
                draws += 1;
                self.second_run(&first, &mut plan);
                self.budget.status()?;
                if !self.leaks.is_empty() || self.obstacle.is_some() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Tries pairs until all suspects are shown to leak, for at most so many rounds and about so many instructions.
    pub fn search(&mut self, suspects: &Suspects, (rounds, steps): (usize, u64), is_brief: bool) -> Result<(), Stop> {
        let last_step = self.steps + steps;
        for round in 0..rounds {
            let mut wanted = suspects.unshown(self);
            if wanted.is_empty() && self.leaks.is_empty() && self.obstacle.is_none() {
                wanted = suspects.all.iter().collect();
            }
            let Some(latest) = wanted.iter().map(|it| it.doubt.moment).max() else { break };
            if self.steps > last_step && (round >= LEAST_ROUNDS || !self.leaks.is_empty()) {
                break;
            }
            let [public, secret] = [(); 2].map(|()| match Bias::ALL.get(round) {
                Some(&bias) if is_brief => bias,
                _ => Bias::ALL[self.rng.usize(..Bias::ALL.len())],
            });
            let chosen = &wanted[round % wanted.len()].way;
            let mut plan = Plan { public, secret, chosen, run: 0, rng: self.rng.fork(), secrets: Vec::new() };
            let first =
                self.first_run(&mut plan, moments_for(if is_brief { latest } else { (2 * latest).max(steps / 16) }));
            let changes =
                if first.steps > SHORT_RUN && round < LEAST_ROUNDS { &Change::ALL[..1] } else { &Change::ALL };
            for change in changes.iter().filter(|_| !plan.secrets.is_empty()) {
                let mut inputs = first.inputs.clone();
                change.apply(&mut inputs, &plan.secrets, &mut self.rng);
                self.second_run(&first, &mut (&inputs[..], 1));
            }
            self.budget.status()?;
        }
        Ok(())
    }
}

/// The same task, whose blocks are lifted once for all passes and runs.
pub fn with_memory_of_blocks(task: &Task) -> Task {
    let code = Arc::new(Remembered { code: task.image.code.clone(), blocks: Mutex::default() });
    Task { image: Image { code, ..task.image.clone() }, ..*task }
}

struct Remembered {
    code: Arc<dyn Code>,
    blocks: Mutex<FxHashMap<u64, Block>>,
}

impl Code for Remembered {
    fn block(&self, address: u64) -> Block {
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        blocks.entry(address).or_insert_with(|| self.code.block(address)).clone()
    }

    fn block_until(&self, address: u64, end: u64) -> Block {
        self.code.block_until(address, end)
    }

    fn frames(&self, address: u64) -> Vec<Frame> {
        self.code.frames(address)
    }

    fn instruction(&self, address: u64) -> Option<String> {
        self.code.instruction(address)
    }
}
