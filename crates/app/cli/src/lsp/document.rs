//! What is known about one open document, in the protocol's terms: lines from 0, and columns in UTF-16 units.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use twinproof::internal::{Analysis, Reference, analyze};
use twinproof::{Budget, Limits, Request};
use twinproof_report::diagnostics::MOST_SHOWN;
use twinproof_source::{Diagnostic, Span};

use crate::uri;

const TIME_LIMIT: Duration = Duration::from_secs(2);

pub struct Document {
    name: String,
    analysis: Analysis,
}

impl Document {
    pub fn read(path: PathBuf, unsaved: &[(PathBuf, String)]) -> Self {
        let request = Request { unsaved: unsaved.to_vec(), ..Request::files([&path]) };
        let budget = Budget::new(&Limits { time: Some(TIME_LIMIT), ..Limits::default() });
        Self { name: path.display().to_string(), analysis: analyze(&request, &budget) }
    }

    fn is_own(&self, span: Span) -> bool {
        self.analysis.sources.get(span.file).name == self.name
    }

    /// The line and column of a byte of the file that a span is in.
    fn position(&self, span: Span, byte: usize) -> (u64, u64) {
        let before = &self.analysis.sources.get(span.file).text[..byte];
        let line = before.rsplit('\n').next().unwrap_or(before);
        (before.matches('\n').count() as u64, line.encode_utf16().count() as u64)
    }

    fn range(&self, span: Span) -> Value {
        let [start, end] = [span.start, span.end].map(|byte| self.position(span, byte));
        json!({"start": {"line": start.0, "character": start.1}, "end": {"line": end.0, "character": end.1}})
    }

    /// `None` for a place in the built-in library.
    fn location(&self, span: Span) -> Option<Value> {
        let path = Path::new(&self.analysis.sources.get(span.file).name);
        (self.is_own(span) || path.is_file()).then(|| json!({"uri": uri::of(path), "range": self.range(span)}))
    }

    /// An error that has no place in this document is shown at its start.
    pub fn diagnostics(&self) -> Vec<Value> {
        let diagnostic = |error: &Diagnostic| {
            let own = error.labels.iter().map(|(span, _)| *span).find(|span| self.is_own(*span));
            let start = json!({"line": 0, "character": 0});
            let others = error.labels.iter().filter(|(span, _)| Some(*span) != own);
            let related =
                others.filter_map(|(span, remark)| Some(json!({"location": self.location(*span)?, "message": remark})));
            let lines: Vec<&str> =
                [&error.message].into_iter().chain(&error.notes).chain(&error.help).map(String::as_str).collect();
            json!({
                "range": own.map_or_else(|| json!({"start": start, "end": start}), |span| self.range(span)),
                "severity": 1,
                "source": "twinproof",
                "message": lines.join("\n"),
                "relatedInformation": related.collect::<Vec<_>>(),
            })
        };
        self.analysis.errors.iter().take(MOST_SHOWN).map(diagnostic).collect()
    }

    fn reference_at(&self, position: &Value) -> Option<&Reference> {
        let own = || self.analysis.references.iter().filter(|reference| self.is_own(reference.place));
        let text = &self.analysis.sources.get(own().next()?.place.file).text;
        let start: usize = text.split_inclusive('\n').take(position["line"].as_u64()? as usize).map(str::len).sum();
        let mut units = position["character"].as_u64()? as usize;
        let before = text[start..]
            .chars()
            .take_while(|c| *c != '\n' && units.checked_sub(c.len_utf16()).map(|left| units = left).is_some());
        let byte = start + before.map(char::len_utf8).sum::<usize>();
        own()
            .filter(|reference| (reference.place.start..=reference.place.end).contains(&byte))
            .min_by_key(|r| r.place.end - r.place.start)
    }

    pub fn definition(&self, position: &Value) -> Option<Value> {
        self.location(self.reference_at(position)?.declaration)
    }

    /// The line of the declaration, with the comments above it and what is known of its value.
    pub fn hover(&self, position: &Value) -> Option<Value> {
        let Reference { place, declaration, detail } = self.reference_at(position)?;
        let text = &self.analysis.sources.get(declaration.file).text;
        let (above, rest) = text.split_at(text[..declaration.start].rfind('\n').map_or(0, |newline| newline + 1));
        let mut lines: Vec<&str> =
            above.lines().rev().map(str::trim).take_while(|line| line.starts_with("//")).collect();
        lines.reverse();
        lines.extend(rest.lines().next().map(str::trim).into_iter().chain(detail.as_deref()));
        Some(json!({"contents": {"kind": "plaintext", "value": lines.join("\n")}, "range": self.range(*place)}))
    }
}
