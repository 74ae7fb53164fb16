//! The operators on words, with the meaning that SMT-LIB's theory of bit-vectors gives them.

use twinproof_ir::WordOp;

use crate::{Gates, Number};

impl<G: Gates> Number<'_, G> {
    pub(crate) fn on_bits(&self, op: WordOp, b: &Self, longest_shift: u32) -> Self {
        let (a, gates) = (self, self.gates);
        match op {
            WordOp::And => a.bitwise(b, |a, b| gates.and(a, b)),
            WordOp::Or => a.bitwise(b, |a, b| gates.select(a, &gates.constant(true), b)),
            WordOp::Xor => a.bitwise(b, |a, b| gates.xor(a, b)),
            WordOp::ShiftLeft => a.shifted(b, true, Some(longest_shift as usize)),
            _ => a.shifted(b, false, None),
        }
    }

    /// Both operands and the result are words of this width, without a sign.
    pub fn on_words(&self, op: WordOp, b: &Self, width: u32) -> Self {
        let a = self;
        let signed = |word: &Self| word.wrapped(width, true);
        let divided = |a: &Self, b: &Self| {
            let ((quotient, remainder), is_zero) = (a.divided(b, false), b.equals(&b.like(0)));
            match op {
                WordOp::Remainder | WordOp::SignedRemainder => Number::select(&is_zero, a, &remainder),
                _ => Number::select(&is_zero, &Number::select(a.is_negative(), &a.like(1), &a.like(-1)), &quotient),
            }
        };
        let exact = match op {
            WordOp::Less => Number::unsigned(self.gates, [a.is_less(b)]),
            WordOp::SignedLess => Number::unsigned(self.gates, [signed(a).is_less(&signed(b))]),
            WordOp::Add => a.plus(b),
            WordOp::Subtract => a.minus(b),
            WordOp::Multiply => a.times(b, Some(width)),
            WordOp::Divide | WordOp::Remainder => divided(a, b),
            WordOp::SignedDivide | WordOp::SignedRemainder => divided(&signed(a), &signed(b)),
            WordOp::SignedShiftRight => signed(a).shifted(b, false, None),
            _ => a.on_bits(op, b, width),
        };
        exact.wrapped(width, false)
    }
}
