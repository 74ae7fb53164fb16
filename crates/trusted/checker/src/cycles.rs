//! The test for an accepting run in the product of a system with the promises of an LTL formula.

use twinproof_budget::{Budget, Stop};
use twinproof_model::game::Adjacency;
use twinproof_model::ltl::Promise;

/// Whether some component has a cycle that puts off no promise for ever, and `is_fair` to the system.
pub fn has_fair_cycle<'a>(
    edges: &Adjacency,
    promises: impl Fn(u32) -> &'a [Promise],
    is_fair: impl Fn(&[u32]) -> bool,
    budget: &Budget,
) -> Result<bool, Stop> {
    Ok(edges.components(budget)?.lists().any(|members| {
        let is_cycle = members.len() > 1 || edges.of(members[0]).contains(&members[0]);
        let is_never_kept =
            |promise: &Promise| promise.is_put_off && members.iter().all(|node| promises(*node).contains(promise));
        is_cycle && is_fair(members) && !promises(members[0]).iter().any(is_never_kept)
    }))
}
