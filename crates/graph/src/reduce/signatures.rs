//! Blom and van de Pol's inductive signatures, which stay small on long silent paths.
//!
//! A signature is a sorted list of items, each a label above a block.

use std::hint::black_box;

use fixedbitset::FixedBitSet;
use twinproof_model::{Graph, SILENT};

use crate::NONE;
use crate::index::{GROUP, Index, hash};

/// These labels are no events. The first goes with the state's own block.
const OWN: u64 = (NONE as u64 - 2) << 32;
const FINAL: u64 = (NONE as u64 - 1) << 32;
/// A silent step to a dirty state of the same block, with that state, and later its signature, in place of a block.
const INERT: u64 = (NONE as u64) << 32;

/// The signatures of some states, but for their inert steps. Drafting them needs no other signature.
#[derive(Default)]
pub struct Drafts {
    items: Vec<u64>,
    /// For each state, where its items end, and their hash.
    rows: Vec<(usize, u32)>,
}

impl Drafts {
    pub fn fill(&mut self, states: &[u32], graph: &Graph, block_of: &[u32], inert: Option<&FixedBitSet>) {
        self.items.clear();
        self.rows.clear();
        // All the blocks are fetched before any is looked at, so that the cache misses overlap.
        black_box(
            states
                .iter()
                .flat_map(|state| graph.edges(*state))
                .fold(0, |sum, edge| sum ^ block_of[edge.target as usize]),
        );
        for &state in states {
            let (start, own) = (self.items.len(), block_of[state as usize]);
            self.items.extend(graph.edges(state).iter().map(|edge| {
                let target = block_of[edge.target as usize];
                match edge.label == SILENT && target == own && inert.is_some_and(|dirty| dirty[edge.target as usize]) {
                    true => INERT | u64::from(edge.target),
                    false => u64::from(edge.label) << 32 | u64::from(target),
                }
            }));
            self.items.push(OWN | u64::from(own));
            self.items.extend(graph.is_final(state).then_some(FINAL));
            sort_distinct_from(&mut self.items, start);
            self.rows.push((self.items.len(), hash(&self.items[start..])));
        }
    }

    pub fn size(&self) -> usize {
        self.items.len()
    }
}

#[inline]
fn sort_distinct_from(items: &mut Vec<u64>, start: usize) {
    if !items[start..].is_sorted_by(|a, b| a < b) {
        items[start..].sort_unstable();
        let mut end = start + 1;
        for index in start + 1..items.len() {
            items[end] = items[index];
            end += usize::from(items[end] != items[end - 1]);
        }
        items.truncate(end);
    }
}

/// The states that have one signature.
#[derive(Clone, Copy)]
pub struct Piece {
    pub block: u32,
    pub size: u32,
    /// Where its items are.
    start: usize,
}

/// The signatures of one round, numbered in the order of their first states.
#[derive(Default)]
pub struct Signatures {
    pub pieces: Vec<Piece>,
    items: Vec<u64>,
    index: Index,
    resolved: Vec<u64>,
}

impl Signatures {
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.items.clear();
        self.index.clear();
    }

    /// Gives each of the states its signature. Inert steps must lead to states that have theirs.
    pub fn take_in(&mut self, states: &[u32], drafts: &Drafts, block_of: &[u32], signature_of: &mut [u32]) {
        let mut start = 0;
        for (states, rows) in states.chunks(GROUP).zip(drafts.rows.chunks(GROUP)) {
            let guessed = rows.iter().filter_map(|(_, hash)| self.pieces.get(self.index.guess(*hash) as usize));
            black_box(guessed.fold(0, |sum, piece| sum ^ self.items[piece.start]));
            for (&state, &(end, hash)) in states.iter().zip(rows) {
                let (items, block) = (&drafts.items[std::mem::replace(&mut start, end)..end], block_of[state as usize]);
                let signature = match items.partition_point(|item| *item < INERT) {
                    own if own == items.len() => self.intern(items, hash, block),
                    own => self.resolve(items.split_at(own), block, signature_of),
                };
                self.pieces[signature as usize].size += 1;
                signature_of[state as usize] = signature;
            }
        }
    }

    fn resolve(&mut self, (own, inert): (&[u64], &[u64]), block: u32, signature_of: &[u32]) -> u32 {
        let mut items = std::mem::take(&mut self.resolved);
        own.clone_into(&mut items);
        items.extend(inert.iter().map(|item| INERT | u64::from(signature_of[*item as u32 as usize])));
        sort_distinct_from(&mut items, own.len());
        // A state that adds nothing to a successor in its block shares its signature. Only the newest can qualify.
        let (&newest, others) = items.split_last().expect("there is an inert step");
        let inherited = items_of(&self.pieces, &self.items, newest as u32);
        let adds_nothing = others.iter().all(|item| inherited.binary_search(item).is_ok());
        let signature = if adds_nothing { newest as u32 } else { self.intern(&items, hash(&items), block) };
        self.resolved = items;
        signature
    }

    #[inline]
    fn intern(&mut self, items: &[u64], hash: u32, block: u32) -> u32 {
        let (signature, is_new) = self.index.number(hash, |known| items_of(&self.pieces, &self.items, known) == items);
        if is_new {
            self.pieces.push(Piece { block, size: 0, start: self.items.len() });
            self.items.extend_from_slice(items);
        }
        signature
    }
}

#[inline]
fn items_of<'a>(pieces: &[Piece], items: &'a [u64], signature: u32) -> &'a [u64] {
    &items[pieces[signature as usize].start..pieces.get(signature as usize + 1).map_or(items.len(), |next| next.start)]
}
