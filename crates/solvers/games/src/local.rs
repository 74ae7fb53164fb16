//! Solving while the game is built, from one vertex and only as far as that vertex needs.
//!
//! Even opens one move at a time, and another only when it has lost, as in Liu and Smolka's local algorithm; all of
//! Odd's moves are open. Wins and losses spread backwards at once. Cycles are left to the parity solver, which is run on
//! the explored part with the frontier counted against each player in turn (Laveaux, Wesselink and Willemse): what a
//! player wins even so is won. The part grows by a constant factor between runs, so together they cost a few times the
//! last.
//!
//! Most vertices are expanded in the order of how often Odd has moved before them, so a short win of Odd's is found
//! early however many answers Even has. Even's vain searches end in cycles, which are solved by themselves at once.

use std::collections::{BTreeMap, VecDeque};

use twinproof_budget::{Budget, Stop};
use twinproof_model::game::{Game, Outcome, Player, Priority, SIZE_LIMIT, Vertex};

use crate::solve;

/// A game given by its moves. It numbers the vertices as it meets them, without gaps, from the initial one, 0.
pub trait Rules {
    type Error: From<Stop>;

    /// Appends the successors of `vertex`, the most promising first, and gives its owner and priority.
    fn expand(&mut self, vertex: Vertex, successors: &mut Vec<Vertex>) -> Result<(Player, Priority), Self::Error>;
}

const NONE: u32 = u32::MAX;
/// The number of edges at which cycles are first looked at.
const FIRST_REVIEW: usize = 1 << 10;
/// Longer ones are left to the reviews.
const LONGEST_IDLE_CYCLE: usize = 64;
/// Solving idle cycles by themselves may cost so many looks at each edge of the game.
const IDLE_PASSES: usize = 4;

/// Once in so many turns the vertex that has waited longest is expanded, or one huge search of Even's would starve all
/// deeper ones.
const ELDEST_PERIOD: usize = 4;

/// The first three vertices of a reviewed part are dead ends: what Even has won, what Odd has won, and this one.
const FRONTIER: Vertex = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unwanted,
    Queued,
    Expanded,
    Decided(Outcome),
}

#[derive(Clone, Copy)]
struct Node {
    stage: Stage,
    owner: Player,
    priority: Priority,
    /// Whether it is next to a cycle of Even's choices that Odd wins.
    is_suspect: bool,
    /// How often Odd has moved on the way here.
    depth: u32,
    /// Its edges are `first..end`, and those before `closed` are open.
    first: u32,
    closed: u32,
    end: u32,
    /// How many open edges are not known to lose.
    hopes: u32,
    /// The last of the watches on it.
    watch: u32,
}

impl Node {
    const NEW: Self = Self {
        stage: Stage::Unwanted,
        owner: Player::Even,
        priority: 0,
        is_suspect: false,
        depth: 0,
        first: 0,
        closed: 0,
        end: 0,
        hopes: 0,
        watch: NONE,
    };

    /// Whether it is Even's and undecided, and staying here for ever would lose.
    fn is_idling(&self) -> bool {
        self.stage == Stage::Expanded && self.owner == Player::Even && Player::of(self.priority) == Player::Odd
    }
}

/// An open edge, in the list of its target.
struct Watch {
    source: Vertex,
    earlier: u32,
}

/// The explored part of a game.
pub struct Exploration {
    nodes: Vec<Node>,
    edges: Vec<Vertex>,
    watches: Vec<Watch>,
    /// By depth, and none is empty. A vertex may be listed again at a lesser depth.
    queue: BTreeMap<u32, VecDeque<Vertex>>,
    /// The same in the order of their arrival.
    arrivals: VecDeque<Vertex>,
    /// Decided vertices whose watchers have not heard yet.
    news: VecDeque<Vertex>,
    /// Suspect vertices that may have closed edges, or neighbours that are not suspect yet.
    suspects: Vec<Vertex>,
    /// Suspect vertices that are new, or have lost an edge, since their cycles were solved.
    doubted: Vec<Vertex>,
    /// The edges that solving those has looked at.
    idle_work: usize,
    /// During a review, the number of each vertex in the reviewed part, and otherwise [`FRONTIER`].
    images: Vec<Vertex>,
    /// In the order of expansion. Those before `widened` have all their edges open.
    expanded: Vec<Vertex>,
    widened: usize,
}

