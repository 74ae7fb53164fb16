//! Networks: their processes, mutations and start.

mod claim;
mod deleted;
mod runs;
mod statement;
mod tables;
mod temporal;

use std::rc::Rc;

pub use claim::NAMES;
pub use tables::{Tables, is_open_sort};
pub use temporal::is_branching_operator;
use twinproof_model::network::{Mutation, MutationStep, Network, Process, Role, Sort, Statement, Step};
use twinproof_model::{BinaryOp, Expr, TAU, Type, VarId};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, DeclarationKind};
use twinproof_syntax::network::{self as written, Member};

use crate::items::ItemId;
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all};

/// How many steps one mutation may have.
const MAX_STEPS: usize = 256;

pub struct Declared<'a> {
    network: Network,
    written: &'a written::Network,
    item: ItemId,
    /// The first place where a step writes to what is not its own process's.
    foreign_write: Option<Span>,
}

/// A network in the making.
struct Builder {
    network: Network,
    /// While the steps of a process are read, the local that holds `self`.
    this: Option<VarId>,
    /// Whether a step is being read, of a process or of the network.
    in_step: bool,
    /// The locals and parameters in scope, each with whether it can be assigned.
    locals: Vec<(VarId, bool)>,
    foreign_write: Option<Span>,
}

impl Builder {
    /// Declares a local, and puts it in scope.
    fn bind<'a>(&mut self, name: &'a ast::Name, ty: &Type, is_assignable: bool, scope: &mut Scope<'a>) -> VarId {
        let variable = self.network.add_variable(&name.text, Role::Local, ty, name.span);
        self.locals.push((variable, is_assignable));
        *scope = scope.with(name, Binding::Value(self.network.read(variable, &[], name.span)));
        variable
    }
}

