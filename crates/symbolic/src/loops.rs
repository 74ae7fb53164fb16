//! The loops of a program. Every cycle has a jump backwards, and the place that it jumps to is a head.

use std::collections::{BTreeMap, BTreeSet};

use twinproof_model::program::{Instruction, Location};
use twinproof_model::{BinaryOp, Expr, ExprKind, Program, VarId};

pub(crate) struct Loop {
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
pub(crate) fn find(program: &Program, is_pause: impl Fn(Location) -> bool) -> BTreeMap<Location, Loop> {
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
