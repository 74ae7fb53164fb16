//! Terms over machine words, with the meaning that SMT-LIB's theory of bit-vectors gives them.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::{Node, Op, Sort, Term, Terms};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WordOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    SignedDivide,
    Remainder,
    SignedRemainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    Less,
    SignedLess,
}

/// Their names in SMT-LIB.
pub const WORD_OPS: [(WordOp, &str); 15] = [
    (WordOp::Add, "bvadd"),
    (WordOp::Subtract, "bvsub"),
    (WordOp::Multiply, "bvmul"),
    (WordOp::Divide, "bvudiv"),
    (WordOp::SignedDivide, "bvsdiv"),
    (WordOp::Remainder, "bvurem"),
    (WordOp::SignedRemainder, "bvsrem"),
    (WordOp::And, "bvand"),
    (WordOp::Or, "bvor"),
    (WordOp::Xor, "bvxor"),
    (WordOp::ShiftLeft, "bvshl"),
    (WordOp::ShiftRight, "bvlshr"),
    (WordOp::SignedShiftRight, "bvashr"),
    (WordOp::Less, "bvult"),
    (WordOp::SignedLess, "bvslt"),
];

impl Terms {
    pub fn width(&self, word: Term) -> u32 {
        let Sort::Bits(width) = self.sort(word) else { unreachable!("only words have a width") };
        width
    }

    /// For two words of one width.
    pub fn word(&self, op: WordOp, a: Term, b: Term) -> Term {
        use WordOp::*;
        let (width, zero) = (self.width(a), self.constant(0, self.sort(a)));
        let sort = if matches!(op, Less | SignedLess) { Sort::Bool } else { Sort::Bits(width) };
        if let (Some(a), Some(b)) = (self.value(a), self.value(b)) {
            return self.constant(compute(op, a, b, width), sort);
        }
        // `(x ^ y) ^ y`, `(x - y) + y` and `(x + y) - y` are `x`, which is what makes masking easy to prove.
        let without = |outer: Term, inner, other: Term| match self.operands_of(Op::Word(inner), outer)?[..] {
            [x, y] if y == other => Some(x),
            [y, x] if y == other && inner != Subtract => Some(x),
            _ => None,
        };
        let cancelled = match op {
            Xor => without(a, Xor, b).or_else(|| without(b, Xor, a)),
            Add => without(a, Subtract, b).or_else(|| without(b, Subtract, a)),
            Subtract => without(a, Add, b),
            _ => None,
        };
        match op {
            _ if let Some(rest) = cancelled => rest,
            Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | SignedShiftRight if b == zero => a,
            Add | Or | Xor if a == zero => b,
            Multiply | And if a == zero || b == zero => zero,
            And | Or if a == b => a,
            Subtract | Xor | Less | SignedLess if a == b => self.constant(0, sort),
            Less if b == zero => Term::FALSE,
            Add | Multiply | And | Or | Xor => self.intern(Node::Apply(Op::Word(op), vec![a.min(b), a.max(b)]), sort),
            _ => self.intern(Node::Apply(Op::Word(op), vec![a, b]), sort),
        }
    }

    /// The integer that a word without a sign stands for.
    pub fn natural(&self, word: Term) -> Term {
        match self.value(word) {
            Some(value) => self.integer(value),
            None => self.intern(Node::Apply(Op::Natural, vec![word]), Sort::Int),
        }
    }

    /// The low bits of an integer or a word. A shorter word is filled up with zeros.
    pub fn truncate(&self, number: Term, width: u32) -> Term {
        let sort = Sort::Bits(width);
        match &*self.node(number) {
            _ if self.sort(number) == sort => number,
            Node::Constant(value) => self.constant(value.clone(), sort),
            // Solvers are slow where words and integers meet, so the conversion moves inwards while that helps.
            Node::Apply(Op::Natural, word) => self.truncate(word[0], width),
            Node::Apply(Op::If, sides) if sides[1..].iter().all(|side| self.value(*side).is_some()) => {
                self.ite(sides[0], self.truncate(sides[1], width), self.truncate(sides[2], width))
            }
            Node::Sum(sum) => {
                sum.parts.iter().fold(self.constant(sum.constant.clone(), sort), |total, (part, times)| {
                    let (part, times) = (self.truncate(*part, width), self.constant(times.clone(), sort));
                    let is_one = times == self.constant(1, sort);
                    self.word(WordOp::Add, total, if is_one { part } else { self.word(WordOp::Multiply, part, times) })
                })
            }
            _ => self.intern(Node::Apply(Op::Truncate(width), vec![number]), sort),
        }
    }
}

/// The result is yet to be wrapped.
fn compute(op: WordOp, a: BigInt, b: BigInt, width: u32) -> BigInt {
    let signed = |x: &BigInt| if x.bit(u64::from(width) - 1) { x - (BigInt::from(1) << width) } else { x.clone() };
    let distance = b.to_u32().map_or(width, |distance| distance.min(width));
    match op {
        WordOp::Add => a + b,
        WordOp::Subtract => a - b,
        WordOp::Multiply => a * b,
        WordOp::SignedDivide if b.is_zero() && signed(&a).is_negative() => 1.into(),
        WordOp::Divide | WordOp::SignedDivide if b.is_zero() => (-1).into(),
        WordOp::Remainder | WordOp::SignedRemainder if b.is_zero() => a,
        WordOp::Divide => a / b,
        WordOp::SignedDivide => signed(&a) / signed(&b),
        WordOp::Remainder => a % b,
        WordOp::SignedRemainder => signed(&a) % signed(&b),
        WordOp::And => a & b,
        WordOp::Or => a | b,
        WordOp::Xor => a ^ b,
        WordOp::ShiftLeft => a << distance,
        WordOp::ShiftRight => a >> distance,
        WordOp::SignedShiftRight => signed(&a) >> distance,
        WordOp::Less => u8::from(a < b).into(),
        WordOp::SignedLess => u8::from(signed(&a) < signed(&b)).into(),
    }
}
