//! Interned states of a fixed number of words.

use std::hint::black_box;

use twinproof_budget::{Budget, Stop};
use twinproof_model::MAX_INDEX;

use crate::index::{GROUP, Index, hash};

/// So many words of states are taken in between two looks at the budget.
const WORDS_PER_CHECK: usize = 1 << 18;

/// Numbers states from 0 in the order in which they first come.
#[derive(Clone)]
pub struct StateTable {
    width: usize,
    words: Vec<u64>,
    index: Index,
}

impl StateTable {
    pub fn new(width: usize) -> Self {
        Self { width, words: Vec::new(), index: Index::default() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn count(&self) -> usize {
        self.index.count()
    }

    #[inline]
    pub fn get(&self, number: u32) -> &[u64] {
        &self.words[number as usize * self.width..][..self.width]
    }

    /// The states with these numbers, end to end.
    pub fn range(&self, numbers: std::ops::Range<usize>) -> &[u64] {
        &self.words[numbers.start * self.width..numbers.end * self.width]
    }

    /// The number of a state, and whether it is new.
    #[inline]
    pub fn intern(&mut self, state: &[u64]) -> Result<(u32, bool), Stop> {
        self.intern_hashed(state, hash(state))
    }

    #[inline(always)]
    fn intern_hashed(&mut self, state: &[u64], hash: u32) -> Result<(u32, bool), Stop> {
        if self.count() >= MAX_INDEX {
            return Err(Stop::Capacity);
        }
        let is_same = |number| self.words[number as usize * state.len()..].iter().zip(state).all(|(a, b)| a == b);
        let (number, is_new) = self.index.number(hash, is_same);
        if is_new {
            self.words.extend_from_slice(state);
            self.index
                .make_room(|number| crate::index::hash(&self.words[number as usize * state.len()..][..state.len()]));
        }
        Ok((number, is_new))
    }

    /// Gives `numbers` those of many states, which lie end to end. In a large table that is several times as fast.
    pub fn intern_all(&mut self, states: &[u64], numbers: &mut Vec<u32>) -> Result<(), Stop> {
        numbers.clear();
        self.intern_more(states, numbers)
    }

    /// The same for any number of them: a single state can have more successors than there is memory.
    pub fn intern_within(&mut self, states: &[u64], numbers: &mut Vec<u32>, budget: &Budget) -> Result<(), Stop> {
        numbers.clear();
        let batch = WORDS_PER_CHECK.next_multiple_of(self.width);
        for states in states.chunks(batch) {
            if states.len() == batch {
                budget.status()?;
            }
            self.intern_more(states, numbers)?;
        }
        Ok(())
    }

    fn intern_more(&mut self, states: &[u64], numbers: &mut Vec<u32>) -> Result<(), Stop> {
        // Most states are one word, and the code for that width alone has no inner loops.
        if self.width == 1 { self.intern_as(states, 1, numbers) } else { self.intern_as(states, self.width, numbers) }
    }

    #[inline(always)]
    fn intern_as(&mut self, states: &[u64], width: usize, numbers: &mut Vec<u32>) -> Result<(), Stop> {
        for group in states.chunks(GROUP * width) {
            let (mut hashes, mut touched) = ([0; GROUP], 0);
            for (own, state) in hashes.iter_mut().zip(group.chunks_exact(width)) {
                *own = hash(state);
                touched ^= self.words.get(self.index.guess(*own) as usize * width).copied().unwrap_or(0);
            }
            black_box(touched);
            for (hash, state) in hashes.iter().zip(group.chunks_exact(width)) {
                numbers.push(self.intern_hashed(state, *hash)?.0);
            }
        }
        Ok(())
    }

    /// Costs time in proportion to the contents, even if the table was once far larger.
    pub fn clear(&mut self) {
        self.index.clear();
        self.words.clear();
    }
}
