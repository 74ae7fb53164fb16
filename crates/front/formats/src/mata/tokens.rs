//! Lines, words and the tokens of formulas, cut as Mata's own reader cuts them.

use std::borrow::Cow;

use crate::FormatError;
use crate::lines::{error, lines, offset};

pub const OPERATORS: [char; 5] = ['(', ')', '!', '&', '|'];

/// A test on the characters of a line, in order: whether each is outside quotes.
fn outside_quotes() -> impl FnMut(char) -> bool {
    let (mut is_quoted, mut is_escaped) = (false, false);
    move |c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        !is_quoted
    }
}

/// The text with plain spaces in place of comments, of the backslashes that join lines, and of other kinds of space.
/// All else keeps its place.
pub fn plain(text: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'#', b'\\', text.as_bytes()).is_none() && text.is_ascii() {
        return text.into();
    }
    let (mut plain, mut is_joined) = (String::with_capacity(text.len()), false);
    for line in lines(text).filter(|line| !line.starts_with('#')) {
        let mut is_outside = outside_quotes();
        let comment = line.contains('#').then(|| line.find(|c| is_outside(c) && c == '#')).flatten();
        let code = line[..comment.unwrap_or(line.len())].trim_end();
        plain.extend(std::iter::repeat_n(if is_joined { ' ' } else { '\n' }, offset(text, line) - plain.len()));
        is_joined = code.ends_with('\\');
        let (code, mut is_outside) = (&code[..code.len() - usize::from(is_joined)], outside_quotes());
        if code.is_ascii() {
            plain.push_str(code);
            continue;
        }
        for c in code.chars() {
            let (c, times) = if is_outside(c) && c.is_whitespace() { (' ', c.len_utf8()) } else { (c, 1) };
            plain.extend(std::iter::repeat_n(c, times));
        }
    }
    plain.into()
}

/// Words end at white space outside quotes.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    let mut is_outside = outside_quotes();
    line.split(move |c: char| is_outside(c) && c.is_ascii_whitespace()).filter(|word| !word.is_empty())
}

/// The names and operators in a word of a formula.
pub fn tokens(word: &str) -> impl Iterator<Item = &str> {
    let mut is_outside = outside_quotes();
    let pieces = word.split_inclusive(move |c| is_outside(c) && OPERATORS.contains(&c));
    let cut = pieces.map(|piece| piece.split_at(piece.strip_suffix(OPERATORS).unwrap_or(piece).len()));
    cut.flat_map(|(name, operator)| [name, operator]).filter(|token| !token.is_empty())
}

pub fn unquoted(word: &str) -> Cow<'_, str> {
    match word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) => {
            inside.split("\\\\").map(|piece| piece.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\").into()
        }
        None => word.into(),
    }
}

/// Fails if a word that must be one name is part of a formula, or has a quote that is not around all of it.
pub fn check_name(text: &str, word: &str) -> Result<(), FormatError> {
    let is_quoted = word.len() > 1 && word.starts_with('"') && word.ends_with('"');
    if is_quoted || !(word.contains(OPERATORS) || word.contains('"')) {
        return Ok(());
    }
    let error = error(text, word, "expected one name");
    Err(error.help("write a line `p a q` for each transition, and quote a name with operators, as in `\"f(x)\"`"))
}

/// Mata takes these for names, though their author hardly does.
pub fn refuse_bare_truth(text: &str, word: &str) -> Result<(), FormatError> {
    if !matches!(word, "true" | "false") {
        return Ok(());
    }
    let error = error(text, word, "this may be a constant or a name");
    Err(error.help(format!("write `\\{word}` for the constant, or `\"{word}\"` for a name")))
}

/// The source, the symbol or formula, and the target. Before the target there may be an `&`, which a formula keeps.
#[inline]
pub fn transition(line: &str, has_bits: bool) -> Option<(&str, &str, &str)> {
    if has_bits {
        let is_space = |byte: u8| byte.is_ascii_whitespace();
        let (first, last) = (line.bytes().position(is_space)?, line.bytes().rposition(is_space)?);
        return Some((&line[..first], line.get(first + 1..last)?.trim_ascii_end(), &line[last + 1..]));
    }
    let mut words = words(line);
    let (source, symbol, third) = (words.next()?, words.next()?, words.next()?);
    Some((source, symbol, if third == "&" { words.next()? } else { third })).filter(|_| words.next().is_none())
}
