//! One play against a winning strategy, on the systems' own states.

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_model::mu::{NodeId, Position, Turn};
use twinproof_model::{Halt, State, Step};

use super::Replay;

/// A play in the model's own terms.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Play {
    /// The initial state of each copy, once the first ply has chosen them.
    pub start: Vec<State>,
    pub plies: Vec<Ply>,
    pub ending: Option<Ending>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ply {
    /// Whether the loser made it, and could have made another.
    pub was_open: bool,
    /// The copy that it moves, and how.
    pub step: Option<(usize, Step)>,
    /// Where in the formula it leads.
    pub node: NodeId,
}

/// Why the loser has lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// They have no move.
    Stuck,
    /// This test of the last node passes.
    Test(usize),
    /// The position is as it was after so many plies, for all that the formula can tell. The winner is content to
    /// repeat those that followed for ever.
    Repeats(usize),
}

pub struct Duel<'a> {
    pub replay: Replay<'a>,
    play: Play,
    /// After each ply.
    positions: Vec<Position>,
    /// After how many plies the play first was at each vertex.
    visits: FxHashMap<u32, usize>,
    /// For each vertex, the most moves that the loser can last, or `u32::MAX` for ever.
    endurance: Vec<u32>,
}

impl<'a> Duel<'a> {
    pub fn new(replay: Replay<'a>) -> Self {
        let game = &replay.game;
        let predecessors = game.edges().reversed();
        let mut open: Vec<_> = game.edges().lists().map(<[_]>::len).collect();
        let mut endurance = vec![u32::MAX; game.vertex_count()];
        let mut finite: Vec<_> = game.vertices().filter(|&vertex| open[vertex as usize] == 0).collect();
        while let Some(vertex) = finite.pop() {
            let lasts = game.successors(vertex).iter().map(|&next| endurance[next as usize] + 1).max();
            endurance[vertex as usize] = lasts.unwrap_or(0);
            for &earlier in predecessors.of(vertex) {
                open[earlier as usize] -= 1;
                finite.extend((open[earlier as usize] == 0).then_some(earlier));
            }
        }
        let play = Play { ending: game.successors(0).is_empty().then_some(Ending::Stuck), ..Play::default() };
        Self { replay, play, positions: Vec::new(), visits: FxHashMap::default(), endurance }
    }

    /// What has been played.
    pub fn play(&self) -> &Play {
        &self.play
    }

    pub fn position(&self) -> Position {
        self.positions.last().cloned().unwrap_or_default()
    }

    /// Its moves are in the order of their copies and events.
    pub fn turn(&mut self) -> Result<Turn, Halt> {
        let mut turn = self.replay.referee.turn(&self.position())?;
        turn.moves.sort_by(|a, b| a.step.cmp(&b.step));
        Ok(turn)
    }

    fn vertex(&self) -> u32 {
        self.replay.vertex(&self.position()).expect("the replay covers every play that follows the strategy")
    }

    /// Which move of the current turn is best: the strategy's for the winner, and for the loser one that lasts longest.
    pub fn best(&self, turn: &Turn) -> usize {
        let allowed = self.replay.game.successors(self.vertex());
        let merit = |option: &usize| {
            let vertex = self.replay.vertex(&turn.moves[*option].to);
            let vertex = vertex.filter(|vertex| turn.owner != self.replay.winner || allowed == [*vertex]);
            // Of endless plays, one that closes its cycle now is the shortest to read.
            vertex.map(|vertex| (self.endurance[vertex as usize], self.visits.contains_key(&vertex)))
        };
        (0..turn.moves.len()).rev().max_by_key(merit).expect("the play has not ended")
    }

    /// Makes a move of the current turn. For the winner it must be [`Self::best`].
    pub fn make(&mut self, turn: &Turn, option: usize) -> Result<(), Halt> {
        self.visits.insert(self.vertex(), self.positions.len());
        let (made, referee) = (&turn.moves[option], &self.replay.referee);
        let state = |actor: usize| referee.state(actor, made.to.states[actor]);
        if self.positions.is_empty() {
            self.play.start = (0..made.to.states.len()).map(state).collect();
        }
        self.play.plies.push(Ply {
            was_open: turn.owner != self.replay.winner && turn.moves.len() > 1,
            step: made.step.clone().map(|(actor, event)| (actor, Step { event, to: state(actor) })),
            node: made.to.node.expect("no move leads to the start"),
        });
        self.positions.push(made.to.clone());
        self.judge()
    }

    /// Takes back all but the first so many plies.
    pub fn rewind(&mut self, kept: usize) -> Result<(), Halt> {
        self.positions.truncate(kept);
        self.play.plies.truncate(kept);
        self.play.start.truncate(if kept == 0 { 0 } else { usize::MAX });
        self.visits.retain(|_, since| *since < kept);
        self.judge()
    }

    fn judge(&mut self) -> Result<(), Halt> {
        self.play.ending = match self.vertex() {
            vertex if self.replay.game.successors(vertex).is_empty() => {
                Some(self.turn()?.lost_to.map_or(Ending::Stuck, Ending::Test))
            }
            vertex => self.visits.get(&vertex).map(|&since| Ending::Repeats(since)),
        };
        Ok(())
    }

    /// Makes the best moves for both players until the play ends.
    pub fn play_out(mut self) -> Result<Play, Halt> {
        while self.play.ending.is_none() {
            let turn = self.turn()?;
            self.make(&turn, self.best(&turn))?;
        }
        Ok(self.play)
    }
}
