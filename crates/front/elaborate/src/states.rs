//! What only formulas about a state can say: sets of named states, `final`, and which member or copy is meant.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_model::{Automaton, BinaryOp, Expr, ExprKind, Pattern, System, SystemKind, Type, Value};
use twinproof_source::{Diagnostic, Span, nearest};
use twinproof_syntax::ast;

use crate::items::Kind;
use crate::scope::{Binding, Scope, Subject};
use crate::{Checked, Elaborator, all};

fn automata(subject: &Subject) -> impl Iterator<Item = (usize, &Automaton)> {
    subject.parts().filter_map(|(part, system)| match system.kind() {
        SystemKind::Automaton(automaton) => Some((part, &**automaton)),
        _ => None,
    })
}

fn among(part: usize, states: FixedBitSet, span: Span) -> Expr {
    Expr::new(ExprKind::Among { part, states: Arc::new(states) }, Type::Bool, span)
}

/// What a bare name can say about the state: that it is final, or that an automaton is in a state of that name.
pub fn atoms_named(name: &str, span: Span, subject: &Subject) -> Vec<Expr> {
    let atom = |(part, automaton): (usize, &Automaton)| {
        let mut states = FixedBitSet::with_capacity(automaton.graph.state_count());
        states.insert(automaton.find_state(name)? as usize);
        Some(among(part, states, span))
    };
    let mut atoms: Vec<Expr> = automata(subject).filter_map(atom).collect();
    if name == "final" {
        let parts: Vec<Expr> =
            subject.parts().map(|(part, _)| Expr::new(ExprKind::Final { part }, Type::Bool, span)).collect();
        // Where the state of that name is the only final one, both readings agree.
        let agrees =
            |(_, it): (usize, &Automaton)| it.graph.finals.ones().eq(it.find_state(name).map(|at| at as usize));
        if parts.len() == 1 && automata(subject).all(agrees) {
            atoms.clear();
        }
        atoms.push(Expr::join(BinaryOp::And, &parts, span));
    }
    atoms
}

pub fn names(subject: &Subject) -> Vec<&str> {
    automata(subject).flat_map(|(_, automaton)| &automaton.names).flat_map(|names| names.iter()).collect()
}

/// The places in `whole` at which `member` occurs.
fn occurrences(whole: &System, first_part: usize, member: &System) -> Vec<Subject> {
    let inner = match whole.kind() {
        _ if whole.original().is(member.original()) => return vec![Subject { system: whole.clone(), first_part }],
        SystemKind::Parallel(members) => &members[..],
        SystemKind::Hide(inner, _) | SystemKind::Restart(inner, _) | SystemKind::Watch([inner, _]) => {
            std::slice::from_ref(inner)
        }
        _ => &[],
    };
    let starts =
        inner.iter().scan(first_part, |next, system| Some(std::mem::replace(next, *next + system.part_count())));
    inner.iter().zip(starts).flat_map(|(system, start)| occurrences(system, start, member)).collect()
}

