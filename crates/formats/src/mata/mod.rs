//! The `.mata` format of the Mata library: one `@NFA-explicit` or `@NFA-bits` section.

mod bits;

use std::borrow::Cow;

use twinproof_model::{Automaton, Edge, Numbered, SILENT};

use crate::FormatError;
use crate::lines::{error, lines, offset};
use crate::named::{self, Named};

/// A short formula can stand for very many transitions.
const MAX_TRANSITIONS: usize = 1 << 27;

pub fn read(text: &str) -> Result<Automaton, FormatError> {
    let mut lines = logical_lines(text).filter(|line| !line.starts_with('#'));
    let header = lines.next().unwrap_or(text);
    let has_bits = match header {
        "@NFA-explicit" | "@DFA-explicit" | "@NFA" => false,
        "@NFA-bits" | "@DFA-bits" => true,
        _ => {
            return Err(error(
                text,
                header,
                "expected `@NFA-explicit` or `@NFA-bits`; no other kind of automaton is read",
            ));
        }
    };
    let (mut named, mut states, mut symbols) =
        (Named::default(), Numbered::<Cow<str>>::default(), Numbered::<&str>::default());
    let (mut keys, mut transitions) = (Vec::new(), Vec::new());
    for line in lines {
        if line.starts_with('%') {
            keys.push(line);
            continue;
        } else if line.starts_with('@') {
            return Err(error(text, line, "this is a second automaton, and a file holds one model"));
        }
        let (source, symbol, target) = transition(line, has_bits)
            .ok_or_else(|| error(text, line, "expected a transition: a source, a symbol and a target"))?;
        let [source, target] = [source, target].map(|name| states.insert_full(unquoted(name)).0 as u32);
        transitions.push((source, Edge { label: symbols.insert_full(symbol).0 as u32, target }));
    }

    let (mut silent, mut sets) = (Vec::new(), [Vec::new(), Vec::new()]);
    for line in keys {
        let values = || words(line).skip(1);
        match words(line).next() {
            Some("%Initial") => sets[0].push(StateSet::parse(text, line, &mut states)?),
            Some("%Final") => sets[1].push(StateSet::parse(text, line, &mut states)?),
            Some("%Epsilon") if has_bits => {
                return Err(error(text, line, "`%Epsilon` is read only in `@NFA-explicit`"));
            }
            Some("%Epsilon") => silent.extend(values().map(unquoted)),
            Some("%States-enum") => states.extend(values().map(unquoted)),
            Some("%Alphabet-enum" | "%Alphabet") if !has_bits => symbols.extend(values()),
            Some(key) if ["%initial", "%final"].contains(&key.to_lowercase().as_str()) || key == "%Alias" => {
                return Err(error(text, key, "expected `%Initial` or `%Final`"));
            }
            _ => {}
        }
    }
    let [initial, finals] =
        sets.map(|sets| sets.iter().flat_map(|set| set.members(states.len())).collect::<Vec<u32>>());
    (named.initial, named.finals) = (initial.into_iter().collect(), finals);

    let variables = has_bits.then(|| bits::variables(symbols.iter().copied()));
    let events: Vec<Vec<u32>> = match &variables {
        Some(variables) if variables.len() > bits::MAX_VARIABLES => {
            return Err(error(
                text,
                header,
                format!("this has {} variables, and at most {} are read", variables.len(), bits::MAX_VARIABLES),
            ));
        }
        Some(variables) => {
            let (tables, mut known) = (bits::Tables::new(variables), vec![None; 1 << variables.len()]);
            let mut event = |assignment: usize| {
                *known[assignment].get_or_insert_with(|| named.events.intern(&bits::label(variables, assignment)))
            };
            let (mut events, mut total) = (Vec::new(), 0);
            for symbol in &symbols {
                let satisfying = tables
                    .satisfying(symbol)
                    .ok_or_else(|| error(text, symbol, "expected a formula of `!`, `&` and `|`"))?;
                total += events.push_mut(satisfying.ones().map(&mut event).collect::<Vec<_>>()).len();
                if total > MAX_TRANSITIONS {
                    break;
                }
            }
            events
        }
        None => {
            let event = |written: &&str| match unquoted(written) {
                symbol if silent.contains(&symbol) => vec![SILENT],
                symbol => vec![named.events.intern(&named::label(&symbol))],
            };
            symbols.iter().map(event).collect()
        }
    };
    let count = |(_, edge): &(u32, Edge)| events.get(edge.label as usize).map_or(MAX_TRANSITIONS + 1, Vec::len);
    if has_bits && transitions.iter().map(count).sum::<usize>() > MAX_TRANSITIONS {
        return Err(error(text, header, format!("the formulas stand for more than {MAX_TRANSITIONS} transitions")));
    }
    for (source, edge) in transitions {
        named
            .transitions
            .extend(events[edge.label as usize].iter().map(|label| (source, Edge { label: *label, ..edge })));
    }
    let event_bits = variables.map(|names| names.into_iter().map(str::to_owned).collect());
    Ok(Automaton { event_bits, ..named.finish(states) })
}

