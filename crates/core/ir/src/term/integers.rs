//! Integer terms. Sums and comparisons have one normal form, and intervals decide the comparisons that they can.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Euclid, One, Signed, ToPrimitive, Zero};
use twinproof_model::{MAX_PRODUCT_BITS, MAX_SHIFT};

use crate::term::Bounds;
use crate::{Node, Op, Sort, Term, Terms, WordOp};

/// A constant plus multiples of terms, which are in order and whose factors are not 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub parts: Vec<(Term, BigInt)>,
    pub constant: BigInt,
}

impl Linear {
    /// `self + factor * other`.
    pub fn plus(self, other: &Linear, factor: &BigInt) -> Linear {
        let mut parts: BTreeMap<Term, BigInt> = self.parts.into_iter().collect();
        other.parts.iter().for_each(|(part, times)| *parts.entry(*part).or_default() += times * factor);
        let parts = parts.into_iter().filter(|(_, times)| !times.is_zero()).collect();
        Linear { parts, constant: self.constant + &other.constant * factor }
    }

    pub fn times(&self, factor: &BigInt) -> Linear {
        Linear::default().plus(self, factor)
    }

    /// The multiples of the terms that pass the test, and the rest.
    pub fn split(&self, test: impl Fn(Term) -> bool) -> (Linear, Linear) {
        let (chosen, parts) = self.parts.iter().cloned().partition(|(part, _)| test(*part));
        (Linear { parts: chosen, constant: BigInt::ZERO }, Linear { parts, constant: self.constant.clone() })
    }

    /// The greatest common divisor of the factors.
    pub fn content(&self) -> BigInt {
        self.parts.iter().fold(BigInt::ZERO, |divisor, (_, times)| divisor.gcd(times))
    }

    /// Divides the factors exactly, and rounds the constant up.
    pub fn over(&self, divisor: &BigInt) -> Linear {
        let parts = self.parts.iter().map(|(part, times)| (*part, times / divisor)).collect();
        Linear { parts, constant: Integer::div_ceil(&self.constant, divisor) }
    }
}

impl Terms {
    pub fn integer(&self, value: impl Into<BigInt>) -> Term {
        self.constant(value, Sort::Int)
    }

    pub fn linear(&self, term: Term) -> Linear {
        match &*self.node(term) {
            Node::Constant(value) => Linear { parts: Vec::new(), constant: value.clone() },
            Node::Sum(sum) => sum.clone(),
            _ => Linear { parts: vec![(term, BigInt::one())], constant: BigInt::ZERO },
        }
    }

    pub fn sum(&self, sum: Linear) -> Term {
        match &sum.parts[..] {
            [] => self.integer(sum.constant),
            [(only, times)] if times.is_one() && sum.constant.is_zero() => *only,
            _ => self.intern(Node::Sum(sum), Sort::Int),
        }
    }

    pub fn add(&self, a: Term, b: Term) -> Term {
        self.sum(self.linear(a).plus(&self.linear(b), &BigInt::one()))
    }

    pub fn subtract(&self, a: Term, b: Term) -> Term {
        self.sum(self.linear(a).plus(&self.linear(b), &-BigInt::one()))
    }

    /// A product of huge constants is left as it is.
    pub fn multiply(&self, a: Term, b: Term) -> Term {
        let plain = || self.intern(Node::Apply(Op::Multiply, vec![a.min(b), a.max(b)]), Sort::Int);
        match (self.value(a), self.value(b)) {
            // That is a fault of the plain interpreter, so no real run has it.
            (Some(a), Some(b)) if a.bits() + b.bits() > MAX_PRODUCT_BITS => plain(),
            (Some(factor), _) => self.sum(self.linear(b).times(&factor)),
            (_, Some(factor)) => self.sum(self.linear(a).times(&factor)),
            _ => plain(),
        }
    }

