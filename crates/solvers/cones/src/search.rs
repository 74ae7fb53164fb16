//! Propagation, decisions, and learning at the first unique implication point.

use twinproof_budget::Stop;

use super::clauses::Watch;
use super::{Assignment, Cell, Lit, NO_REASON, Solver, Value, Variable, variable};

/// The conflicts between two restarts are this times a member of Luby's sequence.
const RESTART_UNIT: u64 = 64;

/// 1, 1, 2, 1, 1, 2, 4, ... from position 1.
pub fn luby(position: u64) -> u64 {
    let power = (position + 1).next_power_of_two();
    if position + 1 == power { power / 2 } else { luby(position + 1 - power / 2) }
}

impl Solver {
    #[inline]
    pub(super) fn assign(&mut self, lit: Lit, reason: u32) {
        self.values[lit as usize] = Value::True;
        self.values[lit as usize ^ 1] = Value::False;
        self.assignments[variable(lit)] = Assignment { level: self.levels.len() as u32, reason };
        self.trail.push(lit);
    }

    pub(super) fn backtrack(&mut self, level: usize) {
        let Some(&start) = self.levels.get(level) else { return };
        for lit in self.trail.drain(start..) {
            self.values[lit as usize] = Value::Open;
            self.values[lit as usize ^ 1] = Value::Open;
            self.phases[variable(lit)] = lit & 1 == 0;
            self.order.release(variable(lit));
        }
        self.levels.truncate(level);
        self.propagated = start;
    }

    /// Gives a clause that is false. What holds at level 0 holds for all later questions, so it goes past the cone.
    pub(super) fn propagate<const IS_FOR_GOOD: bool>(&mut self) -> Option<u32> {
        let is_met = |value: Value| if IS_FOR_GOOD { value == Value::True } else { value >= Value::True };
        while let Some(falsified) = self.trail.get(self.propagated).map(|lit| lit ^ 1) {
            self.propagated += 1;
            let mut watches = std::mem::take(&mut self.clauses.watches[falsified as usize]);
            self.work += 1 + watches.len() as u64 / 4;
            let (mut at, mut conflict) = (0, None);
            while let Some(&Watch { clause, blocker }) = watches.get(at) {
                at += 1;
                if is_met(self.values[blocker as usize]) {
                    continue;
                }
                let literals = self.clauses.literals(clause);
                let other = literals[0] ^ literals[1] ^ falsified;
                watches[at - 1].blocker = other;
                if is_met(self.values[other as usize]) {
                    continue;
                }
                (literals[0], literals[1]) = (other, falsified);
                if let Some(found) = literals[2..].iter().position(|lit| self.values[*lit as usize] != Value::False) {
                    literals.swap(1, found + 2);
                    let watched = literals[1] as usize;
                    at -= 1;
                    self.clauses.watches[watched].push(watches.swap_remove(at));
                } else if self.values[other as usize] == Value::False {
                    conflict = Some(clause);
                    break;
                } else {
                    self.assign(other, clause);
                }
            }
            self.clauses.watches[falsified as usize] = watches;
            if conflict.is_some() {
                return conflict;
            }
        }
        None
    }

    pub(super) fn search(&mut self, assumptions: &[Lit], most_conflicts: u64) -> Result<Option<bool>, Stop> {
        let (mut conflicts, mut restarts, mut next_restart) = (0, 1, RESTART_UNIT);
        // The leaves before this place have their values.
        let mut decided = 0;
        let mut leaves: Vec<Variable> = Vec::new();
        while !self.is_contradictory {
            let conflict = if self.levels.is_empty() { self.propagate::<true>() } else { self.propagate::<false>() };
            if let Some(conflict) = conflict {
                self.is_contradictory = self.levels.is_empty();
                if !self.is_contradictory {
                    self.learn(conflict);
                }
                (conflicts, decided) = (conflicts + 1, 0);
                continue;
            } else if conflicts >= most_conflicts {
                return Ok(None);
            } else if conflicts >= next_restart {
                restarts += 1;
                next_restart = conflicts + RESTART_UNIT * luby(restarts);
                self.backtrack(if self.clauses.is_untidy() { 0 } else { assumptions.len() });
                self.tidy();
                self.report()?;
                decided = 0;
            }
            let decision = match assumptions.get(self.levels.len()) {
                Some(&lit) if self.values[lit as usize] == Value::False => {
                    self.blame(lit);
                    return Ok(Some(false));
                }
                Some(&lit) => lit,
                None => {
                    if leaves.is_empty() {
                        let own = self.cone.iter().filter(|it| self.definitions[**it].cell == Cell::Leaf);
                        leaves.extend(own.chain(&self.pinned_leaves));
                    }
                    let Some(variable) = self.undecided(&leaves, &mut decided) else { return Ok(Some(true)) };
                    2 * variable as Lit + Lit::from(!self.phases[variable])
                }
            };
            self.levels.push(self.trail.len());
            if self.values[decision as usize] != Value::True {
                self.assign(decision, NO_REASON);
            }
        }
        Ok(Some(false))
    }

