//! A policy with `termination: sensitive` as an inclusion between finite words.
//!
//! A word of the policy's question gets one more letter, which says how the trace goes on: it ends, it goes on for ever
//! unseen, or it can go on for ever in sight. The last is enough by König's lemma: if every beginning of an infinite
//! word has a cover story, so has the word.

mod unfolded;

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};

pub use self::unfolded::{Arc, Forever, Unfolded};
use crate::{Automaton, Edge, Events, Graph, Policy, SILENT, System, SystemKind};

/// How a trace can go on, where `None` is not at all. Their letters come after those of the question.
const SEQUELS: [Option<Forever>; 3] = [
    None,
    Some(Forever { allows: |arc| arc.letter == SILENT, wants: |arc| arc.event.is_some_and(|event| event != SILENT) }),
    Some(Forever { allows: |_| true, wants: |arc| arc.letter != SILENT }),
];

pub struct Translation {
    /// The policy's left automaton, without the sequels.
    pub left: Unfolded,
    /// The policy holds if the first is included in the second. The n-th letter is called `n`.
    pub sides: [std::sync::Arc<Automaton>; 2],
    /// No trace that the policy is about ends in a final state or goes on for ever.
    pub is_vacuous: bool,
    first_sequel: u32,
}

impl Translation {
    /// For the policy's system as a graph. With `has_names`, states are named after those of the graph, so that a
    /// certificate does not depend on the order in which they are met.
    pub fn new(
        policy: &Policy,
        (system, events): (&Graph, &Events),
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
            Ok(Automaton::new(with_sequels(unfolded, system, first_sequel, budget)?, letters.clone(), names).into())
        };
        let sides: [std::sync::Arc<Automaton>; 2] = [side(&left)?, side(&right)?];
        let is_vacuous = sides[0].graph.transitions().all(|(_, edge)| edge.label < first_sequel);
        Ok(Self { left, sides, is_vacuous, first_sequel })
    }

    /// How a trace goes on for ever whose word ends with this letter, unless it ends.
    pub fn sequel(&self, letter: u32) -> Option<Forever> {
        SEQUELS[(letter - self.first_sequel) as usize]
    }

    pub fn systems(&self) -> [System; 2] {
        self.sides.clone().map(|side| System::new("", SystemKind::Automaton(side)))
    }
}

/// The automaton whose words end with the letter of a sequel, in its last state.
fn with_sequels(unfolded: &Unfolded, system: &Graph, first: u32, budget: &Budget) -> Result<Graph, Stop> {
    let (end, mut last_steps) = (unfolded.arcs.len() as u32, Vec::new());
    for (label, sequel) in (first..).zip(SEQUELS) {
        let lasting = sequel.map(|way| unfolded.lasting(way, budget)).transpose()?;
        let has_it = |node: &u32| {
            lasting.as_ref().map_or(system.is_final(unfolded.state(*node)), |(_, nodes)| nodes[*node as usize])
        };
        let nodes = unfolded.accepting.ones().map(|node| node as u32);
        last_steps.extend(nodes.filter(has_it).map(|node| (node, Edge { label, target: end })));
    }
    let steps = unfolded.transitions().map(|(node, arc)| (node, Edge { label: arc.letter, target: arc.target }));
    let mut finals = FixedBitSet::new();
    finals.grow_and_insert(end as usize);
    Ok(Graph::from_transitions(steps.chain(last_steps.iter().copied()), unfolded.initial.clone(), finals))
}
