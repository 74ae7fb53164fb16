//! The atoms of a formula, cut into the conditions that a person would name one by one.

use crate::{BinaryOp, Expr, ExprKind};

/// The operands of `&&` and `||` and the conclusions of `==>`, at any depth and from the left.
pub fn conditions(atoms: &[Expr]) -> Vec<Expr> {
    let mut found = Vec::new();
    for atom in atoms {
        replace_conditions(atom, &mut |condition| found.push_mut(condition.clone()).clone());
    }
    found
}

/// The atom with something else in the place of each of its [`conditions`].
pub fn replace_conditions(atom: &Expr, replace: &mut dyn FnMut(&Expr) -> Expr) -> Expr {
    let ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies), left, right) = atom.kind() else {
        return replace(atom);
    };
    let left = if *op == BinaryOp::Implies { left.clone() } else { replace_conditions(left, replace) };
    Expr::new(ExprKind::Binary(*op, left, replace_conditions(right, replace)), atom.ty().clone(), atom.span())
}
