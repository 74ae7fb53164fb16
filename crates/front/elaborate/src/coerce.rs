//! The conversions that need no `as`. A value fits, or the run has a fault. Only a pattern of bits, which is made with
//! `!` or with a shift by a variable, is computed anew in the word that is wanted.

use std::sync::Arc;

use twinproof_model::{BinaryOp, Expr, ExprKind, Type, UnaryOp, Value};
use twinproof_source::Diagnostic;

use crate::bounds::{bounds, lies_within};
use crate::{Checked, Elaborator};

pub fn cast(expr: &Expr, ty: &Type) -> Expr {
    if expr.ty() == ty { expr.clone() } else { Expr::new(ExprKind::Cast(expr.clone()), ty.clone(), expr.span()) }
}

/// An `int` that is no literal and no mask any more, as after `as int`.
pub fn sealed(expr: &Expr) -> Expr {
    let is_open = *expr.ty() == Type::Int && !matches!(expr.kind(), ExprKind::Cast(_) | ExprKind::Variable { .. });
    if is_open { Expr::new(ExprKind::Cast(expr.clone()), Type::Int, expr.span()) } else { expr.clone() }
}

/// Whether an integer is arithmetic on the result of an `as int`.
pub fn is_sealed(expr: &Expr) -> bool {
    *expr.ty() == Type::Int
        && match expr.kind() {
            // A constant of type `int` looks the same, and says less.
            ExprKind::Cast(inner) => !inner.is_closed(),
            ExprKind::Unary(..) | ExprKind::Binary(..) => digits(expr).into_iter().any(is_sealed),
            _ => false,
        }
}

/// The operands that give an integer its bits: no distances, conditions and indices.
fn digits(expr: &Expr) -> Vec<&Expr> {
    match expr.kind() {
        ExprKind::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, bits, _) | ExprKind::Index(bits, _) => vec![bits],
        ExprKind::If(_, then, otherwise) => vec![then, otherwise],
        kind @ (ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Array(_) | ExprKind::Repeat(_)) => {
            kind.operands()
        }
        _ => Vec::new(),
    }
}

/// Whether all the digits of an integer come from literals, so that nothing gives it a type.
pub fn is_made_of_literals(expr: &Expr) -> bool {
    let operands = digits(expr);
    let is_leaf = operands.is_empty();
    *expr.ty().scalar() == Type::Int
        && if is_leaf {
            matches!(expr.kind(), ExprKind::Constant(_))
        } else {
            operands.into_iter().all(is_made_of_literals)
        }
}

/// A number as it is written, such as `3`, `N - 1` or `!0`. It takes the type of a word beside it.
pub fn is_literal(expr: &Expr) -> bool {
    expr.is_closed() && is_made_of_literals(expr)
}

/// Whether an integer is made with `!`, so that its value depends on the word in which it is computed.
pub fn is_mask(expr: &Expr) -> bool {
    *expr.ty().scalar() == Type::Int
        && match expr.kind() {
            ExprKind::Unary(UnaryOp::Not, _) => true,
            ExprKind::Binary(BinaryOp::BitAnd, a, b) if !is_made_of_literals(expr) => is_mask(a) && is_mask(b),
            _ => digits(expr).into_iter().any(is_mask),
        }
}

/// The type of the same shape whose numbers are `int`, if it has numbers.
pub fn exact(ty: &Type) -> Option<Type> {
    match ty {
        Type::Array(element, length) => Some(Type::Array(exact(element)?.into(), *length)),
        _ => ty.is_number().then_some(Type::Int),
    }
}

