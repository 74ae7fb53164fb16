//! Systems of guarded steps between locations, their text form, and the check that they are well formed.

mod dependence;
mod network;
mod program;

use std::fmt;

use rustc_hash::FxHashSet;
use twinproof_budget::Budget;
use twinproof_model::program::Target;
use twinproof_model::{Expr, Halt, Type, Value, VarId};

pub use self::dependence::{Dependence, closure};
pub use self::program::Pauses;
use crate::{Dialect, Lowering, Scalars, Sort, Term, Terms, constants, sort_of};

/// How many terms or locations one system may have.
const MAX_PARTS: usize = 1 << 22;

/// Runs start at the first location.
pub struct System {
    pub terms: Terms,
    pub variables: Vec<Variable>,
    pub locations: Vec<Location>,
    /// What a read of each variable gives: its term, or constants where its value is known.
    reads: Vec<Scalars>,
    dialect: Dialect,
    budget: Budget,
}

pub struct Variable {
    pub name: String,
    pub ty: Type,
    /// Its value before a step. That of an array is a memory.
    pub term: Term,
}

pub struct Location {
    /// Where this holds, a run has a fault and takes no step.
    pub fault: Term,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub guard: Term,
    /// Variables that take any value of their scalar type. The updates may read them.
    pub inputs: Vec<(Term, Type)>,
    /// They happen at once.
    pub updates: Vec<(VarId, Term)>,
    /// A run pauses after a step that has one.
    pub label: Option<Label>,
    pub to: usize,
}

pub enum Label {
    Start,
    Observe,
    /// Its number, unless it is silent, and the scalars of its values.
    Event(Option<usize>, Vec<Term>),
    End,
}

/// An expression that is no array, with where it is a fault.
#[derive(Clone, Copy)]
pub struct Condition {
    pub holds: Term,
    pub fault: Term,
}

impl Step {
    fn to(to: usize) -> Self {
        Self { guard: Term::TRUE, inputs: Vec::new(), updates: Vec::new(), label: None, to }
    }

    /// All the terms that it has but its inputs.
    pub fn roots(&self) -> impl Iterator<Item = Term> {
        let values = if let Some(Label::Event(_, values)) = &self.label { &values[..] } else { &[] };
        self.updates.iter().map(|(_, value)| value).chain(values).chain([&self.guard]).copied()
    }
}

impl System {
    /// A system without locations.
    pub fn new(variables: impl IntoIterator<Item = (String, Type)>, dialect: Dialect, budget: &Budget) -> Self {
        let terms = Terms::default();
        let declare = |(id, (name, ty)): (usize, (String, Type))| {
            let readable: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
            let sort = if let Type::Array(..) = ty { sort_of(&ty).memory() } else { sort_of(&ty) };
            let term = terms.variable_within(format!("v{id}.{readable}"), sort, ty.scalar().bounds());
            Variable { name, ty, term }
        };
        let variables: Vec<Variable> = variables.into_iter().enumerate().map(declare).collect();
        let reads = variables.iter().map(|variable| [variable.term].into()).collect();
        Self { terms, variables, locations: Vec::new(), reads, dialect, budget: budget.clone() }
    }

    /// What is lowered from now on reads this value for the variable, or with `None` the variable again.
    pub fn know(&mut self, variable: VarId, value: Option<&Value>) {
        let Variable { ty, term, .. } = &self.variables[variable];
        self.reads[variable] = value.map_or_else(|| [*term].into(), |value| constants(&self.terms, value, ty));
    }

    /// What `lower` makes, and where that is a fault.
    fn lowered<T>(&self, lower: impl FnOnce(&mut Lowering) -> Result<T, Halt>) -> Result<(T, Term), Halt> {
        let parts = [&self.reads[..]];
        let mut lowering = Lowering::new(&self.terms, &self.budget, &parts).in_dialect(self.dialect);
        Ok((lower(&mut lowering)?, lowering.fault()))
    }

    pub fn condition(&self, expr: &Expr) -> Result<Condition, Halt> {
        self.lowered(|lowering| lowering.scalar(expr)).map(|(holds, fault)| Condition { holds, fault })
    }

    /// The steps to the first place where the condition holds, and to the second, if there is one, where it does not.
    fn test(condition: Condition, terms: &Terms, then: usize, otherwise: Option<usize>) -> Location {
        let sides = [(condition.holds, Some(then)), (terms.not(condition.holds), otherwise)];
        let steps = sides.into_iter().filter_map(|(guard, to)| Some(Step { guard, ..Step::to(to?) }));
        Location { fault: condition.fault, steps: steps.collect() }
    }

    /// One step for each value, which `values` gives.
    fn assignment(
        &self,
        target: &Target,
        values: impl FnOnce(&mut Lowering) -> Result<Vec<Scalars>, Halt>,
        to: usize,
    ) -> Result<Location, Halt> {
        let ty = &self.variables[target.variable].ty;
        let (steps, fault) = self.lowered(|lowering| {
            let values = values(lowering)?;
            let step = |value: &Scalars| {
                let stored = lowering.stored(target, ty, value)?;
                Ok(Step { updates: vec![(target.variable, stored[0])], ..Step::to(to) })
            };
            values.iter().map(step).collect()
        })?;
        Ok(Location { fault, steps })
    }

