//! The values of a block under way. Operations on them are folded where that is plain, and added to it otherwise.

use std::ops;

use super::Builder;
use crate::{Binary, Op, Reg, Unary, mask};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Term {
    Constant(u64),
    Reg(Reg),
}

/// A value of 64 bits. Rust's operators work on all of them, without a sign.
#[derive(Clone, Copy)]
pub struct Word<'b> {
    pub(super) builder: &'b Builder,
    pub(super) term: Term,
}

/// A word or a constant.
pub trait Operand: Copy {
    fn term(self) -> Term;
}

impl Operand for u64 {
    fn term(self) -> Term {
        Term::Constant(self)
    }
}

impl Operand for Word<'_> {
    fn term(self) -> Term {
        self.term
    }
}

impl Word<'_> {
    pub fn constant(self) -> Option<u64> {
        if let Term::Constant(value) = self.term { Some(value) } else { None }
    }

    /// Whether the two are known to be equal.
    pub fn is(self, other: impl Operand) -> bool {
        self.term == other.term()
    }

    /// A register with this value, for an operation or an exit to read.
    pub fn register(self) -> Reg {
        match self.term {
            Term::Constant(value) => self.builder.constant(value),
            Term::Reg(register) => register,
        }
    }

    pub fn low(self, bits: u8) -> Self {
        self.unary(Unary::Copy, bits)
    }

    /// So many bits from a position on.
    pub fn field(self, at: u8, bits: u8) -> Self {
        (self >> u64::from(at)).low(bits)
    }

    /// This word with a field replaced by the low bits of another.
    pub fn with_field(self, at: u8, bits: u8, value: Self) -> Self {
        self & !(mask(bits) << at) | value.low(bits) << u64::from(at)
    }

    /// The highest of so many bits.
    pub fn sign(self, bits: u8) -> Self {
        self.binary(Binary::SignedLess, bits, 0)
    }

    pub fn sign_extend(self, bits: u8) -> Self {
        self.unary(Unary::SignExtend, bits)
    }

    pub fn equals(self, other: impl Operand) -> Self {
        self.binary(Binary::Equal, 64, other)
    }

    /// `then` unless this is 0.
    pub fn select(self, then: impl Operand, otherwise: impl Operand) -> Self {
        let (then, otherwise) = (self.with(then), self.with(otherwise));
        match self.constant() {
            Some(0) => otherwise,
            Some(_) => then,
            None if then.is(otherwise) => then,
            None => {
                let possible = then.possible() | otherwise.possible();
                let [test, then, otherwise] = [self, then, otherwise].map(Self::register);
                self.builder.define(possible, |to| Op::Select { to, test, then, otherwise })
            }
        }
    }

    pub fn unary(self, op: Unary, bits: u8) -> Self {
        if let Some(a) = self.constant() {
            return self.with(op.apply(bits, a));
        }
        let possible = match op {
            Unary::Copy if self.possible() <= mask(bits) => return self,
            Unary::SignExtend if bits == 64 || self.possible() <= mask(bits) >> 1 => return self,
            Unary::Copy => self.possible() & mask(bits),
            Unary::SignExtend => u64::MAX,
            _ => mask(bits),
        };
        let a = self.uncopied(bits).register();
        self.builder.define(possible, |to| Op::Unary { op, bits, to, a })
    }

    pub fn binary(self, op: Binary, bits: u8, other: impl Operand) -> Self {
        use Binary::*;
        let (a, b, all) = (self.uncopied(bits), self.with(other).uncopied(bits), mask(bits));
        let (in_a, in_b) = (self.possible() & all, self.with(other).possible() & all);
        match (op, a.constant(), b.constant().map(|b| b & all)) {
            (_, Some(a), Some(b)) => return self.with(op.apply(bits, a, b)),
            (Add | Multiply | And | Or | Xor, Some(_), _) => return self.with(other).binary(op, bits, self),
            (Subtract | Xor | Less | SignedLess, ..) if a.is(b) => return self.with(0),
            (Equal, ..) if a.is(b) => return self.with(1),
            (And | Or, ..) if a.is(b) => return self.low(bits),
            (Multiply | Less, _, Some(0)) => return self.with(0),
            (Multiply, _, Some(1)) => return self.low(bits),
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | SignedShiftRight | RotateLeft, _, Some(0)) => {
                return self.low(bits);
            }
            (And, _, Some(b)) if in_a & !b == 0 => return self.low(bits),
            (And, _, Some(b)) if b != 0 && b & b.wrapping_add(1) == 0 => return self.low(b.count_ones() as u8),
            (Subtract, _, Some(b)) if bits == 64 => return a + b.wrapping_neg(),
            (Add, _, Some(b)) if bits == 64 => {
                if let Some((base, offset)) = a.sum() {
                    return base + offset.wrapping_add(b);
                }
            }
            _ => {}
        }
        let possible = match (op, b.constant()) {
            (And, _) => in_a & in_b,
            (Or | Xor, _) => in_a | in_b,
            (ShiftLeft | ShiftRight | RotateLeft, Some(by)) => op.apply(bits, in_a, by),
            _ if op.is_comparison() => 1,
            _ => all,
        };
        if possible == 0 {
            return self.with(0);
        }
        let (a, b) = (a.register(), b.register());
        self.builder.define(possible, |to| Op::Binary { op, bits, to, a, b })
    }

    /// As [`Op::Lanes`], and also for one lane of 64 bits.
    pub fn lanes(self, op: Binary, bits: u8, other: impl Operand) -> Self {
        let other = self.with(other);
        if bits == 64 {
            let result = self.binary(op, 64, other);
            return if op.is_comparison() { result.sign_extend(1) } else { result };
        }
        if let (Some(a), Some(b)) = (self.constant(), other.constant()) {
            return self.with(op.apply_lanes(bits, a, b));
        }
        if self.is(other) && (op.is_comparison() || op == Binary::Subtract) {
            return self.with(op.apply_lanes(bits, 0, 0));
        }
        let (a, b) = (self.register(), other.register());
        self.builder.define(u64::MAX, |to| Op::Lanes { op, bits, to, a, b })
    }

    fn with(self, operand: impl Operand) -> Self {
        self.builder.word(operand)
    }

    fn possible(self) -> u64 {
        match self.term {
            Term::Constant(value) => value,
            Term::Reg(register) => self.builder.0.borrow().temporary(register).map_or(u64::MAX, |known| known.possible),
        }
    }

    /// A word with the same low bits, so that a copy may go unread.
    pub(super) fn uncopied(self, needed: u8) -> Self {
        if let Term::Reg(register) = self.term
            && let Some(Op::Unary { op: Unary::Copy, bits, a, .. }) = self.builder.0.borrow().definition(register)
            && bits >= needed
        {
            return Self { term: Term::Reg(a), ..self };
        }
        self
    }

    fn sum(self) -> Option<(Self, u64)> {
        let Term::Reg(register) = self.term else { return None };
        let (base, offset) = self.builder.0.borrow().sum(register)?;
        Some((Self { term: Term::Reg(base), ..self }, offset))
    }

    pub(super) fn base_and_offset(self) -> (Reg, i32) {
        let split = self.sum().and_then(|(base, offset)| Some((base.register(), i32::try_from(offset as i64).ok()?)));
        split.unwrap_or_else(|| (self.register(), 0))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<T: Operand> ops::$name<T> for Word<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, 64, other)
            }
        }
    )*};
}

operators!(
    Add add Add, Sub sub Subtract, Mul mul Multiply, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Shl shl ShiftLeft, Shr shr ShiftRight
);

impl ops::Not for Word<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ u64::MAX
    }
}
