//! What an engine may spend: time, memory and threads. A budget also carries cancellation and progress.
//!
//! A watchdog thread reads the clock and the memory in use, so that [`Budget::check`] is a load or two and can sit in
//! hot loops.

mod memory;
mod overrun;
mod pool;
mod portfolio;
mod steps;
pub mod threads;
mod watchdog;
pub mod work;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

pub use memory::{CHILD_MEMORY, fit_allocator_to};
pub use pool::{Pool, Subject};
pub use portfolio::{Method, Portfolio, Setback, Standing};
pub use watchdog::make_room;

/// Why work ended without an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Stop {
    #[error("the time limit was reached")]
    Timeout,
    #[error("the memory limit was reached")]
    Memory,
    #[error("it was interrupted")]
    Interrupted,
    /// A table outgrew its 32-bit indices.
    #[error("the states or transitions outgrew the tables of the search")]
    Capacity,
    /// A rival method answered first.
    #[error("its answer was no longer needed")]
    Cancelled,
}

/// The limits of one check. The default has none, and uses every core.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    pub time: Option<Duration>,
    /// Resident bytes of the whole process and its children.
    pub memory: Option<u64>,
    pub threads: Option<NonZeroUsize>,
    /// Set this, from a signal handler say, to stop the work.
    pub interrupt: Arc<AtomicBool>,
}

impl Limits {
    pub fn thread_count(&self) -> usize {
        static CORES: OnceLock<usize> = OnceLock::new();
        let cores = || *CORES.get_or_init(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
        self.threads.map_or_else(cores, NonZeroUsize::get)
    }
}

/// A running account of [`Limits`]. Clones share it.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    stop: OnceLock<Stop>,
    parent: Option<Budget>,
    /// The work that is left, if it is limited.
    fuel: Option<AtomicU64>,
    /// In a portfolio, how many methods have a thread.
    rivals: Option<Arc<AtomicUsize>>,
    started: Instant,
    /// When it was halted from outside.
    halted: OnceLock<Instant>,
    deadline: Option<Instant>,
    memory: Option<u64>,
    threads: usize,
    pool: Option<Arc<Pool>>,
    facts: Arc<Facts>,
}

/// What relatives tell each other, and whoever reports on their work.
#[derive(Debug, Default)]
struct Facts {
    established: Mutex<Option<String>>,
    lack: OnceLock<String>,
}

impl Budget {
    /// Starts the clock.
    pub fn new(limits: &Limits) -> Self {
        Self::watched(limits, None)
    }

    /// The same for one of several checks that have these limits.
    pub fn in_pool(limits: &Limits, pool: &Arc<Pool>) -> Self {
        Self::watched(limits, Some(pool.clone()))
    }

    fn watched(limits: &Limits, pool: Option<Arc<Pool>>) -> Self {
        let budget = Self::unwatched(limits, limits.thread_count(), pool);
        watchdog::watch(&budget, limits);
        budget
    }

    /// A budget with so many threads, which ends only when it is cancelled.
    pub fn with_threads(threads: usize) -> Self {
        Self::unwatched(&Limits::default(), threads, None)
    }

    /// The same with a thread for each core.
    pub fn unlimited() -> Self {
        Self::with_threads(Limits::default().thread_count())
    }

    fn unwatched(limits: &Limits, threads: usize, pool: Option<Arc<Pool>>) -> Self {
        let started = Instant::now();
        Self(Arc::new(Account {
            stop: OnceLock::new(),
            parent: None,
            fuel: None,
            rivals: None,
            started,
            halted: OnceLock::new(),
            deadline: limits.time.and_then(|time| started.checked_add(time)),
            memory: limits.memory,
            threads,
            pool,
            facts: Arc::default(),
        }))
    }

    /// A budget that ends with this one, and that can be cancelled alone.
    pub fn child(&self) -> Self {
        self.child_with(None, None)
    }

    /// A child for work on another model, whose [facts](Self::establish) say nothing about this one.
    pub fn aside(&self) -> Self {
        let mut child = self.child();
        Arc::get_mut(&mut child.0).expect("it is new").facts = Arc::default();
        child
    }

    /// A child that is cancelled after so much [work]. It has one thread, so that this is always at the same point.
    pub fn with_fuel(&self, work: u64) -> Self {
        self.child_with(Some(work), None)
    }

    fn child_with(&self, fuel: Option<u64>, rivals: Option<Arc<AtomicUsize>>) -> Self {
        let (parent, pool, facts) = (Some(self.clone()), self.0.pool.clone(), self.0.facts.clone());
        Self(Arc::new(Account {
            stop: OnceLock::new(),
            halted: OnceLock::new(),
            parent,
            fuel: fuel.map(AtomicU64::new),
            rivals,
            pool,
            facts,
            ..*self.0
        }))
    }

