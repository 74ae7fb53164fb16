//! Decides the safety of a protocol that is given in first-order logic.

use twinproof_budget::{Budget, Setback};
use twinproof_checker::first_order::{Content, Invariant, Witness};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::Halt;
use twinproof_model::first_order::{Edge, Formula, Location, Protocol};
use twinproof_model::wording::{a_few, empty_reason, never_happen};
use twinproof_source::Diagnostic;

use crate::{Method, Outcome, can_start, prove, solve};

/// The work for finding a first state, and for all proofs that a transition never happens.
const START_EFFORT: u64 = 1 << 24;
const IDLE_EFFORT: u64 = 1 << 15;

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
        Ok(true) => notes.extend(idle_transitions(protocol, budget)),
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

fn idle_transitions(protocol: &Protocol, budget: &Budget) -> Option<String> {
    let (start, transitions) = protocol.system.edges.split_first()?;
    let never = |edges: &[Edge], suspects: &[Edge], budget: &Budget| {
        let mut system = protocol.system.clone();
        system.locations[Protocol::RUNNING].safe = Formula::TRUE;
        system.locations.push(Location { name: String::new(), safe: Formula::FALSE });
        let happens = |edge: &Edge| Edge { to: system.locations.len() - 1, updates: Vec::new(), ..edge.clone() };
        system.edges = edges.iter().cloned().chain(suspects.iter().map(happens)).collect();
        matches!(prove(&system, Method::Guided, budget), Ok(Some(invariant)) if invariant.gap(&system, budget) == Ok(None))
    };
    if never(std::slice::from_ref(start), transitions, &budget.with_fuel(8 * IDLE_EFFORT)) {
        return Some(empty_reason("no transition is possible in any first state"));
    }
    let fuelled = budget.with_fuel(IDLE_EFFORT);
    let idle =
        transitions.chunks(1).filter(|one| fuelled.check().is_ok() && never(&protocol.system.edges, one, &fuelled));
    never_happen("At any size", idle.map(|one| format!("the transition `{}`", one[0].name)).collect())
}
