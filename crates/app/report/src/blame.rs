//! The parts of a formula that decide its value on given runs.

use std::collections::{BTreeSet, HashSet};

use twinproof_model::ltl::{Formula, Ltl, Operator};
use twinproof_model::{BinaryOp, Expr, ExprKind, Type, UnaryOp};

use crate::{Condition, Section};

pub const MOST_CONDITIONS: usize = 8;

/// A few conditions under a lead, or nothing if there are none.
pub fn sections(lead: &str, mut conditions: Vec<Condition>) -> Vec<Section> {
    conditions.truncate(MOST_CONDITIONS);
    if conditions.is_empty() {
        Vec::new()
    } else {
        vec![Section::Paragraph(lead.into()), Section::Conditions(conditions)]
    }
}

/// Operands of the connectives of a condition, with their values, that are enough to give it its own.
pub fn reasons(condition: &Expr, truth: &dyn Fn(&Expr) -> Option<bool>) -> Vec<(Expr, bool)> {
    let operands = match condition.kind() {
        ExprKind::Unary(UnaryOp::Not, operand) => vec![operand],
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies), left, right) => {
            let decides = |operand, value| truth(operand) == Some(value);
            match () {
                () if decides(left, *op == BinaryOp::Or) => vec![left],
                () if decides(right, *op != BinaryOp::And) => vec![right],
                () => vec![left, right],
            }
        }
        ExprKind::Binary(BinaryOp::Equal, left, right) if *left.ty() == Type::Bool && is_compound(left, right) => {
            vec![left, right]
        }
        _ => return Vec::from_iter(truth(condition).map(|value| (condition.clone(), value))),
    };
    operands.into_iter().flat_map(|operand| reasons(operand, truth)).collect()
}

/// Whether an equivalence says more than that two variables are equal.
fn is_compound(left: &Expr, right: &Expr) -> bool {
    [left, right].iter().any(|side| matches!(side.kind(), ExprKind::Binary(..)))
}

/// The positions and atoms whose values make a temporal formula fail. `rows` has each atom's value at each position.
pub fn atoms(ltl: &Ltl, body: Formula, rows: &[Vec<bool>], loops_to: Option<usize>) -> BTreeSet<(usize, usize)> {
    let table = ltl.truth_table(body, rows.len(), loops_to, |atom, position| rows[position][atom]);
    let holds = |formula: Formula, position: usize| table[formula.index()][position];
    let (mut found, mut seen, mut pending) = (BTreeSet::new(), HashSet::new(), vec![(body, 0)]);
    while let Some((formula, now)) = pending.pop() {
        if holds(formula, now) || !seen.insert((formula, now)) {
            continue;
        }
        let later = |formula| (now + 1 < rows.len()).then_some(now + 1).or(loops_to).map(|next| (formula, next));
        match ltl.operator(formula) {
            Operator::Truth(_) => {}
            Operator::Atom(atom, _) => _ = found.insert((now, atom)),
            Operator::And(a, b) => pending.push((if holds(a, now) { b } else { a }, now)),
            Operator::Or(a, b) => pending.extend([(a, now), (b, now)]),
            Operator::Next(a) => pending.extend(later(a)),
            Operator::Release(_, b) => pending.extend(if holds(b, now) { later(formula) } else { Some((b, now)) }),
            Operator::Until(a, b) => {
                pending.push((b, now));
                pending.extend(if holds(a, now) { later(formula) } else { Some((a, now)) });
            }
        }
    }
    found
}
