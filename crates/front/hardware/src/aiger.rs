//! AIGER 1.9 (Biere, Heljanko and Wieringa, 2011), in its text form and its binary form.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use twinproof_bits::Wiring;
use twinproof_budget::Budget;
use twinproof_formats::FormatError;
use twinproof_model::circuit::{Circuit, Draft, Literal, MAX_NODES, MAX_WIDTH, Role, Signal, SourceKind};

use crate::design::{Design, define_latch, require_room};

/// Whether a file is in the binary form, by its first bytes.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(b"aig ")
}

struct Reader<'a> {
    bytes: &'a [u8],
    /// The line that was read last, and where the next one starts.
    line: std::ops::Range<usize>,
    at: usize,
    wiring: Wiring,
    /// By variable of the file, its literal once it is used, and whether it has been defined.
    variables: Vec<(Option<Literal>, bool)>,
}

/// The bits of each name, by their indices. A name without an index has the one bit `None`.
type Words = IndexMap<String, BTreeMap<Option<i64>, Literal>, FxBuildHasher>;

pub fn read(bytes: &[u8], budget: &Budget) -> Result<Circuit, FormatError> {
    // Each gate takes two bytes or more.
    let wiring = Wiring::new(Draft::with_capacity(bytes.len().min(MAX_NODES) / 3), budget);
    let mut reader = Reader { bytes, line: 0..0, at: 0, wiring, variables: Vec::new() };
    let header = reader.next_line().unwrap_or_default();
    let is_binary = is_binary(bytes);
    let Some(counts) = header.strip_prefix(if is_binary { b"aig" } else { b"aag" }) else {
        return Err(reader.error("an AIGER file starts with `aag` or `aig`"));
    };
    let counts = reader.numbers_in(counts, 5..=9)?;
    let [most, inputs, latches, outputs, gates, bad, constraints, justice, fairness] =
        std::array::from_fn(|at| counts.get(at).copied().unwrap_or(0));
    require_room(&reader.wiring, most).map_err(|why| reader.error(why))?;
    if inputs.saturating_add(latches).saturating_add(gates) > most {
        return Err(reader.error("the first number must be at least the sum of the inputs, latches and gates"));
    } else if fairness > 0 {
        let error = reader.error("fairness constraints are not supported");
        return Err(error.help("write them as premises of a trace formula, with `always eventually`"));
    }
    reader.variables = vec![(None, false); most + 1];
    reader.variables[0] = (Some(Literal::FALSE), true);

    let implied = |first: usize, number: usize| is_binary.then_some(2 * (first + number + 1));
    let inputs = (0..inputs).map(|it| reader.input(implied(0, it))).collect::<Result<Vec<_>, _>>()?;
    let latches = (0..latches).map(|it| reader.latch(implied(inputs.len(), it))).collect::<Result<Vec<_>, _>>()?;
    let (outputs, bad, constraints) = (reader.literals(outputs)?, reader.literals(bad)?, reader.literals(constraints)?);
    let sizes = (0..justice).map(|_| reader.numbers(1..=1).map(|size| size[0])).collect::<Result<Vec<_>, _>>()?;
    sizes.into_iter().try_for_each(|size| reader.literals(size).map(drop))?;
    (0..gates).try_for_each(|number| reader.gate(implied(inputs.len() + latches.len(), number)))?;
    if let Some(variable) = reader.variables.iter().position(|(used, is_defined)| used.is_some() && !is_defined) {
        return Err(unplaced(format!("the literal {} is used, and is no input, latch or gate", 2 * variable)));
    }

    let mut design = Design { constraint: reader.wiring.aig().all(constraints.clone()), ..Design::default() };
    let lists = [(b'i', &inputs), (b'o', &outputs), (b'l', &latches), (b'b', &bad), (b'c', &constraints)];
    let words = reader.symbols(&lists)?;
    let is_named = !words[0].is_empty();
    let input_kinds = (SourceKind::Input, if is_named { SourceKind::Unknown } else { SourceKind::Input });
    add_sources(&mut design, &words[0], &inputs, input_kinds);
    add_sources(&mut design, &words[2], &latches, (SourceKind::Register, SourceKind::Register));
    for words in &words {
        design.signals.extend(signals(words).map_err(unplaced)?);
    }
    // What has no symbol is known by its letter and its position, as in the table of symbols.
    for ((letter, list), words) in lists.iter().zip(&words) {
        let named: FxHashSet<Literal> = words.values().flat_map(BTreeMap::values).copied().collect();
        let nameless = list.iter().enumerate().filter(|(_, bit)| !named.contains(bit));
        design
            .signals
            .extend(nameless.map(|(at, bit)| Signal::word(format!("{}{at}", *letter as char), vec![*bit], false)));
    }
    design.finish(&reader.wiring).map_err(|found| {
        let variable =
            reader.variables.iter().position(|(used, _)| used.is_some_and(|it| found.0.contains(&it.node())));
        unplaced(format!("the gate {} depends on itself", 2 * variable.unwrap_or(0)))
    })
}

