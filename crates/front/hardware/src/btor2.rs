//! BTOR2 (Niemetz, Preiner, Wolf and Biere, 2018). Words and arrays become single bits as they are read.

use std::rc::Rc;

use num_bigint::BigInt;
use rustc_hash::FxHashMap;
use twinproof_bits::{Gates, Number, Wiring};
use twinproof_budget::Budget;
use twinproof_formats::{FormatError, lines};
use twinproof_ir::WordOp;
use twinproof_model::circuit::{Circuit, Draft, Literal, MAX_WIDTH, Role, Signal, SourceKind};

use crate::design::{Design, define_latch, require_room};
use crate::memory;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Sort {
    width: usize,
    /// For an array, the width of its indices.
    index: Option<usize>,
}

const BIT: Sort = Sort { width: 1, index: None };

#[derive(Clone)]
struct Value {
    sort: Sort,
    bits: Rc<[Literal]>,
}

struct State<'a> {
    value: Value,
    line: &'a str,
    name: Option<&'a str>,
    first: Option<Vec<Literal>>,
    next: Option<Value>,
}

struct Reader<'a> {
    text: &'a str,
    wiring: Wiring,
    design: Design,
    sorts: FxHashMap<u64, Sort>,
    values: FxHashMap<u64, Value>,
    states: indexmap::IndexMap<u64, State<'a>>,
    /// The line at hand without its comment, and its words that are left.
    line: &'a str,
    words: std::str::SplitAsciiWhitespace<'a>,
}

pub fn read(text: &str, budget: &Budget) -> Result<Circuit, FormatError> {
    let (design, sorts, values, states) = Default::default();
    let (wiring, line) = (Wiring::new(Draft::default(), budget), &text[..0]);
    let mut reader = Reader { text, wiring, design, sorts, values, states, line, words: line.split_ascii_whitespace() };
    for line in lines::lines(text).filter(|line| !line.starts_with(';')) {
        reader.line = line.split(';').next().unwrap_or(line).trim_ascii_end();
        reader.words = reader.line.split_ascii_whitespace();
        reader.statement()?;
        reader.require_room(0)?;
    }
    if reader.values.is_empty() {
        return Err(reader.error("the file has no input and no state"));
    }
    let states = std::mem::take(&mut reader.states);
    let mut is_first_cycle = None;
    states.values().for_each(|state| reader.connect(state, &mut is_first_cycle));
    reader.design.finish(&reader.wiring).map_err(|found| {
        let state = states.values().find(|state| state.value.bits.iter().any(|bit| found.0.contains(&bit.node())));
        lines::error(text, state.map_or(line, |state| state.line), "the first value of this state depends on itself")
    })
}

impl Sort {
    fn bits(self) -> usize {
        self.width << self.index.unwrap_or(0)
    }
}

impl<'a> Reader<'a> {
    fn error(&self, message: impl Into<String>) -> FormatError {
        lines::error(self.text, self.line, message)
    }

    fn require(&self, holds: bool, message: &str) -> Result<(), FormatError> {
        if holds { Ok(()) } else { Err(self.error(message)) }
    }

    fn require_room(&self, more: usize) -> Result<(), FormatError> {
        require_room(&self.wiring, more).map_err(|why| self.error(why))
    }

    fn parsed<T>(&mut self, what: &str, parse: impl FnOnce(&Self, &'a str) -> Option<T>) -> Result<T, FormatError> {
        let word = self.words.next().unwrap_or(&self.line[self.line.len()..]);
        parse(self, word).ok_or_else(|| lines::error(self.text, word, format!("expected {what}")))
    }

    fn number(&mut self) -> Result<usize, FormatError> {
        self.parsed("a number", |_, word| word.parse::<u32>().ok().map(|number| number as usize))
    }

    fn sort(&mut self) -> Result<Sort, FormatError> {
        self.parsed("the number of a sort above", |this, word| this.sorts.get(&word.parse().ok()?).copied())
    }

    fn value(&mut self) -> Result<Value, FormatError> {
        self.parsed("the number of a value above", |this, word| {
            let value = this.values.get(&word.strip_prefix('-').unwrap_or(word).parse().ok()?)?;
            let negated = || Value { bits: value.bits.iter().map(|bit| !*bit).collect(), ..*value };
            Some(if word.starts_with('-') { negated() } else { value.clone() })
        })
    }

    fn value_of(&mut self, sort: Sort) -> Result<Rc<[Literal]>, FormatError> {
        let value = self.value()?;
        self.require(value.sort == sort, "an operand is of the wrong sort").map(|()| value.bits)
    }

    fn word(&mut self) -> Result<Rc<[Literal]>, FormatError> {
        let value = self.value()?;
        self.require(value.sort.index.is_none(), "an array cannot stand here").map(|()| value.bits)
    }

    /// Makes a signal of the symbol that may end the line.
    fn name(&mut self, value: &Value) -> Option<&'a str> {
        let name = self.words.next().filter(|name| !name.starts_with('$'))?;
        self.design.signals.push(match value.sort.index {
            Some(_) => Signal::memory(name.into(), value.bits.to_vec(), value.sort.width),
            None => Signal::word(name.into(), value.bits.to_vec(), false),
        });
        Some(name)
    }

