//! Outcomes laid out for a terminal. The text has colour codes, which the caller strips where they are not wanted.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use twinproof_checker::Verdict;
use unicode_width::UnicodeWidthStr;

use crate::{Outcome, Section, Story, Table, on_one_line, printable, shortened, wrap};

/// In columns: for sentences, and for formulas and tables.
const PROSE_WIDTH: usize = 100;
const WIDTH: usize = 120;
/// No column is squeezed below this, so a table of many runs can be wider.
const NARROWEST_COLUMN: usize = 20;
/// A long table keeps so many rows at each end, and a few around each mark.
const END_ROWS: usize = 10;
/// In characters.
const LONGEST_PROPERTY: usize = 200;
const LONGEST_CELL: usize = 800;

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
    let (style, word, name) = (style(outcome.verdict), word(outcome.verdict), printable(&outcome.name));
    let label = format!("{word}  {name}");
    let heading =
        format!("{}: {}", "_".repeat(label.width()), shortened(&on_one_line(&outcome.property), LONGEST_PROPERTY));
    let mut text = format!("{style}{word}{style:#}  {BOLD}{name}{BOLD:#}{}", &hanging("", &heading)[label.width()..]);
    if outcome.expected == Verdict::Violated {
        text += &paragraph(if outcome.is_as_expected() {
            "The check expects this."
        } else {
            "The check expects a violation."
        });
    }
    text += &paragraph(&outcome.story.summary);
    outcome.notes.iter().for_each(|note| text += &paragraph(note));
    text.extend(outcome.story.sections.iter().map(|part| section(part, Some(", all of which `--evidence` writes"))));
    text
}

/// What follows the summary of a story, with long tables cut down.
pub fn sections(story: &Story) -> String {
    story.sections.iter().map(|part| section(part, Some(""))).collect()
}

/// The same with nothing left out.
pub fn whole(story: &Story) -> String {
    story.sections.iter().map(|part| section(part, None)).collect()
}

/// With `cut`, a long table is cut down, and that text follows the count of the rows that are left out.
fn section(section: &Section, cut: Option<&str>) -> String {
    let line = |line: &str| hanging("    ", &printable(line));
    let text = match section {
        Section::Paragraph(text) => paragraph(text),
        Section::Table(rows) => table(rows, cut),
        Section::Listing(lines) => lines.iter().map(|text| line(text)).collect(),
        Section::Conditions(conditions) => conditions.iter().map(|condition| line(&condition.text)).collect(),
    };
    format!("\n{text}")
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

fn paragraph(text: &str) -> String {
    wrap::prose(&printable(text), PROSE_WIDTH - 2).into_iter().map(|line| format!("  {line}\n")).collect()
}

/// A formula, whose later lines are indented further.
fn hanging(indent: &str, text: &str) -> String {
    const HANG: &str = "      ";
    let lines = wrap::formula(text, WIDTH - indent.len() - HANG.len());
    format!("{indent}{}\n", lines.join(&format!("\n{indent}{HANG}")))
}

/// For each column, the width of its widest text.
fn widths<'a>(texts: impl Iterator<Item = (usize, &'a str)>) -> Vec<usize> {
    texts.fold(Vec::new(), |mut widths, (column, text)| {
        widths.resize(widths.len().max(column + 1), 0);
        widths[column] = widths[column].max(text.width());
        widths
    })
}

/// Each cell as lines, with the widest columns squeezed until the rows fit into so much room.
fn fitted(rows: &[Vec<String>], room: usize) -> Vec<Vec<Vec<&str>>> {
    let natural = widths(rows.iter().flat_map(|cells| cells.iter().map(String::as_str).enumerate()));
    let fits = |most: &usize| natural.iter().map(|width| width.min(most) + 3).sum::<usize>() <= room;
    let most = (NARROWEST_COLUMN..WIDTH).rev().find(fits).unwrap_or(NARROWEST_COLUMN);
    rows.iter().map(|cells| cells.iter().map(|cell| wrap::formula(cell, most)).collect()).collect()
}

fn table(table: &Table, cut: Option<&str>) -> String {
    let (cuts, hint) = (cut.is_some(), cut.unwrap_or_default());
    let shown = table.shown_rows(if cuts { END_ROWS } else { table.rows.len() });
    let printed = |cells: &Vec<String>| -> Vec<String> {
        cells.iter().map(|cell| shortened(cell, if cuts { LONGEST_CELL } else { usize::MAX })).collect()
    };
    let cells: Vec<_> =
        std::iter::once(&table.headings).chain(shown.iter().map(|row| &table.rows[*row].cells)).map(printed).collect();
    let arrow = |row: usize| table.rows[row].mark.as_ref().map(|mark| format!("<- {}", printable(mark)));
    let arrow_width = shown.iter().filter_map(|row| arrow(*row)).map(|arrow| 1 + arrow.width()).max().unwrap_or(0);
    let rows = fitted(&cells, WIDTH.saturating_sub(arrow_width));
    let columns = rows.iter().flat_map(|row| row.iter().enumerate());
    let widths = widths(columns.flat_map(|(column, lines)| lines.iter().map(move |line| (column, *line))));
    let lines = |row: &[Vec<&str>]| -> Vec<String> {
        let line = |number: usize| {
            let padded = widths.iter().enumerate().filter(|(_, width)| **width > 0).map(|(column, width)| {
                let cell = row.get(column).and_then(|lines| lines.get(number)).unwrap_or(&"");
                format!("  {cell}{} ", " ".repeat(width - cell.width()))
            });
            padded.collect()
        };
        (0..row.iter().map(Vec::len).max().unwrap_or(1)).map(line).collect()
    };
    let mut text = String::new();
    for line in lines(&rows[0]).iter().map(|line| line.trim_end()).filter(|line| !line.is_empty()) {
        _ = writeln!(text, "{FAINT}{line}{FAINT:#}");
    }
    let (mut next, marked) = (0, style(Verdict::Violated));
    for (&number, row) in shown.iter().zip(&rows[1..]) {
        if number > next {
            _ = writeln!(text, "  {FAINT}... {} more rows{hint}{FAINT:#}", number - next);
        }
        next = number + 1;
        let mut arrow = arrow(number);
        for line in lines(row) {
            _ = match arrow.take() {
                Some(arrow) => writeln!(text, "{line} {marked}{arrow}{marked:#}"),
                None => writeln!(text, "{}", line.trim_end()),
            };
        }
    }
    text
}
