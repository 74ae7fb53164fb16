//! Reduced ordered binary decision diagrams, for sets of states and relations between them.
//!
//! The package is our own because methods that race are judged by their work, and must stop in mid-operation.
//! Once a [`Manager`] has stopped, every operation gives a result that means nothing, so [`Manager::check`] must be
//! asked in every loop and before any result is believed.

mod operations;
mod sift;
mod store;
mod table;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, Not};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::{Budget, Stop};

use crate::store::{FALSE, Ref, Store, TRUE};
pub use crate::table::Table;

/// Variables come in pairs: an even one for a bit of a state, and the next odd one for that bit a step later.
pub type Var = u32;

#[derive(Clone)]
pub struct Manager(Rc<RefCell<Store>>);

/// A Boolean function. Equal functions are equal values.
pub struct Bdd {
    root: Ref,
    manager: Manager,
}

impl Manager {
    pub fn new(budget: &Budget) -> Self {
        Self(Rc::new(RefCell::new(Store::new(budget.clone()))))
    }

    pub fn budget(&self) -> Budget {
        self.0.borrow().budget.clone()
    }

    /// Ends its work, for a caller that could not finish a diagram.
    pub fn stop(&self, stop: Stop) {
        self.0.borrow_mut().stop.get_or_insert(stop);
    }

    /// Whether all results so far are right.
    pub fn check(&self) -> Result<(), Stop> {
        let mut store = self.0.borrow_mut();
        // Results from the cache are not counted, so a loop that only has those must count too.
        store.work += 16;
        store.poll();
        store.stop.map_or(Ok(()), Err)
    }

    /// A measure of the time spent that is the same on every run.
    pub fn work(&self) -> u64 {
        self.0.borrow().work
    }

    /// The even variables of new pairs, which are put above all others, the first on top.
    pub fn add_pairs(&self, count: usize) -> Vec<Var> {
        let Store { level, allotted, .. } = &mut *self.0.borrow_mut();
        *allotted += 2 * count;
        let missing = allotted.saturating_sub(level.len()) as u32;
        level[2..].iter_mut().for_each(|level| *level += missing);
        level.extend(0..missing);
        (*allotted - 2 * count..*allotted).step_by(2).map(|var| var as Var).collect()
    }

    /// The even variable of a new pair, which is put just below all of these.
    pub fn add_pair_below(&self, vars: &[Var]) -> Var {
        let Store { level, allotted, .. } = &mut *self.0.borrow_mut();
        *allotted += 2;
        if *allotted > level.len() {
            let place = vars.iter().map(|var| level[*var as usize | 1] + 1).max().unwrap_or(0);
            level[2..].iter_mut().filter(|level| **level >= place).for_each(|level| *level += 2);
            level.extend([place, place + 1]);
        }
        *allotted as Var - 2
    }

    /// Makes an even variable its own partner, for a bit that never changes. It must not have been used yet.
    pub fn make_rigid(&self, var: Var) {
        self.0.borrow_mut().rigid.grow_and_insert(var as usize);
    }

    pub fn is_rigid(&self, var: Var) -> bool {
        self.0.borrow().rigid.contains(var as usize)
    }

    fn run(&self, operation: impl FnMut(&mut Store) -> Ref) -> Bdd {
        let root = self.0.borrow_mut().run(operation);
        self.handle(root)
    }

    fn handle(&self, root: Ref) -> Bdd {
        self.0.borrow_mut().handles[root as usize / 2] += 1;
        Bdd { root, manager: self.clone() }
    }

    pub fn constant(&self, truth: bool) -> Bdd {
        self.handle(if truth { TRUE } else { FALSE })
    }

    pub fn var(&self, var: Var) -> Bdd {
        self.run(|store| store.node(var, FALSE, TRUE))
    }

    /// The conjunction of distinct variables, as [`Bdd::exists`] takes it.
    pub fn cube(&self, vars: &[Var]) -> Bdd {
        self.rows(vars, &mut [()], |_, _| true)
    }

