//! Programs as control-flow graphs over typed variables, and the meaning of one instruction.
//!
//! A run starts at location 0 and sets up the variables until it reaches [`Instruction::Start`]. The configurations
//! right after that are the initial states.

use std::sync::{Arc, OnceLock};

use twinproof_source::Span;

use crate::compiled::External;
use crate::eval::position;
use crate::subsystem::Sample;
use crate::{Expr, ExprKind, Fault, FaultKind, Halt, Label, TAU, Type, Value, VarId, evaluate};

/// A position in [`Program::instructions`].
pub type Location = usize;

/// An event with more combinations of values than this is not listed in full. See [`crate::System::events`].
pub const MAX_LISTED_VALUES: u64 = 1 << 16;

#[derive(Clone, Debug)]
pub struct Program {
    /// The state variables in order of declaration, then the locals.
    pub variables: Vec<Variable>,
    pub events: Vec<EventType>,
    pub instructions: Vec<Instruction>,
    /// For each instruction, the statement that it came from.
    pub spans: Vec<Span>,
    /// Which of its runs are looked at, if not all.
    pub sample: Option<Sample>,
    /// Whether it was made from compiled code that [asks for its processor](crate::compiled::DISPATCH).
    pub asks_for_processor: bool,
    state_variables: usize,
    /// Found on first use, since for a NuSMV model it grows with the square of its variables.
    live_locals: OnceLock<Vec<Vec<VarId>>>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// Properties cannot see it.
    pub is_local: bool,
    pub origin: Origin,
    pub span: Span,
}

/// Why a program has a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It came with the model.
    Model,
    /// In a product of two runs, it is the second run's copy of its namesake.
    SecondCopy,
    /// It keeps the first value of this state variable.
    FirstValue(VarId),
    /// It tells that the run has ended.
    Ended,
    /// A translation keeps its books in it.
    Ghost,
}

impl Variable {
    pub fn new(name: impl Into<String>, ty: Type, is_local: bool, span: Span) -> Self {
        Self { name: name.into(), ty, is_local, origin: Origin::Model, span }
    }

    /// Whether it means something to the user.
    pub fn is_shown(&self) -> bool {
        !self.name.is_empty() && self.origin != Origin::Ghost
    }
}

#[derive(Clone, Debug)]
pub struct EventType {
    pub name: String,
    pub parameters: Vec<Type>,
}

/// A variable, or an element of one.
#[derive(Clone, Debug)]
pub struct Target {
    pub variable: VarId,
    pub indices: Vec<Expr>,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub enum Instruction {
    /// The indices are evaluated first. The value has the target's type.
    Assign {
        target: Target,
        value: Expr,
        next: Location,
    },
    /// Gives the target any value of its type.
    Havoc {
        target: Target,
        next: Location,
    },
    Assume {
        condition: Expr,
        next: Location,
    },
    /// The test of an `if`, a `while` or a `for`.
    Branch {
        condition: Expr,
        then: Location,
        otherwise: Location,
    },
    Choose(Vec<Location>),
    Start {
        next: Location,
    },
    /// `None` is the silent event.
    Emit {
        event: Option<usize>,
        values: Vec<Expr>,
        next: Location,
    },
    Observe {
        next: Location,
    },
    /// It does nothing in one run. See [`crate::Pairs`].
    Declassify {
        value: Expr,
        next: Location,
    },
    /// Of compiled code, which may read and write all variables whose address is taken. See [`crate::compiled`].
    Call {
        procedure: Arc<External>,
        arguments: Vec<Expr>,
        result: Option<Target>,
        next: Location,
    },
    End,
}

/// A program in mid-run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Configuration {
    pub location: Location,
    /// One for each variable.
    pub values: Vec<Value>,
}

impl Instruction {
    pub fn successors(&self) -> Vec<Location> {
        self.clone().successors_mut().into_iter().map(|next| *next).collect()
    }

    pub fn successors_mut(&mut self) -> Vec<&mut Location> {
        match self {
            Self::Assign { next, .. }
            | Self::Havoc { next, .. }
            | Self::Assume { next, .. }
            | Self::Start { next }
            | Self::Emit { next, .. }
            | Self::Declassify { next, .. }
            | Self::Call { next, .. }
            | Self::Observe { next } => vec![next],
            Self::Branch { then, otherwise, .. } => vec![then, otherwise],
            Self::Choose(branches) => branches.iter_mut().collect(),
            Self::End => Vec::new(),
        }
    }

