//! The plain interpreter: what each kind of system means as an event system, written for trust and not for speed.
//!
//! It numbers states and events as it meets them, and remembers the steps of each state.

mod operators;
mod program;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;

use crate::program::Location;
use crate::subsystem::Tried;
use crate::{
    Automaton, Edge, Events, Expr, ExprKind, Halt, Numbered, State, System, SystemKind, Valuation, Value, VarId,
    evaluate,
};

/// A program's state: where it is, and its live variables.
type Paused = (Location, Vec<Value>);

pub struct Interpreter {
    system: System,
    budget: Budget,
    events: Events,
    /// One for each system that this one is built from.
    inner: Vec<Interpreter>,
    paused: Numbered<Paused>,
    /// The tuples or sets of inner states.
    compound: Numbered<Vec<u32>>,
    known: FxHashMap<u32, (Vec<Edge>, bool)>,
}

impl Interpreter {
    pub fn new(system: &System, budget: &Budget) -> Self {
        Self {
            system: system.clone(),
            budget: budget.clone(),
            events: system.events().clone(),
            inner: system.operands().iter().map(|system| Self::new(system, budget)).collect(),
            paused: Numbered::default(),
            compound: Numbered::default(),
            known: FxHashMap::default(),
        }
    }

    /// An interpreter for the runs of the same system that choose among these values.
    pub fn trying(&self, tried: &[Tried]) -> Self {
        Self::new(&self.system.trying(tried), &self.budget)
    }

    /// The declared events, and the unlisted ones that were met so far.
    pub fn events(&self) -> &Events {
        &self.events
    }

    pub fn initial(&mut self) -> Result<Vec<u32>, Halt> {
        match self.system.clone().kind() {
            SystemKind::Automaton(automaton) => Ok(automaton.graph.initial.clone()),
            SystemKind::Circuit(_) => Err(Halt::Unsupported("a circuit has no events".into())),
            SystemKind::Program(program) | SystemKind::Machine(program, _) | SystemKind::Network(program, _) => {
                Ok(self.run(program, program.entry())?.0.iter().map(|edge| edge.target).collect())
            }
            SystemKind::Parallel(_) => {
                let choices = self.inner.iter_mut().map(Self::initial).collect::<Result<Vec<_>, _>>()?;
                self.tuples(&choices)
            }
            SystemKind::Watch(_) => {
                let [system, watcher] = &mut self.inner[..] else { unreachable!("a pair") };
                let followed = watcher.inner[0].initial()?;
                let choices = [system.initial()?, vec![watcher.closed_set(followed)?]];
                self.tuples(&choices)
            }
            SystemKind::Hide(..) => self.inner[0].initial(),
            SystemKind::Determinize(_) => {
                let initial = self.inner[0].initial()?;
                Ok(if initial.is_empty() { Vec::new() } else { vec![self.closed_set(initial)?] })
            }
            SystemKind::Restart(_, formula) => {
                let mut initial = Vec::new();
                for state in self.inner[0].all_states()? {
                    initial.extend(self.inner[0].satisfies(state, formula)?.then_some(state));
                }
                Ok(initial)
            }
        }
    }

    fn all_states(&mut self) -> Result<Vec<u32>, Halt> {
        match self.system.clone().kind() {
            SystemKind::Automaton(automaton) => Ok(automaton.graph.states().collect()),
            SystemKind::Parallel(_) => {
                let choices = self.inner.iter_mut().map(Self::all_states).collect::<Result<Vec<_>, _>>()?;
                self.tuples(&choices)
            }
            SystemKind::Hide(..) | SystemKind::Restart(..) => self.inner[0].all_states(),
            SystemKind::Program(_)
            | SystemKind::Machine(..)
            | SystemKind::Network(..)
            | SystemKind::Circuit(_)
            | SystemKind::Determinize(_)
            | SystemKind::Watch(_) => {
                let initial = self.initial()?;
                self.reach(initial, |_| true)
            }
        }
    }

