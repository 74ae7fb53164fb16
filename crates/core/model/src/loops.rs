//! The loops of a program. Every cycle has a jump backwards, and the place that it jumps to is a head.

use std::collections::{BTreeMap, BTreeSet};

use crate::program::{Instruction, Location};
use crate::{BinaryOp, Expr, ExprKind, Program, Value, VarId};

pub struct Loop {
    /// Its last place, the loops inside it included.
    pub end: Location,
    /// The places on its rounds that do not pause. If there are any, the loop is *silent*.
    pub silent: BTreeSet<Location>,
    /// What those rounds assign.
    pub assigned: BTreeSet<VarId>,
    /// The tests on which they end, and which read something that they assign.
    pub tests: Vec<Expr>,
    /// The one such round, if there is no other: its places, each with the number of the successor that it takes.
    pub only_round: Option<Vec<(Location, usize)>>,
}

/// By head.
pub fn find(program: &Program, is_pause: impl Fn(Location) -> bool) -> BTreeMap<Location, Loop> {
    let (mut ends, mut predecessors) = (BTreeMap::new(), vec![Vec::new(); program.instructions.len()]);
    for (location, instruction) in program.instructions.iter().enumerate() {
        for next in instruction.successors() {
            predecessors[next].push(location);
            ends.extend((next <= location).then_some((next, location)));
        }
    }
    // An inner loop can jump back to the outer head from its own test, which stands before its body.
    for head in ends.keys().rev().copied().collect::<Vec<_>>() {
        let end = ends.range(head..=ends[&head]).map(|(_, end)| *end).max();
        ends.extend(end.map(|end| (head, end)));
    }
    let describe = |(head, end): (Location, Location)| {
        let reach = |neighbours: &dyn Fn(Location) -> Vec<Location>| {
            let (mut found, mut pending) = (BTreeSet::new(), neighbours(head));
            while let Some(at) = pending.pop() {
                if (head..=end).contains(&at) && !is_pause(at) && found.insert(at) {
                    pending.extend(neighbours(at));
                }
            }
            if found.contains(&head) { found } else { BTreeSet::new() }
        };
        let silent = &reach(&|at| program.instructions[at].successors()) & &reach(&|at| predecessors[at].clone());
        let instructions = || silent.iter().map(|at| &program.instructions[*at]);
        let assigned: BTreeSet<VarId> = instructions().filter_map(|step| Some(step.target()?.variable)).collect();
        let tests = instructions().filter_map(|step| {
            let Instruction::Branch { condition, then, otherwise } = step else { return None };
            let changes = |expr: &Expr| {
                let mut found = false;
                expr.for_each_variable(&mut |_, variable| found |= assigned.contains(&variable));
                found
            };
            // That two changing values differ may be decided in every round, and tells nothing of how many there are.
            let is_comparison =
                matches!(condition.kind(), ExprKind::Binary(BinaryOp::NotEqual, a, b) if changes(a) && changes(b));
            (changes(condition) && !is_comparison && silent.contains(then) != silent.contains(otherwise))
                .then(|| condition.clone())
        });
        let tests = tests.collect();
        (head, Loop { end, only_round: only_round(program, &silent), silent, assigned, tests })
    };
    ends.into_iter().map(describe).collect()
}

fn only_round(program: &Program, silent: &BTreeSet<Location>) -> Option<Vec<(Location, usize)>> {
    let step = |at: &Location| {
        let successors = program.instructions[*at].successors().into_iter().enumerate();
        let staying: Vec<(usize, Location)> = successors.filter(|(_, next)| silent.contains(next)).collect();
        let [(number, next)] = staying[..] else { return None };
        (Some(&next) == silent.range(at + 1..).next().or(silent.first())).then_some((*at, number))
    };
    silent.iter().map(step).collect()
}

impl Program {
    /// The heads of the loops that may go round for ever without a pause, in rising order.
    pub fn endless_loops(&self, is_pause: impl Fn(&Instruction) -> bool) -> Vec<Location> {
        let is_running = self.running(|_| false);
        let loops = find(self, |location| is_pause(&self.instructions[location])).into_iter();
        let may_go_on = |(head, found): &(Location, Loop)| {
            is_running[*head] && !found.silent.is_empty() && !found.is_counted(self, *head)
        };
        loops.filter(may_go_on).map(|(head, _)| head).collect()
    }
}

impl Loop {
    /// Whether each silent round tests a variable against a fixed bound, and moves it towards that.
    fn is_counted(&self, program: &Program, head: Location) -> bool {
        let guards = self.silent.iter().filter_map(|at| match &program.instructions[*at] {
            Instruction::Branch { condition, otherwise, .. } if !self.silent.contains(otherwise) => {
                Some((*at, condition))
            }
            _ => None,
        });
        let mut tests = guards.flat_map(|(at, condition)| condition.conjuncts().into_iter().map(move |it| (at, it)));
        tests.any(|(guard, test)| {
            let ExprKind::Binary(op, left, right) = test.kind() else { return false };
            let (lower, upper) = match op {
                BinaryOp::Less | BinaryOp::AtMost => (left, right),
                BinaryOp::Greater | BinaryOp::AtLeast => (right, left),
                _ => return false,
            };
            let is_strict = matches!(op, BinaryOp::Less | BinaryOp::Greater);
            [(lower, upper, BinaryOp::Add), (upper, lower, BinaryOp::Subtract)].into_iter().any(
                |(counter, bound, op)| {
                    let Some(steps) = self.steps(program, counter, op, is_strict) else { return false };
                    !bound.reads_any(&Vec::from_iter(self.assigned.iter().copied()))
                    && !self.returns(program, head, &[guard])
                    && !self.returns(program, head, &steps)
                    // A word that takes two steps between two tests could pass its bound and wrap.
                    && (counter.ty().is_integer() || steps.len() == 1 && !self.returns(program, steps[0], &[guard]))
                },
            )
        })
    }

    /// The silent assignments to a variable, if all of them are `counter = counter op constant`.
    fn steps(&self, program: &Program, counter: &Expr, op: BinaryOp, is_strict: bool) -> Option<Vec<Location>> {
        let ExprKind::Variable { variable, .. } = *counter.kind() else { return None };
        let is_step = |at: Location| {
            let Instruction::Assign { value, .. } = &program.instructions[at] else { return false };
            let value = match value.kind() {
                ExprKind::Cast(exact) if counter.ty().is_integer() => exact,
                _ => value,
            };
            let ExprKind::Binary(own, old, step) = value.kind() else { return false };
            let ExprKind::Constant(Value::Int(step)) = step.kind() else { return false };
            *own == op
                && matches!(*old.kind(), ExprKind::Variable { variable: read, .. } if read == variable)
                && if counter.ty().is_integer() { *step > 0.into() } else { is_strict && *step == 1.into() }
        };
        let steps: Vec<Location> =
            self.silent.iter().copied().filter(|at| program.assigns_any(*at, &[variable])).collect();
        steps.iter().all(|at| is_step(*at)).then_some(steps)
    }

    /// Whether a silent round through a place can avoid all of these.
    fn returns(&self, program: &Program, place: Location, avoided: &[Location]) -> bool {
        let (mut seen, mut pending) = (BTreeSet::new(), program.instructions[place].successors());
        while let Some(at) = pending.pop() {
            if self.silent.contains(&at) && !avoided.contains(&at) && seen.insert(at) {
                pending.extend(program.instructions[at].successors());
            }
        }
        seen.contains(&place)
    }
}