fn unplaced(message: String) -> FormatError {
    FormatError { message, span: 0..0, help: None }
}

impl<'a> Reader<'a> {
    fn error(&self, message: impl Into<String>) -> FormatError {
        FormatError { message: message.into(), span: self.line.clone(), help: None }
    }

    /// The next line that is not blank.
    fn next_line(&mut self) -> Option<&'a [u8]> {
        let is_end = |byte: &u8| *byte == b'\n' || *byte == b'\r' && !is_binary(self.bytes);
        while self.at < self.bytes.len() {
            let rest = &self.bytes[self.at..];
            let line = &rest[..rest.iter().position(is_end).unwrap_or(rest.len())];
            self.line = self.at..self.at + line.len();
            self.at = self.line.end + 1;
            if !line.trim_ascii().is_empty() {
                return Some(line.trim_ascii());
            }
        }
        None
    }

    fn numbers_in(&self, text: &[u8], count: std::ops::RangeInclusive<usize>) -> Result<Vec<usize>, FormatError> {
        let words = str::from_utf8(text).unwrap_or("?").split_ascii_whitespace();
        let numbers = words.take(count.end() + 1).map(|word| word.parse().ok()).collect::<Option<Vec<usize>>>();
        numbers.filter(|numbers| count.contains(&numbers.len())).ok_or_else(|| match count.into_inner() {
            (1, 1) => self.error("expected one number"),
            (least, most) if least == most => self.error(format!("expected {least} numbers")),
            (least, most) => self.error(format!("expected {least} to {most} numbers")),
        })
    }

    fn numbers(&mut self, count: std::ops::RangeInclusive<usize>) -> Result<Vec<usize>, FormatError> {
        let line =
            self.next_line().ok_or_else(|| self.error("the file ends before all that its first line announces"))?;
        self.numbers_in(line, count)
    }

    /// A variable that is used before it is defined gets a leaf, which will be a wire.
    fn literal(&mut self, number: usize) -> Result<Literal, FormatError> {
        let most = self.variables.len() - 1;
        let Some((literal, _)) = self.variables.get_mut(number / 2) else {
            return Err(self.error(format!("the literal {number} is past the last variable, which is {most}")));
        };
        Ok(*literal.get_or_insert_with(|| self.wiring.aig().leaf()) ^ (number % 2 == 1))
    }

    fn literals(&mut self, count: usize) -> Result<Vec<Literal>, FormatError> {
        (0..count).map(|_| self.numbers(1..=1).and_then(|numbers| self.literal(numbers[0]))).collect()
    }

    fn mark_defined(&mut self, number: usize) -> Result<(), FormatError> {
        match self.variables.get_mut(number / 2).filter(|_| number.is_multiple_of(2)) {
            Some((_, is_defined @ false)) => *is_defined = true,
            Some(_) => return Err(self.error(format!("the literal {number} is defined twice"))),
            None => {
                return Err(self.error(format!("{number} is odd or past the last variable, so it cannot be defined")));
            }
        }
        Ok(())
    }

    fn input(&mut self, implied: Option<usize>) -> Result<Literal, FormatError> {
        let number = implied.map_or_else(|| self.numbers(1..=1).map(|numbers| numbers[0]), Ok)?;
        self.mark_defined(number).and_then(|()| self.literal(number))
    }

    fn latch(&mut self, implied: Option<usize>) -> Result<Literal, FormatError> {
        let written = self.numbers(if implied.is_some() { 1..=2 } else { 2..=3 })?;
        let numbers: Vec<usize> = implied.into_iter().chain(written).collect();
        let first = match numbers.get(2).copied().unwrap_or(0) {
            constant @ 0..=1 => Some(constant == 1),
            own if own == numbers[0] => None,
            _ => return Err(self.error("a latch starts with 0, with 1, or with its own literal for any value")),
        };
        let leaf = self.input(Some(numbers[0]))?;
        let next = self.literal(numbers[1])?;
        define_latch(&self.wiring, leaf, next, first);
        Ok(leaf)
    }

    /// The number below another that the next bytes give the distance to, with seven bits in each.
    fn below(&mut self, number: usize) -> Result<usize, FormatError> {
        let mut distance = 0;
        for (shift, byte) in (0..32).step_by(7).zip(self.bytes.get(self.at..).unwrap_or_default()) {
            self.at += 1;
            distance |= usize::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 && distance <= number {
                return Ok(number - distance);
            }
        }
        Err(unplaced("its gates are cut short or damaged, as when a binary file is saved as text".into()))
    }

    fn gate(&mut self, implied: Option<usize>) -> Result<(), FormatError> {
        let [own, left, right] = match implied {
            Some(own) => self.below(own).and_then(|left| Ok([own, left, self.below(left)?]))?,
            None => self.numbers(3..=3)?.try_into().expect("they were counted"),
        };
        self.mark_defined(own)?;
        let (left, right) = (self.literal(left)?, self.literal(right)?);
        let gate = self.wiring.aig().and(left, right);
        match self.variables[own / 2].0 {
            Some(leaf) => self.wiring.draft().define(leaf, Role::Wire(gate)),
            None => self.variables[own / 2].0 = Some(gate),
        }
        require_room(&self.wiring, 0).map_err(unplaced)
    }

    /// The words of each list. Yosys writes all names of a bit on its line.
    fn symbols(&mut self, lists: &[(u8, &Vec<Literal>)]) -> Result<Vec<Words>, FormatError> {
        let mut words = vec![Words::default(); lists.len()];
        while let Some(line) = self.next_line().filter(|line| *line != b"c") {
            let text = String::from_utf8_lossy(&line[1..]);
            let (mut names, list) = (text.split_ascii_whitespace(), lists.iter().position(|it| it.0 == line[0]));
            let position = names.next().and_then(|position| position.parse::<usize>().ok());
            let found = list.zip(position).and_then(|(list, at)| Some((list, *lists[list].1.get(at)?)));
            let Some((list, bit)) = found else {
                if line[0] == b'j' && position.is_some() {
                    continue;
                }
                return Err(self.error("expected a symbol such as `i0 name`, or `c` before a comment"));
            };
            for name in names {
                let (word, index) = indexed(name);
                if words[list].entry(word.to_owned()).or_default().insert(index, bit).is_some_and(|other| other != bit)
                {
                    return Err(self.error(format!("two different bits are called `{name}`")));
                }
            }
        }
        Ok(words)
    }
}

