//! Policies with `termination: sensitive`, as an inclusion between finite words.
//!
//! A word of the policy's question gets one more letter, which says how the trace goes on: it ends, it goes on for ever
//! unseen, or it can go on for ever in sight. The last is enough by König's lemma: if every beginning of an infinite
//! word has a cover story, so has the word.

mod unfolded;

use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_evidence::attack::{Attack, Change};
use twinproof_evidence::termination::CompleteAttack;
use twinproof_evidence::{Evidence, Finding, Verdict};
use twinproof_graph::Space;
use twinproof_model::question::Question;
use twinproof_model::{
    Automaton, Demand, Edge, Events, Graph, Halt, Policy, Property, Run, SILENT, State, Step, System, SystemKind,
};

use crate::unfolded::{Arc, Forever, Unfolded};

/// How a trace can go on, where `None` is not at all. Their letters come after those of the question.
const SEQUELS: [Option<Forever>; 3] = [
    None,
    Some(Forever { allows: |arc| arc.letter == SILENT, wants: |arc| arc.event.is_some_and(|event| event != SILENT) }),
    Some(Forever { allows: |_| true, wants: |arc| arc.letter != SILENT }),
];

struct Task<'a> {
    space: Space,
    system: std::sync::Arc<Graph>,
    question: Question,
    /// The first letter that is no event, and the first for a sequel.
    mark: u32,
    sequels: u32,
    budget: &'a Budget,
}

pub fn decide(policy: &Policy, budget: &Budget) -> Result<Finding, Halt> {
    let mut space = Space::new(&policy.system, budget)?;
    let (system, question) = (space.explore()?, policy.question(space.events(), true));
    let mark = space.events().count() as u32;
    let task = Task { space, system, question, mark, sequels: 2 * mark, budget };
    let Question { left, right, ref guard, .. } = task.question;
    let left = Unfolded::new(&task.system, &task.question, left, guard.as_ref(), budget)?;
    let right = Unfolded::new(&task.system, &task.question, right, None, budget)?;
    let (whole, is_empty) = task.with_sequels(&left)?;
    let Some(run) = excluded(whole, task.with_sequels(&right)?.0, budget)? else {
        let empty =
            "This is for an empty reason: no trace that the policy is about ends in a final state or goes on for ever.";
        let notes = is_empty
            .then_some(empty)
            .into_iter()
            .chain(["There is no certificate for a policy that sees termination."]);
        return Ok(Finding { verdict: Verdict::Holds, evidence: None, notes: notes.map(String::from).collect() });
    };
    let attack = task.attack(policy, &left, &run)?;
    Ok(Finding { verdict: Verdict::Violated, evidence: Some(Evidence::CompleteAttack(attack)), notes: Vec::new() })
}

/// A run of the first graph whose word the second lacks: where it starts, and its edges.
fn excluded(left: Graph, right: Graph, budget: &Budget) -> Result<Option<(u32, Vec<Edge>)>, Halt> {
    let most = [&left, &right].iter().flat_map(|graph| graph.transitions()).map(|(_, edge)| edge.label).max();
    let mut letters = Events::default();
    (1..=most.unwrap_or(0)).for_each(|letter| _ = letters.intern(&letter.to_string()));
    let system = |graph| System::new("", SystemKind::Automaton(Automaton::new(graph, letters.clone(), None).into()));
    let finding = twinproof_policies::decide(&Property::Included([left, right].map(system)), false, budget)?;
    let Some(Evidence::Attack(Attack { run, .. })) = finding.evidence else { return Ok(None) };
    let node = |state: &State| if let State::Numbered(node) = state { *node } else { unreachable!("it has no names") };
    let edge = |step: &Step| Edge { label: letters.find(&step.event).expect("it is a letter"), target: node(&step.to) };
    Ok(Some((node(&run.start), run.steps.iter().map(edge).collect())))
}

