//! Boolean circuits that share equal gates and go straight into a SAT solver, in Tseitin's encoding.

use std::ops::Not;

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use twinproof_budget::{Budget, Stop};

const WORK_PER_WIRE: u64 = 5;

/// Something to compute with truth values in: a circuit, or many concrete runs side by side.
pub trait Logic {
    type Bit: Copy + Eq + Not<Output = Self::Bit>;

    fn truth(&self) -> Self::Bit;

    /// Bits that may have any values.
    fn free(&mut self, count: usize) -> Vec<Self::Bit>;

    fn all(&mut self, bits: &[Self::Bit]) -> Self::Bit;

    fn select(&mut self, condition: Self::Bit, then: Self::Bit, otherwise: Self::Bit) -> Self::Bit;

    fn any(&mut self, bits: &[Self::Bit]) -> Self::Bit {
        !self.all(&bits.iter().map(|&bit| !bit).collect::<SmallVec<[_; 8]>>())
    }

    /// Bits of which exactly one is true, at any position that is `allowed`. The first always is.
    fn one_of(&mut self, allowed: &[Self::Bit]) -> Vec<Self::Bit> {
        let (mut bits, mut open) = (self.free(allowed.len() - 1), self.truth());
        for (bit, &allowed) in bits.iter_mut().zip(&allowed[1..]) {
            *bit = self.all(&[*bit, allowed, open]);
            open = self.all(&[open, !*bit]);
        }
        bits.insert(0, open);
        bits
    }
}

/// A wire of a [`Circuit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(Lit);

impl Not for Bit {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

struct Watch {
    budget: Budget,
    conflicts_left: u64,
}

impl Callbacks for Watch {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.conflicts_left = self.conflicts_left.saturating_sub(1);
        }
    }

    fn stop(&self) -> bool {
        self.conflicts_left == 0 || self.budget.check().is_err()
    }
}

pub struct Circuit {
    solver: Solver<Watch>,
    sparse: bool,
    truth: Bit,
    conjunctions: FxHashMap<SmallVec<[Bit; 4]>, Bit>,
    selections: FxHashMap<[Bit; 3], Bit>,
    clause: Vec<Lit>,
    solution: Vec<lbool>,
    counted: u64,
}

impl Circuit {
    pub fn new(budget: &Budget) -> Self {
        let mut solver = Solver::new(SolverOpts::default(), Watch { budget: budget.clone(), conflicts_left: u64::MAX });
        let truth = Bit(Lit::new(solver.new_var_default(), true));
        solver.add_clause_reuse(&mut vec![truth.0]);
        let (conjunctions, selections) = Default::default();
        Self {
            solver,
            sparse: false,
            truth,
            conjunctions,
            selections,
            clause: Vec::new(),
            solution: Vec::new(),
            counted: 0,
        }
    }

    /// A circuit whose solver branches on no gate, so that a free bit is true only if something forces it.
    pub fn sparse(budget: &Budget) -> Self {
        Self { sparse: true, ..Self::new(budget) }
    }

    /// A free bit. The solver tries false first, for what we look for has few tuples.
    pub fn fresh(&mut self) -> Bit {
        Bit(Lit::new(self.solver.new_var(lbool::FALSE, true), true))
    }

    fn gate(&mut self) -> Bit {
        Bit(Lit::new(self.solver.new_var(lbool::UNDEF, !self.sparse), true))
    }

    /// Demands that one of `bits` is true.
    pub fn require(&mut self, bits: impl IntoIterator<Item = Bit>) {
        self.clause.clear();
        self.clause.extend(bits.into_iter().map(|bit| bit.0));
        self.solver.add_clause_reuse(&mut self.clause);
    }

    /// Whether there is a solution in which all `assumptions` are true.
    pub fn solve(&mut self, assumptions: &[Bit]) -> Result<bool, Stop> {
        self.solve_within(assumptions, u64::MAX)?.ok_or(Stop::Capacity)
    }

