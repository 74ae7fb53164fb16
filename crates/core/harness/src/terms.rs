//! Terms as operations.
//!
//! A register holds a truth value as 0 or 1, a word without its sign, and the low 64 bits of an integer. Those are enough
//! for sums and products. Where the whole integer matters, its bounds must show that it fits.

use rustc_hash::FxHashMap;
use twinproof_ir::{Node, Op, Sort, Term, Terms, WordOp};
use twinproof_machine::{Binary, Reg, Unary, mask};
use twinproof_model::{BigInt, Halt};
use twinproof_source::Span;

use crate::bounds::Bounds;
use crate::layout::{Cell, Layout, Storage};
use crate::writer::{Address, Writer};
use crate::{refusal, too_large};

/// How deep a term may be. It bounds the recursion.
const MAX_DEPTH: usize = 8000;

pub struct Translator {
    pub terms: Terms,
    pub writer: Writer,
    pub layout: Layout,
    /// Of the statement at hand.
    pub span: Span,
    /// The variables, and the tables of constants that have been stored.
    pub stored: FxHashMap<Term, Storage>,
    /// The terms that are in registers, in the order in which they came.
    computed: FxHashMap<Term, Reg>,
    order: Vec<Term>,
    bounds: Bounds,
    depth: usize,
}

fn low_bits(number: &BigInt) -> u64 {
    u64::try_from(number & BigInt::from(u64::MAX)).expect("it is masked")
}

impl Translator {
    pub fn new(terms: Terms, layout: Layout) -> Self {
        let (writer, span, stored, computed, order, bounds, depth) = Default::default();
        Self { terms, writer, layout, span, stored, computed, order, bounds, depth }
    }

    /// The registers that `write` fills are free again after it.
    pub fn apart<T>(&mut self, write: impl FnOnce(&mut Self) -> Result<T, Halt>) -> Result<T, Halt> {
        let (used, known) = (self.writer.used, self.order.len());
        let result = write(self)?;
        if self.writer.has_overflowed {
            return Err(too_large(self.span));
        }
        self.writer.used = self.writer.used.min(used);
        for term in self.order.drain(known..) {
            self.computed.remove(&term);
        }
        Ok(result)
    }

    pub fn scratch(&mut self, size: u64) -> Result<Address, Halt> {
        self.layout.scratch(size).map(Address::fixed).ok_or_else(|| too_large(self.span))
    }

    /// Where a term is stored, if it only reads a variable or a table.
    pub fn location(&mut self, term: Term) -> Result<Option<(Address, Cell)>, Halt> {
        let Some(operands) = self.terms.operands_of(Op::Load, term) else {
            return Ok(self.stored.get(&term).map(|it| (Address::fixed(it.address), it.cell)));
        };
        let storage = self.memory(operands[0])?;
        let offset = self.terms.multiply(operands[1], self.terms.integer(storage.cell.bytes));
        let address = match (self.terms.value(offset), storage.mask()) {
            (Some(offset), _) => Address::fixed(storage.address).plus(low_bits(&offset)),
            (None, None) => Address(Some(self.value(offset)?), storage.address),
            (None, Some(mask)) => {
                let offset = self.value(offset)?;
                Address(Some(self.writer.with(Binary::And, 64, offset, mask)), storage.address)
            }
        };
        Ok(Some((address, storage.cell)))
    }

    fn memory(&mut self, memory: Term) -> Result<Storage, Halt> {
        if let Some(stored) = self.stored.get(&memory) {
            return Ok(*stored);
        }
        let items = self.terms.operands_of(Op::Table, memory).expect("other memories are variables");
        let cell = match self.terms.sort(items[0]) {
            Sort::Bits(bits) => Cell { bytes: (bits / 8) as u8, is_signed: false },
            _ => Cell::WHOLE,
        };
        let storage =
            Storage { address: self.table(&items, cell)?, size: items.len() as u64 * u64::from(cell.bytes), cell };
        if items.iter().all(|item| self.terms.value(*item).is_some()) {
            self.stored.insert(memory, storage);
        }
        Ok(storage)
    }

    /// The address of new memory with these scalars.
    pub fn table(&mut self, items: &[Term], cell: Cell) -> Result<u64, Halt> {
        let constants: Option<Vec<u64>> = items.iter().map(|item| Some(low_bits(&self.terms.value(*item)?))).collect();
        if let Some(constants) = constants {
            let bytes = constants.iter().flat_map(|value| value.to_le_bytes().into_iter().take(cell.bytes.into()));
            return self.layout.constant(bytes).ok_or_else(|| too_large(self.span));
        }
        let size = u64::from(cell.bytes);
        let start = self.scratch(items.len() as u64 * size)?;
        for (position, item) in (0..).zip(items) {
            self.apart(|this| this.value(*item).map(|it| this.writer.store(start.plus(position * size), cell, it)))?;
        }
        Ok(start.1)
    }

