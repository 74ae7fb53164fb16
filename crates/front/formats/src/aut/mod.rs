//! The Aldebaran format of CADP and mCRL2: `des (initial, transitions, states)`, then a `(source, label, target)` a line.

mod assembly;
mod block;

use std::io::Read;
use std::ops::Range;

use twinproof_budget::{Budget, Stop};
use twinproof_model::{Automaton, MAX_INDEX};

use self::assembly::Assembly;
use self::block::{Block, text};
use crate::FormatError;
use crate::blocks::Blocks;
use crate::lines::{error, lines, offset};

/// How many more states a header may claim than its transitions could touch.
const MAX_UNTOUCHED_STATES: usize = 1 << 24;

const NO_PROBABILITIES: &str = "this is a distribution over states, and probabilities are not read";

struct Header {
    line: Range<usize>,
    initial: u32,
    transitions: usize,
    states: usize,
}

/// Reads a stream of UTF-8. All states are final. `tau` is silent, and so is `i` in a file without `tau`.
pub fn read(stream: impl Read, threads: usize) -> Result<Automaton, FormatError> {
    read_within(stream, &Budget::with_threads(threads))
}

/// The same, unless the budget ends.
pub fn read_within(stream: impl Read, budget: &Budget) -> Result<Automaton, FormatError> {
    let (stream, threads) = (budget.reading(stream), budget.threads());
    let (mut blocks, mut first) =
        (Blocks::new(stream, |bytes| memchr::memrchr2(b'\n', b'\r', bytes)), Block::default());
    let fill = |blocks: &mut Blocks<_>, block: &mut Block| match blocks.next(&mut block.bytes) {
        Ok(start) => start.inspect(|start| block.start = *start).is_some(),
        Err(error) => block.error.replace(FormatError { message: error.to_string(), span: 0..0, help: None }).is_none(),
    };
    while fill(&mut blocks, &mut first) && first.bytes.trim_ascii().is_empty() {}
    let header = text(&first.bytes).and_then(Header::read).map_err(|error| first.placed(error))?;
    first.bytes[..header.line.end].fill(b' ');
    let at_header = first.start + header.line.start..first.start + header.line.end;
    let (mut assembly, mut first) = (Assembly::default(), Some(first));
    Budget::with_threads(threads).pipeline(
        &mut blocks,
        |blocks, block| first.take().map(|first| *block = first).is_some() || fill(blocks, block),
        || |block: &mut Block| block.error = block.parse(header.states).err().or(block.error.take()),
        |blocks, block| match block.error.take().map(|error| block.placed(error)) {
            None => Ok(assembly.take_in(block)?),
            Some(error) if block.is_cut_off && blocks.ends_at(block.start + block.bytes.len()) => {
                let (promised, found) = (header.transitions, assembly.count + block.transitions.len());
                Err(error.help(format!(
                    "the file seems cut off: the header promises {promised} transitions, and it has {found}"
                )))
            }
            Some(error) => Err(error),
        },
    )?;

    let (found, refusal) = (assembly.count, |message| FormatError { message, span: at_header, help: None });
    if found != header.transitions {
        let message = format!("the header promises {} transitions, and the file has {found}", header.transitions);
        let help = if found < header.transitions { "the file may have been cut off" } else { "correct the header" };
        return Err(refusal(message).help(help));
    } else if header.states > 2 * found + MAX_UNTOUCHED_STATES {
        let (states, most) = (header.states, 2 * found);
        return Err(refusal(format!(
            "the header promises {states} states, and {found} transitions touch at most {most}"
        )));
    }
    Ok(assembly.finish(&header, budget)?)
}

impl From<Stop> for FormatError {
    fn from(stop: Stop) -> Self {
        Self { message: format!("the file was not read to its end, because {stop}"), span: 0..0, help: None }
    }
}

