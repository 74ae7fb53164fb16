//! The one thread that reads the clock and the memory in use for all budgets. It ends when there is none to watch.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Account, Budget, Limits, Stop, memory};

pub const PERIOD: Duration = Duration::from_millis(5);

/// A smaller allocation is left for the next patrol to see.
const LARGE_BYTES: usize = 2 << 20;

type Watched = (Weak<Account>, Limits);

/// `None` while the thread is not running.
static WATCHED: Mutex<Option<Vec<Watched>>> = Mutex::new(None);

pub fn watch(budget: &Budget, limits: &Limits) {
    if let Some(stop) = exceeded(budget, limits, 0) {
        return budget.halt(stop);
    }
    let mut watched = WATCHED.lock().unwrap_or_else(PoisonError::into_inner);
    let start = || {
        thread::spawn(|| while patrol() {});
        Vec::new()
    };
    watched.get_or_insert_with(start).push((Arc::downgrade(&budget.0), limits.clone()));
}

/// Whether so many more bytes may be filled in one step that cannot be stopped, such as the growth of a hash table.
/// Memory is limited for the whole process, so this ends each budget that has no room for them.
pub fn make_room(bytes: usize) -> bool {
    if bytes < LARGE_BYTES {
        return true;
    }
    let watched = WATCHED.lock().unwrap_or_else(PoisonError::into_inner);
    let limited = watched.iter().flatten().filter_map(|(account, limits)| account.upgrade().zip(limits.memory));
    let Some(least) = limited.clone().map(|(_, limit)| limit).min() else { return true };
    let needed = memory::in_use(least.saturating_sub(bytes as u64)) + bytes as u64;
    limited.filter(|(_, limit)| needed > *limit).for_each(|(account, _)| Budget(account).halt(Stop::Memory));
    needed <= least
}

/// Waits, and ends the budgets that are spent. Tells whether any is left.
fn patrol() -> bool {
    thread::sleep(PERIOD);
    let mut watched = WATCHED.lock().unwrap_or_else(PoisonError::into_inner);
    // Under the lock, so that no budget is judged by a reading from before it began.
    let resident = watched.iter().flatten().filter_map(|(_, limits)| limits.memory).min().map_or(0, memory::in_use);
    let is_running = |(account, limits): &Watched| {
        let Some(budget) = account.upgrade().map(Budget) else { return false };
        exceeded(&budget, limits, resident).map(|stop| budget.halt(stop)).is_none()
    };
    watched.iter_mut().for_each(|all| all.retain(is_running));
    watched.take_if(|all| all.is_empty()).is_none()
}

fn exceeded(budget: &Budget, limits: &Limits, resident: u64) -> Option<Stop> {
    if limits.interrupt.load(Ordering::Relaxed) {
        Some(Stop::Interrupted)
    } else if budget.0.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        Some(Stop::Timeout)
    } else {
        limits.memory.filter(|limit| resident > *limit).map(|_| Stop::Memory)
    }
}
