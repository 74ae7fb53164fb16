//! The formulas that label the transitions of `@NFA-bits`. Each assignment that satisfies one is an event.

use fixedbitset::FixedBitSet;
use twinproof_model::{Names, Numbered};

use super::tokens::{OPERATORS, refuse_bare_truth, unquoted, words};
use crate::FormatError;
use crate::lines::error;

/// There are 2 to this power events.
pub const MAX_VARIABLES: usize = 16;
const MAX_NESTING: usize = 200;

fn tokens(formula: &str) -> impl Iterator<Item = &str> {
    words(formula).flat_map(super::tokens::tokens)
}

/// Sorted, so that files with the same variables name their events alike.
pub fn variables<'a>(formulas: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let names = formulas.flat_map(tokens).filter(|token| !token.starts_with(OPERATORS) && !token.starts_with('\\'));
    let mut names: Vec<&str> = names.collect::<Numbered<_>>().into_iter().collect();
    names.sort_by_key(|name| (name.len(), *name));
    names
}

/// Fails if a name in a formula is not meant as a variable.
pub fn check_variable(text: &str, variable: &str, states: &Names) -> Result<(), FormatError> {
    if states.find(&unquoted(variable)).is_some() {
        let error = error(text, variable, format!("`{variable}` is both a state and a variable"));
        return Err(error.help("a transition ends in its only target, as in `q0 a1 & !a2 q1`"));
    }
    refuse_bare_truth(text, variable)
}

/// What stands between a source and a target, without the `&` that may join it to the target.
pub fn formula<'a>(text: &str, written: &'a str) -> Result<&'a str, FormatError> {
    let Some(formula) = written.strip_suffix('&') else { return Ok(written) };
    let mut depth = 0;
    for token in tokens(formula) {
        match token {
            "(" => depth += 1,
            ")" => depth -= 1,
            "|" if depth == 0 => {
                let error = error(text, token, "the `&` before the target binds tighter than this `|`");
                return Err(error.help("put the formula in brackets, as in `q0 (a1 | a2) & q1`"));
            }
            _ => {}
        }
    }
    Ok(formula)
}

/// The event of an assignment, such as `a1 & !a2`.
pub fn label(variables: &[&str], assignment: usize) -> String {
    let literal = |(bit, name): (usize, &&str)| format!("{}{name}", if assignment >> bit & 1 == 0 { "!" } else { "" });
    if variables.is_empty() {
        "true".into()
    } else {
        variables.iter().enumerate().map(literal).collect::<Vec<_>>().join(" & ")
    }
}

/// The truth tables of the variables.
pub struct Tables<'a> {
    variables: &'a [&'a str],
    tables: Vec<FixedBitSet>,
}

type Tokens<'t> = std::iter::Peekable<std::vec::IntoIter<&'t str>>;

impl<'a> Tables<'a> {
    pub fn new(variables: &'a [&'a str]) -> Self {
        let table = |bit: usize| (0..1 << variables.len()).filter(|assignment| assignment >> bit & 1 == 1).collect();
        Self { variables, tables: (0..variables.len()).map(table).collect() }
    }

    /// The assignments that satisfy a formula, or `None` if it is no formula.
    pub fn satisfying(&self, formula: &str) -> Option<FixedBitSet> {
        let mut tokens = tokens(formula).collect::<Vec<_>>().into_iter().peekable();
        self.disjunction(&mut tokens, 0).filter(|_| tokens.next().is_none())
    }

    fn disjunction(&self, tokens: &mut Tokens, depth: usize) -> Option<FixedBitSet> {
        let mut any = FixedBitSet::with_capacity(1 << self.variables.len());
        loop {
            let mut all = self.operand(tokens, depth)?;
            while tokens.next_if_eq(&"&").is_some() {
                all &= self.operand(tokens, depth)?;
            }
            any |= all;
            if tokens.next_if_eq(&"|").is_none() {
                return Some(any);
            }
        }
    }

    fn operand(&self, tokens: &mut Tokens, depth: usize) -> Option<FixedBitSet> {
        let none = || FixedBitSet::with_capacity(1 << self.variables.len());
        let negated = |mut table: FixedBitSet| {
            table.toggle_range(..);
            table
        };
        match tokens.next().filter(|_| depth < MAX_NESTING)? {
            "!" => self.operand(tokens, depth + 1).map(negated),
            "(" => self.disjunction(tokens, depth + 1).filter(|_| tokens.next() == Some(")")),
            "\\true" => Some(negated(none())),
            "\\false" => Some(none()),
            name => Some(self.tables[self.variables.iter().position(|variable| *variable == name)?].clone()),
        }
    }
}
