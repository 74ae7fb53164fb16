//! The conversions that need no `as`. A value fits, or the run has a fault. Only `!` and shifts by a variable are
//! computed anew in the word that is wanted.

use std::sync::Arc;

use num_traits::ToPrimitive;
use twinproof_model::{BinaryOp, Expr, ExprKind, Type, UnaryOp, Value, evaluate};
use twinproof_source::Diagnostic;

use crate::{Checked, Elaborator};

pub fn cast(expr: &Expr, ty: &Type) -> Expr {
    if expr.ty() == ty { expr.clone() } else { Expr::new(ExprKind::Cast(expr.clone()), ty.clone(), expr.span()) }
}

fn known_value(expr: &Expr) -> Option<Value> {
    expr.is_closed().then(|| evaluate(expr, &[] as &[Value]).ok()).flatten()
}

/// Bounds on a number that hold in every state.
pub fn static_bounds(expr: &Expr) -> Option<(i128, i128)> {
    match expr.kind() {
        _ if expr.is_closed() => known_value(expr)?.as_int().to_i128().map(|number| (number, number)),
        _ if *expr.ty() != Type::Int => expr.ty().bounds(),
        ExprKind::Cast(operand) if operand.ty().is_number() => static_bounds(operand),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) => {
            let ((a, b), (c, d)) = (static_bounds(left)?, static_bounds(right)?);
            if *op == BinaryOp::Add {
                a.checked_add(c).zip(b.checked_add(d))
            } else {
                a.checked_sub(d).zip(b.checked_sub(c))
            }
        }
        _ => None,
    }
}

fn lies_within(inner: Option<(i128, i128)>, outer: &Type) -> bool {
    inner.zip(outer.bounds()).is_some_and(|((low, high), (least, greatest))| least <= low && high <= greatest)
}

/// Whether an integer is made with `!`, so that its bits depend on the word in which it is computed.
pub fn is_mask(expr: &Expr) -> bool {
    expr.ty().scalar().is_integer()
        && match expr.kind() {
            ExprKind::Array(items) => items.iter().any(is_mask),
            ExprKind::Repeat(item) => is_mask(item),
            ExprKind::Binary(BinaryOp::BitAnd, a, b) => is_mask(a) && is_mask(b),
            ExprKind::Unary(UnaryOp::Not, _) => true,
            ExprKind::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, bits, _) => is_mask(bits),
            ExprKind::Binary(BinaryOp::BitOr | BinaryOp::BitXor, a, b) | ExprKind::If(_, a, b) => {
                is_mask(a) || is_mask(b)
            }
            _ => false,
        }
}

/// The type of the same shape whose numbers are `int`, if it has numbers.
pub fn exact(ty: &Type) -> Option<Type> {
    match ty {
        Type::Array(element, length) => Some(Type::Array(exact(element)?.into(), *length)),
        _ => ty.is_number().then_some(Type::Int),
    }
}

/// Whether an integer has a left shift that may lose bits if it is [`converted`] to this word.
pub fn may_lose_bits(expr: &Expr, word: &Type) -> bool {
    match expr.kind() {
        _ if !expr.ty().scalar().is_integer() => false,
        ExprKind::Array(items) => items.iter().any(|item| may_lose_bits(item, word)),
        ExprKind::Repeat(item) => may_lose_bits(item, word),
        ExprKind::Binary(BinaryOp::ShiftLeft, bits, by) if !by.is_closed() && !is_mask(bits) => {
            let farthest = static_bounds(bits).zip(static_bounds(by)).and_then(|((low, high), (_, distance))| {
                let factor = 1 << distance.clamp(0, 64);
                low.checked_mul(factor).zip(high.checked_mul(factor))
            });
            !lies_within(farthest, word.scalar())
        }
        ExprKind::Binary(BinaryOp::ShiftRight, bits, _) => may_lose_bits(bits, word),
        ExprKind::If(_, then, otherwise) => may_lose_bits(then, word) || may_lose_bits(otherwise, word),
        _ => false,
    }
}

/// The expression in another type, if no `as` is needed for that.
pub fn converted(expr: &Expr, ty: &Type) -> Option<Expr> {
    let rebuilt = |kind| Some(Expr::new(kind, ty.clone(), expr.span()));
    match (expr.kind(), expr.ty(), ty) {
        (_, from, _) if from == ty => Some(expr.clone()),
        (_, from, _) if from.is_number() && ty.is_integer() => Some(cast(expr, ty)),
        (_, from, Type::Word { .. }) if from.is_integer() && lies_within(static_bounds(expr), ty) => {
            known_value(expr).map_or_else(|| Some(cast(expr, ty)), |value| rebuilt(ExprKind::Constant(value)))
        }
        (_, Type::Array(_, given), Type::Array(_, wanted)) if given != wanted => None,
        // Literals have no type of their own, so the wanted one is passed down to them.
        (ExprKind::If(condition, then, otherwise), ..) => {
            rebuilt(ExprKind::If(condition.clone(), converted(then, ty)?, converted(otherwise, ty)?))
        }
        (ExprKind::Cast(operand), from, _) if *from.scalar() == Type::Int && operand.ty().scalar().is_integer() => {
            converted(operand, ty)
        }
        (ExprKind::Array(items), _, Type::Array(element, _)) => {
            rebuilt(ExprKind::Array(items.iter().map(|item| converted(item, element)).collect::<Option<_>>()?))
        }
        (ExprKind::Repeat(item), _, Type::Array(element, _)) => rebuilt(ExprKind::Repeat(converted(item, element)?)),
        (ExprKind::Unary(UnaryOp::Not, operand), Type::Int, Type::Word { .. }) => {
            rebuilt(ExprKind::Unary(UnaryOp::Not, converted(operand, ty)?))
        }
        (
            ExprKind::Binary(op @ (BinaryOp::ShiftLeft | BinaryOp::ShiftRight), bits, by),
            Type::Int,
            Type::Word { .. },
        ) if !by.is_closed() => rebuilt(ExprKind::Binary(*op, converted(bits, ty)?, by.clone())),
        (_, from @ Type::Array(..), Type::Array(..)) if common_type(from, ty).is_some() => {
            let fits = ty.scalar().is_integer()
                || (from.scalar().is_integer() && lies_within(from.scalar().bounds(), ty.scalar()))
                || known_value(expr).is_some_and(|value| ty.contains(&value));
            fits.then(|| cast(expr, ty))
        }
        _ => None,
    }
}

/// The type in which two values meet. An integer that meets a word must fit in it.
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
            self.report(match known_value(expr) {
                _ if !(ty.is_number() && expr.ty().is_number()) => mismatch,
                Some(value) if expr.ty().is_integer() => {
                    Diagnostic::new(expr.span(), format!("the value {} is outside `{ty}`", value.as_int()))
                }
                _ => mismatch.help(format!("`as {ty}` converts it, and wraps a value that does not fit")),
            })
        })
    }

    /// Brings one or more expressions to their common type.
    pub fn unify(&mut self, exprs: &[Expr]) -> Checked<Vec<Expr>> {
        let ty = exprs.iter().fold(exprs[0].ty().clone(), |ty, expr| common_type(&ty, expr.ty()).unwrap_or(ty));
        crate::all(exprs.iter().map(|expr| self.coerce(expr, &ty)))
    }
}
