//! The states and moves of a sized network in the model's own names.

use super::{Move, Network, Role, Variable};
use crate::{Type, Value, VarId};

/// One entry of a table that is in use.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    pub variable: VarId,
    /// The names of the values in its columns.
    pub tuple: Vec<String>,
    /// `None` for a live member or a tuple of a relation.
    pub value: Option<String>,
}

impl Network {
    /// The live members, their variables, the tuples of the relations and the shared variables.
    pub fn facts(&self, state: &[Value]) -> Vec<Fact> {
        let mut facts = Vec::new();
        for (variable, Variable { role, columns, entry, .. }) in self.variables.iter().enumerate() {
            let mut entries = vec![(Vec::new(), &state[variable])];
            for column in columns {
                let is_shown = |index: usize| match self.sort_of(column) {
                    Some(sort) => state[self.sorts[sort].live].as_array()[index].as_bool(),
                    None => true,
                };
                entries = (entries.iter())
                    .flat_map(|(tuple, rows)| rows.as_array().iter().enumerate().map(move |row| (tuple, row)))
                    .filter(|(_, (index, _))| is_shown(*index))
                    .map(|(tuple, (index, row))| ([&tuple[..], &[column.show(&Value::int(index))]].concat(), row))
                    .collect();
            }
            facts.extend(entries.into_iter().filter_map(|(tuple, value)| match role {
                Role::Live | Role::Relation => value.as_bool().then_some(Fact { variable, tuple, value: None }),
                Role::Constant if *entry == Type::Bool && !columns.is_empty() => {
                    value.as_bool().then_some(Fact { variable, tuple, value: None })
                }
                Role::Held | Role::Local => None,
                _ => Some(Fact { variable, tuple, value: Some(entry.show(value)) }),
            }));
        }
        facts
    }

    /// `-edge(Node1, Node2)`, `+User1`, `turn = 2`: what a step changes, or all of a first state.
    pub fn changes(&self, before: Option<&[Value]>, after: &[Value]) -> Vec<String> {
        let (old, new) = (before.map(|state| self.facts(state)).unwrap_or_default(), self.facts(after));
        let [was, is] = [&old, &new].map(|facts| facts.iter().collect::<rustc_hash::FxHashSet<_>>());
        let gone = old.iter().filter(|fact| fact.value.is_none() && !is.contains(fact));
        let come = new.iter().filter(|fact| !was.contains(fact)).map(|fact| match &fact.value {
            Some(value) => format!("{} = {value}", self.subject(fact)),
            None => format!("+{}", self.subject(fact)),
        });
        gone.map(|fact| format!("-{}", self.subject(fact))).chain(come).collect()
    }

    /// What a fact is about, as a model would write it: `Node1`, `edge(Node1, Node2)`, `User1.phase` or `turn`.
    pub fn subject(&self, fact: &Fact) -> String {
        let (variable, tuple) = (&self.variables[fact.variable], fact.tuple.join(", "));
        match variable.role {
            Role::Live => tuple,
            Role::Relation | Role::Constant => format!("{}({tuple})", variable.name),
            Role::Parameter | Role::Field => format!("{tuple}.{}", variable.name),
            _ => variable.name.clone(),
        }
    }

    /// `request(User1)`, several of those, or `join(Node1, Section1)` for any step of that mutation.
    pub fn label(&self, taken: &Move) -> String {
        match taken {
            Move::Processes(steps) => {
                let each = steps.iter().map(|step| {
                    let process = &self.processes[step.process];
                    let member = self.sort_type(process.sort).show(&Value::int(step.member));
                    format!("{}({member})", process.steps[step.step].name)
                });
                each.collect::<Vec<_>>().join(" and ")
            }
            Move::Mutation { mutation, arguments, .. } => {
                let mutation = &self.mutations[*mutation];
                let parameters = mutation.parameters.iter().map(|id| self.variables[*id].entry.clone()).collect();
                crate::program::EventType { name: mutation.name.clone(), parameters }.label(arguments).to_string()
            }
        }
    }

    /// `{Node: 3, User: 2}`.
    pub fn show_sizes(&self, sizes: &[u32]) -> String {
        let each = self.sorts.iter().zip(sizes).map(|(sort, size)| format!("{}: {size}", sort.name));
        format!("{{{}}}", each.collect::<Vec<_>>().join(", "))
    }
}
