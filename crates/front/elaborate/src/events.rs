//! Events and sets of them. Every member must match an event of the system: a typo must not prove anything.

use twinproof_model::{EventSet, Label, Pattern, System, TAU, event_name, event_parts};
use twinproof_source::{Diagnostic, Span, nearest};
use twinproof_syntax::ast::{self, DeclarationKind, ExprKind, Infix, Prefix};

use crate::items::{ItemId, Kind, Meaning};
use crate::scope::{Binding, Scope};
use crate::{Checked, Elaborator, all};

/// A system's events, with a few labels for each that is not listed.
fn sample_labels(system: &System) -> impl Iterator<Item = Label> {
    system.events().audible().cloned().chain(system.unlisted_samples(Vec::new()).into_iter().flatten())
}

/// The members of one set, gathered so that they are tested together.
#[derive(Default)]
struct Members {
    patterns: Vec<Pattern>,
    sets: Vec<EventSet>,
    /// The declared sets that are being expanded.
    open: Vec<ItemId>,
}

impl<'a> Elaborator<'a, '_> {
    /// Whether a pattern matches an event of one of the systems.
    fn has_match(&mut self, systems: &[&System], pattern: &Pattern) -> bool {
        systems.iter().any(|system| match pattern {
            Pattern::Exact(label) if system.has_event(label) => true,
            Pattern::Name(name) => {
                let own = |label: Label| {
                    event_parts(&label).into_iter().map(|it| event_name(it).to_owned()).collect::<Vec<_>>()
                };
                let names = || sample_labels(system).flat_map(own).collect();
                system.events().find(name).is_some()
                    || self.event_names.get_or_insert_with(system, names).contains(name)
            }
            _ => {
                let set = EventSet::of([pattern.clone()]);
                let is_in = |label: &Label| set.contains(label);
                system.events().audible().any(is_in)
                    || system.unlisted_samples(set.patterns()).is_some_and(|labels| labels.iter().any(is_in))
            }
        })
    }

    /// Labels of the unlisted events, such that each other one lies in the same sets as one of these.
    pub fn unlisted_samples(&mut self, system: &System, sets: &[&EventSet], span: Span) -> Checked<Vec<Label>> {
        let patterns = sets.iter().filter(|_| !system.unlisted_events().is_empty()).flat_map(|set| set.patterns());
        system.unlisted_samples(patterns.collect()).ok_or_else(|| {
            let error = Diagnostic::new(span, "this looks into the values of an event that has too many to list");
            self.report(error.help(
                "let each star stand for whole values, as in `\"send(*, true)\"`, or give the event a narrower type",
            ))
        })
    }

    /// A set of events, each member of which matches an event of one of the systems.
    pub fn event_set(&mut self, written: &'a ast::Expr, systems: &[&System], scope: &Scope<'a>) -> Checked<EventSet> {
        let set = self.set_of_parts(written, systems, scope)?;
        self.require_whole(&set, systems, written.span).map(|()| set)
    }

    /// The same, for a use that can take a multi-action apart.
    pub fn set_of_parts(
        &mut self,
        written: &'a ast::Expr,
        systems: &[&System],
        scope: &Scope<'a>,
    ) -> Checked<EventSet> {
        self.inner_set(written, systems, scope, &[])
    }

    pub fn require_whole(&mut self, set: &EventSet, systems: &[&System], span: Span) -> Checked<()> {
        let Some(label) = systems.iter().find_map(|system| system.divided_by(set)) else { return Ok(()) };
        let error =
            Diagnostic::new(span, format!("this divides the multi-action `{label}`, which here must stay whole"));
        Err(self.report(error.help(format!("add `\"{label}\"` to the set, take it away with `-`, or `hide` a part"))))
    }

    /// A [set of parts](Self::set_of_parts), where the silent event would have no meaning.
    pub fn audible_set(&mut self, written: &'a ast::Expr, system: &System, scope: &Scope<'a>) -> Checked<EventSet> {
        let set = self.set_of_parts(written, &[system], scope)?;
        if set.contains(TAU) {
            self.fail(written.span, "`tau` is silent: it is part of no trace, so it cannot be in this set")
        } else {
            Ok(set)
        }
    }

    fn inner_set(
        &mut self,
        written: &'a ast::Expr,
        systems: &[&System],
        scope: &Scope<'a>,
        open: &[ItemId],
    ) -> Checked<EventSet> {
        let mut members = Members { open: open.to_vec(), ..Members::default() };
        self.add_members(written, systems, scope, &mut members)?;
        members.sets.push(EventSet::of(members.patterns));
        Ok(if members.sets.len() == 1 { members.sets.remove(0) } else { EventSet::union(members.sets) })
    }

    fn add_members(
        &mut self,
        written: &'a ast::Expr,
        systems: &[&System],
        scope: &Scope<'a>,
        members: &mut Members,
    ) -> Checked<()> {
        let (written, scope) = scope.resolve(written);
        let (span, scope) = (written.span, &scope);
        self.nested(span, |this| {
            let (text, pattern) = match &*written.kind {
                ExprKind::Set(items) => {
                    return all(items.iter().map(|item| this.add_members(item, systems, scope, members))).map(drop);
                }
                ExprKind::Infix(Infix::BitOr, left, right) => {
                    return this
                        .add_members(left, systems, scope, members)
                        .and(this.add_members(right, systems, scope, members));
                }
                ExprKind::Infix(op @ (Infix::BitAnd | Infix::Subtract), left, right) => {
                    let [left, right] = [left, right].map(|side| this.inner_set(side, systems, scope, &members.open));
                    members.sets.push(if *op == Infix::BitAnd {
                        left?.intersection(&right?)
                    } else {
                        left?.without(&right?)
                    });
                    return Ok(());
                }
                ExprKind::Prefix(Prefix::Not, operand) => {
                    let set = this.inner_set(operand, systems, scope, &members.open)?;
                    members.sets.push(set.complement());
                    return Ok(());
                }
                ExprKind::Name(name) if name == "_" => {
                    members.sets.extend([EventSet::all(), EventSet::exactly([TAU])]);
                    return Ok(());
                }
                ExprKind::Name(name) if let Some(Binding::Event(label)) = scope.get(name) => {
                    members.patterns.push(Pattern::Exact(label.to_string()));
                    return Ok(());
                }
                ExprKind::Name(name) if let Some(Binding::Constant(_)) = scope.get(name) => {
                    return this.fail(span, format!("`{name}` is a value here, and no event"));
                }
                ExprKind::Name(name) if !this.candidates(name, Kind::Set, scope).is_empty() => {
                    return this.add_declared_set(name, span, systems, scope, members);
                }
                ExprKind::Name(name) => (name.clone(), Pattern::Name(name.clone())),
                ExprKind::Text(pieces) if pieces.len() > 1 => {
                    let set = EventSet::of([Pattern::Glob(pieces.clone())]);
                    systems.iter().try_for_each(|system| this.unlisted_samples(system, &[&set], span).map(drop))?;
                    (pieces.join("*"), Pattern::Glob(pieces.clone()))
                }
                ExprKind::Text(_) | ExprKind::Call(..) => {
                    let label = this.label(written, systems, scope)?;
                    (label.clone(), Pattern::Exact(label))
                }
                _ => return this.fail(span, "expected a set of events, such as `{a, b(1), \"c*\"}`"),
            };
            if !this.has_match(systems, &pattern) {
                return Err(this.no_such_event(&text, span, systems));
            }
            members.patterns.push(pattern);
            Ok(())
        })
    }

    /// Some event of one of the systems must have this name.
    pub fn require_event(&mut self, name: &str, span: Span, systems: &[&System]) -> Checked<()> {
        let is_known = self.has_match(systems, &Pattern::Name(name.to_owned()));
        if is_known { Ok(()) } else { Err(self.no_such_event(name, span, systems)) }
    }

    fn add_declared_set(
        &mut self,
        name: &str,
        span: Span,
        systems: &[&System],
        scope: &Scope<'a>,
        members: &mut Members,
    ) -> Checked<()> {
        let (Meaning::Written(DeclarationKind::Events(definition)), item, _) =
            self.lookup(name, span, Kind::Set, scope)?
        else {
            unreachable!("it is of the kind that was asked for")
        };
        let is_event = self.has_match(systems, &Pattern::Name(name.to_owned()));
        match (is_event, members.open.contains(&item)) {
            (true, _) => {
                let error = Diagnostic::new(span, format!("`{name}` is both an event and a set of events"));
                let error = error.label(self.items.span(item).unwrap_or(span), "the set");
                return Err(self.report(error.help("rename the set")));
            }
            (_, true) => return self.fail(span, format!("`{name}` is defined in terms of itself")),
            _ => members.open.push(item),
        }
        let reported = self.errors.len();
        let result = self.add_members(definition, systems, &scope.unbound(), members);
        self.errors[reported..].iter_mut().for_each(|error| error.labels.push((span, "the set is used here".into())));
        members.open.pop();
        result
    }

    fn no_such_event(&mut self, text: &str, span: Span, systems: &[&System]) -> crate::Reported {
        let names: Vec<String> = systems.iter().map(|system| format!("`{}`", system.name())).collect();
        let error = Diagnostic::new(span, format!("`{text}` matches no event of {}", names.join(" or ")));
        // Values are compared only once the name is right.
        let has_values = self.has_match(systems, &Pattern::Name(event_name(text).into()));
        let labels = systems.iter().flat_map(|system| sample_labels(system));
        let labels = labels.map(|label| if has_values { &label } else { event_name(&label) }.to_owned());
        let sets = self.items.owned_by(None, Kind::Set).map(|item| self.items.name(item).to_owned());
        let written = if has_values { text } else { event_name(text) };
        let error = match self.offered(|| labels.chain(sets)).map(|known| nearest(written, known)) {
            _ if text == "i" => {
                error.help("in a file without `tau`, `i` is the silent event, which is called `tau` here")
            }
            Some(Some((_, label))) => error.help(format!("the nearest is `{label}`")),
            Some(None) => error.note("it has no events"),
            None => error,
        };
        self.report_unknown(event_name(text), error)
    }
}