    /// Once all leaves have values, the gates have too.
    fn undecided(&mut self, leaves: &[Variable], decided: &mut usize) -> Option<Variable> {
        while let Some(variable) = self.order.pop() {
            if self.values[2 * variable] == Value::Open {
                return Some(variable);
            }
        }
        *decided += leaves[*decided..].iter().position(|leaf| self.values[2 * leaf] == Value::Open)?;
        Some(leaves[*decided])
    }

    fn learn(&mut self, conflict: u32) {
        let (mut learnt, mut clause) = (vec![0], conflict);
        let (mut open, mut at, mut skipped) = (0, self.trail.len(), 0);
        learnt[0] = loop {
            for &lit in &self.clauses.get(clause)[skipped..] {
                let (variable, level) = (variable(lit), self.assignments[variable(lit)].level as usize);
                if level > 0 && !std::mem::replace(&mut self.seen[variable], true) {
                    self.order.bump(variable);
                    if level == self.levels.len() { open += 1 } else { learnt.push(lit) }
                }
            }
            self.work += 4;
            at = self.trail[..at].iter().rposition(|lit| self.seen[variable(*lit)]).expect("one is open");
            let lit = self.trail[at];
            self.seen[variable(lit)] = false;
            open -= 1;
            if open == 0 {
                break lit ^ 1;
            }
            (clause, skipped) = (self.assignments[variable(lit)].reason, 1);
        };
        let mut marked = learnt[1..].to_vec();
        let mut position = 0..;
        learnt.retain(|lit| position.next() == Some(0) || !self.is_implied(*lit, &mut marked, MAX_DEPTH));
        marked.iter().for_each(|lit| self.seen[variable(*lit)] = false);

        let level = |lit: &Lit| self.assignments[variable(*lit)].level;
        learnt[1..].sort_unstable_by_key(|lit| std::cmp::Reverse(level(lit)));
        let (glue, back) = (learnt.chunk_by(|a, b| level(a) == level(b)).count(), learnt.get(1).map_or(0, level));
        self.backtrack(back as usize);
        let reason = if learnt.len() > 1 { self.clauses.add(&learnt, Some(glue as u32)) } else { NO_REASON };
        self.assign(learnt[0], reason);
        self.order.decay();
    }

    /// Whether the marked literals make this one false. What is found to be so is marked too.
    fn is_implied(&mut self, lit: Lit, marked: &mut Vec<Lit>, depth: u32) -> bool {
        let reason = self.assignments[variable(lit)].reason;
        if reason == NO_REASON || depth == 0 {
            return false;
        }
        (1..self.clauses.get(reason).len()).all(|at| {
            let other = self.clauses.get(reason)[at];
            let is_known = self.seen[variable(other)] || self.assignments[variable(other)].level == 0;
            if !is_known && self.is_implied(other, marked, depth - 1) {
                self.seen[variable(other)] = true;
                marked.push(other);
            }
            is_known || self.seen[variable(other)]
        })
    }

    /// Finds the assumptions that make this one false.
    fn blame(&mut self, failed: Lit) {
        self.blamed.push(failed);
        self.seen[variable(failed)] = self.assignments[variable(failed)].level > 0;
        for &lit in self.trail[self.levels.first().copied().unwrap_or(self.trail.len())..].iter().rev() {
            match self.assignments[variable(lit)].reason {
                _ if !std::mem::take(&mut self.seen[variable(lit)]) => {}
                NO_REASON => self.blamed.push(lit),
                reason => {
                    let others = self.clauses.get(reason)[1..].iter().map(|other| variable(*other));
                    others.for_each(|other| self.seen[other] = self.assignments[other].level > 0);
                }
            }
        }
        self.blamed.sort_unstable();
    }
}

/// How far back a literal is traced to drop it from a learnt clause.
const MAX_DEPTH: u32 = 8;
