//! The tokens of models and of formulas.

use twinproof_source::{Diagnostic, FileId, Span};

use super::Read;
use super::grammar::Grammar;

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
fn is_line_marker(before: &str, text: &str) -> bool {
    let is_marker = text.strip_prefix("# ").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    is_marker && matches!(before.trim_end_matches([' ', '\t']).chars().next_back(), None | Some('\n' | '\r'))
}

/// The last token is the end.
pub fn tokens(file: FileId, text: &str, grammar: Grammar) -> Read<Vec<Token<'_>>> {
    let names_have_dashes = grammar != Grammar::AutoHyper;
    // Between AutoHyper's braces, `--1` subtracts a negative number.
    let mut is_in_atom = false;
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
        let line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
        let (kind, length) = match rest.chars().next() {
            None => break,
            _ if rest.starts_with("--") && !is_in_atom => (None, line()),
            _ if grammar.is_of_model() && is_line_marker(&text[..start], rest) => (None, line()),
            _ if rest.starts_with("/--") => (None, through(3, "--/")?),
            Some('"') => (Some(Kind::Quoted), through(1, "\"")?),
            Some('0'..='9') => (Some(Kind::Number), word(false)),
            Some('a'..='z' | 'A'..='Z' | '_') => (Some(Kind::Name), word(names_have_dashes)),
            Some(first) => {
                let long = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                (Some(Kind::Symbol), long.map_or(first.len_utf8(), |symbol| symbol.len()))
            }
        };
        let (written, after) = rest.split_at(length);
        if kind == Some(Kind::Name) && names_have_dashes && after.starts_with("--") {
            let error = Diagnostic::new(span(length + 2), "this `--` may be part of the name, or start a comment");
            return Err(
                error.help(format!("write `{written} -- comment` or `{written} - -1`; a name cannot hold `--`"))
            );
        }
        if grammar == Grammar::AutoHyper && matches!(written, "{" | "}") {
            is_in_atom = written == "{";
        }
        tokens.extend(kind.map(|kind| Token { kind, text: written, span: span(length) }));
        rest = after.trim_start();
    }
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: Kind::End, text: "", span: Span::new(file, end..end) });
    Ok(tokens)
}
