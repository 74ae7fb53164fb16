//! Numbers and conditions, in programs and in queries.

use twinproof_model::{BigInt, BinaryOp, Expr, ExprKind, Type, UnaryOp, Value};
use twinproof_source::sexp::Sexp;
use twinproof_source::{MAX_DIGITS, Span};

use super::{Place, Read};

pub(super) trait Names {
    /// A number that is no literal and no arithmetic.
    fn value(&mut self, sexp: Sexp, place: Place) -> Read<Expr>;
}

pub(super) fn test(op: BinaryOp, a: &Expr, b: &Expr, span: Span) -> Expr {
    Expr::new(ExprKind::Binary(op, a.clone(), b.clone()), Type::Bool, span)
}

pub(super) fn literal(sexp: Sexp, place: Place) -> Read<Option<Expr>> {
    let is_number = |text: &&str| text.strip_prefix('-').unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit());
    let Some(text) = sexp.atom().filter(is_number) else { return Ok(None) };
    if text.len() > MAX_DIGITS {
        return Err(place.error(sexp, format!("a number has at most {MAX_DIGITS} digits")));
    }
    Ok(text.parse().ok().map(|number: BigInt| Expr::constant(Value::Int(number), Type::Int, place.span(sexp))))
}

pub(super) fn number(sexp: Sexp, names: &mut dyn Names, place: Place) -> Read<Expr> {
    let place = place.inside(sexp)?;
    let mut binary = |op, a, b| Read::Ok(ExprKind::Binary(op, number(a, names, place)?, number(b, names, place)?));
    let kind = match sexp.form().as_ref().map(|(head, rest)| (*head, &rest[..])) {
        Some(("+", &[a, b])) => binary(BinaryOp::Add, a, b)?,
        Some(("-", &[a, b])) => binary(BinaryOp::Subtract, a, b)?,
        Some(("*", &[a, b])) => binary(BinaryOp::Multiply, a, b)?,
        Some(("-", &[a])) => ExprKind::Unary(UnaryOp::Negate, number(a, names, place)?),
        Some((op @ ("+" | "-" | "*"), _)) => return Err(place.error(sexp, format!("`{op}` takes two numbers"))),
        _ => return literal(sexp, place)?.map_or_else(|| names.value(sexp, place), Ok),
    };
    Ok(Expr::new(kind, Type::Int, place.span(sexp)))
}

pub(super) fn condition(sexp: Sexp, names: &mut dyn Names, place: Place) -> Read<Expr> {
    use BinaryOp::*;
    let (place, span) = (place.inside(sexp)?, place.span(sexp));
    if let Some(truth @ ("true" | "false")) = sexp.atom() {
        return Ok(Expr::truth(truth == "true", span));
    }
    let (head, operands) = sexp.form().unwrap_or_default();
    let operators = [("=", Equal), ("/=", NotEqual), ("<", Less), ("<=", AtMost), (">", Greater), (">=", AtLeast)];
    let mut all = |read: fn(Sexp, &mut dyn Names, Place) -> Read<Expr>| {
        operands.iter().map(|operand| read(*operand, names, place)).collect::<Read<Vec<_>>>()
    };
    let pair = |op, both: Vec<Expr>| test(op, &both[0], &both[1], span);
    Ok(match (head, operands.len()) {
        ("and", _) => Expr::join(And, &all(condition)?, span),
        ("or", _) => Expr::join(Or, &all(condition)?, span),
        ("=>", 2) => pair(Implies, all(condition)?),
        ("<=>", 2) => pair(Equal, all(condition)?),
        ("divided-by", 2) => {
            // Zero divides only itself.
            let (both, zero) = (all(number)?, Expr::constant(Value::int(0), Type::Int, span));
            let remainder = Expr::new(ExprKind::Binary(Remainder, both[0].clone(), both[1].clone()), Type::Int, span);
            let rest = ExprKind::If(test(Equal, &both[1], &zero, span), both[0].clone(), remainder);
            test(Equal, &Expr::new(rest, Type::Int, span), &zero, span)
        }
        (_, 2) if let Some((_, op)) = operators.iter().find(|(name, _)| *name == head) => pair(*op, all(number)?),
        _ => return Err(place.error(sexp, "expected a condition, such as `(<= x 3)`")),
    })
}
