//! A person plays the losing side of a formula's game, as Milushev proposes in section 6.6: move by move, or on the
//! positions written out in advance.

use twinproof_budget::Budget;
use twinproof_checker::mu::{Duel, Ending, Play};
use twinproof_model::game::{Game, Solution, Vertex};
use twinproof_model::mu::{Move, Position, Referee, Turn};
use twinproof_model::{Halt, Numbered};

/// How many positions are written out, and how many moves of each.
const MOST_POSITIONS: usize = 400;
const MOST_MOVES: usize = 24;
/// A game with more moves is not solved again.
const MOST_SOLVED: usize = 1 << 14;

/// A play that waits wherever the person has a choice or a step to make, or has lost.
pub struct Match<'a> {
    pub duel: Duel<'a>,
    /// After how many plies the person made each of their moves.
    decisions: Vec<usize>,
}

impl<'a> Match<'a> {
    pub fn new(duel: Duel<'a>) -> Result<Self, Halt> {
        let mut started = Self { duel, decisions: Vec::new() };
        started.advance().map(|()| started)
    }

    pub fn moves_made(&self) -> usize {
        self.decisions.len()
    }

    pub fn choose(&mut self, turn: &Turn, option: usize) -> Result<(), Halt> {
        self.decisions.push(self.duel.play().plies.len());
        self.duel.make(turn, option)?;
        self.advance()
    }

    /// Keeps only the person's first moves.
    pub fn take_back(&mut self, kept: usize) -> Result<(), Halt> {
        self.duel.rewind(self.decisions[kept])?;
        self.decisions.truncate(kept);
        self.advance()
    }

    fn advance(&mut self) -> Result<(), Halt> {
        while self.duel.play().ending.is_none() {
            let turn = self.duel.turn()?;
            if turn.owner != self.duel.replay.winner && !matches!(turn.moves[..], [Move { step: None, .. }]) {
                break;
            }
            self.duel.make(&turn, self.duel.best(&turn))?;
        }
        Ok(())
    }
}

/// A position that the strategy allows.
pub struct Place {
    pub position: Position,
    /// Whether the strategy moves here.
    pub is_opponents: bool,
    /// A play that is lost here. It has no steps, since other plays come here by other steps.
    pub loss: Option<Play>,
    pub choices: Vec<Choice>,
    /// How many moves are left out.
    pub more: usize,
}

pub struct Choice {
    pub made: Move,
    /// The number of its place, or `None` past the last.
    pub to: Option<usize>,
}

/// The nearest first.
pub fn places(duel: &mut Duel) -> Result<Vec<Place>, Halt> {
    let mut positions = Numbered::from_iter([Position::default()]);
    // For each position but the first, the one that it was found from and the move.
    let mut parents: Vec<Option<(usize, usize)>> = vec![None];
    let mut turns = Vec::<Turn>::new();
    let mut places = Vec::new();
    while let Some(&parent) = parents.get(places.len()) {
        let path: Vec<_> = std::iter::successors(parent, |(earlier, _)| parents[*earlier]).collect();
        duel.rewind(0)?;
        path.into_iter().rev().try_for_each(|(earlier, option)| duel.make(&turns[earlier], option))?;
        let turn = duel.turn()?;
        let loss = matches!(duel.play().ending, Some(Ending::Test(_) | Ending::Stuck)).then(|| {
            let mut play = duel.play().clone();
            play.plies.iter_mut().for_each(|ply| ply.step = None);
            play
        });
        let is_opponents = turn.owner == duel.replay.winner && loss.is_none();
        let options = if is_opponents { vec![duel.best(&turn)] } else { (0..turn.moves.len()).collect() };
        let mut choices = Vec::new();
        for &option in options.iter().take(MOST_MOVES) {
            let made = turn.moves[option].clone();
            if positions.len() < MOST_POSITIONS && positions.insert(made.to.clone()) {
                parents.push(Some((places.len(), option)));
            }
            choices.push(Choice { to: positions.get_index_of(&made.to), made });
        }
        let more = options.len() - choices.len();
        places.push(Place { position: duel.position(), is_opponents, loss, choices, more });
        turns.push(turn);
    }
    Ok(places)
}

/// All positions, and who wins from each.
pub fn solved(referee: &mut Referee, budget: &Budget) -> Option<(Numbered<Position>, Solution)> {
    let (mut positions, mut game) = (Numbered::from_iter([Position::default()]), Game::default());
    while let Some(position) = positions.get_index(game.vertex_count()) {
        let turn = referee.turn(position).ok().filter(|_| game.edges().all().len() < MOST_SOLVED)?;
        game.push(turn.owner, turn.priority, turn.moves.into_iter().map(|it| positions.insert_full(it.to).0 as Vertex));
    }
    Some((positions, twinproof_games::solve(&game, budget).ok()?))
}
