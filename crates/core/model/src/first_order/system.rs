//! First-order transition systems: control-flow graphs whose states are finite structures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::structure::never_stop;
use super::{Formula, Structure, Symbol, Term, Variable, Vocabulary};

/// A run starts at location 0, with sorts of any size, every relation empty and any value for every function. Sizes
/// never change: a system whose members come and go keeps a relation of those that are live.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransitionSystem {
    pub vocabulary: Vocabulary,
    pub locations: Vec<Location>,
    pub edges: Vec<Edge>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Completes a sentence: "after block 3".
    pub name: String,
    /// What is to be proved of every state that is reached here. It reads no input.
    pub safe: Formula,
}

/// A step that is possible for all inputs that satisfy its guard. Its updates are simultaneous, at most one for each
/// symbol of the state, and all other symbols keep their values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub name: String,
    pub from: usize,
    pub to: usize,
    pub guard: Formula,
    pub updates: Vec<Update>,
}

/// The new table of a symbol, in terms of the old state and the inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Update {
    pub symbol: Symbol,
    pub parameters: Vec<Variable>,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// Whether the tuple is in the relation.
    Relation(Formula),
    /// The term of the first case whose condition holds, else the old value.
    Function(Vec<(Formula, Term)>),
}

/// A first state and the steps that follow it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowRun")]
pub struct Run {
    pub start: Structure,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WorkflowStep")]
pub struct Step {
    pub edge: usize,
    pub inputs: Structure,
}

impl TransitionSystem {
    /// That each relation is empty, as in a first state.
    pub fn emptiness(&self) -> Vec<Formula> {
        let vocabulary = &self.vocabulary;
        let is_empty = |relation| {
            let tuple = vocabulary.parameters(relation, 0);
            Formula::forall(&tuple, !Formula::Atom(relation, Term::variables(&tuple)))
        };
        vocabulary
            .symbols()
            .filter(|it| vocabulary[*it].result.is_none() && !vocabulary[*it].input)
            .map(is_empty)
            .collect()
    }

    /// What a state formula says of a first state.
    pub fn initially(&self, formula: &Formula) -> Formula {
        formula.with_empty(|_| true)
    }
}

impl Update {
    /// The formulas and, as equations, the terms that the new entries are computed from.
    pub fn reads(&self) -> Formula {
        match &self.value {
            Value::Relation(formula) => formula.clone(),
            Value::Function(cases) => {
                let parts = |(when, term): &(Formula, Term)| [when.clone(), Formula::Equal(term.clone(), term.clone())];
                Formula::And(cases.iter().flat_map(parts).collect())
            }
        }
    }
}

impl Edge {
    pub fn update(&self, symbol: Symbol) -> Option<&Update> {
        self.updates.iter().find(|update| update.symbol == symbol)
    }

    /// The state that follows `state` under `inputs`, if the guard allows the step.
    pub fn step(&self, state: &Structure, inputs: &Structure) -> Option<Structure> {
        let Ok(next) = self.try_step(state, inputs, &never_stop);
        next
    }

    /// The same, unless `check` ends it.
    pub fn try_step<E>(
        &self,
        state: &Structure,
        inputs: &Structure,
        check: &impl Fn() -> Result<(), E>,
    ) -> Result<Option<Structure>, E> {
        let (old, mut new) = (state.with(inputs), state.clone());
        if !old.try_holds(&self.guard, &mut Vec::new(), check)? {
            return Ok(None);
        }
        for update in &self.updates {
            for mut assignment in old.assignments(&update.parameters) {
                let value = match &update.value {
                    Value::Relation(formula) => Some(old.try_holds(formula, &mut assignment, check)?.into()),
                    Value::Function(cases) => cases
                        .iter()
                        .find_map(|(when, term)| {
                            old.try_holds(when, &mut assignment, check)
                                .map(|is| is.then(|| old.value(term, &assignment)))
                                .transpose()
                        })
                        .transpose()?,
                };
                if let Some(value) = value {
                    new.set(update.symbol, &old.values(&Term::variables(&update.parameters), &assignment), value);
                }
            }
        }
        Ok(Some(new))
    }

    /// A formula over the old state and the inputs that is true exactly if `formula` is true after the updates.
    pub fn precondition(&self, formula: &Formula) -> Formula {
        formula.map_atoms(&mut |atom| match atom {
            Formula::Atom(relation, arguments) => {
                self.split(arguments, &[], &|arguments| match self.update(*relation) {
                    Some(Update { parameters, value: Value::Relation(new), .. }) => {
                        new.instantiate(parameters, arguments)
                    }
                    _ => Formula::Atom(*relation, arguments.to_vec()),
                })
            }
            Formula::Equal(left, right) => self.split(&[left.clone(), right.clone()], &[], &|sides| {
                Formula::equal(sides[0].clone(), sides[1].clone())
            }),
            _ => unreachable!("only atoms are mapped"),
        })
    }

    /// Splits into cases until each of the `new` terms has become a term over the old state, and gives those, after
    /// the ones that are `old` already, to `finish`.
    fn split(&self, new: &[Term], old: &[Term], finish: &dyn Fn(&[Term]) -> Formula) -> Formula {
        let Some((first, rest)) = new.split_first() else { return finish(old) };
        let proceed = |term: Term| self.split(rest, &[old, &[term]].concat(), finish);
        let Term::Apply(function, arguments) = first else { return proceed(first.clone()) };
        self.split(arguments, &[], &|arguments| {
            let unchanged = proceed(Term::Apply(*function, arguments.to_vec()));
            let Some(Update { parameters, value: Value::Function(cases), .. }) = self.update(*function) else {
                return unchanged;
            };
            let bindings: Vec<_> = parameters.iter().copied().zip(arguments.iter().cloned()).collect();
            cases.iter().rfold(unchanged, |otherwise, (when, term)| {
                let when = when.substitute(&bindings);
                (when.clone() & proceed(term.substitute(&bindings))) | (!when & otherwise)
            })
        })
    }
}
