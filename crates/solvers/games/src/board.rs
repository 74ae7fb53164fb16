//! A game whose vertices are claimed for regions, by attraction, and freed again.
//!
//! Claims are kept in order on a trail, as in a SAT solver. A free vertex counts its edges to free vertices, so that
//! attraction reads each edge once, backwards. Self-loops are settled at the start and ignored from then on.
//!
//! Invariant, after [`Board::attract`]: a free vertex has an edge to a free vertex, and none to a region of its owner.

use std::hint::{black_box, select_unpredictable};
use std::ops::Range;

use twinproof_budget::{Budget, Stop};
use twinproof_model::game::{Adjacency, Game, Outcome, Player, Solution, Vertex};

/// Regions 0 and 1 are what each player has won for good. Higher ones are tentative.
pub type Region = u32;
pub const FIRST_TENTATIVE: Region = 2;

/// How many vertices are fetched from memory together.
const BATCH: usize = 64;
/// Counting every vertex's edges in order is about this much quicker, for each, than undoing a claim.
const SWEEP_ADVANTAGE: usize = 6;
/// Games with fewer edges stay in the cache, and are not worth a second thread.
pub const LARGE: usize = 1 << 16;

/// All that attraction needs to know of a vertex: whether it is claimed, its owner, and its region or its free edges.
#[derive(Clone, Copy)]
struct Slot(u32);

impl Slot {
    const ONE_EDGE: u32 = 4;

    fn free(owner: Player, edges: usize) -> Self {
        Self((edges as u32) << 2 | (owner as u32) << 1)
    }

    fn claimed(self, region: Region) -> Self {
        Self(region << 2 | self.0 & 2 | 1)
    }

    fn owner(self) -> Player {
        Player::of(self.0 >> 1)
    }

    fn region(self) -> Option<Region> {
        (self.0 & 1 == 1).then_some(self.0 >> 2)
    }

    fn is_in(self, region: Region) -> bool {
        self.0 & !2 == region << 2 | 1
    }

    fn free_edges(self) -> u32 {
        self.0 >> 2
    }
}

pub struct Board<'a> {
    pub game: &'a Game,
    predecessors: Adjacency,
    slots: Vec<Slot>,
    /// Of claimed vertices. A vertex claimed without attraction has no move until it is given one.
    pub outcomes: Solution,
    /// The vertices of tentative regions.
    pub trail: Vec<Vertex>,
    pub unsolved: usize,
    /// Vertices and edges visited so far: a clock that reads the same on every run.
    pub work: u64,
    budget: &'a Budget,
}

/// The vertices of a game before any is claimed.
pub struct Opening {
    slots: Vec<Slot>,
    /// For each player, what dead ends and self-loops give them, with the winning moves.
    settled: [Vec<(Vertex, Option<Vertex>)>; 2],
}

impl Opening {
    pub fn of(game: &Game) -> Self {
        let mut settled = [Vec::new(), Vec::new()];
        let mut slots = Vec::with_capacity(game.vertex_count());
        for (vertex, successors) in game.vertices().zip(game.edges().lists()) {
            let owner = game.owner(vertex);
            let loops = successors.iter().filter(|&&next| next == vertex).count();
            let stays = loops > 0 && Player::of(game.priority(vertex)) == owner;
            if stays {
                settled[owner as usize].push((vertex, Some(vertex)));
            } else if loops == successors.len() {
                settled[owner.opponent() as usize].push((vertex, None));
            }
            // A winning loop counts, so that the vertex is not attracted before its turn to be settled.
            slots.push(Slot::free(owner, successors.len() - loops + usize::from(stays)));
        }
        Self { slots, settled }
    }
}

