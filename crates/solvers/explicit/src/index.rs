//! A hash table of numbers whose keys are kept elsewhere. It is probed linearly, so that a batch of look-ups can first
//! touch its slots in a loop without branches, where the cache misses overlap.

use std::hint::black_box;

use twinproof_budget::make_room;

const LEAST_SLOTS: usize = 16;

/// How many look-ups have their misses overlapped.
pub const GROUP: usize = 32;

/// All its bits depend on all of theirs, the high ones most evenly.
#[inline]
pub fn mix(words: &[u64]) -> u64 {
    let mixed = |hash: u64, word: &u64| {
        let product = u128::from(hash ^ word) * 0xd6e8_feb8_6659_fd93;
        product as u64 ^ (product >> 64) as u64
    };
    words.iter().fold(0x243f_6a88_85a3_08d3, mixed).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[inline]
pub fn hash(words: &[u64]) -> u32 {
    (mix(words) >> 32) as u32
}

/// Numbers keys from 0 in the order in which they first come.
#[derive(Clone)]
pub struct Index {
    /// Each is 0, or a number plus one, below the bits of its hash that do not choose its home.
    slots: Vec<u32>,
    count: u32,
    /// It grows past this count.
    most: usize,
}

impl Default for Index {
    fn default() -> Self {
        Self { slots: vec![0; LEAST_SLOTS], count: 0, most: comfortable(LEAST_SLOTS) }
    }
}

/// How many keys so many slots hold with short probes.
fn comfortable(slots: usize) -> usize {
    slots / 16 * 11
}

/// How many they can hold at a pinch.
fn crowded(slots: usize) -> usize {
    slots / 8 * 7
}

impl Index {
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The first slot to try, and what a slot keeps of the hash.
    #[inline]
    fn home(&self, hash: u32) -> (usize, u32) {
        let spread = u64::from(hash) * self.slots.len() as u64;
        ((spread >> 32) as usize, spread as u32)
    }

    /// The number in a slot that is not empty and has this part of a hash.
    #[inline]
    fn matching(&self, slot: u32, kept: u32) -> Option<u32> {
        let number = (slot ^ kept).wrapping_sub(1);
        ((number as usize) < self.slots.len() - 1).then_some(number)
    }

    /// The number that a key with this hash probably has, or else 0.
    #[inline]
    pub fn guess(&self, hash: u32) -> u32 {
        let (place, kept) = self.home(hash);
        let number = self.matching(self.slots[place], kept);
        std::hint::select_unpredictable(number.is_some(), (self.slots[place] ^ kept).wrapping_sub(1), 0)
    }

    /// The number of a key, and whether it is new. After a new one, [`Self::make_room`] must be called.
    #[inline]
    pub fn number(&mut self, hash: u32, is_same: impl Fn(u32) -> bool) -> (u32, bool) {
        let (mut place, kept) = self.home(hash);
        while let slot @ 1.. = self.slots[place] {
            if let Some(number) = self.matching(slot, kept).filter(|number| is_same(*number)) {
                return (number, false);
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
        self.count += 1;
        self.slots[place] = kept | self.count;
        (self.count - 1, true)
    }

    /// Grows if it is full, given the hash of each key by its number.
    #[inline]
    pub fn make_room(&mut self, hash_of: impl Fn(u32) -> u32) {
        if self.count() > self.most {
            self.grow(hash_of);
        }
    }

    #[cold]
    fn grow(&mut self, hash_of: impl Fn(u32) -> u32) {
        let size = 2 * self.slots.len();
        // Without room the budget has ended, and the slots that are left will do until that is noticed.
        if self.most < crowded(self.slots.len()) && !make_room(self.slots.len() * size_of::<u32>()) {
            self.most = crowded(self.slots.len());
            return;
        } else if size > 1 << 32 {
            self.most = usize::MAX;
            return;
        }
        self.most = comfortable(size);
        self.slots.clear();
        self.slots.resize(size, 0);
        for first in (0..self.count).step_by(GROUP) {
            let numbers = first..self.count.min(first.saturating_add(GROUP as u32));
            let mut homes = [(0, 0); GROUP];
            homes.iter_mut().zip(numbers.clone()).for_each(|(home, number)| *home = self.home(hash_of(number)));
            black_box(homes.iter().fold(0, |touched, (place, _)| touched ^ self.slots[*place]));
            for ((mut place, kept), number) in homes.into_iter().zip(numbers) {
                while self.slots[place] != 0 {
                    place = (place + 1) & (size - 1);
                }
                self.slots[place] = kept | (number + 1);
            }
        }
    }

    /// Costs time in proportion to the contents, even if the table was once far larger.
    #[inline]
    pub fn clear(&mut self) {
        if self.count > 0 {
            self.slots.truncate((4 * self.count()).next_power_of_two().max(LEAST_SLOTS));
            self.slots.fill(0);
            self.count = 0;
            self.most = comfortable(self.slots.len());
        }
    }
}
