//! Breadth-first exploration of packed states. All threads work out successors, and one numbers them, in the order in
//! which a plain search would.

use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, make_room};
use twinproof_model::{Edge, Events, Failure, Graph, GraphBuilder, Halt, Label, SILENT, rows_per_job};

use crate::table::StateTable;

/// Fewer states and edges are not worth a second thread.
const PARALLEL_FROM: usize = 1 << 13;

/// More edges of one state are not added without a look at the budget.
const LONG_ROW: usize = 1 << 18;

/// The steps of some states, before their targets have numbers.
#[derive(Clone, Default)]
pub struct Successors {
    pub labels: Vec<u32>,
    /// End to end.
    pub targets: Vec<u64>,
    /// Positions in `labels` whose events have no number yet.
    unlisted: Vec<(usize, Label)>,
}

impl Successors {
    /// Adds the label of a step whose event its system does not list.
    pub fn push_unlisted(&mut self, label: Label) {
        self.unlisted.push((self.labels.len(), label));
        self.labels.push(SILENT);
    }

    pub fn clear(&mut self) {
        self.labels.clear();
        self.targets.clear();
        self.unlisted.clear();
    }
}

#[derive(Default)]
struct Job {
    sources: Vec<u64>,
    successors: Successors,
    /// For each source, where its steps end, and whether it is final.
    rows: Vec<(usize, Result<bool, Halt>)>,
}

#[derive(Clone)]
pub struct Exploration {
    /// The states that have been met. The first ones have their edges in the graph.
    pub states: StateTable,
    pub events: Events,
    /// The states whose steps end in a fault.
    pub failures: FxHashMap<u32, Failure>,
    /// Whether to leave the states after the first one that fails without edges.
    pub stops_at_fault: bool,
    builder: GraphBuilder,
    numbers: Vec<u32>,
}

impl Exploration {
    pub fn new(width: usize, events: Events) -> Self {
        let (failures, builder, numbers) = Default::default();
        Self { states: StateTable::new(width), events, failures, stops_at_fault: false, builder, numbers }
    }

    /// The states that have their edges.
    pub fn closed(&self) -> &Graph {
        self.builder.closed()
    }

    pub fn is_complete(&self) -> bool {
        self.closed().state_count() == self.states.count()
    }

    /// Numbers the initial states, which are the targets of these, and gives them.
    pub fn start(&mut self, successors: &Successors, budget: &Budget) -> Result<Vec<u32>, Halt> {
        self.states.intern_within(&successors.targets, &mut self.numbers, budget)?;
        Ok((0..self.states.count() as u32).collect())
    }

    /// Gives edges to the states below `limit`. `expander` makes a thread's way to add the steps of a state and to tell
    /// whether it is final, under a budget that ends when its work is no longer needed.
    pub fn advance<E: FnMut(&[u64], &mut Successors) -> Result<bool, Halt>>(
        &mut self,
        limit: usize,
        expander: impl Fn(Budget) -> E + Sync,
        progress: impl Fn(usize),
        budget: &Budget,
    ) -> Result<(), Halt> {
        let (width, mut next) = (self.states.width(), self.closed().state_count());
        let (stops_at_fault, ahead) = (self.stops_at_fault, budget.child());
        let prepare = |this: &mut Self, job: &mut Job| {
            let (closed, edges) = (this.closed().state_count(), this.closed().edge_count());
            // A job is sized by the states before it, and the first ones may have very many steps.
            let size = rows_per_job(closed, width * edges).min(closed / 4 + 1);
            let must_wait = this.has_stopped() || next > closed && closed + edges < PARALLEL_FROM;
            let end = if must_wait { next } else { this.states.count().min(limit).clamp(next, next + size) };
            this.states.range(std::mem::replace(&mut next, end)..end).clone_into(&mut job.sources);
            !job.sources.is_empty()
        };
        let worker = || {
            let mut expand = expander(ahead.clone());
            move |Job { sources, successors, rows }: &mut Job| {
                successors.clear();
                rows.clear();
                for source in sources.chunks(width) {
                    let row = expand(source, successors);
                    let is_last = row.as_ref().is_err_and(|halt| stops_at_fault || !matches!(halt, Halt::Failed(_)));
                    rows.push((successors.labels.len(), row));
                    if is_last {
                        break;
                    }
                }
            }
        };
        budget.pipeline(self, prepare, worker, |this, job| {
            let (before, outcome) = (this.closed().state_count(), this.take_in(job, budget));
            if outcome.is_err() || this.has_stopped() {
                ahead.cancel();
            } else if before >> 16 != this.closed().state_count() >> 16 {
                progress(this.closed().state_count());
            }
            outcome
        })?;
        while self.has_stopped() && !self.is_complete() {
            self.builder.close_state(false)?;
        }
        Ok(())
    }

    fn has_stopped(&self) -> bool {
        self.stops_at_fault && !self.failures.is_empty()
    }

    fn take_in(&mut self, Job { successors, rows, .. }: &mut Job, budget: &Budget) -> Result<(), Halt> {
        if self.has_stopped() {
            return Ok(());
        }
        // A step that could not be finished may have left part of its target.
        let targets = &successors.targets[..successors.labels.len() * self.states.width()];
        self.states.intern_within(targets, &mut self.numbers, budget)?;
        for (step, (position, label)) in successors.unlisted.iter().enumerate() {
            budget.check_at(step)?;
            successors.labels[*position] = self.events.intern(label);
        }
        let mut start = 0;
        for (end, row) in rows.drain(..) {
            let steps = std::mem::replace(&mut start, end)..end;
            if steps.len() > LONG_ROW {
                make_room(steps.len() * size_of::<Edge>());
                budget.check()?;
            }
            steps.for_each(|step| self.builder.push(successors.labels[step], self.numbers[step]));
            let is_final = match row {
                Err(Halt::Failed(failure)) => {
                    self.failures.insert(self.closed().state_count() as u32, *failure);
                    false
                }
                row => row?,
            };
            self.builder.close_state(is_final)?;
        }
        Ok(())
    }

    /// Takes the graph out, once it is complete.
    pub fn finish(&mut self, initial: Vec<u32>) -> Graph {
        std::mem::take(&mut self.builder).finish(initial)
    }
}
