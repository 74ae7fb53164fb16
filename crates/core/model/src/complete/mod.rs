//! A policy with `termination: sensitive` as an inclusion between finite words.
//!
//! A word of the policy's question gets one more letter, which says how the trace goes on: in any way, by ending, or by
//! neither ending nor showing anything more. The first is the policy itself. It also covers the runs that go on for ever
//! in sight, by König's lemma: if every beginning of an infinite word has a cover story, so has the word.

mod unfolded;

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};

pub use self::unfolded::{Arc, Unfolded};
use crate::runs::Hangs;
use crate::{Automaton, Edge, Events, Graph, Halt, Policy, State, System, SystemKind};

/// How a trace goes on. Their letters come after those of the question.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    Any,
    /// In a final state.
    Ends,
    /// It is stuck outside the final states, hangs, or takes unseen steps for ever.
    FallsSilent,
}

const SEQUELS: [Sequel; 3] = [Sequel::Any, Sequel::Ends, Sequel::FallsSilent];

/// The states in which a run can stay for ever without ending: it is stuck there, or a program hangs.
pub fn stalls(
    system: &System,
    graph: &Graph,
    state: impl Fn(u32) -> State,
    budget: &Budget,
) -> Result<FixedBitSet, Halt> {
    let (mut hangs, mut stalls) = (Hangs::of(system, budget), FixedBitSet::with_capacity(graph.state_count()));
    for node in graph.states() {
        let is_stuck = graph.edges(node).is_empty() && !graph.is_final(node);
        stalls.set(node as usize, is_stuck || hangs.as_mut().map_or(Ok(false), |hangs| hangs.at(&state(node)))?);
    }
    Ok(stalls)
}

pub struct Translation {
    /// The policy's left automaton, without the sequels.
    pub left: Unfolded,
    /// The policy holds if the first is included in the second. The n-th letter is called `n`.
    pub sides: [std::sync::Arc<Automaton>; 2],
    first_sequel: u32,
}

impl Translation {
    /// For the policy's system as a graph, with its [`stalls`]. With `has_names`, states are named after those of the graph, so that a
    /// certificate does not depend on the order in which they are met.
    pub fn new(
        policy: &Policy,
        (system, events, stalls): (&Graph, &Events, &FixedBitSet),
        has_names: bool,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let (question, first_sequel) = (policy.question(events, true), 2 * events.count() as u32);
        let left = Unfolded::new(system, &question, question.left, question.guard.as_ref(), budget)?;
        let right = Unfolded::new(system, &question, question.right, None, budget)?;
        let mut letters = Events::default();
        (1..first_sequel + SEQUELS.len() as u32).for_each(|letter| _ = letters.intern(&letter.to_string()));
        let side = |unfolded: &Unfolded| {
            let nodes = 0..unfolded.arcs.len() as u32;
            let names = has_names.then(|| nodes.map(|node| unfolded.name(node)).chain(["end".into()]).collect());
            Ok(Automaton::new(with_sequels(unfolded, system, stalls, first_sequel, budget)?, letters.clone(), names)
                .into())
        };
        let sides: [std::sync::Arc<Automaton>; 2] = [side(&left)?, side(&right)?];
        Ok(Self { left, sides, first_sequel })
    }

    /// How a trace goes on whose word ends with this letter.
    pub fn sequel(&self, letter: u32) -> Sequel {
        SEQUELS[(letter - self.first_sequel) as usize]
    }

    pub fn systems(&self) -> [System; 2] {
        self.sides.clone().map(|side| System::new("", SystemKind::Automaton(side)))
    }
}

/// The automaton whose words end with the letter of a sequel, in its last state.
fn with_sequels(
    unfolded: &Unfolded,
    system: &Graph,
    stalls: &FixedBitSet,
    first: u32,
    budget: &Budget,
) -> Result<Graph, Stop> {
    let (end, mut last_steps) = (unfolded.arcs.len() as u32, Vec::new());
    let recurring = unfolded.recurring(budget)?;
    for (label, sequel) in (first..).zip(SEQUELS) {
        let has_it = |node: &u32| match sequel {
            Sequel::Any => true,
            Sequel::Ends => system.is_final(unfolded.state(*node)),
            Sequel::FallsSilent => stalls[unfolded.state(*node) as usize] || recurring[*node as usize].is_some(),
        };
        let nodes = unfolded.accepting.ones().map(|node| node as u32);
        last_steps.extend(nodes.filter(has_it).map(|node| (node, Edge { label, target: end })));
    }
    let steps = unfolded.transitions().map(|(node, arc)| (node, Edge { label: arc.letter, target: arc.target }));
    let mut finals = FixedBitSet::new();
    finals.grow_and_insert(end as usize);
    Ok(Graph::from_transitions(steps.chain(last_steps.iter().copied()), unfolded.initial.clone(), finals))
}

impl crate::Policy {
    /// An `.aut` file has no final states, so all count as final. This is the other reading, in which a run ends only
    /// where it has no step, if that differs.
    pub fn ending_at_dead_ends(&self) -> Option<Self> {
        let system = self.system.with_parts(&mut |part| {
            let automaton = part.automaton().filter(|it| it.names.is_none() && !it.is_generated)?;
            let mut graph = Graph::clone(&automaton.graph);
            graph.finals.clear();
            graph.finals.extend(
                automaton.graph.states().filter(|it| automaton.graph.edges(*it).is_empty()).map(|it| it as usize),
            );
            graph.finals.minimum()?;
            Some(part.rewritten(SystemKind::Automaton(Automaton { graph: graph.into(), ..automaton.clone() }.into())))
        })?;
        Some(Self { system, ..self.clone() })
    }
}