    /// The function that is true on these rows only. `bit(row, n)` is the value of `vars[n]`. The rows get shuffled.
    pub fn rows<R>(&self, vars: &[Var], rows: &mut [R], bit: impl Fn(&R, usize) -> bool) -> Bdd {
        let mut columns: Vec<(Var, usize)> = vars.iter().copied().zip(0..).collect();
        self.run(|store| {
            columns.sort_unstable_by_key(|(var, _)| store.level[*var as usize]);
            store.rows(&columns, rows, &bit)
        })
    }

    pub fn all<'a>(&self, operands: impl IntoIterator<Item = &'a Bdd>) -> Bdd {
        operands.into_iter().fold(self.constant(true), |all, one| all & one)
    }

    pub fn any<'a>(&self, operands: impl IntoIterator<Item = &'a Bdd>) -> Bdd {
        operands.into_iter().fold(self.constant(false), |any, one| any | one)
    }
}

impl Bdd {
    pub fn manager(&self) -> &Manager {
        &self.manager
    }

    pub fn is_true(&self) -> bool {
        self.root == TRUE
    }

    pub fn is_false(&self) -> bool {
        self.root == FALSE
    }

    pub fn meets(&self, other: &Bdd) -> bool {
        !(self & other).is_false()
    }

    pub fn iff(&self, other: &Bdd) -> Bdd {
        !(self ^ other)
    }

    pub fn select(&self, then: &Bdd, otherwise: &Bdd) -> Bdd {
        if then == otherwise { then.clone() } else { (self & then) | (!self & otherwise) }
    }

    pub fn exists(&self, cube: &Bdd) -> Bdd {
        self.and_exists(self, cube)
    }

    /// `(self & other).exists(cube)`, without building the conjunction.
    pub fn and_exists(&self, other: &Bdd, cube: &Bdd) -> Bdd {
        self.manager.run(|store| store.and_exists(self.root, other.root, cube.root))
    }

    /// The same function of the partners of its variables. It must not read both of a pair.
    pub fn renamed(&self) -> Bdd {
        self.manager.run(|store| store.rename(self.root))
    }

    /// The variable of each inner node, for at most so many.
    fn node_vars(&self, most: usize) -> Vec<Var> {
        let mut store = self.manager.0.borrow_mut();
        let (mut seen, mut pending, mut vars) = (FxHashSet::default(), vec![self.root / 2], Vec::new());
        while let Some(index) = pending.pop().filter(|_| vars.len() < most) {
            if index != 0 && seen.insert(index) {
                let node = store.nodes[index as usize];
                vars.push(node.var);
                pending.extend([node.low / 2, node.high / 2]);
            }
        }
        store.work += vars.len() as u64 / 2;
        vars
    }

    pub fn size(&self) -> usize {
        self.node_vars(usize::MAX).len()
    }

    pub fn is_smaller_than(&self, size: usize) -> bool {
        self.node_vars(size).len() < size
    }

    /// The variables that it depends on, by number.
    pub fn support(&self) -> Vec<Var> {
        let mut vars = self.node_vars(usize::MAX);
        vars.sort_unstable();
        vars.dedup();
        vars
    }

    /// The same function in another form, such as a circuit. `select` makes a node from its variable and from what is
    /// left when that is true and when it is false. It must not use the manager.
    pub fn translate<T: Copy + Not<Output = T>>(&self, truth: T, mut select: impl FnMut(Var, T, T) -> T) -> T {
        let mut store = self.manager.0.borrow_mut();
        let (mut made, mut pending) = (FxHashMap::from_iter([(0, truth)]), vec![self.root]);
        let follow =
            |made: &FxHashMap<Ref, T>, to: Ref| made.get(&(to / 2)).map(|it| if to % 2 == 1 { !*it } else { *it });
        while let Some(top) = pending.pop() {
            let node = store.nodes[top as usize / 2];
            match [top, node.high, node.low].map(|to| follow(&made, to)) {
                [Some(_), ..] => {}
                [_, Some(high), Some(low)] => _ = made.insert(top / 2, select(node.var, high, low)),
                _ => pending.extend([top, node.low, node.high]),
            }
        }
        store.work += made.len() as u64;
        follow(&made, self.root).expect("the root is made last")
    }

