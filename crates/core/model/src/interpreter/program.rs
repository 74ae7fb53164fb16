//! The steps of a program as an event system.

use rustc_hash::FxHashSet;

use super::{Interpreter, Paused};
use crate::program::{Configuration, Instruction};
use crate::{Edge, Halt, Numbered, Program, SILENT, Value};

impl Interpreter {
    /// All that a program can do up to and including its next event, and whether it can end instead.
    pub(super) fn run(&mut self, program: &Program, from: Configuration) -> Result<(Vec<Edge>, bool), Halt> {
        let pause = |c: &Configuration| (c.location, program.live(c.location).map(|id| c.values[id].clone()).collect());
        let (mut edges, mut ends) = (Numbered::default(), false);
        let mut seen = FxHashSet::<Paused>::default();
        let mut pending = vec![from];
        while let Some(mut current) = pending.pop() {
            self.budget.check()?;
            let location = current.location;
            let instruction = &program.instructions[location];
            // Every cycle has a jump backwards, so it is enough to remember those and the choices.
            let mut is_new = |configuration: &Configuration| seen.insert(pause(configuration));
            let choices: Box<dyn Iterator<Item = Value>> = match instruction {
                Instruction::End => {
                    ends = true;
                    continue;
                }
                Instruction::Havoc { .. } | Instruction::Choose(_) if !is_new(&current) => continue,
                Instruction::Havoc { .. } if let Some(values) = program.sampled(location) => {
                    Box::new(values.iter().cloned())
                }
                Instruction::Havoc { target, .. } => {
                    program.choices(location)?;
                    Box::new(target.ty.values().into_iter().flatten())
                }
                Instruction::Choose(branches) => Box::new((0..branches.len()).map(Value::int)),
                _ => {
                    let event = match instruction {
                        Instruction::Emit { event, values, .. } => {
                            Some(self.events.intern(&program.emitted(*event, values, &current.values)?))
                        }
                        Instruction::Start { .. } => Some(SILENT),
                        _ => None,
                    };
                    if !program.step(&mut current, None)? {
                        continue;
                    }
                    let chooses = matches!(
                        program.instructions[current.location],
                        Instruction::Havoc { .. } | Instruction::Choose(_)
                    );
                    if let Some(label) = event {
                        edges.insert(Edge { label, target: self.paused.insert_full(pause(&current)).0 as u32 });
                    } else if current.location > location || chooses || is_new(&current) {
                        pending.push(current);
                    }
                    continue;
                }
            };
            for choice in choices {
                self.budget.check()?;
                let mut next = current.clone();
                program.step(&mut next, Some(&choice))?;
                pending.push(next);
            }
        }
        Ok((edges.into_iter().collect(), ends))
    }
}
