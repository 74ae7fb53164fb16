//! Partition refinement by signatures, in rounds.
//!
//! As in Jacobs and Wißmann's algorithm, a round signs only the *dirty* states, whose successors have moved, and the
//! largest piece of a block keeps its number, so long chains cost no more than wide graphs. Unlike theirs, a round takes
//! all blocks at once, in the order of the states. That reads the graph from front to back, on all threads.
//!
//! Invariant: the clean states of a block have one signature, and no dirty state is equivalent to them.

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Edge, Graph, SILENT, rows_per_job};

use super::signatures::{Drafts, Piece, Signatures};
use super::sources::Sources;
use crate::NONE;

/// If more than this part of the states moves, nearly all would be dirty.
const MOST_MOVE: usize = 4;
/// If more than this part moves, reading all edges finds the dirty states sooner than going backwards does.
const MANY_MOVE: usize = 48;
/// Turning the edges round costs about as much as reading them all so often.
const SPARE_SWEEPS: u32 = 8;

#[derive(Clone, Copy)]
struct Block {
    size: u32,
    /// During a split: its largest dirty piece.
    largest: u32,
}

struct Refiner<'a> {
    graph: &'a Graph,
    branching: bool,
    budget: &'a Budget,
    block_of: Vec<u32>,
    blocks: Vec<Block>,
    /// Rising. None is alone in its block.
    dirty: Vec<u32>,
    is_dirty: FixedBitSet,
    signatures: Signatures,
    signature_of: Vec<u32>,
    /// The states that the last round gave a new block.
    moved: Vec<u32>,
    /// How many more states have moved than had to, since the clean states were last listed.
    excess: usize,
    sources: Option<Sources>,
    spare_sweeps: u32,
    work: u64,
}

/// The class of each state, numbered in the order of their first states, and how many there are. `None` if that takes
/// more work. With `branching`, silent edges must lead to lesser states.
pub fn refine(
    graph: &Graph,
    branching: bool,
    most_work: u64,
    budget: &Budget,
) -> Result<Option<(Vec<u32>, usize)>, Stop> {
    let states = graph.state_count();
    let mut refiner = Refiner {
        graph,
        branching,
        budget,
        block_of: vec![0; states],
        blocks: vec![Block { size: states as u32, largest: NONE }],
        dirty: Vec::new(),
        is_dirty: FixedBitSet::with_capacity(states),
        signatures: Signatures::default(),
        signature_of: vec![0; states],
        moved: graph.states().collect(),
        excess: 0,
        sources: None,
        spare_sweeps: SPARE_SWEEPS,
        work: 0,
    };
    while !refiner.moved.is_empty() {
        if refiner.work > most_work {
            return Ok(None);
        }
        refiner.find_dirty()?;
        refiner.sign()?;
        refiner.split();
    }
    let (mut numbers, mut count) = (vec![NONE; refiner.blocks.len()], 0);
    for block in &mut refiner.block_of {
        if numbers[*block as usize] == NONE {
            numbers[*block as usize] = count;
            count += 1;
        }
        *block = numbers[*block as usize];
    }
    Ok(Some((refiner.block_of, count as usize)))
}

