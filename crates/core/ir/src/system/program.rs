//! Programs as systems, with one location for each instruction.

use twinproof_budget::Budget;
use twinproof_model::program::Instruction;
use twinproof_model::{Halt, Program};

use super::{Label, Location, Step, System};
use crate::{Dialect, Term, constants};

/// Where a run of a program is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pauses {
    /// At `observe`, as trace formulas read a program.
    Observations,
    /// At the start and at `emit`, as an event system reads it.
    Events,
}

impl System {
    pub fn of_program(program: &Program, pauses: Pauses, budget: &Budget) -> Result<Self, Halt> {
        let variables = program.variables.iter().map(|variable| (variable.name.clone(), variable.ty.clone()));
        let mut system = Self::new(variables, Dialect::Finite, budget);
        for at in 0..program.instructions.len() {
            let location = system.instruction(program, at, pauses)?;
            system.locations.push(location);
        }
        debug_assert_eq!(system.check(), Ok(()));
        tracing::debug!("lowered:\n{system}");
        Ok(system)
    }

    fn instruction(&self, program: &Program, at: usize, pauses: Pauses) -> Result<Location, Halt> {
        let pause = |kind, label, to| Step { label: (pauses == kind).then_some(label), ..Step::to(to) };
        let sound = |steps| Location { fault: Term::FALSE, steps };
        Ok(match &program.instructions[at] {
            Instruction::Assign { target, value, next } => {
                self.assignment(target, |lowering| Ok(vec![lowering.value(value)?]), *next)?
            }
            Instruction::Havoc { target, next } if let Some(sample) = program.sampled(at) => {
                let values = sample.iter().map(|value| constants(&self.terms, value, &target.ty)).collect();
                self.assignment(target, |_| Ok(values), *next)?
            }
            Instruction::Havoc { target, next } => self.choice(target, *next)?,
            Instruction::Assume { condition, next } => Self::test(self.condition(condition)?, &self.terms, *next, None),
            Instruction::Branch { condition, then, otherwise } => {
                Self::test(self.condition(condition)?, &self.terms, *then, Some(*otherwise))
            }
            Instruction::Choose(branches) => sound(branches.iter().copied().map(Step::to).collect()),
            Instruction::Start { next } => sound(vec![pause(Pauses::Events, Label::Start, *next)]),
            Instruction::Observe { next } => sound(vec![pause(Pauses::Observations, Label::Observe, *next)]),
            Instruction::Declassify { next, .. } => sound(vec![Step::to(*next)]),
            Instruction::Emit { event, values, next } => {
                let (values, fault) = self.lowered(|lowering| lowering.values(values))?;
                Location { fault, steps: vec![pause(Pauses::Events, Label::Event(*event, values.concat()), *next)] }
            }
            Instruction::Call { .. } => return Err(Halt::Unsupported("compiled code cannot be called here".into())),
            Instruction::End => sound(vec![Step { label: Some(Label::End), ..Step::to(at) }]),
        })
    }
}
