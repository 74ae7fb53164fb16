//! The finished game of a formula, for people and for other tools.

use twinproof_budget::{Budget, Stop};
use twinproof_games::Rules;
use twinproof_model::game::{Game, SIZE_LIMIT, Vertex};
use twinproof_model::mu::{Formula, NodeId};
use twinproof_model::{Halt, State};

use crate::arena::{Arena, Interruption};

/// Every position that a play can reach, on the systems as they are. Vertex 0 is the start.
pub struct WholeGame<'a> {
    pub game: Game,
    arena: Arena<'a>,
}

impl<'a> WholeGame<'a> {
    pub fn new(formula: &'a Formula, budget: &'a Budget) -> Result<Self, Halt> {
        let (mut game, mut arena, mut successors) = (Game::default(), Arena::new(formula, budget)?, Vec::new());
        arena.restart(SIZE_LIMIT - 2)?;
        while game.vertex_count() < arena.position_count() {
            budget.check()?;
            let (owner, priority) = match arena.expand(game.vertex_count() as Vertex, &mut successors) {
                Ok(label) => label,
                Err(Interruption::Halted(halt)) => return Err(halt),
                Err(Interruption::Outgrown) => return Err(Stop::Capacity.into()),
            };
            successors.sort_unstable();
            successors.dedup();
            game.push(owner, priority, successors.drain(..));
        }
        Ok(Self { game, arena })
    }

    /// The node of a vertex other than the start, and each copy that still matters with its state.
    pub fn position(&self, vertex: Vertex) -> Option<(NodeId, Vec<(usize, State)>)> {
        let (node, states) = self.arena.position(vertex)?;
        let state =
            |(actor, state): (usize, u32)| (actor, self.arena.spaces[self.arena.sides[actor].space].state(state));
        Some((node, states.map(state).collect()))
    }
}
