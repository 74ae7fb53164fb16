//! The table of nodes, with complemented edges as in Brace, Rudell and Bryant's package, and its garbage collection.

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};

use crate::Var;

/// Twice the number of a node, plus one for its negation.
pub type Ref = u32;

pub const TRUE: Ref = 0;
pub const FALSE: Ref = 1;

/// The variable of a node that is not in use. Variable 0 is that of the terminal, below all others.
pub const FREE: Var = Var::MAX;

const FIRST_CAPACITY: usize = 1 << 12;
const FIRST_COLLECTION: usize = 1 << 16;
const MAX_NODES: usize = 1 << 29;
/// So many operations take about one unit of a budget's work.
const OPERATIONS_PER_UNIT: u64 = 2;
const MAX_CACHE: usize = 1 << 21;

/// The `high` edge is never complemented.
#[derive(Clone, Copy)]
pub struct Node {
    pub var: Var,
    pub low: Ref,
    pub high: Ref,
    /// The next node in its bucket, or in the list of free ones. 0 ends both.
    pub next: u32,
}

pub struct Store {
    pub nodes: Vec<Node>,
    /// For each node, how many handles there are to it.
    pub handles: Vec<u32>,
    buckets: Vec<u32>,
    pub free: u32,
    pub used: usize,
    /// By variable. The top has the least.
    pub level: Vec<u32>,
    /// How many variables have been handed out. Those of a [`crate::Table`] have their levels before that.
    pub allotted: usize,
    /// The even variables that are their own partners.
    pub rigid: FixedBitSet,
    /// Three operands and a result. Entries may be overwritten.
    pub cache: Vec<[Ref; 4]>,
    /// An operation that takes the table past this size is given up, and tried again after tidying.
    limit: usize,
    /// While this is set, operations return at once with a result that means nothing.
    pub is_unwinding: bool,
    pub stop: Option<Stop>,
    pub work: u64,
    pub budget: Budget,
    /// The units of work that the budget has been told of.
    spent: u64,
    /// The work and the size after the last reordering.
    pub sifted: (u64, usize),
    /// How many times the wait for the next one is doubled.
    pub patience: u32,
}

#[inline]
pub fn hash(a: u32, b: u32, c: u32) -> usize {
    let mixed = (u64::from(a) << 32 | u64::from(b)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32 ^ u64::from(c) << 8).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as usize
}

impl Store {
    pub fn new(budget: Budget) -> Self {
        Self {
            nodes: vec![Node { var: 0, low: TRUE, high: TRUE, next: 0 }],
            handles: vec![0],
            buckets: vec![0; FIRST_CAPACITY],
            free: 0,
            used: 0,
            level: vec![u32::MAX; 2],
            allotted: 2,
            rigid: FixedBitSet::new(),
            cache: vec![[TRUE; 4]; FIRST_CAPACITY],
            limit: FIRST_COLLECTION,
            is_unwinding: false,
            stop: None,
            work: 0,
            budget,
            spent: 0,
            sifted: (0, 0),
            patience: 0,
        }
    }

    #[inline]
    pub fn var(&self, f: Ref) -> Var {
        self.nodes[f as usize / 2].var
    }

    #[inline]
    pub fn level_of(&self, f: Ref) -> u32 {
        self.level[self.var(f) as usize]
    }

    /// What is left of `f` when `var`, which is not below its top, is false and when it is true.
    #[inline]
    pub fn branches(&self, f: Ref, var: Var) -> (Ref, Ref) {
        let node = &self.nodes[f as usize / 2];
        if node.var == var { (node.low ^ f & 1, node.high ^ f & 1) } else { (f, f) }
    }

    #[inline]
    fn bucket(&self, node: &Node) -> usize {
        hash(node.low, node.high, node.var) & (self.buckets.len() - 1)
    }

