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
/// A silent step to a dirty state of the same block, with that state's signature in place of a block.
const INERT: u64 = (NONE as u64) << 32;

/// The signatures of some states, but for their inert steps. Drafting them needs no other signature.
#[derive(Default)]
pub struct Drafts {
    items: Vec<u64>,
    /// The targets of the inert steps.
    inert: Vec<u32>,
    rows: Vec<Draft>,
    /// The block of each edge's target.
    blocks: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Draft {
    items_end: u32,
    inert_end: u32,
    hash: u32,
}

impl Drafts {
    pub fn fill(&mut self, states: &[u32], graph: &Graph, block_of: &[u32], dirty: Option<&FixedBitSet>) {
        let Self { items, inert, rows, blocks } = self;
        items.clear();
        inert.clear();
        rows.clear();
        // All the blocks are fetched before any is looked at, so that the cache misses overlap.
        blocks.clear();
        for run in states.chunk_by(|a, b| a + 1 == *b) {
            blocks.extend(
                graph.edges_of(run[0]..run[run.len() - 1] + 1).iter().map(|edge| block_of[edge.target as usize]),
            );
        }
        let mut blocks = blocks.iter();
        for &state in states {
            let (start, own) = (items.len(), block_of[state as usize]);
            // The edges are in the order of their labels, so the items seldom need sorting.
            let (mut least, mut is_sorted) = (0, true);
            for (edge, &target) in graph.edges(state).iter().zip(&mut blocks) {
                let item = u64::from(edge.label) << 32 | u64::from(target);
                if edge.label == SILENT && target == own && dirty.is_some_and(|dirty| dirty[edge.target as usize]) {
                    inert.push(edge.target);
                } else if item + 1 != least {
                    items.push(item);
                    (least, is_sorted) = (item + 1, is_sorted & (item >= least));
                }
            }
            if !is_sorted {
                sort_distinct_from(items, start);
            }
            items.push(OWN | u64::from(own));
            items.extend(graph.is_final(state).then_some(FINAL));
            rows.push(Draft {
                items_end: items.len() as u32,
                inert_end: inert.len() as u32,
                hash: hash(&items[start..]),
            });
        }
    }

    pub fn size(&self) -> usize {
        self.rows.len() + self.blocks.len()
    }
}

#[inline]
fn sort_distinct_from(items: &mut Vec<u64>, start: usize) {
    items[start..].sort_unstable();
    let mut end = start + 1;
    for index in start + 1..items.len() {
        items[end] = items[index];
        end += usize::from(items[end] != items[end - 1]);
    }
    items.truncate(end);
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
    hashes: Vec<u32>,
    resolved: Vec<u64>,
}

impl Signatures {
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.items.clear();
        self.index.clear();
        self.hashes.clear();
    }

    /// Gives each of the states its signature. Inert steps must lead to states that have theirs.
    pub fn take_in(&mut self, states: &[u32], drafts: &Drafts, block_of: &[u32], signature_of: &mut [u32]) {
        let mut before = Draft { items_end: 0, inert_end: 0, hash: 0 };
        for (states, rows) in states.chunks(GROUP).zip(drafts.rows.chunks(GROUP)) {
            let guessed = rows.iter().filter_map(|draft| self.pieces.get(self.index.guess(draft.hash) as usize));
            black_box(guessed.fold(0, |sum, piece| sum ^ self.items[piece.start]));
            for (&state, &draft) in states.iter().zip(rows) {
                let items = &drafts.items[before.items_end as usize..draft.items_end as usize];
                let signature = match &drafts.inert[before.inert_end as usize..draft.inert_end as usize] {
                    [] => self.intern(items, draft.hash, block_of[state as usize]),
                    inert => self.resolve(items, inert, signature_of),
                };
                self.pieces[signature as usize].size += 1;
                (signature_of[state as usize], before) = (signature, draft);
            }
        }
    }

    #[inline]
    fn resolve(&mut self, own: &[u64], inert: &[u32], signature_of: &[u32]) -> u32 {
        // A state that adds nothing to a successor in its block shares its signature. Only the newest can qualify.
        let signatures = || inert.iter().map(|target| signature_of[*target as usize]);
        let newest = signatures().fold(0, u32::max);
        let inherited = items_of(&self.pieces, &self.items, newest);
        let is_inherited = |item: &u64| inherited.binary_search(item).is_ok();
        let older = signatures().filter(|signature| *signature != newest);
        if own.iter().all(is_inherited) && older.clone().all(|older| is_inherited(&(INERT | u64::from(older)))) {
            return newest;
        }
        let mut items = std::mem::take(&mut self.resolved);
        own.clone_into(&mut items);
        items.extend(older.chain([newest]).map(|signature| INERT | u64::from(signature)));
        sort_distinct_from(&mut items, own.len());
        let signature = self.intern(&items, hash(&items), self.pieces[newest as usize].block);
        self.resolved = items;
        signature
    }

    #[inline]
    fn intern(&mut self, items: &[u64], hash: u32, block: u32) -> u32 {
        let (signature, is_new) = self.index.number(hash, |known| items_of(&self.pieces, &self.items, known) == items);
        self.hashes.extend(is_new.then_some(hash));
        self.index.make_room(|known| self.hashes[known as usize]);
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
