//! Shortest paths, for the runs that evidence shows.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::{Edge, Halt};

use crate::{NONE, Steps, entry};

#[derive(Clone, Debug)]
pub struct Path {
    pub start: u32,
    pub edges: Vec<Edge>,
}

impl Path {
    pub fn end(&self) -> u32 {
        self.edges.last().map_or(self.start, |edge| edge.target)
    }

    /// Each edge with its source.
    pub fn transitions(&self) -> impl Iterator<Item = (u32, Edge)> {
        std::iter::once(self.start).chain(self.edges.iter().map(|edge| edge.target)).zip(self.edges.iter().copied())
    }
}

/// A tree of paths. Each node is the edge that led to it, with the node that the edge came from.
#[derive(Default)]
struct Tree(Vec<(Edge, u32)>);

impl Tree {
    fn add(&mut self, edge: Edge, parent: u32) -> u32 {
        self.0.push((edge, parent));
        self.0.len() as u32 - 1
    }

    fn path_to(&self, node: u32) -> Path {
        let nodes =
            std::iter::successors(Some(self.0[node as usize]), |(_, parent)| self.0.get(*parent as usize).copied());
        let mut edges: Vec<Edge> = nodes.map(|(edge, _)| edge).collect();
        let start = edges.pop().expect("a node is on its own path").target;
        edges.reverse();
        Path { start, edges }
    }
}

fn root(state: u32) -> Edge {
    Edge { label: NONE, target: state }
}

pub fn shortest_path<G: Steps>(
    graph: &mut G,
    roots: &[u32],
    budget: &Budget,
    mut is_goal: impl FnMut(&mut G, u32) -> bool,
) -> Result<Option<Path>, Halt> {
    let (mut tree, mut seen) = (Tree::default(), Vec::new());
    let mut visit = |tree: &mut Tree, edge: Edge, parent| {
        if !std::mem::replace(entry(&mut seen, edge.target, false), true) {
            tree.add(edge, parent);
        }
    };
    roots.iter().for_each(|state| visit(&mut tree, root(*state), NONE));
    let mut node = 0;
    while let Some(&(Edge { target: state, .. }, _)) = tree.0.get(node as usize) {
        budget.check()?;
        if is_goal(graph, state) {
            return Ok(Some(tree.path_to(node)));
        }
        graph.edges(state)?.iter().for_each(|edge| visit(&mut tree, *edge, node));
        node += 1;
    }
    Ok(None)
}

/// A shortest path to a final state whose labels, but for the free ones, are `word`, and `true`. If there is none, a
/// shortest path for as much of the word as can be had, and `false`. `None` without roots.
pub fn spell(
    graph: &mut impl Steps,
    roots: &[u32],
    word: &[u32],
    is_free: impl Fn(u32) -> bool,
    budget: &Budget,
) -> Result<Option<(Path, bool)>, Halt> {
    // Only free steps count, since all paths have the same others. That heads for the end of the word at once.
    let (mut tree, mut best) = (Tree::default(), None::<(usize, u32)>);
    let mut least_cost: FxHashMap<(u32, usize), u32> = roots.iter().map(|state| ((*state, 0), 0)).collect();
    let mut queue: VecDeque<_> = roots.iter().map(|state| (tree.add(root(*state), NONE), 0, 0)).collect();
    while let Some((node, position, cost)) = queue.pop_front() {
        budget.check()?;
        let state = tree.0[node as usize].0.target;
        if least_cost[&(state, position)] < cost {
            continue;
        }
        if position == word.len() && graph.is_final(state)? {
            return Ok(Some((tree.path_to(node), true)));
        }
        if best.is_none_or(|(furthest, _)| position > furthest) {
            best = Some((position, node));
        }
        for edge in graph.edges(state)? {
            let (next, next_cost) = match is_free(edge.label) {
                true => (position, cost + 1),
                false if word.get(position) == Some(&edge.label) => (position + 1, cost),
                false => continue,
            };
            match least_cost.entry((edge.target, next)) {
                Entry::Occupied(known) if *known.get() <= next_cost => continue,
                slot => _ = slot.insert_entry(next_cost),
            }
            let item = (tree.add(*edge, node), next, next_cost);
            if next_cost == cost { queue.push_front(item) } else { queue.push_back(item) }
        }
    }
    Ok(best.map(|(_, node)| (tree.path_to(node), false)))
}
