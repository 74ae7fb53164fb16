//! A word in two runs, bit by bit: known, unknown but equal in both, or secret. Sums are those of Linux's tristate
//! numbers, which Vishwanathan et al. (2022) proved sound.

use twinproof_machine::{Binary, Unary, mask};

use super::range::Range;
use super::term::Term;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    /// The bits that are known to be set.
    pub ones: u64,
    pub unknown: u64,
    /// The unknown bits that may differ between the runs.
    pub secret: u64,
    /// What it is equal to in each run. Values without a term have nothing to do with each other.
    pub term: Term,
}

/// The bits up to the highest that is set.
#[inline(always)]
pub fn cover(word: u64) -> u64 {
    u64::MAX.checked_shr(word.leading_zeros()).unwrap_or(0)
}

/// The bits from the lowest that is set.
#[inline(always)]
pub fn upwards(word: u64) -> u64 {
    word | word.wrapping_neg()
}

#[inline(always)]
fn all_if_any(word: u64) -> u64 {
    if word == 0 { 0 } else { u64::MAX }
}

impl Value {
    #[inline(always)]
    pub const fn known(ones: u64) -> Self {
        Self { ones, unknown: 0, secret: 0, term: Term::NONE }
    }

    #[inline(always)]
    pub fn new(ones: u64, unknown: u64, secret: u64) -> Self {
        Self { ones: ones & !unknown, unknown, secret: secret & unknown, term: Term::NONE }
    }

    pub fn public(unknown: u64) -> Self {
        Self::new(0, unknown, 0)
    }

    pub fn secret(unknown: u64) -> Self {
        Self::new(0, unknown, unknown)
    }

    #[inline(always)]
    pub fn is_known(self) -> bool {
        self.unknown == 0
    }

    #[inline(always)]
    pub fn is_named(self) -> bool {
        self.term != Term::NONE
    }

    #[inline(always)]
    pub fn greatest(self) -> u64 {
        self.ones | self.unknown
    }

    pub fn range(self) -> Range {
        Range { low: self.ones, high: self.greatest() }
    }

    pub fn named(self, term: Term) -> Self {
        Self { term: if self.is_known() { Term::NONE } else { term }, ..self }
    }

    pub fn declassified(self) -> Self {
        Self { secret: 0, ..self }
    }

    /// The same, given that it lies in the range in both runs.
    pub fn within(self, range: Range) -> Self {
        let common = range.bits();
        let ones = self.ones | common.ones & self.unknown;
        Self::new(ones, self.unknown & common.unknown, self.secret).named(self.term)
    }

    /// One or the other, the same one in both runs.
    pub fn or(self, other: Self) -> Self {
        Self::new(self.ones, self.unknown | other.unknown | self.ones ^ other.ones, self.secret | other.secret)
    }

    /// For a function that only moves, copies and clears bits.
    #[inline(always)]
    fn moved(self, function: impl Fn(u64) -> u64) -> Self {
        Self {
            ones: function(self.ones),
            unknown: function(self.unknown),
            secret: function(self.secret),
            term: Term::NONE,
        }
    }

    #[inline(always)]
    pub fn low(self, bits: u8) -> Self {
        self.moved(|word| word & mask(bits))
    }

    #[inline(always)]
    pub fn unary(op: Unary, bits: u8, a: Self) -> Self {
        let a = a.low(bits);
        match op {
            Unary::Copy | Unary::SignExtend | Unary::SwapBytes => a.moved(|word| op.apply(bits, word)),
            _ if a.is_known() => Self::known(op.apply(bits, a.ones)),
            Unary::Substitute | Unary::InverseSubstitute => Self::new(0, mask(bits), all_if_any(a.secret)),
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => {
                Self::new(0, cover(bits.into()), all_if_any(a.secret))
            }
        }
    }