    /// Makes this budget and its children end with [`Stop::Cancelled`].
    pub fn cancel(&self) {
        self.halt(Stop::Cancelled);
    }

    /// Ends this budget and its children, unless it has ended already.
    pub fn halt(&self, stop: Stop) {
        self.0.stop.get_or_init(|| stop);
        self.0.halted.get_or_init(Instant::now);
    }

    /// Whether work may go on. It counts as one unit of [work].
    #[inline]
    pub fn check(&self) -> Result<(), Stop> {
        self.spend(1)
    }

    /// The same after so much work.
    #[inline]
    pub fn spend(&self, work: u64) -> Result<(), Stop> {
        work::add(work);
        self.burn(work)
    }

    /// Whether work may go on, for loops that wait and whose rounds depend on timing.
    pub fn status(&self) -> Result<(), Stop> {
        self.burn(0)
    }

    #[inline]
    fn burn(&self, work: u64) -> Result<(), Stop> {
        let mut account = &*self.0;
        loop {
            if let Some(&stop) = account.stop.get() {
                return Err(stop);
            } else if account.fuel.as_ref().is_some_and(|left| left.fetch_sub(work, Ordering::Relaxed) < work) {
                return Err(*account.stop.get_or_init(|| Stop::Cancelled));
            }
            match &account.parent {
                Some(parent) => account = &parent.0,
                None => return Ok(()),
            }
        }
    }

    /// How many threads may work now. That grows as other checks and methods end, so long work should ask again.
    pub fn threads(&self) -> usize {
        let Account { fuel, parent, rivals, threads, pool, .. } = &*self.0;
        let others = rivals.as_ref().map_or(0, |running| running.load(Ordering::Relaxed).saturating_sub(1));
        match parent {
            _ if fuel.is_some() => 1,
            Some(parent) => parent.threads().saturating_sub(others).max(1),
            None => (threads / pool.as_ref().map_or(1, |pool| pool.working())).max(1),
        }
    }

    fn has_fuel(&self) -> bool {
        self.0.fuel.is_some() || self.0.parent.as_ref().is_some_and(Self::has_fuel)
    }

    /// The time since the clock was started.
    pub fn elapsed(&self) -> Duration {
        self.0.started.elapsed()
    }

    /// The time left, if there is a limit.
    pub fn remaining(&self) -> Option<Duration> {
        self.0.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    /// Records what is known so far, such as "no attack within 40 observations". It is shown as progress, and with an
    /// `unknown` verdict, so it must be true whenever the work stops.
    pub fn establish(&self, fact: impl Into<String>) {
        let fact = fact.into();
        tracing::info!("{fact}");
        *self.fact() = Some(fact);
    }

    /// The last fact given to [`Self::establish`] on this budget or a relative.
    pub fn established(&self) -> Option<String> {
        self.fact().clone()
    }

    /// Records that a method could not be tried, such as "it needs Z3", so that a limit does not get all the blame.
    pub fn note_lack(&self, reason: &str) {
        self.0.facts.lack.get_or_init(|| reason.to_owned());
    }

    /// The first reason given to [`Self::note_lack`] on this budget or a relative.
    pub fn lack(&self) -> Option<&str> {
        self.0.facts.lack.get().map(String::as_str)
    }

    fn fact(&self) -> MutexGuard<'_, Option<String>> {
        self.0.facts.established.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_stop(budget: &Budget) -> Stop {
        loop {
            match budget.check() {
                Ok(()) => thread::yield_now(),
                Err(stop) => return stop,
            }
        }
    }

    #[test]
    fn each_limit_gives_its_own_reason() {
        let time = Limits { time: Some(Duration::from_millis(1)), ..Limits::default() };
        assert_eq!(first_stop(&Budget::new(&time)), Stop::Timeout);
        assert_eq!(first_stop(&Budget::new(&Limits { memory: Some(1), ..Limits::default() })), Stop::Memory);
        let limits = Limits::default();
        let child = Budget::new(&limits).child();
        limits.interrupt.store(true, Ordering::Relaxed);
        assert_eq!(first_stop(&child), Stop::Interrupted);
    }

    #[test]
    fn fuel_ends_only_the_child() {
        let parent = Budget::unlimited();
        let child = parent.with_fuel(2);
        assert_eq!([(); 4].map(|()| child.check()), [Ok(()), Ok(()), Err(Stop::Cancelled), Err(Stop::Cancelled)]);
        assert_eq!(parent.check(), Ok(()));
    }

    #[test]
    fn a_cancelled_child_leaves_its_parent_running_and_informed() {
        let parent = Budget::unlimited();
        let child = parent.child();
        child.establish("no attack within 3 events");
        child.cancel();
        assert_eq!((child.check(), parent.check()), (Err(Stop::Cancelled), Ok(())));
        assert_eq!(parent.established().as_deref(), Some("no attack within 3 events"));
    }
}
