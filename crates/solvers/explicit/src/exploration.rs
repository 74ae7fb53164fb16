//! The graph that a [search](Frontier) of packed states finds.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop, make_room};
use twinproof_model::{Edge, Events, Failure, Graph, GraphBuilder, Halt, Label, SILENT};

use crate::search::{Batch, Frontier};

/// More edges of one state are not added without a look at the budget.
const LONG_ROW: usize = 1 << 18;

/// The work of numbering a label.
const LABEL_WORK: u64 = 4;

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
struct Rows {
    successors: Successors,
    /// For each source, where its steps end, and whether it is final.
    ends: Vec<(usize, Result<bool, Halt>)>,
}

impl Batch for Rows {
    fn targets(&self) -> &[u64] {
        &self.successors.targets
    }
}

#[derive(Clone)]
pub struct Exploration {
    /// Its first states have their edges in the graph.
    pub frontier: Frontier,
    pub events: Events,
    /// The states whose steps end in a fault.
    pub failures: FxHashMap<u32, Failure>,
    /// Whether to leave the states after the first one that fails without edges.
    pub stops_at_fault: bool,
    builder: GraphBuilder,
}

impl Exploration {
    pub fn new(width: usize, events: Events) -> Self {
        let (failures, builder) = Default::default();
        Self { frontier: Frontier::new(width), events, failures, stops_at_fault: false, builder }
    }

    /// The states that have their edges.
    pub fn closed(&self) -> &Graph {
        self.builder.closed()
    }

    pub fn is_complete(&self) -> bool {
        self.closed().state_count() == self.frontier.states.count()
    }

    /// Numbers the initial states, which are the targets of these, and gives them.
    pub fn start(&mut self, successors: &Successors, budget: &Budget) -> Result<Vec<u32>, Halt> {
        self.frontier.start(&successors.targets, budget)?;
        Ok((0..self.frontier.states.count() as u32).collect())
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
        let Self { frontier, events, failures, stops_at_fault, builder } = self;
        let stops_at_fault = *stops_at_fault;
        let width = frontier.states.width();
        let worker = |budget| {
            let mut expand = expander(budget);
            move |sources: &[u64], Rows { successors, ends }: &mut Rows| {
                successors.clear();
                ends.clear();
                for source in sources.chunks(width) {
                    let row = expand(source, successors);
                    let is_last = row.as_ref().is_err_and(|halt| stops_at_fault || !matches!(halt, Halt::Failed(_)));
                    ends.push((successors.labels.len(), row));
                    if is_last {
                        break;
                    }
                }
            }
        };
        let take_in = |Rows { successors, ends }: &mut Rows, sources: std::ops::Range<usize>, targets: &[u32]| {
            budget.spend(targets.len() as u64)?;
            for (position, label) in &successors.unlisted {
                budget.spend(LABEL_WORK)?;
                successors.labels[*position] = events.intern(label);
            }
            let mut start = 0;
            for (source, (end, row)) in sources.clone().zip(ends.drain(..)) {
                let steps = std::mem::replace(&mut start, end)..end;
                if steps.len() > LONG_ROW {
                    make_room(steps.len() * size_of::<Edge>());
                    budget.check()?;
                }
                steps.for_each(|step| builder.push(successors.labels[step], targets[step]));
                let is_final = match row {
                    Err(Halt::Failed(failure)) => failures.insert(source as u32, *failure).is_some(),
                    row => row?,
                };
                builder.close_state(is_final)?;
            }
            if sources.start >> 16 != sources.end >> 16 {
                progress(sources.end);
            }
            Ok(if stops_at_fault && !failures.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        };
        frontier.advance(limit, worker, take_in, budget)
    }

    /// Takes the graph out. The states that were not expanded have no edges in it.
    pub fn finish(&mut self, initial: Vec<u32>) -> Result<Graph, Stop> {
        while !self.is_complete() {
            self.builder.close_state(false)?;
        }
        Ok(std::mem::take(&mut self.builder).finish(initial))
    }
}
