//! Following a member through time, although it may be deleted and its name used again.

use super::{Network, SortId, Statement, Temporal};
use crate::{Expr, ExprKind, Type, VarId};

impl Network {
    /// The formula in which each temporal operator that speaks of a member looks only as far as that member is live.
    /// `bound` has the domains of the quantifiers around it.
    pub fn within_lifetimes(&self, formula: Temporal<Expr>, bound: &mut Vec<Type>) -> Temporal<Expr> {
        let is_mortal = |domain: &Type| self.sort_of(domain).is_some_and(|sort| self.shrinks(sort));
        let followed = bound.iter().enumerate().filter(|(level, domain)| is_mortal(domain) && formula.mentions(*level));
        let member = |(level, domain): (usize, &Type)| Expr::new(ExprKind::Bound(level), domain.clone(), self.span);
        let live: Vec<_> = followed.map(|it| Temporal::Now(self.is_live(&member(it)))).collect();
        let mut later = |operand| match self.within_lifetimes(operand, bound) {
            operand if live.is_empty() => operand,
            operand => Temporal::All(live.iter().cloned().chain([operand]).collect()),
        };
        match formula {
            Temporal::Now(_) => formula,
            Temporal::Next(paths, inner) => Temporal::Next(paths, later(*inner).into()),
            Temporal::Until(paths, pair) => Temporal::Until(paths, pair.map(later).into()),
            Temporal::Not(inner) => self.within_lifetimes(*inner, bound).negated(),
            Temporal::All(parts) => {
                Temporal::All(parts.into_iter().map(|it| self.within_lifetimes(it, bound)).collect())
            }
            Temporal::Quantified(binder, body) => {
                bound.push(binder.domain.clone());
                let body = self.within_lifetimes(*body, bound);
                bound.pop();
                Temporal::Quantified(binder, body.into())
            }
        }
    }

    /// A mutation of which one step may delete a member and give its name to a new one, so that no state lies between.
    /// That cannot happen to a parameter of the mutation.
    pub fn replaces_unnoticed(&self, sort: SortId) -> Option<&str> {
        let replaces = |body: &[Statement], parameters: &[VarId]| {
            let (mut copies, mut has_deleted, mut has_loop, mut replaces) = (Vec::new(), false, false, false);
            let mut visit = |statement: &Statement| match statement {
                Statement::Assign(target, value) => {
                    if matches!(value.kind(), ExprKind::Variable { variable, .. } if parameters.contains(variable)) {
                        copies.push(target.variable);
                    }
                }
                Statement::Delete(it) if self.holds_member(*it, sort) => has_deleted |= !copies.contains(it),
                Statement::New { variable, .. } if self.holds_member(*variable, sort) => replaces |= has_deleted,
                Statement::For(..) => has_loop = true,
                _ => {}
            };
            body.iter().for_each(|statement| statement.walk(&mut visit));
            replaces || (has_loop && has_deleted && self.made_by(body, sort) > 0)
        };
        let mut mutations = self.mutations.iter();
        mutations.find(|it| it.steps.iter().any(|step| replaces(&step.body, &it.parameters))).map(|it| &it.name[..])
    }
}