    /// Euclidean, and 0 where the divisor is 0.
    pub fn divide(&self, a: Term, b: Term) -> Term {
        match self.value(b) {
            Some(divisor) if divisor.is_zero() => b,
            Some(divisor) => {
                let (whole, rest) = self.divide_out(a, &divisor);
                match self.bounds(rest) {
                    _ if self.value(rest).is_some() => whole,
                    Some((0.., high)) if BigInt::from(high) < divisor => whole,
                    _ => self.add(whole, self.intern(Node::Apply(Op::Divide, vec![rest, b]), Sort::Int)),
                }
            }
            None => self.intern(Node::Apply(Op::Divide, vec![a, b]), Sort::Int),
        }
    }

    /// Euclidean, and 0 where the divisor is 0.
    pub fn modulo(&self, a: Term, b: Term) -> Term {
        let rest = match self.value(b) {
            Some(divisor) if divisor.is_zero() => return b,
            Some(divisor) => match self.divide_out(a, &divisor).1 {
                rest if self.value(rest).is_some() => return rest,
                rest if self.bounds(rest).is_some_and(|(low, high)| low >= 0 && BigInt::from(high) < divisor) => {
                    return rest;
                }
                rest => rest,
            },
            None => a,
        };
        self.intern(Node::Apply(Op::Modulo, vec![rest, b]), Sort::Int)
    }

    /// `(whole, rest)` with `a = whole * divisor + rest`, where the constant of `rest` is a remainder.
    fn divide_out(&self, a: Term, divisor: &BigInt) -> (Term, Term) {
        let sum = self.linear(a);
        let multiples = sum.parts.iter().filter(|(_, times)| times.is_multiple_of(divisor));
        let parts = multiples.map(|(part, times)| (*part, times / divisor)).collect();
        let whole = Linear { parts, constant: sum.constant.div_euclid(divisor) };
        let rest = sum.plus(&whole, &-divisor);
        (self.sum(whole), self.sum(rest))
    }

    /// See [`Op::Integer`]. A distance counts as at least 0, and to the left as at most [`MAX_SHIFT`].
    pub fn on_bits(&self, op: WordOp, a: Term, b: Term) -> Term {
        let Some((x, y)) = self.value(a).zip(self.value(b)) else {
            return self.intern(Node::Apply(Op::Integer(op), vec![a, b]), Sort::Int);
        };
        let distance = y.to_u32().unwrap_or(if y.is_negative() { 0 } else { u32::MAX });
        self.integer(match op {
            WordOp::And => x & y,
            WordOp::Or => x | y,
            WordOp::Xor => x ^ y,
            WordOp::ShiftLeft => x << distance.min(MAX_SHIFT),
            WordOp::ShiftRight => x >> distance,
            _ => unreachable!("{op:?} is no operation on the bits of integers"),
        })
    }

    /// The value of a constant integer that fits in 128 bits.
    pub fn small(&self, integer: Term) -> Option<i128> {
        let (low, _) = self.bounds(integer).filter(|(low, high)| low == high)?;
        matches!(*self.node(integer), Node::Constant(_)).then_some(low)
    }

    pub fn at_most(&self, a: Term, b: Term) -> Term {
        if let Some((a, b)) = self.small(a).zip(self.small(b)) {
            return self.truth(a <= b);
        }
        self.at_most_zero(self.linear(a).plus(&self.linear(b), &-BigInt::one()))
    }

    pub fn less(&self, a: Term, b: Term) -> Term {
        self.not(self.at_most(b, a))
    }

    pub fn within(&self, a: Term, low: impl Into<BigInt>, high: impl Into<BigInt>) -> Term {
        self.and(self.at_most(self.integer(low), a), self.at_most(a, self.integer(high)))
    }

    pub fn at_most_zero(&self, sum: Linear) -> Term {
        let Some((_, first)) = sum.parts.first() else { return self.truth(!sum.constant.is_positive()) };
        if first.is_negative() {
            let mut opposite = sum.times(&-BigInt::one());
            opposite.constant += 1;
            return self.not(self.at_most_zero(opposite));
        }
        self.compare(Op::AtMostZero, sum.over(&sum.content()))
    }

