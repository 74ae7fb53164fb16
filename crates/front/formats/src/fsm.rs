//! The `.fsm` format of UMDES and DESops, and VEiP's variant of it.
//!
//! After a header with the number of states, each state has a line `name marked n` and `n` lines
//! `event target c|uc o|uo`. VEiP's header also counts the initial states, and its transitions have no `c|uc`.

use std::borrow::Cow;
use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::Budget;
use twinproof_model::{Automaton, Edge, Label, Names, Numbered, SILENT};

use crate::FormatError;
use crate::lines::{error, lines};
use crate::named::{self, Named};

/// Names can hold spaces, so spaces separate only where tabs do not give enough fields.
fn fields(line: &str, least: usize) -> Vec<&str> {
    let by_tabs: Vec<&str> = line.split('\t').map(str::trim).filter(|field| !field.is_empty()).collect();
    if by_tabs.len() >= least { by_tabs } else { line.split_whitespace().collect() }
}

/// DESops reads a name in brackets as a tuple, in which only the spaces between quotes count.
fn identity(name: &str) -> Cow<'_, str> {
    let mut is_quoted = false;
    let counts = |c: &char| {
        is_quoted ^= matches!(c, '\'' | '"');
        is_quoted || *c != ' '
    };
    if name.starts_with('(') { name.chars().filter(counts).collect() } else { name.into() }
}

fn flag(text: &str, field: &str, [yes, no]: [&str; 2]) -> Result<bool, FormatError> {
    match field {
        _ if field.eq_ignore_ascii_case(yes) => Ok(true),
        _ if field.eq_ignore_ascii_case(no) => Ok(false),
        _ => Err(error(text, field, format!("expected `{yes}` or `{no}`, found `{field}`"))),
    }
}

/// The first state is initial, or as many as VEiP's header says. The marked states are final.
pub fn read(text: &str) -> Result<Automaton, FormatError> {
    read_within(text, &Budget::with_threads(1))
}

/// The same, unless the budget ends.
pub fn read_within(text: &str, budget: &Budget) -> Result<Automaton, FormatError> {
    let mut lines = lines(text);
    let header = lines.next().unwrap_or(text);
    let (promised, initial) = match header
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<Vec<usize>, _>>()
        .as_deref()
    {
        Ok(&[states]) => (states, None),
        Ok(&[states, initial]) if initial <= states => (states, Some(initial)),
        _ => {
            return Err(error(text, header, "expected the number of states, and perhaps how many of them are initial"));
        }
    };
    let mut reader = Reader { text, has_control: initial.is_none(), ..Reader::default() };
    let (mut names, mut identities) = (Vec::new(), Names::default());
    while let Some(line) = lines.next() {
        let [name, marked, count, ref rest @ ..] = fields(line, 3)[..] else {
            return Err(error(
                text,
                line,
                "expected a state: its name, whether it is marked, and how many transitions it has",
            ));
        };
        let Ok(count) = count.parse::<usize>() else {
            let error =
                error(text, line, "expected a state: its name, whether it is marked, and how many transitions it has");
            return Err(error.help("if this is a transition, the state before it counts too few"));
        };
        // With a space in its name or a lost line end, the first three fields would be the wrong ones.
        if let Some(extra) = rest.first() {
            let error = error(text, extra, "nothing can follow the number of a state's transitions");
            return Err(error.help("write `name marked count` with tabs between, and each transition on its own line"));
        }
        let state = identities.intern(&identity(name));
        if identities.count() == names.len() {
            return Err(error(text, name, format!("the state `{name}` is listed twice")));
        }
        budget.check_at(names.len())?;
        names.push(name);
        reader.named.finals.extend(flag(text, marked, ["1", "0"])?.then_some(state));
        for found in 0..count {
            let missing = || {
                error(text, line, format!("this state promises {count} transitions, and the file ends after {found}"))
            };
            budget.check_at(reader.targets.len())?;
            reader.transition(state, lines.next().ok_or_else(missing)?)?;
        }
    }
    if names.len() != promised {
        let error =
            error(text, header, format!("the header promises {promised} states, and the file has {}", names.len()));
        return Err(error.help(if names.len() < promised {
            "the file may have been cut off"
        } else {
            "correct the header"
        }));
    }
    let Reader { mut named, targets, uncontrollable, .. } = reader;
    for (step, ((_, edge), name)) in named.transitions.iter_mut().zip(targets).enumerate() {
        budget.check_at(step)?;
        edge.target =
            identities.find(&identity(name)).ok_or_else(|| error(text, name, format!("there is no state `{name}`")))?;
    }
    named.initial = (0..initial.unwrap_or(1).min(names.len()) as u32).collect();
    let events = 1..named.events.count() as u32;
    named.controllable = initial.is_none().then(|| events.filter(|event| !uncontrollable.contains(event)).collect());
    Ok(Automaton { marks_observation: true, ..named.finish(names.into_iter().collect(), budget)? })
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    has_control: bool,
    named: Named,
    /// For each transition, since its target may come later.
    targets: Vec<&'a str>,
    is_observable: FxHashMap<u32, bool>,
    uncontrollable: FxHashSet<u32>,
}

