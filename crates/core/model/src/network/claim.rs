//! What a check asks of a network.

use super::{Network, Requirement, SortId};
use crate::{Expr, ExprKind};

#[derive(Clone, Debug)]
pub struct Claim {
    pub network: Network,
    pub goal: Goal,
    pub schedule: Schedule,
    /// For each sort, how many members may be live at once. Without it the claim is for all sizes.
    pub up_to: Option<Vec<u32>>,
    /// In place of `up_to`, the bounds of some sorts, in their order. The other sorts have all sizes.
    pub caps: Vec<(SortId, u32)>,
    /// For an invariant, the clauses that the user offers for its proof. None is assumed.
    pub lemmas: Vec<Expr>,
    /// Whether those and the condition are to be the whole proof, so that nothing is searched for.
    pub is_inductive: bool,
    /// Whether a search may leave out states that only rename those that it has seen. No verdict depends on it.
    pub symmetry: bool,
}

/// The conjuncts of a formula, also those in a function without parameters.
pub fn clauses_of(formula: &Expr) -> Vec<Expr> {
    let split = |part: &Expr| match part.kind() {
        ExprKind::Call { function, arguments, .. } if arguments.is_empty() && function.body.conjuncts().len() > 1 => {
            clauses_of(&function.body)
        }
        _ => vec![part.clone()],
    };
    formula.conjuncts().into_iter().flat_map(split).collect()
}

impl Claim {
    /// Those of the condition of an invariant, then the lemmas.
    pub fn clauses(&self) -> Vec<Expr> {
        let Goal::Invariant(condition) = &self.goal else { return Vec::new() };
        [clauses_of(condition), self.lemmas.clone()].concat()
    }

    /// The bound of a sort, if it has one.
    pub fn bound(&self, sort: SortId) -> Option<u32> {
        let cap = || self.caps.iter().find(|(other, _)| *other == sort).map(|(_, cap)| *cap);
        self.up_to.as_ref().map(|sizes| sizes[sort]).or_else(cap)
    }

    /// Whether the claim speaks of more members of a sort than these sizes allow.
    pub fn goes_beyond(&self, sizes: &[u32], sort: SortId) -> bool {
        self.bound(sort).is_none_or(|bound| sizes[sort] < bound)
    }

    /// "`{Node: 3}` with any number of `User`", if there are bounds.
    pub fn show_bounds(&self) -> Option<String> {
        let (network, sorts) = (&self.network, 0..self.network.sorts.len());
        if self.caps.is_empty() {
            return self.up_to.as_ref().map(|sizes| format!("`{}`", network.show_sizes(sizes)));
        }
        let caps = Vec::from_iter(self.caps.iter().map(|(sort, cap)| format!("{}: {cap}", network.sorts[*sort].name)));
        let free = sorts.filter(|sort| network.grows(*sort) && self.bound(*sort).is_none());
        let free = crate::wording::in_prose(free.map(|sort| format!("`{}`", network.sorts[sort].name)));
        Some(format!("`{{{}}}` with any number of {free}", caps.join(", ")))
    }
}

#[derive(Clone, Debug)]
pub enum Goal {
    /// It holds in every reachable state, also in the middle of a mutation.
    Invariant(Expr),
    /// It holds on every reachable topology, frozen, with the processes in their first states.
    EachTopology(Requirement),
    /// It holds on the fair runs from each initial state, mutations included. Its prefix has only `forall`.
    Temporal(Requirement),
}

/// Which processes step together. A step of a mutation always happens alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Schedule {
    /// One.
    #[default]
    Interleaved,
    /// All that can.
    Synchronous,
    /// One or more.
    Asynchronous,
}
