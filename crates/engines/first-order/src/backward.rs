//! The method of Müller, Seidl and Zălinescu: strengthen by abstracted weakest preconditions, up to a fixpoint.
//!
//! Each location holds the cubes from which an unsafe state can be reached, in the abstraction. The clauses that
//! exclude them are the weakest universal invariant, if no first state is among them.

use std::collections::VecDeque;

use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::Formula;

use crate::Progress;
use crate::cube::Cube;
use crate::graph::{Graph, Way};
use crate::projection::Universals;
use crate::query::Query;

enum Task<'a> {
    /// Exclude the states that break this goal.
    Goal(usize, &'a Formula),
    /// Exclude the states that come to this cube by this way.
    Step(Way, Cube),
}

pub struct Backward<'a> {
    graph: &'a Graph<'a>,
    budget: &'a Budget,
    excluded: Vec<Vec<Cube>>,
    tasks: VecDeque<Task<'a>>,
    work: u64,
}

impl<'a> Backward<'a> {
    pub fn new(graph: &'a Graph<'a>, budget: &'a Budget) -> Self {
        let tasks = graph.goals().into_iter().map(|(location, goal)| Task::Goal(location, goal)).collect();
        Self { graph, budget, excluded: vec![Vec::new(); graph.system.locations.len()], tasks, work: 0 }
    }

    /// Works until `allowance` has been spent in all.
    pub fn advance(&mut self, allowance: u64) -> Result<Progress<Vec<Vec<Cube>>>, Stop> {
        while let Some(task) = self.tasks.pop_front() {
            let (query, location) = match &task {
                Task::Goal(location, goal) => (Query::breach(self.graph, goal, self.budget), Some(*location)),
                Task::Step(way, cube) => {
                    let edge = self.graph.edge(*way);
                    if edge.is_some_and(|edge| !self.excluded[edge.to].contains(cube)) {
                        continue;
                    }
                    (Query::step(self.graph, *way, &cube.literals, self.budget), edge.map(|edge| edge.from))
                }
            };
            let mut query = query.with_premises(location.iter().flat_map(|&location| &self.excluded[location]));
            while let Some(model) = query.model(&mut self.work)? {
                let Some(location) = location else { return Ok(Progress::Exhausted) };
                let cube = query.cube(&model, Universals::Abstracted)?;
                query.add_premise(&cube.clause);
                self.exclude(location, cube);
                if self.work >= allowance {
                    self.tasks.push_back(task);
                    return Ok(Progress::Continuing);
                }
            }
        }
        Ok(Progress::Found(std::mem::take(&mut self.excluded)))
    }

    fn exclude(&mut self, location: usize, cube: Cube) {
        let cubes = &mut self.excluded[location];
        self.work += cubes.len() as u64;
        cubes.retain(|other| !cube.subsumes(other, &self.graph.system.vocabulary));
        self.tasks.extend(self.graph.ways_in[location].iter().map(|&way| Task::Step(way, cube.clone())));
        cubes.push(cube);
    }
}
