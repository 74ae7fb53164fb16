//! One automaton of a policy's question, listed in full, with the events behind its letters.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};
use twinproof_graph::strong_components;
use twinproof_model::question::{Facts, Guard, Question, When};
use twinproof_model::{Edge, Graph, Numbered, SILENT};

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

/// A way to go on for ever: by arcs that are allowed, taking a wanted one again and again.
#[derive(Clone, Copy)]
pub struct Forever {
    pub allows: fn(&Arc) -> bool,
    pub wants: fn(&Arc) -> bool,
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

    pub fn transitions(&self) -> impl Iterator<Item = (u32, &Arc)> + Clone {
        (0..).zip(&self.arcs).flat_map(|(node, arcs)| arcs.iter().map(move |arc| (node, arc)))
    }

    fn graph(&self, pairs: impl Iterator<Item = (u32, u32)> + Clone) -> Graph {
        let transitions = pairs.map(|(from, target)| (from, Edge { label: SILENT, target }));
        Graph::from_transitions(transitions, Vec::new(), FixedBitSet::with_capacity(self.arcs.len()))
    }

    /// For each node a wanted arc that is on a cycle, if it has one, and the nodes that lead to such an arc.
    pub fn lasting(&self, way: Forever, budget: &Budget) -> Result<(Vec<Option<Arc>>, FixedBitSet), Stop> {
        let allowed =
            self.transitions().filter(move |(_, arc)| (way.allows)(arc)).map(|(from, arc)| (from, arc.target));
        let forwards = self.graph(allowed.clone());
        let (component, _) = strong_components(self.arcs.len(), |node| forwards.edges(node), budget)?;
        let recurs = |node: usize, arc: &Arc| {
            (way.allows)(arc) && (way.wants)(arc) && component[node] == component[arc.target as usize]
        };
        let recurring: Vec<_> = self
            .arcs
            .iter()
            .enumerate()
            .map(|(node, arcs)| arcs.iter().copied().find(|arc| recurs(node, arc)))
            .collect();
        let sources: Vec<u32> = (0..).zip(&recurring).filter_map(|(node, arc)| arc.map(|_| node)).collect();
        Ok((recurring, self.graph(allowed.map(|(from, to)| (to, from))).reachable(&sources)))
    }

    /// The arcs from a lasting node to a cycle, and those of the cycle.
    pub fn lasso(&self, from: u32, way: Forever, budget: &Budget) -> Result<[Vec<Arc>; 2], Stop> {
        let (recurring, _) = self.lasting(way, budget)?;
        let stem = self.path(from, way, |node| recurring[node as usize].is_some());
        let start = stem.last().map_or(from, |arc| arc.target);
        let first = recurring[start as usize].expect("the path ends at one");
        Ok([stem, [vec![first], self.path(first.target, way, |node| node == start)].concat()])
    }

    fn path(&self, from: u32, way: Forever, is_goal: impl Fn(u32) -> bool) -> Vec<Arc> {
        let (mut came_by, mut queue) = (vec![None; self.arcs.len()], VecDeque::from([from]));
        while let Some(node) = queue.pop_front_if(|node| !is_goal(*node)) {
            for arc in self.arcs[node as usize].iter().filter(|arc| (way.allows)(arc) && arc.target != from) {
                came_by[arc.target as usize].get_or_insert_with(|| {
                    queue.push_back(arc.target);
                    (node, *arc)
                });
            }
        }
        let back = std::iter::successors(came_by[queue[0] as usize], |(node, _)| came_by[*node as usize]);
        back.map(|(_, arc)| arc).collect::<Vec<_>>().into_iter().rev().collect()
    }
}