    /// The same instruction over other variables.
    pub fn renumbered(&self, number: &dyn Fn(VarId) -> VarId) -> Self {
        let mut instruction = self.clone();
        let renumber = |expr: &mut Expr| *expr = expr.renumbered(number);
        if let Self::Assign { target, .. } | Self::Havoc { target, .. } | Self::Call { result: Some(target), .. } =
            &mut instruction
        {
            target.variable = number(target.variable);
            target.indices.iter_mut().for_each(renumber);
        }
        match &mut instruction {
            Self::Assign { value: one, .. }
            | Self::Declassify { value: one, .. }
            | Self::Assume { condition: one, .. }
            | Self::Branch { condition: one, .. } => renumber(one),
            Self::Emit { values, .. } | Self::Call { arguments: values, .. } => values.iter_mut().for_each(renumber),
            _ => {}
        }
        instruction
    }

    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Assign { target, .. } | Self::Havoc { target, .. } => Some(target),
            Self::Call { result, .. } => result.as_ref(),
            _ => None,
        }
    }

    /// The expressions that it evaluates, in order.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let own = match self {
            Self::Assign { value: one, .. }
            | Self::Declassify { value: one, .. }
            | Self::Assume { condition: one, .. }
            | Self::Branch { condition: one, .. } => std::slice::from_ref(one),
            Self::Emit { values, .. } | Self::Call { arguments: values, .. } => values,
            _ => &[],
        };
        self.target().into_iter().flat_map(|target| &target.indices).chain(own)
    }
}

impl EventType {
    pub fn label(&self, values: &[Value]) -> Label {
        if values.is_empty() {
            return self.name.as_str().into();
        }
        let values: Vec<String> = self.parameters.iter().zip(values).map(|(ty, value)| ty.show(value)).collect();
        format!("{}({})", self.name, values.join(", ")).into()
    }

    /// Every label, unless there are more than [`MAX_LISTED_VALUES`].
    pub fn labels(&self) -> Option<Vec<Label>> {
        self.labels_up_to(MAX_LISTED_VALUES)
    }

    pub fn labels_up_to(&self, most: u64) -> Option<Vec<Label>> {
        let count = self.parameters.iter().try_fold(1u64, |count, ty| count.checked_mul(ty.cardinality()?));
        count.filter(|count| *count <= most)?;
        let mut rows = vec![Vec::new()];
        for ty in &self.parameters {
            let values = ty.values()?;
            rows = rows.iter().flat_map(|row| values.clone().map(|value| [&row[..], &[value]].concat())).collect();
        }
        Some(rows.iter().map(|row| self.label(row)).collect())
    }
}

impl Program {
    pub fn new(variables: Vec<Variable>, events: Vec<EventType>, code: Vec<(Instruction, Span)>) -> Self {
        let (instructions, spans): (Vec<_>, _) = code.into_iter().unzip();
        let state_variables = variables.iter().take_while(|variable| !variable.is_local).count();
        let live_locals = OnceLock::new();
        Self {
            variables,
            events,
            instructions,
            spans,
            sample: None,
            asks_for_processor: false,
            state_variables,
            live_locals,
        }
    }

    /// The variables that are declared with a value, each with that.
    pub fn first_values(&self) -> impl Iterator<Item = (VarId, &Expr)> {
        let start_up = self.instructions.iter().take_while(|one| !matches!(one, Instruction::Start { .. }));
        start_up.filter_map(|one| match one {
            Instruction::Assign { target, value, .. } => Some((target.variable, value)),
            _ => None,
        })
    }

    pub fn has_first_value(&self, variable: VarId) -> bool {
        self.first_values().any(|(other, _)| other == variable)
    }

    pub fn read(&self, variable: VarId, span: Span) -> Expr {
        Expr::new(ExprKind::Variable { part: 0, variable }, self.variables[variable].ty.clone(), span)
    }

    pub fn state_variables(&self) -> &[Variable] {
        &self.variables[..self.state_variables]
    }

    /// The variables that make up a state at a location: the state variables, and the locals that may still be read.
    pub fn live(&self, location: Location) -> impl Iterator<Item = VarId> + Clone {
        let find = || live_locals(&self.instructions, self.state_variables, self.variables.len());
        (0..self.state_variables).chain(self.live_locals.get_or_init(find)[location].iter().copied())
    }

    /// The configuration with these values for [`Self::live`], and the least value in every other variable.
    pub fn configuration(&self, location: Location, live: &[Value]) -> Configuration {
        let mut values: Vec<Value> = self.variables.iter().map(|variable| variable.ty.least_value()).collect();
        self.live(location).zip(live).for_each(|(variable, value)| values[variable] = value.clone());
        Configuration { location, values }
    }

    /// Where every run starts.
    pub fn entry(&self) -> Configuration {
        self.configuration(0, &[])
    }

    /// The values that the [sample](Self::sample) has for the choice at a location, if it leaves out any.
    pub fn sampled(&self, location: Location) -> Option<&[Value]> {
        Some(self.sample.as_ref()?.values.get(&location)?)
    }

    /// How many ways there are to go on from a location, or why they cannot be listed.
    pub fn choices(&self, location: Location) -> Result<u64, Halt> {
        match &self.instructions[location] {
            Instruction::Choose(branches) => Ok(branches.len() as u64),
            Instruction::Havoc { .. } if let Some(values) = self.sampled(location) => Ok(values.len() as u64),
            Instruction::Havoc { target, .. } => target.ty.cardinality().ok_or_else(|| {
                let name = &self.variables[target.variable].name;
                Halt::Unsupported(format!(
                    "`{name}` takes any value of `{}`, and those are too many to list",
                    target.ty
                ))
            }),
            Instruction::End => Ok(0),
            _ => Ok(1),
        }
    }

