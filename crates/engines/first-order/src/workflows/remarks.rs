//! What the user should know beside a verdict.

use twinproof_checker::first_order::{Duty, Gap};
use twinproof_model::first_order::{ClaimKind, Irregularity, Structure, Symbol, WorkflowClaim};
use twinproof_model::wording::empty_reason;

pub fn on_proof(claim: &WorkflowClaim) -> Vec<String> {
    vec![match &claim.kind {
        ClaimKind::Noninterference(runs) if !runs.secrets_are_used() && runs.assertions.is_none() => {
            empty_reason("no block reads a secret answer of an oracle")
        }
        _ if claim.inductive.is_some() => "The given invariant proves it.".to_owned(),
        _ => format!("{}.", on_class(claim)),
    }]
}

/// Whether the search for an invariant is complete on this workflow. A sentence without its full stop.
pub fn on_class(claim: &WorkflowClaim) -> String {
    let name = |symbol: Symbol| &claim.workflow.vocabulary[symbol].name;
    let class = match claim.irregularity() {
        None => {
            return "The workflow is uniform and leveled, so the search for a universal invariant is complete".into();
        }
        Some(Irregularity::UniversalGuard(block)) => {
            format!("not uniform: a guard of block {} is universal", block + 1)
        }
        Some(Irregularity::AddsAndRemoves(it)) => {
            format!("not uniform: a loop adds to `{}` and removes from it", name(it))
        }
        Some(Irregularity::FeedsItself(it)) => format!("not leveled: in a loop, `{}` depends on itself", name(it)),
        Some(Irregularity::QuantifiedDeclassification(oracle)) => {
            format!("uniform and leveled, but `{}` is declassified under a quantifier", name(oracle))
        }
        Some(Irregularity::Releases) => "uniform and leveled, but it declassifies values or earlier answers".to_owned(),
        Some(Irregularity::AllCausal) => "uniform and leveled, but all its agents are causal".to_owned(),
    };
    format!("The workflow is {class}, so the search for a universal invariant was not sure to end")
}

/// A counterexample to induction, in sentences.
pub fn on_gap(claim: &WorkflowClaim, gap: &Gap) -> Vec<String> {
    let system = claim.system();
    let (vocabulary, mut notes) = (&system.vocabulary, vec![format!("Induction fails: {}.", gap.describe(system))]);
    let Some(both) = &gap.state else { return notes };
    let tuples = |state: &Structure| {
        let rows = state.entries().filter(|(symbol, ..)| vocabulary[*symbol].result.is_none());
        let rows: Vec<_> =
            rows.map(|(symbol, tuple, _)| format!("`{}`", vocabulary.show_tuple(symbol, tuple))).collect();
        if rows.is_empty() { "no tuple".to_owned() } else { rows.join(", ") }
    };
    let [state, inputs] = [false, true].map(|input| both.restricted(vocabulary, |it| vocabulary[it].input == input));
    let constant = |(symbol, sort): (Symbol, _)| {
        format!(", `{} == {}`", vocabulary[symbol].name, vocabulary.show_element(sort, state.get(symbol, &[])))
    };
    let is_pair = matches!(claim.kind, ClaimKind::Noninterference(_));
    let matters = |&(symbol, _): &(Symbol, _)| is_pair || symbol != claim.workflow.observer;
    let constants: String = vocabulary.constants().filter(matters).map(constant).collect();
    notes.push(format!("Take a state, perhaps an unreachable one, with {}{constants}.", tuples(&state)));
    if let Duty::SurviveEdge(edge) = gap.duty
        && let Some(next) = system.edges[edge].step(&state, &inputs)
    {
        let given =
            if inputs.entries().next().is_some() { format!("Given {}, it", tuples(&inputs)) } else { "It".into() };
        notes.push(format!("{given} leads to a state with {}.", tuples(&next)));
    }
    notes
}
