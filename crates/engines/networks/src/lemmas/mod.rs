//! The user's own invariant, from `lemmas:` or `inductive:`. No clause of it is assumed: it is a proof only once the
//! checker finds no gap in it.

mod example;
mod shape;
mod states;

use twinproof_budget::{Budget, Stop};
use twinproof_checker::Evidence;
use twinproof_checker::first_order::{Duty, Gap, Invariant};
use twinproof_checker::network::{Lapse, Witness};
use twinproof_first_order::given;
use twinproof_model::first_order::{Advice, Formula, TransitionSystem};
use twinproof_model::network::{Claim, Goal, Network};
use twinproof_model::wording::a_few;
use twinproof_model::{Expr, Halt};
use twinproof_source::Sources;

/// The work for making a counterexample to induction small.
const EXAMPLE_EFFORT: u64 = 1 << 21;

/// The system of a claim of an invariant, with these facts as its lemmas.
fn translated(claim: &Claim, facts: &[Expr]) -> Result<(TransitionSystem, Advice), Halt> {
    let Goal::Invariant(condition) = &claim.goal else { unreachable!("only an invariant has lemmas") };
    claim.network.advised(claim.schedule, condition, facts)
}

/// The lemmas for a search. A lemma that has no first-order form is left out, so that it cannot lose a proof.
pub fn usable(claim: &Claim) -> Vec<Expr> {
    if claim.lemmas.is_empty() {
        return Vec::new();
    }
    let mut lemmas = [claim.lemmas.clone(), shape::facts(&claim.network)].concat();
    if translated(claim, &lemmas).is_err() {
        lemmas.retain(|lemma| translated(claim, std::slice::from_ref(lemma)).is_ok());
    }
    lemmas
}

/// A proof by the given clauses alone. `lapse` gets the first reason why they are none as they stand. After that,
/// `lemmas:` goes on without those that fail.
pub fn proof(claim: &Claim, lapse: &mut Option<Lapse>, budget: &Budget) -> Result<Option<Invariant>, Halt> {
    let (clauses, shape) = (claim.clauses(), shape::facts(&claim.network));
    let (system, mut advice) = translated(claim, &[&clauses[..], &shape].concat())?;
    let formulas = advice.lemmas[..clauses.len()].to_vec();
    // The system has the condition already.
    advice.lemmas.drain(..clauses.len() - claim.lemmas.len());
    advice.lemmas.retain(|lemma| *lemma != Formula::TRUE);
    loop {
        let invariant = given::invariant(&system, &advice);
        let Some(gap) = invariant.gap(&system, budget)? else { return Ok(Some(invariant)) };
        let clause = formulas.iter().position(|formula| has_part(formula, &gap.formula));
        let lemma = advice.lemmas.iter().position(|lemma| *lemma == gap.formula);
        let is_the_users = clause.is_some() || lemma.is_none();
        if is_the_users && lapse.is_none() {
            *lapse = Some(explained(claim, &system, &gap, clause, budget)?);
        }
        match lemma {
            Some(lemma) if !(is_the_users && claim.is_inductive) => drop(advice.lemmas.remove(lemma)),
            _ => return Ok(None),
        }
    }
}

fn has_part(whole: &Formula, part: &Formula) -> bool {
    whole.conjuncts().iter().chain([whole]).any(|it| it.renumbered(0) == part.renumbered(0))
}

fn explained(
    claim: &Claim,
    system: &TransitionSystem,
    gap: &Gap,
    clause: Option<usize>,
    budget: &Budget,
) -> Result<Lapse, Stop> {
    let edge = if let Duty::SurviveEdge(edge) = gap.duty { Some(&system.edges[edge]) } else { None };
    let shown =
        edge.zip(gap.state.as_ref()).filter(|(edge, _)| edge.to == Network::RUNNING).and_then(|(edge, state)| {
            example::smallest(claim, &system.vocabulary, edge, state, &budget.with_fuel(EXAMPLE_EFFORT))
        });
    let step = edge.filter(|edge| edge.from == Network::RUNNING);
    let step = step.map(|edge| edge.name.trim_start_matches("a fault in ").to_owned());
    budget.check().map(|()| shown.unwrap_or(Lapse::Unshown { clause, step }))
}

/// For a claim that holds, a note on the lemmas that its proof does not establish.
pub fn note_on_lemmas(claim: &Claim, evidence: Option<&Evidence>, sources: &Sources) -> Option<String> {
    let proved = match evidence {
        Some(Evidence::Network(Witness::Invariant(invariant))) => &invariant.locations[Network::RUNNING][..],
        _ => &[],
    };
    let is_proved = |formula: &Formula| proved.iter().any(|it| has_part(it, formula));
    let is_included = |lemma: &&Expr| {
        translated(claim, std::slice::from_ref(lemma))
            .is_ok_and(|(_, advice)| advice.lemmas.iter().all(|it| is_proved(it) || it.clauses().iter().all(is_proved)))
    };
    let text = |lemma: &Expr| format!("`{}`", Vec::from_iter(sources.text(lemma.span()).split_whitespace()).join(" "));
    let left = Vec::from_iter(claim.lemmas.iter().filter(|lemma| !is_included(lemma)).map(text));
    let (noun, pronoun) = if left.len() == 1 { ("lemma", "it") } else { ("lemmas", "they") };
    (!left.is_empty())
        .then(|| format!("The proof does not include the {noun} {}, so {pronoun} may be false.", a_few(left)))
}
