//! Errors in the manner of rustc.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use twinproof_model::Failure;
use twinproof_source::{Diagnostic, Sources, Span};

use crate::runs::listed;
use crate::{is_unsafe, printable};

/// Past this many, errors are only counted.
pub const MOST_SHOWN: usize = 200;
/// So they are once the lines of those shown have this many bytes, since a whole file can be one line.
const MOST_QUOTED: usize = 1 << 24;

/// A fault in the model, with the run that reaches it.
pub fn from_failure(failure: &Failure) -> Diagnostic {
    let trace: Vec<&str> = failure.trace.iter().map(|event| &**event).collect();
    let error = Diagnostic::unplaced(format!("the model has a fault: {}", failure.fault))
        .label(failure.fault.span, "a run gets here");
    let error = error.note(match trace.len() {
        0 => "it happens before any event".into(),
        1..=50 => format!(
            "it happens after {}",
            trace.iter().map(|event| format!("`{event}`")).collect::<Vec<_>>().join(", ")
        ),
        _ => format!("it happens after {}", listed(&trace)),
    });
    let variables: Vec<String> = failure.variables.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    if variables.is_empty() { error } else { error.note(format!("there, {}", variables.join(", "))) }
}

/// The text has colour codes, which the caller strips where they are not wanted.
pub fn render(errors: &[Diagnostic], sources: &Sources) -> String {
    let (mut text, mut quoted) = (String::new(), 0);
    for (shown, error) in errors.iter().enumerate() {
        if shown == MOST_SHOWN || quoted > MOST_QUOTED {
            text += &format!("... and {} more errors\n\n", errors.len() - shown);
            break;
        }
        text += &(one(error, sources, &mut quoted) + "\n\n");
    }
    text.pop();
    text
}

/// The renderer replaces the control characters of ASCII. Each other one gets a sign of its length, so no span moves.
fn harmless(lines: &str) -> String {
    let sign = |c: char| if c.len_utf8() == 2 { '¿' } else { char::REPLACEMENT_CHARACTER };
    lines.chars().map(|c| if !c.is_ascii() && is_unsafe(c) { sign(c) } else { c }).collect()
}

/// It adds the bytes of its lines to `quoted`.
fn one(error: &Diagnostic, sources: &Sources, quoted: &mut usize) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(printable(&error.message)));
    let mut files: Vec<_> = error.labels.iter().map(|(span, _)| span.file).collect();
    files.dedup();
    for (position, file) in files.iter().enumerate().filter(|(position, file)| !files[..*position].contains(file)) {
        let labels = || error.labels.iter().enumerate().filter(|(_, (span, _))| span.file == *file);
        // Only the lines in question are handed over, since a file can be huge.
        let source = sources.get(*file);
        let first = labels().map(|(_, (span, _))| span.start).min().unwrap_or(0);
        let last = labels().map(|(_, (span, _))| span.end).max().unwrap_or(0);
        let start = source.text[..first].rfind('\n').map_or(0, |newline| newline + 1);
        let end = source.text[last..].find(['\n', '\r']).map_or(source.text.len(), |distance| last + distance);
        let annotations = labels().map(|(number, (span, remark))| {
            let kind = if (position, number) == (0, 0) { AnnotationKind::Primary } else { AnnotationKind::Context };
            kind.span(span.start - start..span.end - start).label((!remark.is_empty()).then(|| printable(remark)))
        });
        *quoted += end - start;
        let line = sources.line(Span::new(*file, start..start));
        group = group.element(
            Snippet::source(harmless(&source.text[start..end]))
                .line_start(line)
                .path(printable(&source.name))
                .annotations(annotations),
        );
    }
    group = group.elements(error.notes.iter().map(|note| Level::NOTE.message(printable(note))));
    Renderer::styled().render(&[group.elements(error.help.iter().map(|help| Level::HELP.message(printable(help))))])
}
