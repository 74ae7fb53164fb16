//! The automata of a question as one lazy graph. A state is `system state * phases + phase`.

use std::sync::Arc;

use twinproof_budget::{Budget, Stop};
use twinproof_explicit::{Path, Space, Steps, entry};
use twinproof_model::question::{Facts, Phase, Question, When};
use twinproof_model::{Edge, Events, Graph, Halt, MAX_INDEX, Property, Run, SILENT};

#[derive(Clone)]
pub struct Reading {
    pub question: Arc<Question>,
    pub spaces: Vec<Space>,
    /// By state of the system, once it is known.
    is_secret: Vec<Option<bool>>,
    /// By phase.
    can_be_silent: Vec<bool>,
    edges: Vec<Edge>,
}

impl Reading {
    /// Explores the parts of a property's [`Property::inclusion_systems`], and reads its question without a guard.
    pub fn new(property: &Property, budget: &Budget) -> Result<Self, Halt> {
        let systems = property.inclusion_systems().expect("the property translates to an inclusion");
        let spaces = systems.iter().map(|system| Space::new(system, budget)).collect::<Result<_, _>>()?;
        Ok(Self::of(property, spaces, false))
    }

    /// The same systems under the question with or without its guard.
    pub fn with_guard(self, property: &Property, guarded: bool) -> Self {
        Self::of(property, self.spaces, guarded)
    }

    fn of(property: &Property, spaces: Vec<Space>, guarded: bool) -> Self {
        let question = property.question(&spaces.iter().map(Space::events).collect::<Vec<&Events>>(), guarded);
        let can_be_silent = |phase: &Phase| {
            let has_silent_event = spaces[phase.system].explored().is_none_or(|graph| graph.has_silent_edges());
            let moves = phase.moves.iter().skip(usize::from(!has_silent_event)).flatten().flatten();
            moves.chain(phase.jumps.iter().map(|jump| &jump.to)).any(|to| to.letter == SILENT)
        };
        let can_be_silent = question.phases.iter().map(can_be_silent).collect();
        Self { question: Arc::new(question), spaces, is_secret: Vec::new(), can_be_silent, edges: Vec::new() }
    }

    /// The initial states of the left automaton, the right one and the guard, if there is one.
    pub fn all_starts(&self) -> Result<Vec<Vec<u32>>, Stop> {
        self.question.starts().into_iter().map(|phase| self.starts(phase)).collect()
    }

    /// The state of the system, and the phase.
    #[inline]
    pub fn split(&self, state: u32) -> (u32, u32) {
        let count = self.question.phases.len() as u32;
        (state / count, state % count)
    }

    /// The initial states of the automaton that starts in a phase.
    pub fn starts(&self, phase: u32) -> Result<Vec<u32>, Stop> {
        let initial = self.spaces[self.question.phases[phase as usize].system].initial();
        let joined = |state: &u32| *state as usize * self.question.phases.len() + phase as usize;
        initial
            .iter()
            .map(|state| Some(joined(state)).filter(|n| *n < MAX_INDEX).map(|n| n as u32).ok_or(Stop::Capacity))
            .collect()
    }

    #[inline]
    pub(crate) fn facts(&mut self, state: u32, phase: u32) -> Result<Facts, Halt> {
        let phase = &self.question.phases[phase as usize];
        let space = &mut self.spaces[phase.system];
        let is_secret = match &self.question.secret {
            None => false,
            Some(secret) => match entry(&mut self.is_secret, state, None) {
                Some(known) => *known,
                unknown => *unknown.insert(space.satisfies(state, secret)?),
            },
        };
        let asks_if_final = phase.accepts == When::Final || phase.jumps.iter().any(|jump| jump.when == When::Final);
        Ok(Facts { is_final: asks_if_final && space.is_final(state)?, is_secret })
    }

    /// The same for a state of this graph whose facts have been asked for.
    #[inline]
    pub(crate) fn known_facts(&self, state: u32, graph: &Graph) -> Facts {
        Facts { is_final: graph.is_final(state), is_secret: self.is_secret.get(state as usize) == Some(&Some(true)) }
    }

    #[inline]
    pub(crate) fn can_be_silent(&self, state: u32) -> bool {
        self.can_be_silent[self.split(state).1 as usize]
    }

    /// The run that a path reads, and how many steps it has taken on leaving its first phase by the letter `mark` or a
    /// later one, if it does.
    pub fn run(&mut self, path: &Path, mark: u32) -> Result<(Run, Option<usize>), Halt> {
        let (start, first_phase) = self.split(path.start);
        let system = self.question.phases[first_phase as usize].system;
        let (mut steps, mut marked) = (Vec::new(), None);
        for (source, edge) in path.transitions() {
            let ((from, phase), to) = (self.split(source), self.split(edge.target));
            let facts = self.facts(from, phase)?;
            let phase = &self.question.phases[phase as usize];
            let space = &mut self.spaces[system];
            let mut read = None;
            phase.steps(from, facts, space.edges(from)?, |step, target, event| {
                if step.letter == edge.label && (target, step.phase) == to {
                    read = read.or(event);
                }
            });
            marked = marked.or((edge.label >= mark).then_some(steps.len()));
            steps.extend(read.map(|event| space.step(event, to.0)));
        }
        Ok((Run::new(self.spaces[system].state(start), steps), marked))
    }
}

impl Steps for Reading {
    #[inline]
    fn edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        let (state, phase) = self.split(state);
        let (facts, phases) = (self.facts(state, phase)?, &self.question.phases);
        let (phase, count, mut greatest) = (&phases[phase as usize], phases.len() as u64, 0);
        self.edges.clear();
        phase.steps(state, facts, self.spaces[phase.system].edges(state)?, |to, target, _| {
            let target = u64::from(target) * count + u64::from(to.phase);
            greatest = greatest.max(target);
            self.edges.push(Edge { label: to.letter, target: target as u32 });
        });
        if greatest < MAX_INDEX as u64 { Ok(&self.edges) } else { Err(Stop::Capacity.into()) }
    }

    #[inline]
    fn silent_edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        if self.can_be_silent(state) { self.edges(state) } else { Ok(&[]) }
    }

    #[inline]
    fn is_final(&mut self, state: u32) -> Result<bool, Halt> {
        let (state, phase) = self.split(state);
        let facts = self.facts(state, phase)?;
        Ok(self.question.phases[phase as usize].is_accepting(facts))
    }

    fn may_be_silent(&self) -> bool {
        self.can_be_silent.contains(&true)
    }
}
