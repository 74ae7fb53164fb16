//! The breadth-first search of packed states. All threads work out successors, and one numbers them, in the order in
//! which a plain search would.

use std::ops::{ControlFlow, Range};

use twinproof_budget::{Budget, Stop};
use twinproof_model::rows_per_job;

use crate::table::StateTable;

/// Fewer states and steps are not worth a second thread.
const PARALLEL_FROM: usize = 1 << 13;

/// States that are expensive to expand are still shared out.
const LEAST_JOBS: usize = 8;
const LEAST_STATES_PER_JOB: usize = 32;

/// What is found out about a batch of states.
pub trait Batch: Default + Send {
    /// Their successors, end to end.
    fn targets(&self) -> &[u64];
}

#[derive(Clone)]
pub struct Frontier {
    /// The states that have been met.
    pub states: StateTable,
    /// So many of those have been expanded, and had so many successors.
    pub expanded: usize,
    steps: usize,
    numbers: Vec<u32>,
}

impl Frontier {
    pub fn new(width: usize) -> Self {
        Self { states: StateTable::new(width), expanded: 0, steps: 0, numbers: Vec::new() }
    }

    /// Adds states, which lie end to end.
    pub fn start(&mut self, states: &[u64], budget: &Budget) -> Result<(), Stop> {
        self.states.intern_within(states, &mut self.numbers, budget)
    }

    /// Expands the states below `limit`. `expander` makes a thread's way to fill a batch, under a budget that ends when
    /// its work is no longer needed. `take_in` is given the batches in order, each with the numbers of its states and of
    /// their successors, and may end the search.
    pub fn advance<B: Batch, X: FnMut(&[u64], &mut B), E: From<Stop>>(
        &mut self,
        limit: usize,
        expander: impl Fn(Budget) -> X + Sync,
        mut take_in: impl FnMut(&mut B, Range<usize>, &[u32]) -> Result<ControlFlow<()>, E>,
        budget: &Budget,
    ) -> Result<(), E> {
        let (width, mut next, ahead) = (self.states.width(), self.expanded, budget.child());
        let most_per_job = (limit.saturating_sub(next) / LEAST_JOBS).max(LEAST_STATES_PER_JOB);
        let prepare = |this: &mut Self, (sources, _): &mut (Vec<u64>, B)| {
            // A job is sized by the states before it, and the first ones may have very many steps.
            let size = rows_per_job(this.expanded, width * this.steps).min(this.expanded / 4 + 1).min(most_per_job);
            let must_wait = next > this.expanded && this.expanded + this.steps < PARALLEL_FROM;
            let end = if must_wait { next } else { this.states.count().min(limit).clamp(next, next + size) };
            this.states.range(std::mem::replace(&mut next, end)..end).clone_into(sources);
            !sources.is_empty()
        };
        let worker = || {
            let mut expand = expander(ahead.clone());
            move |(sources, batch): &mut (Vec<u64>, B)| expand(sources, batch)
        };
        let ended = budget.pipeline(self, prepare, worker, |this, (sources, batch)| {
            let own = this.expanded..this.expanded + sources.len() / width;
            let interned = this.states.intern_within(batch.targets(), &mut this.numbers, budget).map_err(E::from);
            (this.expanded, this.steps) = (own.end, this.steps + this.numbers.len());
            match interned.and_then(|()| take_in(batch, own, &this.numbers)) {
                Ok(ControlFlow::Continue(())) => Ok(()),
                ending => Err((ahead.cancel(), Ending(ending.map(drop))).1),
            }
        });
        ended.or_else(|Ending(result)| result)
    }
}

/// How a search ends before its limit.
struct Ending<E>(Result<(), E>);

impl<E: From<Stop>> From<Stop> for Ending<E> {
    fn from(stop: Stop) -> Self {
        Self(Err(stop.into()))
    }
}
