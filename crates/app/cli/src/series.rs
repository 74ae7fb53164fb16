//! Many checks under the guard. One that does not come back is given up, and the others go on after a restart.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use twinproof::internal::Ledger;
use twinproof::{Budget, Error, Running};
use twinproof_budget::Stop;
use twinproof_report::printable;

use crate::{Exit, guard, output, progress, restart};

/// A check that goes on for longer without its solver says so meanwhile.
const PATIENCE: Duration = Duration::from_millis(200);

pub type Follow<'a, T> = dyn FnMut(&Running<T>) -> Result<(), Error> + 'a;

/// What `check` and `certify` each do with a list of checks, which go by their positions.
pub trait Series: Sync {
    type Result: Serialize + DeserializeOwned + Send;

    fn count(&self) -> usize;

    fn name(&self, position: usize) -> &str;

    /// Fills the ledger, with one check at a time if each is to be `alone`.
    fn work(
        &self,
        ledger: &Arc<Ledger<Self::Result>>,
        alone: bool,
        follow: &mut Follow<Self::Result>,
    ) -> Result<(), Error>;

    /// The result of a check that is not waited for.
    fn unfinished(&self, position: usize, stop: Stop, budget: &Budget) -> Self::Result;

    /// It is called once for each result, in order.
    fn show(&self, position: usize, result: &Self::Result) -> Result<(), Error>;

    /// Ends the command. After a failure, the results are those before it.
    fn conclude(&self, results: &[Self::Result], finished: Result<(), Error>) -> Result<Exit, Error>;

    /// Whether concluding takes time and memory, which runaway work would not leave.
    fn writes_files(&self) -> bool;

    /// Whether a fresh process would find the same input.
    fn can_restart(&self) -> bool;
}

/// How things stood when work overran.
#[derive(Serialize, Deserialize)]
pub struct Standing<T> {
    /// For every check, so that they can be reported as they are.
    pub results: Vec<T>,
    /// How many of them have been shown.
    pub shown: usize,
    /// The positions of the checks that have not had their chance.
    open: Vec<usize>,
    /// Several checks shared the memory when it ran out, so only running each alone tells which is to blame.
    alone: bool,
}

/// What the guard must know of the main thread. Whoever holds it may print.
struct Told {
    shown: usize,
    failure: Option<Error>,
}

/// Runs the checks, or those that are left.
pub fn run<S: Series>(series: &S, before: Option<Standing<S::Result>>) -> Result<Exit, Error> {
    let (ledger, shown, alone) = match before {
        None => (Ledger::blank(series.count()), 0, false),
        Some(before) if before.results.len() == series.count() => {
            let mut results: Vec<_> = before.results.into_iter().map(Some).collect();
            before.open.iter().for_each(|position| results[*position] = None);
            (Ledger::new(results), before.shown, before.alone)
        }
        Some(_) => return Err(Error::usage("the input has changed meanwhile")),
    };
    let ledger = Arc::new(ledger);
    let known = (0..series.count()).filter(|position| ledger.result(*position).is_some()).count();
    let told = Mutex::new(Told { shown, failure: None });
    let told = || told.lock().unwrap_or_else(PoisonError::into_inner);
    let mut follow = |running: &Running<S::Result>| {
        let finished = progress::showing(series.name(running.position), &running.budget, || running.finish());
        let mut told = told();
        let shown = finished.and_then(|()| match &*ledger.result(running.position) {
            Some(result) if running.position == told.shown => series.show(told.shown, result).map(|()| told.shown += 1),
            _ => Ok(()),
        });
        shown.inspect_err(|error| told.failure = Some(error.clone()))
    };
    let mut lacks = HashSet::new();
    let overrun = || {
        let working = ledger.working();
        working.values().for_each(|budget| mention_lack(budget, &mut lacks));
        working.values().find_map(Budget::overrun)
    };
    let last_words = |stop| {
        // It is held to the end, so that the main thread prints no more.
        let told = &mut *Box::leak(Box::new(told()));
        if let Some(failure) = told.failure.take() {
            return series.conclude(take(&ledger, told.shown), Err(failure));
        }
        let standing = guard::kept(standing(series, &ledger, stop, told.shown, alone));
        // Each restart must bring the end nearer.
        let has_advanced = series.count() - standing.open.len() > known || standing.alone != alone;
        let is_worth_it = !standing.open.is_empty() || series.writes_files();
        if stop != Stop::Interrupted && has_advanced && is_worth_it && series.can_restart() {
            _ = restart::with(standing);
        }
        let mut unshown = standing.results.iter().enumerate().skip(standing.shown);
        series.conclude(&standing.results, unshown.try_for_each(|(position, result)| series.show(position, result)))
    };
    let finished = guard::during(overrun, last_words, || series.work(&ledger, alone, &mut follow));
    series.conclude(take(&ledger, told().shown), finished)
}

/// The first results.
fn take<'a, T: 'a>(ledger: &Ledger<T>, count: usize) -> &'a [T] {
    guard::kept(Vec::from_iter((0..count).filter_map(|position| ledger.result(position).take()))).as_slice()
}

fn standing<S: Series>(
    series: &S,
    ledger: &Ledger<S::Result>,
    stop: Stop,
    shown: usize,
    alone: bool,
) -> Standing<S::Result> {
    let working = ledger.working();
    let shares_memory = working.len() > 1;
    let unstarted = Budget::with_threads(1);
    if stop != Stop::Interrupted {
        unstarted.establish("another check overran that limit, and this one could not be run after it");
    }
    let mut standing = Standing { results: Vec::new(), shown, open: Vec::new(), alone };
    for position in 0..series.count() {
        let result = ledger.result(position).take().unwrap_or_else(|| {
            let budget = working.get(&position);
            let own = budget.and_then(|budget| budget.check().err());
            if own.is_none() || own == Some(Stop::Memory) && shares_memory {
                standing.open.push(position);
            }
            series.unfinished(position, own.unwrap_or(stop), budget.filter(|_| own.is_some()).unwrap_or(&unstarted))
        });
        standing.results.push(result);
    }
    standing.alone |= stop == Stop::Memory && shares_memory;
    standing
}

/// Only the end of a check can tell whether it does without the solver, but the user need not wait to hear of it.
fn mention_lack(budget: &Budget, mentioned: &mut HashSet<String>) {
    if let Some(lack) = budget.lack()
        && budget.elapsed() > PATIENCE
        && mentioned.insert(lack.to_owned())
    {
        output::note(&[&printable(&format!("a check goes on with fewer methods, because {lack}"))]);
    }
}
