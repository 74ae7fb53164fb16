//! Expressions on constant tables of which only the first entries are chosen yet, in Kleene's three-valued logic.

use rustc_hash::FxHashMap;

use super::State;
use crate::eval::{binary, position};
use crate::{BinaryOp, Expr, ExprKind, UnaryOp, Value, VarId, evaluate};

/// A table, and a position in each of its columns.
pub type Entry = (VarId, Vec<usize>);

/// A value, or the number of the first entry whose choice may change that there is none.
pub type Reading = Result<Value, usize>;

pub struct Partial {
    pub state: State,
    /// The entries that are to be chosen, each with its turn.
    pub numbers: FxHashMap<Entry, usize>,
    /// How many of them are.
    pub chosen: usize,
}

impl Partial {
    /// A fault is left for the end, when all entries are chosen.
    pub fn read(&self, expr: &Expr, bound: &mut Vec<Value>) -> Reading {
        let end = self.numbers.len();
        match expr.kind() {
            ExprKind::Constant(value) => Ok(value.clone()),
            ExprKind::Bound(level) => Ok(bound[*level].clone()),
            ExprKind::Variable { .. } | ExprKind::Index(..) if is_entry(expr) => {
                let (entry, value) = self.entry(expr, bound)?;
                self.numbers.get(&entry).filter(|it| **it >= self.chosen).map_or(Ok(value.clone()), |it| Err(*it))
            }
            ExprKind::Unary(UnaryOp::Not, operand) if *expr.ty() == crate::Type::Bool => {
                self.read(operand, bound).map(|truth| Value::Bool(!truth.as_bool()))
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies), left, right) => {
                let left = self.read(left, bound).map(|it| Value::Bool(it.as_bool() != (*op == BinaryOp::Implies)));
                let right = std::iter::once_with(|| self.read(right, bound));
                junction(*op == BinaryOp::And, [left].into_iter().chain(right))
            }
            ExprKind::Binary(op, left, right) => {
                binary(*op, &self.read(left, bound)?, &self.read(right, bound)?, expr.ty()).map_err(|_| end)
            }
            ExprKind::If(condition, then, otherwise) => {
                self.read(if self.read(condition, bound)?.as_bool() { then } else { otherwise }, bound)
            }
            ExprKind::Call { function, arguments, .. } => {
                let mut arguments = arguments.iter().map(|it| self.read(it, bound)).collect::<Result<_, _>>()?;
                self.read(&function.body, &mut arguments)
            }
            ExprKind::Quantified { universal, domain, body } => {
                let instances = domain.values().into_iter().flatten().map(|value| {
                    bound.push(value);
                    let reading = self.read(body, bound);
                    bound.pop();
                    reading
                });
                junction(*universal, instances)
            }
            other => {
                let mut kind = other.clone();
                for operand in kind.operands_mut() {
                    *operand = Expr::constant(self.read(operand, bound)?, operand.ty().clone(), operand.span());
                }
                evaluate(&Expr::new(kind, expr.ty().clone(), expr.span()), &[] as &[Value]).map_err(|_| end)
            }
        }
    }

    fn entry(&self, expr: &Expr, bound: &mut Vec<Value>) -> Result<(Entry, &Value), usize> {
        match expr.kind() {
            ExprKind::Index(array, index) => {
                let (mut entry, rows) = self.entry(array, bound)?;
                let row = position(&self.read(index, bound)?, rows.as_array().len(), index);
                let row = *entry.1.push_mut(row.map_err(|_| self.numbers.len())?);
                Ok((entry, &rows.as_array()[row]))
            }
            ExprKind::Variable { variable, .. } => Ok(((*variable, Vec::new()), &self.state[*variable])),
            _ => unreachable!("it is an entry"),
        }
    }
}

fn is_entry(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Index(array, _) => is_entry(array),
        kind => matches!(kind, ExprKind::Variable { .. }),
    }
}

/// A conjunction or a disjunction.
fn junction(is_conjunction: bool, operands: impl Iterator<Item = Reading>) -> Reading {
    let mut open = None;
    for operand in operands {
        match operand {
            Ok(truth) if truth.as_bool() != is_conjunction => return Ok(truth),
            Ok(_) => {}
            Err(entry) => open = Some(entry.min(open.unwrap_or(entry))),
        }
    }
    open.map_or(Ok(Value::Bool(is_conjunction)), Err)
}