    #[inline]
    pub fn node(&mut self, var: Var, low: Ref, high: Ref) -> Ref {
        if low == high || self.is_unwinding {
            return low;
        }
        let sign = high & 1;
        let node = Node { var, low: low ^ sign, high: high ^ sign, next: 0 };
        let mut index = self.buckets[self.bucket(&node)];
        while index != 0 {
            let known = &self.nodes[index as usize];
            if (known.var, known.low, known.high) == (var, node.low, node.high) {
                return 2 * index + sign;
            }
            index = known.next;
        }
        2 * self.allocate(node) + sign
    }

    fn allocate(&mut self, node: Node) -> u32 {
        if self.used >= self.buckets.len() {
            self.buckets = vec![0; 2 * self.buckets.len()];
            self.relink();
        }
        if self.free == 0 {
            self.free = self.nodes.len() as u32;
            self.nodes.push(Node { next: 0, ..node });
            self.handles.push(0);
        }
        let index = self.free;
        self.free = std::mem::replace(&mut self.nodes[index as usize], node).next;
        self.link(index);
        self.used += 1;
        index
    }

    pub fn link(&mut self, index: u32) {
        let bucket = self.bucket(&self.nodes[index as usize]);
        self.nodes[index as usize].next = std::mem::replace(&mut self.buckets[bucket], index);
    }

    pub fn unlink(&mut self, index: u32) {
        let node = self.nodes[index as usize];
        let bucket = self.bucket(&node);
        let mut place = &mut self.buckets[bucket];
        while *place != index {
            let before = *place as usize;
            place = &mut self.nodes[before].next;
        }
        *place = node.next;
    }

    /// Fills the empty buckets and the list of free nodes.
    fn relink(&mut self) {
        (self.free, self.used) = (0, 0);
        for index in (1..self.nodes.len() as u32).rev() {
            if self.nodes[index as usize].var == FREE {
                self.nodes[index as usize].next = std::mem::replace(&mut self.free, index);
            } else {
                self.link(index);
                self.used += 1;
            }
        }
    }

    /// Counts a step, and says whether to give up.
    #[inline]
    pub fn must_unwind(&mut self) -> bool {
        self.work += 1;
        if self.work.is_multiple_of(1 << 12) {
            self.poll();
            if self.work > 4 * self.cache.len() as u64 && self.cache.len() < MAX_CACHE.min(4 * self.limit) {
                self.cache.extend_from_within(..);
            }
            self.is_unwinding |= self.stop.is_some() || self.used > 2 * self.limit;
        }
        self.is_unwinding
    }

    pub fn poll(&mut self) {
        if self.stop.is_none() {
            let units = self.work / OPERATIONS_PER_UNIT;
            let stop = self.budget.spend(units - std::mem::replace(&mut self.spent, units)).err();
            self.stop = if self.used > MAX_NODES { Some(Stop::Capacity) } else { stop };
        }
    }

    /// Runs an operation whose operands have handles. This is the only moment at which nodes go or move.
    pub fn run(&mut self, mut operation: impl FnMut(&mut Self) -> Ref) -> Ref {
        while self.stop.is_none() {
            if self.used > self.limit || self.is_unwinding {
                let was_too_small = std::mem::take(&mut self.is_unwinding);
                self.collect();
                self.reorder_if_due(was_too_small);
                self.limit = (self.limit << u32::from(was_too_small)).max(3 * self.used);
            }
            let result = operation(self);
            if !self.is_unwinding && self.stop.is_none() {
                return result;
            }
        }
        FALSE
    }

    pub fn collect(&mut self) {
        let mut is_live = vec![false; self.nodes.len()];
        let mut pending: Vec<usize> = (1..self.nodes.len()).filter(|index| self.handles[*index] > 0).collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut is_live[index], true) {
                pending.extend([self.nodes[index].low, self.nodes[index].high].map(|child| child as usize / 2));
            }
        }
        self.nodes
            .iter_mut()
            .zip(is_live)
            .skip(1)
            .filter(|(_, is_live)| !is_live)
            .for_each(|(node, _)| node.var = FREE);
        self.buckets.fill(0);
        self.cache.fill([TRUE; 4]);
        self.relink();
    }
}
