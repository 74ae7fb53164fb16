//! `constant_time` and `noninterference` of a program, by the trace formulas that the model crate makes of them.

use twinproof_budget::Budget;
use twinproof_checker::Finding;
use twinproof_checker::programs::{Refutation, Witness};
use twinproof_model::{Alignment, ConstantTime, Halt, Noninterference, Pairs, TraceFormula};
use twinproof_source::Diagnostic;

use crate::{finding, witness};

pub fn constant_time(claim: &ConstantTime, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    conclude(&claim.pairs, search(&claim.formula, wants_certificate, budget)?, wants_certificate, budget)
}

pub fn noninterference(claim: &Noninterference, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let witness = align(claim, wants_certificate, budget)?;
    if let Some(place) = (!witness.has_runs()).then(|| claim.tying_assumption()).flatten() {
        let message = "this `assume` ties a secret to what both runs share, and may cut off the pairs that leak";
        let error = Diagnostic::new(claim.pairs.program().spans[place], message)
            .help("to branch on the secret write `if`; to restrict the runs put the `assume` before all statements");
        return Err(Halt::Refused(error.into()));
    }
    conclude(&claim.pairs, witness, wants_certificate, budget)
}

/// The observations are not the user's, so a fault comes without them.
fn search(formula: &TraceFormula, wants_certificate: bool, budget: &Budget) -> Result<Witness, Halt> {
    witness(formula, wants_certificate, budget).map(|(witness, _)| witness).map_err(|mut halt| {
        budget.establish("no leak was found");
        if let Halt::Failed(failure) = &mut halt {
            failure.trace.clear();
        }
        halt
    })
}

/// A refinement loop: the runs meet at each tie in a loop, until a pair shows that they need not get there together.
fn align(claim: &Noninterference, wants_certificate: bool, budget: &Budget) -> Result<Witness, Halt> {
    let mut alignment = Alignment::default();
    loop {
        let formulas = claim.formulas(&alignment);
        let found = match search(&formulas.sufficient, wants_certificate, budget)? {
            Witness::Refutation(found) => found,
            proof => return Ok(proof.with_alignment(alignment)),
        };
        let ties: Vec<_> = found.runs.iter().filter_map(|run| claim.tie_at(run.states.last()?)).collect();
        if !ties.is_empty() {
            alignment.logged.extend(ties);
            continue;
        } else if found.fails(&formulas.necessary)? {
            return Ok(Witness::Refutation(found).with_alignment(alignment));
        }
        return match search(&formulas.necessary, wants_certificate, budget)? {
            found @ Witness::Refutation(_) => Ok(found.with_alignment(alignment)),
            Witness::Certificate { .. } => Err(Halt::Unsupported(
                "a secret decides how often a loop chooses or declassifies, and the runs were compared only for its first rounds".into(),
            )),
        };
    }
}

/// A proof counts only if each secret can differ.
fn conclude(pairs: &Pairs, mut witness: Witness, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    if let Witness::Certificate { differences, .. } = &mut witness {
        *differences = differences_of(pairs, budget)?;
    }
    Ok(finding(witness, false, wants_certificate, Vec::new()))
}

fn differences_of(pairs: &Pairs, budget: &Budget) -> Result<Vec<Refutation>, Halt> {
    let each = pairs.doubts().into_iter().map(|(secret, never_differs)| match align(&never_differs, false, budget)? {
        Witness::Refutation(found) => Ok(found),
        Witness::Certificate { .. } => Err(Halt::Refused(pairs.cannot_differ(secret).into())),
    });
    each.collect()
}