/// Decides vertex 0.
pub fn solve_from<R: Rules>(rules: &mut R, budget: &Budget) -> Result<Exploration, R::Error> {
    let mut part = Exploration {
        nodes: vec![Node { stage: Stage::Queued, ..Node::NEW }],
        edges: Vec::new(),
        watches: Vec::new(),
        queue: [(0, [0].into())].into(),
        arrivals: VecDeque::new(),
        news: VecDeque::new(),
        suspects: Vec::new(),
        doubted: Vec::new(),
        idle_work: 0,
        images: Vec::new(),
        expanded: Vec::new(),
        widened: 0,
    };
    // The number of edges at the last review, and at the last one that found the open moves not enough.
    let (mut reviewed, mut stalled, mut depth) = (0, 0, 0);
    while part.outcome(0).is_none() {
        budget.check()?;
        let size = part.edges.len();
        if !part.doubted.is_empty() && part.queue.keys().next().is_none_or(|least| *least > depth) {
            part.solve_idle_cycles(budget)?;
        } else if size < FIRST_REVIEW.max(4 * reviewed)
            && let Some(vertex) = part.dequeue()
        {
            depth = part.nodes[vertex as usize].depth;
            part.expand(vertex, rules)?;
        } else if size > stalled + stalled / 2 || !part.widen() {
            stalled = if part.queue.is_empty() { size } else { stalled };
            let undecided = part.expanded.iter().copied().filter(|&vertex| part.outcome(vertex).is_none());
            part.review(&undecided.collect::<Vec<_>>(), &[Player::Even, Player::Odd], budget)?;
            reviewed = size;
            budget.establish(format!("{} positions of the game are explored", part.expanded.len()));
        }
        part.spread();
        while let Some(suspect) = part.suspects.pop() {
            part.investigate(suspect);
            part.spread();
        }
    }
    Ok(part)
}

impl Exploration {
    /// The outcome of a vertex, if it was decided. Plays that follow a winner's moves stay among decided vertices.
    pub fn outcome(&self, vertex: Vertex) -> Option<Outcome> {
        match self.nodes.get(vertex as usize)?.stage {
            Stage::Decided(outcome) => Some(outcome),
            _ => None,
        }
    }

    fn winner(&self, vertex: Vertex) -> Option<Player> {
        self.outcome(vertex).map(Outcome::winner)
    }

    /// Of an expanded vertex.
    pub fn successors(&self, vertex: Vertex) -> &[Vertex] {
        let node = &self.nodes[vertex as usize];
        &self.edges[node.first as usize..node.end as usize]
    }

    fn decide(&mut self, vertex: Vertex, winner: Player, choice: Option<Vertex>) {
        self.nodes[vertex as usize].stage = Stage::Decided(Outcome::new(winner, choice));
        self.news.push_back(vertex);
    }

    fn dequeue(&mut self) -> Option<Vertex> {
        while self.expanded.len().is_multiple_of(ELDEST_PERIOD)
            && let Some(eldest) = self.arrivals.pop_front()
        {
            if self.nodes[eldest as usize].stage == Stage::Queued {
                return Some(eldest);
            }
        }
        let mut least = self.queue.first_entry()?;
        let vertex = least.get_mut().pop_front();
        if least.get().is_empty() {
            least.remove();
        }
        vertex
    }

