//! Minimisation modulo strong or branching bisimilarity, by signature refinement.
//!
//! Signatures are Blom and van de Pol's inductive ones, which stay small on long silent paths. As in Jacobs and
//! Wißmann's algorithm, a round signs only the states whose successors moved, and the largest piece of a block keeps its
//! number, so long chains cost no more than wide graphs.

#[cfg(test)]
mod tests;

use std::hash::BuildHasher;

use fixedbitset::FixedBitSet;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Graph, GraphBuilder, SILENT};

use crate::{NONE, strong_components};

/// Refinement is given up after so many visits of each edge, which only graphs with huge fan-out reach.
const MOST_PASSES: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    /// The silent label is one like any other.
    Strong,
    /// Keeps the traces, and those that end in a final state. It does not keep silent divergence.
    Branching,
}

pub struct Quotient {
    pub graph: Graph,
    /// For each state of the original, its state in the quotient.
    pub classes: Vec<u32>,
    /// For each state of the original, a rank that no silent step raises. Empty for strong bisimilarity.
    pub silent_rank: Vec<u32>,
}

/// Merges equivalent states. With `thorough` all of them, and otherwise perhaps only those on silent cycles.
pub fn reduce(graph: &Graph, equivalence: Equivalence, thorough: bool, budget: &Budget) -> Result<Quotient, Stop> {
    let branching = equivalence == Equivalence::Branching && graph.has_silent_edges();
    let most_work = if thorough { u64::MAX } else { MOST_PASSES * (graph.edge_count() + graph.state_count()) as u64 };
    if !branching {
        let blocks = Refiner::new(graph, false).run(most_work, budget)?;
        let (classes, count) = blocks.unwrap_or_else(|| (graph.states().collect(), graph.state_count()));
        return Ok(Quotient {
            graph: merge(graph, &classes, count, false, true, budget)?,
            classes,
            silent_rank: Vec::new(),
        });
    }
    let (silent_rank, count) = strong_components(graph.state_count(), |state| graph.edges_on(state, SILENT), budget)?;
    let acyclic = merge(graph, &silent_rank, count, true, false, budget)?;
    Ok(match Refiner::new(&acyclic, true).run(most_work, budget)? {
        Some((blocks, count)) => {
            let classes = silent_rank.iter().map(|component| blocks[*component as usize]).collect();
            Quotient { graph: merge(&acyclic, &blocks, count, true, true, budget)?, classes, silent_rank }
        }
        None => Quotient { graph: acyclic, classes: silent_rank.clone(), silent_rank },
    })
}

/// The graph of the classes. If they are `stable`, the first state of each shows all that the class can do.
fn merge(
    graph: &Graph,
    classes: &[u32],
    count: usize,
    drop_inert: bool,
    stable: bool,
    budget: &Budget,
) -> Result<Graph, Stop> {
    let (mut first, mut next) = (vec![NONE; count], vec![NONE; if stable { 0 } else { classes.len() }]);
    for state in graph.states().rev() {
        let later = std::mem::replace(&mut first[classes[state as usize] as usize], state);
        next.get_mut(state as usize).into_iter().for_each(|next| *next = later);
    }
    let mut builder = GraphBuilder::default();
    for (class, &member) in (0..).zip(&first) {
        budget.check()?;
        let (mut member, mut is_final) = (member, false);
        while member != NONE {
            is_final |= graph.is_final(member);
            for edge in graph.edges(member) {
                let target = classes[edge.target as usize];
                if !(drop_inert && edge.label == SILENT && target == class) {
                    builder.push(edge.label, target);
                }
            }
            member = next.get(member as usize).copied().unwrap_or(NONE);
        }
        builder.close_state(is_final)?;
    }
    Ok(builder.finish(graph.initial.iter().map(|state| classes[*state as usize]).collect()))
}

/// An item of a signature is a label and a block. These labels are no events.
const FINAL: u64 = (NONE as u64 - 1) << 32;
/// A silent step within the block, with the signature that it leads to in place of a block.
const INERT: u64 = (NONE as u64) << 32;

/// The signatures of one block in one round.
#[derive(Default)]
struct Signatures {
    items: Vec<u64>,
    /// The end of each in `items`, and its hash.
    ends: Vec<(usize, u64)>,
    table: HashTable<u32>,
}

impl Signatures {
    fn clear(&mut self) {
        if self.table.capacity() > 64 + 8 * self.table.len() {
            self.table = HashTable::new();
        }
        self.table.clear();
        self.items.clear();
        self.ends.clear();
    }

