//! Where checks that run side by side leave their results. They stay within reach even if other work never comes back.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use twinproof_budget::Budget;

pub struct Ledger<T> {
    results: Vec<Mutex<Option<T>>>,
    /// By position, until what the work has built is freed.
    working: Mutex<BTreeMap<usize, Budget>>,
}

impl<T> Ledger<T> {
    /// It has a place for each check. One that has its result already is not run.
    pub fn new(results: impl IntoIterator<Item = Option<T>>) -> Self {
        Self { results: results.into_iter().map(Mutex::new).collect(), working: Mutex::default() }
    }

    /// The same without any result.
    pub fn blank(count: usize) -> Self {
        Self::new((0..count).map(|_| None))
    }

    pub fn result(&self, position: usize) -> MutexGuard<'_, Option<T>> {
        self.results[position].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The positions of the checks that are at work, with their budgets.
    pub fn working(&self) -> BTreeMap<usize, Budget> {
        self.budgets().clone()
    }

    pub(crate) fn begin(&self, position: usize, budget: &Budget) {
        self.budgets().insert(position, budget.clone());
    }

    pub(crate) fn end(&self, position: usize) {
        self.budgets().remove(&position);
    }

    fn budgets(&self) -> MutexGuard<'_, BTreeMap<usize, Budget>> {
        self.working.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
