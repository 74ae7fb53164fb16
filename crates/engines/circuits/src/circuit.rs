//! Claims about circuits: from the answer about their miter to a finding.

use twinproof_budget::Budget;
use twinproof_checker::circuit::{Invariant, Replay, Run, Witness};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_miter::Miter;
use twinproof_model::Halt;
use twinproof_model::circuit::Claim;
use twinproof_source::Diagnostic;

use crate::{Answer, METHODS, Method, solve, vacuity};

pub fn decide(claim: &Claim, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    decide_by(claim, &METHODS, wants_certificate, budget)
}

/// Whether a claim about all runs is proved within the budget.
pub fn plainly_holds(claim: &Claim, budget: &Budget) -> bool {
    Miter::of_claim(claim, budget).is_ok_and(|miter| crate::is_plainly_safe(&miter, budget))
}

/// [`decide`] with only these methods.
pub fn decide_by(claim: &Claim, methods: &[Method], wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let miter = Miter::of_claim(claim, budget)?;
    let mut notes =
        twinproof_model::Numbered::from_iter(claim.runs().into_iter().flat_map(|(_, circuit)| circuit.remarks.clone()));
    let (has_runs, witness) = match solve(&miter, methods, wants_certificate, budget)? {
        Answer::Safe(facts) => {
            notes.extend(vacuity::notes(claim, &miter, budget)?);
            (
                false,
                (wants_certificate || claim.asks_for_runs())
                    .then(|| Witness::Invariant(Invariant::new(&miter, &facts))),
            )
        }
        Answer::Run(stimulus) => {
            let each = claim.runs().into_iter().enumerate();
            let runs: Vec<Run> = each
                .map(|(run, (_, circuit))| Run::new(circuit, &miter.stimulus_of(run, circuit, &stimulus)))
                .collect();
            let replay = Replay::new(claim, &runs).map_err(|why| Halt::Internal(why.to_string()))?;
            if let Err(fault) = claim.can_fail().then(|| replay.breaks(budget)).transpose()?.transpose() {
                let error = Diagnostic::new(fault.span, format!("the property has a fault: {fault}"));
                return Err(Halt::Refused(
                    error.note(format!("a run gets there by cycle {}", replay.cycle_count() - 1)).into(),
                ));
            }
            (true, Some(Witness::Runs(runs)))
        }
    };
    let verdict = if has_runs == claim.asks_for_runs() { Verdict::Holds } else { Verdict::Violated };
    Ok(Finding {
        verdict,
        evidence: witness.map(|it| Evidence::Circuit(it.into())),
        notes: notes.into_iter().collect(),
    })
}
