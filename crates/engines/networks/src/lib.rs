//! Decides claims about networks whose topology changes while they run: Scott's dynamic model checking.
//!
//! Given sizes are searched explicitly, on packed states with compiled steps and symmetry reduction. All sizes at once
//! are proved on the first-order engine. Both must agree with [`twinproof_model::network::Interpreter`].

mod all_sizes;
mod all_topologies;
mod bounded;
mod branching;
mod growth;
mod judge;
mod lemmas;
mod machine;
mod runs;
mod search;
mod space;
mod symmetry;
mod temporal;
mod topologies;
mod trace;
mod vacuity;
mod visited;

use twinproof_budget::{Budget, Stop};
use twinproof_checker::network::Witness;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::Halt;
use twinproof_model::network::Claim;
use twinproof_model::wording::no_initial_state;

pub use lemmas::note_on_lemmas;
pub use vacuity::plainly_holds;

use all_sizes::Outcome;
use bounded::{Answer, Coverage};

/// The checker lists so many states in seconds. For more, an invariant is sought in their place.
const FEW_STATES: usize = 20_000;
/// How many checks of the budget that search may take.
const INVARIANT_EFFORT: u64 = 1 << 22;
/// The work that `lemmas:` get by themselves, before anything is searched for.
const LEMMA_EFFORT: u64 = 1 << 24;

pub fn decide(claim: &Claim, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let found = |verdict, witness| Finding { verdict, evidence: Some(Evidence::Network(witness)), notes: Vec::new() };
    let sizes = sizes(claim);
    match &sizes {
        Some(sizes) => claim.network.require_model(sizes, budget)?,
        None => require_model_within_caps(claim, budget).and_then(|()| all_sizes::require_model(claim, budget))?,
    }
    let mut lapse = None;
    let given = match () {
        () if claim.is_inductive => lemmas::proof(claim, &mut lapse, budget)?,
        () if claim.lemmas.is_empty() => None,
        () => lemmas::proof(claim, &mut lapse, &budget.with_fuel(LEMMA_EFFORT)).unwrap_or_default(),
    };
    let outcome = match (given, &sizes) {
        (Some(invariant), _) => Ok(Outcome::Proved(invariant, Default::default())),
        (None, _) if claim.is_inductive => {
            let notes = Vec::from_iter(budget.lack().map(|lack| format!("It may be a proof all the same: {lack}.")));
            let witness = Witness::NotInductive(lapse.expect("there is no proof"));
            return Ok(Finding { notes, ..found(Verdict::Unknown, witness) });
        }
        (None, Some(sizes)) => all_sizes::decide_within(claim, sizes, budget),
        (None, None) => all_sizes::decide(claim, budget),
    };
    let outcome = match (outcome, lapse) {
        (
            Err(halt @ (Halt::Unsupported(_) | Halt::Stopped(Stop::Timeout | Stop::Memory | Stop::Capacity))),
            Some(lapse),
        ) => {
            let so_far = budget.established().map(|fact| format!(" So far: {fact}.")).unwrap_or_default();
            let notes = vec![format!("The search ended because {halt}.{so_far}")];
            return Ok(Finding { notes, ..found(Verdict::Unknown, Witness::NotInductive(lapse)) });
        }
        (outcome, _) => outcome?,
    };
    let answer = match outcome {
        Outcome::Proved(invariant, happened) => {
            let scope = claim.show_bounds().map(|_| "It holds for all sizes, and so within these.".to_owned());
            let notes = scope.into_iter().chain(vacuity::at_all_sizes(claim, &happened, budget)).collect();
            return Ok(Finding { notes, ..found(Verdict::Holds, Witness::Invariant(invariant)) });
        }
        Outcome::Settled(answer) => answer,
    };
    match answer {
        Answer::Violated(counterexample) => {
            let notes = Vec::from_iter(temporal::remark_on_bounds(claim, &counterexample, budget)?);
            Ok(Finding { notes, ..found(Verdict::Violated, Witness::Counterexample(counterexample)) })
        }
        Answer::Cleared(coverage) => {
            let mut notes = remarks(claim, &coverage);
            let evidence = wants_certificate.then(|| certificate(claim, coverage, &mut notes, budget));
            Ok(Finding { verdict: Verdict::Holds, evidence: evidence.map(Evidence::Network), notes })
        }
        Answer::Cut => unreachable!("the search had no limit"),
    }
}

/// The bounds of a claim, or the sizes of a network that cannot grow.
fn sizes(claim: &Claim) -> Option<Vec<u32>> {
    let network = &claim.network;
    let is_finite = !(0..network.sorts.len()).any(|sort| network.grows(sort));
    claim.up_to.clone().or_else(|| is_finite.then(|| network.first_sizes()))
}

/// Refuses bounds on all constant sorts within which the axioms have no model.
fn require_model_within_caps(claim: &Claim, budget: &Budget) -> Result<(), Halt> {
    let network = &claim.network;
    let bound = |(sort, first)| claim.bound(sort).or((!network.sorts[sort].is_constant).then_some(first));
    match network.first_sizes().into_iter().enumerate().map(bound).collect::<Option<Vec<_>>>() {
        Some(sizes) if !claim.caps.is_empty() => network.require_model(&sizes, budget),
        _ => Ok(()),
    }
}

fn certificate(claim: &Claim, coverage: Coverage, notes: &mut Vec<String>, budget: &Budget) -> Witness {
    if coverage.states > FEW_STATES {
        match all_sizes::proof(claim, &budget.with_fuel(INVARIANT_EFFORT)) {
            Ok(invariant) => return Witness::Invariant(invariant),
            Err(_) => notes.push("`certify` will go through the states again, and far more slowly.".into()),
        }
    }
    Witness::Exhausted { sizes: coverage.sizes, up_to_renaming: coverage.is_reduced }
}

fn remarks(claim: &Claim, coverage: &Coverage) -> Vec<String> {
    let renaming = if coverage.is_reduced { ", up to renaming" } else { "" };
    let topologies = coverage
        .topologies
        .map(|count| format!(" on {} topolog{}", counted(count), if count == 1 { "y" } else { "ies" }));
    let mut notes = vec![match coverage.states {
        0 => no_initial_state(&claim.network.name),
        _ if !coverage.has_steps => format!("No step leads out of the initial states{renaming}."),
        states => format!("There are {} states{}{renaming}.", counted(states), topologies.unwrap_or_default()),
    }];
    if sizes(claim).is_none() {
        let subject = if claim.caps.is_empty() { "The network" } else { "Within its bounds, the network" };
        notes.push(format!("{subject} never outgrows `{}`.", claim.network.show_sizes(&coverage.sizes)));
    }
    notes.extend(vacuity::as_searched(claim, coverage));
    notes
}

/// "6,698,326".
fn counted(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", counted(number / 1000), number % 1000) }
}
