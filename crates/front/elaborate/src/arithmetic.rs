//! Operators on numbers, and where a word meets an integer that is no literal.
//!
//! There a reader may take the result to be exact, or to wrap in the word. The elaborator computes in the word, and
//! keeps bounds on the exact result. Both agree in the bits of the word, so the result may be stored in it. Any other use
//! needs the bounds to show that nothing has wrapped, or an `as int` to say that the exact result is meant.

use twinproof_model::{BinaryOp, Expr, ExprKind, Type, UnaryOp};
use twinproof_source::{Diagnostic, Span};

use crate::bounds::{Bounds, bounds, hull, lies_within, of_binary, of_unary};
use crate::coerce::{
    cast, common_type, converted, exact, is_literal, is_made_of_literals, is_mask, is_sealed, wrapped,
};
use crate::{Checked, Elaborator, Reported, all};

/// An expression whose use is not known yet.
#[derive(Clone)]
pub struct Operand {
    expr: Expr,
    mixture: Option<Mixture>,
    /// The same in exact arithmetic, if it is a mixture with an integer from `as int`.
    in_int: Option<Expr>,
}

/// That a word was computed from an integer that is no literal.
#[derive(Clone, Copy)]
struct Mixture {
    /// On the result in exact arithmetic.
    exact: Bounds,
    /// The place of that integer.
    integer: Span,
}

impl From<Expr> for Operand {
    fn from(expr: Expr) -> Self {
        Self { expr, mixture: None, in_int: None }
    }
}

impl Operand {
    /// As it is computed in the word. It is for a look at its type and its cost.
    pub fn peek(&self) -> &Expr {
        &self.expr
    }

    fn exact(&self) -> Bounds {
        self.mixture.map_or_else(|| bounds(&self.expr), |mixture| mixture.exact)
    }

    fn may_wrap(&self) -> bool {
        self.mixture.is_some_and(|mixture| !lies_within(mixture.exact, self.expr.ty()))
    }

    fn asks_for_int(&self) -> bool {
        self.in_int.is_some() || is_sealed(&self.expr)
    }

    /// Its one value as an `int`, unless it has two.
    fn as_int(&self) -> Option<Expr> {
        self.in_int.clone().or_else(|| (!self.may_wrap()).then(|| cast(&self.expr, &Type::Int)))
    }

    /// The integer that makes a mixture of any word that is computed from this.
    fn integer(&self) -> Option<Span> {
        let is_integer = self.expr.ty().scalar().is_integer() && !is_literal(&self.expr);
        self.mixture.map(|mixture| mixture.integer).or(is_integer.then(|| self.expr.span()))
    }

    /// What is made of this alone and has the same numbers, such as an element of it.
    pub fn rearranged(self, kind: impl FnOnce(Expr) -> ExprKind, ty: Type, span: Span) -> Self {
        Self { expr: Expr::new(kind(self.expr), ty, span), mixture: self.mixture, in_int: None }
    }

    fn computed(expr: Expr, operands: &[&Operand], exact: impl FnOnce() -> Bounds) -> Self {
        let is_word = matches!(expr.ty().scalar(), Type::Word { .. });
        let integer = operands.iter().filter(|_| is_word).find_map(|operand| operand.integer());
        Self { expr, mixture: integer.map(|integer| Mixture { exact: exact(), integer }), in_int: None }
    }
}

/// Arithmetic on ranges is exact, and may leave them.
fn result_type(operand: &Type) -> Type {
    if operand.is_integer() { Type::Int } else { operand.clone() }
}

fn is_power_of_two(expr: &Expr) -> bool {
    expr.known_value().is_some_and(|value| value.is_power_of_two())
}

impl Elaborator<'_, '_> {
    /// The value, for a use that reads all of it.
    pub fn settle(&mut self, operand: Operand) -> Checked<Expr> {
        match operand.mixture.filter(|_| operand.may_wrap()) {
            _ if let Some(exact) = operand.in_int => Ok(exact),
            Some(mixture) => Err(self.two_readings(&operand.expr, mixture.integer)),
            None => Ok(operand.expr),
        }
    }

    /// The value, for a place of this type.
    pub fn store(&mut self, operand: Operand, ty: &Type) -> Checked<Expr> {
        let expr = if operand.expr.ty() == ty { operand.expr } else { self.settle(operand)? };
        self.coerce(&expr, ty)
    }

    /// The value, for `as`.
    pub fn settle_for_cast(&mut self, operand: Operand, ty: &Type) -> Checked<Expr> {
        match (operand.expr.ty(), ty) {
            (Type::Word { bits: own, .. }, Type::Word { bits, .. }) if bits <= own => Ok(operand.expr),
            _ => self.settle(operand),
        }
    }

    /// The value, for a local that takes its type from it.
    pub fn require_own_type(&mut self, expr: &Expr) -> Checked<()> {
        if is_mask(expr) { Err(self.unclear_mask(expr.span())) } else { Ok(()) }
    }

    fn two_readings(&mut self, expr: &Expr, integer: Span) -> Reported {
        let word = expr.ty().scalar();
        let error =
            Diagnostic::new(expr.span(), format!("it is unclear whether this is exact or is computed in `{word}`"));
        let error = error.label(integer, format!("this integer meets a `{word}`, and the two can differ"));
        self.report(error.help(format!(
            "for the exact value convert the words with `as int`; to compute in the word convert the integer with `as {word}`"
        )))
    }

    fn unclear_mask(&mut self, span: Span) -> Reported {
        let error = Diagnostic::new(span, "it is unclear in which word `!` is computed");
        self.report(error.help("give it a type: `!(0 as u8)` is 255, and `(!0) as int` is -1"))
    }

