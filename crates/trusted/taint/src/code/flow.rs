//! Where the paths from a branch meet again: its immediate postdominator within the function. A wrong answer costs
//! precision or time, but not soundness.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BlockId, End, Program, Transfer};

/// A larger function is taken to be left at its further blocks.
const MOST_BLOCKS: usize = 2000;
/// Stands for all ways out of the function.
const OUT: BlockId = BlockId::MAX;

impl Program<'_> {
    fn successors(&mut self, id: BlockId) -> Vec<BlockId> {
        match self.block(id).end {
            End::Jump(next) | End::Computed(Transfer::Call { returns_to: next }, _) => vec![next],
            End::Branch { then, otherwise, .. } => vec![then, otherwise],
            End::Computed(..) | End::Done => vec![OUT],
            End::Fault(_) | End::Unsupported(_) => vec![],
        }
    }

    /// The blocks that these lead to, the nearest first, each with the block from which it was reached.
    fn reachable(&mut self, starts: &[BlockId]) -> Vec<(BlockId, Option<usize>)> {
        let mut seen: FxHashSet<_> = starts.iter().copied().collect();
        let (mut found, mut next): (Vec<_>, _) = (starts.iter().map(|&start| (start, None)).collect(), 0);
        while next < found.len().min(MOST_BLOCKS) {
            if found[next].0 != OUT {
                let successors = self.successors(found[next].0);
                found.extend(successors.into_iter().filter(|&it| seen.insert(it)).map(|it| (it, Some(next))));
            }
            next += 1;
        }
        found
    }

    /// The block with the last instruction of one that has just run, which may have been cut since.
    pub fn last_piece(&mut self, mut id: BlockId, instruction: u64) -> BlockId {
        for _ in 0..MOST_BLOCKS {
            let block = self.block(id);
            match block.end {
                End::Jump(next) if block.last_instruction() != instruction => id = next,
                _ => break,
            }
        }
        id
    }

    /// The first block on all ways from these out of the function.
    pub fn meeting(&mut self, from: BlockId, starts: &[BlockId]) -> Option<BlockId> {
        if let Some(&known) = self.meetings.get(starts) {
            return known;
        }
        let mut blocks: Vec<_> = self.reachable(starts).into_iter().map(|it| it.0).filter(|&it| it != OUT).collect();
        self.cuts.extend(blocks.iter().map(|&id| self.places[id].address));
        blocks.push(from);
        for id in blocks {
            self.places[id].dense.take_if(|dense| dense.marks[1..].iter().any(|mark| self.cuts.contains(&mark.1)));
        }
        let meeting = self.postdominator(starts);
        self.meetings.insert(starts.to_vec(), meeting);
        meeting
    }

    /// It is the first block on one way out that no other way gets around.
    fn postdominator(&mut self, starts: &[BlockId]) -> Option<BlockId> {
        let found = self.reachable(starts);
        let last = found.iter().position(|it| it.0 == OUT);
        let mut way: Vec<_> = std::iter::successors(last, |&at| found[at].1).map(|at| found[at].0).collect();
        way.reverse();
        let positions: FxHashMap<_, _> = way.iter().copied().zip(0..).collect();
        let (mut seen, mut waiting, mut furthest) = (FxHashSet::default(), starts.to_vec(), 0);
        for (position, &block) in way.iter().enumerate().filter(|it| *it.1 != OUT) {
            while let Some(next) = waiting.pop() {
                match positions.get(&next) {
                    Some(&reached) => furthest = furthest.max(reached),
                    None if seen.len() >= MOST_BLOCKS => return None,
                    None if seen.insert(next) => waiting.extend(self.successors(next)),
                    None => {}
                }
            }
            if furthest == position {
                return Some(block);
            }
            waiting = self.successors(block);
        }
        None
    }
}
