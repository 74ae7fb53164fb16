//! The transitions in some whole lines.

use std::ops::Range;

use rustc_hash::FxHashMap;
use twinproof_model::Edge;

use crate::FormatError;
use crate::lines::{error, lines, offset};

/// Spans count from its start.
#[derive(Default)]
pub struct Block {
    pub bytes: Vec<u8>,
    pub start: usize,
    /// Their labels are positions in `labels`.
    pub transitions: Vec<(u32, Edge)>,
    pub labels: Vec<Range<usize>>,
    pub error: Option<FormatError>,
    /// Whether that is at its last line, which stops short.
    pub is_cut_off: bool,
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

impl Block {
    pub fn placed(&self, error: FormatError) -> FormatError {
        FormatError { span: self.start + error.span.start..self.start + error.span.end, ..error }
    }

    pub fn parse(&mut self, states: usize) -> Result<(), FormatError> {
        let (text, mut numbers) = (text(&self.bytes)?, FxHashMap::<Key, u32>::default());
        self.transitions.clear();
        self.labels.clear();
        for line in lines(text) {
            let Some((source, written, target)) = transition(line) else {
                self.is_cut_off = text[offset(text, line) + line.len()..].trim().is_empty() && !line.ends_with(')');
                let has_fraction = line.rsplit([',', '"']).next().is_some_and(|target| target.contains('/'));
                let expected = "expected a transition, `(source, label, target)`";
                return Err(error(text, line, if has_fraction { super::NO_PROBABILITIES } else { expected }));
            };
            if source.max(target) >= states as u64 {
                let state = source.max(target);
                let message =
                    format!("there is no state {state}: the header promises {states} states, numbered from 0");
                return Err(error(text, line, message));
            }
            let label = match numbers.get(&Key::of(written)) {
                Some(known) => *known,
                None => {
                    let label = label(written).map_err(|message| error(text, line, message))?;
                    self.labels.push(offset(text, label)..offset(text, label) + label.len());
                    *numbers.entry(Key::of(written)).or_insert(self.labels.len() as u32 - 1)
                }
            };
            self.transitions.push((source as u32, Edge { label, target: target as u32 }));
        }
        Ok(())
    }
}

pub fn text(bytes: &[u8]) -> Result<&str, FormatError> {
    let text = str::from_utf8(bytes).ok().filter(|_| memchr::memchr(0, bytes).is_none());
    text.ok_or_else(|| FormatError { message: "this is not UTF-8 text".into(), span: 0..0, help: None })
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
