//! The statements of steps, mutations and `init`.

use num_traits::ToPrimitive;
use twinproof_model::network::{Change, Network, Role, Statement};
use twinproof_model::program::Target;
use twinproof_model::{BinaryOp, Expr, ExprKind, Type, VarId};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Domain, StatementKind};
use twinproof_syntax::network::Action;
use twinproof_syntax::workflow;

use super::Builder;
use crate::items::{Kind, Meaning};
use crate::scope::Scope;
use crate::{Checked, Elaborator, all, count};

const STILL_REFERRED: &str = "something is deleted while a live process refers to it";

/// The variable that an expression is a part of, and the indices that lead to that part.
pub fn place(expr: &Expr) -> Option<(VarId, Vec<Expr>)> {
    match expr.kind() {
        ExprKind::Variable { variable, .. } => Some((*variable, Vec::new())),
        ExprKind::Index(array, index) => {
            place(array).map(|(variable, outer)| (variable, [outer, vec![index.clone()]].concat()))
        }
        _ => None,
    }
}

impl<'a> Elaborator<'a, '_> {
    pub(super) fn statements(
        &mut self,
        written: &'a [ast::Statement],
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Statement>> {
        let (mut scope, outer) = (scope.clone(), builder.locals.len());
        let each = all(written.iter().map(|statement| self.network_statement(statement, builder, &mut scope)));
        builder.locals.truncate(outer);
        Ok(each?.concat())
    }

    pub(super) fn network_statement(
        &mut self,
        written: &'a ast::Statement,
        builder: &mut Builder,
        scope: &mut Scope<'a>,
    ) -> Checked<Vec<Statement>> {
        let span = written.span;
        let statements = self.nested(span, |this| match &written.kind {
            StatementKind::Let(name, ty, value) => this.binding(name, ty.as_ref(), value.as_ref(), builder, scope),
            StatementKind::Assign(place, value) => {
                let target = this.assignable(place, builder, scope)?;
                this.assignment(target, Some(value), &builder.network, scope)
            }
            StatementKind::Assume(condition) => Ok(vec![Statement::Assume(this.condition(condition, scope)?)]),
            StatementKind::If(arms, otherwise) => this.conditional(arms, otherwise, builder, scope),
            StatementKind::For(name, range, body) => {
                let ends = [&range.low, &range.high].map(|end| this.integer(end, scope));
                let [low, high] = ends;
                let Some((low, high)) = low?.to_i64().zip((high? - u8::from(!range.inclusive)).to_i64()) else {
                    return this.fail(span, "the ends of a range must fit in `i64`");
                };
                let mut inner = scope.clone();
                let counter = builder.bind(name, &Type::Range { low, high: high.max(low) }, false, &mut inner);
                let body = this.statements(body, builder, &inner);
                builder.locals.pop();
                Ok(Vec::from_iter((low <= high).then_some(Statement::For(counter, body?))))
            }
            StatementKind::Choose(branches) => {
                Ok(vec![Statement::Choose(all(branches.iter().map(|branch| this.statements(branch, builder, scope)))?)])
            }
            StatementKind::Action(Action::New { .. } | Action::Delete(_)) if builder.in_step => {
                this.fail(span, "only a mutation or `init` can make and delete members")
            }
            StatementKind::Action(Action::New { name, sort, arguments }) => this.make(name.as_ref(), sort, arguments, span, builder, scope),
            StatementKind::Action(Action::Delete(member)) => this.delete(member, span, builder, scope),
            StatementKind::Action(Action::Update(bindings, changes)) => {
                let outer = builder.locals.len();
                let update = this.update(bindings, changes, builder, scope.clone());
                builder.locals.truncate(outer);
                builder.foreign_write = builder.foreign_write.or(builder.this.and(Some(span)));
                Ok(vec![update?])
            }
            StatementKind::Action(Action::Atomic(body)) => this.statements(body, builder, scope),
            _ => {
                let error = Diagnostic::new(span, "a network has no such statement");
                Err(this.report(error.note("it has `let`, assignments, `assume`, `if`, `for`, `choose`, `new`, `delete`, `+=`, `-=`, `forall`, `atomic` and `unordered`")))
            }
        });
        if let (Err(_), StatementKind::Let(name, ..) | StatementKind::Action(Action::New { name: Some(name), .. })) =
            (&statements, &written.kind)
        {
            // Its uses are no further errors.
            self.skipped_words.insert(&name.text);
        }
        statements
    }

    /// Without a value, or with `any`, the target takes any value, which for a sort is a live member.
    pub(super) fn assignment(
        &mut self,
        target: Target,
        value: Option<&'a ast::Expr>,
        network: &Network,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Statement>> {
        if let Some(value) = value.filter(|value| value.as_name() != Some("any")) {
            let value = self.typed(value, &target.ty, scope)?;
            return Ok(vec![Statement::Assign(target, value)]);
        }
        let is_live = network.is_live(&network.read(target.variable, &target.indices, network.span));
        let is_member = network.sort_of(&target.ty).is_some();
        Ok([Statement::Havoc(target)].into_iter().chain(is_member.then_some(Statement::Assume(is_live))).collect())
    }

    fn binding(
        &mut self,
        name: &'a ast::Name,
        ty: Option<&'a ast::Type>,
        value: Option<&'a ast::Expr>,
        builder: &mut Builder,
        scope: &mut Scope<'a>,
    ) -> Checked<Vec<Statement>> {
        let ty = match (ty, value.filter(|value| value.as_name() != Some("any"))) {
            (Some(ty), _) => self.ty(ty, scope)?,
            (None, Some(value)) => {
                let value = self.expr(value, scope)?;
                self.require_own_type(&value)?;
                value.ty().clone()
            }
            (None, None) => return self.fail(name.span, format!("`{}` needs a type to take any value of", name.text)),
        };
        let outer = scope.clone();
        let local = builder.bind(name, &ty, true, scope);
        self.assignment(builder.network.target(local, &[]), value, &builder.network, &outer)
    }

    fn assignable(&mut self, written: &'a ast::Expr, builder: &mut Builder, scope: &Scope<'a>) -> Checked<Target> {
        let read = self.expr(written, scope)?;
        let Some((variable, indices)) = place(&read) else {
            let error = Diagnostic::new(written.span, "only a variable or an element of one can be assigned");
            return Err(self.report(error.help("a relation is changed by `name += (tuple);` and `name -= (tuple);`")));
        };
        let is_own = match builder.network.variables[variable].role {
            Role::Shared => false,
            Role::Field => {
                matches!(indices[0].kind(), ExprKind::Variable { variable, .. } if Some(*variable) == builder.this)
            }
            _ if builder.locals.contains(&(variable, true)) => true,
            _ => return self.fail(written.span, "a parameter or a counter cannot be assigned"),
        };
        builder.foreign_write = builder.foreign_write.or((!is_own && builder.this.is_some()).then_some(written.span));
        Ok(Target { variable, indices, ty: read.ty().clone() })
    }

    fn conditional(
        &mut self,
        arms: &'a [(ast::Expr, Vec<ast::Statement>)],
        otherwise: &'a [ast::Statement],
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Statement>> {
        let Some(((condition, then), rest)) = arms.split_first() else {
            return self.statements(otherwise, builder, scope);
        };
        let (test, then) = (self.condition(condition, scope), self.statements(then, builder, scope));
        let rest = self.nested(condition.span, |this| this.conditional(rest, otherwise, builder, scope));
        Ok(vec![Statement::If(test?, then?, rest?)])
    }

    fn require_changeable(&mut self, sort: &Type, span: Span, scope: &Scope<'a>) -> Checked<()> {
        match self.is_constant_sort(sort, scope) {
            true => self.fail(span, format!("`{sort}` is a constant sort, so its members never change")),
            false => Ok(()),
        }
    }

    fn make(
        &mut self,
        name: Option<&'a ast::Name>,
        sort: &ast::Name,
        arguments: &'a [ast::Expr],
        span: Span,
        builder: &mut Builder,
        scope: &mut Scope<'a>,
    ) -> Checked<Vec<Statement>> {
        let ty = self.named_type(&sort.text, sort.span, scope)?;
        let network = &mut builder.network;
        let Some(id) = network.sort_of(&ty) else {
            return self.fail(sort.span, format!("`{ty}` is neither a sort nor a process"));
        };
        self.require_changeable(&ty, sort.span, scope)?;
        let is_parameter = |table: &VarId| network.variables.get(*table).is_some_and(|it| it.role == Role::Parameter);
        let parameters: Vec<VarId> = (network.sorts[id].live + 1..).take_while(is_parameter).collect();
        if parameters.len() != arguments.len() {
            let wanted = count(parameters.len(), "argument");
            return self.fail(span, format!("`{ty}` takes {wanted}, and is given {}", arguments.len()));
        }
        // The arguments are read before the new member is there.
        let (mut statements, mut values) = (Vec::new(), Vec::new());
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let value =
                network.add_variable("", Role::Local, &network.variables[*parameter].entry.clone(), argument.span);
            statements.push(self.assignment(network.target(value, &[]), Some(argument), network, scope));
            values.push(network.read(value, &[], argument.span));
        }
        let mut statements = all(statements.into_iter())?.concat();
        let locals =
            builder.locals.iter().map(|(local, _)| *local).chain(values.iter().filter_map(|it| Some(place(it)?.0)));
        let avoid = locals.filter(|local| network.variables[*local].entry == ty).collect();
        let variable = match name {
            Some(name) => builder.bind(name, &ty, true, scope),
            None => network.add_variable("", Role::Local, &ty, span),
        };
        let (network, member) = (&builder.network, [builder.network.read(variable, &[], span)]);
        statements.push(Statement::New { variable, avoid });
        statements.extend(
            parameters
                .iter()
                .zip(values)
                .map(|(table, value)| Statement::Assign(network.target(*table, &member), value)),
        );
        if let Some(process) = network.processes.iter().find(|process| process.sort == id) {
            statements.push(Statement::Assign(network.target(process.this, &[]), member[0].clone()));
            statements.extend_from_slice(&process.restart);
        }
        Ok(statements)
    }

    fn delete(
        &mut self,
        written: &'a ast::Expr,
        span: Span,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Statement>> {
        let (value, network) = (self.expr(written, scope)?, &mut builder.network);
        if network.sort_of(value.ty()).is_none() {
            return self
                .fail(written.span, format!("only a member of a sort can be deleted, and this is a `{}`", value.ty()));
        }
        self.require_changeable(value.ty(), written.span, scope)?;
        let variable = network.add_variable("", Role::Local, value.ty(), span);
        let member = network.read(variable, &[], span);
        let tables = network.variables.iter().enumerate();
        let references =
            tables.filter(|(_, it)| matches!(it.role, Role::Parameter | Role::Field) && it.entry == *value.ty());
        let is_referred = references.map(|(table, field)| {
            let process = Expr::new(ExprKind::Bound(0), field.columns[0].clone(), span);
            let refers = network.read(table, std::slice::from_ref(&process), span).relate(BinaryOp::Equal, &member);
            self.quantifier(false, field.columns[0].clone(), refers, span, scope)
        });
        let is_referred = Expr::join(BinaryOp::Or, &is_referred.collect::<Vec<_>>(), span);
        let check = is_referred.reads_state().then(|| Statement::Require(is_referred.negated(), STILL_REFERRED));
        Ok([Statement::Assign(network.target(variable, &[]), value), Statement::Delete(variable)]
            .into_iter()
            .chain(check)
            .collect())
    }

    fn update(
        &mut self,
        bindings: &'a [ast::Binding],
        changes: &'a [workflow::Change],
        builder: &mut Builder,
        mut scope: Scope<'a>,
    ) -> Checked<Statement> {
        let mut variables = Vec::new();
        for ast::Binding { name, domain } in bindings {
            let Domain::Type(written) = domain else { return self.fail(name.span, "expected a type, as in `n: Node`") };
            let ty = self.ty(written, &scope)?;
            self.require_listable(&ty, written.span)?;
            variables.push(builder.bind(name, &ty, false, &mut scope));
        }
        let network = &builder.network;
        let changes = all(changes.iter().map(|workflow::Change { relation: name, adds, tuple, guard }| {
            let guard = self.guard(guard.as_ref(), name.span, &scope);
            let (Meaning::Function(function), ..) = self.lookup(&name.text, name.span, Kind::Function, &scope)? else {
                return self.fail(name.span, format!("`{}` is not a relation", name.text));
            };
            let relation = match place(&function.body).map(|(table, _)| (table, network.variables[table].role)) {
                Some((relation, Role::Relation)) => relation,
                Some((_, Role::Constant)) => return self.fail(name.span, format!("`{}` is constant", name.text)),
                _ => return self.fail(name.span, format!("`{}` is not a relation", name.text)),
            };
            if function.parameters.len() != tuple.len() {
                let columns = count(function.parameters.len(), "column");
                return self.fail(name.span, format!("`{}` has {columns}, and is given {}", name.text, tuple.len()));
            }
            let tuple = all(tuple.iter().zip(&function.parameters).map(|(value, ty)| self.typed(value, ty, &scope)))?;
            let live = variables.iter().map(|variable| network.is_live(&network.read(*variable, &[], name.span)));
            let guard = Expr::join(BinaryOp::And, &live.chain([guard?]).collect::<Vec<_>>(), name.span);
            Ok(Change { target: network.target(relation, &tuple), adds: *adds, guard })
        }))?;
        Ok(Statement::Update(variables, changes))
    }
}
