//! The test for an accepting run in the product of a system with the obligations of an LTL formula.

use twinproof_budget::{Budget, Stop};
use twinproof_model::game::Adjacency;
use twinproof_model::ltl::Obligation;

/// Whether some component has a cycle that puts off no obligation for ever, and `is_fair` to the system.
pub fn has_fair_cycle<'a>(
    edges: &Adjacency,
    obligations: impl Fn(u32) -> &'a [Obligation],
    is_fair: impl Fn(&[u32]) -> bool,
    budget: &Budget,
) -> Result<bool, Stop> {
    Ok(edges.components(budget)?.lists().any(|members| {
        let is_cycle = members.len() > 1 || edges.of(members[0]).contains(&members[0]);
        let is_never_met = |obligation: &Obligation| {
            obligation.is_put_off && members.iter().all(|node| obligations(*node).contains(obligation))
        };
        is_cycle && is_fair(members) && !obligations(members[0]).iter().any(is_never_met)
    }))
}
