//! Expressions over values: in programs, in functions, and in formulas about a state.

use twinproof_model::{BigInt, BinaryOp, Expr, ExprKind, Type, UnaryOp, Value};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::MAX_NESTING;
use twinproof_syntax::ast::{self, Binder, Domain, Infix, Prefix};

use crate::arithmetic::Operand;
use crate::coerce::{cast, sealed};
use crate::external::{NULL, null};
use crate::items::{ItemId, Kind, Meaning};
use crate::network::is_open_sort;
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all, count};

/// One evaluation cannot be interrupted, so it must be short.
const MAX_COST: u64 = 10_000_000;

impl<'a> Elaborator<'a, '_> {
    pub fn typed(&mut self, written: &'a ast::Expr, ty: &Type, scope: &Scope<'a>) -> Checked<Expr> {
        let operand = self.operand(written, scope)?;
        self.store(operand, ty)
    }

    pub fn condition(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        self.typed(written, &Type::Bool, scope)
    }

    pub fn number(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        let expr = self.expr(written, scope)?;
        self.require_number(&expr).map(|()| expr)
    }

    pub fn expr(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        let operand = self.operand(written, scope)?;
        self.settle(operand)
    }

    fn operand(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Operand> {
        let (written, scope) = scope.resolve(written);
        let operand = self.nested(written.span, |this| this.resolved_operand(written, &scope))?;
        self.affordable(operand.peek().clone()).map(|_| operand)
    }

    /// The expression, if it is within the limits on one evaluation.
    pub fn affordable(&mut self, expr: Expr) -> Checked<Expr> {
        if expr.cost() > MAX_COST {
            return self.fail(expr.span(), format!("evaluating this can take more than {MAX_COST} operations"));
        } else if expr.depth() > 4 * MAX_NESTING {
            return self
                .fail(expr.span(), format!("with its calls, this nests more than {} levels deep", 4 * MAX_NESTING));
        }
        Ok(expr)
    }

    /// The forms through which a word that may have wrapped is passed on.
    fn resolved_operand(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Operand> {
        let span = written.span;
        match &*written.kind {
            _ if let Some(value) = self.foreign_path(written, scope) => value.map(Operand::from),
            ast::ExprKind::Index(array, index) => {
                let (array, index) = (self.operand(array, scope), self.number(index, scope));
                let (array, index) = (array?, index?);
                if let Some(bit) = self.bit_of_signal(array.peek(), &index, span, scope) {
                    return bit.map(Operand::from);
                }
                let element = self.element_type(array.peek().ty(), array.peek().span())?;
                Ok(array.rearranged(|array| ExprKind::Index(array, index), element, span))
            }
            ast::ExprKind::Prefix(op @ (Prefix::Not | Prefix::Negate), operand) => {
                let operand = self.operand(operand, scope)?;
                self.unary(if *op == Prefix::Not { UnaryOp::Not } else { UnaryOp::Negate }, operand, span)
            }
            ast::ExprKind::Infix(op, left, right) if let Some(binary) = binary_op(*op) => {
                let [left, right] = [left, right].map(|side| match op {
                    Infix::Iff | Infix::Implies | Infix::And | Infix::Or => self.condition(side, scope).map(Into::into),
                    _ => self.operand(side, scope),
                });
                let (left, right) = (left?, right?);
                if let Some(comparison) = self.compare_members(binary, [left.peek(), right.peek()], span, scope) {
                    return comparison.map(Operand::from);
                }
                let [left, right] = [(&left, &right), (&right, &left)].map(|(own, other)| {
                    scope.as_level(own.peek(), other.peek()).map_or_else(|| own.clone(), Operand::from)
                });
                self.binary(binary, left, right, span)
            }
            ast::ExprKind::If(condition, then, otherwise) => {
                let condition = self.condition(condition, scope);
                let branches = all([then, otherwise].into_iter().map(|branch| self.operand(branch, scope)))?;
                self.unify(&branches, |_, branches| {
                    let kind = ExprKind::If(condition?, branches[0].clone(), branches[1].clone());
                    Ok(Expr::new(kind, branches[0].ty().clone(), span))
                })
            }
            ast::ExprKind::Call(name, arguments) if self.is_built_in(name, "select", scope) => {
                let written = self.positional("select", arguments, 3, span)?;
                let condition = self.condition(written[0], scope);
                let values = all(written[1..].iter().map(|value| self.operand(value, scope)))?;
                self.unify(&values, |_, values| Ok(Expr::select(condition?, &values[0], &values[1], span)))
            }
            ast::ExprKind::Array(items) => {
                let items = all(items.iter().map(|item| self.operand(item, scope)))?;
                self.unify(&items, |this, items| {
                    let ty = this.array_type(items[0].ty().clone(), &BigInt::from(items.len()), span)?;
                    Ok(Expr::new(ExprKind::Array(items), ty, span))
                })
            }
            ast::ExprKind::Repeat(item, length) => {
                let (item, times) = (self.operand(item, scope), self.integer(length, scope));
                let item = item?;
                let ty = self.array_type(item.peek().ty().clone(), &times?, length.span)?;
                Ok(item.rearranged(ExprKind::Repeat, ty, span))
            }
            _ => self.settled_form(written, scope).map(Operand::from),
        }
    }

    fn settled_form(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        let span = written.span;
        match &*written.kind {
            ast::ExprKind::Number(number, _) => Ok(Expr::constant(Value::Int(number.clone()), Type::Int, span)),
            ast::ExprKind::Truth(truth) => Ok(Expr::truth(*truth, span)),
            ast::ExprKind::Name(name) => self.value_named(name, span, scope),
            ast::ExprKind::Address(place) => self.address(place, span, scope),
            ast::ExprKind::Member(base, member) => self.member(base, member, span, scope),
            ast::ExprKind::Text(_) | ast::ExprKind::Set(_) if scope.subject.is_some() => self.state_set(written, scope),
            ast::ExprKind::Call(name, arguments) if self.is_built_in(name, "old", scope) => {
                let written = self.positional("old", arguments, 1, span)?[0];
                self.old(written, scope)
            }
            ast::ExprKind::Call(name, arguments) => self.call(name, arguments, span, scope),
            ast::ExprKind::Cast(operand, ty) => {
                let (operand, ty) = (self.operand(operand, scope), self.ty(ty, scope));
                self.conversion(operand?, &ty?)
            }
            ast::ExprKind::Binder(binder @ (Binder::Forall | Binder::Exists), bindings, body) => {
                self.quantified(*binder == Binder::Forall, bindings, body, span, scope)
            }
            ast::ExprKind::Text(_) | ast::ExprKind::Set(_) | ast::ExprKind::Map(_) | ast::ExprKind::Traces(_) => {
                self.fail(span, "expected a value")
            }
            _ => self.fail(span, "this speaks of steps or runs, and here only one state is in sight"),
        }
    }

    /// `operand as ty`.
    fn conversion(&mut self, operand: Operand, ty: &Type) -> Checked<Expr> {
        let from = operand.peek().ty();
        let is_scalar = !matches!(from, Type::Array(..));
        let is_allowed = (is_scalar && ty.is_number()) || (from.is_number() && matches!(ty, Type::Enum(_)));
        if !is_allowed || is_open_sort(from) || is_open_sort(ty) {
            return self.store(operand, ty);
        }
        Ok(sealed(&cast(&self.settle_for_cast(operand, ty)?, ty)))
    }

    /// Whether a call is of a built-in function, which any of the user's hides.
    pub fn is_built_in(&self, name: &'a ast::Name, word: &str, scope: &Scope<'a>) -> bool {
        scope.resolve_name(name) == word && self.candidates(word, Kind::Function, scope).is_empty()
    }

    pub fn element_type(&mut self, array: &Type, span: Span) -> Checked<Type> {
        match array {
            Type::Array(element, _) => Ok((**element).clone()),
            other => self.fail(span, format!("expected an array, found `{other}`")),
        }
    }

    fn value_named(&mut self, name: &str, span: Span, scope: &Scope<'a>) -> Checked<Expr> {
        let kind = match scope.get(name).cloned() {
            Some(Binding::Bound { level, ty }) => (ExprKind::Bound(level), ty),
            Some(Binding::Value(value)) => {
                self.require_unshadowed(name, span, scope)?;
                (value.kind().clone(), value.ty().clone())
            }
            Some(Binding::Local { variable, ty, .. }) => {
                self.require_unshadowed(name, span, scope)?;
                (ExprKind::Variable { part: 0, variable }, ty)
            }
            Some(Binding::Constant(value)) => (value.kind().clone(), value.ty().clone()),
            Some(_) => return self.fail(span, format!("`{name}` is not a value")),
            None if name == "any" && self.candidates(name, Kind::Value, scope).is_empty() => {
                return Err(
                    self.report(Diagnostic::new(span, "`any` must stand alone").help("write `let x: T = any;` first"))
                );
            }
            None => return self.declared_value(name, span, scope),
        };
        self.refer(span, scope.places(name).next(), || Some(kind.1.to_string()));
        Ok(Expr::new(kind.0, kind.1, span))
    }

    /// A local must be the only thing of its name.
    pub fn require_unshadowed(&mut self, name: &str, span: Span, scope: &Scope<'a>) -> Checked<()> {
        let declared =
            self.candidates(name, Kind::Value, scope).into_iter().filter_map(|(item, _)| self.items.span(item));
        let places: Vec<Span> = scope.places(name).chain(declared).collect();
        if places.len() > 1 { Err(self.ambiguous(name, span, places)) } else { Ok(()) }
    }

    /// A constant, a variant or a variable, or in a formula a named state or `final`.
    pub fn declared_value(&mut self, name: &str, span: Span, scope: &Scope<'a>) -> Checked<Expr> {
        let declared = self.candidates(name, Kind::Value, scope);
        let mut atoms =
            scope.subject.as_ref().map(|subject| crate::states::atoms_named(name, span, subject)).unwrap_or_default();
        match (declared.len(), atoms.len()) {
            (0, 0) if name == NULL && scope.subject.is_none() => Ok(null(span)),
            (0, 0) => {
                let states = scope.subject.as_ref().map(crate::states::names).unwrap_or_default();
                Err(self.unknown(name, span, Kind::Value, scope, &states))
            }
            (0, 1) => Ok(atoms.remove(0)),
            (1, 0) => self.value_of(declared[0].0, declared[0].1, span),
            _ => {
                let places = declared.iter().filter_map(|(item, _)| self.items.span(*item)).collect();
                Err(self.ambiguous(name, span, places))
            }
        }
    }

    /// A declared value as it is read at `span`, where its program is this part of the state.
    pub fn value_of(&mut self, item: ItemId, part: usize, span: Span) -> Checked<Expr> {
        let Meaning::Value(value) = self.meaning(item)? else { unreachable!("the item is a value") };
        self.refer(span, self.items.span(item), || match value.known_value() {
            Some(constant) => Some(format!("{} = {}", value.ty(), value.ty().show(&constant))),
            None => Some(value.ty().to_string()),
        });
        let kind = match value.kind() {
            ExprKind::Variable { variable, .. } => ExprKind::Variable { part, variable: *variable },
            ExprKind::Call { function, .. } if value.reads_state() => {
                ExprKind::Call { part, function: function.clone(), arguments: Vec::new() }
            }
            constant => constant.clone(),
        };
        Ok(Expr::new(kind, value.ty().clone(), span))
    }

    /// The values of a call's arguments, if they are as many as wanted and have no names.
    pub fn positional(
        &mut self,
        name: &str,
        arguments: &'a [ast::Argument],
        wanted: usize,
        span: Span,
    ) -> Checked<Vec<&'a ast::Expr>> {
        if let Some(named) = arguments.iter().find_map(|argument| argument.name.as_ref()) {
            return self.fail(named.span, format!("the arguments of `{name}` have no names"));
        } else if arguments.len() != wanted {
            return self
                .fail(span, format!("`{name}` takes {}, and is given {}", count(wanted, "argument"), arguments.len()));
        }
        Ok(arguments.iter().map(|argument| &argument.value).collect())
    }

    fn call(
        &mut self,
        name: &'a ast::Name,
        arguments: &'a [ast::Argument],
        span: Span,
        scope: &Scope<'a>,
    ) -> Checked<Expr> {
        let text = self.given_name(&name.text, name.span, scope)?;
        let (Meaning::Function(function), _, part) = self.lookup(text, name.span, Kind::Function, scope)? else {
            let error = Diagnostic::new(span, format!("`{text}` is a procedure, so its call must stand alone"));
            return Err(self.report(error.help(format!("write `{text}(...);` or `let x = {text}(...);`"))));
        };
        let arguments = self.positional(text, arguments, function.parameters.len(), span)?;
        let arguments =
            all(arguments.into_iter().zip(&function.parameters).map(|(argument, ty)| self.typed(argument, ty, scope)))?;
        let ty = function.body.ty().clone();
        Ok(Expr::new(ExprKind::Call { part, function, arguments }, ty, span))
    }

    fn quantified(
        &mut self,
        universal: bool,
        bindings: &'a [ast::Binding],
        body: &'a ast::Expr,
        span: Span,
        scope: &Scope<'a>,
    ) -> Checked<Expr> {
        let Some((first, rest)) = bindings.split_first() else { return self.condition(body, scope) };
        let domain = match &first.domain {
            Domain::Type(ty) => self.ty(ty, scope)?,
            Domain::In(other) => {
                return self.fail(other.span, "here a quantifier ranges over a type, as in `i in 0..4` or `p: Phase`");
            }
        };
        if domain.bounds().is_none() {
            return self.fail(first.name.span, format!("a quantifier cannot range over `{domain}`"));
        }
        let inner = scope.with_bound(&first.name, domain.clone());
        let body = self.nested(span, |this| this.quantified(universal, rest, body, span, &inner))?;
        Ok(self.quantifier(universal, domain, body, span, scope))
    }
}

fn binary_op(op: Infix) -> Option<BinaryOp> {
    Some(match op {
        Infix::Iff | Infix::Equal => BinaryOp::Equal,
        Infix::Implies => BinaryOp::Implies,
        Infix::Or => BinaryOp::Or,
        Infix::And => BinaryOp::And,
        Infix::NotEqual => BinaryOp::NotEqual,
        Infix::Less => BinaryOp::Less,
        Infix::AtMost => BinaryOp::AtMost,
        Infix::Greater => BinaryOp::Greater,
        Infix::AtLeast => BinaryOp::AtLeast,
        Infix::BitOr => BinaryOp::BitOr,
        Infix::BitXor => BinaryOp::BitXor,
        Infix::BitAnd => BinaryOp::BitAnd,
        Infix::ShiftLeft => BinaryOp::ShiftLeft,
        Infix::ShiftRight => BinaryOp::ShiftRight,
        Infix::Add => BinaryOp::Add,
        Infix::Subtract => BinaryOp::Subtract,
        Infix::Multiply => BinaryOp::Multiply,
        Infix::Divide => BinaryOp::Divide,
        Infix::Remainder => BinaryOp::Remainder,
        Infix::Until | Infix::Unless | Infix::Release => return None,
    })
}
