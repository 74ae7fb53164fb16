//! Symbolic execution up to the next pause. Paths that meet are merged, so the terms grow with the text of the
//! unrolled program and not with its number of paths.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_ir::{Scalars, Term, variables, well_typed};
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{Halt, Type};
use twinproof_smt::Solver;

use crate::guards::{Bundle, Guards};
use crate::{Machine, Paths};

/// How many rounds a silent loop may make each time that it is entered. A loop that only counts needs none, and paths
/// that start at the head of a loop get one more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unrolling {
    /// Those of which it is open whether they happen.
    pub open: usize,
    /// Those for which constants decide a test of the loop.
    pub counted: usize,
}

/// What can happen up to the next pause. Given values for `variables`, a run is on at most one of the paths.
#[derive(Clone)]
pub struct Advance {
    /// At the instructions that pause. See [`Machine::resumed`].
    pub paused: Vec<Paths>,
    /// At the heads of loops, which they were not allowed to go round again.
    pub looping: Vec<Paths>,
    /// When the program ends.
    pub ended: Term,
    /// When it has a fault. What it does afterwards means nothing.
    pub fault: Term,
    /// What stands for the choices of a run.
    pub variables: Vec<Term>,
    /// Those whose guards hold are a run's choices, in order.
    pub choices: Vec<Choice>,
    /// Tests, each by its place and the number of a successor, and when a run goes that way.
    pub branches: Vec<((Location, usize), Term)>,
}

/// Values for [`twinproof_model::Program::step`].
#[derive(Clone)]
pub struct Choice {
    pub guard: Term,
    pub values: Vec<(Scalars, Type)>,
    /// How often the row of values is repeated.
    pub times: Term,
}

/// The order of work: forwards through the text, with a jump back only when all of its loop has been run.
type Turn = (Location, Option<Reverse<Location>>);

pub(crate) struct Execution<'a> {
    pub machine: &'a Machine,
    pub solver: &'a Solver,
    pub guards: Guards<'a>,
    pub result: Advance,
    name: &'a str,
    queue: BTreeMap<Turn, Vec<Bundle>>,
    /// How many choices have been made at each place.
    visits: FxHashMap<Location, usize>,
}

impl Machine {
    /// Runs paths, no two of which may share a run. The names of the new variables start with `name`, which must
    /// differ from that of every other advance that they meet in a formula.
    pub fn advance(&self, solver: &Solver, from: &[Paths], unrolling: Unrolling, name: &str) -> Result<Advance, Halt> {
        let mut run = Execution::new(self, solver, name);
        for paths in from {
            let bundle = run.guards.narrowed(Bundle { guard: Guards::ROOT, values: paths.values.clone() }, paths.guard);
            run.queue.entry((paths.location, None)).or_default().extend(bundle);
        }
        let mut starts: BTreeSet<Location> = from.iter().map(|paths| paths.location).collect();
        let (mut allowances, mut stopped) = (FxHashMap::default(), BTreeMap::<Location, Vec<Bundle>>::new());
        while let Some(((place, head), bundles)) = run.queue.pop_first() {
            solver.budget.check()?;
            let location = head.map_or(place, |Reverse(head)| head);
            let Some(bundle) = run.guards.merged(bundles, self.program.live(location)) else { continue };
            let mut goes_on = !self.is_pause(location);
            if self.silent_loop(location).is_some() {
                if run.accelerate(location, &bundle)? {
                    continue;
                } else if head.is_none() {
                    allowances.remove(&location);
                }
                let Unrolling { open, counted } = allowances.entry(location).or_insert(unrolling);
                let is_counted = self.loop_tests(solver, location, &bundle.values)?.iter().any(|t| *t <= Term::TRUE);
                let allowance = if is_counted && *counted > 0 { counted } else { open };
                goes_on = starts.remove(&location) || allowance.checked_sub(1).map(|less| *allowance = less).is_some();
            }
            if goes_on {
                run.execute(location, bundle, None)?;
            } else {
                stopped.entry(location).or_default().push(bundle);
            }
        }
        for (location, bundles) in stopped {
            let Some(bundle) = run.guards.merged(bundles, self.program.live(location)) else { continue };
            if let Instruction::Emit { .. } = self.program.instructions[location] {
                run.outcomes(location, &bundle)?;
            }
            let list = if self.is_pause(location) { &mut run.result.paused } else { &mut run.result.looping };
            list.push(Paths { location, guard: run.guards.term(bundle.guard), values: bundle.values });
        }
        Ok(run.result)
    }
}

impl<'a> Execution<'a> {
    pub fn new(machine: &'a Machine, solver: &'a Solver, name: &'a str) -> Self {
        let never = Term::FALSE;
        let result = Advance {
            paused: vec![],
            looping: vec![],
            ended: never,
            fault: never,
            variables: vec![],
            choices: vec![],
            branches: vec![],
        };
        let guards = Guards::new(&solver.terms);
        Self { machine, solver, guards, result, name, queue: BTreeMap::new(), visits: FxHashMap::default() }
    }

