//! The tokens of models and of formulas.

use twinproof_source::{Diagnostic, FileId, Span};

use super::Read;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// It starts with a digit, and may be a word constant.
    Number,
    /// Its text includes the quotes.
    Quoted,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub span: Span,
}

const LONG_SYMBOLS: [&str; 10] = ["<->", "->", ":=", "::", "..", "!=", "<=", ">=", "<<", ">>"];

/// As the C preprocessor leaves them, such as `# 12 "model.smv"`.
fn is_line_marker(text: &str) -> bool {
    text.strip_prefix("# ").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// The last token is the end. With `dashes`, a name may have `-` inside it, as in NuSMV.
pub fn tokens(file: FileId, text: &str, dashes: bool) -> Read<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    loop {
        let start = text.len() - rest.len();
        let span = |length| Span::new(file, start..start + length);
        let through = |opening: usize, closing: &str| {
            let unclosed = || Diagnostic::new(span(opening), format!("this is never closed by `{closing}`"));
            rest[opening..].find(closing).map(|inner| opening + inner + closing.len()).ok_or_else(unclosed)
        };
        let word = |dashes: bool| {
            let is_inner = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$#".contains(byte);
            let bytes = rest.as_bytes();
            let goes_on = |at: usize| {
                is_inner(&bytes[at]) || (dashes && bytes[at] == b'-' && bytes.get(at + 1).is_some_and(is_inner))
            };
            (1..bytes.len()).find(|at| !goes_on(*at)).unwrap_or(bytes.len())
        };
        let (kind, length) = match rest.chars().next() {
            None => break,
            _ if rest.starts_with("--") || is_line_marker(rest) => {
                (None, rest.find(['\n', '\r']).unwrap_or(rest.len()))
            }
            _ if rest.starts_with("/--") => (None, through(3, "--/")?),
            Some('"') => (Some(Kind::Quoted), through(1, "\"")?),
            Some('0'..='9') => (Some(Kind::Number), word(false)),
            Some('a'..='z' | 'A'..='Z' | '_') => (Some(Kind::Name), word(dashes)),
            Some(first) => {
                let long = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                (Some(Kind::Symbol), long.map_or(first.len_utf8(), |symbol| symbol.len()))
            }
        };
        tokens.extend(kind.map(|kind| Token { kind, text: &rest[..length], span: span(length) }));
        rest = rest[length..].trim_start();
    }
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: Kind::End, text: "", span: Span::new(file, end..end) });
    Ok(tokens)
}
