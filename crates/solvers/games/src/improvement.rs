//! Strategy improvement with a right to stop (Björklund and Vorobyov; Fearnley). It is quick on the families that
//! make every attractor-based method exponential.
//!
//! Even may stop the play on entering a vertex. The value of a play that stops is the set of vertices on it, and of two
//! such sets the highest vertex in only one decides. With both strategies fixed the plays form a tree, and joining its
//! edges from the lowest vertex up sorts all values at once: each join puts one sorted list wholly above another.

use twinproof_budget::{Budget, Stop};
use twinproof_model::game::{Game, Outcome, Player, Solution, Vertex};

/// The rank of a play that never stops. Improving switches close only cycles that Even wins.
const ENDLESS: u32 = u32::MAX;

/// A vertex of a union-find forest whose sets are linked lists.
#[derive(Clone, Copy)]
struct Link {
    parent: Vertex,
    /// The next better vertex.
    above: Vertex,
    /// At a root: the ends of its list.
    worst: Vertex,
    best: Vertex,
}

/// Needs a game without dead ends.
pub struct Improvement<'a> {
    game: &'a Game,
    /// Highest priority first.
    order: &'a [Vertex],
    choices: Vec<Vertex>,
    stops: Vec<bool>,
    /// The place of each vertex's value among all. One more vertex stands for having stopped.
    ranks: Vec<u32>,
    links: Vec<Link>,
}

impl<'a> Improvement<'a> {
    pub fn new(game: &'a Game, order: &'a [Vertex]) -> Self {
        let choices = game.edges().lists().map(|successors| successors[0]).collect();
        let count = game.vertex_count();
        Self { game, order, choices, stops: vec![true; count], ranks: vec![0; count + 1], links: Vec::new() }
    }

    /// Makes one round of switches, in time about linear in the game. Gives the solution if there was none to make.
    pub fn step(&mut self, budget: &Budget) -> Result<Option<Solution>, Stop> {
        budget.check()?;
        self.evaluate();
        // Even may switch only against Odd's best response.
        if self.switch(Player::Odd) || self.switch(Player::Even) | self.play_on() {
            return Ok(None);
        }
        let outcome = |vertex: Vertex| {
            let winner = if self.ranks[vertex as usize] == ENDLESS { Player::Even } else { Player::Odd };
            Outcome::new(winner, (self.game.owner(vertex) == winner).then_some(self.choices[vertex as usize]))
        };
        Ok(Some(self.game.vertices().map(outcome).collect()))
    }

    /// Where a move to `vertex` leads.
    #[inline]
    fn entered(&self, vertex: Vertex) -> Vertex {
        if self.stops[vertex as usize] { self.stops.len() as Vertex } else { vertex }
    }

    fn evaluate(&mut self) {
        let stopped = self.stops.len() as Vertex;
        self.links.clear();
        self.links.extend((0..=stopped).map(|vertex| Link {
            parent: vertex,
            above: vertex,
            worst: vertex,
            best: vertex,
        }));
        for &vertex in self.order.iter().rev() {
            // A vertex is the root of its set until its own edge is joined.
            let root = self.root(self.entered(self.choices[vertex as usize]));
            let (own, rest) = (self.links[vertex as usize], self.links[root as usize]);
            let (lower, upper) =
                if Player::of(self.game.priority(vertex)) == Player::Even { (rest, own) } else { (own, rest) };
            self.links[lower.best as usize].above = upper.worst;
            self.links[vertex as usize].parent = root;
            (self.links[root as usize].worst, self.links[root as usize].best) = (lower.worst, upper.best);
        }
        self.ranks.fill(ENDLESS);
        let Link { worst: mut vertex, best, .. } = self.links[stopped as usize];
        for rank in 0.. {
            self.ranks[vertex as usize] = rank;
            if vertex == best {
                break;
            }
            vertex = self.links[vertex as usize].above;
        }
    }

    #[inline]
    fn root(&mut self, mut vertex: Vertex) -> Vertex {
        loop {
            let parent = self.links[vertex as usize].parent;
            if parent == vertex {
                return vertex;
            }
            let grandparent = self.links[parent as usize].parent;
            self.links[vertex as usize].parent = grandparent;
            vertex = grandparent;
        }
    }

    /// Moves each of the player's vertices to its best successor, and tells whether any moved.
    fn switch(&mut self, player: Player) -> bool {
        let flip = if player == Player::Even { 0 } else { u32::MAX };
        let mut switched = false;
        for (vertex, successors) in self.game.vertices().zip(self.game.edges().lists()) {
            if successors.len() > 1 && self.game.owner(vertex) == player {
                let merit = |next: Vertex| self.ranks[self.entered(next) as usize] ^ flip;
                let current = self.choices[vertex as usize];
                let best =
                    successors.iter().fold(current, |best, &next| if merit(next) > merit(best) { next } else { best });
                switched |= best != current;
                self.choices[vertex as usize] = best;
            }
        }
        switched
    }

    /// Gives up stopping wherever playing on is better, and tells whether that was anywhere.
    fn play_on(&mut self) -> bool {
        let stopped = self.ranks[self.stops.len()];
        let mut changed = false;
        for (stop, &rank) in self.stops.iter_mut().zip(&self.ranks) {
            changed |= *stop && rank > stopped;
            *stop &= rank < stopped;
        }
        changed
    }
}
