//! An answer as a person reads it, before any layout. Its text is raw: renderers escape it.

use serde::{Deserialize, Serialize};
use twinproof_source::Span;

/// What marks a row, in the same words for every engine.
pub mod marks {
    /// Two runs that were meant to look alike do not.
    pub const DIFFERENCE: &str = "first difference";
    /// The same, where they may have differed before.
    pub const DIFFERS: &str = "leaks";
    pub const FAILS: &str = "fails here";
    pub const MET: &str = "met here";
    /// No existential run can follow.
    pub const NO_MATCH: &str = "no match here";
    pub const REPEATS: &str = "repeats from here";
}

/// How many rows on each side of a mark are kept when a table is cut down.
const MARK_ROWS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Story {
    /// One sentence of why.
    pub summary: String,
    pub sections: Vec<Section>,
    /// The places at fault, where those are not in the property.
    pub places: Vec<Place>,
}

/// A line of a file that need not be among the sources, such as one of C.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    /// One sentence of what is wrong there.
    pub text: String,
    /// The instruction and the calls under way.
    pub details: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Section {
    Paragraph(String),
    Table(Table),
    /// Lines that keep their indentation, such as an invariant.
    Listing(Vec<String>),
    /// The parts of the property on which the verdict turns.
    Conditions(Vec<Condition>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Condition {
    /// Where it was written.
    pub span: Span,
    /// It in the model's own names, and what its value is.
    pub text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Row {
    pub cells: Vec<String>,
    /// Why this row matters. A long table is cut down to its ends and the rows around these.
    pub mark: Option<String>,
}

impl Story {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), sections: Vec::new(), places: Vec::new() }
    }

    pub fn with(mut self, section: Section) -> Self {
        self.sections.push(section);
        self
    }
}

impl Table {
    pub fn new<S: Into<String>>(headings: impl IntoIterator<Item = S>) -> Self {
        Self { headings: headings.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// The rows that are left when a long table keeps so many at each end, and a few around each mark.
    pub fn shown_rows(&self, end_rows: usize) -> Vec<usize> {
        let count = self.rows.len();
        let is_shown = |&row: &usize| {
            let near = &self.rows[row.saturating_sub(MARK_ROWS)..count.min(row + MARK_ROWS + 1)];
            count <= 4 * end_rows
                || row < end_rows
                || row + end_rows >= count
                || near.iter().any(|row| row.mark.is_some())
        };
        (0..count).filter(is_shown).collect()
    }

    /// Adds the row of the first states, unless they have nothing to show.
    pub fn start(&mut self, cells: impl IntoIterator<Item = String>) {
        let cells: Vec<String> = cells.into_iter().collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            self.row(["start".to_owned()].into_iter().chain(cells));
        }
    }

    /// Marks the last row, if there is one.
    pub fn mark_last(&mut self, mark: &str) {
        self.rows.last_mut().into_iter().for_each(|row| row.mark = Some(mark.to_owned()));
    }

    /// Adds a row, and gives it back to be marked.
    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) -> &mut Row {
        self.rows.push_mut(Row { cells: cells.into_iter().collect(), mark: None })
    }
}