    /// Runs one instruction on the values, and tells when each successor is taken.
    pub fn apply(&mut self, at: Location, bundle: &mut Bundle) -> Result<Vec<Term>, Halt> {
        let (tests, stored) = self.outcomes(at, bundle)?;
        if let Some((target, value)) = self.machine.program.instructions[at].target().zip(stored) {
            bundle.values[target.variable] = value;
        }
        Ok(tests)
    }

    /// Runs one instruction and queues what comes of it, but for the successor with the number `kept`.
    pub fn execute(&mut self, at: Location, mut bundle: Bundle, kept: Option<usize>) -> Result<Option<Bundle>, Halt> {
        let instruction = &self.machine.program.instructions[at];
        let tests = self.apply(at, &mut bundle)?;
        // The last successor gets the values themselves, so straight code copies none.
        let (mut rest, successors) = (None, instruction.successors());
        let copies = std::iter::repeat_n(bundle, successors.len());
        for (number, ((next, test), bundle)) in successors.into_iter().zip(tests).zip(copies).enumerate() {
            let narrowed = self.guards.narrowed(bundle, test);
            if let Some(narrowed) = narrowed.as_ref().filter(|_| test != Term::TRUE) {
                self.result.branches.push(((at, number), self.guards.term(narrowed.guard)));
            }
            if kept == Some(number) {
                rest = narrowed;
            } else if let Some(narrowed) = narrowed {
                let turn = if next > at { (next, None) } else { (self.machine.loops[&next].end, Some(Reverse(next))) };
                self.queue.entry(turn).or_default().push(narrowed);
            }
        }
        Ok(rest)
    }

    /// When each successor is taken, and what the target's variable becomes. Notes choices, faults and the end.
    fn outcomes(&mut self, at: Location, bundle: &Bundle) -> Result<(Vec<Term>, Option<Scalars>), Halt> {
        let (terms, program, mut guard) = (&self.solver.terms, &self.machine.program, self.guards.term(bundle.guard));
        let parts = [&bundle.values[..]];
        let (mut lowering, once) = (self.solver.lowering(&parts), terms.integer(1));
        let (tests, value) = match &program.instructions[at] {
            Instruction::Assign { value, .. } => (vec![Term::TRUE], Some(lowering.value(value)?)),
            Instruction::Havoc { target, .. } => {
                let value = self.choice(at, &target.ty);
                self.result.choices.push(Choice {
                    guard,
                    values: vec![(value.clone(), target.ty.clone())],
                    times: once,
                });
                // A choice outside its type is no run, so it reaches no fault in the target's indices either.
                let is_typed = well_typed(terms, &value, &target.ty);
                guard = terms.and(guard, is_typed);
                (vec![is_typed], Some(value))
            }
            Instruction::Choose(branches) => {
                let (mut tests, mut others) = (Vec::new(), Term::TRUE);
                for _ in 1..branches.len() {
                    let skips = self.choice(at, &Type::Bool)[0];
                    tests.push(terms.and(others, terms.not(skips)));
                    others = terms.and(others, skips);
                }
                let last = terms.integer(tests.len());
                let number =
                    tests.iter().enumerate().fold(last, |rest, (n, is)| terms.ite(*is, terms.integer(n), rest));
                self.result.choices.push(Choice { guard, values: vec![([number].into(), Type::Int)], times: once });
                ([tests, vec![others]].concat(), None)
            }
            Instruction::Assume { condition, .. } | Instruction::Branch { condition, .. } => {
                let test = lowering.scalar(condition)?;
                (vec![test, terms.not(test)], None)
            }
            Instruction::Emit { values, .. } => lowering.values(values).map(|_| (vec![Term::TRUE], None))?,
            Instruction::Start { .. } | Instruction::Observe { .. } | Instruction::Declassify { .. } => {
                (vec![Term::TRUE], None)
            }
            Instruction::Call { .. } => return Err(Halt::Unsupported("compiled code cannot be called here".into())),
            Instruction::End => {
                self.result.ended = terms.or(self.result.ended, guard);
                (Vec::new(), None)
            }
        };
        let stored = program.instructions[at]
            .target()
            .zip(value)
            .map(|(target, value)| lowering.stored(target, &program.variables[target.variable].ty, &value));
        self.result.fault = terms.or(self.result.fault, terms.and(guard, lowering.fault()));
        Ok((tests, stored.transpose()?))
    }

    /// New variables for a choice at a place.
    pub fn choice(&mut self, at: Location, ty: &Type) -> Scalars {
        let visit = self.visits.entry(at).and_modify(|visits| *visits += 1).or_default();
        let value = variables(&self.solver.terms, &format!("{}@{at}.{visit}", self.name), ty);
        self.result.variables.extend(value.iter());
        value
    }
}
