//! The lines that start with `%`.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use twinproof_source::nearest;

use super::tokens::{OPERATORS, tokens, unquoted, words};
use crate::FormatError;
use crate::lines::error;

/// The keys that bear on the language.
const MEANINGFUL: [&str; 3] = ["%Initial", "%Final", "%Epsilon"];

/// A key is taken for a misspelt one if it needs at most so many edits.
const MOST_SLIPS: usize = 2;

/// The words after each key, from all its lines.
#[derive(Default)]
pub struct Keys<'a> {
    pub initial: Vec<&'a str>,
    pub finals: Vec<&'a str>,
    pub silent: FxHashSet<Cow<'a, str>>,
    pub listed_states: Option<Vec<&'a str>>,
    pub listed_symbols: Vec<&'a str>,
}

impl<'a> Keys<'a> {
    pub fn read(text: &str, lines: &[&'a str], has_bits: bool) -> Result<Self, FormatError> {
        let mut keys = Self::default();
        for line in lines {
            let mut values = words(line);
            match values.next().unwrap_or(line) {
                key if key == "%" || key.contains(OPERATORS) || key.contains(['"', '\\']) => {
                    let error = error(text, key, "expected a key, and a space after it");
                    return Err(error.help("write it as in `%Final !q1`; a comment starts with `#`"));
                }
                // Mata goes by how these two keys start.
                key if is_form_of(key, "%Initial") => keys.initial.extend(values),
                key if is_form_of(key, "%Final") => keys.finals.extend(values),
                "%Epsilon" if has_bits => {
                    return Err(error(text, line, "`%Epsilon` is read only in `@NFA-explicit`"));
                }
                "%Epsilon" => keys.silent.extend(values.map(unquoted)),
                "%States-enum" => keys.listed_states.get_or_insert_default().extend(values),
                "%Alphabet-enum" | "%Alphabet" => keys.listed_symbols.extend(values),
                key => pass_over(text, key)?,
            }
        }
        Ok(keys)
    }
}

/// As `%Finals` is, but not `%Finalq1`, which has lost a space.
fn is_form_of(key: &str, stem: &str) -> bool {
    key.strip_prefix(stem).is_some_and(|ending| !ending.contains(|c: char| c.is_ascii_digit()))
}

/// Fails if an unknown key is likely to be meant as one that bears on the language.
fn pass_over(text: &str, key: &str) -> Result<(), FormatError> {
    let starts_alike = |stem: &&str| key.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
    let near = nearest(key, MEANINGFUL).filter(|(distance, _)| *distance <= MOST_SLIPS).map(|(_, stem)| stem);
    match near.or_else(|| MEANINGFUL.into_iter().find(starts_alike)) {
        Some(meant) => {
            Err(error(text, key, format!("expected `{meant}`")).help(format!("write `{meant}`, a space and the names")))
        }
        None if key == "%Alias" => {
            Err(error(text, key, "`%Alias` is not supported").help("write out what each alias stands for"))
        }
        None => Ok(()),
    }
}

/// Fails if a state in `used` is missing from `%States-enum`.
pub fn refuse_unlisted<'a>(
    text: &str,
    listed: &[&str],
    used: impl Iterator<Item = &'a &'a str>,
) -> Result<(), FormatError> {
    let listed: FxHashSet<Cow<str>> = listed.iter().map(|name| unquoted(name)).collect();
    let is_name = |token: &&str| !token.starts_with(OPERATORS) && !token.starts_with('\\');
    match used.flat_map(|word| tokens(word)).filter(is_name).find(|name| !listed.contains(&unquoted(name))) {
        Some(name) => Err(error(text, name, format!("`%States-enum` does not list `{name}`"))
            .help("add it there, or write `%States-auto` in place of the list")),
        None => Ok(()),
    }
}