    #[inline(always)]
    pub fn binary(op: Binary, bits: u8, a: Self, b: Self) -> Self {
        let (a, b) = (a.low(bits), b.low(bits));
        let (unknown, secret) = (a.unknown | b.unknown, a.secret | b.secret);
        if unknown == 0 {
            return Self::known(op.apply(bits, a.ones, b.ones));
        }
        let mixed = |unknown| Self::new(0, unknown, all_if_any(secret));
        let between = |least: u64, greatest: u64| Self::new(least, least ^ greatest, secret);
        let less = |a: Self, b: Self| match () {
            () if a.greatest() < b.ones => Self::known(1),
            () if a.ones >= b.greatest() => Self::known(0),
            () => mixed(1),
        };
        let result = match op {
            Binary::Add => {
                let least = a.ones.wrapping_add(b.ones);
                Self::new(least, least ^ a.greatest().wrapping_add(b.greatest()) | unknown, upwards(secret))
            }
            Binary::Subtract => {
                let (least, greatest) = (a.ones.wrapping_sub(b.greatest()), a.greatest().wrapping_sub(b.ones));
                Self::new(least, least ^ greatest | unknown, upwards(secret))
            }
            Binary::Multiply => {
                let zeros = a.greatest().trailing_zeros() + b.greatest().trailing_zeros();
                let possible = cover(a.greatest().saturating_mul(b.greatest())) & u64::MAX.unbounded_shl(zeros);
                Self::new(0, possible, upwards(secret))
            }
            Binary::MultiplyHigh => mixed(cover(op.apply(bits, a.greatest(), b.greatest()))),
            Binary::And => between(a.ones & b.ones, a.greatest() & b.greatest()),
            Binary::Or => between(a.ones | b.ones, a.greatest() | b.greatest()),
            Binary::Xor => Self::new(a.ones ^ b.ones, unknown, secret),
            Binary::ShiftLeft | Binary::ShiftRight | Binary::SignedShiftRight | Binary::RotateLeft if b.is_known() => {
                a.moved(|word| op.apply(bits, word, b.ones))
            }
            Binary::ShiftLeft => mixed(upwards(a.greatest())),
            Binary::ShiftRight => mixed(cover(a.greatest())),
            Binary::Equal if (a.ones ^ b.ones) & !unknown != 0 => Self::known(0),
            Binary::Equal => mixed(1),
            Binary::Less => less(a, b),
            Binary::SignedLess => {
                let unsigned = |it: Self| Self::new(it.ones ^ 1 << (bits - 1), it.unknown, it.secret);
                less(unsigned(a), unsigned(b))
            }
            Binary::SignedShiftRight
            | Binary::RotateLeft
            | Binary::SignedMultiplyHigh
            | Binary::CarrylessLow
            | Binary::CarrylessHigh => mixed(u64::MAX),
        };
        result.low(bits)
    }

    /// The meaning of lanes, from that of words.
    #[inline(always)]
    pub fn lanes(
        op: Binary,
        bits: u8,
        [a, b]: [Self; 2],
        mut binary: impl FnMut(Binary, u8, Self, Self) -> Self,
    ) -> Self {
        (0..64 / bits).fold(Self::known(0), |word, lane| {
            let at = Self::known((lane * bits).into());
            let [a, b] = [a, b].map(|it| binary(Binary::ShiftRight, 64, it, at));
            let mut result = binary(op, bits, a, b);
            if op.is_comparison() {
                result = binary(Binary::Subtract, bits, Self::known(0), result);
            }
            let placed = binary(Binary::ShiftLeft, 64, result, at);
            binary(Binary::Or, 64, word, placed)
        })
    }

    /// Whether it is other than 0, if that is known.
    #[inline(always)]
    pub fn truth(self) -> Option<bool> {
        (self.ones != 0 || self.is_known()).then_some(self.ones != 0)
    }

    #[inline(always)]
    pub fn select(test: Self, then: Self, otherwise: Self) -> Self {
        match test.truth() {
            Some(true) => then,
            Some(false) => otherwise,
            None => {
                let either = then.or(otherwise);
                Self::new(either.ones, either.unknown, either.secret | all_if_any(test.secret))
            }
        }
    }
}