    #[inline]
    fn get(&self, signature: u32) -> &[u64] {
        let start = (signature as usize).checked_sub(1).map_or(0, |before| self.ends[before].0);
        &self.items[start..self.ends[signature as usize].0]
    }

    #[inline]
    fn intern(&mut self, items: &[u64]) -> u32 {
        let hash = FxBuildHasher.hash_one(items);
        if let Some(known) = self.table.find(hash, |signature| self.get(*signature) == items) {
            return *known;
        }
        self.items.extend_from_slice(items);
        self.ends.push((self.items.len(), hash));
        let signature = self.ends.len() as u32 - 1;
        self.table.insert_unique(hash, signature, |signature| self.ends[*signature as usize].1);
        signature
    }
}

/// A block is a range of `Refiner::order`. Its first `dirty` states need a new signature.
#[derive(Clone, Copy)]
struct Block {
    start: u32,
    end: u32,
    dirty: u32,
}

/// With `branching`, silent edges must lead to lesser states.
struct Refiner<'a> {
    graph: &'a Graph,
    branching: bool,
    /// The sources of the edges into each state, those of silent edges first.
    sources: Vec<u32>,
    /// For each state, where its silent sources start and where the others do.
    source_starts: Vec<u32>,
    block_of: Vec<u32>,
    order: Vec<u32>,
    position: Vec<u32>,
    is_dirty: FixedBitSet,
    blocks: Vec<Block>,
    dirty_blocks: std::collections::VecDeque<u32>,
    signature_of: Vec<u32>,
    signatures: Signatures,
    items: Vec<u64>,
    members: Vec<u32>,
    pieces: Vec<u32>,
    work: u64,
}

impl<'a> Refiner<'a> {
    fn new(graph: &'a Graph, branching: bool) -> Self {
        let states = graph.state_count();
        let row = |edge: twinproof_model::Edge| 2 * edge.target as usize + usize::from(edge.label != SILENT);
        let mut source_starts = vec![0u32; 2 * states + 2];
        graph.transitions().for_each(|(_, edge)| source_starts[row(edge) + 2] += 1);
        (2..source_starts.len()).for_each(|index| source_starts[index] += source_starts[index - 1]);
        let mut sources = vec![0; graph.edge_count()];
        graph.transitions().for_each(|(source, edge)| {
            let next = &mut source_starts[row(edge) + 1];
            sources[*next as usize] = source;
            *next += 1;
        });
        let mut is_dirty = FixedBitSet::with_capacity(states);
        is_dirty.insert_range(..);
        Self {
            graph,
            branching,
            sources,
            source_starts,
            block_of: vec![0; states],
            order: graph.states().collect(),
            position: graph.states().collect(),
            is_dirty,
            blocks: vec![Block { start: 0, end: states as u32, dirty: states as u32 }],
            dirty_blocks: (states > 0).then_some(0).into_iter().collect(),
            signature_of: vec![0; states],
            signatures: Signatures::default(),
            items: Vec::new(),
            members: Vec::new(),
            pieces: Vec::new(),
            work: 0,
        }
    }

    /// The class of each state, numbered in the order of their first states, and how many there are.
    fn run(mut self, most_work: u64, budget: &Budget) -> Result<Option<(Vec<u32>, usize)>, Stop> {
        while let Some(block) = self.dirty_blocks.pop_front() {
            self.split(block, budget)?;
            if self.work > most_work {
                return Ok(None);
            }
        }
        let (mut numbers, mut count) = (vec![NONE; self.blocks.len()], 0);
        for block in &mut self.block_of {
            if numbers[*block as usize] == NONE {
                numbers[*block as usize] = count;
                count += 1;
            }
            *block = numbers[*block as usize];
        }
        Ok(Some((self.block_of, count as usize)))
    }

    #[inline]
    fn mark(&mut self, state: u32) {
        if self.is_dirty.put(state as usize) {
            return;
        }
        let number = self.block_of[state as usize];
        let block = &mut self.blocks[number as usize];
        // A block of one state cannot split, so that state stays marked and is never looked at again.
        if block.end - block.start == 1 {
            return;
        }
        if block.dirty == 0 {
            self.dirty_blocks.push_back(number);
        }
        let (from, to) = (self.position[state as usize], block.start + block.dirty);
        block.dirty += 1;
        let displaced = std::mem::replace(&mut self.order[to as usize], state);
        self.order[from as usize] = displaced;
        self.position[displaced as usize] = from;
        self.position[state as usize] = to;
    }

