//! PGSolver's games and solutions.
//!
//! A game is `[parity N;] [start N;]` and then, for each vertex, `id priority owner successor,... ["name"];`. A
//! solution is `[paritysol N;]` and then `id winner [successor];` for each.

mod read;
mod scan;
mod solution;
#[cfg(test)]
mod tests;
mod write;

use std::ops::Range;

pub use read::{StreamError, read, read_stream};
pub use solution::{read_solution, write_solution};
use twinproof_model::game::{Game, Vertex};
pub use write::write;

use crate::FormatError;

/// A game, with its vertices in the order of their ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameFile {
    pub game: Game,
    pub start: Option<Vertex>,
    /// The ids, rising. Empty if they are 0, 1, 2 and so on.
    ids: Vec<u32>,
}

impl GameFile {
    /// What the file calls a vertex.
    pub fn id(&self, vertex: Vertex) -> u32 {
        self.ids.get(vertex as usize).copied().unwrap_or(vertex)
    }

    pub fn vertex(&self, id: u32) -> Option<Vertex> {
        if self.ids.is_empty() {
            self.game.vertices().contains(&id).then_some(id)
        } else {
            self.ids.binary_search(&id).ok().map(|vertex| vertex as Vertex)
        }
    }
}

/// Why a streamed game was refused. The text has gone by, so showing the place takes [`Fault::locate`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    message: String,
    place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    Bytes(Range<usize>),
    /// The declaration of the n-th vertex of the file.
    Declaration(usize),
}

impl Fault {
    fn at(span: Range<usize>, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { message: message.into(), place: Place::Bytes(span) })
    }

    /// The error, placed in the whole text of the file.
    pub fn locate(self, text: &str) -> FormatError {
        let span = match self.place {
            Place::Bytes(span) => span,
            Place::Declaration(index) => read::declaration_span(text, index).unwrap_or(0..0),
        };
        let span = text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
        FormatError { message: self.message, span, help: None }
    }
}
