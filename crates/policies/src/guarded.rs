//! The lazy product of the left automaton with its guard.

use twinproof_budget::Stop;
use twinproof_graph::{StateTable, Steps};
use twinproof_model::question::Guard;
use twinproof_model::{Edge, Halt};

/// The states are those of `inner`, each alone or beside a state of the guard.
pub struct Guarded<'a, G> {
    inner: &'a mut G,
    guard: &'a Guard,
    pairs: StateTable,
    left_edges: Vec<Edge>,
    edges: Vec<Edge>,
}

fn intern(pairs: &mut StateTable, state: u32, beside: Option<u32>) -> Result<u32, Stop> {
    Ok(pairs.intern(&[u64::from(state) << 32 | beside.map_or(0, |beside| u64::from(beside) + 1)])?.0)
}

impl<'a, G: Steps> Guarded<'a, G> {
    pub fn new(inner: &'a mut G, guard: &'a Guard) -> Self {
        Self { inner, guard, pairs: StateTable::new(1), left_edges: Vec::new(), edges: Vec::new() }
    }

    /// From the initial states of the left automaton, the right one and the guard, those of the first two.
    pub fn starts(&mut self, inner: &[Vec<u32>]) -> Result<Vec<Vec<u32>>, Stop> {
        let left = inner[0].iter().flat_map(|state| inner[2].iter().map(|beside| (*state, Some(*beside))));
        let left = left.map(|(state, beside)| intern(&mut self.pairs, state, beside)).collect::<Result<_, _>>()?;
        Ok(vec![left, inner[1].iter().map(|state| intern(&mut self.pairs, *state, None)).collect::<Result<_, _>>()?])
    }

    pub fn split(&self, state: u32) -> (u32, Option<u32>) {
        let pair = self.pairs.get(state)[0];
        ((pair >> 32) as u32, (pair as u32).checked_sub(1))
    }
}

impl<G: Steps> Steps for Guarded<'_, G> {
    fn edges(&mut self, state: u32) -> Result<&[Edge], Halt> {
        let (state, beside) = self.split(state);
        self.inner.edges(state)?.clone_into(&mut self.left_edges);
        self.edges.clear();
        let mut outcome = Ok(());
        let mut push = |label, state, beside| match intern(&mut self.pairs, state, beside) {
            Ok(target) => self.edges.push(Edge { label, target }),
            Err(stop) => outcome = Err(stop),
        };
        match beside {
            Some(beside) => self.guard.steps((state, &self.left_edges), (beside, self.inner.edges(beside)?), push),
            None => self.left_edges.iter().for_each(|edge| push(edge.label, edge.target, None)),
        }
        outcome?;
        Ok(&self.edges)
    }

    fn is_final(&mut self, state: u32) -> Result<bool, Halt> {
        self.inner.is_final(self.split(state).0)
    }
}
