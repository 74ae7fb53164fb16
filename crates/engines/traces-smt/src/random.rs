//! Biased random runs against a formula whose runs are all universal.
//!
//! Runs that differ everywhere seldom meet the premise of a hyperproperty. So where two runs, or the two copies in a
//! product, make the same choice, they mostly get the same value, and one choice in a trial is picked to differ.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use twinproof_budget::Budget;
use twinproof_checker::programs::{Choices, Refutation, Run, atoms_on};
use twinproof_explicit::Compiled;
use twinproof_ir::Pauses;
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{Halt, Numbered, Program, TraceFormula, Type};
use twinproof_smt::Solver;
use twinproof_source::Span;
use twinproof_symbolic::Problem;

use crate::refute::refutation;

/// The trials of each round. From one to the next, runs get twice the observations and twice the work.
const TRIALS: [usize; 11] = [64, 64, 64, 64, 32, 16, 8, 4, 2, 2, 2];
const FIRST_OBSERVATIONS: usize = 4;
const FIRST_FUEL: u64 = 1 << 12;
/// How many smaller variants of a counterexample are tried.
const SHRINKING_TRIALS: usize = 200;

/// A choice in the text of the model, how often it has been made, and the number of a scalar of it.
type Slot = (usize, usize, usize);
/// For each slot, the number that each run or copy takes. What is not there is as near to 0 as its type allows.
type Tape = BTreeMap<Slot, Vec<i128>>;

/// How the values of one trial are drawn.
struct Bias {
    rng: Rng,
    /// The chance, out of 4, that a value is small, and that it is extreme.
    small: u8,
    /// The choice in which the runs differ. Without one, they do in a random half.
    differing: Option<usize>,
    seed: u64,
}

impl Bias {
    fn draw(&mut self, (low, high): (i128, i128)) -> i128 {
        match self.rng.u8(..4) < self.small && high - low > 8 {
            true if self.rng.u8(..8) == 0 => self.rng.choice([low, high, -1]).expect("there are some"),
            true => self.rng.i128(0..4),
            false => self.rng.i128(low..=high),
        }
        .clamp(low, high)
    }

    fn differs(&self, site: usize) -> bool {
        self.differing.map_or_else(|| Rng::with_seed(self.seed ^ site as u64).bool(), |only| only == site)
    }
}

struct Tester<'a> {
    formula: &'a TraceFormula,
    programs: Vec<(&'a Arc<Program>, Arc<Compiled>)>,
    /// Choices in the text. The copies in a product have the same.
    sites: Numbered<(Span, Type)>,
}

pub fn search(formula: &TraceFormula, problem: &Problem, budget: &Budget) -> Result<Refutation, Halt> {
    let mut tester = Tester { formula, programs: Vec::new(), sites: Numbered::default() };
    for program in problem.machines.iter().map(|machine| &machine.program) {
        let known =
            tester.programs.iter().find(|(other, _)| Arc::ptr_eq(other, program)).map(|(_, known)| Ok(known.clone()));
        let compiled = known.unwrap_or_else(|| Compiled::new(program, Pauses::Observations, budget).map(Arc::new));
        tester.programs.push((program, compiled?));
    }
    let rng = &mut Rng::with_seed(1);
    let rounds = TRIALS.iter().enumerate().flat_map(|(round, trials)| std::iter::repeat_n(round, *trials));
    for (trial, round) in rounds.enumerate() {
        let (observations, fuel) = (FIRST_OBSERVATIONS << round, FIRST_FUEL << round);
        let differing = (trial % 2 == 1 && !tester.sites.is_empty()).then(|| trial / 2 % tester.sites.len());
        let mut bias = Bias { rng: rng.fork(), small: rng.u8(..=4).saturating_sub(1), differing, seed: rng.u64(..) };
        let mut tape = Tape::new();
        if let Some(runs) = tester.failing(&mut tape, Some(&mut bias), observations, &budget.with_fuel(fuel)) {
            let runs = tester.shrunk(tape, runs, fuel, budget);
            let observations = runs[0].states.len();
            let replay = |(run, (program, _)): (Run, &(&Arc<Program>, _))| {
                Run::replay(program, run.choices, observations, budget)
            };
            let runs = runs.into_iter().zip(&tester.programs).map(replay).collect::<Result<Option<Vec<_>>, _>>()?;
            if let Some(found) = runs.map(|runs| refutation(problem, runs, &Solver::new(budget))).transpose()?
                && found.fails(formula)?
            {
                return Ok(found);
            }
        }
        budget.check()?;
    }
    Err(twinproof_budget::Stop::Cancelled.into())
}

