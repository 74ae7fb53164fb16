//! From terms to typed expressions. Models and formulas differ only in what their names mean.

use twinproof_model::{BinaryOp, Expr};
use twinproof_source::{Diagnostic, Span};

use super::Read;
use super::operators::{self, cases, compare, condition, constant_integer, equal, unify};
use super::terms::{Form, Term};

/// One evaluation cannot be interrupted, so it must be short.
const MAX_COST: u64 = 100_000_000;

/// How deep an expression may nest with its definitions and parameters written out.
pub const MAX_EXPANDED_DEPTH: usize = 8000;

/// How a single value is tested, or without it, each value of a range from the first to the second.
pub type Test<'a, R> = &'a dyn Fn(&mut R, &Expr, Option<&Expr>) -> Read<Expr>;

pub trait Reader<'m>: Sized {
    /// The value of a name, a member, an element, or a call that is not built in.
    fn lookup(&mut self, term: &'m Term<'m>) -> Read<Expr>;

    /// A condition whose evaluation is a fault.
    fn trap(&mut self, reason: String, span: Span) -> Read<Expr>;

    /// [`Self::choice`] on what a name stands for, if that is a set.
    fn named_choice(&mut self, _: &'m Term<'m>, _: Test<Self>) -> Read<Option<Expr>> {
        Ok(None)
    }

    /// Refuses what only this reader's own tool refuses. `operands` are the values that `term` combines.
    fn check(&mut self, _term: &'m Term<'m>, _operands: &[Expr]) -> Read<()> {
        Ok(())
    }

    /// A value of which only the type counts.
    fn unevaluated(&mut self, term: &'m Term<'m>) -> Read<Expr> {
        self.value(term)
    }

    fn value(&mut self, term: &'m Term<'m>) -> Read<Expr> {
        let span = term.span;
        let read = if term.form == Form::Call("sizeof") { Self::unevaluated } else { Self::value };
        let operands = |this: &mut Self| {
            let values = term.operands.iter().map(|operand| read(this, operand)).collect::<Read<Vec<_>>>()?;
            this.check(term, &values).map(|()| values)
        };
        let value = match term.form {
            Form::Number(text) => self.check(term, &[]).and_then(|()| operators::number(text, span))?,
            Form::Truth(truth) => Expr::truth(truth, span),
            Form::Name(_) | Form::OfRun(..) | Form::Member(_) | Form::Index | Form::Call("next") => {
                self.lookup(term)?
            }
            Form::Call(name) => operators::call(name, &operands(self)?, span)?,
            Form::Bits => operands(self).and_then(|three| operators::bits(&three[0], &three[1], &three[2], span))?,
            Form::Prefix("G" | "F" | "X") | Form::Temporal => {
                let error = Diagnostic::new(span, "a temporal formula cannot stand inside a value");
                return Err(error.help("join temporal formulas by `&`, `|` or `->`"));
            }
            Form::Prefix(operator) => operators::prefix(operator, &operands(self)?[0], span)?,
            Form::Infix("in") => {
                let member = self.value(&term.operands[0])?;
                self.check(term, std::slice::from_ref(&member))?;
                self.choice(&term.operands[1], &|this, low, high| {
                    this.check(term, &[member.clone(), low.clone()])?;
                    within(&member, low, high)
                })?
            }
            Form::Set | Form::Infix("union" | "..") => {
                let error = Diagnostic::new(span, "a set is not supported here");
                return Err(error.help("a set can be assigned, or follow `in`"));
            }
            Form::Array => return Err(Diagnostic::new(span, "an array can only be the whole of a definition")),
            Form::Infix(operator) => operators::infix(operator, &operands(self)?, span)?,
            Form::Case => self.case(term, &mut Self::value)?,
        };
        affordable(value, span)
    }

    fn condition(&mut self, term: &'m Term<'m>) -> Read<Expr> {
        condition(&self.value(term)?)
    }

    /// That some value of a set passes the test. A single value is a set too.
    fn choice(&mut self, term: &'m Term<'m>, test: Test<Self>) -> Read<Expr> {
        let choice = match term.form {
            Form::Set | Form::Infix("union") => {
                let members = term.operands.iter().map(|member| self.choice(member, test)).collect::<Read<Vec<_>>>()?;
                any_member(&members, term.span)
            }
            Form::Infix("..") => {
                if let Some(end) = term.operands.iter().find(|end| !end.is_integer_literal()) {
                    let error = Diagnostic::new(end.span, "outside a type, a range must have numbers as its ends");
                    return Err(error.help("write it as in `0..7`, or compare, as in `low <= x & x <= high`"));
                }
                let (low, high) = (self.value(&term.operands[0])?, self.value(&term.operands[1])?);
                if constant_integer(&low)? > constant_integer(&high)? {
                    return Err(empty_range(term.span));
                }
                test(self, &low, Some(&high))?
            }
            Form::Case => self.case(term, &mut |this, arm| this.choice(arm, test))?,
            _ if let Some(choice) = self.named_choice(term, test)? => choice,
            _ => self.value(term).and_then(|value| test(self, &value, None))?,
        };
        affordable(choice, term.span)
    }

    fn case(&mut self, term: &'m Term<'m>, arm: &mut dyn FnMut(&mut Self, &'m Term<'m>) -> Read<Expr>) -> Read<Expr> {
        let (mut conditions, mut values) = (Vec::new(), Vec::new());
        for pair in term.operands.chunks(2) {
            conditions.push(self.condition(&pair[0])?);
            values.push(arm(self, &pair[1])?);
        }
        self.check(term, &values)?;
        let is_total =
            term.operands.chunks(2).any(|pair| matches!(pair[0].form, Form::Truth(true) | Form::Number("1")));
        if !is_total {
            conditions.push(self.trap("no condition of this `case` holds".into(), term.span)?);
            values.extend([values[0].clone(), values[0].clone()]);
            conditions.push(Expr::truth(true, term.span));
        }
        Ok(cases(&conditions, &unify(&values)?, term.span))
    }
}

/// That one member of a set passes its test. One that does must not hide the fault of a later one.
pub fn any_member(tests: &[Expr], span: Span) -> Expr {
    Expr::join(if tests.iter().any(Expr::can_fail) { BinaryOp::BitOr } else { BinaryOp::Or }, tests, span)
}

/// That a value is `low`, or with `high`, in the range.
pub fn within(value: &Expr, low: &Expr, high: Option<&Expr>) -> Read<Expr> {
    let Some(high) = high else { return equal(value, low) };
    let at_most = |a: &Expr, b: &Expr| operators::infix("<=", &[a.clone(), b.clone()], a.span());
    Ok(compare(BinaryOp::And, &at_most(low, value)?, &at_most(value, high)?))
}

pub fn empty_range(span: Span) -> Diagnostic {
    Diagnostic::new(span, "this range is empty").help("the smaller end comes first, as in `0..7`")
}

pub fn expands_too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(
        span,
        format!("with its definitions written out, this nests more than {MAX_EXPANDED_DEPTH} levels deep"),
    )
}

fn affordable(expr: Expr, span: Span) -> Read<Expr> {
    if expr.cost() > MAX_COST {
        Err(Diagnostic::new(
            span,
            format!("with its definitions written out, this has more than {MAX_COST} operations"),
        ))
    } else if expr.depth() > MAX_EXPANDED_DEPTH {
        Err(expands_too_deep(span))
    } else {
        Ok(expr)
    }
}
