//! The names of circuits and NuSMV models that are more than one word: `core.round`, `slot[0]`, or any text in quotes.

use twinproof_model::{Expr, SystemKind};
use twinproof_syntax::ast::{self, ExprKind};

use crate::items::Kind;
use crate::scope::{Binding, Scope, Subject};
use crate::{Checked, Elaborator};

/// The run in front of a path, if there is one, and the rest as the model's file spells it.
pub fn spelling<'a>(written: &'a ast::Expr, scope: &Scope<'a>) -> Option<(Option<Subject>, String)> {
    let (written, scope) = scope.resolve(written);
    let word = |written: &ast::Expr| match &*written.kind {
        ExprKind::Name(name) => Some(name.clone()),
        ExprKind::Text(pieces) => Some(pieces.join("*")),
        _ => None,
    };
    match &*written.kind {
        ExprKind::Name(name) if let Some(binding) = scope.get(name) => {
            if let Binding::Copy(run) = binding {
                Some((Some(run.clone()), String::new()))
            } else {
                None
            }
        }
        ExprKind::Member(base, member) => {
            let ((run, base), member) = (spelling(base, &scope)?, word(scope.resolve(member).0)?);
            Some((run, if base.is_empty() { member } else { format!("{base}.{member}") }))
        }
        ExprKind::Index(base, index) if let ExprKind::Number(index, _) = &*scope.resolve(index).0.kind => {
            spelling(base, &scope).map(|(run, base)| (run, format!("{base}[{index}]")))
        }
        _ => Some((None, word(written)?)),
    }
}

impl<'a> Elaborator<'a, '_> {
    /// The value of such a name, unless the text is something else.
    pub fn foreign_path(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Option<Checked<Expr>> {
        let is_foreign = |it: &Subject| matches!(it.system.kind(), SystemKind::Machine(..) | SystemKind::Circuit(_));
        if written.as_name().is_some() || !scope.runs.iter().chain(&scope.subject).any(is_foreign) {
            return None;
        }
        let (run, name) = spelling(written, scope)?;
        let is_sure = match &*written.kind {
            ExprKind::Member(base, member) => {
                let (base, member) = (scope.resolve(base).0.as_name(), scope.resolve(member).0.as_name());
                let is_declared =
                    |it| [Kind::Type, Kind::System].iter().any(|kind| !self.candidates(it, *kind, scope).is_empty());
                if run.is_some() { base.is_none() || member.is_none() } else { !base.is_some_and(is_declared) }
            }
            kind => matches!(kind, ExprKind::Text(_)),
        };
        let subject = run.or_else(|| scope.subject.clone()).filter(is_foreign)?;
        let owner = self.owners.get(&subject.system).copied()?;
        let found = self.items.named(&name, Kind::Value, Some(owner)).next();
        match found {
            Some(item) => Some(self.value_of(item, subject.first_part, written.span)),
            None => is_sure.then(|| Err(self.unknown(&name, written.span, Kind::Value, &scope.reading(subject), &[]))),
        }
    }
}