impl<'a> Reader<'a> {
    fn transition(&mut self, source: u32, line: &'a str) -> Result<(), FormatError> {
        let (text, fields) = (self.text, fields(line, 3 + usize::from(self.has_control)));
        let (name, target, control, observation, rest) = match (self.has_control, &fields[..]) {
            (true, [name, target, control, observation, rest @ ..]) => (name, target, Some(control), observation, rest),
            (false, [name, target, observation, rest @ ..]) => (name, target, None, observation, rest),
            (true, _) => {
                return Err(error(
                    text,
                    line,
                    "expected a transition: its event, its target, `c` or `uc`, and `o` or `uo`",
                ));
            }
            (false, _) => {
                return Err(error(text, line, "expected a transition: its event, its target, and `o` or `uo`"));
            }
        };
        let (label, is_observable) =
            (self.named.events.intern(&named::label(name)), flag(text, observation, ["o", "uo"])?);
        if !control.map_or(Ok(true), |control| flag(text, control, ["c", "uc"]))? {
            self.uncontrollable.insert(label);
        }
        match rest {
            [] => {}
            [probability] if probability.parse().is_ok_and(|chance| (0.0..=1.0).contains(&chance)) => {}
            [extra, ..] => return Err(error(text, extra, "only a probability, from 0 to 1, can follow here")),
        }
        if *self.is_observable.entry(label).or_insert(is_observable) != is_observable {
            return Err(error(
                text,
                observation,
                format!("an earlier line says the opposite about whether `{name}` is observable"),
            ));
        } else if !is_observable {
            self.named.unobservable.insert(label);
        }
        self.named.transitions.push((source, Edge { label, target: 0 }));
        self.targets.push(target);
        Ok(())
    }
}

/// In DESops's form, or in VEiP's if there is more than one initial state.
pub fn write(automaton: &Automaton, out: &mut dyn Write) -> io::Result<()> {
    let graph = &automaton.graph;
    let field = |name: &str| match name.contains(['\t', '\n', '\r']) || name.trim() != name || name.is_empty() {
        true => Err(io::Error::other(format!("the format cannot hold the name {name:?}"))),
        false => Ok(name.to_owned()),
    };
    let unobservable: FxHashSet<&Label> = automaton.unobservable.iter().collect();
    let controllable: FxHashSet<&Label> = automaton.controllable.iter().flatten().collect();
    match graph.initial.len() {
        1 => writeln!(out, "{}", graph.state_count())?,
        initial => writeln!(out, "{}\t{initial}", graph.state_count())?,
    }
    for state in graph.initial.iter().copied().chain(graph.states()).collect::<Numbered<u32>>() {
        let edges = graph.edges(state);
        writeln!(
            out,
            "\n{}\t{}\t{}",
            field(&automaton.state_name(state))?,
            u8::from(graph.is_final(state)),
            edges.len()
        )?;
        for edge in edges {
            let label = automaton.events.label(edge.label);
            write!(
                out,
                "{}\t{}\t",
                field(label.strip_suffix('\'').filter(|name| named::label(name) == **label).unwrap_or(label))?,
                automaton.state_name(edge.target)
            )?;
            if graph.initial.len() == 1 {
                write!(out, "{}\t", if controllable.contains(label) { "c" } else { "uc" })?;
            }
            writeln!(out, "{}", if edge.label == SILENT || unobservable.contains(label) { "uo" } else { "o" })?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{assert_refused, summary};

    #[test]
    fn both_forms_are_read_as_users_save_them() {
        let desops = "2\r\n\r\n('a', 1)\t0\t2\r\ngo on\tend\tc\to\t0.5\t\r\ntau\t('a',1)\tuc\tUO\t0.5\r\n\r\nend 1 1\r\nslip end uc uo";
        let expected = "initial ('a', 1); final end; ('a', 1) go on end; ('a', 1) tau' ('a', 1); end slip end; unobservable tau' slip; controllable go on";
        assert_eq!(summary(&read(desops).unwrap()), expected);
        let veip = "3  2\n\np\t1\t1\na\tr\tuo\n\nq\t0\t0\n\nr\t1\t0\n";
        assert_eq!(summary(&read(veip).unwrap()), "initial p q; final p r; p a r; unobservable a");
        for text in [desops, veip] {
            let mut written = Vec::new();
            write(&read(text).unwrap(), &mut written).unwrap();
            assert_eq!(summary(&read(str::from_utf8(&written).unwrap()).unwrap()), summary(&read(text).unwrap()));
        }
    }

    #[test]
    fn bad_files_are_refused_at_the_place_at_fault() {
        assert_refused(
            read,
            &[
                ("1\np\t0\t1\na\tp\tc\t0", "0", "expected `o` or `uo`"),
                ("1\np\t0\t1\na\tp\tx\to", "x", "expected `c` or `uc`"),
                ("1\np\t0\t2\na\tp\tc\to\na\tp\tc\tuo", "uo", "says the opposite"),
                ("1\np\t0\t1\na\tq\tc\to", "q", "no state `q`"),
                ("1\n('ab', 1)\t0\t1\na\t('a b', 1)\tc\to", "('a b', 1)", "no state"),
                ("1\np\t0\t2\na\tp\tc\to", "p\t0\t2", "ends after 1"),
                ("1\np\t0\t0\na\tp\tc\to", "a\tp\tc\to", "expected a state"),
                ("1\nroom 1 0 2", "2", "nothing can follow"),
                ("1\np\t0\t0\ta\tp\tc\to", "a", "nothing can follow"),
                ("4000000000\np\t0\t0", "4000000000", "the file has 1"),
                ("2\np\t0\t0\np\t0\t0", "p", "listed twice"),
            ],
        );
    }
}
