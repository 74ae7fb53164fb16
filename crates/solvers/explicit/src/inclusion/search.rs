//! The forward search, breadth first so that its counterexample is a shortest one.
//!
//! Invariant: for each word shorter than `depth`, and each left state after it, an admitted pair of that state has a
//! subset of the right states after the word, or the left state is itself among them.

use crate::{NONE, SetId, Steps, Subsets, entry};
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Halt, MAX_INDEX, Numbered, SILENT};

use super::Sides;
use super::antichain::{Antichain, Pair};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Included,
    /// A shortest word of the left automaton that the right one lacks.
    Excluded(Vec<u32>),
}

/// Every word from `state` with at most the allowance less `spent` counted letters is a word from a state of the set.
#[derive(Clone, Debug)]
pub struct Claim {
    pub state: u32,
    pub set: u32,
    pub spent: u32,
    /// The claims that cover the steps of `state`.
    pub covers: Vec<u32>,
}

/// A search that can be paused. Every call must pass the same graph.
pub struct Search {
    sides: Sides,
    subsets: Subsets,
    antichain: Antichain,
    /// The length of the words whose pairs are being admitted.
    depth: usize,
    /// The pairs of the last depth that wait to be expanded, grouped by set, as `set << 32 | pair`.
    frontier: Vec<u64>,
    /// The first pair of this depth.
    level_start: usize,
    /// Pairs of this depth that wait for those with smaller sets, which may subsume them.
    candidates: Vec<Pair>,
    candidates_sorted: bool,
    started: bool,
    steps: Vec<Pair>,
    letters: Vec<u32>,
    /// For each letter in `letters`, its position there.
    letter_positions: Vec<u32>,
    successors: Vec<SetId>,
    pending: Vec<Pair>,
    work: u64,
}

impl Search {
    pub fn new(sides: Sides) -> Self {
        Self {
            sides,
            subsets: Subsets::default(),
            antichain: Antichain::default(),
            depth: 0,
            frontier: Vec::new(),
            level_start: 0,
            candidates: Vec::new(),
            candidates_sorted: false,
            started: false,
            steps: Vec::new(),
            letters: Vec::new(),
            letter_positions: Vec::new(),
            successors: Vec::new(),
            pending: Vec::new(),
            work: 0,
        }
    }

    /// A clock that is the same on every run. A unit is about one edge or one word of a set.
    pub fn work(&self) -> u64 {
        self.work + self.subsets.work + self.antichain.work
    }

    /// No counterexample is shorter than this.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Searches until it has the answer or [`Self::work`] has reached `until`.
    pub fn run(&mut self, graph: &mut impl Steps, until: u64, budget: &Budget) -> Result<Option<Answer>, Halt> {
        if !std::mem::replace(&mut self.started, true) {
            let set = self.subsets.close(graph, &self.sides.right, budget)?;
            let start = |state: &u32| Pair { state: *state, set, spent: 0, parent: NONE, letter: SILENT };
            self.candidates.extend(self.sides.left.iter().map(start));
        }
        while self.work() < until {
            budget.check()?;
            let failing = if !self.frontier.is_empty() {
                self.expand_group(graph, budget)?
            } else if let Some(pair) = self.next_candidate() {
                self.admit(graph, pair, budget)?
            } else if self.level_start < self.antichain.pairs.len() {
                self.start_level();
                None
            } else {
                return Ok(Some(Answer::Included));
            };
            if let Some(pair) = failing {
                return Ok(Some(Answer::Excluded(self.word(pair))));
            }
        }
        Ok(None)
    }

    fn start_level(&mut self) {
        let level = (self.level_start as u64..).zip(&self.antichain.pairs[self.level_start..]);
        self.frontier.extend(level.map(|(number, pair)| u64::from(pair.set) << 32 | number));
        self.frontier.sort_unstable_by(|a, b| b.cmp(a));
        (self.level_start, self.candidates_sorted) = (self.antichain.pairs.len(), false);
        self.depth += 1;
    }

    fn next_candidate(&mut self) -> Option<Pair> {
        if !std::mem::replace(&mut self.candidates_sorted, true) {
            self.work += 4 * self.candidates.len() as u64;
            let subsets = &self.subsets;
            self.candidates.reverse();
            self.candidates.sort_by_key(|pair| std::cmp::Reverse((subsets.size(pair.set), pair.set, pair.spent)));
        }
        self.candidates.pop()
    }

    /// Takes the steps of the next pairs that share a set. Gives a pair that ends a counterexample, if it meets one.
    fn expand_group(&mut self, graph: &mut impl Steps, budget: &Budget) -> Result<Option<Pair>, Halt> {
        let set = (self.frontier[self.frontier.len() - 1] >> 32) as SetId;
        self.steps.clear();
        while let Some(next) = self.frontier.pop_if(|next| (*next >> 32) as SetId == set) {
            budget.check()?;
            self.add_steps(graph, next as u32)?;
        }
        self.resolve_steps(graph, set, budget)?;
        for index in 0..self.steps.len() {
            let pair = self.steps[index];
            if self.antichain.has_just_admitted(&pair) {
                continue;
            }
            if self.subsets.size(pair.set) > 1 {
                self.candidates.push(pair);
            } else if let Some(failing) = self.admit(graph, pair, budget)? {
                return Ok(Some(failing));
            }
        }
        Ok(None)
    }