impl Refiner<'_> {
    #[inline]
    fn has_company(&self, state: u32) -> bool {
        self.blocks[self.block_of[state as usize] as usize].size > 1
    }

    #[inline]
    fn is_inert(&self, source: u32, edge: Edge) -> bool {
        self.branching && edge.label == SILENT && self.block_of[source as usize] == self.block_of[edge.target as usize]
    }

    /// Whether a state that has moved may have left behind what was an inert step.
    #[inline]
    fn leaves_silently(&self, state: u32) -> bool {
        self.branching && self.graph.edges_on(state, SILENT).iter().any(|edge| !self.is_inert(state, *edge))
    }

    fn find_dirty(&mut self) -> Result<(), Stop> {
        let (states, mut dirty) = (self.graph.state_count(), std::mem::take(&mut self.dirty));
        dirty.drain(..).for_each(|state| self.is_dirty.remove(state as usize));
        if self.moved.len() > states / MOST_MOVE {
            dirty.extend(self.graph.states().filter(|state| self.has_company(*state)));
            dirty.iter().for_each(|state| self.is_dirty.insert(*state as usize));
        } else if self.moved.len() > states / MANY_MOVE {
            self.sweep(&mut dirty)?;
        } else if let Some(left) = self.spare_sweeps.checked_sub(1) {
            self.spare_sweeps = left;
            self.sweep(&mut dirty)?;
        } else {
            self.go_backwards(&mut dirty);
        }
        self.dirty = dirty;
        Ok(())
    }

    fn sweep(&mut self, dirty: &mut Vec<u32>) -> Result<(), Stop> {
        let (graph, mut is_dirty) = (self.graph, std::mem::take(&mut self.is_dirty));
        let mut has_moved = FixedBitSet::with_capacity(graph.state_count());
        self.moved.iter().for_each(|state| has_moved.insert(*state as usize));
        let is_touched = |state: u32| {
            graph.edges(state).iter().any(|edge| has_moved[edge.target as usize] && !self.is_inert(state, *edge))
                || has_moved[state as usize] && self.leaves_silently(state)
        };
        // A state that is not touched is dirty if an inert step leads to one that is, which only the order can tell.
        let suspects = |states: std::ops::Range<usize>, found: &mut Vec<(u32, u32)>| {
            for state in states.map(|state| state as u32) {
                if is_touched(state) {
                    found.extend(self.has_company(state).then_some((state, NONE)));
                } else {
                    let inert = graph.edges_on(state, SILENT).iter().filter(|edge| self.is_inert(state, **edge));
                    found.extend(inert.map(|edge| (state, edge.target)));
                }
            }
        };
        let size = 4 * rows_per_job(graph.state_count(), graph.edge_count());
        self.budget.in_ranges(graph.state_count(), size, suspects, |_, found| {
            for (state, cause) in found.drain(..) {
                if (cause == NONE || is_dirty[cause as usize]) && !is_dirty.put(state as usize) {
                    dirty.push(state);
                }
            }
            Ok::<_, Stop>(())
        })?;
        self.is_dirty = is_dirty;
        self.work += graph.edge_count() as u64 / 4;
        Ok(())
    }

    fn go_backwards(&mut self, dirty: &mut Vec<u32>) {
        let sources = self.sources.take().unwrap_or_else(|| Sources::new(self.graph, |state| self.has_company(state)));
        let (mut is_dirty, mut work) = (std::mem::take(&mut self.is_dirty), 0);
        let mut mark = |state: u32, dirty: &mut Vec<u32>| {
            work += 1;
            if !is_dirty[state as usize] && self.has_company(state) {
                is_dirty.insert(state as usize);
                dirty.push(state);
            }
        };
        let is_inert = |source: &u32, target| self.is_inert(*source, Edge { label: SILENT, target });
        for &state in &self.moved {
            let (silent, audible) = sources.of(state);
            silent
                .iter()
                .filter(|source| !is_inert(source, state))
                .chain(audible)
                .for_each(|source| mark(*source, dirty));
            if self.leaves_silently(state) {
                mark(state, dirty);
            }
        }
        let mut done = 0;
        while let Some(&state) = dirty.get(done).filter(|_| self.branching) {
            sources.of(state).0.iter().filter(|source| is_inert(source, state)).for_each(|source| mark(*source, dirty));
            done += 1;
        }
        dirty.sort_unstable();
        (self.sources, self.is_dirty, self.work) = (Some(sources), is_dirty, self.work + work);
    }

    fn sign(&mut self) -> Result<(), Stop> {
        let Self { graph, block_of, dirty, signatures, signature_of, work, .. } = self;
        let inert = Some(&self.is_dirty).filter(|_| self.branching);
        signatures.clear();
        self.budget.in_ranges(
            dirty.len(),
            rows_per_job(graph.state_count(), 4 * graph.edge_count()),
            |range, drafts: &mut Drafts| drafts.fill(&dirty[range], graph, block_of, inert),
            |range, drafts| {
                signatures.take_in(&dirty[range], drafts, block_of, signature_of);
                *work += drafts.size() as u64;
                Ok(())
            },
        )
    }

    /// Makes a block of each signature, and lists the states that move.
    fn split(&mut self) {
        let (pieces, blocks) = (&mut self.signatures.pieces, &mut self.blocks);
        for (number, piece) in (0..).zip(&*pieces) {
            let block = &mut blocks[piece.block as usize];
            block.size -= piece.size;
            if pieces.get(block.largest as usize).is_none_or(|largest| piece.size > largest.size) {
                block.largest = number;
            }
        }
        // The clean states of a block are listed nowhere. So they keep its number even if they are the fewer, until the
        // moves that this costs have paid for a look at all states.
        let outgrown = |(number, piece): (u32, &Piece)| {
            let Block { size: clean, largest } = blocks[piece.block as usize];
            if largest == number && clean > 0 { piece.size.saturating_sub(clean) as usize } else { 0 }
        };
        self.excess += (0..).zip(&*pieces).map(outgrown).sum::<usize>();
        let lists_clean = self.excess > self.block_of.len() / MANY_MOVE;
        let (old_count, mut exile_of) = (blocks.len() as u32, vec![NONE; if lists_clean { blocks.len() } else { 0 }]);
        for (number, piece) in (0..).zip(pieces.iter_mut()) {
            let (old, new) = (piece.block as usize, blocks.len() as u32);
            let Block { size: clean, largest } = blocks[old];
            if largest == number && (clean == 0 || lists_clean && piece.size > clean) {
                blocks[old].size = piece.size;
                if clean > 0 {
                    exile_of[old] = new;
                    blocks.push(Block { size: clean, largest: NONE });
                }
            } else {
                piece.block = new;
                blocks.push(Block { size: piece.size, largest: NONE });
            }
            if largest == number {
                blocks[old].largest = NONE;
            }
        }
        self.moved.clear();
        if lists_clean {
            self.excess = 0;
            for state in self.is_dirty.zeroes() {
                let exile = exile_of[self.block_of[state] as usize];
                if exile != NONE {
                    self.block_of[state] = exile;
                    self.moved.push(state as u32);
                }
            }
        }
        for &state in &self.dirty {
            let block = pieces[self.signature_of[state as usize] as usize].block;
            if block >= old_count {
                self.block_of[state as usize] = block;
                self.moved.push(state);
            }
        }
    }
}
