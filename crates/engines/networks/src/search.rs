//! Breadth-first search on all cores, whose result does not depend on their number.
//!
//! The states are split by a hash into shards. A batch of the frontier is first expanded in parallel, with the
//! successors sorted by shard, and then each shard takes in its own, in the order of the frontier. So there is no lock,
//! and one shard at a time is in the cache. No state records its parent: a path is found by expanding levels again.

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use twinproof_budget::threads::STACK_BYTES;
use twinproof_budget::{Budget, Stop};
use twinproof_model::network::Origin;

use crate::compile::{Abort, Scratch};
use crate::shard::{SHARD_BITS, Shard};
use crate::space::Space;
use crate::symmetry::Colouring;

/// About how many words the successors of one batch take.
const BATCH_WORDS: usize = 1 << 18;
/// A batch of fewer states is not worth waking other threads for.
const PARALLEL_FROM: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    Violation,
    /// Or a number past 64 bits.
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
    shards: Vec<Shard>,
    /// Stretches of shards, level after level.
    stretches: Vec<(usize, Range<usize>)>,
    /// Where each level starts in `stretches`.
    levels: Vec<usize>,
    /// For each shard, how many of its states belong to a level.
    levelled: Vec<usize>,
    workers: Vec<Worker>,
    pool: Option<ThreadPool>,
}

struct Worker {
    scratch: Scratch,
    colouring: Colouring,
    /// For each shard, the successors that it has yet to take in, end to end.
    outboxes: Vec<Vec<u64>>,
    found: Option<(Defect, Vec<u64>)>,
}

#[inline]
fn shard_of(state: &[u64]) -> usize {
    (twinproof_explicit::mix(state) >> (u64::BITS - SHARD_BITS)) as usize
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
        budget.check()?;
        match self
            .invariant
            .holds(state)
            .map(|holds| holds.then(|| self.machine.successors(state, false, scratch, budget, emit)))
        {
            Some(Some(Ok(()))) => Ok(None),
            Some(None) => Ok(Some(Defect::Violation)),
            None | Some(Some(Err(Abort::Fault))) => Ok(Some(Defect::Fault)),
            Some(Some(Err(Abort::Stopped(stop)))) => Err(stop),
        }
    }
}

impl Worker {
    fn new(space: &Space) -> Self {
        let outboxes = vec![Vec::new(); 1 << SHARD_BITS];
        Self { scratch: space.machine.scratch(), colouring: Colouring::default(), outboxes, found: None }
    }

    fn expand(&mut self, space: &Space, states: &[u64], budget: &Budget) -> Result<(), Stop> {
        let Self { scratch, colouring, outboxes, found } = self;
        for state in states.chunks(space.width()) {
            let post = &mut |next: &[u64]| match space.representative(next, colouring) {
                next @ [only] => outboxes[shard_of(next)].push(*only),
                next => outboxes[shard_of(next)].extend_from_slice(next),
            };
            match space.examine(state, scratch, budget, post)? {
                Some(Defect::Violation) => {
                    *found = Some((Defect::Violation, state.to_vec()));
                    return Ok(());
                }
                Some(Defect::Fault) => _ = found.get_or_insert_with(|| (Defect::Fault, state.to_vec())),
                None => {}
            }
        }
        Ok(())
    }
}

impl<'a> Search<'a> {
    pub fn new(space: &'a Space<'a>, budget: &'a Budget) -> Self {
        Self {
            space,
            budget,
            shards: (0..1 << SHARD_BITS).map(|_| Shard::new(space.width())).collect(),
            stretches: Vec::new(),
            levels: Vec::new(),
            levelled: vec![0; 1 << SHARD_BITS],
            workers: vec![Worker::new(space)],
            pool: None,
        }
    }

    pub fn state_count(&self) -> usize {
        self.shards.iter().map(Shard::count).sum()
    }

    pub fn into_shards(self) -> Vec<Shard> {
        self.shards
    }

    /// How many levels have been reached. The first holds the initial states.
    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    pub fn level(&self, level: usize) -> impl Iterator<Item = &[u64]> {
        let stretches =
            &self.stretches[self.levels[level]..self.levels.get(level + 1).copied().unwrap_or(self.stretches.len())];
        stretches
            .iter()
            .flat_map(|(shard, numbers)| self.shards[*shard].states(numbers.clone()).chunks(self.space.width()))
    }

