//! The parts of a story as markup.

use maud::{Markup, html};

use super::panel::{Frames, Panel};
use crate::{Section, printable};

/// A sentence, with what it has in backquotes as code.
pub fn prose(text: &str) -> Markup {
    html! {
        @for (position, piece) in printable(text).split('`').enumerate() {
            @if position % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

/// One line of a file, with its tabs kept.
pub fn source_line(line: &str) -> String {
    line.split('\t').map(printable).collect::<Vec<_>>().join("\t")
}

fn listing<'a>(lines: impl Iterator<Item = &'a str>) -> Markup {
    html! { pre { (lines.map(source_line).collect::<Vec<_>>().join("\n")) } }
}

/// Any part of a story, with nothing to step through.
pub fn section(part: &Section) -> Markup {
    match part {
        Section::Paragraph(text) => html! { p { (prose(text)) } },
        Section::Listing(lines) => listing(lines.iter().map(String::as_str)),
        Section::Conditions(all) => listing(all.iter().map(|condition| condition.text.as_str())),
        Section::Table(rows) => table(&Frames::of(rows)),
    }
}

fn table(frames: &Frames) -> Markup {
    let headings = &frames.table.headings;
    let columns = frames.rows().map(|(_, row)| row.cells.len()).fold(headings.len(), usize::max);
    let cell = |cells: &[String], column: usize| printable(cells.get(column).map_or("", String::as_str));
    let mut next = 0;
    html! {
        .scrolls { table.rows {
            thead { tr { @for column in 0..columns { th { (cell(headings, column)) } } th {} } }
            tbody {
                @for (number, row) in frames.rows() {
                    @let skipped = number - std::mem::replace(&mut next, number + 1);
                    @if skipped > 0 {
                        tr { td.faint colspan=(columns + 1) { "… " (skipped) " more rows, all of which " code { "--evidence" } " writes" } }
                    }
                    tr.marked[row.mark.is_some()] data-frame=(number) {
                        @for column in 0..columns { td { (cell(&row.cells, column)) } }
                        td.mark { @if let Some(mark) = &row.mark { "← " (printable(mark)) } }
                    }
                }
            }
        } }
    }
}

/// A table of steps, with buttons to go through them and pictures that follow.
pub fn stepper(frames: &Frames, panels: &[Panel]) -> Markup {
    html! {
        .stepper tabindex="0" {
            .controls {
                button data-go="start" { "Start" }
                button data-go="back" { "← Back" }
                button data-go="next" { "Next →" }
                button data-go="mark" { "To the mark" }
                output.faint {}
            }
            (table(frames))
            .panels { @for panel in panels { (panel) } }
        }
    }
}
