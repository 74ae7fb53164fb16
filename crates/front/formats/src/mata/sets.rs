//! The states of `%Initial` and `%Final`.

use twinproof_model::{Names, Numbered};

use super::tokens::{OPERATORS, check_name, refuse_bare_truth, tokens, unquoted};
use crate::FormatError;
use crate::lines::error;

const ONE_FORM: &str = "all lines with one key are one list or one formula, so keep to one of these forms";

/// `q1 q2`, `q1 | q2`, or all states but some, as in `!q1 & !q2`.
pub struct StateSet {
    listed: Numbered<u32>,
    is_complement: bool,
}

impl StateSet {
    /// `words` are those of all lines with the key. Brackets change nothing among operators of one kind.
    pub fn parse(text: &str, words: &[&str], states: &mut Names) -> Result<Self, FormatError> {
        let all = || words.iter().flat_map(|word| tokens(word));
        let expected = |token| error(text, token, "expected `q1 q2`, `q1 | q2` or `!q1 & !q2`").help(ONE_FORM);
        let is_complement = matches!(all().find(|token| *token != "("), Some("!" | "\\true"));
        let (joint, neutral) = if is_complement { ("&", "\\true") } else { ("|", "\\false") };
        // Only a plain list may leave out the operators between its names.
        let needs_joints = is_complement || all().any(|token| token == joint);
        let mut listed = Numbered::default();
        let mut open = Vec::new();
        let mut is_after_operand = false;
        let mut tokens = all();
        while let Some(token) = tokens.next() {
            match token {
                ")" if is_after_operand && open.pop().is_some() => continue,
                _ if is_after_operand && token == joint => {}
                _ if is_after_operand && needs_joints => return Err(expected(token)),
                "(" => open.push(token),
                _ if token == neutral => {}
                _ => {
                    let name = if token == "!" { tokens.next().unwrap_or(token) } else { token };
                    if (token == "!") != is_complement || name.starts_with(OPERATORS) || name.starts_with('\\') {
                        return Err(expected(name));
                    }
                    check_name(text, name)?;
                    refuse_bare_truth(text, name)?;
                    listed.insert(states.intern(&unquoted(name)));
                }
            }
            is_after_operand = token != joint && token != "(";
        }
        match open.pop().or_else(|| all().last().filter(|_| !is_after_operand)) {
            Some(unfinished) => Err(expected(unfinished)),
            None => Ok(Self { listed, is_complement }),
        }
    }

    /// Mata makes each name in `%Initial` an initial state, whatever the operators around it say.
    pub fn parse_initial(text: &str, words: &[&str], states: &mut Names) -> Result<Self, FormatError> {
        let set = Self::parse(text, words, states)?;
        if set.is_complement {
            let error = error(text, words[0], "Mata does not read `!` or `\\true` in `%Initial` as a formula would");
            return Err(error.help("list the initial states, as in `%Initial q1 q2`"));
        }
        Ok(set)
    }

    pub fn members(&self, states: usize) -> Vec<u32> {
        match self.is_complement {
            true => (0..states as u32).filter(|state| !self.listed.contains(state)).collect(),
            false => self.listed.iter().copied().collect(),
        }
    }
}
