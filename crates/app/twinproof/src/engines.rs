//! Running a check: the choice of engine, the replay of what it finds, and the outcome.

use std::time::Instant;

use twinproof_budget::{Budget, Method, Portfolio, Standing, Stop};
use twinproof_checker::circuit::Witness;
use twinproof_checker::{Evidence, Finding, Rejection, Verdict, replay, verify};
use twinproof_harness::Subject;
use twinproof_model::{Check, Halt, Policy, Property, Reachability};
use twinproof_report::{Outcome, diagnostics, tell};
use twinproof_source::Diagnostic;

use crate::{Error, Project, Solver, code, on_large_stack, reachability, traces};

/// The finding of the method that needs the least work. Without evidence, all proofs are alike.
pub(crate) fn first_finding<'a>(
    methods: impl IntoIterator<Item = Method<'a, Finding, Halt>>,
    wants_certificate: bool,
    budget: &Budget,
) -> Result<Finding, Halt> {
    let judge = |finding: &Finding| match finding.verdict {
        Verdict::Holds if finding.evidence.is_none() && !wants_certificate => (true, Standing::Final),
        verdict => (verdict == Verdict::Holds, Standing::Contested),
    };
    Portfolio::of(methods).impatient().run(judge, budget)
}

/// Runs the complete engine for a property, and beside it the methods that only look for attacks.
fn decide(property: &Property, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    budget.check()?;
    let mut without_verdict = None;
    let complete = Method::new("complete", |budget| match decide_completely(property, wants_certificate, budget) {
        open @ (Ok(Finding { verdict: Verdict::Unknown, .. }) | Err(Halt::Unsupported(_))) => {
            without_verdict = Some(open);
            Err(Stop::Cancelled.into())
        }
        ended => ended,
    });
    let on_subsystem = |subsystem: &Property, budget: &Budget| match subsystem {
        Property::Opacity(_) => twinproof_inclusion::decide(subsystem, false, budget),
        Property::Traces(formula) => twinproof_traces_bits::decide(formula, false, budget),
        _ => decide_completely(subsystem, false, budget),
    };
    let attacks = twinproof_sampling::methods(property, &on_subsystem);
    // No attack can contest the answer that there is none.
    let judge = |finding: &Finding| match speaks_of_all_runs(property, finding.verdict) {
        true => (true, Standing::Final),
        false => (false, Standing::Contested),
    };
    let found = Portfolio::of([complete].into_iter().chain(attacks)).impatient().run(judge, budget);
    match (found, without_verdict) {
        (Err(Halt::Stopped(_) | Halt::Unsupported(_)), Some(open)) => open,
        (found, _) => found,
    }
}

fn decide_completely(property: &Property, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    match property {
        Property::Policy(policy) | Property::Termination(policy) if let Some(event) = &policy.unlisted_insertion => {
            let listed = Policy { unlisted_insertion: None, ..policy.clone() };
            let listed = if let Property::Policy(_) = property {
                Property::Policy(listed)
            } else {
                Property::Termination(listed)
            };
            let finding = decide_completely(&listed, false, &budget.aside())?;
            let unproved = || Halt::Unsupported(format!("`{event}` has too many values to insert each"));
            (finding.verdict == Verdict::Violated).then_some(finding).ok_or_else(unproved)
        }
        Property::Termination(policy) => decide_with_termination(policy, wants_certificate, budget),
        Property::Network(claim) => twinproof_networks::decide(claim, wants_certificate, budget),
        Property::Policy(_) | Property::Included(_) => twinproof_inclusion::decide(property, wants_certificate, budget),
        Property::Opacity(opacity) => crate::abstraction::decide(property, opacity, wants_certificate, budget),
        Property::Workflow(claim) => twinproof_first_order::workflows::decide(claim, budget),
        Property::Protocol(protocol) => twinproof_first_order::protocols::decide(protocol, budget),
        Property::Circuit(claim) => twinproof_circuits::decide(claim, wants_certificate, budget),
        Property::Mu(formula) => twinproof_mu_calculus::decide(formula, wants_certificate, budget),
        Property::Traces(formula) => traces::decide(formula, wants_certificate, budget),
        Property::Reachable(claim) => match &**claim {
            Reachability::Target(system, target) => reachability::decide(system, target, budget),
            Reachability::Breach(never) => {
                let finding = decide(never, wants_certificate, budget)?;
                Ok(Finding { verdict: finding.verdict.opposite(), ..finding })
            }
        },
        Property::ConstantTime(claim) => code::constant_time(claim, wants_certificate, budget),
        Property::Compiled(_) => Err(Halt::Internal("compiled code is a check of its own".into())),
        Property::Noninterference(claim) => code::noninterference(claim, wants_certificate, budget),
    }
}

