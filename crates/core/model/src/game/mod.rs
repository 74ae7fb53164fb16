//! Parity games on flat arenas, and their solutions.
//!
//! The owner of a vertex picks the next one. A player who cannot move loses. An infinite play is won by the player
//! whose parity the highest priority seen infinitely often has.

mod adjacency;
mod components;

pub use adjacency::Adjacency;
pub use components::{ComponentFinder, Components, strong_components};

pub type Vertex = u32;
pub type Priority = u32;

/// A game has fewer vertices than this, and fewer edges.
pub const SIZE_LIMIT: usize = 1 << 30;
/// The highest priority. It is even, so that turning the order of priorities round stays within it.
pub const MAX_PRIORITY: Priority = (1 << 31) - 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Player {
    Even = 0,
    Odd = 1,
}

impl Player {
    /// The player whom this priority favours.
    #[inline]
    pub fn of(priority: Priority) -> Self {
        if priority & 1 == 0 { Self::Even } else { Self::Odd }
    }

    #[inline]
    pub fn opponent(self) -> Self {
        Self::of(self as u32 + 1)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Game {
    /// The priority, shifted past a bit for the owner.
    labels: Vec<u32>,
    edges: Adjacency,
}

impl Game {
    /// Adds the next vertex. Its successors may be vertices that are still to come.
    #[inline]
    pub fn push(&mut self, owner: Player, priority: Priority, successors: impl IntoIterator<Item = Vertex>) {
        self.labels.push(label(owner, priority));
        self.edges.push(successors);
    }

    /// Adds the vertices of `rest`, whose successors are already numbered for the whole.
    pub fn append(&mut self, rest: &Self) {
        self.labels.extend_from_slice(&rest.labels);
        self.edges.append(&rest.edges);
    }

    pub fn relabel(&mut self, vertex: Vertex, owner: Player, priority: Priority) {
        self.labels[vertex as usize] = label(owner, priority);
    }

    /// Turns a game in which the lowest priority decides into one in which the highest does. Gives the number
    /// that each priority was subtracted from.
    pub fn invert_priorities(&mut self) -> Priority {
        let top = self.vertices().map(|vertex| self.priority(vertex)).max().unwrap_or(0).next_multiple_of(2);
        for vertex in self.vertices() {
            self.relabel(vertex, self.owner(vertex), top - self.priority(vertex));
        }
        top
    }

    #[inline]
    pub fn vertex_count(&self) -> usize {
        self.labels.len()
    }

    #[inline]
    pub fn vertices(&self) -> std::ops::Range<Vertex> {
        0..self.labels.len() as Vertex
    }

    #[inline]
    pub fn owner(&self, vertex: Vertex) -> Player {
        Player::of(self.labels[vertex as usize])
    }

    #[inline]
    pub fn priority(&self, vertex: Vertex) -> Priority {
        self.labels[vertex as usize] >> 1
    }

    #[inline]
    pub fn successors(&self, vertex: Vertex) -> &[Vertex] {
        self.edges.of(vertex)
    }

    #[inline]
    pub fn edges(&self) -> &Adjacency {
        &self.edges
    }
}

#[inline]
fn label(owner: Player, priority: Priority) -> u32 {
    assert!(priority <= MAX_PRIORITY);
    priority << 1 | owner as u32
}

/// Who wins from a vertex, and with which move if it is the winner's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome(u32);

impl Outcome {
    #[inline]
    pub fn new(winner: Player, choice: Option<Vertex>) -> Self {
        Self(choice.map_or(0, |choice| choice + 1) << 1 | winner as u32)
    }

    #[inline]
    pub fn winner(self) -> Player {
        Player::of(self.0)
    }

    #[inline]
    pub fn choice(self) -> Option<Vertex> {
        (self.0 >> 1).checked_sub(1)
    }
}

/// The winning regions and positional strategies of both players: an outcome for each vertex.
pub type Solution = Vec<Outcome>;