impl Header {
    fn read(text: &str) -> Result<Self, FormatError> {
        let line = lines(text).next().unwrap_or(text);
        let fields =
            line.split_at_checked(3).filter(|(word, _)| word.eq_ignore_ascii_case("des")).and_then(|(_, rest)| {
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
                let line = offset(text, line)..offset(text, line) + line.len();
                Ok(Self { line, initial: initial as u32, transitions: transitions as usize, states: states as usize })
            }
            _ if line.contains('/') => Err(error(text, line, NO_PROBABILITIES)),
            _ => Err(error(text, line, "expected the header `des (initial state, transitions, states)`")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use twinproof_model::Edge;

    use super::*;
    use crate::tests::assert_refused;

    fn transitions(text: &str, threads: usize) -> Vec<(u32, String, u32)> {
        let automaton = read(text.as_bytes(), threads).unwrap();
        let labelled =
            |(source, edge): (u32, Edge)| (source, automaton.events.label(edge.label).to_string(), edge.target);
        automaton.graph.transitions().map(labelled).collect()
    }

    #[test]
    fn labels_keep_their_spaces_commas_and_quotes() {
        let text = "\r\ndes(1, 5,3)   \r\n(0,\"a(1, \"x\")\",1)\r\n\r\n( 1 , SEND !1 , 2 )\r\n(1, i, 0)\r\n(2,\"tau\",0)\r\n(2,\" a\",0)";
        let expected = [(0, "a(1, \"x\")", 1), (1, "SEND !1", 2), (1, "i", 0), (2, "tau", 0), (2, " a", 0)];
        assert_eq!(transitions(text, 1), expected.map(|(source, label, target)| (source, label.to_owned(), target)));
        assert_eq!(read(text.as_bytes(), 1).unwrap().graph.initial, [1]);
    }

    #[test]
    fn threads_blocks_and_the_order_of_lines_do_not_change_the_result() {
        let body: String = (0..90_000).map(|n| format!("({},\"e{}\",{})\n", n * 7 % 1000, n / 900, n % 997)).collect();
        let text = format!("des (0,90000,1000)\n{body}");
        assert_eq!(transitions(&text, 3), transitions(&text, 1));
        let mut lines: Vec<&str> = body.lines().collect();
        lines.sort_by_key(|line| line[1..].split(',').next().map(|source| source.parse::<u32>().unwrap()));
        let sets = [text, format!("des (0,90000,1000)\r{}", lines.join("\r"))]
            .map(|text| BTreeSet::from_iter(transitions(&text, 3)));
        assert!(sets[0] == sets[1] && sets[0].len() == 90_000);

        let text = format!("{}des (0,90001,1000)\n{body}(1,\"b", "\n".repeat(crate::blocks::BLOCK));
        let error = read(text.as_bytes(), 3).unwrap_err();
        assert!(&text[error.span] == "(1,\"b" && error.help.unwrap().ends_with("it has 90000"));
    }

    #[test]
    fn bad_files_are_refused_at_the_line_at_fault() {
        assert_refused(
            |text| read(text.as_bytes(), 1),
            &[
                ("", "", "expected the header"),
                ("des (0,2,2)\n(0,a,1)\n", "des (0,2,2)", "promises 2 transitions, and the file has 1"),
                ("des (0,2,2)\n(0,a,1)\n(1,\"b", "(1,\"b", "expected a transition"),
                ("des (0,1,2)\n(0,a,2)", "(0,a,2)", "no state 2"),
                ("des (0,1,2)\n(0,\"a,1)", "(0,\"a,1)", "not closed"),
                ("des (0,1,2)\n(0,1)", "(0,1)", "expected a transition"),
                ("des (0,1,3)\n(0,a,1 1/2 2)", "(0,a,1 1/2 2)", "probabilities"),
                ("des (2,0,2)", "des (2,0,2)", "initial state is 2"),
                ("des (0,0,4000000000)", "des (0,0,4000000000)", "fewer than"),
                ("des (0,0,2000000000)", "des (0,0,2000000000)", "touch at most 0"),
            ],
        );
    }
}
