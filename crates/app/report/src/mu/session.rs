//! The dialogue of `play`. Lines go in, and screens come out.

use twinproof_checker::mu::Duel;
use twinproof_explore::play::Match;
use twinproof_model::Halt;
use twinproof_model::mu::{Formula, Turn};

use super::{history, moves, show_state, why_lost};
use crate::runs::listed;
use crate::terminal::sections;
use crate::{Section, Story, Table};

/// How many rows of history, and how many moves, a screen shows.
const MOST_ROWS: usize = 20;

const COMMANDS: &str = "Type the number of a move, or `back`, `restart`, `hint`, `moves` or `quit`.";

pub struct Session<'a> {
    game: Match<'a>,
    formula: &'a Formula,
}

fn screen(parts: Vec<Section>) -> String {
    sections(&Story { sections: parts, ..Story::new("") })
}

fn remark(text: impl Into<String>) -> String {
    screen(vec![Section::Paragraph(text.into())])
}

impl<'a> Session<'a> {
    /// The session and its first screen.
    pub fn start(duel: Duel<'a>) -> Result<(Self, String), Halt> {
        let role = moves::role(duel.replay.winner);
        let mut session = Self { formula: duel.replay.referee.formula, game: Match::new(duel)? };
        let first = session.position()?;
        Ok((session, remark(format!("{role} Your opponent has a winning strategy. {COMMANDS}")) + &first))
    }

    /// The reply to a line, or `None` if the person has had enough.
    pub fn answer(&mut self, line: &str) -> Result<Option<String>, Halt> {
        let line = line.trim().to_lowercase();
        let turn = self.game.duel.turn()?;
        let made = self.game.moves_made();
        let reply = |text: &str| Ok(Some(remark(text)));
        match line.as_str() {
            "quit" | "q" | "exit" => return Ok(None),
            "back" | "b" | "restart" | "r" if made == 0 => return reply("You have made no move yet."),
            "back" | "b" => self.game.take_back(made - 1)?,
            "restart" | "r" => self.game.take_back(0)?,
            _ if self.game.duel.play().ending.is_some() => {
                return reply("The play is over. Type `back`, `restart` or `quit`.");
            }
            "hint" | "h" => return reply(&format!("Move {} holds out longest.", self.game.duel.best(&turn) + 1)),
            "moves" | "m" => return Ok(Some(screen(vec![self.menu(&turn, usize::MAX)]))),
            "" if turn.moves.len() == 1 => self.game.choose(&turn, 0)?,
            _ => match line.parse::<usize>() {
                Ok(number) if (1..=turn.moves.len()).contains(&number) => self.game.choose(&turn, number - 1)?,
                Ok(_) => return reply(&format!("The moves are numbered from 1 to {}.", turn.moves.len())),
                Err(_) => return reply(COMMANDS),
            },
        }
        self.position().map(Some)
    }

    /// Where the play stands.
    fn position(&mut self) -> Result<String, Halt> {
        let turn = self.game.duel.turn()?;
        let mut parts = Vec::new();
        if let Some(node) = self.game.duel.position().node {
            let mut past = history(self.formula, self.game.duel.play(), true);
            past.rows.drain(..past.rows.len().saturating_sub(MOST_ROWS));
            let demand = format!("The defender must show `{}`.", self.formula.show(node));
            parts.extend((!past.rows.is_empty()).then_some(Section::Table(past)));
            parts.extend([Section::Table(self.positions()?), Section::Paragraph(demand)]);
        }
        parts.push(match self.game.duel.play().ending {
            Some(_) => {
                let options = if self.game.moves_made() == 0 {
                    "You had no move to choose, so type `quit`."
                } else {
                    "Type `back`, `restart` or `quit`."
                };
                Section::Paragraph(format!("You lose: {}. {options}", why_lost(self.formula, self.game.duel.play())))
            }
            None => self.menu(&turn, MOST_ROWS),
        });
        Ok(screen(parts))
    }

    /// Where each copy is, and what it can do there.
    fn positions(&mut self) -> Result<Table, Halt> {
        let mut table = Table::new(["", "is at", "and can take"]);
        for (actor, state) in self.game.duel.position().states.into_iter().enumerate() {
            let (copy, system) = (&self.formula.actors[actor], self.game.duel.replay.referee.system(actor));
            let mut labels: Vec<_> = system.edges(state)?.iter().map(|edge| edge.label).collect();
            labels.sort_unstable();
            labels.dedup();
            let events: Vec<&str> = labels.into_iter().map(|label| &**system.events().label(label)).collect();
            table.row([copy.name.clone(), show_state(&copy.system, &system.state(state)), listed(&events)]);
        }
        Ok(table)
    }

    fn menu(&self, turn: &Turn, most: usize) -> Section {
        let (referee, now) = (&self.game.duel.replay.referee, self.game.duel.position());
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
