//! Bounds on a number that hold in every state, by interval arithmetic.

use num_traits::ToPrimitive;
use twinproof_model::{BinaryOp, Expr, ExprKind, Type, UnaryOp, Value};

/// The least and the greatest value. `None` is no bound, or one past 128 bits.
pub type Bounds = Option<(i128, i128)>;

pub fn lies_within(inner: Bounds, outer: &Type) -> bool {
    inner.is_some_and(|(low, high)| match (outer.scalar(), outer.scalar().bounds()) {
        (_, Some((least, greatest))) => least <= low && high <= greatest,
        (wide @ Type::Word { .. }, None) => wide.contains(&Value::int(low)) && wide.contains(&Value::int(high)),
        _ => false,
    })
}

pub fn hull(all: impl IntoIterator<Item = Bounds>) -> Bounds {
    all.into_iter().reduce(|a, b| a.zip(b).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))))?
}

/// For an array, bounds on all its numbers.
pub fn bounds(expr: &Expr) -> Bounds {
    let exact = match expr.kind() {
        _ if !expr.ty().scalar().is_number() => None,
        _ if expr.is_closed() => expr.known_value().as_ref().and_then(of_value),
        ExprKind::Cast(inner) if !inner.ty().scalar().is_number() => inner.ty().bounds(),
        ExprKind::Cast(inner) | ExprKind::Repeat(inner) | ExprKind::Index(inner, _) => bounds(inner),
        ExprKind::Array(items) => hull(items.iter().map(bounds)),
        ExprKind::If(_, then, otherwise) => hull([bounds(then), bounds(otherwise)]),
        ExprKind::Unary(op, inner) => of_unary(*op, bounds(inner)),
        // Signed words divide otherwise than integers do.
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, ..) if is_signed_word(expr.ty()) => None,
        ExprKind::Binary(op, left, right) => of_binary(*op, bounds(left), bounds(right)),
        _ => None,
    };
    if *expr.ty().scalar() == Type::Int || lies_within(exact, expr.ty()) { exact } else { expr.ty().scalar().bounds() }
}

fn is_signed_word(ty: &Type) -> bool {
    matches!(ty, Type::Word { signed: true, .. })
}

fn of_value(value: &Value) -> Bounds {
    match value {
        Value::Array(items) => hull(items.iter().map(of_value)),
        number => number.as_int().to_i128().map(|number| (number, number)),
    }
}

/// In exact arithmetic.
pub fn of_unary(op: UnaryOp, operand: Bounds) -> Bounds {
    let (low, high) = operand?;
    match op {
        UnaryOp::Not => Some((!high, !low)),
        UnaryOp::Negate => high.checked_neg().zip(low.checked_neg()),
    }
}

/// In exact arithmetic, where the operation is no fault.
pub fn of_binary(op: BinaryOp, left: Bounds, right: Bounds) -> Bounds {
    let natural = |side: Bounds| side.filter(|(low, _)| *low >= 0).map(|(_, high)| high);
    match op {
        BinaryOp::BitAnd if let Some(high) = natural(left).into_iter().chain(natural(right)).min() => {
            return Some((0, high));
        }
        BinaryOp::Remainder => {
            let below = right?.0.checked_abs()?.max(right?.1.checked_abs()?).max(1) - 1;
            return Some((0, natural(left).map_or(below, |high| high.min(below))));
        }
        BinaryOp::Divide => return Some((if natural(right).is_some() { 0 } else { -natural(left)? }, natural(left)?)),
        BinaryOp::ShiftRight => {
            let ((low, high), least) = (left?, right.map_or(0, |(least, _)| least.clamp(0, 127)));
            return Some((low.min(0) >> least, high.max(0) >> least));
        }
        _ => {}
    }
    let ((a, b), (c, d)) = (left?, right?);
    match op {
        BinaryOp::Add => a.checked_add(c).zip(b.checked_add(d)),
        BinaryOp::Subtract => a.checked_sub(d).zip(b.checked_sub(c)),
        BinaryOp::Multiply => hull([(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| x.checked_mul(y).map(|it| (it, it)))),
        BinaryOp::ShiftLeft => {
            let factor = |distance: i128| 2i128.checked_pow(distance.max(0).try_into().ok()?);
            of_binary(BinaryOp::Multiply, left, factor(c).zip(factor(d)))
        }
        BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => {
            let widest = [!a, b, !c, d, 0].into_iter().max()?;
            let ones = i128::MAX >> (widest.leading_zeros() - 1);
            Some((if a.min(c) < 0 { !ones } else { 0 }, ones))
        }
        _ => None,
    }
}
