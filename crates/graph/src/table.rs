//! Interned states of a fixed number of words.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;
use twinproof_budget::Stop;
use twinproof_model::MAX_INDEX;

/// Numbers states from 0 in the order in which they first come.
pub struct StateTable {
    width: usize,
    words: Vec<u64>,
    index: HashTable<u32>,
}

#[inline]
fn hash(state: &[u64]) -> u64 {
    FxBuildHasher.hash_one(state)
}

impl StateTable {
    pub fn new(width: usize) -> Self {
        Self { width, words: Vec::new(), index: HashTable::new() }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn count(&self) -> usize {
        self.index.len()
    }

    #[inline]
    pub fn get(&self, number: u32) -> &[u64] {
        &self.words[number as usize * self.width..][..self.width]
    }

    /// The number of a state, and whether it is new.
    #[inline]
    pub fn intern(&mut self, state: &[u64]) -> Result<(u32, bool), Stop> {
        let (count, words) = (self.index.len(), &self.words);
        let stored = |number: &u32| &words[*number as usize * self.width..][..self.width];
        let is_same = |number: &u32| stored(number).iter().zip(state).all(|(a, b)| a == b);
        match self.index.entry(hash(state), is_same, |number| hash(stored(number))) {
            Entry::Occupied(found) => Ok((*found.get(), false)),
            Entry::Vacant(_) if count >= MAX_INDEX => Err(Stop::Capacity),
            Entry::Vacant(free) => {
                free.insert(count as u32);
                self.words.extend_from_slice(state);
                Ok((count as u32, true))
            }
        }
    }

    /// Costs time in proportion to the contents, even if the table was once far larger.
    pub fn clear(&mut self) {
        if self.index.capacity() > 64 + 8 * self.index.len() {
            self.index = HashTable::new();
        }
        self.index.clear();
        self.words.clear();
    }
}
