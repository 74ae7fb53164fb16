//! Systems that are given by constraints on a step, as NuSMV's are.
//!
//! Each is also a program, which tries all values and assumes the constraints, so every engine can run it. Engines
//! that can do better with the constraints find them in [`SystemKind::Machine`].

use std::collections::BTreeSet;
use std::sync::Arc;

use twinproof_source::Span;

use crate::program::{Instruction, Target, Variable};
use crate::{Expr, ExprKind, Function, Numbered, Program, SystemKind, VarId};

/// With `n` variables, variable `n + v` is `v` after the step.
#[derive(Debug, Default)]
pub struct Machine {
    pub initial: Vec<Constraint>,
    pub steps: Vec<Constraint>,
    /// Trace formulas range over the runs on which each of these holds again and again.
    pub fairness: Vec<Expr>,
    /// These belong to the step that leaves a state. A state is stuck only if it is for all their values.
    pub inputs: Vec<VarId>,
    /// Named expressions over a state, for properties to use.
    pub definitions: Vec<Arc<Function>>,
    /// The circuit that it was made from.
    pub circuit: Option<Arc<crate::circuit::Circuit>>,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub condition: Expr,
    /// It only says which values this variable gets, and allows some. Such constraints form no cycle.
    pub sets: Option<VarId>,
}

impl Machine {
    /// It runs as a program that observes each state, and takes each step silently.
    pub fn into_system(self, mut variables: Vec<Variable>, span: Span) -> SystemKind {
        let count = variables.len();
        variables.extend_from_within(..);
        for later in &mut variables[count..] {
            (later.name, later.is_local) = (format!("next({})", later.name), true);
        }
        let target = |variable: VarId| Target { variable, indices: Vec::new(), ty: variables[variable].ty.clone() };
        let solve = |code: &mut Vec<(Instruction, Span)>, constraints: &[Constraint], first: VarId| {
            // Each constraint comes as soon as all that it reads has a value. Those that give the values come first, or
            // the others would meet values that no run has, and their faults.
            let (order, mut ready) = (in_order_of_need(constraints, first, count), vec![Vec::new(); count + 1]);
            let (setting, others): (Vec<_>, Vec<_>) = constraints.iter().partition(|it| it.sets.is_some());
            for Constraint { condition, .. } in setting.into_iter().chain(others) {
                let mut needs = 0;
                condition.for_each_variable(&mut |_, read| {
                    needs = needs
                        .max(read.checked_sub(first).and_then(|id| order.get_index_of(&id)).map_or(0, |at| at + 1));
                });
                ready[needs].push(condition.clone());
            }
            for (chosen, conditions) in ready.into_iter().enumerate() {
                if let Some(variable) = chosen.checked_sub(1).map(|last| first + order[last]) {
                    let havoc = Instruction::Havoc { target: target(variable), next: code.len() + 1 };
                    code.push((havoc, variables[variable].span));
                }
                for condition in conditions {
                    let span = condition.span();
                    code.push((Instruction::Assume { condition, next: code.len() + 1 }, span));
                }
            }
        };
        let mut code = Vec::new();
        solve(&mut code, &self.initial, 0);
        let top = code.len() + 1;
        code.extend([(Instruction::Start { next: top }, span), (Instruction::Observe { next: top + 1 }, span)]);
        solve(&mut code, &self.steps, count);
        for (id, Variable { ty, span, .. }) in variables[..count].iter().enumerate() {
            let value = Expr::new(ExprKind::Variable { part: 0, variable: count + id }, ty.clone(), *span);
            code.push((Instruction::Assign { target: target(id), value, next: code.len() + 1 }, *span));
        }
        code.push((Instruction::Emit { event: None, values: Vec::new(), next: top }, span));
        SystemKind::Machine(Program::new(variables, Vec::new(), code).into(), self.into())
    }
}

/// The variables, each after those that its value is computed from, and without those that depend on a cycle. In the
/// constraints they are numbered from `first`.
pub fn in_order_of_need(constraints: &[Constraint], first: VarId, count: usize) -> Numbered<VarId> {
    let (mut needs, mut users) = (vec![0usize; count], vec![Vec::new(); count]);
    for (condition, id) in constraints.iter().filter_map(|it| Some((&it.condition, it.sets?))) {
        let mut read = Numbered::default();
        condition.for_each_variable(&mut |_, variable| read.extend(variable.checked_sub(first)));
        read.swap_remove(&id);
        needs[id] += read.len();
        read.into_iter().for_each(|other| users[other].push(id));
    }
    let (mut ready, mut order) = (BTreeSet::from_iter((0..count).filter(|id| needs[*id] == 0)), Numbered::default());
    while let Some(id) = ready.pop_first() {
        order.insert(id);
        for &user in &users[id] {
            needs[user] -= 1;
            ready.extend((needs[user] == 0).then_some(user));
        }
    }
    order
}
