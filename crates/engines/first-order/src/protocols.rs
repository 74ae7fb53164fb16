//! Decides the safety of a protocol that is given in first-order logic.

use twinproof_budget::{Budget, Setback};
use twinproof_checker::first_order::{Content, Invariant, Witness};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::Halt;
use twinproof_model::first_order::{Protocol, Statement};
use twinproof_model::wording::a_few;

use crate::{Outcome, solve};

pub fn decide(protocol: &Protocol, budget: &Budget) -> Result<Finding, Halt> {
    let (verdict, notes, content) = match solve(&protocol.system, &protocol.advice, budget) {
        Outcome::Safe(invariant) => (Verdict::Holds, Vec::new(), Content::Invariant(invariant)),
        Outcome::Unsafe(run) => (Verdict::Violated, Vec::new(), Content::Run(run)),
        Outcome::Disagreement => return Err(Halt::disagreement()),
        Outcome::Unknown(unknown) => return Err(unknown.halt()),
    };
    Ok(Finding {
        verdict,
        evidence: Some(Evidence::FirstOrder(Witness::new(&protocol.system.vocabulary, content))),
        notes,
    })
}
