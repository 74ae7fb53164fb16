//! The way from a node of an unfolded automaton into a cycle.

use std::collections::VecDeque;

use twinproof_budget::{Budget, Stop};
use twinproof_model::complete::{Arc, Forever, Unfolded};

/// The arcs from a lasting node to a cycle, and those of the cycle.
pub fn lasso(unfolded: &Unfolded, from: u32, way: Forever, budget: &Budget) -> Result<[Vec<Arc>; 2], Stop> {
    let (recurring, _) = unfolded.lasting(way, budget)?;
    let stem = path(unfolded, from, way, |node| recurring[node as usize].is_some());
    let start = stem.last().map_or(from, |arc| arc.target);
    let first = recurring[start as usize].expect("the path ends at one");
    Ok([stem, [vec![first], path(unfolded, first.target, way, |node| node == start)].concat()])
}

fn path(unfolded: &Unfolded, from: u32, way: Forever, is_goal: impl Fn(u32) -> bool) -> Vec<Arc> {
    let (mut came_by, mut queue) = (vec![None; unfolded.arcs.len()], VecDeque::from([from]));
    while let Some(node) = queue.pop_front_if(|node| !is_goal(*node)) {
        for arc in unfolded.arcs[node as usize].iter().filter(|arc| (way.allows)(arc) && arc.target != from) {
            came_by[arc.target as usize].get_or_insert_with(|| {
                queue.push_back(arc.target);
                (node, *arc)
            });
        }
    }
    let back = std::iter::successors(came_by[queue[0] as usize], |(node, _)| came_by[*node as usize]);
    back.map(|(_, arc)| arc).collect::<Vec<_>>().into_iter().rev().collect()
}
