//! The plain interpreter: what each kind of system means as an event system, written for trust and not for speed.
//!
//! It numbers states and events as it meets them, and remembers the steps of each state.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::Budget;

use crate::program::{Configuration, Instruction, Location};
use crate::{
    Automaton, Edge, Events, Expr, Halt, Numbered, Program, SILENT, State, System, SystemKind, Valuation, Value, VarId,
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
        let inner = match system.kind() {
            SystemKind::Automaton(_) | SystemKind::Program(_) => &[],
            SystemKind::Parallel(members) => &members[..],
            SystemKind::Watch(pair) => pair,
            SystemKind::Hide(system, _) | SystemKind::Determinize(system) | SystemKind::Restart(system, _) => {
                std::slice::from_ref(system)
            }
        };
        Self {
            system: system.clone(),
            budget: budget.clone(),
            events: system.events().clone(),
            inner: inner.iter().map(|system| Self::new(system, budget)).collect(),
            paused: Numbered::default(),
            compound: Numbered::default(),
            known: FxHashMap::default(),
        }
    }

    /// The declared events, and the unlisted ones that were met so far.
    pub fn events(&self) -> &Events {
        &self.events
    }

    pub fn initial(&mut self) -> Result<Vec<u32>, Halt> {
        match self.system.clone().kind() {
            SystemKind::Automaton(automaton) => Ok(automaton.graph.initial.clone()),
            SystemKind::Program(program) => {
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
            SystemKind::Program(_) | SystemKind::Determinize(_) | SystemKind::Watch(_) => {
                let initial = self.initial()?;
                self.reach(initial, |_| true)
            }
        }
    }

    /// The states that `from` leads to by events that pass `allowed`, which is given their labels.
    pub fn reach(&mut self, from: Vec<u32>, allowed: impl Fn(&str) -> bool) -> Result<Vec<u32>, Halt> {
        let mut found: Numbered<u32> = from.into_iter().collect();
        let mut verdicts: Vec<bool> = Vec::new();
        let mut next = 0;
        while let Some(&state) = found.get_index(next) {
            self.expand(state)?;
            verdicts
                .extend((verdicts.len()..self.events.count()).map(|event| allowed(self.events.label(event as u32))));
            found.extend(self.known_edges(state).iter().filter(|e| verdicts[e.label as usize]).map(|edge| edge.target));
            next += 1;
        }
        Ok(found.into_iter().collect())
    }

    /// The states that one event leads to from any of `from`, with repetitions.
    pub fn after(&mut self, from: &[u32], label: &str) -> Result<Vec<u32>, Halt> {
        from.iter().try_for_each(|state| self.expand(*state))?;
        let event = self.events.find(label);
        let edges = from.iter().flat_map(|state| self.known_edges(*state));
        Ok(edges.filter(|edge| Some(edge.label) == event).map(|edge| edge.target).collect())
    }

    /// The steps of a state. Their labels are numbers in [`Self::events`].
    pub fn edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        self.expand(state)?;
        Ok(self.known_edges(state))
    }

    pub fn is_final(&mut self, state: u32) -> Result<bool, Halt> {
        self.expand(state)?;
        Ok(self.known_final(state))
    }

    pub fn satisfies(&mut self, state: u32, formula: &Expr) -> Result<bool, Halt> {
        self.expand(state)?;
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
            SystemKind::Program(_) => {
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
            (SystemKind::Program(program), State::Program { at, values }) if *at < program.instructions.len() => {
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
        let steps = match self.system.clone().kind() {
            SystemKind::Automaton(_) => unreachable!("its edges are known"),
            SystemKind::Program(program) => {
                let (location, values) = &self.paused[state as usize];
                self.run(program, program.configuration(*location, values))?
            }
            SystemKind::Parallel(members) => self.synchronize(members, state)?,
            SystemKind::Hide(_, hidden) => self.relabel(state, |label| hidden.contains(label))?,
            SystemKind::Restart(..) => self.relabel(state, |_| false)?,
            SystemKind::Determinize(_) => self.subset_steps(state)?,
            SystemKind::Watch(_) => self.follow(state)?,
        };
        self.known.insert(state, steps);
        Ok(())
    }

    /// All that a program can do up to and including its next event, and whether it can end instead.
    fn run(&mut self, program: &Program, from: Configuration) -> Result<(Vec<Edge>, bool), Halt> {
        let pause = |c: &Configuration| (c.location, program.live(c.location).map(|id| c.values[id].clone()).collect());
        let (mut edges, mut ends) = (Numbered::default(), false);
        let mut seen = FxHashSet::<Paused>::default();
        let mut pending = vec![from];
        while let Some(mut current) = pending.pop() {
            self.budget.check()?;
            let location = current.location;
            let instruction = &program.instructions[location];
            // Every cycle has a jump backwards, so it is enough to remember those and the choices.
            let mut is_new = |configuration: &Configuration| seen.insert(pause(configuration));
            let choices: Box<dyn Iterator<Item = Value>> = match instruction {
                Instruction::End => {
                    ends = true;
                    continue;
                }
                Instruction::Havoc { .. } | Instruction::Choose(_) if !is_new(&current) => continue,
                Instruction::Havoc { target, .. } => {
                    program.choices(location)?;
                    Box::new(target.ty.values().into_iter().flatten())
                }
                Instruction::Choose(branches) => Box::new((0..branches.len()).map(Value::int)),
                _ => {
                    let event = match instruction {
                        Instruction::Emit { event, values, .. } => {
                            Some(self.events.intern(&program.emitted(*event, values, &current.values)?))
                        }
                        Instruction::Start { .. } => Some(SILENT),
                        _ => None,
                    };
                    if !program.step(&mut current, None)? {
                        continue;
                    }
                    let chooses = matches!(
                        program.instructions[current.location],
                        Instruction::Havoc { .. } | Instruction::Choose(_)
                    );
                    if let Some(label) = event {
                        edges.insert(Edge { label, target: self.paused.insert_full(pause(&current)).0 as u32 });
                    } else if current.location > location || chooses || is_new(&current) {
                        pending.push(current);
                    }
                    continue;
                }
            };
            for choice in choices {
                self.budget.check()?;
                let mut next = current.clone();
                program.step(&mut next, Some(&choice))?;
                pending.push(next);
            }
        }
        Ok((edges.into_iter().collect(), ends))
    }

    fn tuples(&mut self, choices: &[Vec<u32>]) -> Result<Vec<u32>, Halt> {
        let mut tuples = vec![Vec::with_capacity(choices.len())];
        for options in choices {
            let Some((last, others)) = options.split_last() else { return Ok(Vec::new()) };
            for index in 0..tuples.len() {
                self.budget.check()?;
                others.iter().for_each(|option| tuples.push([&tuples[index][..], &[*option]].concat()));
                tuples[index].push(*last);
            }
        }
        Ok(tuples.into_iter().map(|tuple| self.compound.insert_full(tuple).0 as u32).collect())
    }

    fn synchronize(&mut self, members: &[System], state: u32) -> Result<(Vec<Edge>, bool), Halt> {
        let tuple = self.compound[state as usize].clone();
        let (mut edges, mut offered, mut is_final) = (Vec::new(), Numbered::default(), true);
        for (index, member) in self.inner.iter_mut().enumerate() {
            is_final &= member.is_final(tuple[index])?;
            for edge in member.known_edges(tuple[index]) {
                if edge.label == SILENT {
                    let mut next = tuple.clone();
                    next[index] = edge.target;
                    edges.push(Edge { label: SILENT, target: self.compound.insert_full(next).0 as u32 });
                } else {
                    offered.insert(member.events.label(edge.label).clone());
                }
            }
        }
        for label in offered {
            let mut choices = Vec::new();
            for ((member, system), &state) in self.inner.iter_mut().zip(members).zip(&tuple) {
                choices.push(if system.has_event(&label) { member.after(&[state], &label)? } else { vec![state] });
            }
            let label = self.events.intern(&label);
            edges.extend(self.tuples(&choices)?.into_iter().map(|target| Edge { label, target }));
        }
        Ok((edges, is_final))
    }

    fn follow(&mut self, state: u32) -> Result<(Vec<Edge>, bool), Halt> {
        let [system, watcher] = &mut self.inner[..] else { unreachable!("a pair") };
        let [own, watching] = self.compound[state as usize][..] else { unreachable!("a pair") };
        let is_final = system.is_final(own)? & watcher.is_final(watching)?;
        let lost = watcher.closed_set(Vec::new())?;
        let mut edges = Vec::new();
        for edge in system.known_edges(own) {
            let label = system.events.label(edge.label);
            let next = if edge.label == SILENT { Some(watching) } else { watcher.after(&[watching], label)?.pop() };
            let target = self.compound.insert_full(vec![edge.target, next.unwrap_or(lost)]).0 as u32;
            edges.push(Edge { label: self.events.intern(label), target });
        }
        Ok((edges, is_final))
    }

    fn relabel(&mut self, state: u32, is_hidden: impl Fn(&str) -> bool) -> Result<(Vec<Edge>, bool), Halt> {
        let inner = &mut self.inner[0];
        let is_final = inner.is_final(state)?;
        let edges = inner.known_edges(state).iter().map(|edge| {
            let label = inner.events.label(edge.label);
            Edge { label: if is_hidden(label) { SILENT } else { self.events.intern(label) }, ..*edge }
        });
        Ok((edges.collect(), is_final))
    }

    fn subset_steps(&mut self, state: u32) -> Result<(Vec<Edge>, bool), Halt> {
        let set = self.compound[state as usize].clone();
        let (mut offered, mut is_final) = (BTreeSet::new(), false);
        for &member in &set {
            is_final |= self.inner[0].is_final(member)?;
            offered.extend(self.inner[0].known_edges(member).iter().map(|edge| edge.label));
        }
        let mut edges = Vec::new();
        for event in offered.into_iter().filter(|event| *event != SILENT) {
            let label = self.inner[0].events.label(event).clone();
            let next = self.inner[0].after(&set, &label)?;
            edges.push(Edge { label: self.events.intern(&label), target: self.closed_set(next)? });
        }
        Ok((edges, is_final))
    }

    fn closed_set(&mut self, states: Vec<u32>) -> Result<u32, Halt> {
        let mut set = self.inner[0].reach(states, |label| label == crate::TAU)?;
        set.sort_unstable();
        Ok(self.compound.insert_full(set).0 as u32)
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
}
