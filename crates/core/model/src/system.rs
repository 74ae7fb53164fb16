//! Systems: automata, programs, machines, networks, circuits, and the operators that combine them.

use std::sync::Arc;

use twinproof_budget::Subject;

use crate::circuit::Circuit;
use crate::network::Network;
use crate::{Edge, EventSet, Events, Expr, Graph, Label, Machine, Names, Program, State, event_name};

/// An explicit transition graph with names.
#[derive(Clone, Debug)]
pub struct Automaton {
    /// Its labels are numbers in `events`.
    pub graph: Arc<Graph>,
    pub events: Events,
    /// Without names, a state is known by its number.
    pub names: Option<Names>,
    /// Whether its numbers stand in no file, and so mean nothing to the user.
    pub is_generated: bool,
    /// Whether its format is one of languages, so that without final states it has no word.
    pub is_acceptor: bool,
    /// Whether its format tells observable events from the others.
    pub marks_observation: bool,
    /// What the file marks so.
    pub unobservable: Vec<Label>,
    /// What the file marks so, in a format that has such marks.
    pub controllable: Option<Vec<Label>>,
    /// In a format whose events are assignments, the variables. Events over other variables would never match them.
    pub event_bits: Option<Vec<String>>,
}

impl Automaton {
    pub fn new(graph: impl Into<Arc<Graph>>, events: Events, names: Option<Names>) -> Self {
        let (is_generated, is_acceptor, marks_observation, unobservable, controllable, event_bits) = Default::default();
        Self {
            graph: graph.into(),
            events,
            names,
            is_generated,
            is_acceptor,
            marks_observation,
            unobservable,
            controllable,
            event_bits,
        }
    }

    pub fn state(&self, node: u32) -> State {
        self.names.as_ref().map_or(State::Numbered(node), |names| State::Named(names.get(node).into()))
    }

    pub fn state_name(&self, node: u32) -> String {
        self.names.as_ref().map_or_else(|| node.to_string(), |names| names.get(node).to_owned())
    }

    pub fn find_state(&self, name: &str) -> Option<u32> {
        match &self.names {
            Some(names) => names.find(name),
            None => name.parse().ok().filter(|node| self.graph.states().contains(node)),
        }
    }
}

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct System(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    name: String,
    kind: SystemKind,
    events: Events,
    unlisted: Vec<String>,
    part_count: usize,
    /// The system that it was rewritten from.
    original: Option<System>,
}

#[derive(Clone, Debug)]
pub enum SystemKind {
    Automaton(Arc<Automaton>),
    /// A program that is written as statements.
    Program(Arc<Program>),
    /// Constraints on a step, after the program that they run as.
    Machine(Arc<Program>, Arc<Machine>),
    /// A sized network, after the program that it runs as.
    Network(Arc<Program>, Arc<Network>),
    /// It has no events, and only a [`crate::circuit::Claim`] can be about it.
    Circuit(Arc<Circuit>),
    /// An event happens in all members that have it, at once. A state is final if it is in every member.
    Parallel(Vec<System>),
    /// The events of the set become silent.
    Hide(System, EventSet),
    /// The subset construction, with silent steps erased. A set is final if a member is.
    Determinize(System),
    /// The first system, with the second, a determinized one, following its trace and blocking nothing. The second
    /// is in the empty set once it cannot follow.
    Watch([System; 2]),
    /// Starts in every state that satisfies the formula. Those of an automaton need not be reachable.
    Restart(System, Expr),
}

