//! The one question to which policies, opacity and `included` translate: is every word of one automaton a word of another?
//!
//! Both automata read the runs of a system through *phases*, which turn its events into letters. A state of the
//! automata is a state of the system together with a phase. The letter [`SILENT`] is not part of a word.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::{Edge, Events, Expr, SILENT};

#[derive(Clone, Debug)]
pub struct Question {
    pub phases: Vec<Phase>,
    /// The phase in which the included automaton starts, in its system's initial states.
    pub left: u32,
    /// The same for the including one.
    pub right: u32,
    /// What [`When::Secret`] tests.
    pub secret: Option<Expr>,
    pub guard: Option<Guard>,
    pub allowance: Option<Allowance>,
}

#[derive(Clone, Debug)]
pub struct Phase {
    /// Which of the property's systems it reads.
    pub system: usize,
    /// In other states it has no steps.
    pub within: When,
    pub accepts: When,
    /// For each event of the system, the ways to read it.
    pub moves: Vec<[Option<Move>; 2]>,
    /// Steps in which the system stands still.
    pub jumps: Vec<Jump>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub letter: u32,
    pub phase: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Jump {
    pub when: When,
    pub to: Move,
}

/// A condition on the state of the system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Never,
    Always,
    Final,
    Secret,
    Public,
}

/// Only words with at most so many of these letters need to be included.
#[derive(Clone, Debug)]
pub struct Allowance {
    pub letters: Range<u32>,
    pub most: u32,
}

/// A third automaton that runs beside the left one and restricts it.
#[derive(Clone, Debug)]
pub struct Guard {
    pub start: u32,
    /// The left automaton takes these letters only together with the guard.
    pub watches: FixedBitSet,
    /// These are there for the guard alone, and turn silent.
    pub erases: FixedBitSet,
    /// After a letter from this one on, the guard is gone.
    pub ends_from: u32,
}

/// What phases may ask about a state of the system.
#[derive(Clone, Copy, Debug)]
pub struct Facts {
    pub is_final: bool,
    pub is_secret: bool,
}

impl When {
    #[inline]
    pub fn holds(self, facts: Facts) -> bool {
        match self {
            When::Never => false,
            When::Always => true,
            When::Final => facts.is_final,
            When::Secret => facts.is_secret,
            When::Public => !facts.is_secret,
        }
    }
}

impl Phase {
    pub(crate) fn new(accepts: When, moves: impl Iterator<Item = [Option<Move>; 2]>) -> Self {
        Self { system: 0, within: When::Always, accepts, moves: moves.collect(), jumps: Vec::new() }
    }

    #[inline]
    pub fn is_accepting(&self, facts: Facts) -> bool {
        self.within.holds(facts) && self.accepts.holds(facts)
    }

    /// Calls `step` for each step from `state` in this phase, with the system's next state and its event, if it moved.
    #[inline]
    pub fn steps(&self, state: u32, facts: Facts, edges: &[Edge], mut step: impl FnMut(Move, u32, Option<u32>)) {
        if !self.within.holds(facts) {
            return;
        }
        for edge in edges {
            self.moves[edge.label as usize].iter().flatten().for_each(|to| step(*to, edge.target, Some(edge.label)));
        }
        self.jumps.iter().filter(|jump| jump.when.holds(facts)).for_each(|jump| step(jump.to, state, None));
    }
}

impl Guard {
    /// Calls `step` for each step of a left state and a guard state, given their edges, with the letter, the next left
    /// state and the next guard state, if the guard stays.
    pub fn steps(&self, left: (u32, &[Edge]), guard: (u32, &[Edge]), mut step: impl FnMut(u32, u32, Option<u32>)) {
        for edge in guard.1.iter().filter(|edge| edge.label == SILENT) {
            step(SILENT, left.0, Some(edge.target));
        }
        for edge in left.1 {
            let letter = if self.erases.contains(edge.label as usize) { SILENT } else { edge.label };
            let mut take = |next| step(letter, edge.target, (edge.label < self.ends_from).then_some(next));
            if self.watches.contains(edge.label as usize) {
                guard.1.iter().filter(|other| other.label == edge.label).for_each(|other| take(other.target));
            } else {
                take(guard.0);
            }
        }
    }
}

impl Question {
    pub(crate) fn new(phases: Vec<Phase>, left: u32, right: u32) -> Self {
        Self { phases, left, right, secret: None, guard: None, allowance: None }
    }

    /// `included`, for two systems with these events. With `unfinished` traces, every trace is a word, and one that ends in
    /// a final state is another with one more letter.
    pub fn included(events: [&Events; 2], unfinished: bool) -> Self {
        let mut letters = Events::default();
        let mut phases = Vec::from([0, 1].map(|system| {
            let read =
                |label: &crate::Label| [Some(Move { letter: letters.intern(label), phase: system as u32 }), None];
            Phase { system, ..Phase::new(When::Final, events[system].labels().map(read)) }
        }));
        for system in (0..2).filter(|_| unfinished) {
            let to = Move { letter: letters.count() as u32, phase: phases.len() as u32 };
            (phases[system].accepts, phases[system].jumps) = (When::Always, vec![Jump { when: When::Final, to }]);
            phases.push(Phase { system, ..Phase::new(When::Always, events[system].labels().map(|_| [None, None])) });
        }
        Self::new(phases, 0, 1)
    }

    /// The phases in which the left automaton, the right one and the guard, if there is one, start.
    pub fn starts(&self) -> Vec<u32> {
        [self.left, self.right].into_iter().chain(self.guard.as_ref().map(|guard| guard.start)).collect()
    }
}
