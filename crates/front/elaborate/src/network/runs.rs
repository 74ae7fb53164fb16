//! What `temporal` adds to a formula: fairness, and members that come and go while the formula speaks of them.

use twinproof_model::network::{Binder, Network, Origin, Requirement, Temporal};
use twinproof_model::{Expr, Type};
use twinproof_source::Diagnostic;
use twinproof_syntax::ast::{self, ExprKind};

use crate::arguments::Arguments;
use crate::scope::Scope;
use crate::{Checked, Elaborator, all};

/// The quantifiers over temporal formulas. Without `are_later`, only those outside all temporal operators.
fn binders(formula: &Temporal<Expr>, are_later: bool) -> Vec<&Binder> {
    let own = match formula {
        Temporal::Next(..) | Temporal::Until(..) if !are_later => return Vec::new(),
        Temporal::Quantified(binder, _) => Some(binder),
        _ => None,
    };
    own.into_iter().chain(formula.operands().iter().flat_map(|operand| binders(operand, are_later))).collect()
}

impl<'a> Elaborator<'a, '_> {
    pub(super) fn on_runs(
        &mut self,
        arguments: &Arguments<'a>,
        written: &'a ast::Expr,
        network: &Network,
        scope: &Scope<'a>,
    ) -> Checked<Requirement> {
        let (span, requirement) = (written.span, self.requirement(written, scope)?);
        let quantified = |body, binder| Temporal::Quantified(binder, Box::new(body));
        let formula = requirement.prefix.into_iter().rfold(requirement.body, quantified);
        let fair = arguments.get("fair").map_or(Ok(Vec::new()), |written| self.fair_steps(written, network, scope))?;
        let grows = |sort: &usize| network.grows(*sort);
        let is_made =
            |it: &&Binder| network.sort_of(&it.domain).filter(grows).is_some_and(|it| !network.sorts[it].is_constant);
        if let Temporal::Now(_) = formula {
            let error = Diagnostic::new(span, "without a temporal operator, this would speak only of the first state");
            return Err(self.report(error.help("put `always` in front of it")));
        } else if let Some(Binder { name, domain, .. }) = binders(&formula, false).into_iter().find(is_made) {
            let error =
                format!("`{name}` would range only over the first members of `{domain}`, and mutations make more");
            let help = "put its quantifier under a temporal operator, as in `always forall ...`";
            return Err(self.report(Diagnostic::new(span, error).help(help)));
        } else if let Some(sort) = (0..network.sorts.len()).find(grows).filter(|_| arguments.get("up_to").is_none()) {
            let error = Diagnostic::new(span, format!("`{}` can grow, and `temporal` needs bounds", network.name));
            return Err(self.report(error.help(format!("add `up_to: {{{}: 2}}`", network.sorts[sort].name))));
        }

        let takers = fair.iter().flat_map(|step| match *step {
            Origin::Process(process, _) => std::slice::from_ref(&network.processes[process].this),
            Origin::Mutation(mutation, _) => &network.mutations[mutation].parameters,
        });
        let takers = takers.map(|variable| &network.variables[*variable].entry);
        let mut followed = binders(&formula, true).into_iter().map(|binder| &binder.domain).chain(takers);
        let replaced = |ty: &Type| Some((network.replaces_unnoticed(network.sort_of(ty)?)?, ty.to_string()));
        if let Some((mutation, sort)) = followed.find_map(replaced) {
            let error =
                format!("this follows members of `{sort}` through time, and one step of `{mutation}` can replace one");
            let help = "delete and make them in separate steps, or delete a parameter of the mutation";
            return Err(self.report(Diagnostic::new(span, error).help(help)));
        }

        let (mut prefix, mut body) = (Vec::new(), network.within_lifetimes(formula, &mut Vec::new()));
        while let Temporal::Quantified(binder @ Binder { universal: true, .. }, inner) = body {
            prefix.push(binder);
            body = *inner;
        }
        Ok(Requirement { prefix, body, fair, ..requirement })
    }

    /// `{name, ...}`, of steps and mutations.
    fn fair_steps(&mut self, written: &'a ast::Expr, network: &Network, scope: &Scope<'a>) -> Checked<Vec<Origin>> {
        let (written, scope) = scope.resolve(written);
        let ExprKind::Set(members) = &*written.kind else {
            return self.fail(written.span, "expected a set of steps, such as `{enter, leave}`");
        };
        let mut steps = Vec::new();
        for (number, process) in network.processes.iter().enumerate() {
            steps.extend(process.steps.iter().enumerate().map(|(at, step)| (&step.name, Origin::Process(number, at))));
        }
        for (number, mutation) in network.mutations.iter().enumerate() {
            steps.extend((0..mutation.steps.len()).map(|at| (&mutation.name, Origin::Mutation(number, at))));
        }
        let each = members.iter().map(|member| {
            let Some(name) = scope.resolve(member).0.as_name() else {
                return self.fail(member.span, "expected the name of a step or a mutation");
            };
            match Vec::from_iter(steps.iter().filter(|(other, _)| *other == name).map(|(_, step)| *step)) {
                named if named.is_empty() => {
                    Err(self.no_such("step or mutation", name, member.span, steps.iter().map(|(name, _)| name)))
                }
                named => Ok(named),
            }
        });
        Ok(all(each)?.concat())
    }
}