    /// The step that gives a target any value.
    fn choice(&self, target: &Target, to: usize) -> Result<Location, Halt> {
        let ty = target.ty.scalar();
        let input = |_| self.terms.variable_within(format!("?{}", self.terms.count()), sort_of(ty), ty.bounds());
        let inputs: Scalars = (0..target.ty.scalar_count()).map(input).collect();
        let mut location = self.assignment(target, |_| Ok(vec![inputs.clone()]), to)?;
        location.steps[0].inputs = inputs.iter().map(|input| (*input, ty.clone())).collect();
        Ok(location)
    }

    /// The two steps of a location that only tests a condition and its negation.
    pub fn as_branch(&self, location: usize) -> Option<&[Step; 2]> {
        let steps: &[Step; 2] = self.locations[location].steps.as_slice().try_into().ok()?;
        let only_tests = |step: &Step| step.inputs.is_empty() && step.updates.is_empty() && step.label.is_none();
        (steps.iter().all(only_tests) && steps[0].guard == self.terms.not(steps[1].guard)).then_some(steps)
    }

    /// Whether a run may go on from a location in several ways.
    pub fn is_choice(&self, location: usize) -> bool {
        let steps = &self.locations[location].steps;
        steps.iter().any(|step| !step.inputs.is_empty()) || steps.len() > 1 && self.as_branch(location).is_none()
    }

    /// Fails if it has too many terms, or if so many other parts are too many.
    pub fn require_small(&self, parts: usize) -> Result<(), Halt> {
        let too_large = || format!("written out for these sizes, the model has more than {MAX_PARTS} parts");
        (self.terms.count().max(parts) <= MAX_PARTS).then_some(()).ok_or_else(|| Halt::Unsupported(too_large()))
    }

    /// Why it is not well formed, if it is not.
    pub fn check(&self) -> Result<(), String> {
        let declared: FxHashSet<Term> = self.variables.iter().map(|variable| variable.term).collect();
        let is_formula = |term: Term| self.terms.sort(term) == Sort::Bool;
        for (number, Location { fault, steps }) in self.locations.iter().enumerate() {
            let require = |holds: bool, what: &str| holds.then_some(()).ok_or_else(|| format!("at {number}, {what}"));
            let reads_only = |roots: &[Term], inputs: &[(Term, Type)]| {
                let inputs: FxHashSet<Term> = inputs.iter().map(|(input, _)| *input).collect();
                self.terms.variables(roots).iter().all(|read| declared.contains(read) || inputs.contains(read))
            };
            require(is_formula(*fault) && reads_only(&[*fault], &[]), "the fault is no formula on the state")?;
            for step in steps {
                require(step.to < self.locations.len(), "a step leads nowhere")?;
                require(
                    is_formula(step.guard) && reads_only(&[step.guard], &[]),
                    "a guard is no formula on the state",
                )?;
                require(reads_only(&Vec::from_iter(step.roots()), &step.inputs), "a step reads what it does not have")?;
                let mut updated = FxHashSet::default();
                for (variable, value) in &step.updates {
                    let sort = self.variables.get(*variable).map(|variable| self.terms.sort(variable.term));
                    require(sort == Some(self.terms.sort(*value)), "an update does not fit its variable")?;
                    require(updated.insert(variable), "a step updates a variable twice")?;
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |term: Term| self.terms.printed(&[term], false, |texts| texts.concat());
        for Variable { term, ty, .. } in &self.variables {
            writeln!(f, "var {}: {ty}", text(*term))?;
        }
        for (number, Location { fault, steps }) in self.locations.iter().enumerate() {
            if *fault != Term::FALSE {
                writeln!(f, "{number} fails when {}", text(*fault))?;
            }
            for Step { guard, inputs, updates, label, to } in steps {
                write!(f, "{number} -> {to}")?;
                if *guard != Term::TRUE {
                    write!(f, " when {}", text(*guard))?;
                }
                inputs.iter().try_for_each(|(input, ty)| write!(f, " any {}: {ty};", text(*input)))?;
                for (variable, value) in updates {
                    write!(f, " {} := {};", text(self.variables[*variable].term), text(*value))?;
                }
                match label {
                    None => writeln!(f),
                    Some(Label::Start) => writeln!(f, " start"),
                    Some(Label::Observe) => writeln!(f, " observe"),
                    Some(Label::End) => writeln!(f, " end"),
                    Some(Label::Event(None, _)) => writeln!(f, " emit tau"),
                    Some(Label::Event(Some(event), values)) => writeln!(f, " emit {event} {}", self.terms.text(values)),
                }?;
            }
        }
        Ok(())
    }
}
