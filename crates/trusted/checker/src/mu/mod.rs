//! A winning strategy in the game of a mu-calculus formula: the defender's proves it, and the attacker's refutes it.
//!
//! The checker follows the strategy against every move of the other player, and hands the game that results to
//! [`crate::strategy::check`].

mod duel;

use std::collections::BTreeSet;

pub use duel::{Duel, Ending, Play, Ply};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::{Budget, Stop};
use twinproof_model::game::{Game, Outcome, Player, SIZE_LIMIT, Vertex};
use twinproof_model::mu::{ATTACKER, DEFENDER, Formula, Position, Referee};
use twinproof_model::{Label, Numbered, State};

use crate::{Rejection, Verdict, invalid, require, strategy};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Strategy {
    /// Whether it is the defender's.
    pub defends: bool,
    /// For each copy, classes of states that the formula cannot tell apart. Any other state is a class by itself.
    pub classes: Vec<Vec<Vec<State>>>,
    /// From which position to move to which. A position is its node and then a class for each copy that the node
    /// needs. The start is empty.
    pub choices: Vec<[Vec<u32>; 2]>,
    /// For the reader, and not checked: the play in which the defender lasts longest against the attacker's strategy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub play: Option<Play>,
    /// For the reader, and not checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relation: Option<Relation>,
}

/// The unwinding relation that a strategy keeps to.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Relation {
    /// Classes of the first two copies. The second simulates the first.
    pub pairs: Vec<[u32; 2]>,
    /// For the first few pairs, a shortest trace to each side.
    pub traces: Vec<[Vec<Label>; 2]>,
}

/// A strategy that was found to win, with all the plays that follow it.
pub struct Replay<'a> {
    pub referee: Referee<'a>,
    pub winner: Player,
    /// For each copy, the first state of each listed state's class.
    leaders: Vec<FxHashMap<u32, u32>>,
    /// The vertices of `game`.
    pub positions: Numbered<Position>,
    /// The winner has one move at each of their vertices.
    pub game: Game,
}

impl Strategy {
    pub fn verdict(&self) -> Verdict {
        if self.defends { Verdict::Holds } else { Verdict::Violated }
    }

    pub fn replay<'a>(&self, formula: &'a Formula, budget: &Budget) -> Result<Replay<'a>, Rejection> {
        require(self.classes.len() == formula.actors.len(), "it is for another number of copies")?;
        let (referee, winner) = (Referee::new(formula, budget)?, if self.defends { DEFENDER } else { ATTACKER });
        let mut replay =
            Replay { referee, winner, leaders: Vec::new(), positions: Numbered::default(), game: Game::default() };
        let mut listed = Vec::new();
        for (actor, classes) in self.classes.iter().enumerate() {
            listed.push(replay.admit(actor, classes)?);
        }
        let mut choices = FxHashMap::default();
        for choice in &self.choices {
            let [Some(from), Some(to)] = choice.each_ref().map(|written| position(formula, &listed, written)) else {
                return Err(invalid("the strategy names a position that the game lacks"));
            };
            choices.insert(from, to);
        }
        replay.narrow_start(choices.get(&Position::default()).filter(|_| !self.defends));
        replay.follow(&choices, budget)?;
        Ok(replay)
    }

    /// Checks the attacker's strategy, and fills in [`Self::play`].
    pub fn illustrate(&mut self, formula: &Formula, budget: &Budget) -> Result<(), Rejection> {
        require(!self.defends, "it is no counterexample")?;
        self.play = Some(Duel::new(self.replay(formula, budget)?).play_out()?);
        Ok(())
    }
}

/// Stands for the state of a copy that no longer matters.
const IDLE: u32 = u32::MAX;

fn position(formula: &Formula, leaders: &[Vec<u32>], written: &[u32]) -> Option<Position> {
    let Some((&node, classes)) = written.split_first() else { return Some(Position::default()) };
    let needs = &formula.nodes.get(node as usize)?.needs;
    let mut states = vec![IDLE; leaders.len()];
    for (actor, &class) in needs.ones().zip(classes) {
        states[actor] = *leaders[actor].get(class as usize)?;
    }
    (classes.len() == needs.count_ones(..)).then_some(Position { node: Some(node), states })
}

