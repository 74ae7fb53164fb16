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
        strong_components(self.count(), |vertex| self.of(vertex).iter().copied(), budget)
    }

    /// For each vertex, the number of its component.
    pub fn component_numbers(&self, budget: &Budget) -> Result<Vec<u32>, Stop> {
        Ok(self.components(budget)?.list_of_each())
    }

    /// For lists that divide the vertices among them, the number of each vertex's own.
    pub fn list_of_each(&self) -> Vec<u32> {
        let mut numbers = vec![0; self.all().len()];
        for (number, members) in (0..).zip(self.lists()) {
            members.iter().for_each(|member| numbers[*member as usize] = number);
        }
        numbers
    }
}

/// The components of a graph with so many vertices.
pub fn strong_components<I: Iterator<Item = Vertex>>(
    count: usize,
    successors: impl Fn(Vertex) -> I,
    budget: &Budget,
) -> Result<Components, Stop> {
    ComponentFinder { places: vec![UNSEEN; count] }.search(0..count as Vertex, successors, budget)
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
        members.iter().for_each(|&member| self.places[member as usize] = UNSEEN);
        self.search(members.iter().copied(), |vertex| successors(vertex).iter().copied(), budget)
    }

    fn search<I: Iterator<Item = Vertex>>(
        &mut self,
        mut roots: impl Iterator<Item = Vertex>,
        successors: impl Fn(Vertex) -> I,
        budget: &Budget,
    ) -> Result<Components, Stop> {
        let (places, mut components) = (&mut self.places[..], Components::default());
        let mut open: Vec<Vertex> = Vec::new();
        // Where in `open` the components on the path start.
        let mut starts: Vec<u32> = Vec::new();
        let mut path: Vec<(u32, I)> = Vec::new();
        loop {
            let next = path.last_mut().map_or_else(|| roots.next(), |(_, rest)| rest.next());
            match next.map(|next| (next, places[next as usize])) {
                Some((next, UNSEEN)) => {
                    budget.check()?;
                    places[next as usize] = open.len() as u32;
                    starts.push(open.len() as u32);
                    path.push((open.len() as u32, successors(next)));
                    open.push(next);
                }
                Some((_, earlier)) => while starts.pop_if(|start| *start > earlier).is_some() {},
                None => {
                    let Some((place, _)) = path.pop() else { return Ok(components) };
                    if starts.pop_if(|start| *start == place).is_some() {
                        components.push(open.drain(place as usize..).inspect(|&done| places[done as usize] = OUTSIDE));
                    }
                }
            }
        }
    }
}
