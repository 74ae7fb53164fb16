//! Bryant's recursive operations, and the relational product of Burch, Clarke and Long.

use crate::Var;
use crate::store::{FALSE, Ref, Store, TRUE, hash};

/// In the cache, these stand in for the third operand, which otherwise is a set of variables.
const XOR: Ref = Ref::MAX;
const RENAME: Ref = Ref::MAX - 1;

impl Store {
    #[inline]
    fn top(&self, f: Ref, g: Ref) -> Var {
        self.var(if self.level_of(f) <= self.level_of(g) { f } else { g })
    }

    #[inline]
    fn cached(&mut self, [a, b, c]: [Ref; 3], compute: impl FnOnce(&mut Self) -> Ref) -> Ref {
        let code = hash(a, b, c);
        let entry = self.cache[code & (self.cache.len() - 1)];
        if entry[..3] == [a, b, c] {
            return entry[3];
        } else if self.must_unwind() {
            return FALSE;
        }
        let result = compute(self);
        let slot = code & (self.cache.len() - 1);
        self.cache[slot] = [a, b, c, result];
        result
    }

    pub fn and(&mut self, f: Ref, g: Ref) -> Ref {
        let (f, g) = (f.min(g), f.max(g));
        if f == TRUE || f == g {
            return g;
        } else if f == FALSE || f == g ^ 1 {
            return FALSE;
        }
        self.cached([f, g, TRUE], |store| {
            let var = store.top(f, g);
            let ((f0, f1), (g0, g1)) = (store.branches(f, var), store.branches(g, var));
            let (low, high) = (store.and(f0, g0), store.and(f1, g1));
            store.node(var, low, high)
        })
    }

    pub fn xor(&mut self, f: Ref, g: Ref) -> Ref {
        let sign = (f ^ g) & 1;
        let (f, g) = (f.min(g) & !1, f.max(g) & !1);
        if f == g {
            return FALSE ^ sign;
        } else if f == TRUE {
            return g ^ 1 ^ sign;
        }
        sign ^ self.cached([f, g, XOR], |store| {
            let var = store.top(f, g);
            let ((f0, f1), (g0, g1)) = (store.branches(f, var), store.branches(g, var));
            let (low, high) = (store.xor(f0, g0), store.xor(f1, g1));
            store.node(var, low, high)
        })
    }

    /// `f` and `g` hold for some values of the variables whose conjunction is `cube`.
    pub fn and_exists(&mut self, f: Ref, g: Ref, mut cube: Ref) -> Ref {
        let (f, g) = (if f == g { TRUE } else { f.min(g) }, f.max(g));
        if f == FALSE || g == FALSE || f == g ^ 1 {
            return FALSE;
        } else if g == TRUE {
            return TRUE;
        }
        let var = self.top(f, g);
        while self.level_of(cube) < self.level[var as usize] {
            cube = self.nodes[cube as usize / 2].high;
        }
        if cube == TRUE {
            return self.and(f, g);
        }
        self.cached([f, g, cube], |store| {
            let ((f0, f1), (g0, g1)) = (store.branches(f, var), store.branches(g, var));
            let is_bound = store.var(cube) == var;
            let low = store.and_exists(f0, g0, cube);
            if is_bound && low == TRUE {
                return TRUE;
            }
            let high = store.and_exists(f1, g1, cube);
            if is_bound { store.and(low ^ 1, high ^ 1) ^ 1 } else { store.node(var, low, high) }
        })
    }

    /// Replaces each variable by its partner. `f` must not read both of a pair.
    pub fn rename(&mut self, f: Ref) -> Ref {
        if f <= FALSE {
            return f;
        }
        f & 1
            ^ self.cached([f & !1, TRUE, RENAME], |store| {
                let node = store.nodes[f as usize / 2];
                let (low, high) = (store.rename(node.low), store.rename(node.high));
                store.node(node.var ^ Var::from(!store.rigid.contains(node.var as usize)), low, high)
            })
    }

    /// The disjunction of rows. `vars` are in the order of their levels, each with its column.
    pub fn rows<R>(&mut self, vars: &[(Var, usize)], rows: &mut [R], bit: &impl Fn(&R, usize) -> bool) -> Ref {
        if rows.is_empty() || self.must_unwind() {
            return FALSE;
        }
        let Some((&(var, column), rest)) = vars.split_first() else { return TRUE };
        let mut zeros = 0;
        for index in 0..rows.len() {
            if !bit(&rows[index], column) {
                rows.swap(zeros, index);
                zeros += 1;
            }
        }
        let (low, high) = rows.split_at_mut(zeros);
        let (low, high) = (self.rows(rest, low, bit), self.rows(rest, high, bit));
        self.node(var, low, high)
    }
}
