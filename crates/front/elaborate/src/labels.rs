//! One event as it is written, in a set, an automaton or `traces`.

use twinproof_model::{Expr, System, Type, canonical};
use twinproof_source::Diagnostic;
use twinproof_syntax::ast::{self, DeclarationKind, ExprKind, Infix};

use crate::coerce::{converted, is_mask};
use crate::items::{ItemId, Kind, Meaning};
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all};

impl<'a> Elaborator<'a, '_> {
    /// The events that a step of an automaton or of `traces` names. With no system in sight, each must be spelt out.
    pub fn spelt_out(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Vec<String>> {
        let (written, scope) = scope.resolve(written);
        let (span, scope) = (written.span, &scope);
        self.nested(span, |this| {
            let members = match &*written.kind {
                ExprKind::Set(members) => members.iter().collect(),
                ExprKind::Infix(Infix::BitOr, left, right) => vec![left, right],
                ExprKind::Name(name)
                    if scope.get(name).is_none() && !this.candidates(name, Kind::Set, scope).is_empty() =>
                {
                    let (Meaning::Written(DeclarationKind::Events(set)), ..) =
                        this.lookup(name, span, Kind::Set, scope)?
                    else {
                        unreachable!("it is of the kind that was asked for")
                    };
                    return this.spelt_out(set, &scope.unbound());
                }
                ExprKind::Name(name) if name != "_" => return Ok(vec![this.label(written, &[], scope)?]),
                ExprKind::Text(pieces) if pieces.len() == 1 => return Ok(vec![this.label(written, &[], scope)?]),
                ExprKind::Call(..) => return Ok(vec![this.label(written, &[], scope)?]),
                _ => {
                    let error =
                        Diagnostic::new(span, "in an automaton or in `traces`, there are no events for this to match");
                    return Err(this.report(
                        error.help("list the events; for a star in a name write `\\*`, and quote a name such as `_`"),
                    ));
                }
            };
            Ok(all(members.into_iter().map(|member| this.spelt_out(member, scope)))?.concat())
        })
    }

    /// The label of one event: a name, a name with constant values, a string, or a variable that ranges over events. Its
    /// values are read as the programs in these systems that declare it would read them.
    pub fn label(&mut self, written: &'a ast::Expr, systems: &[&System], scope: &Scope<'a>) -> Checked<String> {
        let (written, scope) = scope.resolve(written);
        let (name, arguments) = match &*written.kind {
            ExprKind::Name(name) if let Some(Binding::Event(label)) = scope.get(name) => return Ok(label.to_string()),
            ExprKind::Name(name) => return Ok(name.clone()),
            ExprKind::Text(pieces) if pieces.concat().is_empty() && pieces.len() == 1 => {
                return self.fail(written.span, "an event needs a name");
            }
            ExprKind::Text(pieces) => return Ok(pieces.join("*")),
            ExprKind::Call(name, arguments) => (self.given_name(&name.text, name.span, &scope)?, arguments),
            _ => return self.fail(written.span, "expected an event"),
        };
        let values = self.positional(name, arguments, arguments.len(), written.span)?;
        let leaves = systems.iter().flat_map(|system| system.leaves());
        let declaring = leaves.filter_map(|leaf| {
            let program = leaf.program()?;
            let event = program.events.iter().find(|it| it.name == name && it.parameters.len() == values.len())?;
            Some((Some(*self.owners.get(leaf)?), &event.parameters[..]))
        });
        let mut readers: Vec<(Option<ItemId>, &[Type])> = declaring.collect();
        readers.extend(readers.is_empty().then_some((scope.owner, &[][..])));
        let mut labels = Vec::new();
        for (owner, types) in readers {
            let mut inner = scope.clone();
            inner.owner = owner;
            let each = values.iter().enumerate();
            let values =
                all(each.map(|(at, value)| {
                    self.nested(value.span, |this| this.event_value(value, types.get(at), &inner))
                }))?;
            labels.push(if values.is_empty() { name.to_owned() } else { format!("{name}({})", values.join(", ")) });
        }
        let mut known = labels.iter().filter(|label| systems.iter().any(|system| system.has_event(label)));
        let first = known.next().unwrap_or(&labels[0]);
        match known.find(|other| canonical(other) != canonical(first)) {
            Some(other) => {
                self.fail(written.span, format!("this is `{first}` in one program and `{other}` in another"))
            }
            None => Ok(first.clone()),
        }
    }

    /// A value in a label. A name that is no constant stands for itself, as variants and the data of imported files do.
    fn event_value(&mut self, written: &'a ast::Expr, ty: Option<&Type>, scope: &Scope<'a>) -> Checked<String> {
        let (written, scope) = scope.resolve(written);
        let is_free = |name: &str, kind| self.candidates(name, kind, &scope).len() != 1 && scope.get(name).is_none();
        // Variants of one name are all spelt alike, but a constant of that name stands for its value.
        let is_variant = |(item, _): (ItemId, usize)| self.items.is_variant(item);
        let has_no_constant = |name| self.candidates(name, Kind::Value, &scope).into_iter().all(is_variant);
        match &*written.kind {
            ExprKind::Name(name) if is_free(name, Kind::Value) && has_no_constant(name) => Ok(name.clone()),
            ExprKind::Call(name, _)
                if is_free(&name.text, Kind::Function) && !self.is_built_in(name, "select", &scope) =>
            {
                self.label(written, &[], &scope)
            }
            _ => {
                let value = self.expr(written, &scope)?;
                let is_word = |ty: &&Type| matches!(ty.scalar(), Type::Word { .. });
                let value: Expr = ty
                    .filter(is_word)
                    .filter(|_| is_mask(&value))
                    .and_then(|ty| converted(&value, ty))
                    .unwrap_or(value);
                self.require_own_type(&value)?;
                Ok(value.ty().show(&self.constant(&value, &scope)?))
            }
        }
    }
}
