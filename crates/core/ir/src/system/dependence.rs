//! What depends on what in a system, whatever the order of its steps (Weiser, 1981).

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_model::VarId;

use super::{Label, System};
use crate::Term;

pub struct Dependence {
    /// For each variable, those that its updates read.
    sources: Vec<Vec<VarId>>,
    /// What the guards, the faults and the labels read.
    decisive: Vec<VarId>,
}

impl Dependence {
    pub fn of(system: &System) -> Self {
        let numbers: FxHashMap<Term, VarId> = system.variables.iter().map(|it| it.term).zip(0..).collect();
        let reads =
            |roots: &[Term]| system.terms.variables(roots).into_iter().filter_map(|it| numbers.get(&it).copied());
        let mut sources = vec![Vec::new(); numbers.len()];
        let mut decisive = Vec::from_iter(system.locations.iter().map(|location| location.fault));
        for step in system.locations.iter().flat_map(|location| &location.steps) {
            step.updates.iter().for_each(|(variable, value)| sources[*variable].extend(reads(&[*value])));
            decisive.push(step.guard);
            if let Some(Label::Event(_, values)) = &step.label {
                decisive.extend(values);
            }
        }
        Self { sources, decisive: reads(&decisive).collect() }
    }

    /// The cone of influence: the variables that can change which steps are taken, their labels, or one of these.
    pub fn cone(&self, observed: impl IntoIterator<Item = VarId>) -> FixedBitSet {
        closure(&self.sources, observed.into_iter().chain(self.decisive.iter().copied()).collect())
    }
}

/// All that the roots lead to in a graph on numbers.
pub fn closure(neighbours: &[Vec<usize>], mut roots: Vec<usize>) -> FixedBitSet {
    let mut found = FixedBitSet::with_capacity(neighbours.len());
    while let Some(next) = roots.pop() {
        if !found.put(next) {
            roots.extend(&neighbours[next]);
        }
    }
    found
}
