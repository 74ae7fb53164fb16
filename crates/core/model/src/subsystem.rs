//! Subsystems: systems with the same states as a given one, and fewer runs. An attack that is found on one is cheap to
//! find, and may be an attack on the whole.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::program::Location;
use crate::{
    Automaton, Events, Graph, Program, Property, Reachability, System, SystemKind, Value, canonical, event_name,
};

/// Some of the runs of a program.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// For some choices of a value, the values that are tried.
    pub values: BTreeMap<Location, Vec<Value>>,
    /// Exploring may end once so many states have their steps.
    pub states: Option<usize>,
}

/// The values to try where a part of a system chooses one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tried {
    pub part: usize,
    pub at: Location,
    pub values: Vec<Value>,
}

impl System {
    /// A part that runs as a program, with only these runs.
    pub fn sampled(&self, sample: Sample) -> Option<System> {
        let mut kind = self.kind().clone();
        let (SystemKind::Program(program) | SystemKind::Machine(program, _) | SystemKind::Network(program, _)) =
            &mut kind
        else {
            return None;
        };
        let mut sampled = Program::clone(program);
        sampled.sample = Some(sample);
        *program = sampled.into();
        Some(self.rewritten(kind))
    }

    /// The same for a whole system.
    pub fn trying(&self, tried: &[Tried]) -> System {
        let mut numbers = 0..;
        let narrowed = self.with_parts(&mut |part| {
            let number = numbers.next()?;
            let own = tried.iter().filter(|it| it.part == number).map(|it| (it.at, it.values.clone()));
            Some(own.collect::<BTreeMap<_, _>>())
                .filter(|own| !own.is_empty())
                .and_then(|values| part.sampled(Sample { values, states: None }))
        });
        narrowed.unwrap_or_else(|| self.clone())
    }

    /// What its samples try.
    pub fn tried(&self) -> Vec<Tried> {
        let samples =
            self.parts().into_iter().enumerate().filter_map(|(part, it)| Some((part, it.code()?.sample.as_ref()?)));
        let each = samples.flat_map(|(part, sample)| sample.values.iter().map(move |choice| (part, choice)));
        each.map(|(part, (at, values))| Tried { part, at: *at, values: values.clone() }).collect()
    }

    /// A part that is an automaton, staying in its first initial state.
    pub fn frozen(&self) -> Option<System> {
        let automaton = self.automaton()?;
        let initial = automaton.graph.initial.iter().copied().take(1).collect();
        let mut finals = automaton.graph.finals.clone();
        finals.grow(automaton.graph.state_count());
        let graph = Graph::from_transitions(std::iter::empty(), initial, finals).into();
        Some(self.rewritten(SystemKind::Automaton(Automaton { graph, ..automaton.clone() }.into())))
    }

    /// Whether only `||` and hiding put its parts together.
    pub fn is_plain_composition(&self) -> bool {
        let is_plain =
            !matches!(self.kind(), SystemKind::Watch(_) | SystemKind::Restart(..) | SystemKind::Determinize(_));
        is_plain && self.operands().iter().all(System::is_plain_composition)
    }

    /// A system that has a trace with these events, and others between them, if this one does. The parts are left out
    /// that nothing connects to the events: the rest is their cone of influence.
    pub fn cone_of(&self, events: &[&str]) -> System {
        let parts = self.parts();
        if parts.len() == 1 || !self.is_plain_composition() {
            return self.clone();
        }
        let mut is_kept: Vec<bool> =
            parts.iter().map(|part| events.iter().any(|event| part.has_event(event))).collect();
        let groups = sharing_groups(&parts);
        while let Some(group) =
            groups.iter().find(|it| it.iter().any(|a| is_kept[*a]) && it.iter().any(|a| !is_kept[*a]))
        {
            group.iter().for_each(|part| is_kept[*part] = true);
        }
        let idle = Graph::from_transitions(std::iter::empty(), vec![0], [0].into_iter().collect());
        let idle = System::new("", SystemKind::Automaton(Automaton::new(idle, Events::default(), None).into()));
        let mut is_kept = is_kept.into_iter();
        self.with_parts(&mut |_| (!is_kept.next()?).then(|| idle.clone())).unwrap_or_else(|| self.clone())
    }
}

/// The sets of parts that may share an event, each part by its position.
pub fn sharing_groups(parts: &[&System]) -> Vec<Vec<usize>> {
    let unlisted: FxHashSet<&str> = parts.iter().flat_map(|part| part.unlisted_events()).map(String::as_str).collect();
    let mut sharers = FxHashMap::<_, Vec<usize>>::default();
    for (number, part) in parts.iter().enumerate() {
        let key =
            |label| if unlisted.contains(event_name(label)) { event_name(label).into() } else { canonical(label) };
        let listed = part.events().audible().map(|label| key(label));
        for key in listed.chain(part.unlisted_events().iter().map(|name| name.into())) {
            let group = sharers.entry(key).or_default();
            group.extend((group.last() != Some(&number)).then_some(number));
        }
    }
    let groups: std::collections::BTreeSet<Vec<usize>> =
        sharers.into_values().filter(|group| group.len() > 1).collect();
    groups.into_iter().collect()
}

impl Property {
    /// The event systems that it is about.
    pub fn systems_mut(&mut self) -> Vec<&mut System> {
        match self {
            Property::Policy(policy) | Property::Termination(policy) => vec![&mut policy.system],
            Property::Opacity(opacity) => vec![&mut opacity.system],
            Property::Included(pair) => pair.iter_mut().collect(),
            Property::Mu(formula) => formula.actors.iter_mut().map(|actor| &mut actor.system).collect(),
            Property::Traces(formula) => formula.prefix.iter_mut().map(|run| &mut run.system).collect(),
            Property::Reachable(claim) => match &mut **claim {
                Reachability::Target(system, _) => vec![system],
                Reachability::Breach(_) => Vec::new(),
            },
            _ => Vec::new(),
        }
    }
}
