//! Rudell's sifting: each pair of variables in turn moves to the place where the table is smallest.

use crate::Var;
use crate::store::{FREE, Ref, Store};

/// Smaller tables are not worth it.
const LEAST_SIZE: usize = 1 << 12;

/// The work that a sifting may take beyond its share, since a table that explodes has little work to show for it.
const CREDIT: u64 = 1 << 22;

struct Sifter<'a> {
    store: &'a mut Store,
    /// By node: its handles and its parents.
    references: Vec<u32>,
    by_var: Vec<Vec<u32>>,
    /// The variable at each level.
    order: Vec<Var>,
}

impl Store {
    /// Sifts once all other work since the last time comes near what that will cost, or at once if the table is about
    /// to explode. After each sifting that gains little it waits longer. There must be no garbage.
    pub fn reorder_if_due(&mut self, is_bursting: bool) {
        let (then, size) = self.sifted;
        let cost = (self.used * self.level.len() / 4) as u64;
        let credit = if is_bursting || self.used > 8 * size.max(LEAST_SIZE) { CREDIT } else { 0 };
        if self.used > LEAST_SIZE && self.used > size && self.work - then + credit > cost << self.patience {
            let before = self.used;
            self.sift();
            self.patience =
                if 3 * self.used > 2 * before { self.patience + 1 } else { self.patience.saturating_sub(1) };
        }
    }

    pub fn sift(&mut self) {
        let (mut references, mut by_var) = (self.handles.clone(), vec![Vec::new(); self.level.len()]);
        for (index, node) in (0..).zip(&self.nodes).skip(1).filter(|(_, node)| node.var != FREE) {
            by_var[node.var as usize].push(index);
            [node.low, node.high].into_iter().for_each(|child| references[child as usize / 2] += 1);
        }
        let mut order: Vec<Var> = (2..self.level.len() as Var).collect();
        order.sort_by_key(|var| self.level[*var as usize]);
        let size = |var: Var| by_var[var as usize].len() + by_var[var as usize + 1].len();
        let mut pairs: Vec<Var> = order.iter().copied().step_by(2).filter(|var| size(*var) > 0).collect();
        pairs.sort_by_key(|var| std::cmp::Reverse(size(*var)));
        let mut sifter = Sifter { store: self, references, by_var, order };
        pairs.into_iter().for_each(|var| sifter.place(var));
        self.sifted = (self.work, self.used);
    }
}

impl Sifter<'_> {
    fn place(&mut self, var: Var) {
        let (mut at, last) = (self.store.level[var as usize] as usize / 2, self.order.len() / 2 - 1);
        let (start, mut best) = (at, (self.store.used, at));
        for end in if at < last / 2 { [0, last] } else { [last, 0] } {
            let is_returning = |at: usize| at.abs_diff(end) > start.abs_diff(end);
            while at != end && self.store.stop.is_none() && (is_returning(at) || self.store.used <= best.0 + best.0 / 8)
            {
                at = self.step(at, end);
                best = if self.store.used < best.0 { (self.store.used, at) } else { best };
            }
        }
        while at != best.1 && self.store.stop.is_none() {
            at = self.step(at, best.1);
        }
    }

    /// Moves the pair at a place one place on, and gives that.
    fn step(&mut self, at: usize, towards: usize) -> usize {
        let next = if towards < at { at - 1 } else { at + 1 };
        [1, 0, 2, 1].into_iter().for_each(|offset| self.swap(2 * at.min(next) + offset));
        self.store.poll();
        next
    }

    /// Exchanges the variables at a level and the next. Every node keeps its meaning.
    fn swap(&mut self, level: usize) {
        let (upper, lower) = (self.order[level], self.order[level + 1]);
        self.order.swap(level, level + 1);
        self.store.level.swap(upper as usize, lower as usize);
        if self.by_var[lower as usize].is_empty() {
            return;
        }
        let store = &mut *self.store;
        store.work += 1 + self.by_var[upper as usize].len() as u64 / 4;
        let reads_lower = |index: &mut u32| {
            let node = &store.nodes[*index as usize];
            store.var(node.low) == lower || store.var(node.high) == lower
        };
        let moved: Vec<u32> = self.by_var[upper as usize].extract_if(.., reads_lower).collect();
        if moved.is_empty() {
            return;
        }
        store.work += moved.len() as u64;
        for &index in &moved {
            let old = self.store.nodes[index as usize];
            let ((f00, f01), (f10, f11)) = (self.store.branches(old.low, lower), self.store.branches(old.high, lower));
            let (low, high) = (self.child(upper, f00, f10), self.child(upper, f01, f11));
            self.store.unlink(index);
            let node = &mut self.store.nodes[index as usize];
            (node.var, node.low, node.high) = (lower, low, high);
            self.store.link(index);
            [old.low, old.high].into_iter().for_each(|child| self.references[child as usize / 2] -= 1);
        }
        // Only nodes of the lower variable can have lost their last parent.
        self.by_var[lower as usize].retain(|&index| {
            let is_live = self.references[index as usize] > 0;
            if !is_live {
                self.store.unlink(index);
                let node = &mut self.store.nodes[index as usize];
                [node.low, node.high].into_iter().for_each(|child| self.references[child as usize / 2] -= 1);
                (node.var, node.next) = (FREE, std::mem::replace(&mut self.store.free, index));
                self.store.used -= 1;
            }
            is_live
        });
        self.by_var[lower as usize].extend(moved);
    }

    fn child(&mut self, var: Var, low: Ref, high: Ref) -> Ref {
        let before = self.store.used;
        let child = self.store.node(var, low, high);
        if self.store.used > before {
            self.references.resize(self.store.nodes.len(), 0);
            [low, high].into_iter().for_each(|below| self.references[below as usize / 2] += 1);
            self.by_var[var as usize].push(child / 2);
        }
        self.references[child as usize / 2] += 1;
        child
    }
}
