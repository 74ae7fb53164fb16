//! Guesses at the values of an unknown word, for the cases of an address. A run with another value is not followed, so
//! a wrong guess makes no verdict wrong.

use std::hash::{Hash, Hasher};

use twinproof_machine::{Binary, mask};

/// The words from `base` to `base + span`, at distances of `step`. All estimates are equal, so that they keep no paths
/// from meeting.
#[derive(Clone, Copy)]
pub struct Estimate {
    base: u64,
    span: u64,
    step: u64,
}

impl PartialEq for Estimate {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Estimate {}

impl Hash for Estimate {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

impl Estimate {
    pub fn between(low: u64, high: u64) -> Self {
        Self { base: low, span: high.wrapping_sub(low), step: (low != high).into() }
    }

    pub fn any(bits: u8) -> Self {
        Self::between(0, mask(bits))
    }

    pub fn values(self) -> impl Iterator<Item = u64> {
        (0..=self.span / self.step.max(1)).map(move |index| self.base.wrapping_add(index * self.step))
    }

    fn greatest(self) -> u64 {
        self.base.saturating_add(self.span)
    }

    pub fn low(self, bits: u8) -> Self {
        if self.greatest() <= mask(bits) { self } else { Self::any(bits) }
    }

    pub fn or(self, other: Self) -> Self {
        let (base, apart) = (self.base.min(other.base), self.base.abs_diff(other.base));
        let step = common_divisor(common_divisor(self.step, other.step), apart);
        Self { base, span: self.greatest().max(other.greatest()) - base, step }
    }

    fn times(self, factor: u64) -> Self {
        let [span, step] = [self.span, self.step].map(|it| it.saturating_mul(factor));
        Self { base: self.base.wrapping_mul(factor), span, step }
    }

    pub fn binary(op: Binary, bits: u8, a: Self, b: Self) -> Self {
        let (a, b) = (a.low(bits), b.low(bits));
        let from = |base| Self { base, span: a.span.saturating_add(b.span), step: common_divisor(a.step, b.step) };
        let result = match op {
            Binary::Add => from(op.apply(bits, a.base, b.base)),
            Binary::Subtract => from(op.apply(bits, a.base, b.greatest())),
            Binary::Multiply if a.span == 0 => b.times(a.base),
            Binary::Multiply if b.span == 0 => a.times(b.base),
            Binary::ShiftLeft if b.span == 0 => a.times(op.apply(bits, 1, b.base)),
            Binary::ShiftRight | Binary::SignedShiftRight if b.span == 0 => {
                Self::between(op.apply(bits, a.base, b.base), Binary::ShiftRight.apply(bits, a.greatest(), b.base))
            }
            Binary::And => Self::between(0, a.greatest().min(b.greatest())),
            Binary::Or | Binary::Xor => Self::any(64 - (a.greatest() | b.greatest() | 1).leading_zeros() as u8),
            _ if op.is_comparison() => Self::any(1),
            _ => Self::any(bits),
        };
        result.low(bits)
    }
}
