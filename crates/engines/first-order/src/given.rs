//! A proof by the user's own lemmas. Those that are not inductive are left out, as in Flanagan and Leino's Houdini (2001).

use twinproof_budget::{Budget, Stop};
use twinproof_checker::first_order::Invariant;
use twinproof_model::first_order::{Advice, TransitionSystem};

/// The axioms, the goals and the lemmas.
pub fn invariant(system: &TransitionSystem, advice: &Advice) -> Invariant {
    let mut locations = Vec::from_iter(system.locations.iter().map(|it| it.safe.conjuncts().to_vec()));
    locations[advice.location] = [&advice.axioms[..], &locations[advice.location], &advice.lemmas].concat();
    locations[0].extend(system.emptiness());
    Invariant { locations }
}

pub fn proof(system: &TransitionSystem, advice: &Advice, budget: &Budget) -> Result<Option<Invariant>, Stop> {
    let mut advice = advice.clone();
    loop {
        let invariant = invariant(system, &advice);
        let Some(gap) = invariant.gap(system, budget)? else { return Ok(Some(invariant)) };
        let Some(lemma) = advice.lemmas.iter().position(|lemma| *lemma == gap.formula) else { return Ok(None) };
        advice.lemmas.remove(lemma);
    }
}
