//! A hash table of numbers whose keys are kept elsewhere. It is probed linearly, so that a batch of look-ups can first
//! touch its slots in a loop without branches, where the cache misses overlap.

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
    /// Each is 0, or a hash above its number plus one.
    slots: Vec<u64>,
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
    slots / 8 * 5
}

/// How many they can hold at a pinch.
fn crowded(slots: usize) -> usize {
    slots / 8 * 7
}

impl Index {
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The slots are in the order of their hashes, so growing copies them in one sweep.
    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// The number that a key with this hash probably has, or else 0.
    #[inline]
    pub fn guess(&self, hash: u32) -> u32 {
        let slot = self.slots[self.home(hash)];
        std::hint::select_unpredictable((slot >> 32) as u32 == hash, (slot as u32).saturating_sub(1), 0)
    }

    /// The number of a key, and whether it is new.
    #[inline]
    pub fn number(&mut self, hash: u32, is_same: impl Fn(u32) -> bool) -> (u32, bool) {
        let mut place = self.home(hash);
        while let slot @ 1.. = self.slots[place] {
            if (slot >> 32) as u32 == hash && is_same(slot as u32 - 1) {
                return (slot as u32 - 1, false);
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
        self.count += 1;
        self.slots[place] = u64::from(hash) << 32 | u64::from(self.count);
        if self.count() > self.most {
            self.grow();
        }
        (self.count - 1, true)
    }

    #[cold]
    fn grow(&mut self) {
        let size = 2 * self.slots.len();
        // Without room the budget has ended, and the slots that are left will do until that is noticed.
        if self.most < crowded(self.slots.len()) && !make_room(size * size_of::<u64>()) {
            self.most = crowded(self.slots.len());
            return;
        }
        self.most = comfortable(size);
        for slot in std::mem::replace(&mut self.slots, vec![0; size]).into_iter().filter(|slot| *slot != 0) {
            let mut place = self.home((slot >> 32) as u32);
            while self.slots[place] != 0 {
                place = (place + 1) & (size - 1);
            }
            self.slots[place] = slot;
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
