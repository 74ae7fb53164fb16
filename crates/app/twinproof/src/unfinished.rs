//! What is said of a check that has no verdict.

use twinproof_budget::{Budget, Stop};
use twinproof_checker::Verdict;
use twinproof_model::{Check, Halt};
use twinproof_report::{Outcome, Story, tell_unknown};

use crate::Project;

/// A missing solver comes before a limit, which might not have been reached with it.
pub fn story(halt: &Halt, budget: &Budget) -> Story {
    let reason = match (halt, budget.lack()) {
        (Halt::Stopped(Stop::Cancelled), Some(lack)) => lack.to_owned(),
        (Halt::Stopped(stop), Some(lack)) => format!("{lack}. The search without it ended because {stop}"),
        _ => halt.to_string(),
    };
    tell_unknown(&reason, budget.established().as_deref())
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
    /// The outcome of a check whose work under this budget is not waited for.
    pub fn unfinished(&self, check: &Check, stop: Stop, budget: &Budget) -> Outcome {
        let expects_violation = self.expected_violations.contains(&check.name);
        Outcome {
            name: check.name.clone(),
            property: self.sources.text(check.span).to_owned(),
            verdict: Verdict::Unknown,
            expected: if expects_violation { Verdict::Violated } else { Verdict::Holds },
            seconds: budget.elapsed().as_secs_f64(),
            story: story(&stop.into(), budget),
            notes: Vec::new(),
            evidence: None,
        }
    }
}