/// `name[3]` as `name` and 3.
fn indexed(name: &str) -> (&str, Option<i64>) {
    let split = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    let split = split.and_then(|(word, index)| Some((word, Some(index.parse::<i32>().ok()?.into()))));
    split.unwrap_or((name, None))
}

/// Each leaf goes to the first word that has it, and the words of a memory go together.
fn add_sources(design: &mut Design, words: &Words, leaves: &[Literal], (named, nameless): (SourceKind, SourceKind)) {
    let mut open: FxHashSet<Literal> = leaves.iter().copied().collect();
    for (name, bits) in words {
        let own: Vec<Literal> = bits.values().copied().filter(|bit| open.remove(bit)).collect();
        if !own.is_empty() {
            design.add_source(Some(indexed(name).0), named, &own, None);
        }
    }
    let letter = if named == SourceKind::Input { 'i' } else { 'l' };
    for (position, leaf) in leaves.iter().enumerate().filter(|(_, leaf)| open.contains(leaf)) {
        let name = (nameless != SourceKind::Unknown).then(|| format!("{letter}{position}"));
        design.add_source(name.as_deref(), nameless, &[*leaf], None);
    }
}

/// Words, and the memories that they make. A word with a gap has 0 there, since tools leave out bits that are never set.
fn signals(words: &Words) -> Result<Vec<Signal>, String> {
    let mut signals = Vec::new();
    for (name, bits) in words {
        // Old versions of Yosys write the first bit without its index.
        let index = |key: &Option<i64>| key.unwrap_or(0);
        let indices = || bits.keys().map(index);
        let (offset, last) = (indices().min().unwrap_or(0), indices().max().unwrap_or(0));
        if bits.contains_key(&None) && bits.contains_key(&Some(0)) {
            return Err(format!("one bit is called `{name}`, and another `{name}[0]`"));
        } else if last - offset >= MAX_WIDTH as i64 {
            return Err(format!("`{name}` has more than {MAX_WIDTH} bits"));
        }
        let mut row = vec![Literal::FALSE; (last - offset + 1) as usize];
        bits.iter().for_each(|(key, bit)| row[(index(key) - offset) as usize] = *bit);
        signals.push(Signal { offset, ..Signal::word(name.clone(), row, false) });
    }
    Ok(signals)
}
