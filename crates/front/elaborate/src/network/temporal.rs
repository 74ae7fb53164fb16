//! The formulas of `each_topology` and `temporal`, in LTL or in CTL.

use twinproof_model::network::{Binder, Paths, Requirement, Temporal};
use twinproof_model::{BinaryOp, Expr};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Domain, ExprKind, Infix, Prefix};

use crate::items::Kind;
use crate::scope::Scope;
use crate::{Checked, Elaborator, all};

/// `<==>` and `unless` repeat their operands, so a short formula can be large.
const MAX_OPERATORS: usize = 1 << 12;

const BRANCHING: [&str; 8] = ["AX", "EX", "AF", "EF", "AG", "EG", "AU", "EU"];

pub fn is_branching_operator(name: &str) -> bool {
    BRANCHING.contains(&name)
}

type Formula = Temporal<Expr>;

/// The first operator of each logic.
#[derive(Default)]
struct Logics {
    linear: Option<Span>,
    branching: Option<Span>,
}

fn until(paths: Paths, meanwhile: Formula, goal: Formula) -> Formula {
    Temporal::Until(paths, Box::new([meanwhile, goal]))
}

fn eventually(paths: Paths, goal: Formula, span: Span) -> Formula {
    until(paths, Temporal::Now(Expr::truth(true, span)), goal)
}

/// Conditions on one state stay whole for as long as they can.
fn combine(op: Infix, left: Formula, right: Formula) -> Formula {
    let on_states = [
        (Infix::And, BinaryOp::And),
        (Infix::Or, BinaryOp::Or),
        (Infix::Implies, BinaryOp::Implies),
        (Infix::Iff, BinaryOp::Equal),
    ];
    if let (Temporal::Now(left), Temporal::Now(right), Some((_, op))) =
        (&left, &right, on_states.iter().find(|it| it.0 == op))
    {
        return Temporal::Now(left.relate(*op, right));
    }
    match op {
        Infix::And => Temporal::All(vec![left, right]),
        Infix::Or => Temporal::any([left, right]),
        Infix::Implies => Temporal::any([left.negated(), right]),
        Infix::Iff => Temporal::All(vec![
            combine(Infix::Implies, left.clone(), right.clone()),
            combine(Infix::Implies, right, left),
        ]),
        Infix::Until => until(Paths::All, left, right),
        Infix::Unless => combine(Infix::Release, right.clone(), combine(Infix::Or, left, right)),
        _ => until(Paths::All, left.negated(), right.negated()).negated(),
    }
}

impl<'a> Elaborator<'a, '_> {
    pub(super) fn requirement(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Requirement> {
        let (mut logics, mut prefix) = (Logics::default(), Vec::new());
        let mut body = self.on_topology(written, scope, &mut logics)?;
        if let Some((linear, branching)) = logics.linear.zip(logics.branching) {
            let error = Diagnostic::new(linear, "a formula is in LTL or in CTL, and this one has operators of both");
            return Err(self.report(error.label(branching, "this is CTL")));
        }
        while let Temporal::Quantified(binder, inner) = body {
            prefix.push(binder);
            body = *inner;
        }
        Ok(Requirement { prefix, body, is_branching: logics.branching.is_some(), fair: Vec::new(), topology: None })
    }

    fn on_topology(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, logics: &mut Logics) -> Checked<Formula> {
        use Infix::*;
        let (written, scope) = scope.resolve(written);
        let (span, scope) = (written.span, &scope);
        let formula = self.nested(span, |this| match &*written.kind {
            ExprKind::Prefix(Prefix::Not, operand) => Ok(match this.on_topology(operand, scope, logics)? {
                Temporal::Now(condition) => Temporal::Now(condition.negated()),
                other => other.negated(),
            }),
            ExprKind::Prefix(op @ (Prefix::Always | Prefix::Eventually | Prefix::Next), operand) => {
                logics.linear.get_or_insert(span);
                let operand = this.on_topology(operand, scope, logics)?;
                Ok(match op {
                    Prefix::Always => eventually(Paths::All, operand.negated(), span).negated(),
                    Prefix::Eventually => eventually(Paths::All, operand, span),
                    _ => Temporal::Next(Paths::All, operand.into()),
                })
            }
            ExprKind::Infix(op @ (And | Or | Implies | Iff | Until | Unless | Release), left, right) => {
                this.require_brackets(*op, left, right, scope)?;
                logics.linear = logics.linear.or(matches!(op, Until | Unless | Release).then_some(span));
                let (left, right) = (this.on_topology(left, scope, logics), this.on_topology(right, scope, logics));
                Ok(combine(*op, left?, right?))
            }
            ExprKind::Binder(binder @ (ast::Binder::Forall | ast::Binder::Exists), bindings, body) => {
                this.over_members(*binder == ast::Binder::Forall, bindings, body, scope, logics)
            }
            _ if let Some((body, inner)) = this.template_use(written, true, scope)? => {
                this.on_topology(body, &inner, logics)
            }
            ExprKind::Call(name, arguments)
                if is_branching_operator(&name.text)
                    && scope.get(&name.text).is_none()
                    && this.candidates(&name.text, Kind::Function, scope).is_empty() =>
            {
                this.branching(name, arguments, span, scope, logics)
            }
            _ => this.condition(written, scope).map(Temporal::Now),
        })?;
        if formula.size() > MAX_OPERATORS {
            return self.fail(span, format!("written out, this formula has more than {MAX_OPERATORS} operators"));
        }
        Ok(formula)
    }

    fn branching(
        &mut self,
        name: &ast::Name,
        given: &'a [ast::Argument],
        span: Span,
        scope: &Scope<'a>,
        logics: &mut Logics,
    ) -> Checked<Formula> {
        logics.branching.get_or_insert(name.span);
        let (quantifier, operator) = name.text.split_at(1);
        let [paths, dual] = if quantifier == "A" { [Paths::All, Paths::Some] } else { [Paths::Some, Paths::All] };
        let written = self.positional(&name.text, given, if operator == "U" { 2 } else { 1 }, span)?;
        let mut operands = all(written.into_iter().map(|operand| self.on_topology(operand, scope, logics)))?;
        let first = operands.remove(0);
        Ok(match operator {
            "X" => Temporal::Next(paths, first.into()),
            "F" => eventually(paths, first, span),
            "G" => eventually(dual, first.negated(), span).negated(),
            _ => until(paths, first, operands.remove(0)),
        })
    }

    fn over_members(
        &mut self,
        universal: bool,
        bindings: &'a [ast::Binding],
        body: &'a ast::Expr,
        scope: &Scope<'a>,
        logics: &mut Logics,
    ) -> Checked<Formula> {
        let Some((ast::Binding { name, domain }, rest)) = bindings.split_first() else {
            return self.on_topology(body, scope, logics);
        };
        let Domain::Type(written) = domain else { return self.fail(name.span, "expected a type, as in `u: User`") };
        let domain = self.ty(written, scope)?;
        self.require_listable(&domain, written.span)?;
        let inner = scope.with_bound(name, domain.clone());
        Ok(match self.nested(name.span, |this| this.over_members(universal, rest, body, &inner, logics))? {
            Temporal::Now(condition) => Temporal::Now(self.quantifier(universal, domain, condition, body.span, scope)),
            other => Temporal::Quantified(Binder { name: name.text.clone(), universal, domain }, other.into()),
        })
    }
}