    fn statement(&mut self) -> Result<(), FormatError> {
        let id = self.parsed("the number of the line", |_, word| word.parse::<u64>().ok().filter(|id| *id > 0))?;
        self.require(!self.sorts.contains_key(&id) && !self.values.contains_key(&id), "this number is taken")?;
        match self.parsed("a keyword", |_, word| Some(word).filter(|word| !word.is_empty()))? {
            "sort" => self.declared_sort().map(|sort| _ = self.sorts.insert(id, sort)),
            keyword @ ("init" | "next") => self.update(keyword == "init"),
            "output" | "bad" => self.value().map(|value| _ = self.name(&value)),
            "constraint" => {
                let holds = self.value_of(BIT)?[0];
                self.design.constraint = self.wiring.and(&self.design.constraint, &holds);
                Ok(())
            }
            "justice" => Ok(()),
            "fair" => Err(self
                .error("fairness constraints are not supported")
                .help("write them as premises of a trace formula, with `always eventually`")),
            keyword => {
                let sort = self.sort()?;
                self.require_room(sort.bits())?;
                let is_leaf = matches!(keyword, "input" | "state");
                let bits = if is_leaf { self.wiring.leaves(sort.bits()) } else { self.operation(keyword, sort)? };
                self.require(bits.len() == sort.bits(), "the result is not of this sort")?;
                let value = Value { sort, bits: bits.into() };
                let name = self.name(&value);
                if keyword == "input" {
                    self.design.add_source(
                        name,
                        name.map_or(SourceKind::Unknown, |_| SourceKind::Input),
                        &value.bits,
                        None,
                    );
                } else if keyword == "state" {
                    self.states
                        .insert(id, State { value: value.clone(), line: self.line, name, first: None, next: None });
                }
                self.values.insert(id, value);
                Ok(())
            }
        }
    }

    fn declared_sort(&mut self) -> Result<Sort, FormatError> {
        if self.parsed("`bitvec` or `array`", |_, word| ["bitvec", "array"].contains(&word).then_some(word))?
            == "bitvec"
        {
            let width = self.number()?;
            self.require((1..=MAX_WIDTH).contains(&width), &format!("a word has 1 to {MAX_WIDTH} bits"))?;
            return Ok(Sort { width, index: None });
        }
        let (index, element) = (self.sort()?, self.sort()?);
        self.require(index.index.or(element.index).is_none(), "arrays of arrays are not supported")?;
        let fits = memory::MAX_BITS.checked_shr(index.width as u32).is_some_and(|widest| element.width <= widest);
        self.require(fits, &format!("an array has at most {} bits", memory::MAX_BITS))?;
        Ok(Sort { width: element.width, index: Some(index.width) })
    }

    fn update(&mut self, is_first: bool) -> Result<(), FormatError> {
        let sort = self.sort()?;
        let at = self
            .parsed("the number of a state above", |this, word| this.states.get_index_of(&word.parse::<u64>().ok()?))?;
        let value = self.value()?;
        // An array may start with one word everywhere.
        let fits = value.sort == sort || is_first && value.sort == Sort { index: None, ..sort };
        self.require(fits && self.states[at].value.sort == sort, "the state and its value must be of this sort")?;
        let state = &mut self.states[at];
        let is_new = match is_first {
            true => state.first.replace(value.bits.repeat(sort.bits() / value.bits.len())).is_none(),
            false => state.next.replace(value).is_none(),
        };
        self.require(is_new, "the state has such a line already")
    }

