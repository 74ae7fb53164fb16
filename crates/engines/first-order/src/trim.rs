//! Cuts an inductive invariant down to the clauses that its proof needs, so that a person can read it.

use twinproof_budget::{Budget, Stop};
use twinproof_checker::first_order::Invariant;

use crate::cube::Cube;
use crate::graph::{Graph, preserves};
use crate::query::Query;

struct Trim<'a> {
    excluded: Vec<Vec<&'a Cube>>,
    needed: Vec<Vec<bool>>,
    /// Needed clauses whose own proofs have yet to be looked at.
    pending: Vec<(usize, usize)>,
}

/// The clauses that exclude the `excluded` cubes are inductive and imply the goals.
pub fn needed(graph: &Graph, excluded: &[Vec<Cube>], budget: &Budget) -> Result<Invariant, Stop> {
    let mut excluded: Vec<Vec<_>> = excluded.iter().map(|cubes| cubes.iter().collect()).collect();
    excluded.iter_mut().for_each(|cubes| cubes.sort_by_key(|cube| cube.literals.len()));
    let needed = excluded.iter().map(|cubes| vec![false; cubes.len()]).collect();
    let mut trim = Trim { excluded, needed, pending: Vec::new() };
    for (location, goal) in graph.goals().into_iter().rev() {
        let (clause, mut cubes) = (goal.renumbered(0), trim.excluded[location].iter().zip(&trim.needed[location]));
        if !cubes.any(|(cube, &is_needed)| is_needed && cube.clause == clause) {
            trim.support(location, Query::breach(graph, goal, budget))?;
        }
        while let Some((location, index)) = trim.pending.pop() {
            let cube = trim.excluded[location][index];
            for (&way, edge) in graph.ways_in[location].iter().filter_map(|way| Some((way, graph.edge(*way)?))) {
                match trim.excluded[edge.from].iter().position(|&same| same == cube) {
                    Some(same) if preserves(edge, &cube.symbols) => trim.need(edge.from, same),
                    _ => trim.support(edge.from, Query::step(graph, way, &cube.literals, budget))?,
                }
            }
        }
    }
    let clauses = |(cubes, needed): (&Vec<&Cube>, &Vec<bool>)| {
        cubes.iter().zip(needed).filter(|(_, needed)| **needed).map(|(cube, _)| cube.clause.clone()).collect()
    };
    let mut locations: Vec<Vec<_>> = trim.excluded.iter().zip(&trim.needed).map(clauses).collect();
    for unreachable in (0..locations.len()).filter(|&location| graph.ways_in[location].is_empty()) {
        locations[unreachable] = vec![Cube::new(Vec::new()).clause];
    }
    Ok(Invariant { locations })
}

impl Trim<'_> {
    fn need(&mut self, location: usize, index: usize) {
        if !std::mem::replace(&mut self.needed[location][index], true) {
            self.pending.push((location, index));
        }
    }

    /// Marks clauses at `location` that leave `query` without a model: few that are not needed yet, and short ones.
    fn support(&mut self, location: usize, query: Query) -> Result<(), Stop> {
        let (mut query, needed) =
            (query.with_premises(self.excluded[location].iter().copied()), &self.needed[location]);
        if query.model_of(|premise| needed[premise], |_| true, &mut 0)?.is_none() {
            return Ok(());
        }
        let mut kept = vec![true; needed.len()];
        for dropped in std::iter::once(None).chain((0..needed.len()).rev().map(Some)) {
            let assumed = |premise: usize| needed[premise] || (kept[premise] && Some(premise) != dropped);
            if dropped.is_none_or(|it| kept[it] && !needed[it]) && query.model_of(assumed, |_| true, &mut 0)?.is_none()
            {
                kept = (0..needed.len()).map(|premise| assumed(premise) && query.needed_premise(premise)).collect();
            }
        }
        (0..kept.len()).filter(|&index| kept[index]).for_each(|index| self.need(location, index));
        Ok(())
    }
}
