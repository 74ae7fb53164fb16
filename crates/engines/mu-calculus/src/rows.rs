//! Positions, packed into words and interned.

use twinproof_budget::Stop;
use twinproof_explicit::{NONE, StateTable};
use twinproof_model::mu::{Node, NodeId};

/// Rows of a node and a number for each copy, numbered as they come.
pub struct Rows {
    table: StateTable,
    words: Vec<u64>,
}

impl Rows {
    pub fn new(copies: usize) -> Self {
        Self { table: StateTable::new(copies / 2 + 1), words: vec![0; copies / 2 + 1] }
    }

    pub fn count(&self) -> usize {
        self.table.count()
    }

    /// The numbers of the copies that the node does not need are left out.
    #[inline]
    pub fn intern(&mut self, id: NodeId, node: &Node, numbers: &[u32]) -> Result<(u32, bool), Stop> {
        self.words.fill(0);
        self.words[0] = id.into();
        for actor in node.needs.ones() {
            self.words[actor.div_ceil(2)] |= u64::from(numbers[actor]) << (32 * ((actor + 1) % 2));
        }
        self.table.intern(&self.words)
    }

    /// A row without a node, for a batch of initial tuples.
    pub fn intern_start(&mut self, batch: u32) -> Result<u32, Stop> {
        self.words.fill(0);
        self.words[0] = u64::from(batch) << 32 | u64::from(NONE);
        Ok(self.table.intern(&self.words)?.0)
    }

    #[inline]
    pub fn get(&self, row: u32) -> impl Iterator<Item = u32> {
        self.table.get(row).iter().flat_map(|&word| [word as u32, (word >> 32) as u32])
    }
}
