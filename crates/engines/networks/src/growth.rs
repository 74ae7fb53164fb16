//! The search for a violation on growing sizes.
//!
//! Sizes are tried cheapest first, where the cost of one is taken from the smaller one that it grew from. A search that
//! proves far dearer is put off, so that one large size does not hold up the others. Only constant sorts and those
//! whose bounds were in the way grow, and if there is none, the network is finite by itself.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use twinproof_budget::Budget;
use twinproof_model::Halt;
use twinproof_model::network::{Claim, Mutation, Origin};

use crate::bounded::{Allowance, Answer, search};

/// A search may take so many times the states that it was expected to, and at least so many.
const PATIENCE: usize = 8;
const LEAST_ALLOWANCE: usize = 1 << 12;
/// How many of the sizes without a violation are named.
const MOST_NAMED: usize = 3;

pub struct Growth<'a> {
    claim: &'a Claim,
    /// Each with its expected cost.
    pending: BinaryHeap<Reverse<(usize, Vec<u32>)>>,
    proposed: BTreeSet<Vec<u32>>,
    /// The greatest sizes without a violation.
    cleared: Vec<Vec<u32>>,
    /// Why a size could not be searched.
    obstacle: Option<String>,
    work: usize,
    /// The steps that were taken at the sizes without a violation.
    pub happened: BTreeSet<Origin>,
}

impl<'a> Growth<'a> {
    pub fn new(claim: &'a Claim) -> Self {
        let network = &claim.network;
        let at_least = |(sort, first): (usize, u32)| {
            let made = |mutation: &Mutation| network.made_by(mutation.statements(), sort);
            network.mutations.iter().map(made).fold(first, u32::max)
        };
        let first = network.first_sizes().into_iter().enumerate().map(at_least).collect();
        Self {
            claim,
            pending: [Reverse((0, first))].into(),
            proposed: BTreeSet::new(),
            cleared: Vec::new(),
            obstacle: None,
            work: 0,
            happened: BTreeSet::new(),
        }
    }

    /// Goes on until so much work has been done in all. [`Answer::Cleared`] then holds for all sizes.
    pub fn run(&mut self, work: usize, budget: &Budget) -> Result<Answer, Halt> {
        while self.work < work {
            let Some(Reverse((cost, sizes))) = self.pending.pop() else {
                return Err(Halt::Unsupported(
                    self.obstacle.clone().expect("a size is followed by others unless it fails"),
                ));
            };
            let states = cost.saturating_mul(PATIENCE).max(LEAST_ALLOWANCE);
            match search(self.claim, &sizes, Allowance { states, progress: &|_| {} }, budget) {
                Ok(Answer::Cut) => {
                    self.work += states;
                    self.pending.push(Reverse((states, sizes)));
                }
                Ok(Answer::Cleared(coverage)) if !coverage.tight.is_empty() => {
                    let cost = coverage.states + coverage.actions + sizes.iter().sum::<u32>() as usize;
                    self.work += cost;
                    self.happened.extend(coverage.happened);
                    for sort in coverage.tight {
                        let mut larger = sizes.clone();
                        larger[sort] += 1;
                        self.pending.extend(self.proposed.insert(larger.clone()).then_some(Reverse((cost, larger))));
                    }
                    self.clear(sizes);
                }
                Err(Halt::Unsupported(reason)) => self.obstacle = Some(reason),
                answer => return answer,
            }
            self.establish(None, budget);
        }
        Ok(Answer::Cut)
    }

    fn clear(&mut self, sizes: Vec<u32>) {
        let is_within = |small: &[u32], large: &[u32]| small.iter().zip(large).all(|(small, large)| small <= large);
        if !self.cleared.iter().any(|other| is_within(&sizes, other)) {
            self.cleared.retain(|other| !is_within(other, &sizes));
            self.cleared.push(sizes);
        }
    }

    /// Records the most even of the sizes that were cleared, and why there is no proof.
    pub fn establish(&self, no_proof: Option<&str>, budget: &Budget) {
        let mut best: Vec<&Vec<u32>> = self.cleared.iter().collect();
        best.sort_by_key(|sizes| {
            Reverse(sizes.iter().map(|size| u64::from(1.max(*size))).fold(1, u64::saturating_mul))
        });
        let named: Vec<String> =
            best.iter().take(MOST_NAMED).map(|it| format!("`{}`", self.claim.network.show_sizes(it))).collect();
        let cleared =
            (!named.is_empty()).then(|| format!("there is no violation up to {}", named.join(", nor up to ")));
        let facts: Vec<String> = cleared.into_iter().chain(no_proof.map(str::to_owned)).collect();
        if !facts.is_empty() {
            budget.establish(facts.join(", and "));
        }
    }
}
