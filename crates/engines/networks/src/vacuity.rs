//! The steps and mutations that never happen.

use std::collections::BTreeSet;

use twinproof_budget::Budget;
use twinproof_model::Expr;
use twinproof_model::network::{Claim, Goal, Network, Origin, Statement};
use twinproof_model::wording::never_happen;

use crate::FEW_STATES;
use crate::all_sizes::proof;
use crate::bounded::{Allowance, Answer, Coverage, search};

/// The work for all proofs that a step never happens.
const EFFORT: u64 = 1 << 16;

/// Of a mutation, only the first of its steps that is missing. All later ones wait for that.
fn missing(network: &Network, happened: &BTreeSet<Origin>) -> Vec<Origin> {
    let is_missing = |step: &Origin| !happened.contains(step);
    let steps = network.processes.iter().enumerate().flat_map(|(number, process)| {
        (0..process.steps.len()).map(move |step| Origin::Process(number, step)).filter(is_missing)
    });
    let mutations = network.mutations.iter().enumerate().filter_map(|(number, mutation)| {
        (0..mutation.steps.len()).map(|step| Origin::Mutation(number, step)).find(is_missing)
    });
    steps.chain(mutations).collect()
}

fn name(network: &Network, origin: Origin) -> String {
    match origin {
        Origin::Process(process, step) => {
            let process = &network.processes[process];
            format!("the step `{}` of `{}`", process.steps[step].name, network.sorts[process.sort].name)
        }
        Origin::Mutation(mutation, step) => match &network.mutations[mutation] {
            whole if whole.is_step => format!("the step `{}`", whole.name),
            whole if whole.steps.iter().filter(|other| other.stage == 0).count() == 1 && step == 0 => {
                format!("the mutation `{}`", whole.name)
            }
            whole => format!("step {} of the mutation `{}`", step + 1, whole.name),
        },
    }
}

/// After a search of all states within some sizes. A sort without a bound never outgrows them.
pub fn as_searched(claim: &Claim, coverage: &Coverage) -> Option<String> {
    let network = &claim.network;
    let scope = match claim.show_bounds() {
        Some(bounds) => format!("Up to {bounds}"),
        None => format!("In `{}`", network.name),
    };
    let missing = missing(network, &coverage.happened).into_iter().filter(|_| coverage.states > 0);
    never_happen(&scope, missing.map(|step| name(network, step)).collect())
}

/// Whether a small, fixed amount of work shows that a claim holds.
pub fn plainly_holds(claim: &Claim, budget: &Budget) -> bool {
    let allowance = Allowance { states: FEW_STATES, progress: &|_| {} };
    match crate::sizes(claim) {
        Some(sizes) => matches!(search(claim, &sizes, allowance, budget), Ok(Answer::Cleared(_))),
        None => proof(claim, &budget.with_fuel(EFFORT)).is_ok(),
    }
}

/// After a proof for all sizes. Each step that is not known to happen is made a fault, for a proof that there is none.
pub fn at_all_sizes(claim: &Claim, happened: &BTreeSet<Origin>, budget: &Budget) -> Option<String> {
    // A step that no real run takes may still happen on a frozen topology.
    let Goal::Invariant(_) = claim.goal else { return None };
    let (network, fuelled) = (&claim.network, budget.with_fuel(EFFORT));
    let never = |step: &Origin| {
        let mut probe = Claim { goal: Goal::Invariant(Expr::truth(true, network.span)), ..claim.clone() };
        probe.network.identity = Default::default();
        let body = match *step {
            Origin::Process(process, step) => &mut probe.network.processes[process].steps[step].body,
            Origin::Mutation(mutation, step) => &mut probe.network.mutations[mutation].steps[step].body,
        };
        body.push(Statement::Require(Expr::truth(false, network.span), "it happens"));
        fuelled.check().is_ok() && proof(&probe, &fuelled).is_ok()
    };
    never_happen(
        "At any size",
        missing(network, happened).into_iter().filter(never).map(|step| name(network, step)).collect(),
    )
}