impl Tester<'_> {
    /// The runs of a tape, if the body may fail on them, up to where it does. The bias fills in what the tape lacks.
    fn failing(
        &mut self,
        tape: &mut Tape,
        mut bias: Option<&mut Bias>,
        observations: usize,
        budget: &Budget,
    ) -> Option<Vec<Run>> {
        // For each site, the runs and places that make its choice, each with how often it has.
        let mut makers = BTreeMap::<usize, Vec<((usize, Location), usize)>>::new();
        let mut runs = Vec::new();
        for (number, (program, compiled)) in self.programs.iter().enumerate() {
            let (mut values, mut states) = (Vec::new(), Vec::new());
            let choose = |at: Location| {
                let ty = match &program.instructions[at] {
                    Instruction::Havoc { target, .. } => target.ty.clone(),
                    choice => Type::Range { low: 0, high: choice.successors().len() as i64 - 1 },
                };
                let bounds = ty.scalar().bounds().unwrap_or((-100, 100));
                let site = self.sites.insert_full((program.spans[at], ty.clone())).0;
                let makers = makers.entry(site).or_default();
                let maker = makers.iter().position(|(it, _)| *it == (number, at)).unwrap_or(makers.len());
                makers.resize(makers.len().max(maker + 1), ((number, at), 0));
                makers[maker].1 += 1;
                let mut scalars = 0..;
                let value = ty.assemble(&mut || {
                    _ = budget.check();
                    let taken = tape.entry((site, makers[maker].1, scalars.next().unwrap_or(0))).or_default();
                    while taken.len() <= maker {
                        taken.push(match bias.as_deref_mut() {
                            Some(bias) if taken.is_empty() || bias.differs(site) => bias.draw(bounds),
                            Some(_) => taken[0],
                            None => 0,
                        });
                    }
                    taken[maker].clamp(bounds.0, bounds.1)
                });
                values.push_mut(value).clone()
            };
            let ended = compiled.follow(choose, |state| (states.push(state), states.len() < observations).1, budget);
            // A number that is too large for the packed state may be on its way to an observation.
            let choices = vec![Choices { values, times: 1 }];
            if let Err(Halt::Unsupported(_)) = ended {
                states =
                    Run::follow(program, &choices, states.len() + 1, budget, |_| {}).ok().flatten().unwrap_or(states);
            }
            runs.push(Run { states, choices });
        }
        let count = runs.iter().map(|run| run.states.len()).min()?;
        let rows: Vec<_> = (0..count).map_while(|seen| atoms_on(&self.formula.atoms, &runs, seen).ok()).collect();
        twinproof_budget::work::add(self.formula.atoms.iter().map(|atom| atom.cost()).sum::<u64>() * count as u64);
        let holds =
            |length: &usize| self.formula.ltl.holds_on(self.formula.body, *length, None, |atom, seen| rows[seen][atom]);
        let lengths = Vec::from_iter(1..=rows.len());
        let length = *lengths.get(lengths.partition_point(holds))?;
        runs.iter_mut().for_each(|run| run.states.truncate(length));
        Some(runs)
    }

    /// Makes stretches of the tape 0 while the body still fails, the long ones first. Then it does so run by run.
    fn shrunk(&mut self, mut tape: Tape, mut runs: Vec<Run>, fuel: u64, budget: &Budget) -> Vec<Run> {
        let mut pending = VecDeque::from([(Vec::from_iter(tape.keys().copied()), None)]);
        for _ in 0..SHRINKING_TRIALS {
            let Some((slots, maker)) = pending.pop_front() else { break };
            let mut smaller = tape.clone();
            for slot in &slots {
                let taken = smaller.entry(*slot).or_default().iter_mut().enumerate();
                taken.filter(|(own, _)| maker.is_none_or(|only| only == *own)).for_each(|(_, number)| *number = 0);
            }
            match self.failing(&mut smaller, None, runs[0].states.len(), &budget.with_fuel(fuel)) {
                Some(found) => (tape, runs) = (smaller, found),
                None if slots.len() > 1 => {
                    pending.extend(slots.chunks(slots.len().div_ceil(2)).map(|half| (half.to_vec(), maker)))
                }
                None if maker.is_none() => pending.extend([0, 1].map(|maker| (slots.clone(), Some(maker)))),
                None => {}
            }
        }
        runs
    }
}