    /// Splits a block by the signatures of its dirty states, none of which is equivalent to a clean one.
    fn split(&mut self, number: u32, budget: &Budget) -> Result<(), Stop> {
        if self.branching {
            self.mark_inert_sources(number);
        }
        let Block { start, end, dirty } = self.blocks[number as usize];
        let mut members = std::mem::take(&mut self.members);
        self.order[start as usize..(start + dirty) as usize].clone_into(&mut members);
        members.sort_unstable();
        self.signatures.clear();
        for &state in &members {
            budget.check()?;
            self.signature_of[state as usize] = self.sign(state, number);
        }
        members.iter().for_each(|state| self.is_dirty.remove(*state as usize));

        // Lay the pieces out in the order of their signatures, with the clean states last.
        let mut pieces = std::mem::take(&mut self.pieces);
        pieces.clear();
        pieces.resize(self.signatures.ends.len() + 2, 0);
        members.iter().for_each(|state| pieces[self.signature_of[*state as usize] as usize + 2] += 1);
        pieces[..2].fill(start);
        (2..pieces.len()).for_each(|index| pieces[index] += pieces[index - 1]);
        for &state in &members {
            let next = &mut pieces[self.signature_of[state as usize] as usize + 1];
            (self.order[*next as usize], self.position[state as usize]) = (state, *next);
            *next += 1;
        }
        *pieces.last_mut().expect("there are two bounds or more") = end;

        let largest = pieces.windows(2).max_by_key(|piece| piece[1] - piece[0]).map_or(start, |piece| piece[0]);
        members.clear();
        for piece in pieces.windows(2).filter(|piece| piece[0] < piece[1]) {
            let block = Block { start: piece[0], end: piece[1], dirty: 0 };
            if block.start == largest {
                self.blocks[number as usize] = block;
                continue;
            }
            let moved = &self.order[block.start as usize..block.end as usize];
            moved.iter().for_each(|state| self.block_of[*state as usize] = self.blocks.len() as u32);
            members.extend(moved);
            self.blocks.push(block);
        }
        for &state in &members {
            self.announce_move(state, number);
        }
        (self.members, self.pieces) = (members, pieces);
        Ok(())
    }

    fn mark_inert_sources(&mut self, number: u32) {
        let mut done = 0;
        while let Some(&Block { start, .. }) =
            self.blocks.get(number as usize).filter(|b| done < b.dirty && b.dirty < b.end - b.start)
        {
            let state = self.order[(start + done) as usize] as usize;
            for index in self.source_starts[2 * state]..self.source_starts[2 * state + 1] {
                let source = self.sources[index as usize];
                if self.block_of[source as usize] == number {
                    self.mark(source);
                }
            }
            done += 1;
        }
    }

    /// Marks the states whose signatures change because `state` left the block `old`.
    fn announce_move(&mut self, state: u32, old: u32) {
        let [first, audible, end] = [0, 1, 2].map(|offset| self.source_starts[2 * state as usize + offset]);
        for index in first..end {
            let source = self.sources[index as usize];
            let is_inert =
                self.branching && index < audible && self.block_of[source as usize] == self.block_of[state as usize];
            if !is_inert {
                self.mark(source);
            }
        }
        self.work += u64::from(end - first);
        if self.branching
            && self.graph.edges_on(state, SILENT).iter().any(|edge| self.block_of[edge.target as usize] == old)
        {
            self.mark(state);
        }
    }

    #[inline]
    fn sign(&mut self, state: u32, block: u32) -> u32 {
        let edges = self.graph.edges(state);
        self.work += 1 + edges.len() as u64;
        self.items.clear();
        self.items.extend(self.graph.is_final(state).then_some(FINAL));
        self.items.extend(edges.iter().map(|edge| {
            let target = self.block_of[edge.target as usize];
            match self.branching && edge.label == SILENT && target == block && self.is_dirty[edge.target as usize] {
                true => INERT | u64::from(self.signature_of[edge.target as usize]),
                false => u64::from(edge.label) << 32 | u64::from(target),
            }
        }));
        self.items.sort_unstable();
        self.items.dedup();
        // A state that adds nothing to a successor in its block shares its signature. Only the newest can qualify.
        if let Some((&last, others)) = self.items.split_last().filter(|(last, _)| **last >= INERT) {
            let inherited = self.signatures.get(last as u32);
            if others.iter().all(|item| inherited.binary_search(item).is_ok()) {
                return last as u32;
            }
        }
        self.signatures.intern(&self.items)
    }
}
