//! Bounds from comparisons of sums, by one step of Fourier's elimination. They show that `p + i` stays in its array if
//! `i < n`, where `p` and `n` both depend on how much of it is full, and take no longer for large numbers.

use smallvec::{SmallVec, smallvec};
use twinproof_machine::{Binary, Unary};

use super::range::Range;
use super::slice::Slice;
use super::term::{Node, Term};

/// With larger factors the arithmetic here could overflow.
const GREATEST_FACTOR: i128 = 1 << 24;

/// A constant plus multiples of steps of a slice, as an integer.
#[derive(Clone, Default)]
struct Sum {
    constant: i128,
    parts: SmallVec<[(usize, i128); 3]>,
}

impl Sum {
    fn of(constant: u64) -> Self {
        Self { constant: constant.into(), parts: SmallVec::new() }
    }

    fn plus(mut self, other: &Self, times: i128) -> Self {
        self.constant += times * other.constant;
        for &(step, factor) in &other.parts {
            match self.parts.iter_mut().find(|part| part.0 == step) {
                Some(part) => part.1 += times * factor,
                None => self.parts.push((step, times * factor)),
            }
        }
        self
    }

    fn factor(&self, step: usize) -> i128 {
        self.parts.iter().find(|part| part.0 == step).map_or(0, |part| part.1)
    }

    /// The greatest value of a multiple of this plus a multiple of another.
    fn greatest_with(&self, times: i128, other: &Self, other_times: i128, slice: &Slice) -> i128 {
        let mut total = times * self.constant + other_times * other.constant;
        let mut add = |step, factor: i128| {
            total += factor * i128::from(if factor > 0 { slice.range(step).high } else { slice.range(step).low })
        };
        self.parts.iter().for_each(|&(step, factor)| add(step, times * factor + other_times * other.factor(step)));
        let others = other.parts.iter().filter(|theirs| self.parts.iter().all(|ours| ours.0 != theirs.0));
        others.for_each(|&(step, factor)| add(step, other_times * factor));
        total
    }

    /// Its low bits, if they wrap equally often for all its values, which are among these.
    fn wrapped(mut self, [low, high]: [i128; 2], bits: u8) -> Option<Self> {
        self.constant -= low >> bits << bits;
        (low >> bits == high >> bits && self.parts.iter().all(|part| part.1.abs() <= GREATEST_FACTOR)).then_some(self)
    }
}

pub struct Linear {
    /// Each step as a sum.
    sums: Vec<Sum>,
    /// These are at least 0.
    conditions: Vec<Sum>,
    /// Whether they say all that the limits of the slice do.
    pub is_whole: bool,
}

impl Linear {
    /// The slice must have been evaluated with all values of its atoms.
    pub fn of(slice: &Slice) -> Self {
        let mut linear = Self { sums: Vec::with_capacity(slice.size()), conditions: Vec::new(), is_whole: true };
        for step in 0..slice.size() {
            let sum = match slice.range(step).single() {
                Some(value) => Some(Sum::of(value)),
                None => slice.node(step).and_then(|node| linear.sum(node, slice)),
            };
            if slice.is_condition(step) {
                linear.is_whole &=
                    linear.add_comparison(step, slice).or_else(|| linear.add_limit(step, slice)).is_some();
            }
            linear.sums.push(sum.unwrap_or_else(|| Sum { constant: 0, parts: smallvec![(step, 1)] }));
        }
        linear
    }

    /// An operand without bits beyond these, and its ends.
    fn operand(&self, operand: Term, bits: u8, slice: &Slice) -> Option<(&Sum, [i128; 2])> {
        let Range { low, high } = slice.range(operand.0 as usize);
        (i128::from(high) >> bits == 0).then(|| (&self.sums[operand.0 as usize], [low.into(), high.into()]))
    }

    fn sum(&self, node: Node, slice: &Slice) -> Option<Sum> {
        match node {
            Node::Unary(Unary::Copy, bits, a) => {
                self.operand(a, 64, slice).and_then(|(a, ends)| a.clone().wrapped(ends, bits))
            }
            Node::Unary(Unary::SignExtend, bits, a) => self.operand(a, bits - 1, slice).map(|(a, _)| a.clone()),
            Node::Binary(op, bits, a, b) => {
                let ((a, [low, high]), (b, [least, most])) =
                    (self.operand(a, bits, slice)?, self.operand(b, bits, slice)?);
                let factor = match op {
                    Binary::Add => return a.clone().plus(b, 1).wrapped([low + least, high + most], bits),
                    Binary::Subtract => return a.clone().plus(b, -1).wrapped([low - most, high - least], bits),
                    Binary::Multiply if least == most => least,
                    Binary::ShiftLeft if least == most && least < bits.into() => 1 << least,
                    _ => return None,
                };
                (factor <= GREATEST_FACTOR)
                    .then(|| Sum::default().plus(a, factor).wrapped([low * factor, high * factor], bits))?
            }
            _ => None,
        }
    }

    fn add_limit(&mut self, step: usize, slice: &Slice) -> Option<()> {
        let (sum, Range { low, high }) = (self.sum(slice.node(step)?, slice)?, slice.range(step));
        self.conditions.extend([Sum::of(high).plus(&sum, -1), sum.plus(&Sum::of(low), -1)]);
        Some(())
    }

    fn add_comparison(&mut self, step: usize, slice: &Slice) -> Option<()> {
        let Node::Binary(op, bits, a, b) = slice.node(step)? else { return None };
        let bits = if op == Binary::SignedLess { bits - 1 } else { bits };
        let (a, b) = (self.operand(a, bits, slice)?.0, self.operand(b, bits, slice)?.0);
        let excess = |a: &Sum, b: &Sum| a.clone().plus(b, -1);
        let conditions = match (op, slice.range(step).single()?) {
            (Binary::Less | Binary::SignedLess, 0) => vec![excess(a, b)],
            (Binary::Less | Binary::SignedLess, _) => vec![excess(b, a).plus(&Sum::of(1), -1)],
            (Binary::Equal, 1) => vec![excess(a, b), excess(b, a)],
            _ => return None,
        };
        self.conditions.extend(conditions);
        Some(())
    }

    /// Of a sum with a sign. A multiple of a condition is added to a multiple of it, so that one part cancels.
    fn greatest(&self, sum: &Sum, sign: i128, slice: &Slice) -> i128 {
        let mut greatest = sum.greatest_with(sign, &Sum::default(), 0, slice);
        for condition in &self.conditions {
            for &(step, ours) in &sum.parts {
                let theirs = condition.factor(step);
                if theirs.signum() * ours.signum() * sign < 0 {
                    let multiple = sum.greatest_with(sign * theirs.abs(), condition, ours.abs(), slice);
                    greatest =
                        greatest.min(if theirs.abs() == 1 { multiple } else { multiple.div_euclid(theirs.abs()) });
                }
            }
        }
        greatest
    }

    pub fn is_contradictory(&self, slice: &Slice) -> bool {
        self.conditions.iter().any(|condition| self.greatest(condition, 1, slice) < 0)
    }

    /// Gives nothing if the conditions cannot hold.
    pub fn bounds(&self, step: usize, slice: &Slice) -> Option<Range> {
        let (sum, range) = (&self.sums[step], slice.range(step));
        let low = (-self.greatest(sum, -1, slice)).max(range.low.into());
        let high = self.greatest(sum, 1, slice).min(range.high.into());
        (low <= high).then_some(Range { low: low as u64, high: high as u64 })
    }
}
