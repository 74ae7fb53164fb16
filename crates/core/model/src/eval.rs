//! The meaning of expressions, in exact arithmetic.

use num_bigint::BigInt;
use num_traits::{Euclid, Signed, ToPrimitive, Zero};

use crate::expr::MAX_SHIFT;
use crate::{BinaryOp, Expr, ExprKind, Fault, FaultKind, Type, UnaryOp, Value, VarId};

/// Squaring doubles the size of a number, so a few operations could fill the memory.
pub const MAX_PRODUCT_BITS: u64 = 1 << 20;

/// A state that expressions can read. Type checking sees to it that each part is only asked what it has.
pub trait Valuation {
    fn variable(&self, part: usize, variable: VarId) -> Value;
    /// The state that an automaton is in.
    fn node(&self, part: usize) -> u32;
    fn is_final(&self, part: usize) -> bool;
    /// See [`ExprKind::Ended`]. It is asked only of compositions.
    fn has_ended(&self, _part: usize) -> bool {
        false
    }
}

/// The variables of a program, for its own statements. An empty slice serves closed expressions.
impl Valuation for [Value] {
    fn variable(&self, _: usize, variable: VarId) -> Value {
        self[variable].clone()
    }

    fn node(&self, _: usize) -> u32 {
        unreachable!("a program has no named states")
    }

    fn is_final(&self, _: usize) -> bool {
        unreachable!("a program cannot ask whether it is final")
    }
}

pub fn evaluate<V: Valuation + ?Sized>(expr: &Expr, state: &V) -> Result<Value, Fault> {
    Frame { state, first_part: 0, bound: Vec::new() }.value(expr)
}

struct Frame<'a, V: ?Sized> {
    state: &'a V,
    first_part: usize,
    bound: Vec<Value>,
}

impl<V: Valuation + ?Sized> Frame<'_, V> {
    fn value(&mut self, expr: &Expr) -> Result<Value, Fault> {
        let here = |kind| Fault { kind, span: expr.span() };
        Ok(match expr.kind() {
            ExprKind::Constant(value) => value.clone(),
            ExprKind::Variable { part, variable } => self.state.variable(self.first_part + part, *variable),
            ExprKind::Among { part, states } => Value::Bool(states[self.state.node(self.first_part + part) as usize]),
            ExprKind::Final { part } => Value::Bool(self.state.is_final(self.first_part + part)),
            ExprKind::Ended { part } => Value::Bool(self.state.has_ended(self.first_part + part)),
            ExprKind::Bound(level) => self.bound[*level].clone(),
            ExprKind::Fail(reason) => return Err(here(FaultKind::Stated(reason.to_string()))),
            ExprKind::Unary(op, operand) => match (op, self.value(operand)?) {
                (_, Value::Bool(truth)) => Value::Bool(!truth),
                (UnaryOp::Not, number) => Value::Int(expr.ty().wrap(!number.as_int())),
                (UnaryOp::Negate, number) => Value::Int(expr.ty().wrap(-number.as_int())),
            },
            ExprKind::Binary(op, left, right) => match (op, self.value(left)?) {
                (BinaryOp::And, Value::Bool(false)) => Value::Bool(false),
                (BinaryOp::Or, Value::Bool(true)) | (BinaryOp::Implies, Value::Bool(false)) => Value::Bool(true),
                (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies, _) => self.value(right)?,
                (_, left) => binary(*op, &left, &self.value(right)?, expr.ty()).map_err(here)?,
            },
            ExprKind::If(condition, then, otherwise) => {
                let branch = if self.value(condition)?.as_bool() { then } else { otherwise };
                self.value(branch)?
            }
            ExprKind::Index(array, index) => {
                let items = self.value(array)?;
                items.as_array()[position(&self.value(index)?, items.as_array().len(), index)?].clone()
            }
            ExprKind::Array(items) => Value::array(self.values(items)?),
            ExprKind::Repeat(item) => {
                let Type::Array(_, length) = expr.ty() else { unreachable!("a repetition is an array") };
                Value::array(vec![self.value(item)?; *length])
            }
            ExprKind::Cast(operand) => cast(self.value(operand)?, expr.ty()).map_err(here)?,
            ExprKind::Call { part, function, arguments } => {
                let bound = self.values(arguments)?;
                Frame { state: self.state, first_part: self.first_part + part, bound }.value(&function.body)?
            }
            ExprKind::Quantified { universal, domain, body } => {
                for value in domain.values().expect("quantifiers range over small types") {
                    self.bound.push(value);
                    let truth = self.value(body)?.as_bool();
                    self.bound.pop();
                    if truth != *universal {
                        return Ok(Value::Bool(truth));
                    }
                }
                Value::Bool(*universal)
            }
        })
    }

    fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, Fault> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }
}

