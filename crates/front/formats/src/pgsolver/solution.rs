//! Reads and writes solutions.

use std::io::{self, Write};

use twinproof_model::game::{Outcome, Player, Solution};

use super::scan::Scanner;
use super::{Fault, GameFile};
use crate::FormatError;

pub fn write_solution(file: &GameFile, solution: &[Outcome], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "paritysol {};", file.id(file.game.vertices().end.saturating_sub(1)))?;
    for (vertex, outcome) in (0..).zip(solution) {
        let (id, winner) = (file.id(vertex), outcome.winner() as u8);
        match outcome.choice() {
            Some(choice) => writeln!(out, "{id} {winner} {};", file.id(choice))?,
            None => writeln!(out, "{id} {winner};")?,
        }
    }
    Ok(())
}

/// Reads what is claimed to solve the game in `file`. It must give each vertex one winner.
pub fn read_solution(file: &GameFile, text: &str) -> Result<Solution, FormatError> {
    claims(file, &mut Scanner::new(text.as_bytes(), 0)).map_err(|fault| fault.locate(text))
}

fn claims(file: &GameFile, scanner: &mut Scanner) -> Result<Solution, Box<Fault>> {
    let vertex = |scanner: &mut Scanner| {
        let start = scanner.offset();
        let id = scanner.number("the id of a vertex", u32::MAX)?;
        file.vertex(id).ok_or_else(|| Fault::at(scanner.span_from(start), format!("the game has no vertex {id}")))
    };
    scanner.setting("paritysol")?;
    let mut outcomes = vec![None; file.game.vertex_count()];
    while scanner.peek().is_some() {
        let start = scanner.offset();
        let source = vertex(scanner)?;
        let winner = Player::of(scanner.number("a winner", 1)?);
        let choice = scanner.peek().is_some_and(|next| next.is_ascii_digit()).then(|| vertex(scanner)).transpose()?;
        scanner.end("`;`")?;
        if outcomes[source as usize].replace(Outcome::new(winner, choice)).is_some() {
            return Err(Fault::at(scanner.span_from(start), format!("vertex {} is solved twice", file.id(source))));
        }
    }
    let end = scanner.span_from(0).end;
    let missing =
        |vertex| Fault::at(end..end, format!("the solution ends without a winner for vertex {}", file.id(vertex)));
    (0..).zip(outcomes).map(|(vertex, outcome)| outcome.ok_or_else(|| missing(vertex))).collect()
}
