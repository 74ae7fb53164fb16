//! Certificates for inclusions: an antichain, on automata that the checker derives from the model itself.
//!
//! The checker unfolds the property's [`Question`] over the listed states of the model. Each stage then merges states,
//! and the checker makes sure that no merge adds a word. The claims are checked on the last stage.

mod claims;
mod class;
mod guard;
mod merge;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::question::{Facts, Question};
use twinproof_model::{Events, Graph, Property, State};

pub use self::guard::guarded_name;
use self::merge::{Named, merge};
use crate::listed::Listed;
use crate::{Rejection, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Antichain")]
pub struct Certificate {
    /// For opacity, the parts that are replaced by their observers. See [`twinproof_model::Opacity::summarized`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub summarized: Vec<usize>,
    /// The reachable states of each system of the property.
    pub states: Vec<Vec<State>>,
    /// Classes of the question's states. The i-th listed state in phase `p` of `n` is called `i * n + p`.
    pub unfolded: Classes,
    /// Classes of the left automaton beside its guard, where the proof needs one. With `n` classes before, class `q`
    /// alone is called `2 * q`, and beside the guard's state `g` it is called `2 * (g * n + q) + 1`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guarded: Option<Classes>,
    /// If these are given, the guard is deterministic and they are its states: sets of classes, in increasing order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard_sets: Option<Vec<Vec<u32>>>,
    /// Classes of the automata turned round, where the proof goes backwards. Class `q` of the stage before is called
    /// `2 * q` in the left automaton and `2 * q + 1` in the right one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reversed: Option<Classes>,
    /// Sets of classes of the last stage.
    pub sets: Vec<Vec<u32>>,
    pub claims: Vec<Claim>,
}

/// Lists of equivalent states. Checking is quickest if silent steps lead to states earlier in a list.
pub type Classes = Vec<Vec<u64>>;

/// A class, the number of a set that has all its words, how much of the allowance is spent on the way there, and the
/// numbers of the claims that cover its steps.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Claim(pub u32, pub u32, pub u32, pub Vec<u32>);

/// Automata in one graph, with the initial states of the left one, the right one and perhaps a guard.
struct Automata {
    graph: Graph,
    starts: Vec<Vec<u32>>,
}

impl Certificate {
    pub fn proves(&self, property: &Property, budget: &Budget) -> Result<(), Rejection> {
        let property = match property {
            Property::Opacity(opacity) => &Property::Opacity(crate::leak::summarized(opacity, &self.summarized)?),
            other => other,
        };
        let systems =
            property.inclusion_systems().ok_or_else(|| invalid("it is evidence for another kind of property"))?;
        require(systems.len() == self.states.len(), "it is about another number of systems")?;
        let listed = systems.iter().zip(&self.states).map(|(system, states)| Listed::new(system, states, budget));
        let mut listed = listed.collect::<Result<Vec<_>, _>>()?;
        let events: Vec<&Events> = listed.iter().map(|system| system.interpreter.events()).collect();
        let question = property.question(&events, self.guarded.is_some());

        let mut automata = unfold(&question, &mut listed, &self.unfolded, budget)?;
        if let Some(classes) = &self.guarded {
            let guard = question.guard.as_ref().ok_or_else(|| invalid("the property has no guard"))?;
            automata = guard::add(&automata, guard, self.guard_sets.as_deref(), classes, budget)?;
        }
        if let Some(classes) = &self.reversed {
            automata = reverse(&automata, classes, budget)?;
        }
        claims::check(&automata, question.allowance.as_ref(), self, budget)
    }
}

fn unfold(
    question: &Question,
    systems: &mut [Listed],
    classes: &Classes,
    budget: &Budget,
) -> Result<Automata, Rejection> {
    let count = question.phases.len() as u64;
    let mut starts = Vec::new();
    for phase in question.starts() {
        let system = &mut systems[question.phases[phase as usize].system];
        starts.push(
            system
                .interpreter
                .initial()?
                .iter()
                .map(|state| u64::from(system.positions[*state as usize]) * count + u64::from(phase))
                .collect(),
        );
    }
    merge(classes, &starts, budget, |name, edges| {
        let phase = &question.phases[(name % count) as usize];
        let Listed { interpreter, states, positions } = &mut systems[phase.system];
        let state =
            *states.get((name / count) as usize).ok_or_else(|| invalid("a class has a state that is not listed"))?;
        let is_secret = question.secret.as_ref().map_or(Ok(false), |secret| interpreter.satisfies(state, secret))?;
        let facts = Facts { is_final: interpreter.is_final(state)?, is_secret };
        phase.steps(state, facts, interpreter.edges(state)?, |to, target, _| {
            edges.push(Named {
                label: to.letter,
                target: u64::from(positions[target as usize]) * count + u64::from(to.phase),
            });
        });
        Ok(phase.is_accepting(facts))
    })
}

/// A state of the stage before, which a name must stay within.
fn class(graph: &Graph, number: u64) -> Result<u32, Rejection> {
    u32::try_from(number)
        .ok()
        .filter(|state| graph.states().contains(state))
        .ok_or_else(|| invalid("a class has an unknown state"))
}

fn reverse(before: &Automata, classes: &Classes, budget: &Budget) -> Result<Automata, Rejection> {
    let graph = &before.graph;
    let mut sources = vec![Vec::new(); graph.state_count()];
    graph.transitions().for_each(|(source, edge)| sources[edge.target as usize].push((edge.label, source)));
    let reachable = [0, 1].map(|side| graph.reachable(&before.starts[side]));
    let is_start = [0, 1]
        .map(|side| before.starts[side].iter().map(|state| *state as usize).collect::<fixedbitset::FixedBitSet>());
    let name = |state: usize, side: usize| (2 * state + side) as u64;
    let starts =
        [0, 1].map(|side| reachable[side].intersection(&graph.finals).map(|state| name(state, side)).collect());
    merge(classes, &starts, budget, |own, edges| {
        let (state, side) = (class(graph, own / 2)? as usize, (own % 2) as usize);
        let own_sources = sources[state].iter().filter(|(_, source)| reachable[side].contains(*source as usize));
        edges.extend(own_sources.map(|&(label, source)| Named { label, target: name(source as usize, side) }));
        Ok(is_start[side].contains(state))
    })
}
