//! One part of a system, explored in full: an automaton, a program or a determinized system.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::{
    Automaton, Events, Failure, Graph, GraphBuilder, Halt, MAX_INDEX, SILENT, State, System, SystemKind, Value, VarId,
};

use crate::program::{Compiled, explore};
use crate::{SetId, Space, StateTable, Subsets, determinize};

#[derive(Clone)]
pub struct Part {
    pub graph: Arc<Graph>,
    pub events: Events,
    /// The states from which a fault can be reached without an event.
    pub failures: FxHashMap<u32, Failure>,
    names: Arc<Names>,
}

/// What the states of the graph stand for.
enum Names {
    Automaton(Arc<Automaton>),
    Program(Box<Compiled>, StateTable),
    /// A state past the list is the empty set.
    Sets(Box<(Space, Subsets, Vec<SetId>)>),
}

impl Part {
    /// A fault in a part that is `alone` is sure to be reached, so its exploration can end there.
    pub fn new(system: &System, alone: bool, budget: &Budget) -> Result<Self, Halt> {
        if let SystemKind::Automaton(_) = system.kind() {
            return Self::explore(system, alone, budget);
        }
        let fits = |(part, was_alone): &(Self, bool)| *was_alone == alone || part.failures.is_empty();
        let shared =
            budget.shared(system.subject(), fits, || Ok::<_, Halt>((Self::explore(system, alone, budget)?, alone)))?;
        Ok(Arc::unwrap_or_clone(shared).0)
    }

    fn explore(system: &System, alone: bool, budget: &Budget) -> Result<Self, Halt> {
        let sound =
            |graph, events, names| Self { graph, events, failures: FxHashMap::default(), names: Arc::new(names) };
        Ok(match system.kind() {
            SystemKind::Automaton(automaton) => {
                sound(automaton.graph.clone(), automaton.events.clone(), Names::Automaton(automaton.clone()))
            }
            _ if let Some(program) = system.code() => {
                let (graph, found, compiled) = explore(program, system.events(), alone, budget)?;
                Self {
                    failures: found.failures,
                    ..sound(Arc::new(graph), found.events, Names::Program(compiled.into(), found.frontier.states))
                }
            }
            SystemKind::Determinize(inner) => {
                let mut space = Space::new(inner, budget)?;
                let initial = space.initial().to_vec();
                let (graph, subsets, sets) = determinize(&mut space, &initial, MAX_INDEX, budget)?;
                sound(Arc::new(graph), space.events().clone(), Names::Sets(Box::new((space, subsets, sets))))
            }
            _ => unreachable!("a composition is no part"),
        })
    }

    /// Makes a determinized part follow exactly these events, with the empty set where it could not.
    pub fn complete_over(&mut self, events: Events) -> Result<(), Halt> {
        let lost = self.graph.state_count() as u32;
        let own: Vec<Option<u32>> = events.labels().map(|label| self.events.find(label)).collect();
        let mut builder = GraphBuilder::default();
        for state in 0..=lost {
            for (event, own) in (0..).zip(&own).filter(|(event, _)| *event != SILENT) {
                let edge = own.filter(|_| state != lost).and_then(|own| self.graph.edges_on(state, own).first());
                builder.push(event, edge.map_or(lost, |edge| edge.target));
            }
            builder.close_state(self.graph.is_final(state))?;
        }
        self.graph = Arc::new(builder.finish(vec![self.graph.initial.first().copied().unwrap_or(lost)]));
        self.events = events;
        Ok(())
    }

    pub fn state(&self, state: u32) -> State {
        match &*self.names {
            Names::Automaton(automaton) => automaton.state(state),
            Names::Program(compiled, states) => compiled.state(states.get(state)),
            Names::Sets(names) => {
                let (space, subsets, sets) = &**names;
                let members = sets.get(state as usize).into_iter().flat_map(|set| subsets.members(*set));
                State::Set { one_of: members.map(|member| space.state(member)).collect() }
            }
        }
    }

    pub fn variable(&self, state: u32, variable: VarId) -> Value {
        let Names::Program(compiled, states) = &*self.names else { unreachable!("only programs have variables") };
        compiled.variable(states.get(state), variable)
    }
}