    /// A value for each variable, by number, that makes it true. Variables are false where they can be, from the top.
    pub fn solution(&self) -> Result<Vec<bool>, Stop> {
        let count = self.manager.0.borrow().level.len();
        self.solution_near(vec![false; count])
    }

    /// The same, but variables keep these values where they can.
    fn solution_near(&self, mut values: Vec<bool>) -> Result<Vec<bool>, Stop> {
        self.manager.check()?;
        assert!(!self.is_false(), "the function has a solution");
        let (store, mut at) = (self.manager.0.borrow(), self.root);
        while at != TRUE {
            let var = store.var(at);
            let ((low, high), value) = (store.branches(at, var), &mut values[var as usize]);
            *value = low == FALSE || *value && high != FALSE;
            at = if *value { high } else { low };
        }
        Ok(values)
    }

    /// The conjunction that fixes these variables as in [`Self::solution`].
    pub fn pick(&self, vars: &[Var]) -> Result<Bdd, Stop> {
        self.pick_by(vars, || false)
    }

    /// The same, but `wish` is asked for the value of each, which it gets where it can.
    pub fn pick_by(&self, vars: &[Var], mut wish: impl FnMut() -> bool) -> Result<Bdd, Stop> {
        let mut values = vec![false; self.manager.0.borrow().level.len()];
        vars.iter().for_each(|var| values[*var as usize] = wish());
        let values = self.solution_near(values)?;
        Ok(self.manager.rows(vars, &mut [()], |_, column| values[vars[column] as usize]))
    }
}

impl Clone for Bdd {
    fn clone(&self) -> Self {
        self.manager.handle(self.root)
    }
}

impl Drop for Bdd {
    fn drop(&mut self) {
        // The store is still borrowed only while a panic unwinds.
        if let Ok(mut store) = self.manager.0.try_borrow_mut() {
            store.handles[self.root as usize / 2] -= 1;
        }
    }
}

impl PartialEq for Bdd {
    fn eq(&self, other: &Self) -> bool {
        self.root == other.root
    }
}

impl Eq for Bdd {}

impl Hash for Bdd {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.root.hash(state);
    }
}

impl Not for &Bdd {
    type Output = Bdd;

    fn not(self) -> Bdd {
        !self.clone()
    }
}

impl Not for Bdd {
    type Output = Bdd;

    fn not(mut self) -> Bdd {
        self.root ^= 1;
        self
    }
}

/// An operator on values and on references alike.
macro_rules! operator {
    ($name:ident, $method:ident, $compute:expr) => {
        operator!($name, $method, $compute, Bdd, &Bdd);
    };
    ($name:ident, $method:ident, $compute:expr, $($left:ty),+) => {$(
        impl<R: std::borrow::Borrow<Bdd>> $name<R> for $left {
            type Output = Bdd;

            fn $method(self, other: R) -> Bdd {
                self.manager.run(|store| $compute(store, self.root, other.borrow().root))
            }
        }
    )+};
}

fn or(store: &mut Store, f: Ref, g: Ref) -> Ref {
    store.and(f ^ 1, g ^ 1) ^ 1
}

operator!(BitAnd, bitand, Store::and);
operator!(BitOr, bitor, or);
operator!(BitXor, bitxor, Store::xor);

impl<R: std::borrow::Borrow<Bdd>> BitAndAssign<R> for Bdd {
    fn bitand_assign(&mut self, other: R) {
        *self = &*self & other;
    }
}

impl<R: std::borrow::Borrow<Bdd>> BitOrAssign<R> for Bdd {
    fn bitor_assign(&mut self, other: R) {
        *self = &*self | other;
    }
}
