//! Source files, places in them, and the errors that point at those places.

pub mod sexp;

use std::ops::Range;
use std::sync::OnceLock;

/// How many digits a number may have. Converting them takes quadratic time.
pub const MAX_DIGITS: usize = 1000;

/// After this many errors, the rest of the input is not read.
pub const MAX_ERRORS: usize = 1000;

/// A file among [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct FileId(u32);

/// A range of bytes in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Span {
    pub file: FileId,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(file: FileId, bytes: Range<usize>) -> Self {
        Self { file, start: bytes.start, end: bytes.end }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self { end: last.end.max(self.end), ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    /// What to call the file in messages.
    pub name: String,
    pub text: String,
    line_feeds: OnceLock<Vec<usize>>,
}

/// The texts that spans refer to.
#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        let mut text: String = text.into();
        // Lines are counted by their line feeds. The exchange moves no span.
        if text.match_indices('\r').any(|(at, _)| !text[at..].starts_with("\r\n")) {
            text = text.split("\r\n").map(|piece| piece.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
        }
        self.0.push(Source { name: name.into(), text, line_feeds: OnceLock::new() });
        FileId(self.0.len() as u32 - 1)
    }

    pub fn get(&self, file: FileId) -> &Source {
        &self.0[file.0 as usize]
    }

    pub fn text(&self, span: Span) -> &str {
        &self.get(span.file).text[span.start..span.end]
    }

    /// The line on which a span starts, from 1.
    pub fn line(&self, span: Span) -> usize {
        let Source { text, line_feeds, .. } = self.get(span.file);
        let line_feeds = line_feeds.get_or_init(|| text.match_indices('\n').map(|(at, _)| at).collect());
        1 + line_feeds.partition_point(|at| *at < span.start)
    }
}

/// An error in the user's input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub message: String,
    /// Places, each with a remark that may be empty. The first is where the error is.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self::unplaced(message).label(span, "")
    }

    /// An error that has no place in a file, such as a file that cannot be opened.
    pub fn unplaced(message: impl Into<String>) -> Self {
        Self { message: message.into(), labels: Vec::new(), notes: Vec::new(), help: None }
    }

    pub fn label(mut self, span: Span, remark: impl Into<String>) -> Self {
        self.labels.push((span, remark.into()));
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Suggests the candidate that `written` is probably a misspelling of, if there is one.
    pub fn suggest<S: AsRef<str>>(self, written: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        match nearest(written, candidates) {
            Some((distance, name)) if distance <= (written.len() + 1) / 3 => {
                self.help(format!("did you mean `{}`?", name.as_ref()))
            }
            _ => self,
        }
    }
}

/// The candidate with the least edit distance from `written`, letter case aside, and that distance.
pub fn nearest<S: AsRef<str>>(written: &str, candidates: impl IntoIterator<Item = S>) -> Option<(usize, S)> {
    // Edit distance is quadratic, and names can be long.
    let head = |text: &str| text.chars().take(80).flat_map(char::to_lowercase).collect::<String>();
    let written = head(written);
    let scored = candidates.into_iter().map(|name| (strsim::osa_distance(&written, &head(name.as_ref())), name));
    scored.min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
}
