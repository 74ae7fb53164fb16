//! A set of states with constant-time membership, which is cleared in time proportional to its contents.

use crate::entry;

#[derive(Default)]
pub struct Bitmap {
    words: Vec<u64>,
    touched: Vec<u32>,
}

impl Bitmap {
    #[inline]
    pub fn word(&self, index: u32) -> u64 {
        self.words.get(index as usize).copied().unwrap_or(0)
    }

    #[inline]
    pub fn contains(&self, state: u32) -> bool {
        self.word(state / 64) >> (state % 64) & 1 != 0
    }

    /// Whether the state is new.
    #[inline]
    pub fn insert(&mut self, state: u32) -> bool {
        let (word, bit) = (entry(&mut self.words, state / 64, 0), 1 << (state % 64));
        let old = std::mem::replace(word, *word | bit);
        if old == 0 {
            self.touched.push(state / 64);
        }
        old & bit == 0
    }

    #[inline]
    pub fn clear(&mut self) {
        self.touched.drain(..).for_each(|index| self.words[index as usize] = 0);
    }

    /// Makes it hold exactly these [`Self::chunks`].
    #[inline]
    pub(crate) fn load(&mut self, chunks: impl Iterator<Item = (u32, u64)>) {
        self.clear();
        for (index, word) in chunks {
            *entry(&mut self.words, index, 0) = word;
            self.touched.push(index);
        }
    }

    pub(crate) fn sort(&mut self) {
        if self.touched.len() > 16 && self.touched.len() * 16 > self.words.len() {
            self.touched.clear();
            self.touched.extend((0..).zip(&self.words).filter(|(_, word)| **word != 0).map(|(index, _)| index));
        } else {
            self.touched.sort_unstable();
        }
    }

    /// Its words that are not zero, each with its position. They are in order after [`Self::sort`].
    pub(crate) fn chunks(&self) -> impl ExactSizeIterator<Item = (u32, u64)> + Clone {
        self.touched.iter().map(|index| (*index, self.words[*index as usize]))
    }
}

/// The members in a word of a bitmap, given with its position.
#[inline]
pub fn ones((index, mut bits): (u32, u64)) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(index * 64 + bit)
    })
}