impl System {
    pub fn new(name: impl Into<String>, kind: SystemKind) -> Self {
        let (events, mut unlisted) = match &kind {
            SystemKind::Automaton(automaton) => (automaton.events.clone(), Vec::new()),
            SystemKind::Circuit(_) => (Events::default(), Vec::new()),
            SystemKind::Program(program) | SystemKind::Machine(program, _) | SystemKind::Network(program, _) => {
                let (mut listed, mut unlisted) = (Vec::new(), Vec::new());
                // A sample has few of the labels.
                let most = if program.sample.is_some() { 1 } else { crate::program::MAX_LISTED_VALUES };
                for event in &program.events {
                    event
                        .labels_up_to(most)
                        .map_or_else(|| unlisted.push(event.name.clone()), |labels| listed.extend(labels));
                }
                (listed.iter().collect(), unlisted)
            }
            SystemKind::Parallel(members) => (
                members.iter().flat_map(|member| member.events().audible()).collect(),
                members.iter().flat_map(|member| member.unlisted_events().iter().cloned()).collect(),
            ),
            SystemKind::Hide(system, hidden) => (
                system.events().audible().filter(|label| !hidden.contains(label)).collect(),
                system.unlisted_events().to_vec(),
            ),
            SystemKind::Determinize(system) | SystemKind::Watch([system, _]) | SystemKind::Restart(system, _) => {
                (system.events().clone(), system.unlisted_events().to_vec())
            }
        };
        unlisted.sort();
        unlisted.dedup();
        let part_count = match &kind {
            SystemKind::Parallel(members) => members.iter().map(System::part_count).sum(),
            SystemKind::Hide(system, _) | SystemKind::Restart(system, _) => system.part_count(),
            SystemKind::Watch([system, _]) => system.part_count() + 1,
            _ => 1,
        };
        Self(Arc::new(Inner { name: name.into(), kind, events, unlisted, part_count, original: None }))
    }

    /// A rewriting of this system that has the same parts, with the same variables and states and perhaps more.
    pub fn rewritten(&self, kind: SystemKind) -> Self {
        let mut system = Self::new(self.name(), kind);
        Arc::get_mut(&mut system.0).expect("it is new").original = Some(self.original().clone());
        system
    }

    pub fn with_program(&self, program: Program) -> Self {
        self.rewritten(SystemKind::Program(program.into()))
    }

    /// The system as the user wrote it.
    pub fn original(&self) -> &System {
        self.0.original.as_ref().unwrap_or(self)
    }

    /// The system with what `rewrite` gives for each of its [parts](Self::parts). `None` if that is nothing.
    pub fn with_parts(&self, rewrite: &mut dyn FnMut(&System) -> Option<System>) -> Option<System> {
        let mut kind = self.kind().clone();
        let operands = match &mut kind {
            SystemKind::Parallel(members) => &mut members[..],
            SystemKind::Watch(pair) => pair,
            SystemKind::Hide(inner, _) | SystemKind::Restart(inner, _) => std::slice::from_mut(inner),
            _ => return rewrite(self),
        };
        let changed = operands.iter_mut().filter_map(|operand| operand.with_parts(rewrite).map(|new| *operand = new));
        (changed.count() > 0).then(|| self.rewritten(kind))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn kind(&self) -> &SystemKind {
        &self.0.kind
    }

    /// Whether both are clones of one system.
    pub fn is(&self, other: &System) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn subject(&self) -> Subject {
        Subject::of(&self.0)
    }

    /// The systems that it is built from directly.
    pub(crate) fn operands(&self) -> &[System] {
        match self.kind() {
            SystemKind::Automaton(_) | SystemKind::Circuit(_) => &[],
            SystemKind::Program(_) | SystemKind::Machine(..) | SystemKind::Network(..) => &[],
            SystemKind::Parallel(members) => members,
            SystemKind::Watch(pair) => pair,
            SystemKind::Hide(inner, _) | SystemKind::Determinize(inner) | SystemKind::Restart(inner, _) => {
                std::slice::from_ref(inner)
            }
        }
    }

    /// Itself, and all that it is built from.
    pub fn subjects(&self) -> Vec<Subject> {
        self.operands().iter().flat_map(System::subjects).chain([self.subject()]).collect()
    }

    /// The events that it declares, whether or not they can happen, but for [`Self::unlisted_events`].
    pub fn events(&self) -> &Events {
        &self.0.events
    }

    /// The names of the events, hidden or not, that have too many values to list. Their labels turn up in exploring.
    pub fn unlisted_events(&self) -> &[String] {
        &self.0.unlisted
    }

    /// Whether it takes part in an event, when it is composed with others.
    pub fn has_event(&self, label: &str) -> bool {
        self.events().find(label).is_some()
            || match self.kind() {
                _ if !self.unlisted_events().iter().any(|name| name == event_name(label)) => false,
                SystemKind::Automaton(_) | SystemKind::Circuit(_) => false,
                SystemKind::Program(program) | SystemKind::Machine(program, _) | SystemKind::Network(program, _) => {
                    program.events.iter().any(|event| event.has_label(label))
                }
                SystemKind::Parallel(members) => members.iter().any(|member| member.has_event(label)),
                SystemKind::Hide(system, hidden) => system.has_event(label) && !hidden.contains(label),
                SystemKind::Determinize(system) | SystemKind::Watch([system, _]) | SystemKind::Restart(system, _) => {
                    system.has_event(label)
                }
            }
    }

    pub fn part_count(&self) -> usize {
        self.0.part_count
    }

    /// The automata, programs and determinized systems that it is composed of, from the left.
    pub fn parts(&self) -> Vec<&System> {
        match self.kind() {
            SystemKind::Parallel(members) => members.iter().flat_map(System::parts).collect(),
            SystemKind::Hide(system, _) | SystemKind::Restart(system, _) => system.parts(),
            SystemKind::Watch(pair) => pair.iter().flat_map(System::parts).collect(),
            _ => vec![self],
        }
    }

    /// Its parts, each with its share of a state of the whole.
    pub fn part_states<'a>(&'a self, state: &'a State) -> Vec<(&'a System, &'a State)> {
        match (self.kind(), state) {
            (SystemKind::Hide(inner, _) | SystemKind::Restart(inner, _), _) => inner.part_states(state),
            (SystemKind::Parallel(_) | SystemKind::Watch(_), State::Tuple(states)) => {
                self.operands().iter().zip(states).flat_map(|(member, state)| member.part_states(state)).collect()
            }
            _ => vec![(self, state)],
        }
    }

