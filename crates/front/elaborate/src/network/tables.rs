//! A network's sorts, relations and processes as tables, and the expressions that read them.

use twinproof_model::network::{Role, Variable, indexed, sort_type, table_type};
use twinproof_model::{BinaryOp, Expr, ExprKind, Function, Type, VarId};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, DeclarationKind};
use twinproof_syntax::network::{self as written, Member};

use crate::items::{ItemId, Kind, Meaning};
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all};

/// The greatest number in a column of a relation.
const MAX_COLUMN: i128 = 1 << 12;

/// Where the tables of a network are among its variables: after the shared ones, in order of declaration.
pub struct Tables<'a> {
    /// Each with the number of its first table.
    pub members: Vec<(&'a ast::Name, &'a Member, VarId)>,
    /// For each sort, how many members it has. Empty, unless the network is read as an event system.
    sizes: Vec<u32>,
}

impl<'a> Tables<'a> {
    /// The sorts of components and of processes.
    pub fn sorts(&self) -> impl Iterator<Item = (&'a ast::Name, &'a Member, VarId)> {
        self.members.iter().copied().filter(|(_, member, _)| member.is_sort())
    }
}

/// Whether this is the type of a sort that has no size yet.
pub fn is_open_sort(ty: &Type) -> bool {
    matches!(ty, Type::Enum(enumeration) if enumeration.variants.is_empty())
}

fn entry(part: usize, variable: VarId, ty: Type, indices: &[Expr], span: Span) -> Expr {
    let columns: Vec<Type> = indices.iter().map(|index| index.ty().clone()).collect();
    indexed(Expr::new(ExprKind::Variable { part, variable }, table_type(&columns, ty), span), indices, span)
}

/// A sort that is in sight.
struct Sighted<'a> {
    member: &'a Member,
    network: ItemId,
    part: usize,
    live: VarId,
}

