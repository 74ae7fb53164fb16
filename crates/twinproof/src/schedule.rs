//! Work on many checks side by side, handed on in their order.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, PoisonError, RwLock};

use twinproof_budget::{Budget, Crew, Limits, Stop, threads};
use twinproof_model::Check;

use crate::Error;

/// Work on a check that has been started.
pub struct Running<'a, T> {
    pub check: &'a Check,
    /// It tells what is established so far, and can cancel the work.
    pub budget: Budget,
    result: Receiver<Result<T, Error>>,
}

impl<T> Running<'_, T> {
    /// Its result, which is given once.
    pub fn wait(&self) -> Result<T, Error> {
        self.result.recv().unwrap_or_else(|_| Err(Error::Internal("a check ended without a result".into())))
    }
}

/// The checks that have not been started.
struct Line<'a, T> {
    next: usize,
    /// `None` once no more are wanted.
    started: Option<Sender<Running<'a, T>>>,
    /// What each job is working under.
    budgets: Vec<Option<Budget>>,
}

/// `work` is given the position of a check. Work that `is_cut_short` by the memory limit is done again alone, since the
/// memory may have gone to others. The first error of `follow` ends all.
pub fn side_by_side<'a, T: Send>(
    checks: &[&'a Check],
    (limits, jobs): (&Limits, usize),
    work: impl Fn(usize, &Budget) -> Result<T, Error> + Sync,
    is_cut_short: impl Fn(usize, &T) -> bool + Sync,
    mut follow: impl FnMut(&Running<'a, T>) -> Result<(), Error>,
) -> Result<(), Error> {
    let subjects: Vec<_> = checks.iter().map(|check| check.property.subjects()).collect();
    let (crew, jobs) = (Crew::new(subjects.concat()), jobs.min(checks.len()));
    let (started, running) = channel();
    let (line, machine) =
        (Mutex::new(Line { next: 0, started: Some(started), budgets: vec![None; jobs] }), RwLock::new(()));
    let line = || line.lock().unwrap_or_else(PoisonError::into_inner);
    let start = |job: usize| {
        let (mut line, (done, result)) = (line(), channel());
        let (position, check, budget) = (line.next, *checks.get(line.next)?, Budget::in_crew(limits, &crew));
        line.started.as_ref()?.send(Running { check, budget: budget.clone(), result }).ok()?;
        (line.next, line.budgets[job]) = (position + 1, Some(budget.clone()));
        Some((position, budget, done))
    };
    let restart = |job: usize| {
        let mut line = line();
        line.started.is_some().then(|| line.budgets[job].insert(Budget::new(limits)).clone())
    };
    let work = |position, budget: &Budget| (work(position, budget), twinproof_smt::end_process()).0;
    let do_next = |job: usize| {
        let beside_others = (machine.read(), crew.join());
        let (position, budget, done) = start(job)?;
        let mut result = work(position, &budget);
        drop(beside_others);
        if budget.check() == Err(Stop::Memory)
            && result.as_ref().is_ok_and(|result| is_cut_short(position, result))
            && (crew.clear() || jobs > 1)
        {
            let _alone = machine.write();
            crew.clear();
            result = work(position, &restart(job)?);
        }
        _ = done.send(result);
        crew.release(&subjects[position]);
        Some(())
    };
    std::thread::scope(|scope| {
        let do_next = &do_next;
        (0..jobs).for_each(|job| _ = threads::spawn(scope, move || while do_next(job).is_some() {}));
        let followed = running.iter().take(checks.len()).try_for_each(|running| follow(&running));
        let mut line = line();
        line.started = None;
        line.budgets.iter().flatten().for_each(Budget::cancel);
        followed
    })
}