    /// A register that tells all values of a term apart.
    pub fn exact(&mut self, term: Term) -> Result<Reg, Halt> {
        if self.terms.sort(term) == Sort::Int {
            self.needs_sign(&[term])?;
        }
        self.value(term)
    }

    /// Whether these integers are to be read with a sign. Fails if they do not fit 64 bits in one reading.
    fn needs_sign(&mut self, integers: &[Term]) -> Result<bool, Halt> {
        let bounds: Option<Vec<_>> = integers.iter().map(|term| self.bounds.of(*term, &self.terms)).collect();
        let within = |least: i128, most: i128| {
            bounds.as_ref().is_some_and(|all| all.iter().all(|&(low, high)| least <= low && high <= most))
        };
        if within(0, u64::MAX.into()) {
            Ok(false)
        } else if within(i64::MIN.into(), i64::MAX.into()) {
            Ok(true)
        } else {
            let help = "compute in a word, with `as u64` or `as i64`, or start from narrower types";
            Err(refusal(self.span, "an integer here may need more than 64 bits", help))
        }
    }

    pub fn value(&mut self, term: Term) -> Result<Reg, Halt> {
        if let Some(register) = self.computed.get(&term) {
            return Ok(*register);
        } else if self.depth == MAX_DEPTH {
            return Err(too_large(self.span));
        }
        self.depth += 1;
        let register = self.compute(term)?;
        self.depth -= 1;
        self.computed.insert(term, register);
        self.order.push(term);
        Ok(register)
    }

    fn compute(&mut self, term: Term) -> Result<Reg, Halt> {
        if let Some((address, cell)) = self.location(term)? {
            return Ok(self.writer.load(address, cell));
        }
        match &*self.terms.node(term) {
            Node::Constant(value) => Ok(self.writer.constant(low_bits(value))),
            Node::Variable(_) => unreachable!("variables are stored"),
            Node::Sum(sum) => {
                let mut total = (sum.constant != BigInt::ZERO).then(|| self.writer.constant(low_bits(&sum.constant)));
                for (part, times) in &sum.parts {
                    let mut part = self.value(*part)?;
                    if low_bits(times) != 1 {
                        part = self.writer.with(Binary::Multiply, 64, part, low_bits(times));
                    }
                    total = Some(total.map_or(part, |total| self.writer.binary(Binary::Add, 64, total, part)));
                }
                Ok(total.expect("a sum has parts"))
            }
            Node::Apply(op, operands) => self.apply(*op, operands),
        }
    }