    /// Whether the bound on a sort has kept a mutation from starting.
    pub fn lacked_room(&self, sort: usize) -> bool {
        self.workers.iter().any(|worker| worker.scratch.lacks_room[sort])
    }

    /// The steps that have been taken.
    pub fn happened(&self) -> BTreeSet<Origin> {
        self.workers.iter().flat_map(|worker| self.space.machine.happened(&worker.scratch)).collect()
    }

    /// Searches until about `most` states are known, on all threads but `spared`. `progress` is told the number of each level that is cleared.
    pub fn run(&mut self, most: usize, spared: usize, mut progress: impl FnMut(usize)) -> Result<End, Stop> {
        for state in &self.space.initial {
            self.budget.check()?;
            let state = self.space.representative(state, &mut self.workers[0].colouring);
            self.shards[shard_of(state)].take_in(state)?;
        }
        let (width, mut frontier, mut batch) = (self.space.width(), Vec::new(), 16);
        while self.open_level() {
            frontier.clear();
            self.level(self.depth() - 1).for_each(|state| frontier.extend(state.iter().copied()));
            let (mut rest, mut fault) = (&frontier[..], None);
            while let Some(states) = rest.split_off(..rest.len().min(batch * width)).filter(|it| !it.is_empty()) {
                let words = self.step(states, self.budget.threads().saturating_sub(spared))?;
                batch = (states.len() / width * BATCH_WORDS / words.max(1)).clamp(1, BATCH_WORDS.min(4 * batch));
                for (defect, state) in self.workers.iter_mut().filter_map(|worker| worker.found.take()) {
                    match defect {
                        Defect::Violation => return Ok(End::Found(defect, state)),
                        Defect::Fault => _ = fault.get_or_insert(state),
                    }
                }
                if fault.is_none() && self.state_count() > most {
                    return Ok(End::Cut);
                }
            }
            if let Some(state) = fault {
                return Ok(End::Found(Defect::Fault, state));
            }
            progress(self.depth() - 1);
        }
        Ok(End::Complete)
    }

    /// Makes a level of the states that are in none yet, if there are any.
    fn open_level(&mut self) -> bool {
        let start = self.stretches.len();
        for (shard, (states, levelled)) in self.shards.iter().zip(&mut self.levelled).enumerate() {
            let numbers = std::mem::replace(levelled, states.count())..*levelled;
            self.stretches.extend((!numbers.is_empty()).then_some((shard, numbers)));
        }
        self.levels.extend((start < self.stretches.len()).then_some(start));
        start < self.stretches.len()
    }

    /// Expands a batch and takes in its successors. Gives the words that those took.
    fn step(&mut self, states: &[u64], threads: usize) -> Result<usize, Stop> {
        let (space, budget, width) = (self.space, self.budget, self.space.width());
        let is_parallel = threads > 1 && states.len() >= PARALLEL_FROM * width;
        let Self { shards, workers, pool, .. } = self;
        let take_in = |workers: &[Worker], (number, shard): (usize, &mut Shard)| {
            workers.iter().try_for_each(|worker| shard.take_in(&worker.outboxes[number]))
        };
        if is_parallel {
            let start = || ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
            workers.resize_with(workers.len().max(4 * threads), || Worker::new(space));
            pool.take_if(|pool| pool.current_num_threads() != threads);
            pool.get_or_insert_with(|| start().expect("threads can be started")).install(|| {
                let shares = states.par_chunks((states.len() / width).div_ceil(workers.len()) * width);
                workers
                    .par_iter_mut()
                    .zip(shares)
                    .try_for_each(|(worker, share)| worker.expand(space, share, budget))?;
                shards.par_iter_mut().enumerate().try_for_each(|shard| take_in(workers, shard))
            })?;
        } else {
            workers[0].expand(space, states, budget)?;
            shards.iter_mut().enumerate().try_for_each(|shard| take_in(&workers[..1], shard))?;
        }
        let used = if is_parallel { &mut workers[..] } else { &mut workers[..1] };
        Ok(used.iter_mut().flat_map(|worker| &mut worker.outboxes).map(|outbox| outbox.drain(..).len()).sum())
    }
}