    pub fn require_number(&mut self, expr: &Expr) -> Checked<()> {
        if expr.ty().is_number() {
            Ok(())
        } else {
            self.fail(expr.span(), format!("expected a number, found `{}`", expr.ty()))
        }
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Operand, span: Span) -> Checked<Operand> {
        if (op, operand.expr.ty()) != (UnaryOp::Not, &Type::Bool) {
            self.require_number(&operand.expr)?;
        }
        let expr = Expr::new(ExprKind::Unary(op, operand.expr.clone()), result_type(operand.expr.ty()), span);
        let in_int = operand.in_int.clone().map(|exact| Expr::new(ExprKind::Unary(op, exact), Type::Int, span));
        Ok(Operand { in_int, ..Operand::computed(expr, &[&operand], || of_unary(op, operand.exact())) })
    }

    pub fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Checked<Operand> {
        use BinaryOp::*;
        let takes_any = matches!(op, And | Or | Implies | Equal | NotEqual)
            || (matches!(op, BitAnd | BitOr | BitXor) && *left.expr.ty() == Type::Bool);
        if !takes_any {
            self.require_number(&left.expr).and(self.require_number(&right.expr))?;
        }
        if matches!(op, Equal | NotEqual | Less | AtMost | Greater | AtLeast) {
            let (left, right) = (self.settle(left), self.settle(right));
            let [left, right] = self.comparable(left?, right?)?;
            return Ok(Expr::new(ExprKind::Binary(op, left, right), Type::Bool, span).into());
        }
        let is_shift = matches!(op, ShiftLeft | ShiftRight);
        let [a, b] = match common_type(left.expr.ty(), right.expr.ty()) {
            _ if is_shift => [left.expr.clone(), self.settle(right.clone())?],
            Some(Type::Int | Type::Range { .. }) => [left.expr.clone(), right.expr.clone()],
            ty => {
                let ty = ty.unwrap_or_else(|| left.expr.ty().clone());
                let [a, b] = [&left, &right].map(|side| match side.expr.ty().is_integer() && !is_literal(&side.expr) {
                    true if ty.is_number() => Ok(wrapped(&side.expr, &ty)),
                    _ => self.coerce(&side.expr, &ty),
                });
                [a?, b?]
            }
        };
        let ty = result_type(a.ty());
        let distance = is_shift.then(|| b.clone());
        let expr = Expr::new(ExprKind::Binary(op, a, b), ty.clone(), span);
        let operands = [&left, &right];
        let operands = &operands[..if is_shift { 1 } else { 2 }];
        let mut result = Operand::computed(expr, operands, || of_binary(op, left.exact(), right.exact()));
        let Some(mixture) = result.mixture else { return Ok(result) };
        if operands.iter().any(|side| side.asks_for_int()) {
            let both = left.as_int().zip(distance.or_else(|| right.as_int()));
            result.in_int = both.map(|(a, b)| Expr::new(ExprKind::Binary(op, a, b), Type::Int, span));
        }

        // These three carry the high bits of their operands down into the word.
        let fit = || operands.iter().all(|side| lies_within(side.exact(), &ty));
        let is_unsigned = matches!(ty, Type::Word { signed: false, .. });
        let agrees = match op {
            ShiftRight => fit(),
            Remainder if is_unsigned && is_power_of_two(&right.expr) && lies_within(right.exact(), &ty) => true,
            Divide | Remainder => fit() && left.exact().is_some_and(|(least, _)| least >= 0),
            _ => true,
        };
        match result.in_int {
            _ if agrees => Ok(result),
            Some(exact) => Ok(exact.into()),
            None => Err(self.two_readings(&result.expr, mixture.integer)),
        }
    }

    /// Any two numbers can be compared, as the integers that they stand for. A mask is computed in the word beside it.
    fn comparable(&mut self, left: Expr, right: Expr) -> Checked<[Expr; 2]> {
        if left.ty().is_integer() && right.ty().is_integer() {
            return Ok([left, right]);
        }
        let keeps_value = |side: &Expr, ty: &Type| match is_mask(side) {
            _ if side.ty() == ty || ty.scalar().is_integer() => true,
            true => is_made_of_literals(side),
            false => lies_within(bounds(side), ty),
        };
        let shared = common_type(left.ty(), right.ty()).filter(|ty| keeps_value(&left, ty) && keeps_value(&right, ty));
        if let Some((left, right)) = shared.and_then(|ty| converted(&left, &ty).zip(converted(&right, &ty))) {
            return Ok([left, right]);
        }
        match exact(left.ty()).filter(|ty| exact(right.ty()).as_ref() == Some(ty)) {
            Some(_) if is_mask(&left) || is_mask(&right) => Err(self.unclear_mask(left.span().to(right.span()))),
            Some(ty) => Ok([cast(&left, &ty), cast(&right, &ty)]),
            None => Err(self.coerce(&right, left.ty()).expect_err("they did not meet")),
        }
    }

    /// Brings one or more alternatives to their common type, and makes one expression of them.
    pub fn unify(
        &mut self,
        alternatives: &[Operand],
        join: impl FnOnce(&mut Self, Vec<Expr>) -> Checked<Expr>,
    ) -> Checked<Operand> {
        let first = alternatives[0].expr.ty().clone();
        let ty = alternatives.iter().fold(first, |ty, it| common_type(&ty, it.expr.ty()).unwrap_or(ty));
        let exprs = all(alternatives.iter().map(|alternative| self.coerce(&alternative.expr, &ty)))?;
        let exact = || hull(alternatives.iter().map(Operand::exact));
        Ok(Operand::computed(join(self, exprs)?, &Vec::from_iter(alternatives), exact))
    }
}
