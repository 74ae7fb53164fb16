//! Neighbour lists in two flat arrays.

use fixedbitset::FixedBitSet;

use super::Vertex;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adjacency {
    /// Where each list starts, and then where the last one ends.
    offsets: Vec<u32>,
    neighbours: Vec<Vertex>,
}

impl Default for Adjacency {
    fn default() -> Self {
        Self { offsets: vec![0], neighbours: Vec::new() }
    }
}

impl Adjacency {
    /// Adds the next list.
    #[inline]
    pub fn push(&mut self, neighbours: impl IntoIterator<Item = Vertex>) {
        self.neighbours.extend(neighbours);
        self.offsets.push(self.neighbours.len() as u32);
    }

    pub fn append(&mut self, rest: &Self) {
        let shift = self.neighbours.len() as u32;
        self.offsets.extend(rest.offsets[1..].iter().map(|offset| offset + shift));
        self.neighbours.extend_from_slice(&rest.neighbours);
    }

    /// How many lists there are.
    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn of(&self, vertex: Vertex) -> &[Vertex] {
        let bounds = &self.offsets[vertex as usize..][..2];
        &self.neighbours[bounds[0] as usize..bounds[1] as usize]
    }

    /// The lists of all these vertices, end to end.
    #[inline]
    pub fn of_all(&self, vertices: std::ops::Range<usize>) -> &[Vertex] {
        &self.neighbours[self.offsets[vertices.start] as usize..self.offsets[vertices.end] as usize]
    }

    /// Every list, one after the other.
    #[inline]
    pub fn all(&self) -> &[Vertex] {
        &self.neighbours
    }

    pub fn lists(&self) -> impl Iterator<Item = &[Vertex]> {
        self.offsets.windows(2).map(|bounds| &self.neighbours[bounds[0] as usize..bounds[1] as usize])
    }

    /// These vertices, and all that they lead to.
    pub fn reachable(&self, mut pending: Vec<Vertex>) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.count());
        while let Some(vertex) = pending.pop() {
            if !found.put(vertex as usize) {
                pending.extend(self.of(vertex));
            }
        }
        found
    }

    /// The same edges, turned round.
    pub fn reversed(&self) -> Self {
        let mut offsets = vec![0; self.offsets.len()];
        self.neighbours.iter().for_each(|&target| offsets[target as usize] += 1);
        let mut total = 0;
        for offset in &mut offsets {
            total += *offset;
            *offset = total;
        }
        // Each list is filled from its end, which leaves its offset at its start.
        let mut neighbours = vec![0; self.neighbours.len()];
        for (source, targets) in (0..).zip(self.lists()) {
            for &target in targets {
                offsets[target as usize] -= 1;
                neighbours[offsets[target as usize] as usize] = source;
            }
        }
        Self { offsets, neighbours }
    }
}
