//! The lazy product of the left automaton with its guard.
//!
//! Beside one state of the guard at a time, the product can be quadratic in the silent steps of the system. Beside the
//! set of all its states it is linear in those, and can be exponential otherwise. Both forms have the same words.

use twinproof_budget::{Budget, Stop};
use twinproof_explicit::{SetId, StateTable, Steps, Subsets};
use twinproof_model::question::Guard;
use twinproof_model::{Edge, Halt};

/// The states are those of `inner`, each alone or beside a state of the guard.
pub struct Guarded<'a, G> {
    inner: &'a mut G,
    guard: &'a Guard,
    /// In the form with sets.
    pub subsets: Option<Subsets>,
    budget: Budget,
    pairs: StateTable,
    /// Those of the left automaton and of the right one.
    pub starts: Vec<Vec<u32>>,
    left_edges: Vec<Edge>,
    guard_edges: Vec<Edge>,
    letters: Vec<u32>,
    successors: Vec<SetId>,
    edges: Vec<Edge>,
}

fn intern(pairs: &mut StateTable, state: u32, beside: Option<u32>) -> Result<u32, Stop> {
    Ok(pairs.intern(&[u64::from(state) << 32 | beside.map_or(0, |beside| u64::from(beside) + 1)])?.0)
}

impl<'a, G: Steps> Guarded<'a, G> {
    /// `starts` are the initial states of the left automaton, the right one and the guard.
    pub fn new(
        inner: &'a mut G,
        guard: &'a Guard,
        starts: &[Vec<u32>],
        with_sets: bool,
        budget: &Budget,
    ) -> Result<Self, Halt> {
        let (mut subsets, mut pairs) = (with_sets.then(Subsets::default), StateTable::new(1));
        let first = match &mut subsets {
            Some(subsets) => vec![subsets.close(inner, &starts[2], budget)?],
            None => starts[2].clone(),
        };
        let left = starts[0].iter().flat_map(|state| first.iter().map(|beside| (*state, Some(*beside))));
        let left = left
            .map(|(state, beside)| budget.check().and(intern(&mut pairs, state, beside)))
            .collect::<Result<_, _>>()?;
        let starts =
            vec![left, starts[1].iter().map(|state| intern(&mut pairs, *state, None)).collect::<Result<_, _>>()?];
        let (left_edges, guard_edges, letters, successors, edges) = Default::default();
        Ok(Self {
            inner,
            guard,
            subsets,
            budget: budget.clone(),
            pairs,
            starts,
            left_edges,
            guard_edges,
            letters,
            successors,
            edges,
        })
    }

    pub fn split(&self, state: u32) -> (u32, Option<u32>) {
        let pair = self.pairs.get(state)[0];
        ((pair >> 32) as u32, (pair as u32).checked_sub(1))
    }

    /// Fills `guard_edges` with the steps from `beside`. Those of a set are only worked out as `left_edges` need them.
    fn follow_guard(&mut self, beside: u32) -> Result<(), Halt> {
        let Some(subsets) = &mut self.subsets else {
            self.inner.edges(beside)?.clone_into(&mut self.guard_edges);
            return Ok(());
        };
        self.letters.clear();
        self.letters.extend(
            self.left_edges
                .iter()
                .map(|edge| edge.label)
                .filter(|letter| self.guard.watches.contains(*letter as usize)),
        );
        self.letters.sort_unstable();
        self.letters.dedup();
        subsets.successors(self.inner, beside, &self.letters, &mut self.successors, &self.budget)?;
        let steps = self.letters.iter().zip(&self.successors).map(|(&label, &target)| Edge { label, target });
        self.guard_edges.clear();
        self.guard_edges.extend(steps.filter(|edge| subsets.size(edge.target) > 0));
        Ok(())
    }
}

impl<G: Steps> Steps for Guarded<'_, G> {
    fn edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        let (state, beside) = self.split(state);
        self.inner.edges(state)?.clone_into(&mut self.left_edges);
        beside.map_or(Ok(()), |beside| self.follow_guard(beside))?;
        self.edges.clear();
        let mut outcome = Ok(());
        let mut push = |label, state, beside| match intern(&mut self.pairs, state, beside) {
            Ok(target) => self.edges.push(Edge { label, target }),
            Err(stop) => outcome = Err(stop),
        };
        match beside {
            Some(beside) => self.guard.steps((state, &self.left_edges), (beside, &self.guard_edges), push),
            None => self.left_edges.iter().for_each(|edge| push(edge.label, edge.target, None)),
        }
        outcome?;
        Ok(&self.edges)
    }

    fn is_final(&mut self, state: u32) -> Result<bool, Halt> {
        self.inner.is_final(self.split(state).0)
    }
}
