//! What each operation makes of concrete words.

use crate::{Binary, Divide, Unary};

/// The word whose low `bits`, from 1 to 64, are set.
#[inline]
pub const fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The low `bits` of a word as a signed number.
#[inline]
pub const fn signed(bits: u8, a: u64) -> i64 {
    (a << (64 - bits)) as i64 >> (64 - bits)
}

impl Binary {
    #[inline]
    pub fn apply(self, bits: u8, a: u64, b: u64) -> u64 {
        let (a, b, width) = (a & mask(bits), b & mask(bits), u64::from(bits));
        let result = match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::MultiplyHigh => ((u128::from(a) * u128::from(b)) >> bits) as u64,
            Self::SignedMultiplyHigh => ((i128::from(signed(bits, a)) * i128::from(signed(bits, b))) >> bits) as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft | Self::ShiftRight if b >= width => 0,
            Self::ShiftLeft => a << b,
            Self::ShiftRight => a >> b,
            Self::SignedShiftRight => (signed(bits, a) >> b.min(63)) as u64,
            Self::RotateLeft => {
                let by = if bits.is_power_of_two() { b & (width - 1) } else { b % width };
                a << by | a >> 1 >> (width - 1 - by)
            }
            Self::Equal => u64::from(a == b),
            Self::Less => u64::from(a < b),
            Self::SignedLess => u64::from(signed(bits, a) < signed(bits, b)),
            Self::CarrylessLow => carryless(a, b) as u64,
            Self::CarrylessHigh => (carryless(a, b) >> 64) as u64,
        };
        result & mask(bits)
    }

    /// The meaning of [`crate::Op::Lanes`].
    #[inline]
    pub fn apply_lanes(self, bits: u8, a: u64, b: u64) -> u64 {
        let fill = if self.is_comparison() { mask(bits) } else { 1 };
        (0..64 / bits)
            .map(|lane| lane * bits)
            .fold(0, |word, at| word | (self.apply(bits, a >> at, b >> at) * fill) << at)
    }

    #[inline]
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::Less | Self::SignedLess)
    }
}

fn carryless(a: u64, b: u64) -> u128 {
    (0..64).fold(0, |product, bit| product ^ u128::from(a * (b >> bit & 1)) << bit)
}

impl Unary {
    #[inline]
    pub fn apply(self, bits: u8, a: u64) -> u64 {
        let a = a & mask(bits);
        let substitute = |table: &[u8; 256]| u64::from_le_bytes(a.to_le_bytes().map(|byte| table[usize::from(byte)]));
        match self {
            Self::Copy => a,
            Self::SignExtend => signed(bits, a) as u64,
            Self::CountOnes => a.count_ones().into(),
            Self::LeadingZeros => u64::from(a.leading_zeros()) - u64::from(64 - bits),
            Self::TrailingZeros => a.trailing_zeros().min(bits.into()).into(),
            Self::SwapBytes => a.swap_bytes() >> (64 - bits),
            Self::Substitute => substitute(&S_BOXES[0]) & mask(bits),
            Self::InverseSubstitute => substitute(&S_BOXES[1]) & mask(bits),
        }
    }
}

/// AES's S-box and its inverse: inversion in the field of 256 elements, then an affine map.
static S_BOXES: [[u8; 256]; 2] = {
    // The powers of 3 are all elements but 0.
    let mut powers = [1u8; 256];
    let mut i = 1;
    while i < 256 {
        let last = powers[i - 1];
        powers[i] = last ^ (last << 1) ^ ((last >> 7) * 0x1b);
        i += 1;
    }
    let mut boxes = [[0x63; 256], [0; 256]];
    i = 0;
    while i < 255 {
        let x = powers[255 - i];
        let image = x ^ x.rotate_left(1) ^ x.rotate_left(2) ^ x.rotate_left(3) ^ x.rotate_left(4) ^ 0x63;
        boxes[0][powers[i] as usize] = image;
        boxes[1][image as usize] = powers[i];
        i += 1;
    }
    boxes
};

impl Divide {
    /// The quotient and the remainder, or nothing for a fault.
    #[inline]
    pub fn apply(&self, high: u64, low: u64, divisor: u64) -> Option<(u64, u64)> {
        let (bits, all) = (self.bits, mask(self.bits));
        if self.signed {
            let dividend = i128::from(signed(bits, high)) << bits | i128::from(low & all);
            let divisor = i128::from(signed(bits, divisor));
            let quotient = dividend.checked_div(divisor)?;
            let fits = quotient == i128::from(signed(bits, quotient as u64));
            fits.then(|| (quotient as u64 & all, (dividend % divisor) as u64 & all))
        } else {
            let dividend = u128::from(high & all) << bits | u128::from(low & all);
            let divisor = u128::from(divisor & all);
            let quotient = dividend.checked_div(divisor)?;
            (quotient <= all.into()).then(|| (quotient as u64, (dividend % divisor) as u64))
        }
    }
}
