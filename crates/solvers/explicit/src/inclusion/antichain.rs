//! The pairs that a search has admitted, indexed to answer one question fast: does one of them subsume this new pair?
//!
//! The pairs of a left state are a linked list while they are few, and then a set-trie after Savnik: a child holds sets
//! that all contain its key, so a query skips the children whose key it lacks. Pairs are never taken out. The search
//! meets small sets first, so few would be.

use crate::{Bitmap, NONE, SetId, Subsets, entry};
use rustc_hash::FxHashMap;

const LONGEST_LIST: u32 = 8;
const LARGEST_BUCKET: usize = 48;
/// Marks the head of a left state as a trie node and not a pair.
const TRIE: u32 = 1 << 31;

/// A left state, with the set of right states after the same word.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub state: u32,
    pub set: SetId,
    /// How many letters of the word count against the allowance.
    pub spent: u32,
    /// The pair before it, and the letter between them.
    pub parent: u32,
    pub letter: u32,
}

/// A pair in a trie, with one word of its set, which refutes most candidates without a look at the others.
#[derive(Clone, Copy)]
struct Probe {
    pair: u32,
    index: u32,
    bits: u64,
}

#[derive(Default)]
struct Node {
    bucket: Vec<Probe>,
    /// Keys, each with its child.
    children: Vec<(u32, u32)>,
}

#[derive(Default)]
pub struct Antichain {
    pub pairs: Vec<Pair>,
    /// For each pair in a list, the one before it.
    earlier: Vec<u32>,
    heads: Vec<u32>,
    nodes: Vec<Node>,
    child_by_key: FxHashMap<(u32, u32), u32>,
    /// The set that `bitmap` holds.
    loaded: Option<SetId>,
    bitmap: Bitmap,
    pending: Vec<u32>,
    counts: Vec<u32>,
    pub work: u64,
}

impl Antichain {
    /// A quick and partial test: whether the newest pair of the state has this very set.
    #[inline]
    pub fn has_just_admitted(&self, pair: &Pair) -> bool {
        let newest = self.heads.get(pair.state as usize).and_then(|head| self.pairs.get(*head as usize));
        newest.is_some_and(|newest| newest.set == pair.set && newest.spent <= pair.spent)
    }

    /// A pair of the same state, with a subset of the set and no more spent.
    #[inline]
    pub fn subsuming(&mut self, pair: &Pair, subsets: &Subsets) -> Option<u32> {
        let mut next = self.heads.get(pair.state as usize).copied().unwrap_or(NONE);
        if next != NONE && next >= TRIE {
            return self.subsuming_in_trie(next - TRIE, pair, subsets);
        }
        while next != NONE && !self.subsumes(next, pair, subsets) {
            next = self.earlier[next as usize];
        }
        (next != NONE).then_some(next)
    }

    #[inline]
    fn subsumes(&mut self, old: u32, pair: &Pair, subsets: &Subsets) -> bool {
        let old = self.pairs[old as usize];
        self.work += 2;
        if old.spent > pair.spent || old.set == pair.set || subsets.size(old.set) >= subsets.size(pair.set) {
            return old.spent <= pair.spent && old.set == pair.set;
        }
        self.load(pair.set, subsets);
        subsets.chunks(old.set).all(|(index, bits)| {
            self.work += 1;
            bits & !self.bitmap.word(index) == 0
        })
    }

    #[inline]
    fn load(&mut self, set: SetId, subsets: &Subsets) {
        if self.loaded.replace(set) != Some(set) {
            subsets.load(set, &mut self.bitmap);
            self.work += subsets.chunks(set).len() as u64;
        }
    }

    fn subsuming_in_trie(&mut self, root: u32, pair: &Pair, subsets: &Subsets) -> Option<u32> {
        self.load(pair.set, subsets);
        self.pending.clear();
        self.pending.push(root);
        while let Some(node) = self.pending.pop() {
            let probes = self.nodes[node as usize].bucket.len();
            self.work += 4 + probes as u64 / 2;
            let mut rest = 0;
            while let Some(found) =
                self.nodes[node as usize].bucket[rest..].iter().position(|p| p.bits & !self.bitmap.word(p.index) == 0)
            {
                let candidate = self.nodes[node as usize].bucket[rest + found].pair;
                if self.subsumes(candidate, pair, subsets) {
                    return Some(candidate);
                }
                rest += found + 1;
            }
            self.queue_children(node, pair.set, subsets);
        }
        None
    }

