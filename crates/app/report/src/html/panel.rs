//! Pictures that change from one row of a table to the next.

use std::collections::BTreeSet;

use maud::{Markup, Render, html};

use super::drawing::Drawing;
use super::sections::source_line;
use super::shortened;
use crate::{Row, Table, printable};

/// A longer table keeps so many rows at each end, and a few around each mark.
const END_ROWS: usize = 100;
const LONGEST_CAPTION: usize = 400;
const LONGEST_LINE: usize = 200;

/// The rows of a table that the page shows. Each is a frame, and is known by its position in the whole table.
pub struct Frames<'a> {
    pub table: &'a Table,
    shown: Vec<usize>,
}

impl<'a> Frames<'a> {
    pub fn of(table: &'a Table) -> Self {
        Self { table, shown: table.shown_rows(END_ROWS) }
    }

    pub fn rows(&self) -> impl Iterator<Item = (usize, &'a Row)> {
        self.shown.iter().map(|number| (*number, &self.table.rows[*number]))
    }

    /// Each frame, with how far a run has come by then. `advance` gives that for a row, from what it was before.
    pub fn progress(&self, mut advance: impl FnMut(usize, &Row) -> usize) -> Vec<(usize, usize)> {
        let mut done = 0;
        let each = self.table.rows.iter().map(|row| {
            done = advance(done, row);
            done
        });
        each.enumerate().filter(|(number, _)| self.shown.binary_search(number).is_ok()).collect()
    }
}

/// The number in the first cell of a row.
pub fn step_number(row: &Row) -> Option<usize> {
    row.cells.first()?.parse().ok()
}

/// How a part of a picture can look. The style sheet has a class for each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Look {
    Now,
    Possible,
    Absent,
}

/// In which frames something has which look.
#[derive(Clone, Default)]
pub struct Cues(BTreeSet<(Look, usize)>);

impl Cues {
    pub fn add(&mut self, look: Look, frame: usize) {
        self.0.insert((look, frame));
    }

    /// The value of `data-cues`.
    pub fn attribute(&self) -> Option<String> {
        let each = self.0.iter().map(|(look, frame)| match look {
            Look::Now => format!("now:{frame}"),
            Look::Possible => format!("possible:{frame}"),
            Look::Absent => format!("absent:{frame}"),
        });
        (!self.0.is_empty()).then(|| each.collect::<Vec<_>>().join(" "))
    }
}

pub struct Panel {
    pub title: String,
    pub figure: Figure,
    /// What the looks mean, where that is not plain.
    pub legend: &'static str,
    /// For frames, a line below the figure.
    pub captions: Vec<(usize, String)>,
}

pub enum Figure {
    None,
    Drawing(Drawing),
    /// Lines of a file, each with its number.
    Source(Vec<(usize, String, Cues)>),
}

impl Render for Panel {
    fn render(&self) -> Markup {
        html! {
            figure {
                figcaption { (printable(&self.title)) }
                @match &self.figure {
                    Figure::None => {},
                    Figure::Drawing(drawing) => .canvas { (drawing) },
                    Figure::Source(lines) => .source {
                        @for (number, text, cues) in lines {
                            @let text: String = text.chars().take(LONGEST_LINE).collect();
                            div data-cues=[cues.attribute()] { span.faint { (number) } (source_line(&text)) }
                        }
                    },
                }
                @for (frame, caption) in &self.captions {
                    .caption data-cues={ "now:" (frame) } { (shortened(caption, LONGEST_CAPTION)) }
                }
                @if !self.legend.is_empty() { .legend.faint { (self.legend) } }
            }
        }
    }
}
