//! The truth values of 512 runs, side by side.

use std::array;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use fastrand::Rng;
use twinproof_model::circuit::Lanes;

pub const WORDS: usize = 8;
pub const LANES: usize = 64 * WORDS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wide(pub [u64; WORDS]);

impl Wide {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    /// Each lane is true if so many coins all are.
    pub fn random(rng: &mut Rng, coins: u32) -> Self {
        Self(array::from_fn(|_| (0..coins).fold(u64::MAX, |all, _| all & rng.u64(..))))
    }

    #[inline]
    pub fn is_none(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn get(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 == 1
    }

    pub fn set(&mut self, lane: usize, truth: bool) {
        self.0[lane / 64] ^= u64::from(self.get(lane) != truth) << (lane % 64);
    }

    pub fn lanes(self) -> impl Iterator<Item = usize> {
        super::ones(self.0)
    }

    #[inline]
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        (self & then) | (!self & otherwise)
    }

    /// The lanes that have this value.
    #[inline]
    pub fn is(self, truth: bool) -> Self {
        self ^ Self::all(!truth)
    }
}

impl Lanes for Wide {
    #[inline]
    fn all(truth: bool) -> Self {
        Self([u64::all(truth); WORDS])
    }
}

impl Not for Wide {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        self ^ Self::ALL
    }
}

word_by_word!(Wide: BitAnd bitand, BitOr bitor, BitXor bitxor);