    /// Adds to `pending` the children whose key is in the loaded set.
    #[inline]
    fn queue_children(&mut self, node: u32, set: SetId, subsets: &Subsets) {
        let children = &self.nodes[node as usize].children;
        let lookups = 8 * subsets.size(set) as usize;
        self.work += children.len().min(lookups) as u64;
        if children.len() <= lookups {
            self.pending.extend(children.iter().filter(|(key, _)| self.bitmap.contains(*key)).map(|(_, child)| child));
        } else {
            self.pending.extend(subsets.members(set).filter_map(|key| self.child_by_key.get(&(node, key))));
        }
    }

    pub fn admit(&mut self, pair: Pair, subsets: &Subsets) {
        let number = self.pairs.len() as u32;
        let head = *entry(&mut self.heads, pair.state, NONE);
        self.pairs.push(pair);
        self.work += 4;
        if head != NONE && head >= TRIE {
            self.earlier.push(NONE);
            return self.admit_to_trie(head - TRIE, number, subsets);
        }
        self.earlier.push(head);
        self.heads[pair.state as usize] = number;
        let list =
            || std::iter::successors(Some(number), |pair| Some(self.earlier[*pair as usize]).filter(|p| *p != NONE));
        if list().count() as u32 > LONGEST_LIST {
            let bucket = list().map(|pair| self.probe(pair, subsets)).collect();
            self.heads[pair.state as usize] = TRIE + self.nodes.len() as u32;
            self.nodes.push(Node { bucket, children: Vec::new() });
        }
    }

    /// The fullest of a few words from a place that differs from pair to pair, since sets often share a stretch.
    fn probe(&self, pair: u32, subsets: &Subsets) -> Probe {
        let chunks = subsets.chunks(self.pairs[pair as usize].set);
        let skipped = pair as usize % chunks.len().saturating_sub(3).max(1);
        let (index, bits) = chunks.skip(skipped).take(4).max_by_key(|(_, bits)| bits.count_ones()).unwrap_or((0, 0));
        Probe { pair, index, bits }
    }

    fn admit_to_trie(&mut self, mut node: u32, pair: u32, subsets: &Subsets) {
        let set = self.pairs[pair as usize].set;
        self.load(set, subsets);
        loop {
            self.pending.clear();
            self.queue_children(node, set, subsets);
            let Some(child) = self.pending.first() else { break };
            node = *child;
        }
        let probe = self.probe(pair, subsets);
        let bucket = &mut self.nodes[node as usize].bucket;
        bucket.push(probe);
        if bucket.len().is_multiple_of(LARGEST_BUCKET) && (bucket.len() / LARGEST_BUCKET).is_power_of_two() {
            self.split(node, subsets);
        }
    }

    /// Moves half of a bucket to new children, under the keys that divide it most evenly.
    fn split(&mut self, node: u32, subsets: &Subsets) {
        let mut bucket = std::mem::take(&mut self.nodes[node as usize].bucket);
        let total = bucket.len() as u32;
        let mut keys = Vec::new();
        for member in bucket.iter().flat_map(|probe| subsets.members(self.pairs[probe.pair as usize].set)) {
            let count = entry(&mut self.counts, member, 0);
            keys.extend((*count == 0).then_some((0, member)));
            *count += 1;
            self.work += 1;
        }
        keys.iter_mut().for_each(|(count, key)| *count = std::mem::take(&mut self.counts[*key as usize]));
        keys.retain(|(count, _)| *count < total);
        let evenness = |(count, key): &(u32, u32)| ((2 * count).abs_diff(total), *key);
        if keys.len() > 4 * LARGEST_BUCKET {
            keys.select_nth_unstable_by_key(4 * LARGEST_BUCKET, evenness);
            keys.truncate(4 * LARGEST_BUCKET);
        }
        keys.sort_unstable_by_key(evenness);
        for (_, key) in keys {
            let has_key = |probe: &mut Probe| subsets.contains(self.pairs[probe.pair as usize].set, key);
            let moved: Vec<Probe> = bucket.extract_if(.., has_key).collect();
            if !moved.is_empty() {
                let child = self.nodes.len() as u32;
                self.nodes.push(Node { bucket: moved, children: Vec::new() });
                self.nodes[node as usize].children.push((key, child));
                self.child_by_key.insert((node, key), child);
            }
            if 3 * bucket.len() <= 2 * total as usize {
                break;
            }
        }
        self.nodes[node as usize].bucket = bucket;
    }
}