impl<'a> Board<'a> {
    /// Settles dead ends and self-loops, and what they attract.
    pub fn new(game: &'a Game, opening: Opening, predecessors: Adjacency, budget: &'a Budget) -> Result<Self, Stop> {
        let Opening { slots, settled } = opening;
        let outcomes = vec![Outcome::new(Player::Even, None); game.vertex_count()];
        let unsolved = game.vertex_count();
        let mut board = Self {
            game,
            predecessors,
            slots,
            outcomes,
            trail: Vec::with_capacity(unsolved),
            unsolved,
            work: 0,
            budget,
        };
        for (player, vertices) in [Player::Even, Player::Odd].into_iter().zip(settled) {
            board.settle(player, vertices)?;
        }
        Ok(board)
    }

    #[inline]
    pub fn region(&self, vertex: Vertex) -> Option<Region> {
        self.slots[vertex as usize].region()
    }

    #[inline]
    pub fn owner(&self, vertex: Vertex) -> Player {
        self.slots[vertex as usize].owner()
    }

    #[inline]
    pub fn claim(&mut self, vertex: Vertex, region: Region, outcome: Outcome) {
        self.slots[vertex as usize] = self.slots[vertex as usize].claimed(region);
        self.outcomes[vertex as usize] = outcome;
        self.trail.push(vertex);
    }

    /// Gives `player` for good some free vertices that they win with these moves, and what those attract. There must
    /// be no tentative region.
    pub fn settle(
        &mut self,
        player: Player,
        won: impl IntoIterator<Item = (Vertex, Option<Vertex>)>,
    ) -> Result<(), Stop> {
        for (vertex, choice) in won {
            self.claim(vertex, player as Region, Outcome::new(player, choice));
        }
        self.attract(0, player as Region, player)
    }

    /// Claims all that `player` can force into the trail from `start` on.
    pub fn attract(&mut self, start: usize, region: Region, player: Player) -> Result<(), Stop> {
        let mut next = start;
        while next < self.trail.len() {
            self.budget.check()?;
            let batch = next..self.trail.len().min(next + BATCH);
            self.prefetch(&self.predecessors, &self.trail[batch.clone()]);
            next = batch.end;
            for index in batch {
                let target = self.trail[index];
                let sources = self.predecessors.of(target);
                self.work += 1 + sources.len() as u64;
                for &source in sources {
                    let slot = &mut self.slots[source as usize];
                    if slot.region().is_some() {
                        continue;
                    }
                    if slot.owner() == player || slot.free_edges() == 1 {
                        *slot = slot.claimed(region);
                        self.outcomes[source as usize] = Outcome::new(player, Some(target));
                        self.trail.push(source);
                    } else {
                        slot.0 -= Slot::ONE_EDGE;
                    }
                }
            }
        }
        if region < FIRST_TENTATIVE {
            self.unsolved -= self.trail.len();
            self.trail.clear();
        }
        Ok(())
    }

    /// Moves a part of the trail to `region`.
    pub fn relabel(&mut self, part: Range<usize>, region: Region) {
        self.work += part.len() as u64;
        for &vertex in &self.trail[part] {
            self.slots[vertex as usize] = self.slots[vertex as usize].claimed(region);
        }
    }

    /// Visits the region that each of `player`'s moves from this part of the trail enters.
    pub fn visit_moves(&mut self, part: Range<usize>, player: Player, mut visit: impl FnMut(Region)) {
        let mut owned = Vec::new();
        for batch in self.trail[part].chunks(2 * BATCH) {
            owned.clear();
            owned.extend(batch.iter().filter(|&&vertex| self.owner(vertex) == player));
            self.prefetch(self.game.edges(), &owned);
            for &vertex in &owned {
                self.work += 1 + self.game.successors(vertex).len() as u64;
                self.game.successors(vertex).iter().filter_map(|&next| self.region(next)).for_each(&mut visit);
            }
        }
    }

