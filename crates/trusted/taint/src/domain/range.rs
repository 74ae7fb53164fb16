//! Intervals of words without a sign (Moore, 1966). Each operation is exact on single values.

use twinproof_machine::{Binary, Unary, mask};

use super::value::{Value, cover};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: u64,
    pub high: u64,
}

impl Range {
    pub const ALL: Self = Self { low: 0, high: u64::MAX };

    pub fn only(value: u64) -> Self {
        Self { low: value, high: value }
    }

    pub fn up_to(high: u64) -> Self {
        Self { low: 0, high }
    }

    /// The words that count as true, or as false.
    pub fn of_truth(truth: bool) -> Self {
        if truth { Self { low: 1, high: u64::MAX } } else { Self::only(0) }
    }

    pub fn single(self) -> Option<u64> {
        (self.low == self.high).then_some(self.low)
    }

    /// One less than the number of its values.
    pub fn span(self) -> u64 {
        self.high - self.low
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn meet(self, other: Self) -> Option<Self> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Self { low, high })
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The bits that its values have in common.
    pub fn bits(self) -> Value {
        Value::new(self.low, cover(self.low ^ self.high), 0)
    }

    /// The low bits of the integers from one to the other.
    fn wrapped(low: i128, high: i128, bits: u8) -> Self {
        if low >> bits == high >> bits {
            Self { low: low as u64 & mask(bits), high: high as u64 & mask(bits) }
        } else {
            Self::up_to(mask(bits))
        }
    }

    fn truncated(self, bits: u8) -> Self {
        if self.high <= mask(bits) { self } else { Self::wrapped(self.low.into(), self.high.into(), bits) }
    }

    /// For a function that never falls.
    fn image(self, function: impl Fn(u64) -> u64) -> Self {
        Self { low: function(self.low), high: function(self.high) }
    }

    pub fn unary(op: Unary, bits: u8, a: Self) -> Self {
        match op {
            Unary::Copy | Unary::SignExtend => a.truncated(bits).image(|word| op.apply(bits, word)),
            _ => Value::unary(op, bits, a.bits()).range(),
        }
    }

    pub fn binary(op: Binary, bits: u8, a: Self, b: Self) -> Self {
        let (a, b) = (a.truncated(bits), b.truncated(bits));
        let wide = i128::from;
        let less = |a: Self, b: Self| Self { low: (a.high < b.low).into(), high: (a.low < b.high).into() };
        let times = |b: Self| match a.high.checked_mul(b.high) {
            Some(high) => Self::wrapped(wide(a.low * b.low), wide(high), bits),
            None => Self::up_to(mask(bits)),
        };
        match op {
            _ if let (Some(a), Some(b)) = (a.single(), b.single()) => Self::only(op.apply(bits, a, b)),
            Binary::Add => Self::wrapped(wide(a.low) + wide(b.low), wide(a.high) + wide(b.high), bits),
            Binary::Subtract => Self::wrapped(wide(a.low) - wide(b.high), wide(a.high) - wide(b.low), bits),
            Binary::Multiply => times(b),
            Binary::MultiplyHigh => Self { low: op.apply(bits, a.low, b.low), high: op.apply(bits, a.high, b.high) },
            Binary::ShiftLeft if b.high < bits.into() => times(b.image(|by| 1 << by)),
            Binary::ShiftRight => Self { low: op.apply(bits, a.low, b.high), high: op.apply(bits, a.high, b.low) },
            Binary::SignedShiftRight if let Some(by) = b.single() => a.image(|word| op.apply(bits, word, by)),
            Binary::Equal => Self::up_to(a.meet(b).is_some().into()),
            Binary::Less => less(a, b),
            Binary::SignedLess => {
                let sign = 1i128 << (bits - 1);
                let unsigned = |it: Self| Self::wrapped(wide(it.low) + sign, wide(it.high) + sign, bits);
                less(unsigned(a), unsigned(b))
            }
            Binary::And if b.single().is_some_and(|it| it != 0 && it == cover(it)) => {
                a.truncated(b.low.count_ones() as u8)
            }
            _ => {
                let range = Value::binary(op, bits, a.bits(), b.bits()).range();
                if op == Binary::And { Self { high: range.high.min(a.high).min(b.high), ..range } } else { range }
            }
        }
    }

    pub fn select(test: Self, then: Self, otherwise: Self) -> Self {
        match test {
            Self { high: 0, .. } => otherwise,
            Self { low: 0, .. } => then.hull(otherwise),
            _ => then,
        }
    }
}