impl<'a> Elaborator<'a, '_> {
    pub fn network(
        &mut self,
        name: &ast::Name,
        written: &'a written::Network,
        item: ItemId,
    ) -> Checked<Rc<Declared<'a>>> {
        let (scope, network) =
            (Scope::inside(Some(item)), Network { name: name.text.clone(), span: name.span, ..Network::default() });
        let mut builder = Builder { network, this: None, in_step: false, locals: Vec::new(), foreign_write: None };
        let (members, sorts): (_, Vec<_>) =
            (self.networks[&item].members.clone(), self.networks[&item].sorts().collect());
        let sort = |&(name, member, live): &(&ast::Name, &Member, VarId)| Sort {
            name: name.text.clone(),
            live,
            bound: 0,
            is_constant: matches!(member, Member::Sort { is_constant: true, .. }),
            is_ordered: matches!(member, Member::Sort { is_ordered: true, .. }),
        };
        builder.network.sorts = sorts.iter().map(sort).collect();

        let shared = self.shared_variables(written, &mut builder, &scope);
        let tables = all(members.into_iter().map(|(name, member, _)| self.tables_of(name, member, &scope)));
        builder.network.variables.extend(shared.and(tables)?.concat());
        let first_values = self.first_values(written, &builder.network, &scope);
        let axioms = all(written.axioms.iter().map(|axiom| self.axiom(axiom, &builder.network, &scope)));

        let templates = sorts.iter().enumerate().filter_map(|(sort, (_, member, _))| match member {
            Member::Process(process) => Some((sort, process)),
            _ => None,
        });
        let processes = all(templates.map(|(sort, process)| self.process(sort, process, &mut builder, &scope)));
        builder.network.processes = processes.clone().unwrap_or_default();
        let distinct = self.distinct(written.mutations.iter().map(|mutation| &mutation.name));
        let mutations = all(written.mutations.iter().map(|mutation| self.mutation(mutation, &mut builder, &scope)));
        let init = self.statements(written.init.as_deref().unwrap_or_default(), &mut builder, &scope);
        processes.and(distinct)?;
        let Builder { mut network, foreign_write, .. } = builder;
        (network.mutations, network.init) = (mutations?, init?);
        (network.first_values, network.axioms) = (first_values?, axioms?);
        deleted::protect(&mut network);
        Ok(Rc::new(Declared { network, written, item, foreign_write }))
    }

    fn shared_variables(
        &mut self,
        written: &'a written::Network,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<()> {
        let each = written.declarations.iter().map(|declaration| {
            let DeclarationKind::Variable(ty, _) = &declaration.kind else { return Ok(()) };
            let (entry, name) = (self.ty(ty, scope)?, &declaration.name);
            if is_open_sort(&entry) && !self.is_constant_sort(&entry, scope) {
                let error = Diagnostic::new(ty.span, "a shared variable cannot hold a member, since there may be none");
                return Err(self.report(error.help(format!("write `relation {}({entry});`", name.text))));
            }
            builder.network.add_variable(&name.text, Role::Shared, &entry, name.span);
            Ok(())
        });
        all(each).map(drop)
    }

    /// One statement for each shared variable.
    fn first_values(
        &mut self,
        written: &'a written::Network,
        network: &Network,
        scope: &Scope<'a>,
    ) -> Checked<Vec<Statement>> {
        let values = written.declarations.iter().filter_map(|declaration| match &declaration.kind {
            DeclarationKind::Variable(_, value) => Some(value.as_ref()),
            _ => None,
        });
        all(values.enumerate().map(|(variable, value)| {
            let mut statements = self.assignment(network.target(variable, &[]), value, network, scope)?;
            match (&statements[..], value) {
                ([Statement::Assign(_, first)], Some(value)) if !network.reads_only_constants(first) => {
                    let error = Diagnostic::new(value.span, "the first value of a shared variable is a constant");
                    Err(self.report(error.help("assign it in `init`")))
                }
                ([_], _) => Ok(statements.remove(0)),
                _ => Ok(Statement::Choose(vec![statements])),
            }
        }))
    }

    fn axiom(&mut self, written: &'a ast::Expr, network: &Network, scope: &Scope<'a>) -> Checked<Expr> {
        let axiom = self.condition(written, scope)?;
        let Some(read) = axiom.variables().into_iter().find(|read| !network.is_constant(*read)) else {
            return Ok(axiom);
        };
        let name = &network.variables[read].name;
        let error =
            Diagnostic::new(written.span, format!("an axiom speaks only of constants, and `{name}` can change"));
        Err(self.report(error.help("to restrict the first state, write `assume` in `init`")))
    }

    fn process(
        &mut self,
        sort: usize,
        written: &'a written::Process,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Process> {
        let network = &mut builder.network;
        let (ty, first) = (network.sort_type(sort).clone(), network.sorts[sort].live + 1);
        let this = network.add_variable("self", Role::Local, &ty, written.this.span);
        let itself = [network.read(this, &[], written.this.span)];
        let mut scope = scope.with(&written.this, Binding::Value(itself[0].clone()));
        for (table, field) in (first..).zip(written.fields()) {
            scope = scope.with(&field.name, Binding::Value(network.read(table, &itself, field.name.span)));
        }
        let restart = all((first + written.parameters.len()..).zip(&written.variables).map(|(table, (_, value))| {
            let statements = self.assignment(network.target(table, &itself), value.as_ref(), network, &scope)?;
            let mut reads_variable = false;
            if let Statement::Assign(_, first) = &statements[0] {
                first.for_each_variable(&mut |_, read| reads_variable |= network.variables[read].role == Role::Field);
            }
            match value.as_ref().filter(|_| reads_variable) {
                Some(value) => self.fail(value.span, "a first value can read parameters, and no variable of a process"),
                None => Ok(statements),
            }
        }));
        (builder.this, builder.in_step) = (Some(this), true);
        let distinct = self.distinct(written.steps.iter().map(|step| &step.name));
        let steps = all(written.steps.iter().map(|step| {
            let (guard, body) =
                (self.guard(step.guard.as_ref(), step.name.span, &scope), self.statements(&step.body, builder, &scope));
            Ok(Step { name: step.name.text.clone(), guard: guard?, body: body? })
        }));
        (builder.this, builder.in_step) = (None, false);
        distinct.and(Ok(Process { sort, this, steps: steps?, restart: restart?.concat() }))
    }

    fn guard(&mut self, written: Option<&'a ast::Expr>, span: Span, scope: &Scope<'a>) -> Checked<Expr> {
        written.map_or_else(|| Ok(Expr::truth(true, span)), |guard| self.condition(guard, scope))
    }

    fn mutation(
        &mut self,
        written: &'a written::Mutation,
        builder: &mut Builder,
        scope: &Scope<'a>,
    ) -> Checked<Mutation> {
        let (span, mut scope, mut parameters) = (written.name.span, scope.clone(), Vec::new());
        let count: usize = written.stages.iter().map(Vec::len).sum();
        if !(1..=MAX_STEPS).contains(&count) {
            return self.fail(span, format!("a mutation has from 1 to {MAX_STEPS} steps"));
        } else if written.name.text == TAU {
            return self.fail(span, "`tau` is the silent event, so this needs another name");
        }
        builder.locals.clear();
        for (parameter, ty) in written.parameters.iter().zip(self.parameter_types(&written.parameters, &scope)?) {
            self.require_listable(&ty, parameter.ty.span)?;
            parameters.push(builder.bind(&parameter.name, &ty, false, &mut scope));
        }
        let guard = self.guard(written.guard.as_ref(), span, &scope);
        let (mut steps, mut held) = (Vec::new(), if count > 1 { parameters.clone() } else { Vec::new() });
        builder.in_step = written.is_step;
        for (stage, statements) in written.stages.iter().enumerate() {
            let (is_last, is_alone) = (stage + 1 == written.stages.len(), statements.len() == 1);
            for (statement, text) in statements {
                let known = builder.locals.len();
                let body = match is_alone && !is_last {
                    true => self.network_statement(statement, builder, &mut scope),
                    false => self.statements(std::slice::from_ref(statement), builder, &scope),
                };
                let mark = format!("step{}_done", steps.len() + 1);
                let done =
                    (!is_last || !is_alone).then(|| builder.network.add_variable(&mark, Role::Held, &Type::Bool, span));
                held.extend(builder.locals[known..].iter().map(|(local, _)| *local).chain(done));
                steps.push(body.map(|body| MutationStep { text: text.clone(), stage, done, body }));
            }
        }
        builder.in_step = false;
        builder.locals.clear();
        let network = &mut builder.network;
        held.iter().for_each(|variable| network.variables[*variable].role = Role::Held);
        let live = parameters.iter().map(|parameter| network.is_live(&network.read(*parameter, &[], span)));
        let guard = Expr::join(BinaryOp::And, &live.chain([guard?]).collect::<Vec<_>>(), span);
        let (name, is_step) = (written.name.text.clone(), written.is_step);
        Ok(Mutation { name, is_step, parameters, guard, steps: all(steps.into_iter())?, held })
    }

    /// The type of something that takes each of its values in turn.
    fn require_listable(&mut self, ty: &Type, span: Span) -> Checked<()> {
        match ty.bounds().and(ty.cardinality()) {
            Some(_) => Ok(()),
            None => self.fail(span, format!("expected a sort, an enumeration, a range or `bool`, found `{ty}`")),
        }
    }
}
