//! Terms that read packed words directly, and their evaluation.

use std::cell::Cell as Mutable;
use std::sync::Arc;

use twinproof_ir::WordOp;

use super::layout::{Cell, double};

/// Whether some bits of one word have given values. With `holds` false, whether they have not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cube {
    pub word: u32,
    pub holds: bool,
    pub mask: u64,
    pub bits: u64,
}

impl Cube {
    pub const TRUE: Self = Self { word: 0, holds: true, mask: 0, bits: 0 };

    #[inline]
    pub fn test(self, words: &[u64]) -> bool {
        (words[self.word as usize] & self.mask == self.bits) == self.holds
    }

    /// A test of one bit is always written as one that holds, so that it merges with others.
    pub fn negated(self) -> Self {
        match self.mask.count_ones() {
            1 if self.holds => Self { bits: self.bits ^ self.mask, ..self },
            _ => Self { holds: !self.holds, ..self },
        }
    }
}

/// Cheap to clone. Truth values are 0 and 1.
#[derive(Clone, Debug)]
pub struct Formula(pub(super) Arc<Node>);

#[derive(Debug)]
pub struct Node {
    pub(super) kind: Kind,
    pub(super) reads: Reads,
    /// The most nodes that one evaluation would visit if none were shared.
    pub(super) size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reads {
    Nothing,
    One(Cell),
    Several,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Constant(i128),
    /// A constant past 128 bits.
    TooLarge,
    Cell(Cell),
    /// 128 bits from this word on.
    Double(usize),
    /// The cell at a computed position.
    Element(Arc<[Cell]>, Formula),
    Cube(Cube),
    /// Whether the bits of a small cell are the position of a set bit.
    Among(Cell, u64),
    /// The cubes, then the rest in order until one is false. Each of those is true unless its own cube holds, which
    /// saves looking at most.
    All(Vec<Cube>, Vec<(Cube, Formula)>),
    Not(Formula),
    Equal(Formula, Formula),
    Less(Formula, Formula),
    /// A constant plus multiples.
    Sum(i128, Vec<(i128, Formula)>),
    /// On integers, where division is Euclidean.
    Integer(WordOp, Formula, Formula),
    /// On words of so many bits, at most 64.
    Word(WordOp, u32, Formula, Formula),
    /// The option at a computed position. No other is evaluated.
    Select(Formula, Vec<Formula>),
    /// It is evaluated once, and then kept in this slot of the scope around it.
    Shared(usize, Formula),
    /// With so many slots.
    Scope(usize, Formula),
}

impl std::ops::Deref for Formula {
    type Target = Node;

    #[inline]
    fn deref(&self) -> &Node {
        &self.0
    }
}

struct Evaluation<'a> {
    words: &'a [u64],
    slots: &'a [Mutable<Option<i128>>],
    overflows: &'a Mutable<bool>,
}

impl Formula {
    /// `None` for a number past 128 bits.
    #[inline]
    pub fn value(&self, words: &[u64]) -> Option<i128> {
        let overflows = &Mutable::new(false);
        Some(Evaluation { words, slots: &[], overflows }.value(self)).filter(|_| !overflows.get())
    }

    #[inline]
    pub fn holds(&self, words: &[u64]) -> Option<bool> {
        let overflows = &Mutable::new(false);
        Some(Evaluation { words, slots: &[], overflows }.holds(self)).filter(|_| !overflows.get())
    }
}

