//! Decides the safety of a protocol that is given in first-order logic.

use twinproof_budget::{Budget, Setback};
use twinproof_checker::first_order::{Content, Invariant, Witness};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::Halt;
use twinproof_model::first_order::{Formula, Protocol};
use twinproof_model::wording::{a_few, empty_reason, never_happen};
use twinproof_source::Diagnostic;

use crate::graph::{Graph, Way};
use crate::query::Query;
use crate::{Outcome, can_start, solve};

/// The work for finding a first state, and for a proof that a transition never happens.
const START_EFFORT: u64 = 1 << 24;
const IDLE_EFFORT: u64 = 1 << 12;

pub fn decide(protocol: &Protocol, budget: &Budget) -> Result<Finding, Halt> {
    let (verdict, notes, content) = match solve(&protocol.system, &protocol.advice, budget) {
        Outcome::Safe(invariant) => {
            (Verdict::Holds, on_proof(protocol, &invariant, budget)?, Content::Invariant(invariant))
        }
        Outcome::Unsafe(run) => (Verdict::Violated, Vec::new(), Content::Run(run)),
        Outcome::Disagreement => return Err(Halt::disagreement()),
        Outcome::Unknown(unknown) => return Err(unknown.halt()),
    };
    let witness = Witness::new(&protocol.system.vocabulary, content);
    Ok(Finding { verdict, evidence: Some(Evidence::FirstOrder(witness)), notes })
}

/// What the proof does not say. One that rests on there being no first state is refused.
fn on_proof(protocol: &Protocol, invariant: &Invariant, budget: &Budget) -> Result<Vec<String>, Halt> {
    let mut notes = Vec::new();
    match can_start(&protocol.system, &budget.with_fuel(START_EFFORT)) {
        Ok(true) => notes.extend(idle_transitions(protocol, invariant, budget)),
        Ok(false) => {
            let message = "no state meets all `axiom` and `init` declarations, so nothing could break this";
            return Err(Halt::Refused(Diagnostic::new(protocol.safety[0].span, message).into()));
        }
        Err(_) => notes.push(
            "No finite first state was found. If there is no infinite one either, the proof says nothing.".into(),
        ),
    }
    let proved = &invariant.locations[Protocol::RUNNING];
    let is_proved = |lemma: &Formula| proved.contains(lemma) || lemma.clauses().iter().all(|it| proved.contains(it));
    let left_out = protocol.lemmas.iter().zip(1..).filter(|(lemma, _)| !is_proved(&lemma.formula));
    let names = Vec::from_iter(
        left_out.map(|(it, number)| it.name.as_ref().map_or(format!("number {number}"), |name| format!("`{name}`"))),
    );
    if !names.is_empty() {
        notes.push(format!(
            "Of the `invariant` declarations, the proof leaves out {}: that may be false.",
            a_few(names)
        ));
    }
    notes.extend(
        protocol
            .claims_lemmas
            .then(|| "The file has no `safety`, so its `invariant` declarations are the claim.".into()),
    );
    notes.extend((protocol.unchecked > 0).then(|| "Its `trace` and `theorem` declarations were not checked.".into()));
    Ok(notes)
}

fn idle_transitions(protocol: &Protocol, invariant: &Invariant, budget: &Budget) -> Option<String> {
    let (graph, edges) = (Graph::new(&protocol.system), &protocol.system.edges);
    let is_impossible = |edge: usize, premises: &[Formula]| {
        let fuelled = budget.with_fuel(IDLE_EFFORT);
        let mut query = Query::step(&graph, Way::Edge(edge), &[], &fuelled);
        premises.iter().for_each(|premise| _ = query.add_premise(premise));
        matches!(query.model(&mut 0), Ok(None))
    };
    // A protocol's hints are its `init` declarations.
    let at_first = [&protocol.advice.axioms[..], &protocol.advice.hints].concat();
    if (1..edges.len()).all(|edge| is_impossible(edge, &at_first)) {
        return Some(empty_reason("no transition is possible in any first state"));
    }
    let idle = (1..edges.len()).filter(|&edge| is_impossible(edge, &invariant.locations[Protocol::RUNNING]));
    never_happen("At any size", idle.map(|edge| format!("the transition {}", edges[edge].name)).collect())
}
