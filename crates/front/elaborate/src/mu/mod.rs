//! Formulas of the polyadic mu-calculus: pushes negations inwards, and expands quantifiers and templates.

mod events;
mod spell;
mod unwinding;

use rustc_hash::FxHashMap;
use twinproof_model::game::Player;
use twinproof_model::mu::{ATTACKER, Builder, DEFENDER, Formula, Selector, Term, Test};
use twinproof_model::program::Instruction;
use twinproof_model::{Expr, Numbered, System};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Binder, Domain, ExprKind, Infix, Prefix};

use crate::items::Kind;
use crate::scope::{Binding, Scope, Subject};
use crate::{Checked, Elaborator, all};

/// A formula under construction.
struct Draft {
    builder: Builder,
    copies: Vec<Subject>,
    /// The selector of each set that a copy was moved by, by its place, its spelling and the events that it names with
    /// their values. Quantifiers repeat them.
    selectors: FxHashMap<(usize, *const ast::Expr, String, Vec<String>), Selector>,
    /// The keys of each mapping whose entries have been checked, by its place.
    mappings: FxHashMap<*const (ast::Name, ast::Expr), Numbered<String>>,
}

impl Draft {
    fn systems(&self) -> Vec<&System> {
        self.copies.iter().map(|copy| &copy.system).collect()
    }
}

/// Who chooses at a universal or an existential operator, which a negation around it turns into its dual.
fn chooser(universal: bool, positive: bool) -> Player {
    if universal == positive { ATTACKER } else { DEFENDER }
}