    fn binary(&mut self, op: Binary, bits: u8, a: Term, b: Term) -> Result<Reg, Halt> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        Ok(self.writer.binary(op, bits, a, b))
    }

    fn apply(&mut self, op: Op, operands: &[Term]) -> Result<Reg, Halt> {
        let (terms, first) = (self.terms.clone(), operands[0]);
        match (op, operands) {
            (Op::Not, _) => self.binary(Binary::Xor, 8, first, Term::TRUE),
            (Op::And, [_, rest @ ..]) => rest.iter().try_fold(self.value(first)?, |all, operand| {
                let operand = self.value(*operand)?;
                Ok(self.writer.binary(Binary::And, 8, all, operand))
            }),
            (Op::If, &[test, a, b]) => {
                let (test, a, b) = (self.value(test)?, self.value(a)?, self.value(b)?);
                Ok(self.writer.select(test, a, b))
            }
            (Op::Equal, &[a, b]) => self.binary(Binary::Equal, 64, a, b),
            (Op::IsZero | Op::AtMostZero, _) => {
                // As two sides, from which a pass over the code can learn the bounds of variables.
                let sum = terms.linear(first);
                let (left, _) = sum.split(|part| sum.parts.iter().any(|it| it.0 == part && it.1 > BigInt::ZERO));
                let left = terms.sum(left);
                let right = terms.subtract(left, first);
                let less = if self.needs_sign(&[left, right])? { Binary::SignedLess } else { Binary::Less };
                if op == Op::IsZero {
                    return self.binary(Binary::Equal, 64, left, right);
                }
                self.binary(less, 64, right, left).map(|is_above| self.writer.with(Binary::Xor, 8, is_above, 1))
            }
            (Op::Multiply, &[a, b]) => self.binary(Binary::Multiply, 64, a, b),
            (Op::Divide | Op::Modulo, &[a, b]) => self.euclidean(op == Op::Divide, a, b),
            (Op::Word(op), &[a, b]) => self.word(op, terms.width(a) as u8, a, b),
            (Op::Natural, _) => self.value(first),
            (Op::Truncate(bits), _) => self.value(first).map(|a| self.writer.unary(Unary::Copy, bits as u8, a)),
            (Op::Integer(op), &[a, b]) => {
                if matches!(op, WordOp::ShiftLeft | WordOp::ShiftRight) {
                    self.needs_sign(&[b])?;
                }
                let keeps_sign = op == WordOp::ShiftRight && self.needs_sign(&[a])?;
                self.word(if keeps_sign { WordOp::SignedShiftRight } else { op }, 64, a, b)
            }
            _ => unreachable!("{op:?} gives no scalar"),
        }
    }

    fn word(&mut self, op: WordOp, bits: u8, a: Term, b: Term) -> Result<Reg, Halt> {
        let op = match op {
            WordOp::Add => Binary::Add,
            WordOp::Subtract => Binary::Subtract,
            WordOp::Multiply => Binary::Multiply,
            WordOp::And => Binary::And,
            WordOp::Or => Binary::Or,
            WordOp::Xor => Binary::Xor,
            WordOp::ShiftLeft => Binary::ShiftLeft,
            WordOp::ShiftRight => Binary::ShiftRight,
            WordOp::SignedShiftRight => Binary::SignedShiftRight,
            WordOp::Less => Binary::Less,
            WordOp::SignedLess => Binary::SignedLess,
            WordOp::Divide => return Ok(self.truncating(false, bits, a, b)?.0),
            WordOp::Remainder => return Ok(self.truncating(false, bits, a, b)?.1),
            WordOp::SignedDivide => return Ok(self.truncating(true, bits, a, b)?.0),
            WordOp::SignedRemainder => return Ok(self.truncating(true, bits, a, b)?.1),
        };
        self.binary(op, bits, a, b)
    }

    /// The exponent of a constant power of two, which divides without a leak.
    fn exponent(&self, divisor: Term) -> Option<u64> {
        self.terms.value(divisor).filter(|it| *it > BigInt::ZERO && it.magnitude().count_ones() == 1)?.trailing_zeros()
    }

    /// The quotient, rounded towards zero, and its remainder. It divides magnitudes, so that the least word wraps.
    fn truncating(&mut self, is_signed: bool, bits: u8, a: Term, b: Term) -> Result<(Reg, Reg), Halt> {
        let (exponent, mut a, mut b) = (self.exponent(b), self.value(a)?, self.value(b)?);
        let writer = &mut self.writer;
        let signs = is_signed.then(|| [a, b].map(|it| writer.with(Binary::SignedLess, bits, it, 0)));
        if let Some([a_sign, b_sign]) = signs {
            (a, b) = (writer.negate_if(a_sign, bits, a), writer.negate_if(b_sign, bits, b));
        }
        let (quotient, remainder) = match exponent {
            Some(exponent) => {
                (writer.with(Binary::ShiftRight, 64, a, exponent), writer.with(Binary::And, 64, a, (1 << exponent) - 1))
            }
            None => writer.divide(a, b),
        };
        let Some([a_sign, b_sign]) = signs else { return Ok((quotient, remainder)) };
        let sign = writer.binary(Binary::Xor, 8, a_sign, b_sign);
        Ok((writer.negate_if(sign, bits, quotient), writer.negate_if(a_sign, bits, remainder)))
    }

    /// The quotient or the remainder of integers, of which the remainder is never negative.
    fn euclidean(&mut self, wants_quotient: bool, a: Term, b: Term) -> Result<Reg, Halt> {
        match self.exponent(b) {
            Some(exponent) if wants_quotient => {
                return self.apply(Op::Integer(WordOp::ShiftRight), &[a, self.terms.integer(exponent)]);
            }
            Some(0) => return Ok(self.writer.constant(0)),
            Some(bits @ ..=64) => return self.value(a).map(|a| self.writer.with(Binary::And, 64, a, mask(bits as u8))),
            _ => {}
        }
        let is_signed = self.needs_sign(&[a, b])?;
        let (quotient, remainder) = self.truncating(is_signed, 64, a, b)?;
        let found = if wants_quotient { quotient } else { remainder };
        if !is_signed {
            return Ok(found);
        }
        let b = self.value(b)?;
        let writer = &mut self.writer;
        let step = if wants_quotient { writer.constant(u64::MAX) } else { b };
        let [is_short, b_sign] = [remainder, b].map(|it| writer.with(Binary::SignedLess, 64, it, 0));
        let step = writer.negate_if(b_sign, 64, step);
        let corrected = writer.binary(Binary::Add, 64, found, step);
        Ok(writer.select(is_short, corrected, found))
    }
}