    /// Frees the vertices in the `gap` of the trail, and attracts to `region`, which holds all those after it.
    pub fn merge(&mut self, gap: Range<usize>, region: Region, player: Player) -> Result<(), Stop> {
        // Only a freed vertex can be attracted at once. All are counted before any is claimed.
        let mut attracted = Vec::new();
        let mut recount = |board: &mut Self, vertex| {
            let entry = board.recount(vertex, region, player);
            attracted.extend(entry.map(|entry| (vertex, Outcome::new(player, Some(entry)))));
        };
        if gap.len() > self.slots.len() / SWEEP_ADVANTAGE {
            self.budget.check()?;
            self.mark_free(gap.clone());
            for vertex in self.game.vertices() {
                if self.region(vertex).is_none() {
                    recount(self, vertex);
                }
            }
        } else {
            self.restore_edges_into(gap.clone())?;
            self.mark_free(gap.clone());
            for batch in batches(gap.clone()) {
                self.prefetch(self.game.edges(), &self.trail[batch.clone()]);
                batch.for_each(|index| recount(self, self.trail[index]));
            }
        }
        let start = self.trail.len() - gap.len();
        self.trail.copy_within(start.max(gap.end).., gap.start);
        self.trail.truncate(start);
        attracted.into_iter().for_each(|(vertex, outcome)| self.claim(vertex, region, outcome));
        self.attract(start, region, player)
    }

    /// Frees every tentative region.
    pub fn clear(&mut self) -> Result<(), Stop> {
        self.merge(0..self.trail.len(), Player::Even as Region, Player::Even)
    }

    /// Counts a free vertex's free edges afresh. If `region` attracts it, gives an edge that leads there.
    #[inline]
    fn recount(&mut self, vertex: Vertex, region: Region, player: Player) -> Option<Vertex> {
        let (mut free, mut entry) = (0, vertex);
        for &next in self.game.successors(vertex) {
            let slot = self.slots[next as usize];
            free += usize::from(slot.region().is_none() & (next != vertex));
            entry = select_unpredictable(slot.is_in(region), next, entry);
        }
        self.work += 1 + self.game.successors(vertex).len() as u64;
        let owner = self.owner(vertex);
        self.slots[vertex as usize] = Slot::free(owner, free);
        ((entry != vertex) & ((owner == player) | (free == 0))).then_some(entry)
    }

    /// Gives the free vertices their edges into this part of the trail back.
    fn restore_edges_into(&mut self, part: Range<usize>) -> Result<(), Stop> {
        for batch in batches(part) {
            self.budget.check()?;
            self.prefetch(&self.predecessors, &self.trail[batch.clone()]);
            for &target in &self.trail[batch] {
                let sources = self.predecessors.of(target);
                self.work += 1 + sources.len() as u64;
                for &source in sources {
                    let slot = &mut self.slots[source as usize];
                    slot.0 += u32::from(slot.region().is_none()) * Slot::ONE_EDGE;
                }
            }
        }
        Ok(())
    }

    /// Leaves the counts to [`Self::recount`].
    fn mark_free(&mut self, part: Range<usize>) {
        for &vertex in &self.trail[part] {
            self.slots[vertex as usize] = Slot::free(self.owner(vertex), 0);
        }
    }

    /// Reads what a pass over these vertices' neighbours will read. With no branch waiting on a load, the cache misses
    /// overlap; in the pass itself they would come one by one.
    #[inline]
    fn prefetch(&self, edges: &Adjacency, batch: &[Vertex]) {
        if batch.len() < BATCH / 8 || edges.all().len() < LARGE {
            return;
        }
        let lists = batch.iter().map(|&vertex| edges.of(vertex));
        black_box(lists.clone().fold(0, |sum, list| sum ^ list.len()));
        black_box(lists.clone().fold(0, |sum, list| sum ^ list.first().unwrap_or(&0)));
        black_box(lists.flatten().fold(0, |sum, &next| sum ^ self.slots[next as usize].0));
    }

    pub fn into_solution(mut self) -> Solution {
        for (outcome, slot) in self.outcomes.iter_mut().zip(&self.slots) {
            *outcome = Outcome::new(outcome.winner(), outcome.choice().filter(|_| slot.owner() == outcome.winner()));
        }
        self.outcomes
    }
}

fn batches(part: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    part.clone().step_by(BATCH).map(move |start| start..part.end.min(start + BATCH))
}