    /// The states that `from` leads to by events that pass `allowed`, which is given their labels.
    pub fn reach(&mut self, from: Vec<u32>, allowed: impl Fn(&str) -> bool) -> Result<Vec<u32>, Halt> {
        let mut found: Numbered<u32> = from.into_iter().collect();
        let mut verdicts = FxHashMap::default();
        let mut next = 0;
        while let Some(&state) = found.get_index(next) {
            self.expand(state)?;
            let is_allowed =
                |edge: &&Edge| *verdicts.entry(edge.label).or_insert_with(|| allowed(self.events.label(edge.label)));
            found.extend(self.known_edges(state).iter().filter(is_allowed).map(|edge| edge.target));
            next += 1;
        }
        Ok(found.into_iter().collect())
    }

    /// The states that one event leads to from any of `from`, with repetitions.
    pub fn after(&mut self, from: &[u32], label: &str) -> Result<Vec<u32>, Halt> {
        from.iter().try_for_each(|state| self.expand(*state))?;
        let Some(event) = self.events.find(label) else { return Ok(Vec::new()) };
        let on_event = from.iter().map(|state| self.known_edges(*state)).flat_map(|edges| {
            edges[edges.partition_point(|edge| edge.label < event)..].iter().take_while(|edge| edge.label == event)
        });
        Ok(on_event.map(|edge| edge.target).collect())
    }

