//! A person plays the losing side of a formula's game, as Milushev proposes in section 6.6. Lines go in, and screens
//! come out.

use twinproof_checker::mu::Duel;
use twinproof_model::Halt;
use twinproof_model::mu::{Formula, Move, Turn};

use super::{history, moves, show_state, why_lost};
use crate::runs::listed;
use crate::terminal::sections;
use crate::{Section, Story, Table};

/// How many rows of history, and how many moves, a screen shows.
const MOST_ROWS: usize = 20;

const COMMANDS: &str = "Type the number of a move, or `back`, `restart`, `hint`, `moves` or `quit`.";

pub struct Session<'a> {
    duel: Duel<'a>,
    formula: &'a Formula,
    /// After how many plies the person made each of their moves.
    decisions: Vec<usize>,
}

fn screen(parts: Vec<Section>) -> String {
    sections(&Story { summary: String::new(), sections: parts })
}

fn remark(text: impl Into<String>) -> String {
    screen(vec![Section::Paragraph(text.into())])
}

impl<'a> Session<'a> {
    /// The session and its first screen.
    pub fn start(duel: Duel<'a>) -> Result<(Self, String), Halt> {
        let role = moves::role(duel.replay.winner);
        let mut session = Self { formula: duel.replay.referee.formula, duel, decisions: Vec::new() };
        let first = session.advance()?;
        Ok((session, remark(format!("{role} Your opponent has a winning strategy. {COMMANDS}")) + &first))
    }

    /// The reply to a line, or `None` if the person has had enough.
    pub fn answer(&mut self, line: &str) -> Result<Option<String>, Halt> {
        let (line, turn, is_over) = (line.trim().to_lowercase(), self.duel.turn()?, self.duel.play().ending.is_some());
        Ok(Some(match line.as_str() {
            "quit" | "q" | "exit" => return Ok(None),
            "back" | "b" | "restart" | "r" if self.decisions.is_empty() => remark("You have made no move yet."),
            "back" | "b" => self.take_back(self.decisions.len() - 1)?,
            "restart" | "r" => self.take_back(0)?,
            _ if is_over => remark("The play is over. Type `back`, `restart` or `quit`."),
            "hint" | "h" => remark(format!("Move {} holds out longest.", self.duel.best(&turn) + 1)),
            "moves" | "m" => screen(vec![self.menu(&turn, usize::MAX)]),
            "" if turn.moves.len() == 1 => self.choose(&turn, 0)?,
            _ => match line.parse::<usize>() {
                Ok(number) if (1..=turn.moves.len()).contains(&number) => self.choose(&turn, number - 1)?,
                Ok(_) => remark(format!("The moves are numbered from 1 to {}.", turn.moves.len())),
                Err(_) => remark(COMMANDS),
            },
        }))
    }

    fn choose(&mut self, turn: &Turn, option: usize) -> Result<String, Halt> {
        self.decisions.push(self.duel.play().plies.len());
        self.duel.make(turn, option)?;
        self.advance()
    }

    fn take_back(&mut self, kept: usize) -> Result<String, Halt> {
        self.duel.rewind(self.decisions[kept])?;
        self.decisions.truncate(kept);
        self.advance()
    }

    /// Plays on until the person has a choice or a step to make, or has lost, and shows where that is.
    fn advance(&mut self) -> Result<String, Halt> {
        let mut turn = self.duel.turn()?;
        while self.duel.play().ending.is_none()
            && (turn.owner == self.duel.replay.winner || matches!(turn.moves[..], [Move { step: None, .. }]))
        {
            self.duel.make(&turn, self.duel.best(&turn))?;
            turn = self.duel.turn()?;
        }
        let mut parts = Vec::new();
        if let Some(node) = self.duel.position().node {
            let mut past = history(self.formula, self.duel.play(), true);
            past.rows.drain(..past.rows.len().saturating_sub(MOST_ROWS));
            let demand = format!("The defender must show `{}`.", self.formula.show(node));
            parts.extend((!past.rows.is_empty()).then_some(Section::Table(past)));
            parts.extend([Section::Table(self.positions()?), Section::Paragraph(demand)]);
        }
        parts.push(match self.duel.play().ending {
            Some(_) => {
                let options = if self.decisions.is_empty() {
                    "You had no move to choose, so type `quit`."
                } else {
                    "Type `back`, `restart` or `quit`."
                };
                Section::Paragraph(format!("You lose: {}. {options}", why_lost(self.formula, self.duel.play())))
            }
            None => self.menu(&turn, MOST_ROWS),
        });
        Ok(screen(parts))
    }

    /// Where each copy is, and what it can do there.
    fn positions(&mut self) -> Result<Table, Halt> {
        let mut table = Table::new(["", "is at", "and can take"]);
        for (actor, state) in self.duel.position().states.into_iter().enumerate() {
            let (copy, system) = (&self.formula.actors[actor], self.duel.replay.referee.system(actor));
            let mut labels: Vec<_> = system.edges(state)?.iter().map(|edge| edge.label).collect();
            labels.sort_unstable();
            labels.dedup();
            let events: Vec<&str> = labels.into_iter().map(|label| &**system.events().label(label)).collect();
            table.row([copy.name.clone(), show_state(&copy.system, &system.state(state)), listed(&events)]);
        }
        Ok(table)
    }

    fn menu(&self, turn: &Turn, most: usize) -> Section {
        let (referee, now) = (&self.duel.replay.referee, self.duel.position());
        let mut lines: Vec<_> = (1..)
            .zip(&turn.moves)
            .take(most)
            .map(|(number, option)| format!("{number}  {}", moves::describe(referee, &now, option)))
            .collect();
        lines.extend(
            turn.moves
                .len()
                .checked_sub(most)
                .filter(|&more| more > 0)
                .map(|more| format!("... and {more} more, which `moves` lists")),
        );
        Section::Listing(lines)
    }
}
