//! What is true of a frozen topology on which no process can step, in a form that a first-order prover can use.
//!
//! "Each process waits for another" has infinite models, such as an endless chain of ever higher candidates. So it is
//! said only of a few processes that a finite network must have: among those that are ready for a step, a last and a
//! first in each transitive relation.

use super::temporal::applied;
use super::{Network, Process, Role, Statement, Step};
use crate::{BinaryOp, Expr, ExprKind, Type, UnaryOp, VarId};

impl Network {
    /// It is true at least where no process can step, or with `movers` none of those.
    pub(super) fn is_stuck(&self, movers: Option<&[Expr]>) -> Expr {
        let mut parts = Vec::new();
        for process in &self.processes {
            for step in process.steps.iter().filter(|step| !may_refuse(&step.body)) {
                let Some(movers) = movers else {
                    parts.push(self.is_blocked(process, step));
                    continue;
                };
                let own = movers.iter().filter(|mover| mover.ty() == self.sort_type(process.sort));
                parts.extend(own.map(|mover| of(&step.guard, process.this, mover).negated()));
            }
        }
        Expr::join(BinaryOp::And, &parts, self.span)
    }

    fn is_blocked(&self, process: &Process, step: &Step) -> Expr {
        let (sort, all) = (self.sort_type(process.sort), |parts: &[Expr]| Expr::join(BinaryOp::And, parts, self.span));
        let [a, b, c] = [0, 1, 2].map(|level| Expr::new(ExprKind::Bound(level), sort.clone(), self.span));
        let some = |member: &Expr, parts: &[Expr]| {
            let body = self.is_live(member).relate(BinaryOp::And, &all(parts));
            Expr::new(ExprKind::Quantified { universal: false, domain: sort.clone(), body }, Type::Bool, self.span)
        };
        let can_step = of(&step.guard, process.this, &a);
        if !has_universal(&step.guard, true) {
            return some(&a, &[can_step]).negated();
        }
        let plain: Vec<Expr> =
            step.guard.conjuncts().into_iter().filter(|it| !has_universal(it, true)).cloned().collect();
        let is_ready = |member: &Expr| of(&all(&plain), process.this, member);
        let waits = all(&[is_ready(&a), can_step.negated()]);
        let mut parts = vec![some(&a, std::slice::from_ref(&waits))];
        for (id, table) in self.variables.iter().enumerate() {
            if table.role == Role::Relation && table.columns == [sort.clone(), sort.clone()] {
                let related = |from: &Expr, to: &Expr| self.read(id, &[from.clone(), to.clone()], self.span);
                let gap =
                    some(&a, &[some(&b, &[some(&c, &[related(&a, &b), related(&b, &c), related(&a, &c).negated()])])]);
                let ends = [[&a, &b], [&b, &a]].map(|[from, to]| {
                    let beyond = some(&b, &[is_ready(&b), related(from, to), related(to, from).negated()]);
                    some(&a, &[waits.clone(), beyond.negated()])
                });
                parts.push(gap.relate(BinaryOp::Or, &all(&ends)));
            }
        }
        some(&a, &[is_ready(&a)]).relate(BinaryOp::Implies, &all(&parts))
    }
}

/// Whether a step may be impossible although its guard holds.
fn may_refuse(body: &[Statement]) -> bool {
    body.iter().any(|it| matches!(it, Statement::Assume(_)) || it.blocks().into_iter().any(may_refuse))
}

/// A guard as it reads for one process.
fn of(guard: &Expr, this: VarId, process: &Expr) -> Expr {
    fn abstracted(expr: &Expr, this: VarId) -> Expr {
        let mut kind = match *expr.kind() {
            ExprKind::Variable { variable, .. } if variable == this => ExprKind::Bound(0),
            ExprKind::Bound(level) => ExprKind::Bound(level + 1),
            _ => expr.kind().clone(),
        };
        kind.operands_mut().into_iter().for_each(|operand| *operand = abstracted(operand, this));
        Expr::new(kind, expr.ty().clone(), expr.span())
    }
    applied(&abstracted(guard, this), std::slice::from_ref(process))
}

/// Whether a condition, or else its negation, has a quantifier that means "for all".
fn has_universal(condition: &Expr, positive: bool) -> bool {
    match condition.kind() {
        ExprKind::Quantified { universal, body, .. } => *universal == positive || has_universal(body, positive),
        ExprKind::Unary(UnaryOp::Not, operand) => has_universal(operand, !positive),
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies), left, right) => {
            has_universal(left, positive != (*op == BinaryOp::Implies)) || has_universal(right, positive)
        }
        _ => condition.contains(|kind| matches!(kind, ExprKind::Quantified { .. })),
    }
}