/// Checks the value of the expression `index` against the length of an array.
pub(crate) fn position(value: &Value, length: usize, index: &Expr) -> Result<usize, Fault> {
    let outside = || Fault { kind: FaultKind::Index { index: value.as_int().clone(), length }, span: index.span() };
    value.as_int().to_usize().filter(|position| *position < length).ok_or_else(outside)
}

pub(crate) fn binary(op: BinaryOp, left: &Value, right: &Value, ty: &Type) -> Result<Value, FaultKind> {
    Ok(Value::Bool(match (op, left) {
        (BinaryOp::Equal, _) => left == right,
        (BinaryOp::NotEqual, _) | (BinaryOp::BitXor, Value::Bool(_)) => left != right,
        (BinaryOp::Less, _) => left < right,
        (BinaryOp::AtMost, _) => left <= right,
        (BinaryOp::Greater, _) => left > right,
        (BinaryOp::AtLeast, _) => left >= right,
        (BinaryOp::BitAnd, Value::Bool(truth)) => *truth && right.as_bool(),
        (BinaryOp::BitOr, Value::Bool(truth)) => *truth || right.as_bool(),
        _ => return Ok(Value::Int(ty.wrap(arithmetic(op, left.as_int(), right.as_int(), ty)?))),
    }))
}

fn arithmetic(op: BinaryOp, a: &BigInt, b: &BigInt, ty: &Type) -> Result<BigInt, FaultKind> {
    let distance = b.to_u32().unwrap_or(u32::MAX);
    Ok(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply if a.bits() + b.bits() > MAX_PRODUCT_BITS => {
            return Err(FaultKind::Stated(format!("the factors of a product have more than {MAX_PRODUCT_BITS} bits")));
        }
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide | BinaryOp::Remainder if b.is_zero() => return Err(FaultKind::DivisionByZero),
        BinaryOp::Divide if ty.is_integer() => a.div_euclid(b),
        BinaryOp::Divide => a / b,
        BinaryOp::Remainder if ty.is_integer() => a.rem_euclid(b),
        BinaryOp::Remainder => a % b,
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight if b.is_negative() => return Err(FaultKind::Shift(b.clone())),
        BinaryOp::ShiftLeft if ty.is_integer() && distance > MAX_SHIFT => return Err(FaultKind::Shift(b.clone())),
        BinaryOp::ShiftLeft => a << distance.min(if let Type::Word { bits, .. } = ty { *bits } else { MAX_SHIFT }),
        BinaryOp::ShiftRight => a >> distance,
        _ => unreachable!("{op:?} is not arithmetic"),
    })
}

fn cast(value: Value, ty: &Type) -> Result<Value, FaultKind> {
    let number = match (value, ty) {
        (Value::Array(items), Type::Array(element, _)) => {
            return items.iter().map(|item| cast(item.clone(), element)).collect::<Result<_, _>>().map(Value::array);
        }
        (truth, Type::Bool) => return Ok(truth),
        (Value::Bool(truth), _) => BigInt::from(u8::from(truth)),
        (number, _) => number.as_int().clone(),
    };
    let result = Value::Int(ty.wrap(number));
    if ty.contains(&result) {
        Ok(result)
    } else {
        Err(FaultKind::Range { value: result.as_int().clone(), ty: ty.clone() })
    }
}
