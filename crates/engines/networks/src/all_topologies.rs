//! `each_topology` for all sizes, by an invariant of the derived network.
//!
//! With `topology:`, Scott's proof rules come first: the given facts are assumed while the rest of the invariant is
//! sought, and are then shown to survive every step. So they may have any quantifiers. If they do not survive by
//! themselves, they are only one more thing for the search to prove.

use twinproof_budget::Budget;
use twinproof_checker::first_order::Invariant;
use twinproof_first_order::{Method, prove};
use twinproof_model::Halt;
use twinproof_model::first_order::{Edge, Formula, Location, TransitionSystem};
use twinproof_model::network::{Claim, Goal, Network, Requirement};

use crate::all_sizes;

pub fn proof(claim: &Claim, budget: &Budget) -> Result<Invariant, Halt> {
    let derived = claim.as_invariant()?;
    if let Goal::EachTopology(requirement @ Requirement { topology: Some(_), .. }) = &claim.goal {
        let goal = Goal::EachTopology(Requirement { topology: None, ..requirement.clone() });
        let bare = Claim { goal, ..claim.clone() }.as_invariant()?;
        if let Some((whole, bare)) = system(&derived).zip(system(&bare))
            && let Some(invariant) = by_rules(&whole, &bare.locations[Network::RUNNING].safe, budget)?
        {
            return Ok(invariant);
        }
    }
    all_sizes::proof(&derived, budget)
}

fn system(claim: &Claim) -> Option<TransitionSystem> {
    let Goal::Invariant(condition) = &claim.goal else { return None };
    claim.network.first_order(claim.schedule, condition).ok()
}

/// All that the system must keep beside `goal` is the given facts.
fn by_rules(system: &TransitionSystem, goal: &Formula, budget: &Budget) -> Result<Option<Invariant>, Halt> {
    let safe = system.locations[Network::RUNNING].safe.conjuncts();
    let facts = Formula::all(safe.iter().filter(|part| !goal.conjuncts().contains(part)).cloned());
    let mut assuming = TransitionSystem { edges: Vec::new(), ..system.clone() };
    assuming.locations[Network::RUNNING].safe = goal.clone();
    for edge in &system.edges {
        let premise = if edge.from == Network::RUNNING { facts.clone() } else { Formula::TRUE };
        let edge = Edge { guard: edge.guard.clone() & premise, ..edge.clone() };
        if !is_impossible(&edge, system, budget)? {
            assuming.edges.push(edge);
        }
    }
    let Some(mut invariant) = prove(&assuming, Method::Both, budget)? else { return Ok(None) };
    invariant.locations[Network::RUNNING].extend_from_slice(facts.conjuncts());
    invariant.locations[0].extend(system.emptiness());
    Ok(invariant.gap(system, budget)?.is_none().then_some(invariant))
}

/// Whether no state satisfies the guard of an edge. The checker looks deeper into alternating quantifiers than the
/// search for invariants does.
fn is_impossible(edge: &Edge, system: &TransitionSystem, budget: &Budget) -> Result<bool, Halt> {
    let alone = TransitionSystem {
        vocabulary: system.vocabulary.clone(),
        locations: vec![Location { name: String::new(), safe: Formula::TRUE }; 2],
        edges: vec![Edge { from: 0, to: 1, ..edge.clone() }],
    };
    Ok(Invariant { locations: vec![Vec::new(), vec![Formula::FALSE]] }.gap(&alone, budget)?.is_none())
}
