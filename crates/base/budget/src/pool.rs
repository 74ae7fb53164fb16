//! Checks that run side by side. They divide the threads, and keep for each other what they work out about a model.

use std::any::Any;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::{Budget, Stop, watchdog, work};

/// A model, by the address at which it stays for as long as the pool works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subject(usize);

impl Subject {
    pub fn of<T>(model: &Arc<T>) -> Self {
        Self(Arc::as_ptr(model).addr())
    }
}

#[derive(Debug, Default)]
pub struct Pool {
    working: AtomicUsize,
    shelves: Mutex<HashMap<Subject, Shelf>>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct Shelf {
    /// The checks of the subject, and those that have not ended.
    checks: usize,
    users: usize,
    /// Each with the work that it took.
    results: Vec<(Arc<dyn Any + Send + Sync>, u64)>,
    is_claimed: bool,
}

/// Runs a closure when it is dropped, also in a panic.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Pool {
    /// A subject is listed once for each check that is about it. Nothing is kept of any other.
    pub fn new(subjects: impl IntoIterator<Item = Subject>) -> Arc<Self> {
        let pool = Self::default();
        for subject in subjects {
            let mut shelves = pool.shelves();
            let shelf = shelves.entry(subject).or_default();
            (shelf.checks, shelf.users) = (shelf.checks + 1, shelf.users + 1);
        }
        Arc::new(pool)
    }

    /// Counts the caller among those who divide the threads, until the result is dropped.
    pub fn join(&self) -> impl Drop {
        self.working.fetch_add(1, Ordering::Relaxed);
        Finally(|| _ = self.working.fetch_sub(1, Ordering::Relaxed))
    }

    pub(crate) fn working(&self) -> usize {
        self.working.load(Ordering::Relaxed).max(1)
    }

    /// Tells that a check of these subjects has ended. What only it needed is freed.
    pub fn release(&self, subjects: &[Subject]) {
        for subject in subjects {
            let unneeded = self.shelves().get_mut(subject).map(|shelf| {
                shelf.users -= 1;
                if shelf.users == 0 { std::mem::take(&mut shelf.results) } else { Vec::new() }
            });
            drop(unneeded);
        }
    }

    /// Frees all that is kept, and tells whether there was anything.
    pub fn clear(&self) -> bool {
        self.shelves().values_mut().map(|shelf| std::mem::take(&mut shelf.results).len()).sum::<usize>() > 0
    }

    fn shelves(&self) -> MutexGuard<'_, HashMap<Subject, Shelf>> {
        self.shelves.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shelf {
    fn find<T: Any + Send + Sync>(&self, fits: impl Fn(&T) -> bool) -> Option<(Arc<T>, u64)> {
        let mut typed = self.results.iter().filter_map(|(result, work)| Some((result.clone().downcast().ok()?, *work)));
        typed.find(|(result, _)| fits(result))
    }
}

/// A result may be shared only if no caller can tell it from the one that it would have worked out.
impl Budget {
    /// How many checks of the pool are about the subject, those that have ended included.
    pub fn checks_of(&self, subject: Subject) -> usize {
        self.shelving().and_then(|pool| Some(pool.shelves().get(&subject)?.checks)).unwrap_or(1)
    }

    /// A result that another check has kept, and the work that it took. Whoever uses it counts that as their own.
    pub fn recall<T: Any + Send + Sync>(&self, subject: Subject, fits: impl Fn(&T) -> bool) -> Option<(Arc<T>, u64)> {
        self.shelving()?.shelves().get(&subject)?.find(fits)
    }

    /// Keeps a result for other checks of the subject, unless one that `fits` is there.
    pub fn keep<T: Any + Send + Sync>(&self, subject: Subject, fits: impl Fn(&T) -> bool, result: Arc<T>, work: u64) {
        if let Some(pool) = self.shelving()
            && let Some(shelf) = pool.shelves().get_mut(&subject)
            && shelf.users > 1
            && shelf.find(fits).is_none()
        {
            shelf.results.push((result, work));
        }
    }

    /// For work that every check of the subject must finish: one does it, and the others wait.
    pub fn shared<T: Any + Send + Sync, E: From<Stop>>(
        &self,
        subject: Subject,
        fits: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let Some(pool) = self.shelving() else { return make().map(Arc::new) };
        let mut shelves = pool.shelves();
        while let Some(shelf) = shelves.get_mut(&subject) {
            if let Some((result, work)) = shelf.find(&fits) {
                drop(shelves);
                work::add(work);
                return Ok(result);
            } else if !std::mem::replace(&mut shelf.is_claimed, true) {
                break;
            }
            self.status()?;
            pool.working.fetch_sub(1, Ordering::Relaxed);
            shelves = pool.changed.wait_timeout(shelves, watchdog::PERIOD).unwrap_or_else(PoisonError::into_inner).0;
            pool.working.fetch_add(1, Ordering::Relaxed);
        }
        drop(shelves);
        let _unclaim = Finally(|| {
            pool.shelves().entry(subject).and_modify(|shelf| shelf.is_claimed = false);
            pool.changed.notify_all();
        });
        let before = work::done();
        make().map(Arc::new).inspect(|result| self.keep(subject, &fits, result.clone(), work::done() - before))
    }

    /// Fuel must run out at the same point on every run.
    fn shelving(&self) -> Option<&Pool> {
        self.0.pool.as_deref().filter(|_| !self.has_fuel())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;

    #[test]
    fn a_result_is_made_once_and_freed_with_its_last_user() {
        let (model, other) = (Arc::new(0), Arc::new(0));
        let (subject, made) = (Subject::of(&model), AtomicUsize::new(0));
        let pool = Pool::new([subject; 4]);
        let get = |budget: &Budget, subject| {
            budget.shared(subject, |_| true, || Ok::<_, Stop>(made.fetch_add(1, Ordering::Relaxed))).unwrap()
        };
        let budget = Budget::in_pool(&Limits::default(), &pool);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let _working = pool.join();
                    assert_eq!(*get(&budget, subject), 0);
                });
            }
        });
        assert_eq!(*get(&budget.with_fuel(9).child(), subject), 1);
        assert_eq!([(); 2].map(|()| *get(&budget, Subject::of(&other))), [2, 3]);
        let kept = Arc::downgrade(&get(&budget, subject));
        pool.release(&[subject; 3]);
        assert!(kept.upgrade().is_some() && budget.checks_of(subject) == 4);
        pool.release(&[subject]);
        assert!(kept.upgrade().is_none());
    }

    #[test]
    fn threads_are_divided_among_those_at_work() {
        let pool = Pool::new([]);
        let budget = Budget::in_pool(&Limits { threads: 6.try_into().ok(), ..Limits::default() }, &pool);
        let mut working = vec![pool.join(), pool.join()];
        assert_eq!(budget.threads(), 3);
        working.pop();
        assert_eq!(budget.threads(), 6);
    }
}
