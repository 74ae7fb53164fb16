//! Assumptions that only fix leaves, or tie them to each other, become part of the structure.

use rustc_hash::FxHashMap;
use twinproof_model::circuit::{Draft, Finished, Latch, Literal, Role};

/// Changes no run on which `always` holds in each cycle and `at_start` in the first. Both must still be demanded.
pub fn share(draft: &mut Draft, always: Literal, at_start: Literal) {
    for (leaf, equal) in equalities(draft, always, |_, role| matches!(role, Role::Input)) {
        draft.define(leaf, Role::Wire(equal));
    }
    let starts_free = |leaf, role| matches!(role, Role::Latch(latch) if latch.first == leaf);
    for (leaf, first) in equalities(draft, at_start, starts_free) {
        let Role::Latch(latch) = draft.role(leaf.node()) else { unreachable!("only latches were tied") };
        draft.define(leaf, Role::Latch(Latch { first, ..latch }));
    }
}

/// The free leaves that a condition makes equal to a constant or to an earlier free leaf, each with the earliest such.
fn equalities(draft: &Draft, condition: Literal, is_free: impl Fn(Literal, Role) -> bool) -> Vec<(Literal, Literal)> {
    let is_free = |it: Literal| {
        !it.is_constant()
            && draft.aig.gate(it.node()).is_none()
            && is_free(Literal::of(it.node()), draft.role(it.node()))
    };
    let mut earlier = FxHashMap::<usize, Literal>::default();
    let earliest = |earlier: &FxHashMap<usize, Literal>, mut literal: Literal| {
        while let Some(other) = earlier.get(&literal.node()) {
            literal = *other ^ literal.is_negated();
        }
        literal
    };
    for conjunct in draft.aig.conjuncts(condition) {
        let pair = match draft.aig.as_selection(conjunct.node()) {
            _ if is_free(conjunct) => [conjunct, Literal::TRUE],
            Some([a, b, other]) if other == !b && is_free(a) && is_free(b) => [a, b ^ conjunct.is_negated()],
            _ => continue,
        };
        let [a, b] = pair.map(|literal| earliest(&earlier, literal));
        if a.node() != b.node() {
            earlier.insert(a.max(b).node(), a.min(b) ^ a.max(b).is_negated());
        }
    }
    earlier.keys().map(|node| (Literal::of(*node), earliest(&earlier, Literal::of(*node)))).collect()
}

/// The literal that gives a leaf its value, or a latch its first. A leaf that does not matter may be tied to one that does.
pub fn decider(draft: &Draft, finished: &Finished, mut leaf: Literal) -> Literal {
    while finished.find(leaf).is_none() {
        leaf = match draft.role(leaf.node()) {
            Role::Wire(to) | Role::Latch(Latch { first: to, .. }) if to.node() != leaf.node() => to ^ leaf.is_negated(),
            _ => return Literal::constant(leaf.is_negated()),
        };
    }
    leaf
}
