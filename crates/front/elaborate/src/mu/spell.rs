//! Conditions and sets as text again, with what their variables and parameters stand for, to explain a play.

use twinproof_syntax::ast::{self, Binder, Domain, ExprKind, Prefix, TypeKind};

use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all};

/// A string with stars between its pieces. No two are spelt alike, since a set is known again by its spelling.
fn quoted(pieces: &[impl AsRef<str>]) -> String {
    let escaped = |piece: &str| piece.replace('\\', "\\\\").replace('"', "\\\"").replace('*', "\\*");
    format!("\"{}\"", pieces.iter().map(|piece| escaped(piece.as_ref())).collect::<Vec<_>>().join("*"))
}

impl<'a> Elaborator<'a, '_> {
    pub(super) fn spell(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<String> {
        let (written, scope) = scope.resolve(written);
        let scope = &scope;
        self.nested(written.span, |this| {
            let mut operand = |operand| this.spell_operand(operand, scope);
            Ok(match &*written.kind {
                ExprKind::Number(_, spelling) => spelling.to_string(),
                ExprKind::Truth(truth) => truth.to_string(),
                ExprKind::Text(pieces) => quoted(pieces),
                ExprKind::Name(name) => match scope.get(name) {
                    Some(Binding::Event(label)) => quoted(&[label]),
                    Some(Binding::Constant(value)) => value.ty().show(&this.constant(value, scope)?),
                    _ => name.clone(),
                },
                ExprKind::Member(base, member) => format!("{}.{}", operand(base)?, operand(member)?),
                ExprKind::Index(array, index) => format!("{}[{}]", operand(array)?, this.spell(index, scope)?),
                ExprKind::Prefix(op, inner) => {
                    format!("{}{}", if *op == Prefix::Not { '!' } else { '-' }, operand(inner)?)
                }
                ExprKind::Infix(op, left, right) => format!("{} {} {}", operand(left)?, op.symbol(), operand(right)?),
                ExprKind::Cast(inner, ty) => format!("{} as {}", operand(inner)?, this.spell_type(ty, scope)?),
                ExprKind::If(test, yes, no) => {
                    format!("if {} {{ {} }} else {{ {} }}", operand(test)?, operand(yes)?, operand(no)?)
                }
                ExprKind::Repeat(item, length) => format!("[{}; {}]", operand(item)?, operand(length)?),
                ExprKind::Call(name, given) => {
                    format!(
                        "{}({})",
                        scope.resolve_name(name),
                        this.spell_list(given.iter().map(|given| &given.value), scope)?
                    )
                }
                ExprKind::Array(items) => format!("[{}]", this.spell_list(items, scope)?),
                ExprKind::Set(members) => format!("{{{}}}", this.spell_list(members, scope)?),
                ExprKind::Binder(binder, bindings, body) => {
                    let bindings = all(bindings.iter().map(|binding| match &binding.domain {
                        Domain::Type(ty) => Ok(format!("{}: {}", binding.name.text, this.spell_type(ty, scope)?)),
                        Domain::In(set) => Ok(format!("{} in {}", binding.name.text, this.spell(set, scope)?)),
                    }));
                    let word = if *binder == Binder::Exists { "exists" } else { "forall" };
                    format!("{word} {} :: {}", bindings?.join(", "), this.spell(body, scope)?)
                }
                _ => "…".to_owned(),
            })
        })
    }

    /// In brackets, if it has an operator that could bind the wrong way.
    pub(super) fn spell_operand(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<String> {
        let text = self.spell(written, scope)?;
        let is_loose =
            matches!(*scope.resolve(written).0.kind, ExprKind::Infix(..) | ExprKind::Cast(..) | ExprKind::Binder(..));
        Ok(if is_loose { format!("({text})") } else { text })
    }

    fn spell_list(&mut self, items: impl IntoIterator<Item = &'a ast::Expr>, scope: &Scope<'a>) -> Checked<String> {
        Ok(all(items.into_iter().map(|item| self.spell(item, scope)))?.join(", "))
    }

    fn spell_type(&mut self, ty: &'a ast::Type, scope: &Scope<'a>) -> Checked<String> {
        match &ty.kind {
            TypeKind::Named(name) => Ok(name.clone()),
            _ => Ok(self.ty(ty, scope)?.to_string()),
        }
    }
}