impl<'a> Elaborator<'a, '_> {
    /// `with bindings :: body`
    pub fn polyadic(
        &mut self,
        bindings: &'a [ast::Binding],
        body: &'a ast::Expr,
        scope: &Scope<'a>,
    ) -> Checked<Formula> {
        let distinct = self.distinct(bindings.iter().map(|binding| &binding.name));
        let systems = all(bindings.iter().map(|binding| match &binding.domain {
            Domain::In(system) => self.system(system, scope),
            Domain::Type(ty) => self.fail(ty.span, format!("expected `{} in System`", binding.name.text)),
        }));
        let systems = distinct.and(systems)?;
        if let [left, right] = &systems[..] {
            self.require_same_shapes([left, right], bindings[0].name.span)?;
        }
        let (mut scope, mut copies, mut first_part) = (scope.clone(), Vec::new(), 0);
        for (binding, system) in bindings.iter().zip(&systems) {
            let copy = Subject { system: system.clone(), first_part };
            scope = scope.with(&binding.name, Binding::Copy(copy.clone()));
            first_part += system.part_count();
            copies.push(copy);
        }
        let builder = Builder::new(bindings.iter().map(|binding| binding.name.text.clone()).zip(systems));
        let mut draft = Draft { builder, copies, selectors: FxHashMap::default(), mappings: FxHashMap::default() };
        let term = self.mu_term(body, true, &scope, &mut draft)?;
        let formula = draft.builder.finish(term);
        let tests: Vec<Expr> =
            formula.nodes.iter().flat_map(|node| &node.tests).map(|it| it.condition.clone()).collect();
        draft.copies.iter().try_for_each(|copy| self.require_event_after(copy, &tests))?;
        // Silent steps can still change what a condition reads.
        let cannot_step = |copy: &Subject| copy.system.code().is_some_and(|it| !it.has(Instruction::is_emit));
        let has_steps = formula.nodes.iter().any(|node| !node.modalities.is_empty());
        let is_blind = tests.is_empty() || (has_steps && draft.copies.iter().any(cannot_step));
        // All that the first copy can do is what the others must answer.
        let has_no_challenge = tests.is_empty() && draft.copies[0].system.code().is_some();
        let judged = &draft.copies[..if has_no_challenge { 1 } else { draft.copies.len() }];
        if is_blind && !judged.iter().any(|copy| copy.system.has_any_event()) {
            return Err(self.has_no_event(&draft.copies[0].system, bindings[0].name.span));
        }
        Ok(formula)
    }

    /// The formula if `positive`, and else its negation.
    fn mu_term(
        &mut self,
        written: &'a ast::Expr,
        positive: bool,
        scope: &Scope<'a>,
        draft: &mut Draft,
    ) -> Checked<Term> {
        let (written, scope) = scope.resolve(written);
        let (span, scope) = (written.span, &scope);
        if self.is_condition(written, scope)? {
            return self.state_test(written, positive, scope);
        }
        self.nested(span, |this| match &*written.kind {
            ExprKind::Prefix(Prefix::Not, operand) => this.mu_term(operand, !positive, scope, draft),
            ExprKind::Infix(op @ (Infix::And | Infix::Or | Infix::Implies), left, right) => {
                this.require_step_brackets(*op, left, right, scope)?;
                let sides = [(left, positive != (*op == Infix::Implies)), (right, positive)];
                this.mu_choice(chooser(*op == Infix::And, positive), sides, scope, draft)
            }
            ExprKind::Infix(Infix::Iff, left, right) => {
                this.require_step_brackets(Infix::Iff, left, right, scope)?;
                this.mu_branches(left, [(right, positive), (right, !positive)], scope, draft)
            }
            ExprKind::If(condition, then, otherwise) => {
                this.mu_branches(condition, [(then, positive), (otherwise, positive)], scope, draft)
            }
            ExprKind::Infix(op @ (Infix::Equal | Infix::NotEqual), left, right) => {
                Ok(Term::truth((this.same_event(left, right, scope, draft)? == (*op == Infix::Equal)) == positive))
            }
            ExprKind::Modal { every, step, body } => {
                let (step, then) = (this.copy_step(step, scope, draft), this.mu_term(body, positive, scope, draft));
                let (actor, selector) = step?;
                Ok(draft.builder.modality(chooser(*every, positive), actor, selector, then?))
            }
            ExprKind::Fixpoint { greatest, variable, body } => {
                let node = draft.builder.open(&variable.text, chooser(*greatest, positive).opponent());
                let body =
                    this.mu_term(body, positive, &scope.with(variable, Binding::Fixpoint { node, positive }), draft)?;
                Ok(draft.builder.close(node, body))
            }
            ExprKind::Binder(Binder::With, ..) => {
                this.fail(span, "`with` stands only at the start: list all the copies there")
            }
            ExprKind::Binder(binder, bindings, body) => this.mu_instances(
                chooser(*binder == Binder::Forall, positive),
                bindings,
                (body, positive),
                scope,
                draft,
            ),
            ExprKind::Name(name)
                if let Some((&Binding::Fixpoint { node, positive: bound }, place)) =
                    scope.get(name).zip(scope.places(name).next()) =>
            {
                if bound == positive {
                    Ok(Term::variable(node))
                } else {
                    Err(this.report(negated(name, span, place)))
                }
            }
            ExprKind::Name(name) => this.mu_template(name, span, &[], (span, positive), scope, draft),
            ExprKind::Call(name, given) => {
                let text = this.given_name(&name.text, name.span, scope)?;
                this.mu_template(text, name.span, given, (span, positive), scope, draft)
            }
            _ => unreachable!("anything else is a condition"),
        })
    }

    /// Whether a formula speaks of the present states alone. What is no formula counts as one, and is refused as one.
    pub fn is_condition(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<bool> {
        let (written, scope) = scope.resolve(written);
        let operands = match &*written.kind {
            ExprKind::Modal { .. } | ExprKind::Fixpoint { .. } => return Ok(false),
            ExprKind::Name(name) => match scope.get(name) {
                Some(binding) => return Ok(!matches!(binding, Binding::Fixpoint { .. })),
                None => return Ok(!self.is_template(name, written.span, Kind::Value, &scope)?),
            },
            ExprKind::Call(name, _) => {
                return Ok(!self.is_template(scope.resolve_name(name), name.span, Kind::Function, &scope)?);
            }
            ExprKind::Infix(Infix::Equal | Infix::NotEqual, left, right) => {
                return Ok(!events::is_bound_event(left, &scope) && !events::is_bound_event(right, &scope));
            }
            ExprKind::Binder(_, bindings, _) if bindings.iter().any(|b| matches!(b.domain, Domain::In(_))) => {
                return Ok(false);
            }
            ExprKind::Binder(_, _, operand) | ExprKind::Prefix(Prefix::Not, operand) => vec![operand],
            ExprKind::Infix(Infix::And | Infix::Or | Infix::Implies | Infix::Iff, left, right) => vec![left, right],
            ExprKind::If(condition, then, otherwise) => vec![condition, then, otherwise],
            _ => Vec::new(),
        };
        self.nested(written.span, |this| {
            operands.into_iter().try_fold(true, |so_far, operand| Ok(so_far && this.is_condition(operand, &scope)?))
        })
    }

    fn state_test(&mut self, written: &'a ast::Expr, expected: bool, scope: &Scope<'a>) -> Checked<Term> {
        let condition = self.condition(written, scope)?;
        if !condition.reads_state() {
            return Ok(Term::truth(self.constant(&condition, scope)?.as_bool() == expected));
        }
        Ok(Term::test(Test { condition, text: self.spell(written, scope)?.into(), expected }))
    }

    fn mu_choice(
        &mut self,
        owner: Player,
        options: [(&'a ast::Expr, bool); 2],
        scope: &Scope<'a>,
        draft: &mut Draft,
    ) -> Checked<Term> {
        let options = all(options.into_iter().map(|(option, positive)| self.mu_term(option, positive, scope, draft)))?;
        Ok(draft.builder.choice(owner, options))
    }

    /// The first branch if the condition holds, and the second if not.
    fn mu_branches(
        &mut self,
        condition: &'a ast::Expr,
        [then, otherwise]: [(&'a ast::Expr, bool); 2],
        scope: &Scope<'a>,
        draft: &mut Draft,
    ) -> Checked<Term> {
        let cases = [[(condition, false), then], [(condition, true), otherwise]];
        let cases = all(cases.into_iter().map(|case| self.mu_choice(DEFENDER, case, scope, draft)))?;
        Ok(draft.builder.choice(ATTACKER, cases))
    }

    /// A choice among the body's instances, one for each event or value of each variable.
    fn mu_instances(
        &mut self,
        owner: Player,
        bindings: &'a [ast::Binding],
        body: (&'a ast::Expr, bool),
        scope: &Scope<'a>,
        draft: &mut Draft,
    ) -> Checked<Term> {
        let Some((first, rest)) = bindings.split_first() else { return self.mu_term(body.0, body.1, scope, draft) };
        let meanings: Vec<_> = match &first.domain {
            Domain::In(set) => self.events_in(set, scope, draft)?.into_iter().map(Binding::Event).collect(),
            Domain::Type(written) => {
                let ty = self.ty(written, scope)?;
                let Some(values) = ty.values() else {
                    return self.fail(written.span, format!("`{ty}` has too many values to range over"));
                };
                values
                    .into_iter()
                    .map(|value| Binding::Constant(Expr::constant(value, ty.clone(), first.name.span)))
                    .collect()
            }
        };
        let instance = |meaning| {
            self.nested(first.name.span, |this| {
                this.mu_instances(owner, rest, body, &scope.with(&first.name, meaning), draft)
            })
        };
        let options = meanings.into_iter().map(instance).collect::<Checked<_>>()?;
        Ok(draft.builder.choice(owner, options))
    }

    fn mu_template(
        &mut self,
        name: &'a str,
        name_span: Span,
        given: &'a [ast::Argument],
        (span, positive): (Span, bool),
        scope: &Scope<'a>,
        draft: &mut Draft,
    ) -> Checked<Term> {
        let (body, inner) = self.instantiate(name, name_span, given, span, scope)?;
        self.mu_term(body, positive, &inner, draft)
    }
}

fn negated(variable: &str, span: Span, binder: Span) -> Diagnostic {
    let error = Diagnostic::new(span, format!("`{variable}` stands under an odd number of negations"));
    let error = error.label(binder, "its fixpoint may then not exist");
    error.note("the left of `==>`, both sides of `<==>` and the condition of `if` count as negated")
}
