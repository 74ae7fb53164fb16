//! Source text in which the places that matter stand out.

use std::collections::BTreeMap;

use maud::{Markup, html};
use twinproof_model::Program;
use twinproof_model::program::Instruction;
use twinproof_source::{Sources, Span};

use super::panel::{Cues, Figure, Look};
use super::sections::source_line;

/// A longer program is cut down to the lines around those that the run passes.
const MOST_LINES: usize = 200;
const CONTEXT_LINES: usize = 3;
/// How many bytes of a line are shown on each side of a marked place.
const CONTEXT_BYTES: usize = 200;

/// The text of a program. Each frame has the statements at which a run may then be.
pub fn figure(
    program: &Program,
    frames: impl Iterator<Item = (usize, Vec<Span>)>,
    sources: &Sources,
) -> Option<Figure> {
    let start = program.instructions.iter().position(|it| matches!(it, Instruction::Start { .. }))?;
    let file = program.spans[start].file;
    let mut passed = BTreeMap::<usize, Cues>::new();
    for (frame, spans) in frames {
        let mut lines: Vec<_> = spans.into_iter().map(|span| (span.file == file).then(|| sources.line(span))).collect();
        lines.dedup();
        // Two statements can lead to one state by one event.
        let look = if lines.len() == 1 { Look::Now } else { Look::Possible };
        lines.into_iter().flatten().for_each(|line| passed.entry(line).or_default().add(look, frame));
    }
    let spans = || program.spans.iter().filter(|span| span.file == file);
    let [first, last] = [spans().min()?, spans().max()?].map(|span| sources.line(*span));
    let is_near =
        |line: usize| passed.range(line.saturating_sub(CONTEXT_LINES)..=line + CONTEXT_LINES).next().is_some();
    let is_shown = |line: usize| is_near(line) || (last - first < MOST_LINES && (first..=last).contains(&line));
    let lines = (1..).zip(sources.get(file).text.lines()).filter(|(line, _)| *line >= first && is_shown(*line));
    let lines = lines.map(|(line, text)| (line, text.to_owned(), passed.get(&line).cloned().unwrap_or_default()));
    Some(Figure::Source(lines.collect()))
}

fn contains(outer: Span, inner: Span) -> bool {
    outer.file == inner.file && outer.start <= inner.start && inner.end <= outer.end
}

/// A text with those of the `parts` marked that lie in it.
fn marked(whole: Span, parts: &[Span], sources: &Sources) -> Markup {
    let text = |start, end| {
        sources.text(Span { start, end, ..whole }).split('\n').map(|line| source_line(line.trim_end_matches('\r')))
    };
    let text = |start, end| text(start, end).collect::<Vec<_>>().join("\n");
    let mut done = whole.start;
    html! {
        pre {
            @for part in parts.iter().filter(|part| contains(whole, **part)) {
                @if done <= part.start {
                    (text(std::mem::replace(&mut done, part.end), part.start)) mark { (text(part.start, part.end)) }
                }
            }
            (text(done, whole.end))
        }
    }
}

/// A property with the parts marked on which its verdict turns. For those in a template, their lines follow.
pub fn property(written: Span, mut parts: Vec<Span>, sources: &Sources) -> Markup {
    parts.sort_unstable();
    let mut shown = vec![written];
    for part in &parts {
        if !shown.iter().any(|whole| contains(*whole, *part)) {
            let text = &sources.get(part.file).text;
            let start = text[..part.start].rfind('\n').map_or(0, |newline| newline + 1);
            let end = text[part.end..].find('\n').map_or(text.len(), |distance| part.end + distance);
            let start = text.ceil_char_boundary(start.max(part.start.saturating_sub(CONTEXT_BYTES)));
            shown.push(Span { start, end: text.floor_char_boundary(end.min(part.end + CONTEXT_BYTES)), ..*part });
        }
    }
    html! { @for whole in shown { (marked(whole, &parts, sources)) } }
}