fn decide_with_termination(policy: &Policy, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let finding = twinproof_inclusion::termination::decide(policy, wants_certificate, budget)?;
    match (finding.verdict == Verdict::Holds).then(|| policy.ending_at_dead_ends()).flatten() {
        Some(other) if twinproof_inclusion::termination::decide(&other, false, budget)?.verdict != Verdict::Holds => {
            let error =
                Diagnostic::unplaced("the file marks no final states, and the verdict depends on where its runs end")
                    .note("it holds if a run may end anywhere, and not if runs end only where they have no step");
            Err(Halt::Refused(error.help("export the file as `.twin`, and list the states meant after `final`").into()))
        }
        _ => Ok(finding),
    }
}

impl Project {
    /// Decides one of [`Self::checks`]. A counterexample has been replayed on the model. A proof comes with a
    /// certificate if one is wanted, which can take longer.
    pub fn run(&self, check: &Check, wants_certificate: bool, budget: &Budget) -> Result<Outcome, Error> {
        on_large_stack(|| self.run_on_this_stack(check, wants_certificate, budget))
    }

    pub(crate) fn run_on_this_stack(
        &self,
        check: &Check,
        wants_certificate: bool,
        budget: &Budget,
    ) -> Result<Outcome, Error> {
        let _check = tracing::info_span!("check", message = %check.name).entered();
        let started = Instant::now();
        // This comes first, since a verdict may use up the time, and the probe would then find nothing.
        let without_start = twinproof_explore::vacuity::without_start(&check.property, budget);
        let has_time = budget.check().map_err(Halt::from);
        let decide = |()| match (&check.property, Subject::of(&check.property)) {
            (Property::Compiled(_), Some(subject)) => code::compiled(subject, wants_certificate, &self.sources, budget),
            (property, _) => decide(property, wants_certificate, budget),
        };
        let finding = match has_time.and_then(decide) {
            Ok(finding) => replayed(&check.property, finding, budget)?,
            Err(halt) => Err(halt.without_unfollowed()),
        };
        let finding = match finding {
            Ok(finding) => finding,
            Err(halt @ (Halt::Failed(_) | Halt::Refused(_) | Halt::Internal(_))) => return Err(self.explain(&halt)),
            Err(halt) => return Ok(self.halted(check, &halt, started.elapsed(), budget)),
        };
        crate::unfinished::establish_verdict(finding.verdict, budget);
        let reason = crate::unfinished::reason(&check.property, &finding, budget);
        let story = tell(&check.property, &finding, &self.sources);
        let Finding { verdict, evidence, mut notes } = finding;
        if let (Property::Network(claim), Verdict::Holds) = (&check.property, verdict) {
            notes.extend(twinproof_networks::note_on_lemmas(claim, evidence.as_ref(), &self.sources));
        }
        if speaks_of_all_runs(&check.property, verdict) {
            if let Some(error) = without_start {
                return Err(self.explain(&Halt::Refused(error.into())));
            }
            notes.extend(twinproof_explore::vacuity::notes(&check.property, &self.sources, budget));
        }
        Ok(Outcome { reason, notes, evidence, ..self.outcome(check, verdict, story, started.elapsed()) })
    }

    /// The verdict that the evidence establishes for a check, by the checker alone. It uses Z3 for evidence about
    /// unbounded data, and its own prover for first-order invariants.
    pub fn certify(&self, check: &Check, evidence: &Evidence, budget: &Budget) -> Result<Verdict, Rejection> {
        on_large_stack(|| judged(None, check, evidence, budget))
    }

