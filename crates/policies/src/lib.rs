//! Decides Mantel's policies, opacity and `included` on finite systems, exactly, by one inclusion search.
//!
//! The model crate translates each to a [`twinproof_model::question::Question`]. This crate unfolds the question,
//! searches it, and turns the answer back into runs of the model or into a certificate.

mod certificate;
mod explain;
mod guarded;
mod reading;
mod solve;
mod vacuity;

use twinproof_budget::Budget;
use twinproof_evidence::{Evidence, Finding, Verdict};
use twinproof_graph::Space;
use twinproof_model::{Events, Halt, Property};

use crate::reading::Reading;
use crate::solve::{Solution, solve};

/// Decides a property that has [`Property::inclusion_systems`].
pub fn decide(property: &Property, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let systems = property.inclusion_systems().expect("the property translates to an inclusion");
    let mut spaces = systems.iter().map(|system| Space::new(system, budget)).collect::<Result<Vec<_>, _>>()?;
    let progress = |depth: usize| explain::establish_depth(property, depth, budget);
    // Admissibility squares the state space, and most answers do not depend on it.
    for guarded in [false, true] {
        let events: Vec<&Events> = spaces.iter().map(Space::events).collect();
        let question = property.question(&events, guarded);
        let mut reading = Reading::new(&question, &mut spaces);
        match solve(&mut reading, wants_certificate, &progress, budget)? {
            Solution::Excluded(word) => {
                if let Some(evidence) = explain::counterexample(property, &mut spaces, &word, guarded, budget)? {
                    return Ok(Finding { verdict: Verdict::Violated, evidence: Some(evidence), notes: Vec::new() });
                }
            }
            Solution::Included(proof) => {
                let written = proof.map(|proof| certificate::write(*proof?, &mut reading, budget)).transpose();
                let mut notes = vacuity::notes(property, &mut spaces, budget);
                let certificate = written.unwrap_or_else(|halt| {
                    notes.push(format!("There is no certificate, because {halt}."));
                    None
                });
                return Ok(Finding { verdict: Verdict::Holds, evidence: certificate.map(Evidence::Antichain), notes });
            }
        }
    }
    unreachable!("a word of the guarded question is admissible")
}