    /// A state without `next` has any value after the first cycle. One whose first value is no constant is a wire that
    /// chooses between that value and a latch.
    fn connect(&mut self, state: &State, is_first_cycle: &mut Option<Literal>) {
        let first = state.first.as_deref();
        let is_plain = first.is_none_or(|bits| state.next.is_some() && bits.iter().all(|bit| bit.is_constant()));
        let leaves = if is_plain { state.value.bits.to_vec() } else { self.wiring.leaves(state.value.bits.len()) };
        for (position, (leaf, next)) in leaves.iter().zip(state.next.iter().flat_map(|it| it.bits.iter())).enumerate() {
            define_latch(&self.wiring, *leaf, *next, first.map(|bits| bits[position] == Literal::TRUE));
        }
        if let Some(first) = first.filter(|_| !is_plain) {
            let is_first_cycle = *is_first_cycle.get_or_insert_with(|| {
                let latch = self.wiring.draft().is_first_cycle();
                self.design.add_source(None, SourceKind::Register, &[latch], None);
                latch
            });
            let chosen = self.wiring.choose(is_first_cycle, first, &leaves);
            state.value.bits.iter().zip(chosen).for_each(|(bit, to)| self.wiring.draft().define(*bit, Role::Wire(to)));
        }
        let kind = if state.next.is_some() { SourceKind::Register } else { SourceKind::Unknown };
        self.design.add_source(state.name, kind, &leaves, None);
    }

    fn operation(&mut self, keyword: &str, sort: Sort) -> Result<Vec<Literal>, FormatError> {
        let constant = |value: BigInt| (0..sort.width as u64).map(|at| Literal::constant(value.bit(at))).collect();
        self.require(sort.index.is_none() || matches!(keyword, "ite" | "write"), "this gives no array")?;
        Ok(match keyword {
            "zero" => constant(0.into()),
            "one" => constant(1.into()),
            "ones" => constant((-1).into()),
            "const" | "constd" | "consth" => {
                let radix = [("const", 2), ("constd", 10)].iter().find(|it| it.0 == keyword).map_or(16, |it| it.1);
                constant(self.parsed("a constant that fits the sort", |_, word| {
                    let value = (word.len() <= 2 * MAX_WIDTH).then(|| BigInt::parse_bytes(word.as_bytes(), radix));
                    value.flatten().filter(|value| value.bits() <= sort.width as u64)
                })?)
            }
            "uext" | "sext" => {
                let (bits, more) = (self.word()?, self.number()?);
                self.wiring.number(&bits, keyword == "sext").low_bits((bits.len() + more).min(MAX_WIDTH + 1))
            }
            "slice" => {
                let (bits, high, low) = (self.word()?, self.number()?, self.number()?);
                bits.get(low..=high).ok_or_else(|| self.error("these bits are outside the word"))?.to_vec()
            }
            "concat" => self.word().and_then(|high| Ok([self.word()?, high].concat()))?,
            "ite" => {
                let (test, then, otherwise) = (self.value_of(BIT)?, self.value_of(sort)?, self.value_of(sort)?);
                self.wiring.choose(test[0], &then, &otherwise)
            }
            "read" | "write" => {
                let array = self.value()?;
                let width = array.sort.index.ok_or_else(|| self.error("the first operand is no array"))?;
                let address = self.value_of(Sort { width, index: None })?;
                if keyword == "read" {
                    return Ok(memory::read(&self.wiring, &array.bits, &address, &array.bits[..array.sort.width]));
                }
                self.require(array.sort == sort, "the result is not of this sort")?;
                let (word, mut bits) = (self.value_of(Sort { index: None, ..sort })?, array.bits.to_vec());
                memory::write(&self.wiring, &mut bits, &address, &word, &vec![Literal::TRUE; word.len()]);
                bits
            }
            "eq" | "iff" | "neq" => {
                let left = self.value()?;
                let right = self.value_of(left.sort)?;
                vec![
                    self.wiring.aig().differ(left.bits.iter().copied().zip(right.iter().copied())) ^ (keyword != "neq"),
                ]
            }
            "not" | "inc" | "dec" | "neg" | "redand" | "redor" | "redxor" => {
                self.word().map(|bits| unary(&self.wiring, keyword, &bits))?
            }
            _ => {
                let unknown = lines::error(self.text, keyword, format!("`{keyword}` is no operator of BTOR2"));
                let left = self.word()?;
                let right = self.value_of(Sort { width: left.len(), index: None })?;
                binary(&self.wiring, keyword, &left, &right).ok_or(unknown)?
            }
        })
    }
}

