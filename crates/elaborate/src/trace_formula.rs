//! Trace formulas: quantifiers over runs, and a temporal body.

use twinproof_model::ltl::{Formula, Ltl};
use twinproof_model::program::Instruction;
use twinproof_model::{BinaryOp, Expr, ExprKind, Function, Quantifier, System, SystemKind, TraceFormula, Type, Value};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Binder, Domain, Infix, Prefix};

use crate::items::Kind;
use crate::scope::{Binding, Scope, Subject};
use crate::{Checked, Elaborator};

/// A temporal formula in the making.
#[derive(Default)]
pub struct Temporal {
    pub atoms: Vec<Expr>,
    pub ltl: Ltl,
    /// The quantified variables around the place being read, each at its current value.
    values: Vec<(Value, Type)>,
}

/// Conditions on one state stay whole for as long as they can, so that there are few atoms.
enum Piece {
    State(Expr),
    Runs(Formula),
}

impl Temporal {
    fn formula(&mut self, piece: Piece) -> Formula {
        let mut condition = match piece {
            Piece::Runs(formula) => return formula,
            Piece::State(condition) => condition,
        };
        let span = condition.span();
        if !self.values.is_empty() {
            let parameters = self.values.iter().map(|(_, ty)| ty.clone()).collect();
            let function = Function { name: String::new(), parameters, body: condition }.into();
            let arguments = self.values.iter().map(|(value, ty)| Expr::constant(value.clone(), ty.clone(), span));
            let call = ExprKind::Call { part: 0, function, arguments: arguments.collect() };
            condition = Expr::new(call, Type::Bool, span);
        }
        self.atoms.push(condition);
        self.ltl.atom(self.atoms.len() - 1)
    }
}

impl<'a> Elaborator<'a, '_> {
    pub fn trace_formula(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<TraceFormula> {
        let formula = self.quantified_runs(written, scope, Vec::new())?;
        if formula.prefix.is_empty() {
            let error = Diagnostic::new(written.span, "this formula names no run");
            return Err(self.report(error.help("start it with `forall a in System ::` or `exists a in System ::`")));
        }
        Ok(formula)
    }

    /// The rest of a formula after `prefix`, whose quantifiers are as they count under the negations passed so far.
    fn quantified_runs(
        &mut self,
        written: &'a ast::Expr,
        scope: &Scope<'a>,
        mut prefix: Vec<Quantifier>,
    ) -> Checked<TraceFormula> {
        let (written, mut scope) = scope.resolve(written);
        self.nested(written.span, |this| match &*written.kind {
            ast::ExprKind::Binder(binder @ (Binder::Forall | Binder::Exists), bindings, body)
                if bindings.iter().all(|binding| matches!(binding.domain, Domain::In(_))) =>
            {
                for binding in bindings {
                    let run = this.run(binding, *binder == Binder::Forall, &prefix, &scope)?;
                    let subject = Subject { system: run.system.clone(), first_part: run.first_part };
                    scope = scope.with(&binding.name, Binding::Copy(subject));
                    prefix.push(run);
                }
                this.quantified_runs(body, &scope, prefix)
            }
            ast::ExprKind::Prefix(Prefix::Not, operand) => {
                let is_outermost = prefix.is_empty();
                prefix.iter_mut().for_each(|run| run.universal ^= true);
                let inner = this.quantified_runs(operand, &scope, prefix)?;
                Ok(TraceFormula { is_negation: inner.is_negation != is_outermost, ..inner.negated() })
            }
            _ if let Some((body, inner)) = this.template_use(written, !prefix.is_empty(), &scope)? => {
                this.quantified_runs(body, &inner, prefix)
            }
            _ => {
                let mut temporal = Temporal::default();
                let body = this.temporal(written, &scope, &mut temporal)?;
                Ok(TraceFormula { prefix, atoms: temporal.atoms, ltl: temporal.ltl, body, is_negation: false })
            }
        })
    }

    fn run(
        &mut self,
        binding: &'a ast::Binding,
        universal: bool,
        outer: &[Quantifier],
        scope: &Scope<'a>,
    ) -> Checked<Quantifier> {
        let (Domain::In(written), ast::Name { text: name, span }) = (&binding.domain, &binding.name) else {
            unreachable!("runs range over systems")
        };
        let system = self.system(written, scope)?;
        if let Some(other) = outer.iter().find(|run| run.name == *name) {
            let error = Diagnostic::new(*span, format!("there are two runs named `{name}`"));
            return Err(self.report(error.label(other.span, "the other one")));
        } else if outer.len() == TraceFormula::MAX_RUNS {
            return self.fail(*span, format!("a formula names at most {} runs", TraceFormula::MAX_RUNS));
        } else if is_never_observed(&system) {
            let error = Diagnostic::new(written.span, format!("`{}` has no `observe;`", system.name()));
            return Err(self.report(error.note("a run of a program is the sequence of its states at `observe;`")));
        }
        let first_part = outer.last().map_or(0, |run| run.first_part + run.system.part_count());
        Ok(Quantifier { universal, name: name.clone(), system, first_part, span: *span })
    }

    /// What a use of a template stands for, if this is one. Before the first run is named, it can be no condition.
    pub fn template_use(
        &mut self,
        written: &'a ast::Expr,
        may_be_condition: bool,
        scope: &Scope<'a>,
    ) -> Checked<Option<(&'a ast::Expr, Scope<'a>)>> {
        let (name, given, rival) = match &*written.kind {
            ast::ExprKind::Call(name, given) => {
                (self.given_name(&name.text, name.span, scope)?, &given[..], Kind::Function)
            }
            ast::ExprKind::Name(name) if scope.get(name).is_none() => (name.as_str(), &[][..], Kind::Value),
            _ => return Ok(None),
        };
        let is_template = match may_be_condition {
            true => self.is_template(name, written.span, rival, scope)?,
            false => !self.candidates(name, Kind::Template, scope).is_empty(),
        };
        is_template.then(|| self.instantiate(name, written.span, given, written.span, scope)).transpose()
    }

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
                let operand = this.temporal(operand, scope, into)?;
                Ok(Piece::Runs(match op {
                    Prefix::Always => into.ltl.always(operand),
                    Prefix::Eventually => into.ltl.eventually(operand),
                    _ => into.ltl.next(operand),
                }))
            }
            ast::ExprKind::Infix(op @ (And | Or | Implies | Iff | Until | Unless | Release), left, right) => {
                let (left, right) = (this.piece(left, scope, into), this.piece(right, scope, into));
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

fn is_never_observed(system: &System) -> bool {
    let is_observation = |instruction: &Instruction| matches!(instruction, Instruction::Observe { .. });
    matches!(system.kind(), SystemKind::Program(program) if !program.instructions.iter().any(is_observation))
}
