//! States and runs in the model's own terms, as evidence stores them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::program::{Location, Origin};
use crate::subsystem::Tried;
use crate::{Label, System, SystemKind, Type, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum State {
    /// Of an automaton without names.
    Numbered(u32),
    Named(Label),
    /// Of a composition: one for each member.
    Tuple(Vec<State>),
    /// Of a program: one value for each of [`crate::Program::live`].
    Program {
        at: Location,
        values: Vec<Value>,
    },
    /// Of a determinized system.
    Set {
        one_of: Vec<State>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub event: Label,
    pub to: State,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub start: State,
    pub steps: Vec<Step>,
    /// Where a choice has too many values to try them all, some among which are those that the run takes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<Tried>,
}

impl Run {
    pub fn new(start: State, steps: Vec<Step>) -> Self {
        Self { start, steps, tried: Vec::new() }
    }

    /// Its events, the silent ones too.
    pub fn events(&self) -> impl Iterator<Item = &Label> + Clone {
        self.steps.iter().map(|step| &step.event)
    }

    /// The state after so many steps.
    pub fn state(&self, steps: usize) -> &State {
        steps.checked_sub(1).map_or(&self.start, |last| &self.steps[last].to)
    }
}

impl System {
    /// A state of this system for a person to read: variables and named states, each with what it belongs to. The name
    /// is empty for the state of a lone automaton. States that have only a number are left out without `numbers`.
    pub fn describe(&self, state: &State, numbers: bool) -> Vec<(String, String)> {
        self.changes(None, state, numbers)
    }

    /// What of that is new since the state `before`.
    pub fn changes(&self, before: Option<&State>, state: &State, numbers: bool) -> Vec<(String, String)> {
        let member_before = |number: usize| if let Some(State::Tuple(all)) = before { all.get(number) } else { None };
        match (self.kind(), state) {
            _ if before == Some(state) => Vec::new(),
            (SystemKind::Hide(system, _) | SystemKind::Restart(system, _), _) => system.changes(before, state, numbers),
            (SystemKind::Watch([system, _]), State::Tuple(pair)) => {
                pair.first().map(|state| system.changes(member_before(0), state, numbers)).unwrap_or_default()
            }
            (_, State::Named(name)) => vec![(String::new(), name.to_string())],
            (_, State::Numbered(number)) if numbers => vec![(String::new(), number.to_string())],
            (_, State::Program { values, .. }) if let Some(program) = self.code() => {
                let old = if let Some(State::Program { values, .. }) = before { Some(&values[..]) } else { None };
                if let SystemKind::Network(_, network) = self.kind() {
                    let whole = |values: &[Value]| program.configuration(0, values).values;
                    let changes = network.changes(old.map(whole).as_deref(), &whole(values));
                    return changes.into_iter().map(|change| (String::new(), change)).collect();
                }
                if self.machine().is_some_and(|(_, machine)| machine.circuit.is_some()) {
                    let words = |values| crate::circuit::words(program.state_variables(), values);
                    let old = old.map(words).unwrap_or_default();
                    return words(values).into_iter().filter(|word| !old.contains(word)).collect();
                }
                // That a run has not ended goes without saying.
                let each = program.state_variables().iter().zip(values).enumerate();
                let each = each.filter(|(_, (it, new))| it.origin != Origin::Ended || **new != Value::Bool(false));
                each.flat_map(|(id, (it, new))| it.ty.changes(&it.name, old.and_then(|old| old.get(id)), new)).collect()
            }
            (SystemKind::Parallel(members), State::Tuple(states)) => {
                let qualified = |(number, (member, state)): (usize, (&System, &State))| {
                    let qualify = |name: String| match name.is_empty() {
                        _ if member.part_count() > 1 => name,
                        true => member.name().to_owned(),
                        false => format!("{}.{name}", member.name()),
                    };
                    let changes = member.changes(member_before(number), state, numbers).into_iter();
                    changes.map(|(name, value)| (qualify(name), value)).collect::<Vec<_>>()
                };
                members.iter().zip(states).enumerate().flat_map(qualified).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Type {
    /// A variable with its value, if that is new. Of an array that stays mostly as it was, the elements that change.
    pub fn changes(&self, name: &str, old: Option<&Value>, new: &Value) -> Vec<(String, String)> {
        if old == Some(new) {
            return Vec::new();
        } else if let (Type::Array(element, length), Some(old)) = (self, old) {
            let pairs = old.as_array().iter().zip(new.as_array()).enumerate();
            let changed: Vec<_> = pairs.filter(|(_, (old, new))| old != new).collect();
            if 2 * changed.len() <= *length {
                let each = changed.into_iter();
                return each
                    .flat_map(|(at, (old, new))| element.changes(&format!("{name}[{at}]"), Some(old), new))
                    .collect();
            }
        }
        vec![(name.to_owned(), self.show(new))]
    }
}
