//! Follows one observation through the question of an opacity property, to tell whether it reveals the secret.
//!
//! This generalises the monitor of Dubreil, Jéron and Marchand from the current state to every notion. Each moment of
//! the observation raises a *doubt*: the runs that had the secret then, and those that did not. A doubt is resolved
//! against the system when only the former are left.

use crate::Reading;
use twinproof_budget::Budget;
use twinproof_checker::leak::Revelation;
use twinproof_explicit::{Equivalence, SetId, Subsets, Unfolding, reduce};
use twinproof_model::{Automaton, Edge, Events, Graph, GraphBuilder, Halt, Numbered, Opacity, Property};

use crate::opacity::observed::membership;

/// The states of the question's left automaton and of its right one, after the same word.
type Sides = [SetId; 2];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Doubt {
    mark: u32,
    sides: Sides,
    /// How many events have been seen since. Without a bound on the delay, it stops at 1.
    age: u32,
}

/// All that matters of an observation for what its continuations reveal.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Situation {
    unmarked: Sides,
    doubts: Vec<Doubt>,
}

impl Situation {
    /// About how many words it takes.
    pub fn weight(&self) -> usize {
        16 + 2 * self.doubts.len()
    }
}

pub struct Suspicion {
    pub reading: Reading,
    pub subsets: Subsets,
    /// The events of the system. In a word, the letters from there on are events after the mark, and then marks.
    event_count: u32,
    budget: Budget,
}

impl Suspicion {
    pub fn new(opacity: &Opacity, budget: &Budget) -> Result<Self, Halt> {
        let reading = Reading::new(&Property::Opacity(opacity.clone()), budget)?;
        let event_count = reading.spaces[0].events().count() as u32;
        Ok(Self { reading, subsets: Subsets::default(), event_count, budget: budget.clone() })
    }

    pub fn start(&mut self) -> Result<Situation, Halt> {
        let starts = self.reading.all_starts()?;
        let [left, right] = [0, 1].map(|side| self.subsets.close(&mut self.reading, &starts[side], &self.budget));
        self.settle([left?, right?], Vec::new())
    }

    pub fn after(&mut self, situation: &Situation, event: u32) -> Result<Situation, Halt> {
        let delay = self.reading.question.allowance.as_ref().map(|allowance| allowance.most);
        let mut doubts = Vec::new();
        for doubt in situation.doubts.iter().filter(|doubt| Some(doubt.age) != delay) {
            let age = if delay.is_some() { doubt.age + 1 } else { 1 };
            doubts.push(Doubt { sides: self.step(doubt.sides, self.event_count + event)?, age, ..*doubt });
        }
        let unmarked = self.step(situation.unmarked, event)?;
        self.settle(unmarked, doubts)
    }

    fn step(&mut self, sides: Sides, letter: u32) -> Result<Sides, Halt> {
        let [left, right] = sides.map(|set| self.subsets.successor(&mut self.reading, set, letter, &self.budget));
        Ok([left?, right?])
    }

    /// Raises the doubts of this moment, and drops those that can reveal nothing or nothing new.
    fn settle(&mut self, unmarked: Sides, mut doubts: Vec<Doubt>) -> Result<Situation, Halt> {
        for mark in [0, 1] {
            doubts.push(Doubt { mark, sides: self.step(unmarked, 2 * self.event_count + mark)?, age: 0 });
        }
        doubts.retain(|Doubt { sides: [left, right], .. }| {
            !self.subsets.members(*left).all(|state| self.subsets.contains(*right, state))
        });
        doubts.sort_unstable();
        doubts.dedup_by_key(|doubt| (doubt.mark, doubt.sides));
        Ok(Situation { unmarked, doubts })
    }

    /// The most recent thing that is revealed.
    pub fn revelation(&self, situation: &Situation) -> Option<Revelation> {
        let is_resolved = |doubt: &&Doubt| doubt.sides.map(|set| self.subsets.is_final(set)) == [true, false];
        let doubt = situation.doubts.iter().filter(is_resolved).min_by_key(|doubt| (doubt.age, doubt.mark))?;
        let is_exact = doubt.age == 0 || self.reading.question.allowance.is_some();
        Some(Revelation { was_secret: doubt.mark == 0, events_ago: is_exact.then_some(doubt.age.into()) })
    }

    /// Forgets every set but those of one situation, which is renumbered.
    pub fn keep_only(&mut self, situation: &mut Situation) -> Result<(), Halt> {
        let old = std::mem::take(&mut self.subsets);
        for set in situation.doubts.iter_mut().flat_map(|doubt| &mut doubt.sides).chain(&mut situation.unmarked) {
            *set = self.subsets.close(&mut self.reading, &old.members(*set).collect::<Vec<_>>(), &self.budget)?;
        }
        Ok(())
    }
}

/// The minimal deterministic automaton that accepts exactly the observations that reveal the secret. It has no step to
/// where nothing can be revealed any more, so for an opaque system it is one state without steps.
pub fn revealing_observations(opacity: &Opacity, budget: &Budget) -> Result<Automaton, Halt> {
    let mut suspicion = Suspicion::new(opacity, budget)?;
    let own = suspicion.reading.spaces[0].events();
    let is_seen = membership(own, &opacity.observable);
    let seen: Vec<u32> = (0..own.count() as u32).filter(|event| is_seen[*event as usize]).collect();
    let events: Events = seen.iter().map(|event| own.label(*event)).collect();

    let (mut situations, mut builder) = (Numbered::from_iter([suspicion.start()?]), GraphBuilder::default());
    while let Some(situation) = situations.get_index(builder.closed().state_count()).cloned() {
        for (label, event) in (1..).zip(&seen) {
            budget.check()?;
            let next = suspicion.after(&situation, *event)?;
            if suspicion.subsets.size(next.unmarked[0]) > 0 || !next.doubts.is_empty() {
                builder.push(label, situations.insert_full(next).0 as u32);
            }
        }
        builder.close_state(suspicion.revelation(&situation).is_some())?;
    }
    let whole = builder.finish(vec![0]);
    let reversed = whole.transitions().map(|(source, edge)| (edge.target, Edge { target: source, ..edge }));
    let reversed = Graph::from_transitions(reversed, Vec::new(), whole.finals.clone());
    let is_useful = reversed.reachable(&whole.finals.ones().map(|state| state as u32).collect::<Vec<_>>());
    let useful = whole.transitions().filter(|(_, edge)| is_useful[edge.target as usize]);
    let minimal =
        reduce(&Graph::from_transitions(useful, vec![0], whole.finals.clone()), Equivalence::Strong, true, budget)?
            .graph;
    // That leaves one state for all that were cut off, which unfolding drops.
    let mut unfolding = Unfolding::new(&minimal.initial);
    unfolding.advance(&mut &minimal, u64::MAX, budget)?;
    let mut graph = unfolding.finish().0;
    graph.initial = vec![0];
    Ok(Automaton::new(graph, events, None))
}
