//! Expressions over values: in programs, in functions, and in formulas about a state.

use twinproof_model::{BigInt, BinaryOp, Expr, ExprKind, Type, UnaryOp, Value};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::MAX_NESTING;
use twinproof_syntax::ast::{self, Binder, Domain, Infix, Prefix};

use crate::coerce::{cast, common_type, converted, exact, is_mask, may_lose_bits};
use crate::items::{ItemId, Kind, Meaning};
use crate::network::is_open_sort;
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all, count};

/// One evaluation cannot be interrupted, so it must be short.
const MAX_COST: u64 = 10_000_000;

impl<'a> Elaborator<'a, '_> {
    pub fn typed(&mut self, written: &'a ast::Expr, ty: &Type, scope: &Scope<'a>) -> Checked<Expr> {
        let expr = self.expr(written, scope)?;
        self.coerce(&expr, ty)
    }

    pub fn condition(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        self.typed(written, &Type::Bool, scope)
    }

    pub fn number(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        let expr = self.expr(written, scope)?;
        self.require_number(&expr).map(|()| expr)
    }

    fn require_number(&mut self, expr: &Expr) -> Checked<()> {
        if expr.ty().is_number() {
            Ok(())
        } else {
            self.fail(expr.span(), format!("expected a number, found `{}`", expr.ty()))
        }
    }

    pub fn expr(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        let (written, scope) = scope.resolve(written);
        let expr = self.nested(written.span, |this| this.resolved_expr(written, &scope))?;
        self.affordable(expr)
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

    fn resolved_expr(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        let span = written.span;
        let (kind, ty) = match &*written.kind {
            ast::ExprKind::Number(number, _) => (ExprKind::Constant(Value::Int(number.clone())), Type::Int),
            ast::ExprKind::Truth(truth) => return Ok(Expr::truth(*truth, span)),
            ast::ExprKind::Name(name) => return self.value_named(name, span, scope),
            ast::ExprKind::Member(base, member) => return self.member(base, member, span, scope),
            ast::ExprKind::Text(_) | ast::ExprKind::Set(_) if scope.subject.is_some() => {
                return self.state_set(written, scope);
            }
            ast::ExprKind::Call(name, arguments) => self.call(name, arguments, span, scope)?,
            ast::ExprKind::Index(array, index) => {
                let (array, index) = (self.expr(array, scope), self.number(index, scope));
                let array = array?;
                let element = self.element_type(array.ty(), array.span())?;
                (ExprKind::Index(array, index?), element)
            }
            ast::ExprKind::Prefix(op @ (Prefix::Not | Prefix::Negate), operand) => {
                let operand = self.expr(operand, scope)?;
                if (*op, operand.ty()) != (Prefix::Not, &Type::Bool) {
                    self.require_number(&operand)?;
                }
                let (op, ty) =
                    (if *op == Prefix::Not { UnaryOp::Not } else { UnaryOp::Negate }, result_type(operand.ty()));
                (ExprKind::Unary(op, operand), ty)
            }
            ast::ExprKind::Infix(op, left, right) if let Some(binary) = binary_op(*op) => {
                let operands = [left, right].map(|side| match op {
                    Infix::Iff | Infix::Implies | Infix::And | Infix::Or => self.condition(side, scope),
                    _ => self.expr(side, scope),
                });
                let [left, right] = operands;
                self.binary(binary, left?, right?)?
            }
            ast::ExprKind::Cast(operand, ty) => {
                let (operand, ty) = (self.expr(operand, scope), self.ty(ty, scope));
                let (operand, ty) = (operand?, ty?);
                let is_scalar = !matches!(operand.ty(), Type::Array(..));
                let is_allowed =
                    (is_scalar && ty.is_number()) || (operand.ty().is_number() && matches!(ty, Type::Enum(_)));
                let has_sort = is_open_sort(operand.ty()) || is_open_sort(&ty);
                return if is_allowed && !has_sort { Ok(cast(&operand, &ty)) } else { self.coerce(&operand, &ty) };
            }
            ast::ExprKind::If(condition, then, otherwise) => {
                let condition = self.condition(condition, scope);
                let branches = all([then, otherwise].into_iter().map(|branch| self.expr(branch, scope)))?;
                let branches = self.unify(&branches)?;
                (ExprKind::If(condition?, branches[0].clone(), branches[1].clone()), branches[0].ty().clone())
            }
            ast::ExprKind::Array(items) => {
                let items = all(items.iter().map(|item| self.expr(item, scope)))?;
                let items = self.unify(&items)?;
                let ty = self.array_type(items[0].ty().clone(), &BigInt::from(items.len()), span)?;
                (ExprKind::Array(items), ty)
            }
            ast::ExprKind::Repeat(item, length) => {
                let (item, times) = (self.expr(item, scope), self.integer(length, scope));
                let item = item?;
                let ty = self.array_type(item.ty().clone(), &times?, length.span)?;
                (ExprKind::Repeat(item), ty)
            }
            ast::ExprKind::Binder(binder @ (Binder::Forall | Binder::Exists), bindings, body) => {
                return self.quantified(*binder == Binder::Forall, bindings, body, span, scope);
            }
            ast::ExprKind::Text(_) | ast::ExprKind::Set(_) | ast::ExprKind::Map(_) | ast::ExprKind::Traces(_) => {
                return self.fail(span, "expected a value");
            }
            _ => return self.fail(span, "this speaks of steps or runs, and here only one state is in sight"),
        };
        Ok(Expr::new(kind, ty, span))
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
        self.refer(span, self.items.span(item), || match value.kind() {
            ExprKind::Constant(constant) => Some(format!("{} = {}", value.ty(), value.ty().show(constant))),
            _ => Some(value.ty().to_string()),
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
    ) -> Checked<(ExprKind, Type)> {
        let text = self.given_name(&name.text, name.span, scope)?;
        let (Meaning::Function(function), _, part) = self.lookup(text, name.span, Kind::Function, scope)? else {
            let error = Diagnostic::new(span, format!("`{text}` is a procedure, so its call must stand alone"));
            return Err(self.report(error.help(format!("write `{text}(...);` or `let x = {text}(...);`"))));
        };
        let arguments = self.positional(text, arguments, function.parameters.len(), span)?;
        let arguments =
            all(arguments.into_iter().zip(&function.parameters).map(|(argument, ty)| self.typed(argument, ty, scope)))?;
        let ty = function.body.ty().clone();
        Ok((ExprKind::Call { part, function, arguments }, ty))
    }

    fn binary(&mut self, op: BinaryOp, left: Expr, right: Expr) -> Checked<(ExprKind, Type)> {
        use BinaryOp::*;
        let compares = matches!(op, Equal | NotEqual | Less | AtMost | Greater | AtLeast);
        let takes_any = matches!(op, And | Or | Implies | Equal | NotEqual)
            || (matches!(op, BitAnd | BitOr | BitXor) && *left.ty() == Type::Bool);
        if !takes_any {
            self.require_number(&left).and(self.require_number(&right))?;
        }
        let is_exact = |ty: &Type| !compares || !(may_lose_bits(&left, ty) || may_lose_bits(&right, ty));
        let met = common_type(left.ty(), right.ty())
            .filter(is_exact)
            .and_then(|ty| converted(&left, &ty).zip(converted(&right, &ty)));
        let (left, right) = match met {
            _ if matches!(op, ShiftLeft | ShiftRight) || (left.ty().is_integer() && right.ty().is_integer()) => {
                (left, right)
            }
            Some(operands) => operands,
            None if compares && (is_mask(&left) || is_mask(&right)) && exact(left.ty()) == exact(right.ty()) => {
                let error =
                    Diagnostic::new(left.span().to(right.span()), "it is unclear in which word `!` is computed");
                return Err(self.report(error.help("give its operand a type, as in `!(0 as u8)`")));
            }
            // Any two numbers can be compared, as the integers that they stand for.
            None if compares && let Some(ty) = exact(left.ty()).filter(|ty| exact(right.ty()).as_ref() == Some(ty)) => {
                (cast(&left, &ty), cast(&right, &ty))
            }
            None => return Err(self.unify(&[left, right]).expect_err("they did not meet")),
        };
        let ty = if compares { Type::Bool } else { result_type(left.ty()) };
        Ok((ExprKind::Binary(op, left, right), ty))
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

/// Arithmetic on ranges is exact, and may leave them.
fn result_type(operand: &Type) -> Type {
    if operand.is_integer() { Type::Int } else { operand.clone() }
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