    /// The steps of a state, sorted by their labels, which are numbers in [`Self::events`].
    pub fn edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        self.expand(state)?;
        Ok(self.known_edges(state))
    }

    pub fn is_final(&mut self, state: u32) -> Result<bool, Halt> {
        self.expand(state)?;
        Ok(self.known_final(state))
    }

    pub fn satisfies(&mut self, state: u32, formula: &Expr) -> Result<bool, Halt> {
        self.budget.check()?;
        if formula.contains(|kind| matches!(kind, ExprKind::Final { .. } | ExprKind::Ended { .. })) {
            self.expand(state)?;
        }
        Ok(evaluate(formula, &self.valuation(state))?.as_bool())
    }

    /// What formulas read of a state. [`Self::edges`] must have been asked for it.
    pub fn valuation(&self, state: u32) -> impl Valuation {
        Reading(self, state)
    }

    pub fn state(&self, state: u32) -> State {
        let inner = || self.compound[state as usize].iter();
        match self.system.kind() {
            SystemKind::Automaton(automaton) => automaton.state(state),
            SystemKind::Circuit(_) => unreachable!("it has no initial state here"),
            SystemKind::Program(_) | SystemKind::Machine(..) | SystemKind::Network(..) => {
                let (at, values) = self.paused[state as usize].clone();
                State::Program { at, values }
            }
            SystemKind::Parallel(_) | SystemKind::Watch(_) => {
                State::Tuple(inner().zip(&self.inner).map(|(s, member)| member.state(*s)).collect())
            }
            SystemKind::Hide(..) | SystemKind::Restart(..) => self.inner[0].state(state),
            SystemKind::Determinize(_) => State::Set { one_of: inner().map(|s| self.inner[0].state(*s)).collect() },
        }
    }

    /// The number of a state, reachable or not, if it has the right shape for this system.
    pub fn find(&mut self, state: &State) -> Option<u32> {
        match (self.system.clone().kind(), state) {
            (SystemKind::Hide(..) | SystemKind::Restart(..), _) => self.inner[0].find(state),
            (SystemKind::Automaton(automaton), State::Named(name)) => automaton.find_state(name),
            (SystemKind::Automaton(automaton), State::Numbered(node)) => {
                (automaton.names.is_none() && automaton.graph.states().contains(node)).then_some(*node)
            }
            (_, State::Program { at, values })
                if let Some(program) = self.system.code()
                    && *at < program.instructions.len() =>
            {
                let typed = program.live(*at).zip(values).all(|(id, value)| program.variables[id].ty.contains(value));
                (typed && program.live(*at).count() == values.len())
                    .then(|| self.paused.insert_full((*at, values.clone())).0 as u32)
            }
            (SystemKind::Parallel(_) | SystemKind::Watch(_), State::Tuple(states))
                if states.len() == self.inner.len() =>
            {
                let tuple =
                    self.inner.iter_mut().zip(states).map(|(member, s)| member.find(s)).collect::<Option<_>>()?;
                Some(self.compound.insert_full(tuple).0 as u32)
            }
            (SystemKind::Determinize(_), State::Set { one_of }) => {
                let set: BTreeSet<u32> = one_of.iter().map(|state| self.inner[0].find(state)).collect::<Option<_>>()?;
                Some(self.compound.insert_full(set.into_iter().collect()).0 as u32)
            }
            _ => None,
        }
    }

    fn automaton(&self) -> Option<&Arc<Automaton>> {
        if let SystemKind::Automaton(automaton) = self.system.kind() { Some(automaton) } else { None }
    }

    fn known_edges(&self, state: u32) -> &[Edge] {
        self.automaton().map_or_else(|| &self.known[&state].0[..], |automaton| automaton.graph.edges(state))
    }

    fn known_final(&self, state: u32) -> bool {
        self.automaton().map_or_else(|| self.known[&state].1, |automaton| automaton.graph.is_final(state))
    }

    fn expand(&mut self, state: u32) -> Result<(), Halt> {
        self.budget.check()?;
        if self.automaton().is_some() || self.known.contains_key(&state) {
            return Ok(());
        }
        let (mut edges, is_final) = match self.system.clone().kind() {
            SystemKind::Automaton(_) => unreachable!("its edges are known"),
            SystemKind::Circuit(_) => unreachable!("it has no initial state here"),
            SystemKind::Program(program) | SystemKind::Machine(program, _) | SystemKind::Network(program, _) => {
                let (location, values) = &self.paused[state as usize];
                self.run(program, program.configuration(*location, values))?
            }
            SystemKind::Parallel(members) => self.synchronize(members, state)?,
            SystemKind::Hide(_, hidden) => self.relabel(state, |label| hidden.contains(label))?,
            SystemKind::Restart(..) => self.relabel(state, |_| false)?,
            SystemKind::Determinize(_) => self.subset_steps(state)?,
            SystemKind::Watch(_) => self.follow(state)?,
        };
        edges.sort_by_key(|edge| edge.label);
        self.known.insert(state, (edges, is_final));
        Ok(())
    }

    /// The interpreter of one of [`System::parts`], and the state that it is in.
    fn part(&self, state: u32, mut part: usize) -> (&Self, u32) {
        match self.system.kind() {
            SystemKind::Hide(..) | SystemKind::Restart(..) => self.inner[0].part(state, part),
            SystemKind::Parallel(_) | SystemKind::Watch(_) => {
                for (member, &state) in self.inner.iter().zip(&self.compound[state as usize]) {
                    match part.checked_sub(member.system.part_count()) {
                        Some(rest) => part = rest,
                        None => return member.part(state, part),
                    }
                }
                unreachable!("formulas name parts that exist")
            }
            _ => (self, state),
        }
    }
}

struct Reading<'a>(&'a Interpreter, u32);

impl Valuation for Reading<'_> {
    fn variable(&self, part: usize, variable: VarId) -> Value {
        let (program, state) = self.0.part(self.1, part);
        program.paused[state as usize].1[variable].clone()
    }

    fn node(&self, part: usize) -> u32 {
        self.0.part(self.1, part).1
    }

    fn is_final(&self, part: usize) -> bool {
        let (system, state) = self.0.part(self.1, part);
        system.known_final(state)
    }

    fn has_ended(&self, _: usize) -> bool {
        self.0.known_edges(self.1).is_empty()
    }
}
