//! States and runs in the model's own terms, as evidence stores them.

use serde::{Deserialize, Serialize};

use crate::program::Location;
use crate::{Label, System, SystemKind, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub event: Label,
    pub to: State,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub start: State,
    pub steps: Vec<Step>,
}

impl Run {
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
        match (self.kind(), state) {
            (SystemKind::Hide(system, _) | SystemKind::Restart(system, _), _) => system.describe(state, numbers),
            (SystemKind::Watch([system, _]), State::Tuple(pair)) => {
                pair.first().map(|state| system.describe(state, numbers)).unwrap_or_default()
            }
            (_, State::Named(name)) => vec![(String::new(), name.to_string())],
            (_, State::Numbered(number)) if numbers => vec![(String::new(), number.to_string())],
            (SystemKind::Program(program), State::Program { values, .. }) => {
                let variables = program.state_variables().iter().zip(values);
                variables.map(|(variable, value)| (variable.name.clone(), variable.ty.show(value))).collect()
            }
            (SystemKind::Parallel(members), State::Tuple(states)) => {
                let qualified = |(member, state): (&System, &State)| {
                    let qualify = |name: String| match name.is_empty() {
                        _ if member.part_count() > 1 => name,
                        true => member.name().to_owned(),
                        false => format!("{}.{name}", member.name()),
                    };
                    member
                        .describe(state, numbers)
                        .into_iter()
                        .map(|(name, value)| (qualify(name), value))
                        .collect::<Vec<_>>()
                };
                members.iter().zip(states).flat_map(qualified).collect()
            }
            _ => Vec::new(),
        }
    }
}
