//! Writes a game.

use std::io::{self, Write};

use twinproof_model::game::{Game, Vertex};

/// Writes `game`, in which the highest priority decides. The format has no dead ends, so each becomes a loop that its
/// owner loses. It has no escapes either, so quotes and control characters in a name are replaced.
pub fn write(game: &Game, name: impl Fn(Vertex) -> Option<String>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "parity {};", game.vertex_count().saturating_sub(1))?;
    for vertex in game.vertices() {
        let owner = game.owner(vertex);
        match game.successors(vertex) {
            [] => write!(out, "{vertex} {} {} {vertex}", owner.opponent() as u8, owner as u8)?,
            [first, rest @ ..] => {
                write!(out, "{vertex} {} {} {first}", game.priority(vertex), owner as u8)?;
                rest.iter().try_for_each(|next| write!(out, ",{next}"))?;
            }
        }
        if let Some(name) = name(vertex) {
            write!(out, " \"{}\"", name.replace('"', "'").replace(char::is_control, " "))?;
        }
        writeln!(out, ";")?;
    }
    Ok(())
}