impl<'a> Elaborator<'a, '_> {
    /// `Type.Variant`, `Member.name` or `copy.name`.
    pub fn member(
        &mut self,
        base: &'a ast::Expr,
        member: &'a ast::Expr,
        span: Span,
        scope: &Scope<'a>,
    ) -> Checked<Expr> {
        let (base, base_scope) = scope.resolve(base);
        let (written, (member, scope)) = (member, scope.resolve(member));
        let is_type =
            |name: &&str| base_scope.get(name).is_none() && !self.candidates(name, Kind::Type, &base_scope).is_empty();
        if let (Some(name), Some(variant)) = (base.as_name().filter(is_type), member.as_name()) {
            let ty = self.named_type(name, base.span, &base_scope)?;
            let variants = if let Type::Enum(enumeration) = &ty { &enumeration.variants[..] } else { &[] };
            let Some(position) = self.variant_position(&ty, variant) else {
                let error = Diagnostic::new(member.span, format!("`{name}` has no variant `{variant}`"));
                return Err(self.report(error.suggest(variant, self.offered(|| variants).into_iter().flatten())));
            };
            return Ok(Expr::constant(Value::int(position), ty, span));
        }
        if self.is_process(base, &base_scope) {
            let process = self.expr(base, &base_scope)?;
            return self.field(process, member, span, &base_scope);
        }
        let inner = scope.reading(self.subject(base, &base_scope)?);
        let Some(name) = member.as_name() else {
            let value = self.expr(member, &inner)?;
            // In `a.level <= level`, a constant for the parameter would silently take the place of the variable too.
            let hides = |name: &&str| {
                self.candidates(name, Kind::Value, &inner).iter().any(|(item, _)| self.items.owner(*item).is_some())
            };
            return match written.as_name().filter(hides) {
                Some(name) if !value.reads_state() && !self.items.is_in_library(written.span) => {
                    Err(self.ambiguous(name, written.span, Vec::new()))
                }
                _ => Ok(value),
            };
        };
        // After the dot only the system's own names count.
        let own = self
            .candidates(name, Kind::Value, &inner)
            .into_iter()
            .filter(|(item, _)| self.items.owner(*item).is_some());
        let mut found = all(own.collect::<Vec<_>>().into_iter().map(|(item, part)| self.value_of(item, part, span)))?;
        found.extend(inner.subject.iter().flat_map(|subject| atoms_named(name, span, subject)));
        if found.is_empty() && name == "ended" {
            found.extend(inner.subject.iter().flat_map(|subject| Self::ended(subject, span, &inner)));
        }
        match found.len() {
            1 => Ok(found.remove(0)),
            0 if self.candidates(name, Kind::Value, &inner).is_empty() => {
                self.declared_value(name, member.span, &inner.unbound())
            }
            0 => self.fail(member.span, format!("`{name}` is not part of this system's state")),
            _ => Err(self.ambiguous(name, member.span, Vec::new())),
        }
    }

    /// The copy or the member of a composition that stands before a dot.
    pub fn subject(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Subject> {
        let (written, scope) = scope.resolve(written);
        let (whole, member) = match (&*written.kind, &scope.subject) {
            (ast::ExprKind::Name(name), _) if let Some(Binding::Copy(subject)) = scope.get(name) => {
                return Ok(subject.clone());
            }
            (ast::ExprKind::Member(base, member), _) => {
                (self.nested(written.span, |this| this.subject(base, &scope))?, member)
            }
            (ast::ExprKind::Name(_), Some(whole)) => (whole.clone(), written),
            _ => {
                return self
                    .fail(written.span, "expected a run, a member of a composition or an enumeration before the dot");
            }
        };
        let system = self.named_system(None, member, &scope)?;
        let mut places = occurrences(&whole.system, whole.first_part, &system);
        match places.len() {
            1 => Ok(places.remove(0)),
            0 => self.fail(member.span, format!("`{}` is not a member of `{}`", system.name(), whole.system.name())),
            _ => self
                .fail(member.span, format!("`{}` occurs more than once in `{}`", system.name(), whole.system.name())),
        }
    }

    /// A set of states, or one string, as the formula that the state is one of them.
    pub fn state_set(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        let mut by_part = FxHashMap::default();
        self.add_states(written, scope, &mut by_part)?;
        let mut parts: Vec<_> = by_part.into_iter().collect();
        parts.sort_by_key(|(part, _)| *part);
        let atoms: Vec<Expr> = parts.into_iter().map(|(part, states)| among(part, states, written.span)).collect();
        Ok(Expr::join(BinaryOp::Or, &atoms, written.span))
    }

    fn add_states(
        &mut self,
        written: &'a ast::Expr,
        scope: &Scope<'a>,
        by_part: &mut FxHashMap<usize, FixedBitSet>,
    ) -> Checked<()> {
        let (written, scope) = scope.resolve(written);
        let subject = scope.subject.as_ref().expect("a formula has a subject");
        let is_state = |name| automata(subject).any(|(_, automaton)| automaton.find_state(name).is_some());
        let pieces = match &*written.kind {
            ast::ExprKind::Set(members) => {
                return all(members.iter().map(|m| self.nested(m.span, |this| this.add_states(m, &scope, by_part))))
                    .map(drop);
            }
            ast::ExprKind::Member(base, member) => {
                let inner = scope.reading(self.subject(base, &scope)?);
                return self.nested(written.span, |this| this.add_states(member, &inner, by_part));
            }
            ast::ExprKind::Name(name) => vec![name.clone()],
            ast::ExprKind::Number(_, spelling) if is_state(spelling) => vec![spelling.to_string()],
            ast::ExprKind::Number(number, _) => vec![number.to_string()],
            ast::ExprKind::Text(pieces) => pieces.clone(),
            _ => return self.fail(written.span, "expected the name of a state"),
        };
        let text = pieces.join("*");
        let glob = (pieces.len() > 1).then_some(Pattern::Glob(pieces));
        let matching = |(part, automaton): (usize, &Automaton)| {
            let states: Vec<u32> = match &glob {
                Some(glob) => {
                    automaton.graph.states().filter(|state| glob.matches(&automaton.state_name(*state))).collect()
                }
                None => automaton.find_state(&text).into_iter().collect(),
            };
            (!states.is_empty()).then(|| (part, automaton.graph.state_count(), states))
        };
        match &automata(subject).filter_map(matching).collect::<Vec<_>>()[..] {
            [(part, size, states)] => {
                let set = by_part.entry(*part).or_insert_with(|| FixedBitSet::with_capacity(*size));
                set.extend(states.iter().map(|state| *state as usize));
                Ok(())
            }
            [] => {
                let error =
                    Diagnostic::new(written.span, format!("`{text}` matches no state of `{}`", subject.system.name()));
                let error = match self.offered(|| names(subject)).map(|known| nearest(&text, known)) {
                    None => error,
                    Some(Some((_, name))) => error.help(format!("the nearest is `{name}`")),
                    Some(None) if automata(subject).next().is_some() => error.note("its states are numbers, from 0"),
                    Some(None) => {
                        error.help("its states have no names: write a formula over its variables, without braces")
                    }
                };
                Err(self.report_unknown(&text, error))
            }
            _ => Err(self.ambiguous(&text, written.span, Vec::new())),
        }
    }
}
