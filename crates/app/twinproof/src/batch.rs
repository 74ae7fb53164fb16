//! Deciding and certifying many checks at once.

use std::num::NonZeroUsize;
use std::sync::Arc;

use twinproof_budget::{Budget, Limits};
use twinproof_checker::{Evidence, Rejection, Verdict};
use twinproof_model::Check;
use twinproof_report::Outcome;

use crate::engines::judged;
use crate::schedule::{Running, side_by_side};
use crate::{Error, Ledger, Project, Solver};

/// How [`Project::run_all`] runs checks.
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

impl Batch<'_> {
    fn resources(&self) -> (&Limits, usize) {
        (&self.limits, self.jobs.map_or_else(|| self.limits.thread_count(), NonZeroUsize::get))
    }
}

impl Project {
    /// Decides all of [`Self::checks`], side by side. A model is explored once for all checks of it.
    pub fn run_all(&self, batch: &Batch) -> Result<Vec<Outcome>, Error> {
        let mut outcomes = Vec::new();
        self.run_each(self.checks(), batch, |running| running.wait().map(|outcome| outcomes.push(outcome)))?;
        Ok(outcomes)
    }

    /// The same for some of them. They are handed to `follow` in their order, and its first error ends all.
    pub fn run_each<'a>(
        &self,
        checks: impl IntoIterator<Item = &'a Check>,
        batch: &Batch,
        follow: impl FnMut(&Running<'a, Outcome>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let checks: Vec<_> = checks.into_iter().collect();
        self.run_into(&Ledger::blank(checks.len()).into(), &checks, batch, follow)
    }

    /// The same with a ledger that the caller can read meanwhile.
    #[doc(hidden)]
    pub fn run_into<'a>(
        &self,
        ledger: &Arc<Ledger<Outcome>>,
        checks: &[&'a Check],
        batch: &Batch,
        follow: impl FnMut(&Running<'a, Outcome>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let wants_certificate = |position: usize| (batch.wants_certificate)(checks[position]);
        side_by_side(
            checks,
            batch.resources(),
            ledger,
            |position, budget| self.run_on_this_stack(checks[position], wants_certificate(position), budget),
            |position, it| it.verdict == Verdict::Unknown || wants_certificate(position) && it.evidence.is_none(),
            follow,
        )
    }

    /// [`Self::certify_with`] for many checks, or [`Self::certify`] without a solver, in the way of [`Self::run_each`].
    pub fn certify_each<'a>(
        &self,
        solver: impl Into<Option<Solver>>,
        claims: &[(&'a Check, &Evidence)],
        batch: &Batch,
        follow: impl FnMut(&Running<'a, Result<Verdict, Rejection>>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.certify_into(&Ledger::blank(claims.len()).into(), solver, claims, batch, follow)
    }

    /// The same with a ledger that the caller can read meanwhile.
    #[doc(hidden)]
    pub fn certify_into<'a>(
        &self,
        ledger: &Arc<Ledger<Result<Verdict, Rejection>>>,
        solver: impl Into<Option<Solver>>,
        claims: &[(&'a Check, &Evidence)],
        batch: &Batch,
        follow: impl FnMut(&Running<'a, Result<Verdict, Rejection>>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let solver = solver.into();
        let certify = |position: usize, budget: &Budget| {
            let (check, evidence) = claims[position];
            Ok(judged(solver, check, evidence, budget))
        };
        let checks: Vec<_> = claims.iter().map(|(check, _)| *check).collect();
        side_by_side(
            &checks,
            batch.resources(),
            ledger,
            certify,
            |_, it| matches!(it, Err(Rejection::Stopped(_))),
            follow,
        )
    }
}