impl Evaluation<'_> {
    #[inline]
    fn value(&self, formula: &Formula) -> i128 {
        match formula.kind {
            Kind::Constant(value) => value,
            Kind::Cell(cell) => cell.get(self.words),
            _ => self.compound(formula),
        }
    }

    #[inline]
    fn holds(&self, formula: &Formula) -> bool {
        if let Kind::Cube(cube) = formula.kind { cube.test(self.words) } else { self.condition(formula) }
    }

    fn condition(&self, formula: &Formula) -> bool {
        let words = self.words;
        match &formula.kind {
            Kind::Cube(cube) => cube.test(words),
            Kind::Among(cell, set) => set >> (words[cell.word as usize] >> cell.shift & cell.mask) & 1 == 1,
            Kind::All(cubes, rest) => {
                cubes.iter().all(|cube| cube.test(words))
                    && rest.iter().all(|(trigger, part)| !trigger.test(words) || self.condition(part))
            }
            Kind::Not(inner) => !self.condition(inner),
            Kind::Equal(left, right) => self.value(left) == self.value(right),
            Kind::Less(left, right) => self.value(left) < self.value(right),
            _ => self.value(formula) != 0,
        }
    }

    #[inline]
    fn exact(&self, number: Option<i128>) -> i128 {
        number.unwrap_or_else(|| (self.overflows.set(true), 0).1)
    }

    fn compound(&self, formula: &Formula) -> i128 {
        match &formula.kind {
            Kind::TooLarge => self.exact(None),
            Kind::Double(word) => double(self.words, *word),
            Kind::Element(cells, position) => at(cells, self.value(position)).get(self.words),
            Kind::Sum(constant, parts) => parts.iter().fold(*constant, |sum, (times, part)| {
                self.exact(product(*times, self.value(part)).and_then(|part| sum.checked_add(part)))
            }),
            Kind::Integer(op, left, right) => self.exact(on_integers(*op, self.value(left), self.value(right))),
            Kind::Word(op, width, left, right) => {
                on_words(*op, *width, self.value(left) as u64, self.value(right) as u64).into()
            }
            Kind::Select(position, options) => self.value(at(options, self.value(position))),
            Kind::Shared(slot, inner) => {
                let slot = self.slots.get(*slot);
                let value = slot.and_then(Mutable::get).unwrap_or_else(|| self.value(inner));
                slot.inspect(|slot| slot.set(Some(value)));
                value
            }
            Kind::Scope(slots, inner) => Evaluation { slots: &vec![Mutable::new(None); *slots], ..*self }.value(inner),
            Kind::Constant(_) | Kind::Cell(_) => self.value(formula),
            _ => self.condition(formula).into(),
        }
    }
}

/// The first item stands for those outside, as in [`twinproof_ir::Terms::load`].
#[inline]
fn at<T>(items: &[T], position: i128) -> &T {
    usize::try_from(position).ok().and_then(|position| items.get(position)).unwrap_or(&items[0])
}

/// Arithmetic on 128 bits is slow, and seldom needed.
#[inline]
fn narrow(a: i128, b: i128) -> Option<(i64, i64)> {
    a.try_into().ok().zip(b.try_into().ok())
}

#[inline]
fn product(a: i128, b: i128) -> Option<i128> {
    narrow(a, b).map_or_else(|| a.checked_mul(b), |(a, b)| Some(i128::from(a) * i128::from(b)))
}

fn on_integers(op: WordOp, a: i128, b: i128) -> Option<i128> {
    let distance = b.clamp(0, 127) as u32;
    match op {
        WordOp::Multiply => product(a, b),
        WordOp::Divide | WordOp::Remainder if b == 0 => Some(0),
        WordOp::Divide if let Some((a, b @ 1..)) = narrow(a, b) => Some(a.div_euclid(b).into()),
        WordOp::Remainder if let Some((a, b @ 1..)) = narrow(a, b) => Some(a.rem_euclid(b).into()),
        WordOp::Divide => a.checked_div_euclid(b),
        WordOp::Remainder => a.checked_rem_euclid(b),
        WordOp::And => Some(a & b),
        WordOp::Or => Some(a | b),
        WordOp::Xor => Some(a ^ b),
        WordOp::ShiftLeft if a == 0 => Some(0),
        WordOp::ShiftLeft => a.checked_mul(2i128.checked_pow(distance)?),
        WordOp::ShiftRight => Some(a >> distance),
        _ => unreachable!("{op:?} is no operation on integers"),
    }
}

#[inline]
fn on_words(op: WordOp, width: u32, a: u64, b: u64) -> u64 {
    let spare = u64::BITS - width;
    let signed = |word: u64| (word << spare) as i64 >> spare;
    let distance = b.min(64) as u32;
    let result = match op {
        WordOp::Add => a.wrapping_add(b),
        WordOp::Subtract => a.wrapping_sub(b),
        WordOp::Multiply => a.wrapping_mul(b),
        WordOp::Divide => a.checked_div(b).unwrap_or(u64::MAX),
        WordOp::SignedDivide if b == 0 => (if signed(a) < 0 { 1 } else { -1i64 }) as u64,
        WordOp::SignedDivide => signed(a).wrapping_div(signed(b)) as u64,
        WordOp::Remainder | WordOp::SignedRemainder if b == 0 => a,
        WordOp::Remainder => a % b,
        WordOp::SignedRemainder => signed(a).wrapping_rem(signed(b)) as u64,
        WordOp::And => a & b,
        WordOp::Or => a | b,
        WordOp::Xor => a ^ b,
        WordOp::ShiftLeft => a.unbounded_shl(distance),
        WordOp::ShiftRight => a.unbounded_shr(distance),
        WordOp::SignedShiftRight => signed(a).unbounded_shr(distance) as u64,
        WordOp::Less => (a < b).into(),
        WordOp::SignedLess => (signed(a) < signed(b)).into(),
    };
    result & u64::MAX >> spare
}
