//! One automaton of a policy's question, as an explicit graph, with the events behind its letters.

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};

use crate::game::Adjacency;
use crate::question::{Facts, Guard, Question, When};
use crate::{Edge, Graph, Label, Numbered, SILENT};

/// A state of the system, and a phase.
type Place = (u32, u32);

#[derive(Clone, Copy)]
pub struct Arc {
    pub letter: u32,
    /// What the system does, if it moves.
    pub event: Option<u32>,
    pub target: u32,
}

pub struct Unfolded {
    /// Each with the place of the guard, while there is one.
    nodes: Numbered<(Place, Option<Place>)>,
    pub arcs: Vec<Vec<Arc>>,
    pub initial: Vec<u32>,
    /// The nodes at which a word may stop.
    pub accepting: FixedBitSet,
}

impl Unfolded {
    pub fn new(
        system: &Graph,
        question: &Question,
        phase: u32,
        guard: Option<&Guard>,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let steps = |(state, phase): Place| {
            let (mut steps, facts) = (Vec::new(), Facts { is_final: false, is_secret: false });
            let phase = &question.phases[phase as usize];
            phase.steps(state, facts, system.edges(state), |to, target, event| {
                steps.push((to.letter, event, (target, to.phase)))
            });
            steps
        };
        let watchers =
            guard.map_or(vec![None], |guard| system.initial.iter().map(|state| Some((*state, guard.start))).collect());
        let starts =
            system.initial.iter().flat_map(|state| watchers.iter().map(move |watcher| ((*state, phase), *watcher)));
        let (mut nodes, mut arcs): (Numbered<_>, _) = (starts.collect(), Vec::new());
        let initial = (0..nodes.len() as u32).collect();
        while let Some(&(place, watcher)) = nodes.get_index(arcs.len()) {
            budget.check()?;
            let own: &mut Vec<Arc> = arcs.push_mut(Vec::new());
            let mut add =
                |letter, event, node| own.push(Arc { letter, event, target: nodes.insert_full(node).0 as u32 });
            let Some((guard, watcher)) = guard.zip(watcher) else {
                steps(place).into_iter().for_each(|(letter, event, next)| add(letter, event, (next, None)));
                continue;
            };
            // For the guard's own rule, each side's places are numbered: 0 is where it is, and then come its steps.
            let sides = [place, watcher].map(|at| [vec![(SILENT, None, at)], steps(at)].concat());
            let edges = [0, 1].map(|side| {
                (0..).zip(&sides[side]).skip(1).map(|(target, step)| Edge { label: step.0, target }).collect::<Vec<_>>()
            });
            guard.steps((0, &edges[0]), (0, &edges[1]), |letter, left, right| {
                let (_, event, next) = sides[0][left as usize];
                add(letter, event, (next, right.map(|right| sides[1][right as usize].2)));
            });
        }
        let accepts = |node: &usize| question.phases[nodes[*node].0.1 as usize].accepts != When::Never;
        let accepting = (0..nodes.len()).filter(accepts).collect();
        Ok(Self { nodes, arcs, initial, accepting })
    }

    /// The state of the system at a node.
    pub fn state(&self, node: u32) -> u32 {
        self.nodes[node as usize].0.0
    }

    /// The state and the phase of a node, and then those of its guard.
    pub(super) fn name(&self, node: u32) -> Label {
        match self.nodes[node as usize] {
            ((state, phase), None) => format!("{state}.{phase}").into(),
            ((state, phase), Some((beside, its_phase))) => format!("{state}.{phase}/{beside}.{its_phase}").into(),
        }
    }

    pub fn transitions(&self) -> impl Iterator<Item = (u32, &Arc)> + Clone {
        (0..).zip(&self.arcs).flat_map(|(node, arcs)| arcs.iter().map(move |arc| (node, arc)))
    }

    /// For each node, an arc that moves the system and is on a cycle without a letter, if it has one.
    pub fn recurring(&self, budget: &Budget) -> Result<Vec<Option<Arc>>, Stop> {
        let mut unseen = Adjacency::default();
        for arcs in &self.arcs {
            unseen.push(arcs.iter().filter(|arc| arc.letter == SILENT).map(|arc| arc.target));
        }
        let component = unseen.component_numbers(budget)?;
        let recurs = |node: usize, arc: &Arc| {
            arc.letter == SILENT && arc.event.is_some() && component[node] == component[arc.target as usize]
        };
        Ok(self
            .arcs
            .iter()
            .enumerate()
            .map(|(node, arcs)| arcs.iter().copied().find(|arc| recurs(node, arc)))
            .collect())
    }
}