    /// The same, with this solver for both.
    pub fn certify_with(
        &self,
        solver: Solver,
        check: &Check,
        evidence: &Evidence,
        budget: &Budget,
    ) -> Result<Verdict, Rejection> {
        on_large_stack(|| judged(Some(solver), check, evidence, budget))
    }

    /// What [`Self::certify_with`] asks the solver, for any other to answer. Only a level of certification needs this
    /// solver meanwhile.
    pub fn obligations(
        &self,
        solver: Solver,
        check: &Check,
        evidence: &Evidence,
        budget: &Budget,
    ) -> Result<Vec<twinproof_checker::Obligation>, Rejection> {
        on_large_stack(|| solver.serve(|| twinproof_checker::obligations(&check.property, evidence, budget)))
    }

    /// The error for work on this project's models that could not be finished.
    pub fn explain(&self, halt: &Halt) -> Error {
        match halt {
            Halt::Failed(failure) => {
                Error::Input { errors: vec![diagnostics::from_failure(failure)], sources: self.sources.clone() }
            }
            Halt::Refused(error) => Error::Input { errors: vec![(**error).clone()], sources: self.sources.clone() },
            Halt::Stopped(stop) => Error::Stopped(*stop),
            Halt::Internal(message) => Error::Internal(message.clone()),
            other => Error::unfinished(other).into(),
        }
    }
}

pub(crate) fn judged(
    solver: Option<Solver>,
    check: &Check,
    evidence: &Evidence,
    budget: &Budget,
) -> Result<Verdict, Rejection> {
    let judge = || verify(&check.property, evidence, budget);
    let judgement = solver.map_or_else(judge, |solver| solver.serve(judge));
    judgement.map_err(|rejection| budget.lack().map_or(rejection, |lack| Rejection::Unchecked(lack.to_owned())))
}

/// Whether a verdict would stand if the model had fewer runs, so that it may rest on a run that is missing.
fn speaks_of_all_runs(property: &Property, verdict: Verdict) -> bool {
    let asks_for_run = match property {
        Property::Reachable(_) => true,
        Property::Circuit(claim) => claim.asks_for_runs(),
        _ => property.trace_formula().is_some_and(|formula| !formula.prefix[0].universal),
    };
    verdict == if asks_for_run { Verdict::Violated } else { Verdict::Holds }
}

/// No violation is reported that the checker has not accepted.
fn replayed(property: &Property, mut finding: Finding, budget: &Budget) -> Result<Result<Finding, Halt>, Error> {
    // What `reachable` has to replay is the run that proves it.
    let verdict = if matches!(property, Property::Reachable(_)) { finding.verdict.opposite() } else { finding.verdict };
    let result = match (verdict, &mut finding.evidence) {
        // The verdict was known before its certificate was, so it outlasts a limit.
        (Verdict::Violated, Some(evidence @ Evidence::Absence(_))) => match replay(property, evidence, budget) {
            Err(stop @ Rejection::Stopped(_)) => {
                finding.notes.push(format!("There is a certificate, but {stop}."));
                Ok(())
            }
            checked => checked,
        },
        (_, Some(Evidence::Circuit(witness))) if matches!(**witness, Witness::Runs(_)) => {
            witness.decides(property, budget).map(drop)
        }
        (Verdict::Violated, Some(evidence)) | (_, Some(evidence @ Evidence::Runs(_))) => {
            replay(property, evidence, budget)
        }
        // Runs that prove a negation are replayed like any others.
        (_, Some(Evidence::Programs(witness))) if witness.has_runs() => witness.decides(property, budget).map(drop),
        // That no run exists has a certificate only if one was wanted or cheap.
        (Verdict::Violated, None) if matches!(property, Property::Traces(_)) => Ok(()),
        (Verdict::Violated, None) => Err(Rejection::Invalid("there is none".into())),
        _ => Ok(()),
    };
    match result {
        Ok(()) => Ok(Ok(finding)),
        Err(Rejection::Stopped(stop)) => {
            budget.establish("a counterexample was found, and not yet replayed");
            Ok(Err(stop.into()))
        }
        Err(Rejection::Invalid(reason) | Rejection::Unchecked(reason)) => {
            Err(Error::Internal(format!("a counterexample does not replay: {reason}")))
        }
    }
}
