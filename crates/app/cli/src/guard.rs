//! The last resort for work that does not come back. Another thread says what is known, and ends the process.
//!
//! No thread can be killed safely, and only the end of the process gives back all that it holds at once. A file that
//! is being written has no name yet, so nothing half-written is left.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use twinproof::{Budget, Error};
use twinproof_budget::Stop;

use crate::{Exit, progress};

/// Memory can grow by some megabytes in this time.
const PERIOD: Duration = Duration::from_millis(5);

/// As much as the main thread has, whose job the guard takes over.
const STACK_BYTES: usize = 8 << 20;

/// Does the work. If `overrun` gives a reason first, `last_words` takes over and the process ends with its result.
pub fn during<T>(
    mut overrun: impl FnMut() -> Option<Stop> + Send,
    last_words: impl FnOnce(Stop) -> Result<Exit, Error> + Send,
    work: impl FnOnce() -> T,
) -> T {
    let (working, done) = channel::<()>();
    let watch = move || {
        while done.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
            if let Some(stop) = overrun() {
                progress::silence();
                let exit = crate::exit_code(catch_unwind(AssertUnwindSafe(|| last_words(stop))));
                std::process::exit(exit.into());
            }
        }
    };
    // Work that comes back after all waits here, so that it does not report a second time.
    thread::scope(|scope| {
        _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, watch);
        let _working = working;
        work()
    })
}

/// For work under one budget, of which nothing is kept if it overruns.
pub fn within<T>(budget: &Budget, work: impl FnOnce() -> T) -> T {
    during(|| budget.overrun(), |stop| Err(Error::Stopped(stop)), work)
}

/// The same with a line of progress.
pub fn phase<T>(name: &str, budget: &Budget, work: impl FnOnce() -> T) -> T {
    within(budget, || progress::showing(name, budget, work))
}

/// For what is needed until the process ends. Freeing a large model piece by piece takes long.
pub fn kept<'a, T>(value: T) -> &'a T {
    Box::leak(Box::new(value))
}
