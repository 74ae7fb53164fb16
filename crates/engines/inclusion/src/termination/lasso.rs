//! A cycle without a letter in an unfolded automaton.

use std::collections::VecDeque;

use twinproof_model::SILENT;
use twinproof_model::complete::{Arc, Unfolded};

/// The arcs of one that starts at `node` with `first`, which must be [recurring](Unfolded::recurring).
pub fn cycle(unfolded: &Unfolded, node: u32, first: Arc) -> Vec<Arc> {
    let from = first.target;
    let (mut came_by, mut queue) = (vec![None; unfolded.arcs.len()], VecDeque::from([from]));
    while let Some(at) = queue.pop_front_if(|at| *at != node) {
        for arc in unfolded.arcs[at as usize].iter().filter(|arc| arc.letter == SILENT && arc.target != from) {
            came_by[arc.target as usize].get_or_insert_with(|| {
                queue.push_back(arc.target);
                (at, *arc)
            });
        }
    }
    let back = std::iter::successors(came_by[node as usize], |(at, _)| came_by[*at as usize]);
    let mut arcs: Vec<Arc> = back.map(|(_, arc)| arc).chain([first]).collect();
    arcs.reverse();
    arcs
}
