//! Decides claims about workflows on the first-order engine, and puts its answers back in the workflow's terms.

mod remarks;

use crate::{Outcome, Unknown, solve};
use twinproof_budget::{Budget, Setback};
use twinproof_checker::first_order::{Content, Invariant, Leak, Witness};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::Halt;
use twinproof_model::first_order::{Advice, ClaimKind, WorkflowClaim};

/// A proof has been through the checker. An invariant from the user that is no proof gives an unknown verdict, with a
/// counterexample to induction among the notes.
pub fn decide(claim: &WorkflowClaim, budget: &Budget) -> Result<Finding, Halt> {
    let system = claim.system();
    let found = |verdict, content, notes| {
        Ok(Finding { verdict, evidence: Some(Evidence::FirstOrder(Witness::new(&system.vocabulary, content))), notes })
    };
    let invariant = match &claim.inductive {
        Some(formulas) => Invariant::strengthening(system, formulas),
        None => match (solve(system, &Advice::default(), budget), &claim.kind) {
            (Outcome::Safe(invariant), _) => {
                return found(Verdict::Holds, Content::Invariant(invariant), remarks::on_proof(claim));
            }
            (Outcome::Unsafe(run), ClaimKind::Invariant(_)) => {
                return found(Verdict::Violated, Content::Run(run), Vec::new());
            }
            (Outcome::Unsafe(run), ClaimKind::Noninterference(runs)) => {
                let leak = Leak { runs: runs.separate(&claim.workflow, &run) };
                return found(Verdict::Violated, Content::Leak(leak), Vec::new());
            }
            (Outcome::Disagreement, _) => return Err(Halt::disagreement()),
            (Outcome::Unknown(unknown), _) => return Err(undecided(claim, unknown, budget)),
        },
    };
    match invariant.gap(system, budget)? {
        None => found(Verdict::Holds, Content::Invariant(invariant), remarks::on_proof(claim)),
        Some(gap) => Ok(Finding { verdict: Verdict::Unknown, evidence: None, notes: remarks::on_gap(claim, &gap) }),
    }
}

fn undecided(claim: &WorkflowClaim, unknown: Unknown, budget: &Budget) -> Halt {
    let cleared = unknown.cleared.map(|cleared| cleared.to_string());
    let beyond = unknown.beyond_universal.then(|| "no invariant made of `forall` formulas proves it".to_owned());
    let facts: Vec<_> = cleared.into_iter().chain(beyond).collect();
    if !facts.is_empty() {
        budget.establish(format!("{}. {}", facts.join(", and "), remarks::on_class(claim)));
    }
    unknown.halt()
}
