//! The search for a violation on growing sizes.
//!
//! The cost of a size is taken from the smaller one that it grew from. Two orders share the work: the cheapest size
//! first, which finds what needs many members of one sort, and the same with a price on uneven growth, which finds what
//! needs a few of each. A search that proves far dearer is put off, so that one large size does not hold up the others.
//! Only constant sorts and those whose bounds were in the way grow, and if there is none, the network is finite by itself.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use twinproof_budget::{Budget, work};
use twinproof_model::Halt;
use twinproof_model::network::{Claim, Mutation, Origin, SortId};

use crate::bounded::{Allowance, Answer, search};

/// A search may take so many times the states that it was expected to, and at least so many.
const PATIENCE: usize = 8;
const LEAST_ALLOWANCE: usize = 1 << 12;
/// How many times the work of the cheap order the even one gets.
const EVEN_SHARE: u64 = 3;
/// What it costs, in states, to give a network its sizes.
const SIZING: usize = 64;
/// How many of the sizes without a violation are named.
const MOST_NAMED: usize = 3;

pub struct Growth<'a> {
    claim: &'a Claim,
    first: Vec<u32>,
    /// Each with its expected cost.
    pending: BTreeMap<Vec<u32>, usize>,
    proposed: BTreeSet<Vec<u32>>,
    /// The greatest sizes without a violation.
    cleared: Vec<Vec<u32>>,
    /// Why a size could not be searched.
    obstacle: Option<String>,
    /// In states.
    work: usize,
    /// The work of the budget that the cheap order and the even one have had.
    spent: [u64; 2],
    /// The steps that were taken at the sizes without a violation.
    pub happened: BTreeSet<Origin>,
}

impl<'a> Growth<'a> {
    pub fn new(claim: &'a Claim) -> Self {
        let network = &claim.network;
        let at_least = |(sort, first): (usize, u32)| {
            let made = |mutation: &Mutation| network.made_by(mutation.statements(), sort);
            network.mutations.iter().map(made).fold(first, u32::max).min(claim.bound(sort).unwrap_or(u32::MAX))
        };
        let first: Vec<u32> = network.first_sizes().into_iter().enumerate().map(at_least).collect();
        Self {
            claim,
            pending: [(first.clone(), 0)].into(),
            first,
            proposed: BTreeSet::new(),
            cleared: Vec::new(),
            obstacle: None,
            work: 0,
            spent: [0; 2],
            happened: BTreeSet::new(),
        }
    }

    /// Goes on until so much work has been done in all. [`Answer::Cleared`] then holds for all sizes of the claim.
    pub fn run(&mut self, work: usize, budget: &Budget) -> Result<Answer, Halt> {
        while self.work < work {
            let is_even = self.spent[1] / EVEN_SHARE <= self.spent[0];
            let Some((sizes, cost)) = self.next(is_even) else {
                return Err(Halt::Unsupported(
                    self.obstacle.clone().expect("a size is followed by others unless it fails"),
                ));
            };
            let before = work::done();
            match self.try_sizes(sizes, cost, budget) {
                Ok(Answer::Cut) => {}
                Err(Halt::Unsupported(reason)) => self.obstacle = Some(reason),
                answer => return answer,
            }
            self.spent[usize::from(is_even)] += 1 + work::done() - before;
            self.establish(None, budget);
        }
        Ok(Answer::Cut)
    }

    fn next(&mut self, is_even: bool) -> Option<(Vec<u32>, usize)> {
        let price = |(sizes, cost): &(&Vec<u32>, &usize)| {
            // A sort that has gained n members doubles the price n² times.
            let squares = sizes.iter().zip(&self.first).map(|(size, first)| u64::from(size - first).pow(2));
            let unevenness: u64 = if is_even { squares.sum() } else { 0 };
            (u64::from(cost.checked_ilog2().unwrap_or(0)) + unevenness, **cost)
        };
        let sizes = self.pending.iter().min_by_key(price)?.0.clone();
        self.pending.remove_entry(&sizes)
    }

    /// [`Answer::Cut`] if these sizes do not settle the claim.
    fn try_sizes(&mut self, sizes: Vec<u32>, cost: usize, budget: &Budget) -> Result<Answer, Halt> {
        let (claim, before) = (self.claim, work::done());
        let can_grow = |sort: &SortId| claim.goes_beyond(&sizes, *sort);
        let is_constant = |sort: &SortId| claim.network.sorts[*sort].is_constant;
        let constant: Vec<SortId> = (0..sizes.len()).filter(is_constant).filter(can_grow).collect();
        // Without a model of their own, these sizes have only the states of smaller ones.
        if !constant.is_empty() && !claim.network.has_model_of(&sizes, budget)? {
            let spent = SIZING + (work::done() - before) as usize;
            self.work += spent;
            self.propose(&sizes, &constant, cost.saturating_add(spent));
            return Ok(Answer::Cut);
        }
        let states = cost.saturating_mul(PATIENCE).max(LEAST_ALLOWANCE);
        match search(claim, &sizes, Allowance { states, progress: &|_| {} }, budget)? {
            Answer::Cut => {
                self.work += states;
                self.pending.insert(sizes, states);
            }
            Answer::Cleared(coverage) if coverage.tight.iter().any(can_grow) => {
                let cost = coverage.states + coverage.actions + sizes.iter().sum::<u32>() as usize;
                self.work += cost;
                self.happened.extend(coverage.happened);
                self.propose(&sizes, &Vec::from_iter(coverage.tight.into_iter().filter(can_grow)), cost);
                self.clear(sizes);
            }
            answer => return Ok(answer),
        }
        Ok(Answer::Cut)
    }

    fn propose(&mut self, sizes: &[u32], sorts: &[SortId], cost: usize) {
        for sort in sorts {
            let mut larger = sizes.to_vec();
            larger[*sort] += 1;
            if self.proposed.insert(larger.clone()) {
                self.pending.insert(larger, cost);
            } else if let Some(expected) = self.pending.get_mut(&larger) {
                // It has the states of every size below it.
                *expected = cost.max(*expected);
            }
        }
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
