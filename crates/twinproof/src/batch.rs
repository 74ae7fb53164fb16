//! Running many checks side by side.

use std::num::NonZeroUsize;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use twinproof_budget::{Budget, Crew, Limits, Stop, threads};
use twinproof_evidence::Verdict;
use twinproof_model::Check;
use twinproof_report::Outcome;

use crate::{Error, Project};

/// How [`Project::run_each`] runs checks.
pub struct Batch<'a> {
    /// The time is for each check. The memory and the threads are for all together.
    pub limits: Limits,
    /// How many checks may run at once. By default as many as there are threads.
    pub jobs: Option<NonZeroUsize>,
    /// Whether a proof of this check should come with a certificate, which can take longer.
    pub wants_certificate: &'a (dyn Fn(&Check) -> bool + Sync),
}

impl Default for Batch<'_> {
    fn default() -> Self {
        Self { limits: Limits::default(), jobs: None, wants_certificate: &|_| false }
    }
}

/// A check that has been started.
pub struct Running<'a> {
    pub check: &'a Check,
    /// It tells what is established so far, and can cancel the check.
    pub budget: Budget,
    outcome: Receiver<Result<Outcome, Error>>,
}

impl Running<'_> {
    /// Its outcome, which is given once.
    pub fn wait(&self) -> Result<Outcome, Error> {
        self.outcome.recv().unwrap_or_else(|_| Err(Error::Internal("a check ended without an outcome".into())))
    }
}

impl Project {
    /// Decides all of [`Self::checks`], side by side.
    pub fn run_all(&self, batch: &Batch) -> Result<Vec<Outcome>, Error> {
        let mut outcomes = Vec::new();
        self.run_each(self.checks(), batch, |running| running.wait().map(|outcome| outcomes.push(outcome)))?;
        Ok(outcomes)
    }

    /// Runs some of [`Self::checks`] side by side, and hands them to `follow` in their order. Its first error ends all.
    ///
    /// A model is explored once for all checks of it. The verdicts are those of [`Self::run`].
    pub fn run_each<'a>(
        &'a self,
        checks: impl IntoIterator<Item = &'a Check>,
        batch: &Batch,
        mut follow: impl FnMut(&Running<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let checks: Vec<_> = checks.into_iter().map(|check| (check, check.property.subjects())).collect();
        let jobs = batch.jobs.map_or_else(|| batch.limits.thread_count(), NonZeroUsize::get).min(checks.len());
        let crew = Crew::new(checks.iter().flat_map(|(_, subjects)| subjects.iter().copied()));
        let (started, running) = channel();
        let line = Mutex::new(Line { waiting: checks.iter(), started: Some(started), budgets: vec![None; jobs] });
        let line = || line.lock().unwrap_or_else(PoisonError::into_inner);
        let machine = RwLock::new(());
        let work = |job: usize| {
            loop {
                let (beside_others, working) = (machine.read(), crew.join());
                let (done, outcome) = channel();
                let Some(((check, subjects), budget)) = line().start(job, &batch.limits, &crew, outcome) else { break };
                let wants_certificate = (batch.wants_certificate)(check);
                let run = |budget: &Budget| {
                    let outcome = self.run_on_this_stack(check, wants_certificate, budget);
                    twinproof_smt::end_process();
                    outcome
                };
                let mut outcome = run(&budget);
                drop((working, beside_others));
                // The memory may have gone to others.
                if budget.check() == Err(Stop::Memory)
                    && is_cut_short(&outcome, wants_certificate)
                    && (crew.clear() || jobs > 1)
                {
                    let (_alone, budget) = (machine.write(), Budget::new(&batch.limits));
                    crew.clear();
                    if line().restart(job, &budget) {
                        outcome = run(&budget);
                    }
                }
                _ = done.send(outcome);
                crew.release(subjects);
            }
        };
        std::thread::scope(|scope| {
            (0..jobs).for_each(|job| _ = threads::spawn(scope, move || work(job)));
            let result = running.iter().take(checks.len()).try_for_each(|running| follow(&running));
            line().close();
            result
        })
    }
}

fn is_cut_short(outcome: &Result<Outcome, Error>, wants_certificate: bool) -> bool {
    outcome.as_ref().is_ok_and(|it| it.verdict == Verdict::Unknown || wants_certificate && it.evidence.is_none())
}

/// The checks that have not been started.
struct Line<'a, I> {
    waiting: I,
    /// `None` once no more are wanted.
    started: Option<std::sync::mpsc::Sender<Running<'a>>>,
    /// What each job is working under.
    budgets: Vec<Option<Budget>>,
}

impl<'a, 'b, T: 'b, I: Iterator<Item = &'b (&'a Check, T)>> Line<'a, I>
where
    'a: 'b,
{
    fn start(
        &mut self,
        job: usize,
        limits: &Limits,
        crew: &Arc<Crew>,
        outcome: Receiver<Result<Outcome, Error>>,
    ) -> Option<(I::Item, Budget)> {
        let (started, next) = self.started.as_ref().zip(self.waiting.next())?;
        let budget = self.budgets[job].insert(Budget::in_crew(limits, crew)).clone();
        _ = started.send(Running { check: next.0, budget: budget.clone(), outcome });
        Some((next, budget))
    }

    /// Whether the job's check is still wanted.
    fn restart(&mut self, job: usize, budget: &Budget) -> bool {
        self.budgets[job] = Some(budget.clone());
        self.started.is_some()
    }

    fn close(&mut self) {
        self.started = None;
        self.budgets.iter().flatten().for_each(Budget::cancel);
    }
}