    /// The automata and programs that it is built from, at any depth.
    pub fn leaves(&self) -> Vec<&System> {
        if self.operands().is_empty() { vec![self] } else { self.operands().iter().flat_map(System::leaves).collect() }
    }

    /// Whether `included` asks that its unfinished traces be traces of the other system too. It does where no author has
    /// marked the final states, unless each trace can be finished anyway.
    pub fn counts_unfinished_traces(&self) -> bool {
        let is_unmarked = |leaf: &&System| {
            leaf.automaton().is_none_or(|it| it.is_generated || it.graph.finals.is_clear() && !it.is_acceptor)
        };
        let can_finish = |automaton: &Automaton| {
            let graph = &automaton.graph;
            let reversed = graph.transitions().map(|(source, edge)| (edge.target, Edge { target: source, ..edge }));
            let finals: Vec<u32> = graph.finals.ones().map(|state| state as u32).collect();
            Graph::from_transitions(reversed, Vec::new(), graph.finals.clone()).reachable(&finals).is_full()
        };
        self.leaves().iter().any(is_unmarked) && !self.automaton().is_some_and(can_finish)
    }

    /// Whether any automaton or program in it has an event, hidden or not.
    pub fn has_any_event(&self) -> bool {
        self.leaves().iter().any(|leaf| leaf.events().count() > 1 || !leaf.unlisted_events().is_empty())
    }

    pub fn automata(&self) -> Vec<&Automaton> {
        self.leaves().into_iter().filter_map(System::automaton).collect()
    }

    pub fn automaton(&self) -> Option<&Automaton> {
        if let SystemKind::Automaton(automaton) = self.kind() { Some(automaton) } else { None }
    }

    /// Its statements, if it is written as some.
    pub fn program(&self) -> Option<&Program> {
        if let SystemKind::Program(program) = self.kind() { Some(program) } else { None }
    }

    /// Its constraints, if it is given by some, after the program that declares their variables.
    pub fn machine(&self) -> Option<(&Program, &Machine)> {
        if let SystemKind::Machine(program, machine) = self.kind() { Some((program, machine)) } else { None }
    }

    pub fn circuit(&self) -> Option<&Arc<Circuit>> {
        if let SystemKind::Circuit(circuit) = self.kind() { Some(circuit) } else { None }
    }

    /// The program that this part runs as, whatever its kind.
    pub fn code(&self) -> Option<&Arc<Program>> {
        match self.kind() {
            SystemKind::Program(program) | SystemKind::Machine(program, _) | SystemKind::Network(program, _) => {
                Some(program)
            }
            _ => None,
        }
    }

    pub fn is_network(&self) -> bool {
        matches!(self.kind(), SystemKind::Network(..))
    }
}
