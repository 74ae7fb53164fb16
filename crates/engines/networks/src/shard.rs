//! One part of the set of states that a search has seen. It takes in states by the batch, which hides the latency of
//! memory: their places are read first in a loop without branches, so that the cache misses overlap. Its
//! slots take half of what those of a [`twinproof_explicit::StateTable`] do, which a shard's few states allow.

use std::hint::black_box;

use twinproof_budget::Stop;
use twinproof_explicit::{GROUP, mix};

/// A slot is 0, or eight bits of a state's hash above its number plus one.
const NUMBER_BITS: u32 = 24;
const NUMBER_MASK: u32 = (1 << NUMBER_BITS) - 1;

/// The highest bits of a state's hash choose its shard.
pub const SHARD_BITS: u32 = 6;

/// Numbers its states from 0, in the order in which they first come. The table is probed linearly.
pub struct Shard {
    width: usize,
    count: usize,
    words: Vec<u64>,
    /// A power of two of them.
    slots: Vec<u32>,
}

impl Shard {
    pub fn new(width: usize) -> Self {
        Self { width, count: 0, words: Vec::new(), slots: vec![0; 2 * GROUP] }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The states with these numbers, end to end.
    #[inline]
    pub fn states(&self, numbers: std::ops::Range<usize>) -> &[u64] {
        &self.words[numbers.start * self.width..numbers.end * self.width]
    }

    /// The first slot to try, and the bits of the hash that a slot keeps.
    #[inline]
    fn home(&self, state: &[u64]) -> (usize, u32) {
        let hash = mix(state);
        ((hash >> 32) as usize & (self.slots.len() - 1), hash as u32 & !NUMBER_MASK)
    }

    /// Adds those of the states, which lie end to end, that are new.
    pub fn take_in(&mut self, states: &[u64]) -> Result<(), Stop> {
        // Most states are one word, and the code for that width alone has no inner loops.
        if self.width == 1 { self.take_in_as(states, 1) } else { self.take_in_as(states, self.width) }
    }

    #[inline(always)]
    fn take_in_as(&mut self, states: &[u64], width: usize) -> Result<(), Stop> {
        for group in states.chunks(GROUP * width) {
            if 4 * (self.count + GROUP) > 3 * self.slots.len() {
                self.grow()?;
            }
            let (mut homes, mut touched) = ([(0, 0); GROUP], 0);
            for (home, state) in homes.iter_mut().zip(group.chunks_exact(width)) {
                *home = self.home(state);
                let slot = self.slots[home.0];
                let number = if slot & !NUMBER_MASK == home.1 { (slot & NUMBER_MASK).saturating_sub(1) } else { 0 };
                touched ^= self.words.get(number as usize * width).copied().unwrap_or(0);
            }
            black_box(touched);
            for (&(mut place, tag), state) in homes.iter().zip(group.chunks_exact(width)) {
                let is_same = |slot: u32| self.words[((slot & NUMBER_MASK) as usize - 1) * width..][..width] == *state;
                while self.slots[place] != 0 && !(self.slots[place] & !NUMBER_MASK == tag && is_same(self.slots[place]))
                {
                    place = (place + 1) & (self.slots.len() - 1);
                }
                if self.slots[place] == 0 {
                    self.count += 1;
                    self.slots[place] = tag | self.count as u32;
                    self.words.extend_from_slice(state);
                }
            }
        }
        Ok(())
    }

    fn grow(&mut self) -> Result<(), Stop> {
        let size = 2 * self.slots.len();
        if size > 1 << NUMBER_BITS {
            return Err(Stop::Capacity);
        }
        self.slots.clear();
        self.slots.resize(size, 0);
        for (state, number) in self.words.chunks_exact(self.width).zip(1..) {
            let (mut place, tag) = self.home(state);
            while self.slots[place] != 0 {
                place = (place + 1) & (size - 1);
            }
            self.slots[place] = tag | number;
        }
        Ok(())
    }
}
