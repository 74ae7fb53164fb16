//! What is said of a check that has no verdict.

use std::time::Duration;

use twinproof_budget::{Budget, Stop};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::{Check, Halt, Property};
use twinproof_report::{Outcome, Reason, ReasonKind, Story, tell_unknown};

use crate::Project;

/// A missing solver comes before a limit, which might not have been reached with it.
fn kind(stop: Option<Stop>, budget: &Budget) -> ReasonKind {
    match stop {
        Some(Stop::Interrupted) => ReasonKind::Interrupted,
        _ if budget.lack().is_some() => ReasonKind::SolverMissing,
        Some(Stop::Timeout) => ReasonKind::TimeLimit,
        Some(Stop::Memory) => ReasonKind::MemoryLimit,
        Some(Stop::Capacity) => ReasonKind::Capacity,
        Some(Stop::Cancelled) if budget.check() == Err(Stop::Cancelled) => ReasonKind::Interrupted,
        Some(Stop::Cancelled) | None => ReasonKind::Unsupported,
    }
}

/// For an engine that itself answers `unknown`.
pub fn reason(property: &Property, finding: &Finding, budget: &Budget) -> Option<Reason> {
    let kind = match property {
        _ if finding.verdict != Verdict::Unknown => return None,
        Property::Workflow(claim) if claim.inductive.is_some() => ReasonKind::NotInductive,
        Property::Network(claim) if claim.is_inductive && budget.lack().is_none() => ReasonKind::NotInductive,
        _ => kind(budget.check().err(), budget),
    };
    let established = match finding.evidence {
        Some(Evidence::Abstraction(_)) => Some("the secret is safe from the attacker that the evidence names".into()),
        _ => budget.established(),
    };
    Some(Reason { kind, established })
}

/// For the case that explaining a verdict overruns a limit.
pub fn establish_verdict(verdict: Verdict, budget: &Budget) {
    match verdict {
        Verdict::Holds => budget.establish("the check was found to hold, and its report was not finished"),
        Verdict::Violated => budget.establish("the check was found violated, and its report was not finished"),
        Verdict::Unknown => {}
    }
}

impl Project {
    /// The outcome of a check with no more than its verdict and story.
    pub(crate) fn outcome(&self, check: &Check, verdict: Verdict, story: Story, spent: Duration) -> Outcome {
        let expects_violation = self.expected_violations.contains(&check.name);
        Outcome {
            name: check.name.clone(),
            property: self.sources.text(check.span).to_owned(),
            verdict,
            expected: if expects_violation { Verdict::Violated } else { Verdict::Holds },
            reason: None,
            seconds: spent.as_secs_f64(),
            story,
            notes: Vec::new(),
            evidence: None,
        }
    }

    pub(crate) fn halted(&self, check: &Check, halt: &Halt, spent: Duration, budget: &Budget) -> Outcome {
        let stop = if let Halt::Stopped(stop) = halt { Some(*stop) } else { None };
        let reason = Reason { kind: kind(stop, budget), established: budget.established() };
        let cause = match (stop, budget.lack()) {
            (Some(Stop::Cancelled), Some(lack)) => lack.to_owned(),
            (Some(stop), Some(lack)) => format!("{lack}. The search without it ended because {stop}"),
            (None, Some(lack)) => format!("{lack}. The search without it ended because {halt}"),
            _ => halt.to_string(),
        };
        let story = tell_unknown(&cause, reason.established.as_deref());
        Outcome { reason: Some(reason), ..self.outcome(check, Verdict::Unknown, story, spent) }
    }
}

/// The outcome of a check whose work under this budget is not waited for.
pub fn unfinished(project: &Project, check: &Check, stop: Stop, budget: &Budget) -> Outcome {
    project.halted(check, &stop.into(), budget.elapsed(), budget)
}
