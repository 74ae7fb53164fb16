//! The values that a sample tries for a choice. They depend only on its type, so that members which share an event agree.

use fastrand::Rng;
use twinproof_budget::Budget;
use twinproof_ir::{Dependence, Pauses};
use twinproof_model::program::Instruction;
use twinproof_model::subsystem::Sample;
use twinproof_model::{ExprKind, Halt, Numbered, Program, Property, Reachability, System, Target, Type, Value};

/// How many values of a type are taken from the solver or from cover stories.
const MOST_LEARNT: usize = 12;
/// A call that costs more is not searched for constants.
const MOST_READ: u64 = 1 << 12;

#[derive(Clone)]
pub struct Values {
    /// 0 has two values for each choice, 1 adds those that were learnt, and later rounds add more.
    pub round: usize,
    /// The latest are tried first.
    pub learnt: Numbered<Value>,
}

impl Values {
    /// They start with the constants in the property's conditions, and their neighbours.
    pub fn new(property: &Property) -> Self {
        let mut learnt = Numbered::default();
        let mut pending = Vec::from_iter(crate::conditions(property));
        while let Some(expr) = pending.pop() {
            match expr.kind() {
                ExprKind::Constant(Value::Int(number)) => {
                    learnt.extend([number - 1, number + 1, number.clone()].map(Value::Int))
                }
                ExprKind::Constant(array @ Value::Array(_)) => _ = learnt.insert(array.clone()),
                ExprKind::Call { function, arguments, .. } if expr.cost() < MOST_READ => {
                    pending.extend(arguments.iter().chain([&function.body]))
                }
                other => pending.extend(other.operands()),
            }
        }
        Self { round: 0, learnt }
    }

    fn of(&self, ty: &Type) -> Vec<Value> {
        let (low, high) = ty.scalar().bounds().unwrap_or((-1000, 1000));
        let zero = 0.clamp(low, high);
        let one = if zero < high { zero + 1 } else { low };
        let everywhere = |scalar: i128| ty.assemble(&mut || scalar);
        let mut values = Numbered::from_iter([everywhere(zero), everywhere(one)]);
        if self.round > 0 {
            values.extend(self.learnt.iter().rev().filter(|value| ty.contains(value)).take(MOST_LEARNT).cloned());
        }
        if self.round > 1 {
            let rng = &mut Rng::with_seed(self.round as u64);
            values.extend([high, low, (one + 1).min(high)].map(everywhere));
            values.extend((0..1 << (self.round - 2).min(4)).map(|_| ty.assemble(&mut || rng.i128(low..=high))));
        }
        values.into_iter().collect()
    }
}

/// A part of a system that runs as a program.
pub struct Sampler {
    /// Its choices of a value, each with whether it is in the cone of influence.
    choices: Vec<(usize, Type, bool)>,
}

impl Sampler {
    pub fn new(program: &Program, property: &Property, budget: &Budget) -> Result<Self, Halt> {
        let reads_state = match property {
            Property::Policy(_) | Property::Termination(_) | Property::Included(_) => false,
            Property::Reachable(claim) => !matches!(**claim, Reachability::Target(_, Target::Event(_))),
            _ => true,
        };
        let lowered = twinproof_ir::System::of_program(program, Pauses::Events, budget)?;
        let cone = Dependence::of(&lowered).cone((0..program.state_variables().len()).filter(|_| reads_state));
        let choices = program.instructions.iter().enumerate().filter_map(|(at, instruction)| match instruction {
            Instruction::Havoc { target, .. } => Some((at, target.ty.clone(), cone[target.variable])),
            _ => None,
        });
        Ok(Self { choices: choices.collect() })
    }

    /// With `states`, exploring ends after so many.
    pub fn sample(&self, part: &System, values: &Values, states: Option<usize>) -> Option<System> {
        let each = self.choices.iter().map(|(at, ty, matters)| {
            let mut own = values.of(ty);
            own.truncate(if *matters { own.len() } else { 1 });
            (*at, own)
        });
        part.sampled(Sample { values: each.collect(), states })
    }
}

/// One for each part, unless it is no program.
pub fn samplers(parts: &[System], property: &Property, budget: &Budget) -> Result<Vec<Option<Sampler>>, Halt> {
    parts.iter().map(|part| part.code().map(|program| Sampler::new(program, property, budget)).transpose()).collect()
}

/// The property about the same systems with other parts. `replace` is given the position of each among `parts`.
pub fn with_parts(property: &Property, parts: &[System], replace: impl Fn(usize) -> Option<System>) -> Property {
    let replaced: Vec<Option<System>> = (0..parts.len()).map(replace).collect();
    let (mut property, mut done) = (property.clone(), Vec::<(System, System)>::new());
    for system in property.systems_mut() {
        if !done.iter().any(|(old, _)| old.is(system)) {
            let new = system.with_parts(&mut |part| replaced[parts.iter().position(|other| other.is(part))?].clone());
            done.push((system.clone(), new.unwrap_or_else(|| system.clone())));
        }
        *system = done.iter().find(|(old, _)| old.is(system)).expect("it was just added").1.clone();
    }
    property
}
