//! The events of a formula: the steps of copies, the ranges of quantifiers, and mappings such as `{zero: one}`.

use twinproof_model::mu::Selector;
use twinproof_model::{Label, Numbered, System, canonical, event_name, event_parts, is_same_event};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, ExprKind};

use super::Draft;
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all};

type Entries = [(ast::Name, ast::Expr)];

/// The entries of the mapping that a template's parameter stands for, and the scope to read them in.
fn mapping<'a>(name: &ast::Name, scope: &Scope<'a>) -> Option<(&'a Entries, Scope<'a>)> {
    let (written, scope) = scope.resolve_argument(&name.text)?;
    match &*written.kind {
        ExprKind::Map(entries) => Some((entries, scope)),
        ExprKind::Set(members) if members.is_empty() => Some((&[], scope)),
        _ => None,
    }
}

/// Whether it is a variable that ranges over events, or a mapping applied to something.
pub fn is_bound_event<'a>(written: &'a ast::Expr, scope: &Scope<'a>) -> bool {
    let (written, scope) = scope.resolve(written);
    match &*written.kind {
        ExprKind::Name(name) => matches!(scope.get(name), Some(Binding::Event(_))),
        ExprKind::Call(name, _) => mapping(name, &scope).is_some(),
        _ => false,
    }
}

impl<'a> Elaborator<'a, '_> {
    /// The copy and the events of `a.e`.
    pub(super) fn copy_step(
        &mut self,
        written: &'a ast::Expr,
        scope: &Scope<'a>,
        draft: &mut Draft,
    ) -> Checked<(usize, Selector)> {
        let (written, scope) = scope.resolve(written);
        let ExprKind::Member(copy, events) = &*written.kind else {
            return self.fail(written.span, "expected a copy and its events, such as `a.e`");
        };
        let (copy, copy_scope) = scope.resolve(copy);
        let Some(Binding::Copy(subject)) = copy.as_name().and_then(|name| copy_scope.get(name)) else {
            return self.fail(copy.span, "expected one of the copies that `with` names");
        };
        let actor = draft.copies.partition_point(|earlier| earlier.first_part < subject.first_part);
        if is_bound_event(events, &scope) {
            let label = self.bound_event(events, &scope, draft)?;
            return Ok((actor, draft.builder.event(actor, &label)));
        }
        let key = (
            actor,
            std::ptr::from_ref(events),
            self.spell_operand(events, &scope)?,
            self.with_values(events, &scope, draft)?,
        );
        if !draft.selectors.contains_key(&key) {
            let set = self.event_set(events, &draft.systems(), &scope)?;
            draft.selectors.insert(key.clone(), draft.builder.set(actor, set, &key.2));
        }
        Ok((actor, draft.selectors[&key]))
    }

    /// The events in a set that are written with values. Their spelling does not tell them, since types take part.
    fn with_values(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, draft: &Draft) -> Checked<Vec<String>> {
        let (written, scope) = scope.resolve(written);
        let operands = match &*written.kind {
            ExprKind::Call(..) => return Ok(vec![self.label(written, &draft.systems(), &scope)?]),
            ExprKind::Set(members) => members.iter().collect(),
            ExprKind::Infix(_, left, right) => vec![left, right],
            ExprKind::Prefix(_, operand) => vec![operand],
            _ => Vec::new(),
        };
        let each = operands.into_iter().map(|it| self.nested(it.span, |this| this.with_values(it, &scope, draft)));
        Ok(all(each)?.concat())
    }

    /// The events of all the copies that are in a set.
    pub(super) fn events_in(
        &mut self,
        written: &'a ast::Expr,
        scope: &Scope<'a>,
        draft: &Draft,
    ) -> Checked<Vec<Label>> {
        let systems = draft.systems();
        let set = self.event_set(written, &systems, scope)?;
        systems.iter().try_for_each(|system| self.require_listed(system, written.span))?;
        let labels = systems.iter().flat_map(|system| system.events().labels()).filter(|label| set.contains(label));
        let mut seen = Numbered::default();
        Ok(labels.filter(|label| seen.insert(canonical(label))).cloned().collect())
    }

    pub(super) fn require_listed(&mut self, system: &System, span: Span) -> Checked<()> {
        let Some(event) = system.unlisted_events().first() else { return Ok(()) };
        let error =
            Diagnostic::new(span, format!("this ranges over events, and `{event}` has too many values to list"));
        Err(self.report(error.help("give its values a narrower type")))
    }

    /// `left == right`, where one side is a bound event. The other may be written as a member of a set is.
    pub(super) fn same_event(
        &mut self,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        scope: &Scope<'a>,
        draft: &mut Draft,
    ) -> Checked<bool> {
        let (bound, other) = if is_bound_event(left, scope) { (left, right) } else { (right, left) };
        let label = self.bound_event(bound, scope, draft)?;
        if is_bound_event(other, scope) {
            return Ok(is_same_event(&self.bound_event(other, scope, draft)?, &label));
        }
        Ok(self.event_set(other, &draft.systems(), scope)?.contains(&label))
    }

    fn bound_event(&mut self, written: &'a ast::Expr, scope: &Scope<'a>, draft: &mut Draft) -> Checked<Label> {
        let (written, scope) = scope.resolve(written);
        match &*written.kind {
            ExprKind::Name(name) if let Some(Binding::Event(label)) = scope.get(name) => Ok(label.clone()),
            ExprKind::Call(name, given) if let Some((entries, theirs)) = mapping(name, &scope) => {
                let argument = self.positional(&name.text, given, 1, written.span)?[0];
                let label = self.nested(argument.span, |this| this.bound_event(argument, &scope, draft))?;
                self.image(&label, entries, &theirs, draft)
            }
            _ => self.fail(written.span, "expected a variable that ranges over events"),
        }
    }

    /// An entry renames an event and keeps its values. An event without an entry is its own image.
    fn image(&mut self, label: &Label, entries: &'a Entries, scope: &Scope<'a>, draft: &mut Draft) -> Checked<Label> {
        if !draft.mappings.contains_key(&entries.as_ptr()) {
            let systems = draft.systems();
            let keys = all(entries.iter().map(|(key, _)| match scope.get(&key.text) {
                Some(Binding::Argument(..) | Binding::Event(_)) => {
                    self.fail(key.span, "a key is the name of an event, and cannot be a parameter or a variable")
                }
                _ => self.require_event(&key.text, key.span, &systems),
            }));
            let values = all(entries.iter().map(|(_, value)| self.event_set(value, &systems, scope)));
            keys.and(values).and(self.distinct(entries.iter().map(|(key, _)| key)))?;
            draft.mappings.insert(entries.as_ptr(), entries.iter().map(|(key, _)| key.text.clone()).collect());
        }
        let parts = event_parts(label);
        if parts.len() > 1 && parts.iter().any(|part| draft.mappings[&entries.as_ptr()].contains(event_name(part))) {
            return self
                .fail(entries[0].0.span, format!("a mapping cannot rename a part of the multi-action `{label}`"));
        }
        let name = event_name(label);
        let Some(position) = draft.mappings[&entries.as_ptr()].get_index_of(name) else { return Ok(label.clone()) };
        let value = &entries[position].1;
        let image = self.label(value, &draft.systems(), scope)?;
        let image = if image == event_name(&image) { image + &label[name.len()..] } else { image };
        if draft.copies.iter().any(|copy| copy.system.has_event(&image)) {
            return Ok(image.into());
        }
        self.fail(value.span, format!("this maps `{label}` to `{image}`, which is no event"))
    }
}