impl Task<'_> {
    /// The automaton whose words end with the letter of a sequel, in its last state, and whether no node has a sequel.
    fn with_sequels(&self, unfolded: &Unfolded) -> Result<(Graph, bool), Halt> {
        let (end, mut last_steps) = (unfolded.arcs.len() as u32, Vec::new());
        for (label, sequel) in (self.sequels..).zip(SEQUELS) {
            let lasting = sequel.map(|way| unfolded.lasting(way, self.budget)).transpose()?;
            let has_it = |node: &u32| {
                lasting.as_ref().map_or(self.system.is_final(unfolded.state(*node)), |(_, nodes)| nodes[*node as usize])
            };
            last_steps.extend(
                unfolded
                    .accepting
                    .ones()
                    .map(|node| node as u32)
                    .filter(has_it)
                    .map(|node| (node, Edge { label, target: end })),
            );
        }
        let steps = unfolded.transitions().map(|(node, arc)| (node, Edge { label: arc.letter, target: arc.target }));
        let mut finals = FixedBitSet::new();
        finals.grow_and_insert(end as usize);
        Ok((
            Graph::from_transitions(steps.chain(last_steps.iter().copied()), unfolded.initial.clone(), finals),
            last_steps.is_empty(),
        ))
    }

    fn steps(&self, unfolded: &Unfolded, arcs: &[Arc]) -> Vec<Step> {
        let step = |arc: &Arc| {
            Some(Step {
                event: self.space.events().label(arc.event?).clone(),
                to: self.space.state(unfolded.state(arc.target)),
            })
        };
        arcs.iter().filter_map(step).collect()
    }

    fn attack(
        &self,
        policy: &Policy,
        left: &Unfolded,
        (start, edges): &(u32, Vec<Edge>),
    ) -> Result<CompleteAttack, Halt> {
        let (last, edges) = edges.split_last().expect("a word ends with a sequel");
        let (mut node, mut arcs) = (*start, Vec::new());
        for edge in edges {
            let arc = left.arcs[node as usize].iter().find(|arc| (arc.letter, arc.target) == (edge.label, edge.target));
            node = arcs.push_mut(*arc.expect("an edge is an arc")).target;
        }
        let mut loops_to = None;
        if let Some(way) = SEQUELS[(last.label - self.sequels) as usize] {
            let [stem, cycle] = left.lasso(node, way, self.budget)?;
            arcs.extend(stem);
            loops_to = Some(self.steps(left, &arcs).len());
            arcs.extend(cycle);
        }
        let marked =
            arcs.iter().position(|arc| arc.letter >= self.mark).filter(|_| !matches!(policy.demand, Demand::Removal));
        let change = marked.map(|place| {
            let after = self.steps(left, &arcs[..place]).len();
            match arcs[place].letter - self.mark {
                0 => Change::Delete { after },
                event => Change::Insert {
                    after,
                    event: self.space.events().label(event).clone(),
                    admitted_by: self.admission(policy, &arcs[..place], event),
                },
            }
        });
        let run = Run { start: self.space.state(left.state(*start)), steps: self.steps(left, &arcs) };
        Ok(CompleteAttack { attack: Attack { run, change, closest: None }, loops_to })
    }

    /// A run that agrees with the past on the events that admissibility looks at, and then takes this event.
    fn admission(&self, policy: &Policy, past: &[Arc], event: u32) -> Option<Run> {
        let (watched, events) = (policy.admissible()?, self.space.events());
        let is_watched = |event: &u32| *event != SILENT && watched.contains(events.label(*event));
        let word: Vec<u32> = past.iter().filter_map(|arc| arc.event).filter(is_watched).collect();
        // A state with how much of the word has been read, and how the search came there.
        let mut seen: twinproof_model::Numbered<(u32, usize)> =
            self.system.initial.iter().map(|state| (*state, 0)).collect();
        let mut came_by = vec![None; seen.len()];
        for index in 0.. {
            let &(state, read) = seen.get_index(index)?;
            for &edge in self.system.edges(state) {
                if read == word.len() && edge.label == event {
                    let back: Vec<(usize, Edge)> =
                        std::iter::successors(Some((index, edge)), |(at, _)| came_by[*at]).collect();
                    let step = |(_, edge): &(usize, Edge)| Step {
                        event: events.label(edge.label).clone(),
                        to: self.space.state(edge.target),
                    };
                    return Some(Run {
                        start: self.space.state(seen[back.last()?.0].0),
                        steps: back.iter().rev().map(step).collect(),
                    });
                }
                let counts = is_watched(&edge.label);
                if (!counts || word.get(read) == Some(&edge.label))
                    && seen.insert((edge.target, read + usize::from(counts)))
                {
                    came_by.push(Some((index, edge)));
                }
            }
        }
        None
    }
}
