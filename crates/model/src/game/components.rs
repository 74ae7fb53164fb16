//! Strongly connected components, by Gabow's path-based search without recursion.

use twinproof_budget::{Budget, Stop};

use super::{Adjacency, Vertex};

/// A list of vertices for each component. Edges between components lead to earlier ones.
pub type Components = Adjacency;

const OUTSIDE: u32 = u32::MAX;
const UNSEEN: u32 = u32::MAX - 1;

/// Splits parts of one graph, each in time linear in that part.
pub struct ComponentFinder {
    /// A vertex's place among those that are seen and in no component yet.
    places: Vec<u32>,
}

impl Adjacency {
    /// The components of the whole graph.
    pub fn components(&self, budget: &Budget) -> Result<Components, Stop> {
        let all: Vec<Vertex> = (0..).zip(self.lists()).map(|(vertex, _)| vertex).collect();
        ComponentFinder::new(all.len()).split(&all, |vertex| self.of(vertex), budget)
    }

    /// For each vertex, the number of its component.
    pub fn component_numbers(&self, budget: &Budget) -> Result<Vec<u32>, Stop> {
        let components = self.components(budget)?;
        let mut numbers = vec![0; components.all().len()];
        for (number, members) in (0..).zip(components.lists()) {
            members.iter().for_each(|member| numbers[*member as usize] = number);
        }
        Ok(numbers)
    }
}

impl ComponentFinder {
    pub fn new(vertex_count: usize) -> Self {
        Self { places: vec![OUTSIDE; vertex_count] }
    }

    /// The components of the graph that `members` induce.
    pub fn split<'a>(
        &mut self,
        members: &[Vertex],
        successors: impl Fn(Vertex) -> &'a [Vertex],
        budget: &Budget,
    ) -> Result<Components, Stop> {
        let places = &mut self.places;
        members.iter().for_each(|&member| places[member as usize] = UNSEEN);
        let mut components = Components::default();
        let mut open: Vec<Vertex> = Vec::new();
        // Where in `open` the components on the path start.
        let mut starts: Vec<u32> = Vec::new();
        let mut path = vec![(OUTSIDE, members.iter())];
        while let Some((place, rest)) = path.last_mut() {
            match rest.next().map(|&next| (next, places[next as usize])) {
                Some((next, UNSEEN)) => {
                    budget.check()?;
                    places[next as usize] = open.len() as u32;
                    starts.push(open.len() as u32);
                    path.push((open.len() as u32, successors(next).iter()));
                    open.push(next);
                }
                Some((_, earlier)) => while starts.pop_if(|start| *start > earlier).is_some() {},
                None => {
                    if starts.pop_if(|start| start == place).is_some() {
                        components.push(open.drain(*place as usize..).inspect(|&done| places[done as usize] = OUTSIDE));
                    }
                    path.pop();
                }
            }
        }
        Ok(components)
    }
}
