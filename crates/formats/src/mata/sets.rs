//! The states of `%Initial` and `%Final`.

use twinproof_model::{Names, Numbered};

use super::tokens::{OPERATORS, tokens, unquoted};
use crate::FormatError;
use crate::lines::error;

/// `q1 q2`, `q1 | q2`, or all states but some, as in `!q1 & !q2`.
pub struct StateSet {
    listed: Numbered<u32>,
    is_complement: bool,
}

impl StateSet {
    /// `words` are those of all lines with the key. Brackets change nothing among operators of one kind.
    pub fn parse(text: &str, words: &[&str], states: &mut Names) -> Result<Self, FormatError> {
        let mut tokens = words.iter().flat_map(|word| tokens(word));
        let first = words.iter().flat_map(|word| self::tokens(word)).find(|token| *token != "(");
        let (is_complement, mut listed) = (matches!(first, Some("!" | "\\true")), Numbered::default());
        while let Some(token) = tokens.next() {
            let (name, is_negated) = match (token, is_complement) {
                ("(" | ")", _) | ("&" | "\\true", true) | ("|" | "\\false", false) => continue,
                ("!", _) => (tokens.next().unwrap_or(token), true),
                _ => (token, false),
            };
            if is_negated != is_complement || name.starts_with(OPERATORS) || name.starts_with('\\') {
                return Err(error(text, name, "expected `q1 q2`, `q1 | q2` or `!q1 & !q2`"));
            }
            listed.insert(states.intern(&unquoted(name)));
        }
        Ok(Self { listed, is_complement })
    }

    pub fn members(&self, states: usize) -> Vec<u32> {
        match self.is_complement {
            true => (0..states as u32).filter(|state| !self.listed.contains(state)).collect(),
            false => self.listed.iter().copied().collect(),
        }
    }
}
