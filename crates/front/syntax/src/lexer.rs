//! Cuts text into tokens. No word is reserved here: the parser decides by its place what a word is.

use twinproof_budget::Budget;
use twinproof_source::{Diagnostic, FileId, MAX_ERRORS, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    /// With its quotes.
    Text,
    Symbol,
    /// Something that was reported already.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    pub starts_line: bool,
}

/// A token in a quarter of the space, since a generated automaton can have many millions.
struct Packed {
    start: u32,
    end: u32,
    kind: Kind,
    starts_line: bool,
}

/// All the tokens of a text. The last is [`Kind::End`].
pub struct Tokens<'a> {
    file: FileId,
    source: &'a str,
    packed: Vec<Packed>,
}

impl<'a> Tokens<'a> {
    /// The last one stands for all after it.
    #[inline]
    pub fn get(&self, position: usize) -> Token<'a> {
        let Packed { start, end, kind, starts_line } = self.packed[position.min(self.packed.len() - 1)];
        let bytes = start as usize..end as usize;
        Token { kind, text: &self.source[bytes.clone()], span: Span::new(self.file, bytes), starts_line }
    }
}

pub const UNREAD: &str = "the text was not read to its end";

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 38] = [
    "<==>", "==>", "..=", "::", "->", "..", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "+=", "-=", "(", ")", "[",
    "]", "{", "}", ",", ";", ":", ".", "=", "<", ">", "+", "-", "*", "/", "%", "&", "|", "^", "!",
];

/// Once the budget has ended, the rest of the text is left out.
pub fn tokens<'a>(file: FileId, mut source: &'a str, errors: &mut Vec<Diagnostic>, budget: &Budget) -> Tokens<'a> {
    if u32::try_from(source.len()).is_err() {
        errors.push(Diagnostic::unplaced("the text is longer than 4 GiB"));
        source = "";
    }
    let mut packed = Vec::new();
    let (mut start, mut starts_line) = (0, true);
    while let Some(first) = source[start..].chars().next().filter(|_| errors.len() < MAX_ERRORS) {
        if budget.check_at(packed.len()).is_err() {
            errors.push(Diagnostic::unplaced(UNREAD));
            break;
        }
        let rest = &source[start..];
        let run = |is_inside: fn(char) -> bool| rest.find(|c| !is_inside(c)).unwrap_or(rest.len());
        let line = || run(|c| c != '\n' && c != '\r');
        let mut invalid = |marked: usize, length, message: &str| {
            errors.push(Diagnostic::new(Span::new(file, start..start + marked), message));
            (Some(Kind::Invalid), length)
        };
        let (kind, length) = match first {
            _ if first.is_whitespace() => (None, run(char::is_whitespace)),
            _ if rest.starts_with("//") => (None, line()),
            _ if rest.starts_with("/*") => match rest[2..].find("*/") {
                Some(inside) => (None, inside + 4),
                None => invalid(2, rest.len(), "this comment is never closed"),
            },
            '0'..='9' => (Some(Kind::Number), run(is_word_character)),
            _ if is_word_character(first) => (Some(Kind::Word), run(is_word_character)),
            '"' => match quoted_length(rest) {
                Some(length) => (Some(Kind::Text), length),
                None => invalid(1, line(), "this string is not closed on its line"),
            },
            _ => match SYMBOLS
                .iter()
                .find(|symbol| symbol.as_bytes()[0] == rest.as_bytes()[0] && rest.starts_with(**symbol))
            {
                Some(symbol) => (Some(Kind::Symbol), symbol.len()),
                None if "\u{201c}\u{201d}'".contains(first) => {
                    invalid(first.len_utf8(), first.len_utf8(), "strings are written in plain double quotes")
                }
                None => invalid(first.len_utf8(), first.len_utf8(), &format!("unexpected character {first:?}")),
            },
        };
        match kind {
            Some(kind) => {
                packed.push(Packed { start: start as u32, end: (start + length) as u32, kind, starts_line });
                starts_line = false;
            }
            None => starts_line |= rest[..length].contains(['\n', '\r']),
        }
        start += length;
    }
    let end = packed.last().map_or(0, |last| last.end);
    packed.push(Packed { start: end, end, kind: Kind::End, starts_line: true });
    Tokens { file, source, packed }
}

fn is_word_character(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

fn quoted_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    for (index, c) in text.char_indices().skip(1).take_while(|(_, c)| *c != '\n' && *c != '\r') {
        if c == '"' && !escaped {
            return Some(index + 1);
        }
        escaped = c == '\\' && !escaped;
    }
    None
}

/// The contents of a string token, cut at each star. A backslash escapes a star, a quote or itself, and is otherwise kept.
pub fn pieces(quoted: &str) -> Vec<String> {
    let (mut pieces, mut piece) = (Vec::new(), String::new());
    let mut chars = quoted[1..quoted.len() - 1].chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '*' => pieces.push(std::mem::take(&mut piece)),
            '\\' => piece.push(chars.next_if(|next| matches!(next, '*' | '"' | '\\')).unwrap_or('\\')),
            _ => piece.push(c),
        }
    }
    pieces.push(piece);
    pieces
}
