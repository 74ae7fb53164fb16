//! Property-directed reachability for quantified invariants, after Karbyshev, Bjørner, Itzhaky, Rinetzky and Shoham.
//!
//! A level counts the loops that a run has closed, not its steps, so straight-line code costs one level however long
//! it is. Going backwards alone can chase ever longer chains of agents, where one short fact about their source would
//! do. So a search that takes long is interrupted to prove conjectures, and starts again from those.

use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::Formula;

use crate::Progress;
use crate::blocking::{Blocker, Loops};
use crate::cube::Cube;
use crate::frames::ALWAYS;
use crate::graph::Graph;
use crate::houdini::Houdini;
use crate::projection::Universals;

/// The work, for each edge, after which conjectures are first tried.
const PATIENCE: u64 = 25_000;
/// The search may grow by this factor before they are tried again.
const PATIENCE_GROWTH: u64 = 4;

struct Goal<'a> {
    location: usize,
    formula: &'a Formula,
    /// The lowest level at which it is not yet known to hold.
    open_from: u32,
}

pub struct Pdr<'a> {
    graph: &'a Graph<'a>,
    budget: &'a Budget,
    blocker: Blocker<'a>,
    houdini: Houdini<'a>,
    /// The work at which it is next the turn of conjectures.
    patience: u64,
    goals: Vec<Goal<'a>>,
    top: u32,
    /// So many of the first goals are known to hold at `top`.
    met: usize,
}

impl<'a> Pdr<'a> {
    pub fn new(graph: &'a Graph<'a>, budget: &'a Budget) -> Self {
        let goals = graph.goals().into_iter().map(|(location, formula)| Goal { location, formula, open_from: 0 });
        let (blocker, houdini) = (Blocker::new(graph, budget), Houdini::new(graph, budget));
        let patience = PATIENCE * graph.system.edges.len() as u64;
        Self { graph, budget, blocker, houdini, patience, goals: goals.collect(), top: 0, met: 0 }
    }

    /// Works until `allowance` has been spent in all.
    pub fn advance(&mut self, allowance: u64) -> Result<Progress<Vec<Vec<Cube>>>, Stop> {
        while self.blocker.work < allowance {
            self.budget.check()?;
            if self.blocker.work > self.patience && self.top > 0 && self.houdini.has_more() {
                self.conjecture()?;
            } else if !self.blocker.obligations.is_empty() {
                // No universal invariant excludes the trail that was found. Another kind may.
                if !self.blocker.step()?
                    && std::mem::replace(&mut self.blocker.universals, Universals::Kept) == Universals::Kept
                {
                    return Ok(Progress::Exhausted);
                }
            } else if let Some(goal) = self.goals.get_mut(self.met) {
                if goal.open_from > self.top {
                    self.met += 1;
                } else if let Some(level) = self.blocker.establish(goal.location, goal.formula, self.top)? {
                    goal.open_from = level.saturating_add(1);
                }
            } else if self.is_proved()? {
                return Ok(Progress::Found(self.blocker.frames.cubes(ALWAYS)));
            } else {
                (self.top, self.met) = (self.top + 1, 0);
            }
        }
        Ok(Progress::Continuing)
    }

    /// Gives conjectures about one more loop a turn. After the last loop, starts the levels again.
    fn conjecture(&mut self) -> Result<(), Stop> {
        if self.houdini.next_loop(&mut self.blocker)? {
            self.goals.iter_mut().filter(|goal| goal.open_from < ALWAYS).for_each(|goal| goal.open_from = 0);
            (self.top, self.met, self.blocker.loops) = (0, 0, Loops::GuessSettings);
            self.patience = PATIENCE_GROWTH * self.blocker.work;
        }
        Ok(())
    }

    /// Raises each lemma as far as it goes. Returns whether those that hold always imply the goals.
    fn is_proved(&mut self) -> Result<bool, Stop> {
        if self.goals.iter().all(|goal| goal.open_from == ALWAYS) {
            return Ok(true);
        }
        for level in 0.. {
            self.graph.order.iter().try_for_each(|&location| self.blocker.promote(location, level))?;
            if self.blocker.frames.settle(level) {
                break;
            }
        }
        for goal in self.goals.iter_mut().filter(|goal| goal.open_from < ALWAYS) {
            if self.blocker.establish(goal.location, goal.formula, ALWAYS)?.is_none() {
                self.blocker.obligations.clear();
                return Ok(false);
            }
            goal.open_from = ALWAYS;
        }
        Ok(true)
    }
}
