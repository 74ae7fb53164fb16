//! The search of a sized network, level by level. No state records its parent: a path is found by expanding levels again.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use twinproof_budget::{Budget, Stop};
use twinproof_explicit::packed::Abort;
use twinproof_explicit::{Batch, Frontier, StateTable};
use twinproof_model::network::Origin;

use crate::machine::{Record, Scratch};
use crate::space::Space;
use crate::symmetry::Colouring;

/// The successors that a thread remembers fit in its cache.
const RECENT_BITS: u32 = 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    Violation,
    /// Or a number that is too large.
    Fault,
}

pub enum End {
    Complete,
    /// More states were found than the search was allowed.
    Cut,
    /// In a state of the last level. A violation goes before a fault that is no nearer.
    Found(Defect, Vec<u64>),
}

pub struct Search<'a> {
    pub space: &'a Space<'a>,
    pub budget: &'a Budget,
    frontier: Frontier,
    /// Where each level ends among the states.
    levels: Vec<usize>,
    pub record: Record,
}

#[derive(Default)]
struct Found {
    successors: Vec<u64>,
    defects: Vec<Result<(Defect, Vec<u64>), Stop>>,
    record: Record,
}

impl Batch for Found {
    fn targets(&self) -> &[u64] {
        &self.successors
    }
}

impl Space<'_> {
    /// Checks a state, and calls `emit` with its successors unless it has a defect.
    #[inline]
    pub fn examine(
        &self,
        state: &[u64],
        scratch: &mut Scratch,
        budget: &Budget,
        emit: &mut impl FnMut(&[u64]),
    ) -> Result<Option<Defect>, Stop> {
        budget.spend(self.machine.work_per_state)?;
        match self.invariant.holds(state) {
            None => Ok(Some(Defect::Fault)),
            Some(false) => Ok(Some(Defect::Violation)),
            Some(true) => match self.machine.successors(state, false, scratch, budget, &mut |next, _| emit(next)) {
                Ok(()) => Ok(None),
                Err(Abort::Fault(_)) => Ok(Some(Defect::Fault)),
                Err(Abort::Stopped(stop)) => Err(stop),
            },
        }
    }
}

impl<'a> Search<'a> {
    pub fn new(space: &'a Space<'a>, budget: &'a Budget) -> Self {
        let record = space.machine.scratch().record;
        Self { space, budget, frontier: Frontier::new(space.width()), levels: Vec::new(), record }
    }

    pub fn state_count(&self) -> usize {
        self.frontier.states.count()
    }

    pub fn into_states(self) -> StateTable {
        self.frontier.states
    }

    /// How many levels have been reached. The first holds the initial states.
    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    pub fn level(&self, level: usize) -> impl Iterator<Item = &[u64]> {
        let start = level.checked_sub(1).map_or(0, |before| self.levels[before]);
        self.frontier.states.range(start..self.levels[level]).chunks(self.space.width())
    }

    /// The steps that have been taken.
    pub fn happened(&self) -> BTreeSet<Origin> {
        self.space.machine.happened(&self.record).collect()
    }

    /// Searches until more than `most` states are known. `progress` is told the number of each level that is cleared.
    pub fn run(&mut self, most: usize, mut progress: impl FnMut(usize)) -> Result<End, Stop> {
        let (space, colouring) = (self.space, &mut Colouring::default());
        for state in &space.initial {
            self.budget.check()?;
            self.frontier.start(space.representative(state, colouring), self.budget)?;
        }
        let known = self.frontier.states.range(0..self.state_count()).first().copied().unwrap_or(0);
        let expander = |budget: Budget| {
            let (mut scratch, mut colouring) = (space.machine.scratch(), Colouring::default());
            let mut recent = vec![known; if space.width() == 1 { 1 << RECENT_BITS } else { 0 }];
            move |states: &[u64], Found { successors, defects, record }: &mut Found| {
                successors.clear();
                for state in states.chunks(space.width()) {
                    let post = &mut |next: &[u64]| match space.representative(next, &mut colouring) {
                        [only] => {
                            // Most successors were met a moment ago. Leaving those out spares the thread that numbers them.
                            let slot =
                                &mut recent[(only.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS)) as usize];
                            let is_recent = std::mem::replace(slot, *only) == *only;
                            successors.push(*only);
                            successors.truncate(successors.len() - usize::from(is_recent));
                        }
                        next => successors.extend_from_slice(next),
                    };
                    if let Some(defect) = space.examine(state, &mut scratch, &budget, post).transpose() {
                        defects.push(defect.map(|defect| (defect, state.to_vec())));
                        if defect != Ok(Defect::Fault) {
                            break;
                        }
                    }
                }
                record.clone_from(&scratch.record);
            }
        };
        while self.frontier.expanded < self.state_count() {
            let (end, mut worst) = (self.state_count(), None);
            self.levels.push(end);
            let take_in = |found: &mut Found, _, numbers: &[u32]| {
                self.record.include(&found.record);
                if most < usize::MAX && numbers.iter().any(|number| *number as usize > most) {
                    worst = Some(End::Cut);
                    return Ok::<_, Stop>(ControlFlow::Break(()));
                }
                for defect in found.defects.drain(..) {
                    let (defect, state) = defect?;
                    if defect == Defect::Violation {
                        worst = Some(End::Found(defect, state));
                        return Ok(ControlFlow::Break(()));
                    }
                    worst.get_or_insert(End::Found(defect, state));
                }
                Ok(ControlFlow::Continue(()))
            };
            self.frontier.advance(end, expander, take_in, self.budget)?;
            if let Some(end) = worst {
                return Ok(end);
            }
            progress(self.depth() - 1);
        }
        Ok(End::Complete)
    }
}