    fn expand<R: Rules>(&mut self, vertex: Vertex, rules: &mut R) -> Result<(), R::Error> {
        if self.nodes[vertex as usize].stage != Stage::Queued {
            return Ok(());
        } else if vertex != 0 && !self.is_awaited(vertex) {
            self.nodes[vertex as usize].stage = Stage::Unwanted;
            return Ok(());
        }
        let first = self.edges.len();
        let (owner, priority) = rules.expand(vertex, &mut self.edges)?;
        if self.edges.len() >= SIZE_LIMIT {
            return Err(Stop::Capacity.into());
        }
        let known = self.edges[first..].iter().max().map_or(0, |&last| last as usize + 1);
        self.nodes.resize(known.max(self.nodes.len()), Node::NEW);
        let (node, first, end) = (&mut self.nodes[vertex as usize], first as u32, self.edges.len() as u32);
        *node = Node { stage: Stage::Expanded, owner, priority, first, closed: first, end, ..*node };
        self.suspects.extend(node.is_suspect.then_some(vertex));
        self.expanded.push(vertex);

        if let Some(&won) = self.successors(vertex).iter().find(|&&next| self.winner(next) == Some(owner)) {
            self.decide(vertex, owner, Some(won));
        } else if owner == Player::Odd {
            self.open(vertex, u32::MAX);
        } else {
            // A move into what is explored anyway keeps the proof small, unless it may close a cycle that Odd wins.
            let is_familiar = |&next: &Vertex| {
                let node = &self.nodes[next as usize];
                node.stage == Stage::Expanded && Player::of(node.priority) == Player::Even
            };
            if let Some(place) = self.successors(vertex).iter().position(is_familiar) {
                self.edges[first as usize..][..=place].rotate_right(1);
            }
            self.open(vertex, 1);
        }
        Ok(())
    }

    /// Whether an undecided vertex has an open edge to this one. Forgets the watches of decided ones on the way.
    fn is_awaited(&mut self, vertex: Vertex) -> bool {
        while let Some(watch) = self.watches.get(self.nodes[vertex as usize].watch as usize) {
            if self.outcome(watch.source).is_none() {
                return true;
            }
            self.nodes[vertex as usize].watch = watch.earlier;
        }
        false
    }

    /// Opens edges until `wanted` of them may still win, and decides the vertex if one has won or none may.
    fn open(&mut self, vertex: Vertex, wanted: u32) {
        let Node { owner, depth, mut closed, end, mut hopes, .. } = self.nodes[vertex as usize];
        let depth = depth + u32::from(owner == Player::Odd);
        while hopes < wanted && closed < end {
            let next = self.edges[closed as usize];
            closed += 1;
            let target = &mut self.nodes[next as usize];
            match target.stage {
                Stage::Decided(outcome) if outcome.winner() == owner => return self.decide(vertex, owner, Some(next)),
                Stage::Decided(_) => continue,
                Stage::Expanded => {}
                Stage::Queued if target.depth <= depth => {}
                Stage::Unwanted | Stage::Queued => {
                    (target.stage, target.depth) = (Stage::Queued, depth);
                    self.queue.entry(depth).or_default().push_back(next);
                    self.arrivals.push_back(next);
                }
            }
            let earlier = std::mem::replace(&mut target.watch, self.watches.len() as u32);
            self.watches.push(Watch { source: vertex, earlier });
            hopes += 1;
        }
        let node = &mut self.nodes[vertex as usize];
        (node.closed, node.hopes) = (closed, hopes);
        if hopes == 0 {
            self.decide(vertex, owner.opponent(), None);
        } else if wanted == 1 && self.is_on_idle_cycle(vertex) {
            self.suspect(vertex);
        }
    }

    /// Whether Even's latest choices lead from this vertex back to it, soon and through odd priorities alone.
    fn is_on_idle_cycle(&self, vertex: Vertex) -> bool {
        let choice = |&at: &Vertex| {
            let node = &self.nodes[at as usize];
            (node.is_idling() && !node.is_suspect && node.closed > node.first)
                .then(|| self.edges[node.closed as usize - 1])
        };
        std::iter::successors(choice(&vertex), choice).take(LONGEST_IDLE_CYCLE).any(|next| next == vertex)
    }

    fn suspect(&mut self, vertex: Vertex) {
        let was_suspect = std::mem::replace(&mut self.nodes[vertex as usize].is_suspect, true);
        self.suspects.extend((!was_suspect).then_some(vertex));
    }

