//! The `.mata` format of the Mata library: one `@NFA-explicit` or `@NFA-bits` section.

mod bits;
mod keys;
mod sets;
mod tokens;

use twinproof_budget::Budget;
use twinproof_model::{Automaton, Edge, Names, Numbered, SILENT};

use self::keys::Keys;
use self::sets::StateSet;
use self::tokens::{check_name, plain, transition, unquoted};
use crate::FormatError;
use crate::lines::{error, lines};
use crate::named::{self, Named};

/// A short formula can stand for very many transitions.
const MAX_TRANSITIONS: usize = 1 << 27;

/// So many transitions have their states looked up in one loop, where the cache misses overlap.
const BATCH: usize = 256;

pub fn read(text: &str) -> Result<Automaton, FormatError> {
    read_within(text, &Budget::with_threads(1))
}

/// The same, unless the budget ends.
pub fn read_within(text: &str, budget: &Budget) -> Result<Automaton, FormatError> {
    let text = &*plain(text);
    let mut lines = lines(text);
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
    let (mut named, mut states, mut symbols) = (Named::default(), Names::default(), Numbered::<&str>::default());
    let (mut keys, mut transitions, mut unnumbered) = (Vec::new(), Vec::new(), Vec::new());
    // Where each state is first written.
    let mut places = Vec::new();
    let mut number = |batch: &mut Vec<_>| {
        let mut state = |written| {
            let state = states.intern(&unquoted(written));
            places.extend((state as usize == places.len()).then_some(written));
            state
        };
        let numbered = |(source, label, target)| (state(source), Edge { label, target: state(target) });
        transitions.extend(batch.drain(..).map(numbered));
    };
    for (step, line) in lines.enumerate() {
        budget.check_at(step)?;
        if line.starts_with('%') {
            keys.push(line);
            continue;
        } else if line.starts_with('@') {
            return Err(error(text, line, "this is a second automaton, and a file holds one model"));
        }
        let (source, symbol, target) = transition(line, has_bits)
            .ok_or_else(|| error(text, line, "expected a transition: a source, a symbol and a target"))?;
        unnumbered.push((source, symbols.insert_full(symbol).0 as u32, target));
        if unnumbered.len() == BATCH {
            number(&mut unnumbered);
        }
    }
    number(&mut unnumbered);

    places.iter().try_for_each(|written| check_name(text, written))?;

    let Keys { initial, finals, silent, listed_states, listed_symbols } = Keys::read(text, &keys, has_bits)?;
    if let Some(listed) = listed_states {
        keys::refuse_unlisted(text, &listed, places.iter().chain(&initial).chain(&finals))?;
        listed.iter().for_each(|name| _ = states.intern(&unquoted(name)));
    }
    if !has_bits {
        symbols.extend(listed_symbols);
        symbols.iter().try_for_each(|written| check_name(text, written))?;
    }
    let initial = StateSet::parse_initial(text, &initial, &mut states)?;
    let finals = StateSet::parse(text, &finals, &mut states)?;
    named.initial = initial.members(states.count()).into_iter().collect();
    named.finals = finals.members(states.count());

    let variables = has_bits.then(|| bits::variables(symbols.iter().copied()));
    variables.iter().flatten().try_for_each(|variable| bits::check_variable(text, variable, &states))?;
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
                let symbol = bits::formula(text, symbol)?;
                let satisfying = tables
                    .satisfying(symbol)
                    .ok_or_else(|| error(text, symbol, "expected a formula of `!`, `&` and `|`"))?;
                total += events.push_mut(satisfying.ones().map(&mut event).collect::<Vec<_>>()).len();
                budget.check_at(events.len())?;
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
    if has_bits {
        let each = |(source, edge): (u32, Edge)| {
            events[edge.label as usize].iter().map(move |&label| (source, Edge { label, ..edge }))
        };
        for transition in transitions.into_iter().flat_map(each) {
            budget.check_at(named.transitions.len())?;
            named.transitions.push(transition);
        }
    } else {
        transitions.iter_mut().for_each(|(_, edge)| edge.label = events[edge.label as usize][0]);
        named.transitions = transitions;
    }
    let event_bits = variables.map(|names| names.into_iter().map(str::to_owned).collect());
    Ok(Automaton { event_bits, is_acceptor: true, ..named.finish(states, budget)? })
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
    fn comments_operators_and_backslashes_need_no_space_around_them() {
        let text = "@NFA-explicit # é\n%Initial (p|q\u{a0})# r\n%Finals !p&! q # r\np a\\\r\nq\nq \"#\" & r # s";
        assert_eq!(summary(&read(text).unwrap()), "initial p q; final r; p a q; q # r");
        let bits = "@NFA-bits\n%Initial p\n%Final \\true\np a1 & \\\n!a2 & q";
        assert_eq!(summary(&read(bits).unwrap()), "initial p; final p q; p a1 & !a2 q");
    }

    #[test]
    fn a_formula_stands_for_its_assignments() {
        let automaton = read("@NFA-bits\n%Initial q0\n%Final !q0\nq0 (a2 & !a1) | (a1&a2) q1\nq1 \\false q0").unwrap();
        assert_eq!(summary(&automaton), "initial q0; final q1; q0 !a1 & a2 q1; q0 a1 & a2 q1");
        assert_eq!(automaton.event_bits.unwrap(), ["a1", "a2"]);
    }

    #[test]
    fn text_that_would_be_lost_or_misread_is_refused() {
        assert_refused(
            read,
            &[
                ("@NFA-explicit\n%Inital p", "%Inital", "expected `%Initial`"),
                ("@NFA-explicit\n%epsilon e", "%epsilon", "expected `%Epsilon`"),
                ("@NFA-explicit\n%Finalq1", "%Finalq1", "expected `%Final`"),
                ("@NFA-explicit\n%Final!p", "%Final!p", "a space after it"),
                ("@NFA-explicit\n% Final p", "%", "expected a key"),
                ("@NFA-explicit\n%Initial !p", "!p", "in `%Initial`"),
                ("@NFA-explicit\n%Final !p\n%Final !q", "!", "expected `q1 q2`"),
                ("@NFA-explicit\n%Final p | q r", "r", "expected `q1 q2`"),
                ("@NFA-explicit\n%Final (p | q", "(", "expected `q1 q2`"),
                ("@NFA-explicit\n%Final p |", "|", "expected `q1 q2`"),
                ("@NFA-explicit\n%Final true", "true", "a constant or a name"),
                ("@NFA-explicit\n%States-enum p q\np a r", "r", "does not list `r`"),
                ("@NFA-explicit\np a|b q", "a|b", "one name"),
                ("@NFA-explicit\np a \"q", "\"q", "one name"),
                ("@NFA-bits\np a1 a2&q", "a2&q", "one name"),
                ("@NFA-bits\np a1 & p & q", "p", "both a state and a variable"),
                ("@NFA-bits\np a1 | a2 & q", "|", "binds tighter"),
                ("@NFA-bits\np true q", "true", "a constant or a name"),
            ],
        );
        // Mata's own files write a state without transitions so.
        assert_eq!(summary(&read("@NFA-bits\n%Initial p\np \\false \\true").unwrap()), "initial p; final ");
        let text = "@NFA-explicit\n%Name x\n%States-enum p q \"r|\"\n%Initial p\n%Final (!p) & !q\np \"f(x)\" \"r|\"";
        assert_eq!(summary(&read(text).unwrap()), "initial p; final r|; p f(x) r|");
    }

    #[test]
    fn bad_files_are_refused_at_the_place_at_fault() {
        assert_refused(
            read,
            &[
                ("@AFA-bits\n", "@AFA-bits", "no other kind"),
                ("@NFA-explicit\np a", "p a", "expected a transition"),
                ("@NFA-explicit\n%Initial p & q", "&", "expected `q1 q2`"),
                ("@NFA-explicit\n%Final !(p & q)", "(", "expected `q1 q2`"),
                ("@NFA-explicit\n%Final !p | !q", "|", "expected `q1 q2`"),
                ("@NFA-explicit\n%initial p", "%initial", "expected `%Initial`"),
                ("@NFA-explicit\n@NFA-explicit", "@NFA-explicit", "second automaton"),
                ("@NFA-bits\np (a1 | q", "(a1 |", "expected a formula"),
            ],
        );
    }
}
