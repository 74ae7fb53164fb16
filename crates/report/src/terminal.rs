//! Outcomes laid out for a terminal. The text has colour codes, which the caller strips where they are not wanted.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use twinproof_evidence::Verdict;
use unicode_width::UnicodeWidthStr;

use crate::{Outcome, Section, Story, Table, printable};

const WIDTH: usize = 100;
/// A longer table keeps so many rows at each end, and a few around each mark.
const END_ROWS: usize = 20;
/// A table of up to so many rows is never cut down.
pub const WHOLE_ROWS: usize = 3 * END_ROWS;

const FAINT: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();

pub fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Holds => "holds",
        Verdict::Violated => "violated",
        Verdict::Unknown => "unknown",
    }
}

fn style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Holds => AnsiColor::Green,
        Verdict::Violated => AnsiColor::Red,
        Verdict::Unknown => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

pub fn outcome(outcome: &Outcome) -> String {
    let (style, property) = (style(outcome.verdict), outcome.property.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut property = printable(&property);
    if let Some((cut, _)) = property.char_indices().nth(2 * WIDTH) {
        property.replace_range(cut.., " ...");
    }
    let mut text =
        format!("{style}{}{style:#}  {BOLD}{}{BOLD:#}: {property}\n", word(outcome.verdict), printable(&outcome.name));
    if outcome.expected == Verdict::Violated {
        text += &paragraph(if outcome.is_as_expected() {
            "The check expects this."
        } else {
            "The check expects a violation."
        });
    }
    text += &paragraph(&outcome.story.summary);
    outcome.notes.iter().for_each(|note| text += &paragraph(note));
    text + &sections(&outcome.story)
}

/// What follows the summary of a story.
pub fn sections(story: &Story) -> String {
    let each = story.sections.iter().map(|section| match section {
        Section::Paragraph(text) => paragraph(text),
        Section::Table(rows) => table(rows),
        Section::Listing(lines) => lines.iter().map(|line| format!("    {}\n", printable(line))).collect(),
    });
    each.map(|text| format!("\n{text}")).collect()
}

/// "2 hold, 1 violated".
pub fn tally(outcomes: &[Outcome]) -> String {
    let counts = [Verdict::Holds, Verdict::Violated, Verdict::Unknown].into_iter().filter_map(|verdict| {
        let (count, style) = (outcomes.iter().filter(|outcome| outcome.verdict == verdict).count(), style(verdict));
        let word = if verdict == Verdict::Holds && count > 1 { "hold" } else { word(verdict) };
        (count > 0).then(|| format!("{style}{count} {word}{style:#}"))
    });
    counts.collect::<Vec<_>>().join(", ") + "\n"
}

/// Indents and wraps. A name in backquotes is never broken, nor are its spaces changed.
fn paragraph(text: &str) -> String {
    let (text, mut is_quoted) = (printable(text), false);
    let words = text.split(|c| {
        is_quoted ^= c == '`';
        c == ' ' && !is_quoted
    });
    let (mut wrapped, mut column) = (String::from(" "), 1);
    for word in words {
        if column > 1 && column + 1 + word.width() > WIDTH {
            wrapped += "\n ";
            column = 1;
        }
        wrapped.extend([" ", word]);
        column += 1 + word.width();
    }
    wrapped + "\n"
}

pub fn table(table: &Table) -> String {
    let shown = table.shown_rows(END_ROWS);
    let all_cells = || std::iter::once(&table.headings).chain(shown.iter().map(|row| &table.rows[*row].cells));
    let width =
        |column| all_cells().filter_map(|cells| cells.get(column)).map(|cell: &String| printable(cell).width()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |cells: &[String]| {
        let padded = widths.iter().enumerate().filter(|(_, width)| **width > 0).map(|(column, width)| {
            let cell = printable(cells.get(column).map_or("", String::as_str));
            format!("  {cell}{} ", " ".repeat(width - cell.width()))
        });
        padded.collect::<String>()
    };
    let mut text = String::new();
    if table.headings.iter().any(|heading| !heading.is_empty()) {
        _ = writeln!(text, "{FAINT}{}{FAINT:#}", line(&table.headings).trim_end());
    }
    let (mut next, marked) = (0, style(Verdict::Violated));
    for row in shown.iter().copied() {
        if row > next {
            _ = writeln!(text, "  {FAINT}... {} more rows, all of which `--json` has{FAINT:#}", row - next);
        }
        next = row + 1;
        _ = match &table.rows[row].mark {
            Some(mark) => writeln!(text, "{} {marked}<- {}{marked:#}", line(&table.rows[row].cells), printable(mark)),
            None => writeln!(text, "{}", line(&table.rows[row].cells).trim_end()),
        };
    }
    text
}
