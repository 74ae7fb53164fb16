//! A claim for all sizes: an invariant is sought on the first-order engine while attacks are sought on growing sizes.

use std::collections::BTreeSet;

use twinproof_budget::{Budget, Method, Portfolio, Standing};
use twinproof_checker::first_order::Invariant;
use twinproof_first_order::Inference;
use twinproof_model::network::{Claim, Goal, Network, Origin};
use twinproof_model::{Expr, Halt};
use twinproof_source::Diagnostic;

use crate::bounded::{Allowance, Answer, search};
use crate::growth::Growth;

/// The work that the growing sizes get before a proof is tried. Most attacks need no more.
const HEAD_START: usize = 1 << 12;
/// The work that a search of given sizes gets before a proof is tried, and how much faster it goes after that.
const BOUNDED_HEAD_START: u64 = 1 << 16;
const BOUNDED_SHARE: u64 = 32;

pub enum Outcome {
    /// It has been through the checker. The steps are some that are known to happen.
    Proved(Invariant, BTreeSet<Origin>),
    /// By the search on growing sizes, which was not cut.
    Settled(Answer),
}

fn race(methods: [Method<Outcome, Halt>; 2], budget: &Budget) -> Result<Outcome, Halt> {
    let judge = |outcome: &Outcome| match outcome {
        Outcome::Settled(Answer::Violated(_)) => (false, Standing::Final),
        _ => (true, Standing::Contested),
    };
    Portfolio::of(methods).impatient().run(judge, budget)
}

pub fn decide(claim: &Claim, budget: &Budget) -> Result<Outcome, Halt> {
    let mut growth = Growth::new(claim);
    match growth.run(HEAD_START, budget) {
        Ok(Answer::Cut) | Err(Halt::Unsupported(_)) => {}
        answer => return answer.map(Outcome::Settled),
    }
    // How much more the search finds depends on timing.
    let (happened, mut no_proof) = (growth.happened.clone(), None);
    let growing =
        Method::new("explicit search of growing sizes", |budget| growth.run(usize::MAX, budget).map(Outcome::Settled));
    let proving = Method::new("first-order invariants", |budget| {
        let found = proof(claim, budget).inspect_err(|halt| no_proof = Some(halt.clone()));
        found.map(|invariant| Outcome::Proved(invariant, happened))
    });
    race([growing, proving], budget).inspect_err(|_| {
        growth.establish(if let Some(Halt::Unsupported(why)) = &no_proof { Some(why) } else { None }, budget);
    })
}

/// The same within sizes. What holds for all sizes holds within them.
pub fn decide_within(claim: &Claim, sizes: &[u32], budget: &Budget) -> Result<Outcome, Halt> {
    let explicit = Method::new("explicit search", |budget| {
        let progress = &|steps| {
            if let Goal::Invariant(_) = claim.goal {
                budget.establish(format!("there is no violation within {steps} steps"));
            }
        };
        search(claim, sizes, Allowance { states: usize::MAX, progress }, budget).map(Outcome::Settled)
    });
    let proving =
        Method::new("first-order invariants", |budget| Ok(Outcome::Proved(proof(claim, budget)?, BTreeSet::new())));
    race([explicit, proving.after(BOUNDED_HEAD_START).slowed(BOUNDED_SHARE)], budget)
}

pub fn proof(claim: &Claim, budget: &Budget) -> Result<Invariant, Halt> {
    let Goal::Invariant(condition) = &claim.goal else {
        return crate::all_topologies::proof(claim, budget);
    };
    let translation = claim.network.advised(claim.schedule, condition, &crate::lemmas::usable(claim));
    let (system, advice) =
        translation.map_err(|why| Halt::Unsupported(format!("no proof for all sizes was tried, because {why}")))?;
    Inference::new(&system, &advice).run(budget)
}

/// Refuses axioms that no size has a model of. It ends only with a model or with a proof that there is none.
pub fn require_model(claim: &Claim, budget: &Budget) -> Result<(), Halt> {
    let Some(axiom) = claim.network.axioms.first() else { return Ok(()) };
    let bare = Network { first_values: Vec::new(), init: Vec::new(), ..claim.network.clone() };
    // A network that cannot be translated has no proof that could rest on its axioms.
    let Ok(system) = bare.first_order(claim.schedule, &Expr::truth(true, axiom.span())) else { return Ok(()) };
    let message = format!("the axioms of `{}` have no model, so the network cannot start", bare.name);
    match twinproof_first_order::can_start(&system, &budget.aside()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Halt::Refused(Diagnostic::new(axiom.span(), message).into())),
        Err(unknown) => {
            budget.establish("no finite model of the axioms was found");
            Err(unknown.halt())
        }
    }
}
