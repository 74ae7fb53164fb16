//! `constant_time`, and `hinted`, which gives a trace formula a guess at its invariant.

use twinproof_model::{ConstantTime, Expr, ExprKind, Property, SystemKind};
use twinproof_source::Diagnostic;
use twinproof_syntax::ast;

use crate::arguments::Arguments;
use crate::scope::{Binding, Scope, Subject};
use crate::{Checked, Elaborator, all};

pub const NAMES: [&str; 2] = ["constant_time", "hinted"];

/// The members of a set. Anything else is its only member.
fn members<'a>(written: &'a ast::Expr, scope: &Scope<'a>) -> Vec<(&'a ast::Expr, Scope<'a>)> {
    let (written, scope) = scope.resolve(written);
    match &*written.kind {
        ast::ExprKind::Set(members) => members.iter().map(|member| (member, scope.clone())).collect(),
        _ => vec![(written, scope)],
    }
}

fn has_index(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Index(_, index) if !index.is_closed() => true,
        ExprKind::Call { function, .. } if has_index(&function.body) => true,
        other => other.operands().into_iter().any(has_index),
    }
}

impl<'a> Elaborator<'a, '_> {
    pub fn relational(&mut self, arguments: &Arguments<'a>) -> Checked<Property> {
        if arguments.property() == "hinted" { self.hinted(arguments) } else { self.constant_time(arguments) }
    }

    fn constant_time(&mut self, arguments: &Arguments<'a>) -> Checked<Property> {
        let written = self.signature(arguments, 1, &["secret", "declassified"])?[0];
        let system = self.system(written, &arguments.scope)?;
        let (SystemKind::Program(program), None) = (system.kind(), system.machine()) else {
            return self.fail(written.span, format!("`{}` is not a program with statements", system.name()));
        };
        let (scope, secrets) = (arguments.scope.reading(Subject::whole(&system)), self.required(arguments, "secret")?);
        let secret =
            all(members(secrets, &scope).into_iter().map(|(member, scope)| match self.expr(member, &scope)?.kind() {
                ExprKind::Variable { variable, .. } => Ok(*variable),
                _ => self.fail(member.span, format!("a secret is a whole `var` of `{}`", system.name())),
            }));
        let declassified = arguments.get("declassified").map(|set| members(set, &scope)).unwrap_or_default();
        let declassified = all(declassified.into_iter().map(|(member, scope)| match self.expr(member, &scope)? {
            known if known.asks_if_final(0) => self.fail(member.span, "only variables and values can be declassified"),
            known => Ok(known),
        }));
        let (secret, declassified) = (secret?, declassified?);
        if secret.is_empty() {
            return self.fail(secrets.span, "there is no secret, so nothing could leak");
        }
        if let Some((_, value)) = program.first_values().find(|(_, value)| has_index(value) && value.reads_any(&secret))
        {
            let error = Diagnostic::new(value.span(), "this first value has an index and reads a secret");
            return Err(self.report(error.help("indices are watched only in statements, so assign it in one")));
        }
        let claim = ConstantTime::new(system.name(), program.clone(), secret, &declassified, arguments.span);
        Ok(Property::ConstantTime(claim.into()))
    }

    fn hinted(&mut self, arguments: &Arguments<'a>) -> Checked<Property> {
        let written = self.signature(arguments, 1, &["invariant"])?[0];
        let formula = self.trace_formula(written, &arguments.scope)?;
        if formula.safety_form().is_none() {
            let error = Diagnostic::new(written.span, "this formula has no use for an invariant");
            return Err(self.report(error.note("hints are for `forall`s, then `exists`s, then a safety body")));
        }
        let (hint, scope) = arguments.scope.resolve(self.required(arguments, "invariant")?);
        let runs = self.run_names(written, &arguments.scope, false)?.into_iter().zip(&formula.prefix);
        let scope = runs.fold(scope, |scope, (name, run)| {
            scope.with(name, Binding::Copy(Subject { system: run.system.clone(), first_part: run.first_part }))
        });
        let hint: Expr = self.condition(hint, &scope)?;
        if formula.prefix.iter().any(|run| hint.asks_if_final(run.first_part)) {
            return self.fail(hint.span(), "a hint cannot ask what is `final`");
        }
        Ok(Property::Hinted(formula, hint))
    }

    /// The names in the prefix of a formula that has no errors, also where a template gives them.
    fn run_names(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, has_run: bool) -> Checked<Vec<&'a ast::Name>> {
        let (written, scope) = scope.resolve(written);
        match &*written.kind {
            ast::ExprKind::Binder(_, bindings, body) => {
                Ok(bindings.iter().map(|binding| &binding.name).chain(self.run_names(body, &scope, true)?).collect())
            }
            ast::ExprKind::Prefix(ast::Prefix::Not, operand) => self.run_names(operand, &scope, has_run),
            _ => match self.template_use(written, has_run, &scope)? {
                Some((body, inner)) => self.run_names(body, &inner, has_run),
                None => Ok(Vec::new()),
            },
        }
    }
}
