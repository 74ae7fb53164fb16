//! Work on many checks side by side, handed on in their order.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use twinproof_budget::{Budget, Limits, Pool, Stop, threads};
use twinproof_model::Check;

use crate::{Error, Ledger};

/// Work on a check that has been started.
pub struct Running<'a, T> {
    pub check: &'a Check,
    /// Its place among the checks that were given.
    pub position: usize,
    /// It tells what is established so far, and can cancel the work.
    pub budget: Budget,
    ledger: Arc<Ledger<T>>,
    ended: Receiver<Result<(), Error>>,
}

impl<T> Running<'_, T> {
    /// Its result, which is given once.
    pub fn wait(&self) -> Result<T, Error> {
        self.finish()?;
        self.ledger.result(self.position).take().ok_or_else(no_result)
    }

    /// In place of [`Self::wait`], for a result that is to stay in the ledger.
    #[doc(hidden)]
    pub fn finish(&self) -> Result<(), Error> {
        self.ended.recv().unwrap_or_else(|_| Err(no_result()))
    }
}

fn no_result() -> Error {
    Error::Internal("a check ended without a result".into())
}

/// The checks that have not been started.
struct Line<'a, T> {
    next: usize,
    /// `None` once no more are wanted.
    started: Option<Sender<Running<'a, T>>>,
}

/// `work` is given the position of a check. Work that `is_cut_short` by the memory limit is done again alone, since the
/// memory may have gone to others. The first error of `follow` ends all.
pub fn side_by_side<'a, T: Send>(
    checks: &[&'a Check],
    (limits, jobs): (&Limits, usize),
    ledger: &Arc<Ledger<T>>,
    work: impl Fn(usize, &Budget) -> Result<T, Error> + Sync,
    is_cut_short: impl Fn(usize, &T) -> bool + Sync,
    mut follow: impl FnMut(&Running<'a, T>) -> Result<(), Error>,
) -> Result<(), Error> {
    let subjects: Vec<_> = checks.iter().map(|check| check.property.subjects()).collect();
    let (pool, jobs) = (Pool::new(subjects.concat()), jobs.min(checks.len()));
    let (started, running) = channel();
    let (line, machine) = (Mutex::new(Line { next: 0, started: Some(started) }), RwLock::new(()));
    let line = || line.lock().unwrap_or_else(PoisonError::into_inner);
    let start = || {
        let (mut line, (done, ended)) = (line(), channel());
        let (position, check, budget) = (line.next, *checks.get(line.next)?, Budget::in_pool(limits, &pool));
        let running = Running { check, position, budget: budget.clone(), ledger: ledger.clone(), ended };
        line.started.as_ref()?.send(running).ok()?;
        line.next += 1;
        ledger.begin(position, &budget);
        Some((position, budget, done))
    };
    let restart = |position: usize| {
        let line = line();
        line.started.is_some().then(|| Budget::new(limits)).inspect(|budget| ledger.begin(position, budget))
    };
    let work = |position, budget: &Budget| (work(position, budget), twinproof_smt::end_process()).0;
    let do_next = || {
        let beside_others = (machine.read(), pool.join());
        let (position, budget, done) = start()?;
        let is_open = ledger.result(position).is_none();
        let mut result = is_open.then(|| work(position, &budget));
        drop(beside_others);
        if budget.check() == Err(Stop::Memory)
            && matches!(&result, Some(Ok(result)) if is_cut_short(position, result))
            && (pool.clear() || jobs > 1)
        {
            // Waiting for the others is no overrun.
            ledger.end(position);
            let _alone = machine.write();
            pool.clear();
            result = Some(work(position, &restart(position)?));
        }
        let stored = |result: Result<T, Error>| result.map(|result| *ledger.result(position) = Some(result));
        _ = done.send(result.map_or(Ok(()), stored));
        pool.release(&subjects[position]);
        ledger.end(position);
        Some(())
    };
    std::thread::scope(|scope| {
        let do_next = &do_next;
        (0..jobs).for_each(|_| _ = threads::spawn(scope, move || while do_next().is_some() {}));
        let followed = running.iter().take(checks.len()).try_for_each(|running| follow(&running));
        let mut line = line();
        line.started = None;
        ledger.working().values().for_each(Budget::cancel);
        followed
    })
}
