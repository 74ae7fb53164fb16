//! Priority promotion (Benerecetti, Dell'Erba and Mogavero), the quickest method on the games that arise in practice.
//!
//! From the top priority down, each player attracts to their best vertices. A region that the opponent can leave only
//! upwards joins the lowest region that they can reach, and the regions in between are freed. One that they cannot
//! leave at all is won. This variant keeps the region's claims, so a promotion costs only what it frees.

use std::collections::BinaryHeap;
use std::ops::Range;

use twinproof_budget::Stop;
use twinproof_model::game::{Outcome, Player, SIZE_LIMIT, Vertex};

use crate::board::{Board, FIRST_TENTATIVE, Region};

struct Level {
    player: Player,
    /// Lower levels have greater numbers.
    region: Region,
    /// Where its vertices start on the trail.
    start: usize,
    /// The places in the order that hold its seeds not yet known to stay inside.
    seeds: Range<usize>,
    /// The higher tentative regions that the opponent can move to from its vertices before `searched` on the trail.
    exits: BinaryHeap<Region>,
    searched: usize,
}

impl Level {
    fn find_exits(&mut self, board: &mut Board, end: usize) {
        let higher = FIRST_TENTATIVE..self.region;
        board.visit_moves(self.searched..end, self.player.opponent(), |reached| {
            if higher.contains(&reached) && self.exits.peek() != Some(&reached) {
                self.exits.push(reached);
            }
        });
        self.searched = end;
    }
}

pub struct Promotion {
    /// The unsolved vertices and some solved ones, highest priority first.
    order: Vec<Vertex>,
    /// Everything before this place in the order is solved.
    first: usize,
    levels: Vec<Level>,
}

impl Promotion {
    pub fn new(order: Vec<Vertex>) -> Self {
        Self { order, first: 0, levels: Vec::new() }
    }

    /// Works until the game is solved, which it tells, or the board's clock passes `deadline`.
    pub fn run(&mut self, board: &mut Board, deadline: u64) -> Result<bool, Stop> {
        while board.unsolved > 0 && board.work < deadline {
            if self.lowest_is_closed(board) { self.promote(board)? } else { self.descend(board)? }
        }
        Ok(board.unsolved == 0)
    }

    /// Claims the best free vertices, down to the first one of the other parity, and attracts to them.
    fn descend(&mut self, board: &mut Board) -> Result<(), Stop> {
        if self.levels.is_empty() && board.unsolved < self.order.len() / 2 {
            self.order.retain(|&vertex| board.region(vertex).is_none());
            self.first = 0;
        }
        let from = self.levels.last().map_or(self.first, |level| level.seeds.end);
        let skipped = self.order[from..].iter().position(|&vertex| board.region(vertex).is_none());
        let mut place = from + skipped.expect("a region that takes every free vertex is closed");
        if self.levels.is_empty() {
            self.first = place;
        }
        let (player, start) = (Player::of(board.game.priority(self.order[place])), board.trail.len());
        if self.levels.last().is_none_or(|level| level.player != player) {
            let region = self.levels.last().map_or(FIRST_TENTATIVE, |level| level.region + 1);
            self.levels.push(Level {
                player,
                region,
                start,
                seeds: place..place,
                exits: BinaryHeap::new(),
                searched: start,
            });
        }
        let level = self.levels.last_mut().expect("there is a level");
        let region = level.region;
        while let Some(&vertex) = self.order.get(place) {
            if board.region(vertex).is_none() {
                if Player::of(board.game.priority(vertex)) != player {
                    break;
                }
                board.claim(vertex, region, Outcome::new(player, None));
            }
            place += 1;
        }
        board.work += (place - from) as u64 / 2;
        level.seeds.end = place;
        board.attract(start, region, player)
    }

    /// Whether the lowest region's player can keep every play from going lower. Only seeds can fail to.
    fn lowest_is_closed(&mut self, board: &mut Board) -> bool {
        let Some(&mut Level { player, region, ref mut seeds, .. }) = self.levels.last_mut() else { return false };
        for &seed in &self.order[seeds.clone()] {
            if board.region(seed) == Some(region) && board.outcomes[seed as usize].choice().is_none() {
                let mut successors = board.game.successors(seed).iter().copied();
                board.work += successors.len() as u64;
                if board.owner(seed) == player {
                    let inside = successors.find(|&next| next != seed && board.region(next) == Some(region));
                    if inside.is_none() {
                        return false;
                    }
                    board.outcomes[seed as usize] = Outcome::new(player, inside);
                } else if successors.any(|next| board.region(next).is_none()) {
                    return false;
                }
            }
            seeds.start += 1;
        }
        true
    }

    fn promote(&mut self, board: &mut Board) -> Result<(), Stop> {
        let mut closed = self.levels.pop().expect("there is a closed level");
        let player = closed.player;
        // Players alternate nearly always, so this looks at a level or two.
        if self.levels.iter().rev().any(|level| level.player == player) {
            closed.find_exits(board, board.trail.len());
        }
        let Some(exit) = closed.exits.pop() else {
            self.levels.clear();
            board.relabel(closed.start..board.trail.len(), player as Region);
            return board.merge(0..closed.start, player as Region, player);
        };
        let place = self.levels.partition_point(|level| level.region < exit);
        let gap = self.levels.get(place + 1).map_or(closed.start, |level| level.start)..closed.start;
        self.levels.truncate(place + 1);
        let target = &mut self.levels[place];
        target.find_exits(board, gap.start);
        while closed.exits.peek() == Some(&exit) {
            closed.exits.pop();
        }
        target.exits.append(&mut closed.exits);

        // The smaller side takes the other's number, if that leaves numbers for all the levels to come.
        let (upper, lower) = (target.start..gap.start, gap.end..board.trail.len());
        target.searched = upper.end + lower.len();
        if upper.len() < lower.len() && closed.region as usize + board.unsolved < SIZE_LIMIT {
            target.region = closed.region;
            board.relabel(upper, target.region);
        } else {
            board.relabel(lower, target.region);
        }
        board.merge(gap, target.region, player)
    }
}
