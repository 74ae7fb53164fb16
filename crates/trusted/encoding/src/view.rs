//! A system whose states are listed, as one run of a formula sees it.
//!
//! Classes of states are numbered by what the formula reads of them, so that its comparisons stay small as diagrams.

use twinproof_bdd::{Manager, Var};
use twinproof_model::program::Instruction;
use twinproof_model::{Halt, System, SystemKind, Type, Valuation};

use crate::compile::Feature;
use crate::layout::{Bits, Field};
use crate::process::Process;

/// A single choice with more values than this is not listed.
const MAX_CHOICES: u64 = 1 << 20;

/// What a formula reads of one run's states.
pub struct Looks<'a> {
    /// Each with its part of the system.
    features: Vec<(usize, &'a Feature)>,
    fields: Vec<Field>,
}

/// Its last field tells apart the classes that look alike.
pub struct View {
    pub(crate) fields: Vec<Field>,
    /// The class of each state, and the fields of each class. A class that no run reaches has none.
    pub classes: Vec<u32>,
    pub rows: Vec<Vec<u64>>,
    initial: Vec<u32>,
    steps: Vec<[u32; 2]>,
}

/// Fails if a program has data that cannot be listed.
pub fn require_narrow(system: &System) -> Result<(), Halt> {
    for part in system.parts() {
        match part.kind() {
            SystemKind::Determinize(inner) => require_narrow(inner)?,
            _ if let Some(program) = part.code() => {
                if let Some(variable) = program.state_variables().iter().find(|variable| !variable.ty.is_finite()) {
                    return Err(Halt::Unsupported(format!("`{}` is unbounded", variable.name)));
                }
                for (location, instruction) in program.instructions.iter().enumerate() {
                    if let (Instruction::Havoc { target, .. }, true) =
                        (instruction, program.choices(location)? > MAX_CHOICES)
                    {
                        let name = &program.variables[target.variable].name;
                        return Err(Halt::Unsupported(format!(
                            "`{name}` takes any value of `{}`, and those are too many to list",
                            target.ty
                        )));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}

impl<'a> Looks<'a> {
    pub(crate) fn new(system: &System, features: &[(usize, &'a Feature, &Type)]) -> Self {
        let (parts, mut fields) = (system.parts(), Vec::new());
        for (number, &(part, feature, ty)) in features.iter().enumerate() {
            let name = match (feature, parts[part].code()) {
                (Feature::Variable(id), Some(program)) => program.variables[*id].name.clone(),
                _ => format!("#{number}"),
            };
            fields.extend((0..ty.scalar_count()).map(|scalar| Field::new(format!("{part}.{name}[{scalar}]"), ty)));
        }
        Self { features: features.iter().map(|&(part, feature, _)| (part, feature)).collect(), fields }
    }

    /// The fields of a state, but for the last.
    pub fn of(&self, state: &impl Valuation) -> Vec<u64> {
        let scalars = self.features.iter().flat_map(|&(part, feature)| match feature {
            Feature::Variable(id) => state.variable(part, *id).try_scalars().expect("it is finite"),
            Feature::Among(states) => vec![states.contains(state.node(part) as usize).into()],
            Feature::Ended => vec![state.has_ended(part).into()],
            _ => vec![state.is_final(part).into()],
        });
        scalars.zip(&self.fields).map(|(scalar, field)| (scalar - field.low) as u64).collect()
    }
}

impl View {
    /// `initial` and `steps` are of classes.
    pub fn new(looks: &Looks, classes: Vec<u32>, rows: Vec<Vec<u64>>, initial: Vec<u32>, steps: Vec<[u32; 2]>) -> Self {
        let high = rows.iter().filter_map(|row| row.last()).max().map_or(0, |most| i128::from(*most));
        let last = Field { name: "#".into(), low: 0, high, is_input: false };
        Self { fields: [&looks.fields[..], &[last]].concat(), classes, rows, initial, steps }
    }

    pub(crate) fn process(&self, manager: &Manager, bits: &Bits) -> Process {
        let (vars, columns) = bits.columns(0..self.fields.len());
        let bit =
            |class: u32, column: usize| self.rows[class as usize][columns[column].0] >> columns[column].1 & 1 == 1;
        let initial = manager.rows(&vars, &mut self.initial.clone(), |class, column| bit(*class, column));
        let both: Vec<Var> = vars.iter().flat_map(|var| [*var, var + 1]).collect();
        let steps = manager.rows(&both, &mut self.steps.clone(), |step, column| bit(step[column % 2], column / 2));
        Process::new(vars, initial, vec![steps], Vec::new())
    }
}
