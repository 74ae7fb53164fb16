//! The Aldebaran format of CADP and mCRL2: `des (initial, transitions, states)`, then a `(source, label, target)` a line.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_model::{Automaton, Edge, Events, Graph, MAX_INDEX, SILENT};

use crate::FormatError;
use crate::lines::{error, lines, offset};

/// A thread is worth starting for this much text.
const BYTES_PER_THREAD: usize = 1 << 18;

/// How many more states a header may claim than its transitions could touch.
const MAX_UNTOUCHED_STATES: usize = 1 << 24;

struct Header<'a> {
    line: &'a str,
    initial: u32,
    transitions: usize,
    states: usize,
}

/// The transitions of a stretch of lines. Their labels are positions in `labels`.
#[derive(Default)]
struct Stretch<'a> {
    transitions: Vec<(u32, Edge)>,
    labels: Vec<&'a str>,
}

/// A label as the key of a table. Most are short, and then compare as two words without a call.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Short(usize, u64, u64),
    Long(&'a str),
}

impl<'a> Key<'a> {
    #[inline]
    fn of(label: &'a str) -> Self {
        let bytes = label.as_bytes();
        match (bytes.first_chunk(), bytes.last_chunk()) {
            _ if bytes.len() > 16 => Key::Long(label),
            (Some(first), Some(last)) => Key::Short(bytes.len(), u64::from_le_bytes(*first), u64::from_le_bytes(*last)),
            _ => Key::Short(bytes.len(), bytes.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)), 0),
        }
    }
}

/// All states are final, and `tau` and `i` are silent.
pub fn read(text: &str, threads: usize) -> Result<Automaton, FormatError> {
    let header = header(text)?;
    let body = &text[offset(text, header.line) + header.line.len()..];
    let mut pieces = split(body, threads.min(body.len() / BYTES_PER_THREAD).max(1));
    let read = |piece| stretch(text, piece, &header, body.len());
    let stretches: Result<Vec<Stretch>, FormatError> = std::thread::scope(|scope| {
        let first = pieces.next();
        let others: Vec<_> = pieces.map(|piece| scope.spawn(move || read(piece))).collect();
        first
            .map(read)
            .into_iter()
            .chain(others.into_iter().map(|thread| thread.join().expect("reading does not panic")))
            .collect()
    });
    let stretches = stretches?;

    let found: usize = stretches.iter().map(|stretch| stretch.transitions.len()).sum();
    if found != header.transitions {
        let message = format!("the header promises {} transitions, and the file has {found}", header.transitions);
        let help = if found < header.transitions { "the file may have been cut off" } else { "correct the header" };
        return Err(error(text, header.line, message).help(help));
    } else if header.states > 2 * found + MAX_UNTOUCHED_STATES {
        let message = format!(
            "the header promises {} states, and {found} transitions touch at most {}",
            header.states,
            2 * found
        );
        return Err(error(text, header.line, message));
    }
    let mut events = Events::default();
    let mut number = |label: &&str| if *label == "i" { SILENT } else { events.intern(label) };
    let numbers: Vec<Vec<u32>> =
        stretches.iter().map(|stretch| stretch.labels.iter().map(&mut number).collect()).collect();
    let transitions = stretches.iter().zip(&numbers).flat_map(|(stretch, numbers)| {
        stretch.transitions.iter().map(|&(source, edge)| (source, Edge { label: numbers[edge.label as usize], ..edge }))
    });
    let mut finals = FixedBitSet::with_capacity(header.states);
    finals.insert_range(..);
    Ok(Automaton::new(Graph::from_transitions(transitions, vec![header.initial], finals), events, None))
}

fn header(text: &str) -> Result<Header<'_>, FormatError> {
    let line = lines(text).next().unwrap_or(text);
    let fields = line.split_at_checked(3).filter(|(word, _)| word.eq_ignore_ascii_case("des")).and_then(|(_, rest)| {
        let inside = rest.trim_start().strip_prefix('(')?.strip_suffix(')')?;
        inside.split(',').map(|field| field.trim().parse::<u128>().ok()).collect::<Option<Vec<_>>>()
    });
    match fields.as_deref() {
        Some(&[_, transitions, states]) if transitions.max(states) >= MAX_INDEX as u128 => {
            Err(error(text, line, format!("a system has fewer than {MAX_INDEX} states and transitions")))
        }
        Some(&[initial, _, states]) if initial >= states => Err(error(
            text,
            line,
            format!("the initial state is {initial}, and there are {states} states, numbered from 0"),
        )),
        Some(&[initial, transitions, states]) => {
            Ok(Header { line, initial: initial as u32, transitions: transitions as usize, states: states as usize })
        }
        _ => Err(error(text, line, "expected the header `des (initial state, transitions, states)`")),
    }
}

/// Cuts a text at line ends into about so many pieces.
fn split(mut text: &str, count: usize) -> impl Iterator<Item = &str> {
    (1..=count).rev().map(move |left| {
        let least = text.len() / left;
        let end = memchr::memchr(b'\n', &text.as_bytes()[least..]).map_or(text.len(), |distance| least + distance);
        let (piece, rest) = text.split_at(end);
        text = rest;
        piece
    })
}