impl Replay<'_> {
    /// Checks that the classes of a copy are a bisimulation, and gives the first state of each.
    fn admit(&mut self, actor: usize, classes: &[Vec<State>]) -> Result<Vec<u32>, Rejection> {
        let (mut leaders, mut members) = (FxHashMap::default(), Vec::new());
        for class in classes {
            let states = class.iter().map(|state| self.referee.system(actor).find(state)).collect::<Option<Vec<_>>>();
            let states = states
                .filter(|states| !states.is_empty())
                .ok_or_else(|| invalid("it names a state that the model lacks"))?;
            require(states.iter().all(|&state| leaders.insert(state, states[0]).is_none()), "it lists a state twice")?;
            members.push(states);
        }
        let mut outlook = |state| {
            let (read, steps) = self.referee.outlook(actor, state)?;
            let steps = steps.into_iter().map(|(selector, next)| (selector, *leaders.get(&next).unwrap_or(&next)));
            Ok::<_, Rejection>((read, steps.collect::<BTreeSet<_>>()))
        };
        for class in members.iter().filter(|class| class.len() > 1) {
            let first = outlook(class[0])?;
            for &other in &class[1..] {
                require(outlook(other)? == first, "it merges states that the formula can tell apart")?;
            }
        }
        self.leaders.push(leaders);
        Ok(members.iter().map(|class| class[0]).collect())
    }

    /// Keeps only initial states that lead to the attacker's first choice, since all tuples can be too many to list.
    /// Taking moves from the winner lets no wrong strategy through.
    fn narrow_start(&mut self, chosen: Option<&Position>) {
        let each = chosen.iter().flat_map(|chosen| &chosen.states).zip(&self.leaders).zip(&mut self.referee.initial);
        for ((&wanted, leaders), initial) in each {
            initial.retain(|state| wanted == IDLE || wanted == *leaders.get(state).unwrap_or(state));
            initial.truncate(1);
        }
    }

    /// The position that stands for this one and all that are alike.
    fn representative(&self, mut position: Position) -> Position {
        let needs = position.node.map(|node| &self.referee.formula.node(node).needs);
        for (actor, state) in position.states.iter_mut().enumerate() {
            let is_needed = needs.is_some_and(|needs| needs.contains(actor));
            *state = if is_needed { *self.leaders[actor].get(state).unwrap_or(state) } else { IDLE };
        }
        position
    }

    fn follow(&mut self, choices: &FxHashMap<Position, Position>, budget: &Budget) -> Result<(), Rejection> {
        self.positions.insert(Position::default());
        while let Some(position) = self.positions.get_index(self.game.vertex_count()) {
            let turn = self.referee.turn(position)?;
            let mut targets: Vec<_> = turn.moves.into_iter().map(|next| self.representative(next.to)).collect();
            if turn.owner == self.winner {
                targets = Vec::from_iter(targets.into_iter().find(|target| choices.get(position) == Some(target)));
            }
            let successors = targets.into_iter().map(|target| self.positions.insert_full(target).0 as Vertex);
            self.game.push(turn.owner, turn.priority, successors);
            if self.game.edges().all().len() >= SIZE_LIMIT {
                return Err(Stop::Capacity.into());
            }
        }
        let claim = |successors: &[Vertex]| Outcome::new(self.winner, successors.first().copied());
        let name = |vertex: Vertex| match self.positions[vertex as usize].node {
            Some(node) => format!("`{}`", self.referee.formula.show(node)),
            None => "the start".to_owned(),
        };
        strategy::check(&self.game, &self.game.edges().lists().map(claim).collect::<Vec<_>>(), name, budget)
    }

    /// The vertex of a position of a play that follows the strategy.
    fn vertex(&self, position: &Position) -> Option<Vertex> {
        self.positions.get_index_of(&self.representative(position.clone())).map(|vertex| vertex as Vertex)
    }
}
