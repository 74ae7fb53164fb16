//! Statements to instructions.

use twinproof_model::program::{Instruction, Target};
use twinproof_model::{BinaryOp, Expr, ExprKind, TAU, Type, Value};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Statement, StatementKind};

use crate::bounds::{Bounds, bounds, of_binary};
use crate::coerce::cast;
use crate::items::{Kind, Meaning};
use crate::program::{Builder, Exit, LATER, Loop};
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all, count};

fn read(target: &Target, span: Span) -> Expr {
    Expr::new(ExprKind::Variable { part: 0, variable: target.variable }, target.ty.clone(), span)
}

/// Bounds on an end of a `for`. They decide the counter's type, which stored evidence relies on, so they follow only sums.
fn counter_bounds(end: &Expr) -> Bounds {
    match end.kind() {
        _ if end.is_closed() => bounds(end),
        _ if *end.ty() != Type::Int => end.ty().bounds(),
        ExprKind::Cast(operand) if operand.ty().is_number() => counter_bounds(operand),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) => {
            of_binary(*op, counter_bounds(left), counter_bounds(right))
        }
        _ => None,
    }
}

pub fn bind<'a>(scope: &Scope<'a>, name: &'a ast::Name, target: &Target, is_assignable: bool) -> Scope<'a> {
    scope.with(name, Binding::Local { variable: target.variable, ty: target.ty.clone(), is_assignable })
}

