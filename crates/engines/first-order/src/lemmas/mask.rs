//! A set of a family's atoms.

use std::ops::{BitAnd, BitOr, BitXor, Not};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask([u64; 4]);

impl Mask {
    pub const BITS: usize = 256;

    pub fn with(mut self, atom: usize) -> Self {
        self.0[atom / 64] |= 1 << (atom % 64);
        self
    }

    pub fn has(self, atom: usize) -> bool {
        self.0[atom / 64] >> (atom % 64) & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    pub fn atoms(self) -> impl Iterator<Item = usize> {
        super::ones(self.0)
    }
}

impl FromIterator<usize> for Mask {
    fn from_iter<I: IntoIterator<Item = usize>>(atoms: I) -> Self {
        atoms.into_iter().fold(Self::default(), Self::with)
    }
}

impl Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

word_by_word!(Mask: BitAnd bitand, BitOr bitor, BitXor bitxor);
