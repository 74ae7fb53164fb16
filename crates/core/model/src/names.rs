//! The names of an automaton's states. There can be millions, so they lie end to end, and a short one is its own key.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// A short name below its length, or the hash of a longer one below [`LONG`].
type Key = [u32; 3];

const SHORT_BYTES: usize = 11;
const LONG: u32 = u32::MAX;

#[inline]
fn key(name: &str) -> Key {
    let word = match name.len() {
        length @ ..=SHORT_BYTES => {
            name.bytes().fold(0, |word, byte| word << 8 | u128::from(byte)) | (length as u128) << 88
        }
        _ => u128::from(FxBuildHasher.hash_one(name)) | u128::from(LONG) << 64,
    };
    [0, 32, 64].map(|shift| (word >> shift) as u32)
}

#[inline]
fn hash([low, middle, high]: Key) -> u64 {
    FxBuildHasher.hash_one((u64::from(middle) << 32 | u64::from(low), high))
}

/// Distinct names, numbered from 0 in the order in which they first come.
#[derive(Clone, Debug, Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
    numbers: HashTable<(Key, u32)>,
}

impl Names {
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, number: u32) -> &str {
        let start = (number as usize).checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[number as usize]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.count() as u32).map(|number| self.get(number))
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        let key = key(name);
        let is_same = |(own, number): &(Key, u32)| *own == key && (key[2] != LONG || self.get(*number) == name);
        self.numbers.find(hash(key), is_same).map(|(_, number)| *number)
    }

    #[inline]
    pub fn intern(&mut self, name: &str) -> u32 {
        self.find(name).unwrap_or_else(|| {
            let entry = (key(name), self.count() as u32);
            self.text.push_str(name);
            self.ends.push(self.text.len());
            self.numbers.insert_unique(hash(entry.0), entry, |(key, _)| hash(*key)).get().1
        })
    }
}

impl<S: AsRef<str>> FromIterator<S> for Names {
    fn from_iter<I: IntoIterator<Item = S>>(all: I) -> Self {
        let mut names = Self::default();
        all.into_iter().for_each(|name| _ = names.intern(name.as_ref()));
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_every_length_keep_their_numbers() {
        let all: Vec<String> = (0..30).flat_map(|length| ["\0", "é"].map(|end| "a".repeat(length) + end)).collect();
        let names: Names = all.iter().chain(&all).collect();
        assert_eq!(names.iter().collect::<Vec<_>>(), all);
        assert!((0..).zip(&all).all(|(number, name)| names.find(name) == Some(number)));
        assert_eq!([names.find(""), names.find("a"), names.find(&"a".repeat(20))], [None; 3]);
    }
}