    /// As [`Self::solve`], or `None` after so many conflicts. What was learnt is kept for the next call.
    pub fn solve_within(&mut self, assumptions: &[Bit], conflicts: u64) -> Result<Option<bool>, Stop> {
        self.solver.cb_mut().conflicts_left = conflicts;
        self.clause.clear();
        self.clause.extend(assumptions.iter().map(|bit| bit.0));
        let answer = self.solver.solve_limited(&self.clause);
        self.solver.cb().budget.check()?;
        if answer == lbool::TRUE {
            self.solver.get_model().clone_into(&mut self.solution);
        }
        Ok((answer != lbool::UNDEF).then_some(answer == lbool::TRUE))
    }

    /// The value of `bit` in the latest solution, which must be younger than the bit.
    pub fn value(&self, bit: Bit) -> bool {
        (self.solution[bit.0.var().idx() as usize] == lbool::TRUE) == bit.0.sign()
    }

    /// Whether `assumption` had a part in the failure that was just found.
    pub fn blames(&self, assumption: Bit) -> bool {
        self.solver.unsat_core_contains_lit(!assumption.0)
    }

    /// Counts the wires that were added since it was last asked as work.
    pub fn count_growth(&mut self) -> Result<(), Stop> {
        let size = self.size();
        self.solver.cb().budget.spend(WORK_PER_WIRE * (size - std::mem::replace(&mut self.counted, size)))
    }

    /// The number of wires.
    pub fn size(&self) -> u64 {
        self.solver.num_vars().into()
    }

    /// A measure of the time spent that is the same on every run.
    pub fn work(&self) -> u64 {
        10 * self.size() + self.solver.num_propagations()
    }
}

impl Logic for Circuit {
    type Bit = Bit;

    fn truth(&self) -> Bit {
        self.truth
    }

    fn free(&mut self, count: usize) -> Vec<Bit> {
        (0..count).map(|_| self.fresh()).collect()
    }

    fn all(&mut self, bits: &[Bit]) -> Bit {
        let mut key: SmallVec<[Bit; 4]> = bits.iter().copied().filter(|&bit| bit != self.truth).collect();
        key.sort_unstable();
        key.dedup();
        if key.contains(&!self.truth) || key.windows(2).any(|pair| pair[0] == !pair[1]) {
            return !self.truth;
        }
        if key.len() < 2 {
            return key.first().copied().unwrap_or(self.truth);
        }
        if let Some(&gate) = self.conjunctions.get(&key) {
            return gate;
        }
        let gate = self.gate();
        key.iter().for_each(|&bit| self.require([!gate, bit]));
        self.require(key.iter().map(|&bit| !bit).chain([gate]));
        self.conjunctions.insert(key, gate);
        gate
    }

    fn select(&mut self, condition: Bit, then: Bit, otherwise: Bit) -> Bit {
        let truth = self.truth;
        match (condition, then, otherwise) {
            _ if condition == truth || then == otherwise => then,
            _ if condition == !truth => otherwise,
            _ if then == truth || then == condition => self.any(&[condition, otherwise]),
            _ if then == !truth || then == !condition => self.all(&[!condition, otherwise]),
            _ if otherwise == truth || otherwise == !condition => self.any(&[!condition, then]),
            _ if otherwise == !truth || otherwise == condition => self.all(&[condition, then]),
            _ if !condition.0.sign() => self.select(!condition, otherwise, then),
            _ if !then.0.sign() => !self.select(condition, !then, !otherwise),
            key => self.selections.get(&<[Bit; 3]>::from(key)).copied().unwrap_or_else(|| {
                let gate = self.gate();
                for (case, value) in [(condition, then), (!condition, otherwise)] {
                    self.require([!case, !value, gate]);
                    self.require([!case, value, !gate]);
                }
                if then != !otherwise {
                    self.require([!then, !otherwise, gate]);
                    self.require([then, otherwise, !gate]);
                }
                self.selections.insert(key.into(), gate);
                gate
            }),
        }
    }
}
