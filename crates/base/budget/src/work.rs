//! Work, counted without a clock so that it is the same on every run. Its unit is one [check](crate::Budget::check),
//! which stands for about a tenth of a microsecond.
//!
//! Each thread keeps its own count, so that counting is cheap enough for hot loops.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// A listener hears of the work at such intervals, which grow with it.
const LEAST_INTERVAL: u64 = 1 << 12;
const GREATEST_INTERVAL: u64 = 1 << 15;

/// It is told the work so far, and may make the thread wait.
pub type Listener = Arc<dyn Fn(u64) + Send + Sync>;

thread_local! {
    static DONE: Cell<u64> = const { Cell::new(0) };
    /// When the listener is next told.
    static DUE: Cell<u64> = const { Cell::new(u64::MAX) };
    static LISTENER: RefCell<Option<Listener>> = const { RefCell::new(None) };
}

#[inline]
pub fn add(work: u64) {
    let done = DONE.get().saturating_add(work);
    DONE.set(done);
    if done >= DUE.get() {
        tell(done);
    }
}

#[cold]
fn tell(done: u64) {
    if let Some(listener) = listener() {
        DUE.set(done.saturating_add((done / 32).clamp(LEAST_INTERVAL, GREATEST_INTERVAL)));
        listener(done);
    }
}

/// The work of this thread, or of the method that it runs.
pub fn done() -> u64 {
    DONE.get()
}

pub fn listener() -> Option<Listener> {
    LISTENER.with_borrow(Option::clone)
}

/// Counts the work of a job from 0, and apart from this thread's.
pub fn apart<T>(listener: Option<Listener>, job: impl FnOnce() -> T) -> (T, u64) {
    let due = DUE.replace(if listener.is_some() { LEAST_INTERVAL } else { u64::MAX });
    let (before, outer) = (DONE.replace(0), LISTENER.replace(listener));
    let result = job();
    DUE.set(due);
    LISTENER.set(outer);
    (result, DONE.replace(before))
}