impl<'a> Elaborator<'a, '_> {
    pub fn block(&mut self, statements: &'a [Statement], builder: &mut Builder, scope: &Scope<'a>) -> Checked<()> {
        let mut scope = scope.clone();
        all(statements.iter().map(|each| self.nested(each.span, |this| this.statement(each, builder, &mut scope))))
            .map(drop)
    }

    fn statement(&mut self, statement: &'a Statement, builder: &mut Builder, scope: &mut Scope<'a>) -> Checked<()> {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Let(name, ty, value) => {
                let local = self.local(name, ty.as_ref(), value.as_ref(), span, builder, scope);
                // Its uses are no further errors.
                let local = local.inspect_err(|_| _ = self.skipped_words.insert(&name.text))?;
                let is_pointer = match (ty, value) {
                    (Some(ty), _) => self.is_pointer_type(ty),
                    (None, value) => value.as_ref().is_some_and(|value| self.is_pointer(value, scope)),
                };
                self.pointers.extend(is_pointer.then_some(name.span));
                *scope = bind(scope, name, &local, true);
            }
            StatementKind::Assign(place, value) => {
                let target = self.target(place, scope)?;
                let value = self.value_or_any(value, &target.ty, builder, scope)?;
                builder.assign(&target, value, span);
            }
            StatementKind::Assume(condition) => {
                builder.add(Instruction::Assume { condition: self.condition(condition, scope)?, next: LATER }, span);
            }
            StatementKind::If(arms, otherwise) => {
                let mut ends = Vec::new();
                let arms = all(arms.iter().map(|(condition, body)| {
                    let (skip, is_sound) = self.test(condition, builder, scope);
                    let body = self.block(body, builder, scope);
                    ends.extend(std::mem::replace(&mut builder.exits, vec![skip]));
                    is_sound.and(body)
                }));
                let otherwise = self.block(otherwise, builder, scope);
                builder.exits.extend(ends);
                arms.and(otherwise)?;
            }
            StatementKind::While(condition, body) => {
                let (skip, is_sound) = self.test(condition, builder, scope);
                is_sound.and(self.cycle(skip.0, vec![skip], body, builder, scope))?;
            }
            StatementKind::For(name, range, body) => self.for_loop(name, range, body, span, builder, scope)?,
            StatementKind::Loop(body) => {
                // The head is an instruction of its own, so that even an empty body has something to return to.
                let head = builder.add(Instruction::Assume { condition: Expr::truth(true, span), next: LATER }, span);
                self.cycle(head, Vec::new(), body, builder, scope)?;
            }
            StatementKind::Repeat(body) => {
                let head = builder.add(Instruction::Choose(vec![LATER; 2]), span);
                self.cycle(head, vec![(head, 1)], body, builder, scope)?;
            }
            StatementKind::Choose(branches) => {
                let (head, mut ends) =
                    (builder.add(Instruction::Choose(vec![LATER; branches.len()]), span), Vec::new());
                let branches = all(branches.iter().enumerate().map(|(number, body)| {
                    builder.exits = vec![(head, number)];
                    let body = self.block(body, builder, scope);
                    ends.append(&mut builder.exits);
                    body
                }));
                builder.exits = ends;
                branches?;
            }
            kind @ (StatementKind::Break | StatementKind::Continue) => {
                let Some(Loop { breaks, continues }) = builder.loops.last_mut() else {
                    return self.fail(span, "this is not inside a loop");
                };
                if let StatementKind::Break = kind { breaks } else { continues }.append(&mut builder.exits);
            }
            StatementKind::Return(value) => self.return_from(value.as_ref(), span, builder, scope)?,
            StatementKind::Emit(name, values) => self.emit(name, values, span, builder, scope)?,
            StatementKind::Action(_) => unreachable!("it is parsed only in a network"),
            StatementKind::Declassify(value) => {
                builder.add(Instruction::Declassify { value: self.expr(value, scope)?, next: LATER }, span);
            }
            StatementKind::Observe => _ = builder.add(Instruction::Observe { next: LATER }, span),
            StatementKind::Call(call)
                if let ast::ExprKind::Call(name, arguments) = &*call.kind
                    && self.is_built_in(name, "declassify", scope) =>
            {
                let written = self.positional("declassify", arguments, 1, span)?[0];
                builder.add(Instruction::Declassify { value: self.expr(written, scope)?, next: LATER }, span);
            }
            StatementKind::Call(call) => {
                if self.procedure_call(call, builder, scope)?.is_none() {
                    self.expr(call, scope)?;
                    return self.fail(span, "a function does nothing unless its value is used");
                }
            }
        }
        Ok(())
    }

    /// Adds a test, even for a condition with errors, so that the blocks around it can be checked.
    fn test(&mut self, condition: &'a ast::Expr, builder: &mut Builder, scope: &Scope<'a>) -> (Exit, Checked<()>) {
        let checked = self.condition(condition, scope);
        (builder.branch(checked.clone().unwrap_or_else(|_| Expr::truth(true, condition.span))), checked.map(drop))
    }

    /// The body of a loop. Afterwards the open exits are those that go round again, and the breaks are returned.
    fn loop_body(&mut self, body: &'a [Statement], builder: &mut Builder, scope: &Scope<'a>) -> Checked<Vec<Exit>> {
        builder.loops.push(Loop::default());
        let body = self.block(body, builder, scope);
        let Loop { breaks, continues } = builder.loops.pop().expect("it was pushed above");
        builder.exits.extend(continues);
        body.map(|()| breaks)
    }

    fn cycle(
        &mut self,
        head: usize,
        leaving: Vec<Exit>,
        body: &'a [Statement],
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<()> {
        let breaks = self.loop_body(body, builder, scope)?;
        builder.jump(head);
        builder.exits = [leaving, breaks].concat();
        Ok(())
    }

    /// The counter never passes its last value, so its type is as narrow as the range.
    fn for_loop(
        &mut self,
        name: &'a ast::Name,
        range: &'a ast::Range,
        body: &'a [Statement],
        span: Span,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<()> {
        let [first, high] = [&range.low, &range.high].map(|bound| self.typed(bound, &Type::Int, scope));
        let (first, high) = (first?, high?);
        let apply =
            |op, left: &Expr, right: &Expr, ty| Expr::new(ExprKind::Binary(op, left.clone(), right.clone()), ty, span);
        let one = Expr::constant(Value::int(1), Type::Int, span);
        let mut last = if range.inclusive { high } else { apply(BinaryOp::Subtract, &high, &one, Type::Int) };
        let bounds = counter_bounds(&first).zip(counter_bounds(&last));
        let narrow = bounds.and_then(|((low, _), (_, high))| {
            Some(Type::Range { low: low.try_into().ok()?, high: high.max(low).try_into().ok()? })
        });
        let ty = narrow.unwrap_or(Type::Int);

        let skip = builder.branch(apply(BinaryOp::AtMost, &first, &last, Type::Bool));
        if last.reads_state() {
            let saved = builder.local("", &ty, span);
            builder.assign(&saved, Some(cast(&last, &ty)), span);
            last = read(&saved, span);
        }
        let counter = builder.local(&name.text, &ty, name.span);
        builder.assign(&counter, Some(cast(&first, &ty)), span);
        let head = builder.next_location();
        let breaks = self.loop_body(body, builder, &bind(scope, name, &counter, false))?;
        let done = builder.branch(apply(BinaryOp::Less, &read(&counter, span), &last, Type::Bool));
        builder.assign(&counter, Some(cast(&apply(BinaryOp::Add, &read(&counter, span), &one, Type::Int), &ty)), span);
        builder.jump(head);
        builder.exits = [vec![skip, done], breaks].concat();
        Ok(())
    }

    fn local(
        &mut self,
        name: &ast::Name,
        ty: Option<&'a ast::Type>,
        value: Option<&'a ast::Expr>,
        span: Span,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Target> {
        let (ty, value) = match (ty, value.filter(|value| value.as_name() != Some("any"))) {
            (Some(ty), value) => {
                let ty = self.ty(ty, scope)?;
                let value = value.map(|value| self.value_or_any(value, &ty, builder, scope)).transpose()?;
                (ty, value.flatten())
            }
            (None, Some(value)) => {
                let value = self.result(value, builder, scope)?.map_or_else(|| self.expr(value, scope), Ok)?;
                self.require_own_type(&value)?;
                (value.ty().clone(), Some(value))
            }
            (None, None) => {
                let error = Diagnostic::new(name.span, format!("`{}` needs a type to take any value of", name.text));
                return Err(self.report(error.help(format!("write `let {}: 0..=3 = any;`", name.text))));
            }
        };
        let local = builder.local(&name.text, &ty, name.span);
        builder.assign(&local, value, span);
        Ok(local)
    }

    fn target(&mut self, place: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Target> {
        if let ast::ExprKind::Index(array, index) = &*place.kind {
            let (target, index) = (self.target(array, scope), self.number(index, scope));
            let mut target = target?;
            target.ty = self.element_type(&target.ty, array.span)?;
            target.indices.push(index?);
            return Ok(target);
        }
        let is_fixed = matches!(
            place.as_name().and_then(|name| scope.get(name)),
            Some(Binding::Local { is_assignable: false, .. })
        );
        let read = self.expr(place, scope)?;
        match read.kind() {
            _ if is_fixed => self.fail(place.span, "the counter of a `for` loop cannot be assigned"),
            ExprKind::Variable { variable, .. } => {
                Ok(Target { variable: *variable, indices: Vec::new(), ty: read.ty().clone() })
            }
            _ => self.fail(place.span, "only a variable or an element of one can be assigned"),
        }
    }

    /// If this calls a procedure, its result. The body is added first.
    fn result(&mut self, written: &'a ast::Expr, builder: &mut Builder, scope: &Scope<'a>) -> Checked<Option<Expr>> {
        match self.procedure_call(written, builder, scope)? {
            None => Ok(None),
            Some(Some(result)) => Ok(Some(read(&result, written.span))),
            Some(None) => self.fail(written.span, "this procedure returns no value"),
        }
    }

    /// An expression or the result of a procedure, in a given type, or `None` for `any`.
    pub fn value_or_any(
        &mut self,
        written: &'a ast::Expr,
        ty: &Type,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Option<Expr>> {
        if written.as_name() == Some("any") {
            return Ok(None);
        }
        match self.result(written, builder, scope)? {
            Some(result) => self.coerce(&result, ty).map(Some),
            None => self.typed(written, ty, scope).map(Some),
        }
    }

    fn emit(
        &mut self,
        name: &ast::Name,
        values: &'a [ast::Expr],
        span: Span,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<()> {
        let (event, types) =
            match (name.text != TAU).then(|| self.lookup(&name.text, name.span, Kind::Event, scope)).transpose()? {
                Some((Meaning::Event(event, declared), ..)) => (Some(event), declared.parameters),
                _ => (None, Vec::new()),
            };
        if values.len() != types.len() {
            return self.fail(
                span,
                format!("`{}` carries {}, and is given {}", name.text, count(types.len(), "value"), values.len()),
            );
        }
        let values = all(values.iter().zip(&types).map(|(value, ty)| match value.as_name() {
            Some("any") => {
                let chosen = builder.local("", ty, value.span);
                builder.assign(&chosen, None, value.span);
                Ok(read(&chosen, value.span))
            }
            _ => self.typed(value, ty, scope),
        }))?;
        builder.add(Instruction::Emit { event, values, next: LATER }, span);
        Ok(())
    }
}