/// A line that ends in a backslash goes on in the next.
fn logical_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut lines = lines(text);
    std::iter::from_fn(move || {
        let first = lines.next()?;
        let mut last = first;
        while last.ends_with('\\')
            && !first.starts_with('#')
            && let Some(next) = lines.next()
        {
            last = next;
        }
        Some(&text[offset(text, first)..offset(text, last) + last.len()])
    })
}

/// Words end at white space outside quotes.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let words = line.split(move |c: char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        !is_quoted && c.is_ascii_whitespace()
    });
    words.filter(|word| !word.is_empty() && *word != "\\")
}

fn unquoted(word: &str) -> Cow<'_, str> {
    match word.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) => {
            inside.split("\\\\").map(|piece| piece.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\").into()
        }
        None => word.into(),
    }
}

#[inline]
fn transition(line: &str, has_bits: bool) -> Option<(&str, &str, &str)> {
    if has_bits {
        let is_space = |byte: u8| byte.is_ascii_whitespace();
        let (first, last) = (line.bytes().position(is_space)?, line.bytes().rposition(is_space)?);
        return Some((&line[..first], line.get(first + 1..last)?, &line[last + 1..]));
    }
    let mut words = words(line);
    Some((words.next()?, words.next()?, words.next()?)).filter(|_| words.next().is_none())
}

/// `q1 q2`, `q1 | q2`, or all states but some, as in `!q1 & !q2`.
struct StateSet {
    listed: Numbered<u32>,
    is_complement: bool,
}

impl StateSet {
    fn parse<'a>(text: &str, line: &'a str, states: &mut Numbered<Cow<'a, str>>) -> Result<Self, FormatError> {
        let values: Vec<&str> = words(line).skip(1).collect();
        let is_complement = values.first().is_some_and(|first| first.starts_with('!') || *first == "\\true");
        let mut listed = Numbered::default();
        for value in values {
            let name = match value {
                "&" | "\\true" if is_complement => continue,
                "|" | "\\false" if !is_complement => continue,
                _ if is_complement => value.strip_prefix('!'),
                _ => Some(value),
            };
            let is_plain = |name: &&str| {
                !name.is_empty() && (name.starts_with('"') || !name.contains(['!', '&', '|', '(', ')', '\\']))
            };
            let name = name
                .filter(is_plain)
                .ok_or_else(|| error(text, value, "expected `q1 q2`, `q1 | q2` or `!q1 & !q2`"))?;
            listed.insert(states.insert_full(unquoted(name)).0 as u32);
        }
        Ok(Self { listed, is_complement })
    }

    fn members(&self, states: usize) -> Vec<u32> {
        match self.is_complement {
            true => (0..states as u32).filter(|state| !self.listed.contains(state)).collect(),
            false => self.listed.iter().copied().collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{assert_refused, summary};

    #[test]
    fn explicit_symbols_may_be_quoted_or_silent() {
        let text = "# two states\r\n@NFA-explicit\r\n%Alphabet-auto\r\n%Initial p \\\r\n  q\r\n%Final\r\n%Final q\r\n%Epsilon e\r\np \"a b\" q\r\n\r\nq  e\tp";
        assert_eq!(summary(&read(text).unwrap()), "initial p q; final q; p a b q; q tau p");
    }

    #[test]
    fn a_formula_stands_for_its_assignments() {
        let automaton = read("@NFA-bits\n%Initial q0\n%Final !q0\nq0 (a2 & !a1) | (a1&a2) q1\nq1 \\false q0").unwrap();
        assert_eq!(summary(&automaton), "initial q0; final q1; q0 !a1 & a2 q1; q0 a1 & a2 q1");
        assert_eq!(automaton.event_bits.unwrap(), ["a1", "a2"]);
    }

    #[test]
    fn bad_files_are_refused_at_the_place_at_fault() {
        assert_refused(
            read,
            &[
                ("@AFA-bits\n", "@AFA-bits", "no other kind"),
                ("@NFA-explicit\np a", "p a", "expected a transition"),
                ("@NFA-explicit\n%Initial p & q", "&", "expected `q1 q2`"),
                ("@NFA-explicit\n%initial p", "%initial", "expected `%Initial`"),
                ("@NFA-explicit\n@NFA-explicit", "@NFA-explicit", "second automaton"),
                ("@NFA-bits\np (a1 & q", "(a1 &", "expected a formula"),
            ],
        );
    }
}