    /// Adds to `steps` the pairs that letters lead to from an admitted one, as yet without their sets.
    #[inline]
    fn add_steps(&mut self, graph: &mut impl Steps, parent: u32) -> Result<(), Halt> {
        let from = self.antichain.pairs[parent as usize];
        let edges = graph.edges(from.state)?;
        self.work += 2 + 2 * edges.len() as u64;
        for edge in edges.iter().filter(|edge| edge.label != SILENT) {
            let spent = match &self.sides.allowance {
                Some(allowance) if !allowance.letters.contains(&edge.label) => from.spent,
                Some(allowance) if from.spent == allowance.most => continue,
                Some(_) => from.spent + 1,
                None => 0,
            };
            self.steps.push(Pair { state: edge.target, set: NONE, spent, parent, letter: edge.label });
        }
        Ok(())
    }

    /// Gives each of `steps` its set: the successor of `set` on its letter.
    fn resolve_steps(&mut self, graph: &mut impl Steps, set: SetId, budget: &Budget) -> Result<(), Halt> {
        self.letters.drain(..).for_each(|letter| self.letter_positions[letter as usize] = NONE);
        for step in &self.steps {
            let position = entry(&mut self.letter_positions, step.letter, NONE);
            if *position == NONE {
                *position = self.letters.len() as u32;
                self.letters.push(step.letter);
            }
        }
        self.subsets.successors(graph, set, &self.letters, &mut self.successors, budget)?;
        for step in &mut self.steps {
            step.set = self.successors[self.letter_positions[step.letter as usize] as usize];
        }
        Ok(())
    }

    /// Admits a pair and those that silent steps lead to, unless they are subsumed.
    #[inline]
    fn admit(&mut self, graph: &mut impl Steps, first: Pair, budget: &Budget) -> Result<Option<Pair>, Halt> {
        self.pending.push(first);
        while let Some(pair) = self.pending.pop() {
            if self.antichain.subsuming(&pair, &self.subsets).is_some() || self.subsets.contains(pair.set, pair.state) {
                continue;
            }
            if !self.subsets.is_final(pair.set) && graph.is_final(pair.state)? {
                return Ok(Some(pair));
            }
            if self.antichain.pairs.len() >= MAX_INDEX {
                return Err(Stop::Capacity.into());
            }
            self.antichain.admit(pair, &self.subsets);
            if graph.may_be_silent() {
                budget.check()?;
                let edges = graph.silent_edges(pair.state)?;
                self.work += edges.len() as u64;
                let silent = edges.iter().filter(|edge| edge.label == SILENT);
                self.pending.extend(silent.map(|edge| Pair { state: edge.target, ..pair }));
            }
        }
        Ok(None)
    }

    fn word(&self, last: Pair) -> Vec<u32> {
        let pairs = std::iter::successors(Some(last), |pair| self.antichain.pairs.get(pair.parent as usize).copied());
        let mut word: Vec<u32> = pairs.map(|pair| pair.letter).filter(|letter| *letter != SILENT).collect();
        word.reverse();
        word
    }

    /// After [`Answer::Included`]: the admitted pairs as claims that support each other, and their sets.
    pub fn claims(&mut self, graph: &mut impl Steps, budget: &Budget) -> Result<(Vec<Claim>, Vec<Vec<u32>>), Halt> {
        let (mut claims, mut sets) = (Vec::new(), Numbered::default());
        let mut first = 0;
        while let Some(&Pair { set, .. }) = self.antichain.pairs.get(first) {
            budget.check()?;
            let group = first..first + self.antichain.pairs[first..].iter().take_while(|pair| pair.set == set).count();
            self.steps.clear();
            group.clone().try_for_each(|parent| self.add_steps(graph, parent as u32))?;
            self.resolve_steps(graph, set, budget)?;
            for parent in group.clone() {
                let pair = self.antichain.pairs[parent];
                let silent = graph.silent_edges(pair.state)?.iter().filter(|edge| edge.label == SILENT);
                self.steps.extend(silent.map(|edge| Pair { state: edge.target, parent: parent as u32, ..pair }));
                claims.push(Claim {
                    state: pair.state,
                    set: sets.insert_full(set).0 as u32,
                    spent: pair.spent,
                    covers: Vec::new(),
                });
            }
            for step in self.steps.iter().filter(|step| !self.subsets.contains(step.set, step.state)) {
                claims[step.parent as usize].covers.extend(self.antichain.subsuming(step, &self.subsets));
            }
            first = group.end;
        }
        Ok((claims, sets.iter().map(|set| self.subsets.members(*set).collect()).collect()))
    }
}