/// The same operation on operands of another type, whose result is `ty`.
fn recomputed(expr: &Expr, ty: &Type, convert: impl Fn(&Expr, &Type) -> Option<Expr>) -> Option<Expr> {
    let kind = match (expr.kind(), ty) {
        (ExprKind::Unary(op, a), _) => ExprKind::Unary(*op, convert(a, ty)?),
        (ExprKind::Binary(op @ (BinaryOp::ShiftLeft | BinaryOp::ShiftRight), bits, by), _) => {
            ExprKind::Binary(*op, convert(bits, ty)?, by.clone())
        }
        (ExprKind::Binary(op, a, b), _) => ExprKind::Binary(*op, convert(a, ty)?, convert(b, ty)?),
        (ExprKind::If(test, a, b), _) => ExprKind::If(test.clone(), convert(a, ty)?, convert(b, ty)?),
        (ExprKind::Index(array, index), _) if let Type::Array(_, length) = array.ty() => {
            ExprKind::Index(convert(array, &Type::Array(ty.clone().into(), *length))?, index.clone())
        }
        (ExprKind::Array(items), Type::Array(element, _)) => {
            ExprKind::Array(items.iter().map(|item| convert(item, element)).collect::<Option<_>>()?)
        }
        (ExprKind::Repeat(item), Type::Array(element, _)) => ExprKind::Repeat(convert(item, element)?),
        _ => return None,
    };
    Some(Expr::new(kind, ty.clone(), expr.span()))
}

/// An integer in a word, with the bits that do not fit lost.
pub fn wrapped(expr: &Expr, word: &Type) -> Expr {
    let folded =
        || Some(Expr::constant(Value::Int(word.wrap(expr.known_value()?.as_int().clone())), word.clone(), expr.span()));
    converted(expr, word).or_else(folded).unwrap_or_else(|| cast(expr, word))
}

/// The expression in another type, if no `as` is needed for that.
pub fn converted(expr: &Expr, ty: &Type) -> Option<Expr> {
    let from = expr.ty();
    if from == ty {
        return Some(expr.clone());
    } else if from.is_number() && ty.is_integer() {
        return Some(cast(expr, ty));
    }
    common_type(from, ty).filter(|_| ty.scalar().is_integer() || from.scalar().is_integer())?;
    // A constant can be too large for bounds, and still fit a signal of a circuit.
    let is_member = || ty.is_number() && expr.known_value().is_some_and(|value| ty.contains(&value));
    let fits = || ty.scalar().is_integer() || lies_within(bounds(expr), ty) || is_member();
    let is_passed_down = match expr.kind() {
        _ if is_mask(expr) && is_made_of_literals(expr) => true,
        ExprKind::Array(_) | ExprKind::Repeat(_) => true,
        _ if expr.is_closed() && fits() => false,
        ExprKind::If(..) | ExprKind::Unary(UnaryOp::Not, _) => true,
        ExprKind::Binary(BinaryOp::ShiftLeft, _, by) => !by.is_closed(),
        // The bits that a word has lost would come back.
        ExprKind::Binary(BinaryOp::ShiftRight, bits, by) => !by.is_closed() && lies_within(bounds(bits), ty),
        _ => false,
    };
    let whole = || match expr.known_value().filter(|_| ty.is_number()) {
        Some(value) => Expr::constant(value, ty.clone(), expr.span()),
        None => cast(expr, ty),
    };
    is_passed_down.then(|| recomputed(expr, ty, converted)).flatten().or_else(|| fits().then(whole))
}

/// The type in which two values meet. An integer meets a word in the word.
pub fn common_type(a: &Type, b: &Type) -> Option<Type> {
    match (a, b) {
        _ if a == b => Some(a.clone()),
        _ if a.is_integer() && b.is_integer() => Some(Type::Int),
        (word @ Type::Word { .. }, other) | (other, word @ Type::Word { .. }) if other.is_integer() => {
            Some(word.clone())
        }
        (Type::Array(a, m), Type::Array(b, n)) if m == n => Some(Type::Array(Arc::new(common_type(a, b)?), *n)),
        _ => None,
    }
}

impl Elaborator<'_, '_> {
    pub fn coerce(&mut self, expr: &Expr, ty: &Type) -> Checked<Expr> {
        converted(expr, ty).ok_or_else(|| {
            let mismatch = Diagnostic::new(expr.span(), format!("expected `{ty}`, found `{}`", expr.ty()));
            self.report(match expr.known_value() {
                _ if !(ty.is_number() && expr.ty().is_number()) => mismatch,
                Some(value) if expr.ty().is_integer() => {
                    Diagnostic::new(expr.span(), format!("the value {} is outside `{ty}`", value.as_int()))
                }
                _ => mismatch.help(format!("`as {ty}` converts it, and wraps a value that does not fit")),
            })
        })
    }
}
