//! The body of a trace formula.

use twinproof_model::ltl::{Formula, Ltl};
use twinproof_model::{BinaryOp, Expr, ExprKind, Function, Premise, Type, Value};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Binder, Domain, Infix, Prefix};

use crate::scope::Scope;
use crate::{Checked, Elaborator};

/// A temporal formula in the making.
#[derive(Default)]
pub struct Temporal {
    pub atoms: Vec<Expr>,
    pub ltl: Ltl,
    pub premises: Vec<Premise>,
    /// How many temporal operators are around the place being read.
    depth: usize,
    /// The quantified variables around the place being read, each at its current value.
    values: Vec<(Value, Type)>,
}

/// Conditions on one state stay whole for as long as they can, so that there are few atoms.
enum Piece {
    State(Expr),
    Runs(Formula),
}

impl Temporal {
    /// Under quantifiers over values, a premise is true if it is for some values.
    fn add_premise(&mut self, condition: &Expr) {
        let span = condition.span();
        if condition.reads_state() && self.premises.iter().all(|known| known.condition.span() != span) {
            let condition = self.values.iter().rfold(condition.clone(), |body, (_, domain)| {
                Expr::new(ExprKind::Quantified { universal: false, domain: domain.clone(), body }, Type::Bool, span)
            });
            self.premises.push(Premise { condition, is_initial: self.depth == 0 });
        }
    }

    fn formula(&mut self, piece: Piece) -> Formula {
        let mut condition = match piece {
            Piece::Runs(formula) => return formula,
            Piece::State(condition) => condition,
        };
        let span = condition.span();
        if !self.values.is_empty() {
            let parameters = self.values.iter().map(|(_, ty)| ty.clone()).collect();
            let function = Function::new(String::new(), parameters, condition);
            let arguments = self.values.iter().map(|(value, ty)| Expr::constant(value.clone(), ty.clone(), span));
            let call = ExprKind::Call { part: 0, function, arguments: arguments.collect() };
            condition = Expr::new(call, Type::Bool, span);
        }
        self.atoms.push(condition);
        self.ltl.atom(self.atoms.len() - 1)
    }
}

impl<'a> Elaborator<'a, '_> {
    /// An LTL formula whose atoms are conditions in this scope.
    pub fn temporal(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, into: &mut Temporal) -> Checked<Formula> {
        self.piece(written, scope, into).map(|piece| into.formula(piece))
    }

    fn piece(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, into: &mut Temporal) -> Checked<Piece> {
        use Infix::*;
        let (written, scope) = scope.resolve(written);
        let (span, scope) = (written.span, &scope);
        self.nested(span, |this| match &*written.kind {
            ast::ExprKind::Prefix(Prefix::Not, operand) => Ok(match this.piece(operand, scope, into)? {
                Piece::State(condition) => Piece::State(condition.negated()),
                Piece::Runs(formula) => Piece::Runs(!formula),
            }),
            ast::ExprKind::Prefix(op @ (Prefix::Always | Prefix::Eventually | Prefix::Next), operand) => {
                into.depth += 1;
                let operand = this.temporal(operand, scope, into)?;
                into.depth -= 1;
                Ok(Piece::Runs(match op {
                    Prefix::Always => into.ltl.always(operand),
                    Prefix::Eventually => into.ltl.eventually(operand),
                    _ => into.ltl.next(operand),
                }))
            }
            ast::ExprKind::Infix(op @ (And | Or | Implies | Iff | Until | Unless | Release), left, right) => {
                this.require_brackets(*op, left, right, scope)?;
                let is_until = matches!(op, Until | Unless | Release);
                into.depth += usize::from(is_until);
                let (left, right) = (this.piece(left, scope, into), this.piece(right, scope, into));
                into.depth -= usize::from(is_until);
                if let (Implies, Ok(Piece::State(premise)), false) = (op, &left, this.items.is_in_library(span)) {
                    into.add_premise(premise);
                }
                Ok(combine(*op, left?, right?, span, into))
            }
            ast::ExprKind::Binder(binder @ (Binder::Forall | Binder::Exists), bindings, body) => {
                this.over_values(*binder == Binder::Forall, bindings, body, span, scope, into)
            }
            _ if let Some((body, inner)) = this.template_use(written, true, scope)? => this.piece(body, &inner, into),
            _ => this.condition(written, scope).map(Piece::State),
        })
    }

    /// A quantifier over values. Around temporal operators it is written out.
    fn over_values(
        &mut self,
        universal: bool,
        bindings: &'a [ast::Binding],
        body: &'a ast::Expr,
        span: Span,
        scope: &Scope<'a>,
        into: &mut Temporal,
    ) -> Checked<Piece> {
        let Some((first, rest)) = bindings.split_first() else { return self.piece(body, scope, into) };
        let domain = match &first.domain {
            Domain::Type(ty) => self.ty(ty, scope)?,
            Domain::In(_) => {
                let error = Diagnostic::new(first.name.span, "quantifiers over runs must come before all else");
                return Err(
                    self.report(error.help("move it to the front, and leave values to a quantifier of their own"))
                );
            }
        };
        let Some(values) = domain.values().filter(|_| domain.bounds().is_some()) else {
            return self.fail(first.name.span, format!("a quantifier cannot range over `{domain}`"));
        };
        let inner = scope.with_bound(&first.name, domain.clone());
        let mut instances = Vec::new();
        for value in values {
            into.values.push((value, domain.clone()));
            let piece = self.nested(span, |this| this.over_values(universal, rest, body, span, &inner, into));
            into.values.pop();
            match piece? {
                Piece::Runs(one) => instances.push(if universal { one } else { !one }),
                Piece::State(body) => {
                    let kind = ExprKind::Quantified { universal, domain: domain.clone(), body };
                    return self.affordable(Expr::new(kind, Type::Bool, span)).map(Piece::State);
                }
            }
        }
        let all = into.ltl.all(&instances);
        Ok(Piece::Runs(if universal { all } else { !all }))
    }
}

fn combine(op: Infix, left: Piece, right: Piece, span: Span, into: &mut Temporal) -> Piece {
    let on_states = match op {
        Infix::And => Some(BinaryOp::And),
        Infix::Or => Some(BinaryOp::Or),
        Infix::Implies => Some(BinaryOp::Implies),
        Infix::Iff => Some(BinaryOp::Equal),
        _ => None,
    };
    if let (Some(op), Piece::State(left), Piece::State(right)) = (on_states, &left, &right) {
        return Piece::State(Expr::new(ExprKind::Binary(op, left.clone(), right.clone()), Type::Bool, span));
    }
    let (left, right) = (into.formula(left), into.formula(right));
    Piece::Runs(match op {
        Infix::And => into.ltl.and(left, right),
        Infix::Or => into.ltl.or(left, right),
        Infix::Implies => into.ltl.implies(left, right),
        Infix::Iff => into.ltl.iff(left, right),
        Infix::Until => into.ltl.until(left, right),
        Infix::Unless => into.ltl.unless(left, right),
        _ => into.ltl.release(left, right),
    })
}
