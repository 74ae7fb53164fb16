//! Temporal operators and steps bind tighter than the connectives, and readers often take them to reach further. Where
//! the text gives no sign of which is meant, it needs brackets.

use twinproof_source::Diagnostic;
use twinproof_syntax::ast::{self, ExprKind, Infix, Prefix};

use crate::network::is_branching_operator;
use crate::scope::Scope;
use crate::{Checked, Elaborator};

fn is_connective(op: Infix) -> bool {
    matches!(op, Infix::And | Infix::Or | Infix::Implies | Infix::Iff)
}

fn is_until(op: Infix) -> bool {
    matches!(op, Infix::Until | Infix::Unless | Infix::Release)
}

/// The last operand of the connectives and negations that stand outside brackets.
fn last_operand(written: &ast::Expr) -> &ast::Expr {
    match &*written.kind {
        _ if written.is_bracketed => written,
        ExprKind::Infix(op, _, right) if is_connective(*op) => last_operand(right),
        ExprKind::Prefix(Prefix::Not, operand) => last_operand(operand),
        _ => written,
    }
}

/// The first operand of a chain of one connective.
fn first_operand(op: Infix, written: &ast::Expr) -> &ast::Expr {
    match &*written.kind {
        ExprKind::Infix(own, left, _) if *own == op && is_connective(op) && !written.is_bracketed => {
            first_operand(op, left)
        }
        _ => written,
    }
}

/// How the text up to its last operand `p` is shown in a help, if that is the operand of a temporal operator.
fn opening(written: &ast::Expr) -> Option<String> {
    match &*written.kind {
        _ if written.is_bracketed => None,
        ExprKind::Prefix(Prefix::Always, _) => Some("always".into()),
        ExprKind::Prefix(Prefix::Eventually, _) => Some("eventually".into()),
        ExprKind::Prefix(Prefix::Next, _) => Some("next".into()),
        ExprKind::Infix(op, ..) if is_until(*op) => Some(format!("r {}", op.symbol())),
        _ => None,
    }
}

impl<'a> Elaborator<'a, '_> {
    /// For `left op right` in a temporal formula.
    pub fn require_brackets(
        &mut self,
        op: Infix,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        scope: &Scope<'a>,
    ) -> Checked<()> {
        let (last, first, symbol) = (last_operand(left), first_operand(op, right), op.symbol());
        let help = if let Some(opening) = opening(last) {
            if self.is_temporal(first, scope)? && !self.is_response(op, last, first, scope)? {
                return Ok(());
            }
            format!("write `{opening} (p {symbol} q)` or `({opening} p) {symbol} q`")
        } else if let (Infix::And | Infix::Or, ExprKind::Infix(until, ..), false) =
            (op, &*first.kind, first.is_bracketed)
            && is_until(*until)
            && !self.is_temporal(last, scope)?
        {
            format!("write `(p {symbol} q) {0} r` or `p {symbol} (q {0} r)`", until.symbol())
        } else {
            return Ok(());
        };
        let error = Diagnostic::new(last.span.to(first.span), "it is unclear how far this temporal operator reaches");
        Err(self.report(error.help(help)))
    }

    /// The same in the mu-calculus, where `[a.e] X && p` is the field's own way to write.
    pub fn require_step_brackets(
        &mut self,
        op: Infix,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        scope: &Scope<'a>,
    ) -> Checked<()> {
        let (last, first) = (last_operand(left), first_operand(op, right));
        let mut body = last;
        while let (ExprKind::Modal { body: inner, .. }, false) = (&*body.kind, body.is_bracketed) {
            body = inner;
        }
        let is_closed = std::ptr::eq(body, last) || matches!(*body.kind, ExprKind::Truth(_));
        if is_closed || !self.is_condition(body, scope)? || self.is_temporal(first, scope)? {
            return Ok(());
        }
        let error = Diagnostic::new(last.span.to(first.span), "it is unclear how far this step reaches");
        Err(self.report(error.help(format!("write `[a.e] (p {0} q)` or `([a.e] p) {0} q`", op.symbol()))))
    }

    /// Whether it reads `always p ==> eventually q`, which is how people say that each `p` gets its answer.
    fn is_response(
        &mut self,
        op: Infix,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        scope: &Scope<'a>,
    ) -> Checked<bool> {
        let is_answer = match &*right.kind {
            ExprKind::Prefix(op, _) => matches!(op, Prefix::Eventually | Prefix::Next),
            ExprKind::Infix(op, ..) => is_until(*op),
            _ => false,
        };
        match &*left.kind {
            ExprKind::Prefix(Prefix::Always, trigger) if op == Infix::Implies && is_answer => {
                Ok(!self.is_temporal(trigger, scope)?)
            }
            _ => Ok(false),
        }
    }

    /// Whether it has a temporal operator or a step, with its templates written out.
    fn is_temporal(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<bool> {
        let (written, scope) = scope.resolve(written);
        self.nested(written.span, |this| {
            let operands = match &*written.kind {
                ExprKind::Prefix(Prefix::Always | Prefix::Eventually | Prefix::Next, _)
                | ExprKind::Modal { .. }
                | ExprKind::Fixpoint { .. } => return Ok(true),
                ExprKind::Infix(op, ..) if is_until(*op) => return Ok(true),
                ExprKind::Infix(op, left, right) if is_connective(*op) => vec![left, right],
                ExprKind::Prefix(Prefix::Not, operand) | ExprKind::Binder(_, _, operand) => vec![operand],
                ExprKind::If(condition, then, otherwise) => vec![condition, then, otherwise],
                _ if let Some((body, inner)) = this.template_use(written, true, &scope)? => {
                    return this.is_temporal(body, &inner);
                }
                ExprKind::Call(name, _) => return Ok(is_branching_operator(&name.text)),
                _ => Vec::new(),
            };
            operands.into_iter().try_fold(false, |so_far, operand| Ok(so_far || this.is_temporal(operand, &scope)?))
        })
    }
}