fn unary(wiring: &Wiring, keyword: &str, bits: &[Literal]) -> Vec<Literal> {
    let (number, each) = (wiring.number(bits, false), bits.iter().copied());
    match keyword {
        "not" => each.map(|bit| !bit).collect(),
        "inc" => number.plus(&number.like(1)).low_bits(bits.len()),
        "dec" => number.minus(&number.like(1)).low_bits(bits.len()),
        "neg" => number.like(0).minus(&number).low_bits(bits.len()),
        "redand" => vec![wiring.aig().all(each)],
        "redor" => vec![wiring.aig().any(each)],
        _ => vec![each.fold(Literal::FALSE, |parity, bit| wiring.xor(&parity, &bit))],
    }
}

fn binary(wiring: &Wiring, keyword: &str, left: &[Literal], right: &[Literal]) -> Option<Vec<Literal>> {
    let width = left.len();
    let [a, b] = [left, right].map(|bits| wiring.number(bits, false));
    let word = |op| a.on_words(op, &b, width as u32).low_bits(width);
    let negated = |bits: Vec<Literal>| bits.into_iter().map(|bit| !bit).collect();
    // The operands of comparisons, and of tests for overflow.
    let signed = keyword.starts_with('s');
    let [x, y] = [left, right].map(|bits| wiring.number(bits, signed));
    let overflows = |exact: Number<Wiring>| vec![!exact.equals(&exact.wrapped(width as u32, signed))];
    Some(match keyword {
        "and" => word(WordOp::And),
        "or" => word(WordOp::Or),
        "xor" => word(WordOp::Xor),
        "nand" => negated(word(WordOp::And)),
        "nor" => negated(word(WordOp::Or)),
        "xnor" => negated(word(WordOp::Xor)),
        "implies" if width == 1 => vec![!wiring.and(&left[0], &!right[0])],
        "add" => word(WordOp::Add),
        "sub" => word(WordOp::Subtract),
        "mul" => word(WordOp::Multiply),
        "udiv" => word(WordOp::Divide),
        "sdiv" => word(WordOp::SignedDivide),
        "urem" => word(WordOp::Remainder),
        "srem" => word(WordOp::SignedRemainder),
        "smod" => {
            let rest = wiring.number(&word(WordOp::SignedRemainder), true);
            let has_other_sign =
                wiring.and(&wiring.xor(rest.is_negative(), y.is_negative()), &!rest.equals(&y.like(0)));
            Number::select(&has_other_sign, &rest.plus(&y), &rest).low_bits(width)
        }
        "sll" => word(WordOp::ShiftLeft),
        "srl" => word(WordOp::ShiftRight),
        "sra" => word(WordOp::SignedShiftRight),
        "rol" | "ror" => {
            let (mut bits, mut distance) = (left.to_vec(), 1 % width);
            for test in right {
                let mut turned = bits.clone();
                turned.rotate_right(if keyword == "rol" { distance } else { width - distance });
                (bits, distance) = (wiring.choose(*test, &turned, &bits), 2 * distance % width);
                if !wiring.may_go_on() {
                    break;
                }
            }
            bits
        }
        "ult" | "slt" => vec![x.is_less(&y)],
        "ugt" | "sgt" => vec![y.is_less(&x)],
        "ulte" | "slte" => vec![!y.is_less(&x)],
        "ugte" | "sgte" => vec![!x.is_less(&y)],
        "uaddo" | "saddo" => overflows(x.plus(&y)),
        "usubo" | "ssubo" => overflows(x.minus(&y)),
        "umulo" | "smulo" => overflows(x.times(&y, None)),
        "sdivo" => vec![wiring.and(&overflows(x.like(0).minus(&x))[0], &y.equals(&y.like(-1)))],
        _ => return None,
    })
}
