//! A program that is ready to run on terms.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use twinproof_ir::{Pauses, Scalars, Term, Terms, choose, constants, variables, well_typed};
use twinproof_model::loops::{self, Loop};
use twinproof_model::program::{Instruction, Location};
use twinproof_model::{Halt, Program};
use twinproof_smt::Solver;

/// Every scalar of an array is a term of its own.
const MAX_SCALARS: usize = 1 << 16;

pub struct Machine {
    pub program: Arc<Program>,
    pauses: Pauses,
    pub(crate) loops: BTreeMap<Location, Loop>,
}

/// All the paths that are at one place.
#[derive(Clone, Debug)]
pub struct Paths {
    /// The instruction that is next.
    pub location: Location,
    /// When a run is on one of them.
    pub guard: Term,
    /// One for each variable.
    pub values: Vec<Scalars>,
}

impl Paths {
    /// The first `count` variables on whichever of these a run is.
    pub fn joined(terms: &Terms, all: &[Paths], count: usize) -> Option<Vec<Scalars>> {
        let (last, others) = all.split_last()?;
        let join = |id: usize| {
            others.iter().fold(last.values[id].clone(), |rest, one| choose(terms, one.guard, &one.values[id], &rest))
        };
        Some((0..count).map(join).collect())
    }

    /// When a run is on any of these.
    pub fn any(terms: &Terms, all: &[Paths]) -> Term {
        terms.any(all.iter().map(|paths| paths.guard))
    }
}

impl Machine {
    pub fn new(program: Arc<Program>, pauses: Pauses) -> Result<Self, Halt> {
        if program.variables.iter().map(|variable| variable.ty.scalar_count()).sum::<usize>() > MAX_SCALARS {
            return Err(Halt::Unsupported(format!("a program's variables hold more than {MAX_SCALARS} values")));
        }
        let mut machine = Self { program, pauses, loops: BTreeMap::new() };
        machine.loops = loops::find(&machine.program, |location| machine.is_pause(location));
        Ok(machine)
    }

    pub fn is_pause(&self, location: Location) -> bool {
        match self.program.instructions[location] {
            Instruction::Observe { .. } => self.pauses == Pauses::Observations,
            Instruction::Start { .. } | Instruction::Emit { .. } => self.pauses == Pauses::Events,
            _ => false,
        }
    }

    /// The heads of the loops that can go round without a pause, in the order in which they end.
    pub fn silent_loops(&self) -> Vec<Location> {
        let mut heads: Vec<Location> =
            self.loops.keys().copied().filter(|head| self.silent_loop(*head).is_some()).collect();
        heads.sort_by_key(|head| (self.loops[head].end, Reverse(*head)));
        heads
    }

    pub(crate) fn silent_loop(&self, head: Location) -> Option<&Loop> {
        self.loops.get(&head).filter(|found| !found.silent.is_empty())
    }

    /// The tests that can end the silent loop whose head the paths are at, on their values.
    pub fn loop_tests(&self, solver: &Solver, head: Location, values: &[Scalars]) -> Result<Vec<Term>, Halt> {
        let tests = self.silent_loop(head).map_or(&[][..], |found| &found.tests);
        tests.iter().map(|test| solver.lowering(&[values]).scalar(test)).collect()
    }

    /// Where every run starts.
    pub fn entry(&self, terms: &Terms) -> Paths {
        let variables = self.program.variables.iter();
        let values = variables.map(|variable| constants(terms, &variable.ty.least_value(), &variable.ty)).collect();
        Paths { location: 0, guard: Term::TRUE, values }
    }

    /// Variables for all of the program's. Their names start with `name`.
    pub(crate) fn any_values(&self, terms: &Terms, name: &str) -> Vec<Scalars> {
        let each = self.program.variables.iter().enumerate().map(|(id, variable)| {
            let readable: String = variable.name.chars().filter(char::is_ascii_alphanumeric).collect();
            variables(terms, &format!("{name}.{id}.{readable}"), &variable.ty)
        });
        each.collect()
    }

    /// Any state at a location. Its variables' names start with `name`, and the guard keeps them in their types.
    pub fn anywhere(&self, terms: &Terms, location: Location, name: &str) -> Paths {
        let (mut paths, any) = (Paths { location, ..self.entry(terms) }, self.any_values(terms, name));
        for id in self.program.live(location) {
            paths.values[id] = any[id].clone();
            paths.guard = terms.and(paths.guard, well_typed(terms, &any[id], &self.program.variables[id].ty));
        }
        paths
    }

    /// False if no instruction has a fault on these values, which are to be [any](Self::any_values).
    pub(crate) fn may_have_fault(&self, solver: &Solver, values: &[Scalars]) -> bool {
        let parts = [values];
        let mut lowering = solver.lowering(&parts);
        let is_risky = |instruction: &Instruction| {
            instruction.target().is_some_and(|target| !target.indices.is_empty())
                || instruction.expressions().any(|expr| lowering.value(expr).is_err())
        };
        self.program.instructions.iter().any(is_risky) || lowering.fault() != Term::FALSE
    }

    /// The scalars of the variables that matter where the paths are.
    pub fn live_scalars(&self, paths: &Paths) -> Vec<Term> {
        self.program.live(paths.location).flat_map(|id| paths.values[id].iter().copied()).collect()
    }

    /// For paths that have paused at an `emit` of an event that is not silent: its number, and its values.
    pub fn emitted(&self, solver: &Solver, paths: &Paths) -> Result<Option<(usize, Vec<Scalars>)>, Halt> {
        let Instruction::Emit { event: Some(event), values, .. } = &self.program.instructions[paths.location] else {
            return Ok(None);
        };
        Ok(Some((*event, solver.lowering(&[&paths.values[..]]).values(values)?)))
    }

    /// Steps over the instruction at which paths have paused.
    pub fn resumed(&self, paths: Paths) -> Paths {
        Paths { location: self.program.instructions[paths.location].successors()[0], ..paths }
    }
}