fn stretch<'a>(text: &str, piece: &'a str, header: &Header, body_length: usize) -> Result<Stretch<'a>, FormatError> {
    let (mut stretch, mut numbers) = (Stretch::default(), FxHashMap::<Key, u32>::default());
    let share = header.transitions as f64 * piece.len() as f64 / body_length.max(1) as f64;
    stretch.transitions.reserve(((share * 1.2) as usize).min(piece.len() / 7));
    for line in lines(piece) {
        let Some((source, written, target)) = transition(line) else {
            let cut_off = text[offset(text, line) + line.len()..].trim().is_empty() && !line.ends_with(')');
            let error = error(text, line, "expected a transition, `(source, label, target)`");
            let (promised, found) = (header.transitions, lines(&text[..error.span.start]).count() - 1);
            return Err(match cut_off {
                true => error.help(format!(
                    "the file seems cut off: the header promises {promised} transitions, and it has {found}"
                )),
                false => error,
            });
        };
        if source.max(target) >= header.states as u64 {
            let message = format!(
                "there is no state {}: the header promises {} states, numbered from 0",
                source.max(target),
                header.states
            );
            return Err(error(text, line, message));
        }
        let label = match numbers.get(&Key::of(written)) {
            Some(known) => *known,
            None => {
                stretch.labels.push(label(written).map_err(|message| error(text, line, message))?);
                *numbers.entry(Key::of(written)).or_insert(stretch.labels.len() as u32 - 1)
            }
        };
        stretch.transitions.push((source as u32, Edge { label, target: target as u32 }));
    }
    Ok(stretch)
}

/// Read from both ends, since a label may hold commas, brackets and quotes.
#[inline]
fn transition(line: &str) -> Option<(u64, &str, u64)> {
    let inside = line.strip_prefix('(')?.strip_suffix(')')?;
    let first = inside.bytes().position(|byte| byte == b',')?;
    let last = inside.bytes().rposition(|byte| byte == b',')?;
    let bytes = inside.as_bytes();
    Some((number(&bytes[..first])?, inside.get(first + 1..last)?, number(&bytes[last + 1..])?))
}

#[inline]
fn number(field: &[u8]) -> Option<u64> {
    let digits = Some(field.trim_ascii()).filter(|digits| (1..20).contains(&digits.len()))?;
    digits.iter().try_fold(0, |number, byte| byte.is_ascii_digit().then(|| number * 10 + u64::from(byte - b'0')))
}

fn label(written: &str) -> Result<&str, &'static str> {
    let written = written.trim();
    let label = match written.strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').ok_or("the quotes around this label are not closed")?,
        None if written.starts_with(['\u{201c}', '\u{201d}']) => {
            return Err("labels are written in plain double quotes");
        }
        None => written,
    };
    if label.is_empty() { Err("this transition has no label") } else { Ok(label) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::assert_refused;

    fn transitions(text: &str, threads: usize) -> Vec<(u32, String, u32)> {
        let automaton = read(text, threads).unwrap();
        let labelled =
            |(source, edge): (u32, Edge)| (source, automaton.events.label(edge.label).to_string(), edge.target);
        automaton.graph.transitions().map(labelled).collect()
    }

    #[test]
    fn labels_keep_their_spaces_commas_and_quotes() {
        let text = "\r\ndes(1, 5,3)   \r\n(0,\"a(1, \"x\")\",1)\r\n\r\n( 1 , SEND !1 , 2 )\r\n(1, i, 0)\r\n(2,\"tau\",0)\r\n(2,\" a\",0)";
        let expected = [(0, "a(1, \"x\")", 1), (1, "tau", 0), (1, "SEND !1", 2), (2, "tau", 0), (2, " a", 0)];
        assert_eq!(transitions(text, 1), expected.map(|(source, label, target)| (source, label.to_owned(), target)));
        assert_eq!(read(text, 1).unwrap().graph.initial, [1]);
    }

    #[test]
    fn threads_do_not_change_the_result() {
        let body: String = (0..90_000).map(|n| format!("({},\"e{}\",{})\n", n * 7 % 1000, n / 900, n % 997)).collect();
        let text = format!("des (0,90000,1000)\n{body}");
        assert_eq!(transitions(&text, 3), transitions(&text, 1));
    }

    #[test]
    fn bad_files_are_refused_at_the_line_at_fault() {
        assert_refused(
            |text| read(text, 1),
            &[
                ("", "", "expected the header"),
                ("des (0,2,2)\n(0,a,1)\n", "des (0,2,2)", "promises 2 transitions, and the file has 1"),
                ("des (0,2,2)\n(0,a,1)\n(1,\"b", "(1,\"b", "expected a transition"),
                ("des (0,1,2)\n(0,a,2)", "(0,a,2)", "no state 2"),
                ("des (0,1,2)\n(0,\"a,1)", "(0,\"a,1)", "not closed"),
                ("des (0,1,2)\n(0,1)", "(0,1)", "expected a transition"),
                ("des (2,0,2)", "des (2,0,2)", "initial state is 2"),
                ("des (0,0,4000000000)", "des (0,0,4000000000)", "fewer than"),
                ("des (0,0,2000000000)", "des (0,0,2000000000)", "touch at most 0"),
            ],
        );
    }
}