impl<'a> Elaborator<'a, '_> {
    pub fn declare_network(&mut self, network: &'a written::Network, id: ItemId, sizes: Vec<u32>) {
        let is_shared = |declaration: &&ast::Declaration| matches!(declaration.kind, DeclarationKind::Variable(..));
        let (mut next, mut members) = (network.declarations.iter().filter(is_shared).count(), Vec::new());
        for declaration in &network.declarations {
            if let DeclarationKind::Member(member) = &declaration.kind {
                members.push((&declaration.name, member, next));
                next += 1 + if let Member::Process(process) = member { process.fields().count() } else { 0 };
            }
        }
        self.networks.insert(id, Tables { members, sizes });
        self.declare(&network.declarations, Some(id));
    }

    /// A sort is a type, and anything else is a function that reads its table.
    pub fn network_member(&mut self, name: &ast::Name, member: &'a Member, scope: &Scope<'a>) -> Checked<Meaning<'a>> {
        let tables = &self.networks[&scope.owner.expect("it is declared in a network")];
        let (Member::Relation(columns) | Member::Constant(columns, _)) = member else {
            let size = tables.sorts().zip(&tables.sizes).find(|((other, ..), _)| other.span == name.span);
            let ty = sort_type(&name.text, size.map_or(0, |(_, size)| 1.max(*size)));
            let others = self.candidates(&name.text, Kind::Type, scope);
            return match others.iter().filter_map(|(item, _)| self.items.span(*item)).find(|span| *span != name.span) {
                Some(other) => Err(self.report(
                    Diagnostic::new(name.span, format!("there is another type named `{}`", name.text))
                        .label(other, "here"),
                )),
                None => Ok(Meaning::Type(ty)),
            };
        };
        let &(.., table) = tables.members.iter().find(|(other, ..)| other.span == name.span).expect("it was listed");
        let parameters = all(columns.iter().map(|column| match self.ty(column, scope)? {
            ty @ Type::Enum(_) => Ok(ty),
            ty @ Type::Range { low, high } if low >= 0 && i128::from(high) <= MAX_COLUMN => Ok(ty),
            _ => {
                self.fail(column.span, format!("a column is a sort, an enumeration or a range within 0..={MAX_COLUMN}"))
            }
        }))?;
        let result = match member {
            Member::Constant(_, result) => self.constant_result(columns, result.as_ref(), scope)?,
            _ => Type::Bool,
        };
        let indices =
            parameters.iter().enumerate().map(|(level, ty)| Expr::new(ExprKind::Bound(level), ty.clone(), name.span));
        let body = entry(0, table, result, &indices.collect::<Vec<_>>(), name.span);
        Ok(Meaning::Function(Function::new(name.text.clone(), parameters, body)))
    }

    /// The type of the entries of a constant table, which can speak of no member that comes and goes.
    fn constant_result(
        &mut self,
        columns: &'a [ast::Type],
        result: Option<&'a ast::Type>,
        scope: &Scope<'a>,
    ) -> Checked<Type> {
        all(columns.iter().chain(result).map(|written| match self.ty(written, scope)? {
            Type::Array(..) => self.fail(written.span, "a function without a body cannot give an array"),
            ty if self.sighted(&ty, scope).is_some() && !self.is_constant_sort(&ty, scope) => {
                let error = Diagnostic::new(written.span, format!("this never changes, and the members of `{ty}` can"));
                Err(self.report(error.help("use a sort that is declared with `const sort`")))
            }
            _ => Ok(()),
        }))?;
        result.map_or(Ok(Type::Bool), |written| self.ty(written, scope))
    }

    /// The variables that one declaration of a network stands for.
    pub(super) fn tables_of(
        &mut self,
        name: &ast::Name,
        member: &'a Member,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Variable>> {
        let table =
            |name: &str, span, role, columns, entry| Variable { name: name.to_owned(), role, columns, entry, span };
        let sort = match self.network_member(name, member, scope)? {
            Meaning::Function(it) => {
                let role = if let Member::Constant(..) = member { Role::Constant } else { Role::Relation };
                return Ok(vec![table(&name.text, name.span, role, it.parameters.clone(), it.body.ty().clone())]);
            }
            Meaning::Type(sort) => sort,
            _ => unreachable!("a member is a relation or a sort"),
        };
        let mut tables = vec![table(&name.text, name.span, Role::Live, vec![sort.clone()], Type::Bool)];
        if let Member::Process(process) = member {
            let distinct = self.distinct(process.fields().map(|field| &field.name));
            tables.extend(all(process.fields().enumerate().map(|(position, ast::Parameter { name, ty })| {
                let role = if position < process.parameters.len() { Role::Parameter } else { Role::Field };
                Ok(table(&name.text, name.span, role, vec![sort.clone()], self.ty(ty, scope)?))
            }))?);
            distinct?;
        }
        Ok(tables)
    }

    fn sighted(&self, ty: &Type, scope: &Scope<'a>) -> Option<Sighted<'a>> {
        let Type::Enum(enumeration) = ty else { return None };
        self.candidates(&enumeration.name, Kind::Type, scope).into_iter().find_map(|(item, part)| {
            let network = self.items.owner(item)?;
            let (_, member, live) =
                self.networks.get(&network)?.sorts().find(|(name, ..)| name.text == enumeration.name)?;
            Some(Sighted { member, network, part, live })
        })
    }

    pub(super) fn is_constant_sort(&self, ty: &Type, scope: &Scope<'a>) -> bool {
        self.sighted(ty, scope).is_some_and(|it| matches!(it.member, Member::Sort { is_constant: true, .. }))
    }

    /// `<`, `<=`, `>` or `>=` between two members of one sort, if it is that.
    pub fn compare_members(
        &mut self,
        op: BinaryOp,
        [left, right]: [&Expr; 2],
        span: Span,
        scope: &Scope<'a>,
    ) -> Option<Checked<Expr>> {
        let is_order = matches!(op, BinaryOp::Less | BinaryOp::AtMost | BinaryOp::Greater | BinaryOp::AtLeast);
        let sort = (is_order && left.ty() == right.ty()).then(|| self.sighted(left.ty(), scope))??;
        Some(if let Member::Sort { is_ordered: true, .. } = sort.member {
            Ok(Expr::new(ExprKind::Binary(op, left.clone(), right.clone()), Type::Bool, span))
        } else {
            let error = Diagnostic::new(span, format!("the members of `{}` have no order", left.ty()));
            Err(self.report(error.help("only those of a `const ordered sort` have one")))
        })
    }

    /// The quantifier that binds the next variable of a scope. Over a sort, it counts only the live members.
    pub fn quantifier(&self, universal: bool, domain: Type, mut body: Expr, span: Span, scope: &Scope<'a>) -> Expr {
        if let Some(Sighted { part, live, .. }) = self.sighted(&domain, scope) {
            let is_live =
                entry(part, live, Type::Bool, &[Expr::new(ExprKind::Bound(scope.bound), domain.clone(), span)], span);
            body = is_live.relate(if universal { BinaryOp::Implies } else { BinaryOp::And }, &body);
        }
        Expr::new(ExprKind::Quantified { universal, domain, body }, Type::Bool, span)
    }

    /// Whether what stands before a dot is a value, and so must be a process.
    pub fn is_process(&self, written: &'a ast::Expr, scope: &Scope<'a>) -> bool {
        let (written, scope) = scope.resolve(written);
        match &*written.kind {
            ast::ExprKind::Name(name) => matches!(scope.get(name), Some(Binding::Bound { .. } | Binding::Value(_))),
            ast::ExprKind::Member(base, _) => self.is_process(base, &scope),
            ast::ExprKind::Call(name, _) => !self.candidates(&name.text, Kind::Function, &scope).is_empty(),
            kind => matches!(kind, ast::ExprKind::If(..)),
        }
    }

    /// A parameter or a variable of a process.
    pub fn field(&mut self, process: Expr, field: &ast::Expr, span: Span, scope: &Scope<'a>) -> Checked<Expr> {
        let Some(Sighted { member: Member::Process(template), network, part, live }) =
            self.sighted(process.ty(), scope)
        else {
            return self
                .fail(process.span(), format!("only a process has variables, and this is a `{}`", process.ty()));
        };
        let Some(name) = field.as_name() else { return self.fail(field.span, "expected the name of a variable") };
        let Some((position, found)) = template.fields().enumerate().find(|(_, it)| it.name.text == name) else {
            let error =
                Diagnostic::new(field.span, format!("`{}` has no parameter or variable `{name}`", process.ty()));
            return Err(self.report_unknown(name, error.suggest(name, template.fields().map(|it| &it.name.text))));
        };
        let ty = self.ty(&found.ty, &Scope::inside(Some(network)))?;
        Ok(entry(part, live + 1 + position, ty, &[process], span))
    }
}