    /// The label of an [`Instruction::Emit`].
    pub fn emitted(&self, event: Option<usize>, values: &[Expr], state: &[Value]) -> Result<Label, Fault> {
        let values = values.iter().map(|value| evaluate(value, state)).collect::<Result<Vec<_>, _>>()?;
        Ok(event.map_or_else(|| TAU.into(), |event| self.events[event].label(&values)))
    }

    /// Runs one instruction, and says whether the run goes on. It does not at the end or at an `assume` that fails.
    ///
    /// `choice` is the value for an [`Instruction::Havoc`], or the number of the branch of an [`Instruction::Choose`].
    /// A choice that is not open ends the run too.
    pub fn step(&self, configuration: &mut Configuration, choice: Option<&Value>) -> Result<bool, Fault> {
        let Configuration { location, values } = configuration;
        *location = match (&self.instructions[*location], choice) {
            (Instruction::Assign { target, value, next }, _) => {
                let positions = self.positions(target, values)?;
                let value = evaluate(value, &values[..])?;
                store(&mut values[target.variable], &positions, value);
                *next
            }
            (Instruction::Havoc { target, next }, Some(value)) if target.ty.contains(value) => {
                let positions = self.positions(target, values)?;
                store(&mut values[target.variable], &positions, value.clone());
                *next
            }
            (Instruction::Choose(branches), Some(Value::Int(branch))) => {
                let Some(next) = usize::try_from(branch).ok().and_then(|branch| branches.get(branch)) else {
                    return Ok(false);
                };
                *next
            }
            (Instruction::Assume { condition, next }, _) if evaluate(condition, &values[..])?.as_bool() => *next,
            (Instruction::Branch { condition, then, otherwise }, _) => {
                *if evaluate(condition, &values[..])?.as_bool() { then } else { otherwise }
            }
            (Instruction::Emit { values: emitted, next, .. }, _) => {
                emitted.iter().try_for_each(|value| evaluate(value, &values[..]).map(drop))?;
                *next
            }
            (Instruction::Start { next } | Instruction::Observe { next } | Instruction::Declassify { next, .. }, _) => {
                *next
            }
            (Instruction::Call { .. }, _) => {
                let kind = FaultKind::Forbidden("compiled code cannot be called here");
                return Err(Fault { kind, span: self.spans[*location] });
            }
            _ => return Ok(false),
        };
        Ok(true)
    }

    fn positions(&self, target: &Target, values: &[Value]) -> Result<Vec<usize>, Fault> {
        let mut ty = &self.variables[target.variable].ty;
        let each = target.indices.iter().map(|index| {
            let Type::Array(element, length) = ty else { unreachable!("only arrays are indexed") };
            ty = element;
            position(&evaluate(index, values)?, *length, index)
        });
        each.collect()
    }

    /// The named variables of a configuration that still matter, for a person to read.
    pub fn describe(&self, configuration: &Configuration) -> Vec<(String, String)> {
        let live = self.live(configuration.location).map(|id| (&self.variables[id], &configuration.values[id]));
        let named = live.filter(|(variable, _)| variable.is_shown() && variable.origin != Origin::SecondCopy);
        named.map(|(variable, value)| (variable.name.clone(), variable.ty.show(value))).collect()
    }
}

pub fn store(place: &mut Value, positions: &[usize], value: Value) {
    match (positions, place) {
        ([first, rest @ ..], Value::Array(items)) => store(&mut Arc::make_mut(items)[*first], rest, value),
        (_, place) => *place = value,
    }
}

/// For each location, the locals that some path reads before it overwrites them: a search backwards from their uses.
fn live_locals(instructions: &[Instruction], first_local: VarId, variables: usize) -> Vec<Vec<VarId>> {
    let mut predecessors = vec![Vec::new(); instructions.len()];
    let mut uses = vec![Vec::new(); variables];
    for (location, instruction) in instructions.iter().enumerate() {
        instruction.successors().into_iter().for_each(|next| predecessors[next].push(location));
        for expr in instruction.expressions() {
            expr.for_each_variable(&mut |_, variable| uses[variable].push(location));
        }
    }
    let mut live = vec![Vec::new(); instructions.len()];
    for (variable, mut pending) in uses.into_iter().enumerate().skip(first_local) {
        let overwrites = |target: &Target| target.variable == variable && target.indices.is_empty();
        while let Some(location) = pending.pop() {
            if live[location].last() != Some(&variable) {
                live[location].push(variable);
                let keeps = |before: &&Location| !instructions[**before].target().is_some_and(overwrites);
                pending.extend(predecessors[location].iter().filter(keeps));
            }
        }
    }
    live
}
