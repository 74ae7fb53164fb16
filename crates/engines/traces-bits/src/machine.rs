//! The survey of a system that is given by constraints: its faults, its dead ends, and whether it has a run.

use twinproof_budget::{Budget, Stop};
use twinproof_encoding::{Cone, Outline, Whole};
use twinproof_model::{Constraint, Expr, Halt, State, System, evaluate};
use twinproof_source::Diagnostic;

use crate::paths::{Path, Paths};
use crate::source::{Shape, Stopping, shown};

pub struct Machine<'a>(pub Whole<'a>);

impl<'a> Machine<'a> {
    /// Fails if a run reaches a fault.
    pub fn survey(system: &System, outline: &'a Outline<'a>, budget: &Budget) -> Result<(Self, Shape), Halt> {
        let manager = &twinproof_bdd::Manager::new(budget);
        let machine = Self(Whole::new(outline, manager));
        machine.refuse_faults(system)?;
        let Whole { ref process, ref stuck, is_restricted, .. } = machine.0;
        let ending = if stuck.is_false() { None } else { process.find_path(stuck)? };
        let has_run = match is_restricted && ending.is_none() {
            true => process.find_run(&manager.constant(true))?.is_some(),
            false => !process.initial.is_false(),
        };
        let stopping =
            ending.map(|path| machine.states(&path)).transpose()?.map(|states| Stopping { states, ends: false });
        manager.check()?;
        Ok((machine, Shape { has_run, is_restricted, stopping, has_last_state: false }))
    }

    fn states(&self, path: &Path) -> Result<Vec<State>, Stop> {
        path.states.iter().map(|state| Ok(self.state(&self.0.bits.read(state)?))).collect()
    }

    pub fn state(&self, stored: &[u64]) -> State {
        State::of_machine(self.0.cone.values(stored))
    }

    fn refuse_faults(&self, system: &System) -> Result<(), Halt> {
        let Whole { process, faulty_starts, faulty_steps, failing, cone, .. } = &self.0;
        let machine = cone.outline.machine;
        let conditions = |constraints: &'a [Constraint]| constraints.iter().map(|constraint| &constraint.condition);
        let (path, suspects): (_, Vec<&Expr>) = if !faulty_starts.is_false() {
            let states = vec![faulty_starts.pick(&process.vars)?];
            (Path { states, loops_to: None }, conditions(&machine.initial).collect())
        } else if let Some(path) = (!failing.is_false()).then(|| process.find_path(failing)).transpose()?.flatten() {
            (path, machine.fairness.iter().chain(conditions(&machine.steps)).collect())
        } else {
            return Ok(());
        };
        let last = &path.states[path.states.len() - 1];
        let next =
            Some(process.after(&(last & faulty_steps))).filter(|next| !next.is_false()).unwrap_or_else(|| last.clone());
        let values =
            [self.0.cone.values(&self.0.bits.read(last)?), self.0.cone.values(&self.0.bits.read(&next)?)].concat();
        let fault = suspects.into_iter().find_map(|condition| evaluate(condition, &values[..]).err());
        let fault = fault.expect("the diagrams agree with the evaluator");
        let error = Diagnostic::new(fault.span, format!("the model has a fault: {fault}"));
        Err(Halt::Refused(shown(error, "this run reaches it", system, &self.states(&path)?).into()))
    }

    /// A state that agrees with one of a cone, and is initial or follows `from`.
    pub fn complete(&self, cone: &Cone, from: Option<&[u64]>, part: &[u64]) -> Result<Vec<u64>, Stop> {
        let fixing = |stored: &[u64], all: bool| {
            let (vars, columns) = self.0.bits.columns((0..cone.is_kept.len()).filter(|id| all || cone.is_kept[*id]));
            self.0.process.manager().rows(&vars, &mut [()], |_, n| stored[columns[n].0] >> columns[n].1 & 1 == 1)
        };
        self.0.bits.read(&match from {
            Some(from) => self.0.process.after(&(fixing(from, true) & fixing(part, false).renamed())),
            None => fixing(part, false) & &self.0.process.initial,
        })
    }
}