    pub fn is_zero(&self, sum: Linear) -> Term {
        let Some((_, first)) = sum.parts.first() else { return self.truth(sum.constant.is_zero()) };
        let divisor = sum.content() * first.signum();
        if sum.constant.is_multiple_of(&divisor) { self.compare(Op::IsZero, sum.over(&divisor)) } else { Term::FALSE }
    }

    /// The sum that a comparison, or a negated one, says to be at most 0.
    pub fn as_inequality(&self, literal: Term) -> Option<Linear> {
        let direct = |literal| self.operands_of(Op::AtMostZero, literal).map(|sum| self.linear(sum[0]));
        let negated = || direct(self.operands_of(Op::Not, literal)?[0]);
        direct(literal).or_else(|| Some(self.linear(self.integer(1)).plus(&negated()?, &-BigInt::one())))
    }

    /// For a sum in normal form.
    fn compare(&self, op: Op, sum: Linear) -> Term {
        let term = self.sum(sum.clone());
        match (op, self.bounds(term)) {
            (_, Some((1.., _))) | (Op::IsZero, Some((_, ..0))) => return Term::FALSE,
            (Op::AtMostZero, Some((_, ..=0))) => return Term::TRUE,
            _ => {}
        }
        if let [(only, _)] = sum.parts[..] {
            let limit = self.integer(-sum.constant);
            match &*self.node(only) {
                // Many ways out of an unrolled loop then turn out to be impossible. Only one side can lead further.
                Node::Apply(Op::If, sides)
                    if sides[1..].iter().all(|side| self.value(*side).is_some())
                        || op == Op::IsZero && sides[1..].iter().any(|side| self.is_unconditional(*side)) =>
                {
                    let [a, b] = [sides[1], sides[2]].map(|side| self.apply(op, &[self.subtract(side, limit)]));
                    return self.ite(sides[0], a, b);
                }
                // The limit fits in the word, or the bounds would have decided.
                Node::Apply(Op::Natural, word) if self.bounds(term).is_some() => {
                    let limit = self.truncate(limit, self.width(word[0]));
                    let is_above = self.word(WordOp::Less, limit, word[0]);
                    return if op == Op::IsZero { self.equal(word[0], limit) } else { self.not(is_above) };
                }
                _ => {}
            }
        }
        self.intern(Node::Apply(op, vec![term]), Sort::Bool)
    }

    fn is_unconditional(&self, integer: Term) -> bool {
        self.linear(integer).parts.iter().all(|(part, _)| self.operands_of(Op::If, *part).is_none())
    }

    pub fn bounds_of(&self, node: &Node) -> Bounds {
        let divisor = |term: Term| self.value(term)?.to_i128().filter(|divisor| *divisor > 0);
        match node {
            Node::Constant(value) => value.to_i128().map(|value| (value, value)),
            Node::Variable(_) => None,
            Node::Sum(sum) => {
                let constant = sum.constant.to_i128()?;
                sum.parts.iter().try_fold((constant, constant), |(low, high), (part, times)| {
                    let ((a, b), times) = (self.bounds(*part)?, times.to_i128()?);
                    let (a, b) = (a.checked_mul(times)?, b.checked_mul(times)?);
                    Some((low.checked_add(a.min(b))?, high.checked_add(a.max(b))?))
                })
            }
            Node::Apply(op, operands) => match (op, &operands[..]) {
                (Op::If, &[_, a, b]) => self.bounds(a).zip(self.bounds(b)).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
                (Op::Modulo, &[_, b]) => divisor(b).map(|b| (0, b - 1)),
                (Op::Divide, &[a, b]) => {
                    self.bounds(a).zip(divisor(b)).map(|((low, high), b)| (low.div_euclid(b), high.div_euclid(b)))
                }
                (Op::Load, &[memory, _]) => self.bounds(memory),
                (Op::Table, items) => {
                    items.iter().map(|item| self.bounds(*item)).reduce(|a, b| Some((a?.0.min(b?.0), a?.1.max(b?.1))))?
                }
                (Op::Natural, &[a]) => Some((0, 2i128.checked_pow(self.width(a))? - 1)),
                _ => None,
            },
        }
    }
}
