//! Decides Mantel's policies, opacity and `included` on finite systems, exactly, by one inclusion search.
//!
//! The model crate translates each to a [`twinproof_model::question::Question`]. This crate unfolds the question,
//! searches it, and turns the answer back into runs of the model or into a certificate.

mod certificate;
mod explain;
mod guarded;
pub mod opacity;
mod reading;
mod solve;
mod summary;
pub mod termination;
mod unfold;
mod vacuity;

use twinproof_budget::Budget;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::wording::no_certificate;
use twinproof_model::{Halt, Property};

pub use crate::reading::Reading;
use crate::solve::{Solution, solve};

/// Decides a property that has [`Property::inclusion_systems`].
pub fn decide(property: &Property, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let Property::Opacity(opacity) = property else {
        return decide_as_given(property, None, wants_certificate, budget);
    };
    let parts = summary::worthwhile(opacity, budget)?;
    let summarized = Property::Opacity(opacity.summarized(&parts).expect("the parts may be replaced"));
    let mut finding = decide_as_given(&summarized, (!parts.is_empty()).then_some(property), wants_certificate, budget)?;
    match &mut finding.evidence {
        Some(Evidence::Leak(leak)) => leak.summarized = parts,
        Some(Evidence::Antichain(certificate)) => certificate.summarized = parts,
        _ => {}
    }
    Ok(finding)
}

/// If the property is a summary of an `original`, a leak is told as a run of that.
fn decide_as_given(
    property: &Property,
    original: Option<&Property>,
    wants_certificate: bool,
    budget: &Budget,
) -> Result<Finding, Halt> {
    let progress = |depth: usize| explain::establish_depth(property, depth, budget);
    let violated = |evidence| Ok(Finding { verdict: Verdict::Violated, evidence: Some(evidence), notes: Vec::new() });
    // Admissibility can square the state space, and most answers do not depend on it.
    let mut reading = Reading::new(property, budget)?;
    let mut solution = solve(&mut reading, wants_certificate, &progress, budget)?;
    if let (Solution::Excluded(word), Some(original)) = (&solution, original) {
        let mut real = Reading::new(original, budget)?;
        let word = summary::translate(word, reading.spaces[0].events(), real.spaces[0].events());
        return violated(explain::counterexample(original, &mut real, &word, budget)?);
    } else if let Solution::Excluded(word) = &solution {
        let mut evidence = explain::counterexample(property, &mut reading, word, budget)?;
        reading = reading.with_guard(property, true);
        if explain::admit(&mut evidence, &mut reading, word, budget)? {
            return violated(evidence);
        }
        solution = solve(&mut reading, wants_certificate, &progress, budget)?;
    }
    match solution {
        Solution::Excluded(word) => {
            let mut evidence = explain::counterexample(property, &mut reading, &word, budget)?;
            explain::admit(&mut evidence, &mut reading, &word, budget)?;
            violated(evidence)
        }
        Solution::Included(proof) => {
            let written = proof.map(|proof| certificate::write(*proof?, &mut reading, budget)).transpose();
            let mut notes = vacuity::notes(property, &mut reading.spaces, budget);
            let certificate = written.unwrap_or_else(|halt| {
                notes.push(no_certificate(halt));
                None
            });
            Ok(Finding { verdict: Verdict::Holds, evidence: certificate.map(Evidence::Antichain), notes })
        }
    }
}