    /// Opens all edges around an idle cycle. Odd wins there only if none of them helps, and while one is closed a
    /// review cannot tell.
    fn investigate(&mut self, vertex: Vertex) {
        if self.nodes[vertex as usize].is_idling() {
            self.open(vertex, u32::MAX);
            self.doubted.push(vertex);
            let Node { first, end, mut watch, .. } = self.nodes[vertex as usize];
            (first..end).for_each(|edge| self.suspect(self.edges[edge as usize]));
            while let Some(&Watch { source, earlier }) = self.watches.get(watch as usize) {
                self.suspect(source);
                watch = earlier;
            }
        }
    }

    fn spread(&mut self) {
        while let Some(decided) = self.news.pop_front() {
            let (winner, mut watch) = (self.winner(decided), self.nodes[decided as usize].watch);
            while let Some(&Watch { source, earlier }) = self.watches.get(watch as usize) {
                watch = earlier;
                let node = &mut self.nodes[source as usize];
                match (node.stage, node.owner) {
                    (Stage::Expanded, owner) if Some(owner) == winner => self.decide(source, owner, Some(decided)),
                    (Stage::Expanded, _) => {
                        node.hopes -= 1;
                        self.doubted.extend((node.is_suspect && node.is_idling()).then_some(source));
                        self.open(source, 1);
                    }
                    _ => {}
                }
            }
        }
    }

    /// Opens all edges of the oldest vertex that may have closed ones, and tells whether there was such a vertex.
    fn widen(&mut self) -> bool {
        let Some(&vertex) = self.expanded.get(self.widened) else { return false };
        self.widened += 1;
        if self.outcome(vertex).is_none() {
            self.open(vertex, u32::MAX);
        }
        true
    }

    /// Gives Odd the idling vertices around the doubted ones from which Even has no way out left.
    fn solve_idle_cycles(&mut self, budget: &Budget) -> Result<(), Stop> {
        let (mut pending, mut idling) = (std::mem::take(&mut self.doubted), Vec::new());
        self.images.resize(self.nodes.len(), FRONTIER);
        while let Some(vertex) = pending.pop().filter(|_| self.idle_work < IDLE_PASSES * self.edges.len()) {
            if self.nodes[vertex as usize].is_idling() && self.images[vertex as usize] == FRONTIER {
                self.images[vertex as usize] = NONE;
                idling.push(vertex);
                pending.extend(self.successors(vertex));
                self.idle_work += self.successors(vertex).len();
            }
        }
        self.review(&idling, &[Player::Odd], budget)
    }

    /// Decides what these players win without leaving a `part` of the undecided vertices, but for decided ones.
    fn review(&mut self, part: &[Vertex], players: &[Player], budget: &Budget) -> Result<(), Stop> {
        self.images.resize(self.nodes.len(), FRONTIER);
        part.iter().zip(FRONTIER + 1..).for_each(|(&vertex, image)| self.images[vertex as usize] = image);
        let image = |this: &Self, vertex: Vertex| match this.images[vertex as usize] {
            FRONTIER => this.winner(vertex).map_or(FRONTIER, |winner| winner as Vertex),
            image => image,
        };
        let mut game = Game::default();
        [Player::Odd, Player::Even, Player::Even].into_iter().for_each(|loser| game.push(loser, 0, []));
        let mut favoured = [false; 2];
        for &vertex in part {
            let Node { owner, priority, .. } = self.nodes[vertex as usize];
            favoured[Player::of(priority) as usize] = true;
            game.push(owner, priority, self.successors(vertex).iter().map(|&next| image(self, next)));
        }

        // A player with no priority of their own wins no cycle.
        for &player in players.iter().filter(|&&player| favoured[player as usize]) {
            game.relabel(FRONTIER, player, 0);
            for (&vertex, outcome) in part.iter().zip(&solve(&game, budget)?[FRONTIER as usize + 1..]) {
                if outcome.winner() == player {
                    let is_chosen = |next: &Vertex| Some(image(self, *next)) == outcome.choice();
                    self.decide(vertex, player, self.successors(vertex).iter().copied().find(is_chosen));
                }
            }
            if self.outcome(0).is_some() {
                break;
            }
        }
        part.iter().for_each(|&vertex| self.images[vertex as usize] = FRONTIER);
        Ok(())
    }
}
