//! Lines of a text, and errors that point into them.

use crate::FormatError;

/// The lines that are not blank, without the spaces around them. Any of CR, LF and CRLF ends a line.
pub fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).chain([text.len()]);
    let lines = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]));
    lines.map(str::trim_ascii).filter(|line| !line.is_empty())
}

/// Where `piece`, a slice of `text`, starts in it.
pub fn offset(text: &str, piece: &str) -> usize {
    piece.as_ptr().addr() - text.as_ptr().addr()
}

/// An error at `piece`, a slice of `text`.
pub fn error(text: &str, piece: &str, message: impl Into<String>) -> FormatError {
    let start = offset(text, piece);
    FormatError { message: message.into(), span: start..start + piece.len(), help: None }
}

impl FormatError {
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}
