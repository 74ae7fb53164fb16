//! Trace formulas: their quantifiers over runs, and what they may read of those.

use std::rc::Rc;

use twinproof_model::program::Instruction;
use twinproof_model::runs::{Draft, Misfit};
use twinproof_model::{Ending, Expr, ExprKind, Quantifier, System, SystemKind, TraceFormula, Type};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast::{self, Binder, Domain, Prefix};

use crate::arguments::Arguments;
use crate::items::Kind;
use crate::scope::{Binding, Scope, Subject};
use crate::temporal::Temporal;
use crate::{Checked, Elaborator};

/// Asks for a formula only until a universal run ends.
pub const WHILE_RUNNING: &str = "while_running";

/// A guess at an invariant, and the scope that it was written in.
pub type Hint<'a> = (&'a ast::Expr, Scope<'a>);

impl<'a> Elaborator<'a, '_> {
    pub fn trace_formula(
        &mut self,
        written: &'a ast::Expr,
        hint: Option<&Hint<'a>>,
        scope: &Scope<'a>,
    ) -> Checked<TraceFormula> {
        self.signed_formula(written, false, hint, scope)
    }

    /// The formula, or its negation.
    fn signed_formula(
        &mut self,
        written: &'a ast::Expr,
        is_negated: bool,
        hint: Option<&Hint<'a>>,
        scope: &Scope<'a>,
    ) -> Checked<TraceFormula> {
        let (written, scope) = scope.resolve(written);
        let signed = |formula: TraceFormula| if is_negated { formula.negated() } else { formula };
        self.nested(written.span, |this| match &*written.kind {
            ast::ExprKind::Prefix(Prefix::Not, operand) => this.signed_formula(operand, !is_negated, hint, &scope),
            _ if let Some((body, inner)) = this.template_use(written, false, &scope)? => {
                this.signed_formula(body, is_negated, hint, &inner)
            }
            ast::ExprKind::Call(name, given) if scope.resolve_name(name) == WHILE_RUNNING => {
                this.while_running(&Arguments::new(WHILE_RUNNING, given, written.span, &scope), hint).map(signed)
            }
            _ => {
                let draft = this.draft(written, hint, &scope)?;
                // Existential runs keep up with the `forall`s in front of them, on whichever side of the `!` those are.
                let staying = match draft.prefix[0].universal {
                    true => Draft(draft).staying().map(signed),
                    false => Draft(signed(draft)).staying(),
                };
                staying.map_err(|Misfit(run)| this.report(twinproof_model::runs::misfit(&run)))
            }
        })
    }

    pub fn while_running(&mut self, arguments: &Arguments<'a>, hint: Option<&Hint<'a>>) -> Checked<TraceFormula> {
        let written = self.signature(arguments, 1, &[])?[0];
        let draft = self.draft(written, hint, &arguments.scope)?;
        if !draft.prefix[0].universal || !draft.is_forall_exists_safety() {
            let error = Diagnostic::new(written.span, format!("`{WHILE_RUNNING}` cannot stand around this formula"));
            return Err(self.report(error.note(
                "it takes one or more `forall`s, then any `exists`s, then a body without `eventually` and `until`",
            )));
        } else if draft.atoms.iter().any(|atom| atom.contains(|it| matches!(it, ExprKind::Ended { .. }))) {
            return self.fail(written.span, format!("inside `{WHILE_RUNNING}` no run has `ended`"));
        }
        Ok(Draft(draft).stopping())
    }

    fn draft(&mut self, written: &'a ast::Expr, hint: Option<&Hint<'a>>, scope: &Scope<'a>) -> Checked<TraceFormula> {
        let mut names = Vec::new();
        let mut formula = self.quantified_runs(written, scope, Vec::new(), &mut names)?;
        if formula.prefix.is_empty() {
            let error = Diagnostic::new(written.span, "this formula names no run");
            return Err(self.report(error.help("start it with `forall a in System ::` or `exists a in System ::`")));
        }
        formula.prefix.iter().try_for_each(|run| self.require_observed(run, &formula))?;
        if let Some((hint, scope)) = hint {
            let scope = names.into_iter().zip(&formula.prefix).fold(scope.clone(), with_run);
            let hint = self.condition(hint, &scope)?;
            if formula.prefix.iter().any(|run| hint.asks_if_final(run.first_part)) {
                return self.fail(hint.span(), "a hint cannot ask what is `final`");
            }
            formula.hint = Some(hint);
        }
        Ok(formula)
    }

    /// The rest of a formula after `prefix`, whose quantifiers are as they count under the negations passed so far.
    fn quantified_runs(
        &mut self,
        written: &'a ast::Expr,
        scope: &Scope<'a>,
        mut prefix: Vec<Quantifier>,
        names: &mut Vec<&'a ast::Name>,
    ) -> Checked<TraceFormula> {
        let (written, mut scope) = scope.resolve(written);
        self.nested(written.span, |this| match &*written.kind {
            ast::ExprKind::Binder(binder @ (Binder::Forall | Binder::Exists), bindings, body)
                if bindings.iter().all(|binding| matches!(binding.domain, Domain::In(_))) =>
            {
                for binding in bindings {
                    let run = this.run(binding, *binder == Binder::Forall, &prefix, &scope)?;
                    scope = with_run(scope, (&binding.name, &run));
                    names.push(&binding.name);
                    prefix.push(run);
                }
                this.quantified_runs(body, &scope, prefix, names)
            }
            ast::ExprKind::Prefix(Prefix::Not, operand) => {
                prefix.iter_mut().for_each(|run| run.universal ^= true);
                Ok(this.quantified_runs(operand, &scope, prefix, names)?.negated())
            }
            _ if let Some((body, inner)) = this.template_use(written, !prefix.is_empty(), &scope)? => {
                this.quantified_runs(body, &inner, prefix, names)
            }
            ast::ExprKind::Call(name, _)
                if name.text == WHILE_RUNNING && this.is_built_in(name, WHILE_RUNNING, &scope) =>
            {
                this.fail(written.span, format!("`{WHILE_RUNNING}` must stand around all quantifiers over runs"))
            }
            _ => {
                let mut temporal = Temporal::default();
                let body = this.temporal(written, &scope, &mut temporal)?;
                let mut formula = TraceFormula::new(prefix, temporal.atoms, temporal.ltl, body, Ending::Stays);
                (formula.premises, formula.needs_runs) = (temporal.premises, true);
                Ok(formula)
            }
        })
    }

    fn run(
        &mut self,
        binding: &'a ast::Binding,
        universal: bool,
        outer: &[Quantifier],
        scope: &Scope<'a>,
    ) -> Checked<Quantifier> {
        let (Domain::In(written), ast::Name { text: name, span }) = (&binding.domain, &binding.name) else {
            unreachable!("runs range over systems")
        };
        let system = self.system_or_circuit(written, scope)?;
        if let Some(other) = outer.iter().find(|run| run.name == *name) {
            let error = Diagnostic::new(*span, format!("there are two runs named `{name}`"));
            return Err(self.report(error.label(other.span, "the other one")));
        } else if outer.len() == TraceFormula::MAX_RUNS {
            return self.fail(*span, format!("a formula names at most {} runs", TraceFormula::MAX_RUNS));
        }
        let system = self.keeping_observations(system, written.span)?;
        let first_part = outer.last().map_or(0, |run| run.first_part + run.system.part_count());
        Ok(Quantifier::new(universal, name, system, first_part, *span))
    }

    /// Hiding events does nothing to what a program observes. The other operators know only events.
    fn keeping_observations(&mut self, system: System, span: Span) -> Checked<System> {
        let mut inner = &system;
        while let SystemKind::Hide(hidden, _) = inner.kind() {
            inner = hidden;
        }
        let is_observed = |it: &&System| it.program().is_some_and(|it| it.has(Instruction::is_observe));
        if is_observed(&inner) || inner.program().is_some_and(|it| !it.has(Instruction::is_emit)) {
            return Ok(inner.clone());
        }
        let Some(member) = system.leaves().into_iter().find(is_observed) else { return Ok(system) };
        let error = Diagnostic::new(span, format!("the `observe` of `{}` would be lost here", member.name()));
        let error =
            error.note("a run of a system that is built with `||` or `determinize` is its states after each event");
        Err(self.report(error.help(
            "to see those states write `emit tau;` for `observe;`; for runs in step give each program a quantifier of its own",
        )))
    }

    /// Refuses a formula that would not see what it asks about.
    fn require_observed(&mut self, run: &Quantifier, formula: &TraceFormula) -> Checked<()> {
        let Some(program) = run.system.program() else {
            return self.require_event_after(
                &Subject { system: run.system.clone(), first_part: run.first_part },
                &formula.atoms,
            );
        };
        let name = run.system.name();
        if program.has(Instruction::is_observe) {
            let Some(late) =
                program.assignment_after_last(Instruction::is_observe, &read_of(run.first_part, &formula.atoms))
            else {
                return Ok(());
            };
            return Err(self.report(twinproof_model::runs::unobserved(program.spans[late], Some(run))));
        }
        let is_about_moments =
            formula.ltl.subformulas(formula.body).into_iter().any(|it| formula.ltl.operator(it).is_temporal());
        let why = match () {
            () if !program.may_end(|_| false) => "never ends",
            () if program.has(Instruction::is_emit) && is_about_moments => "has events on the way to its end",
            () => return Ok(()),
        };
        let error = Diagnostic::new(run.span, format!("`{name}` has no `observe;`, and {why}"));
        let error = error.note("a program without `observe;` is observed once, at its end");
        Err(self.report(error.help("put `observe;` wherever the formula is to look")))
    }

    /// Refuses conditions on the states of an event system that would miss what a program does after its last event.
    pub fn require_event_after(&mut self, subject: &Subject, conditions: &[Expr]) -> Checked<()> {
        for (part, system) in subject.parts() {
            let Some(program) = system.program() else { continue };
            if let Some(late) = program.assignment_after_last(Instruction::is_emit, &read_of(part, conditions)) {
                let error = Diagnostic::new(program.spans[late], "no event can follow this assignment");
                let error = error.note(
                    "the property reads the variable, and sees a program only at its start and after each `emit`",
                );
                return Err(
                    self.report(error.help("to see the new value put `emit tau;` after it; otherwise take it out"))
                );
            }
        }
        Ok(())
    }

    /// `a.ended`, if the subject is a run of a trace formula.
    pub fn ended(subject: &Subject, span: Span, scope: &Scope<'a>) -> Option<Expr> {
        let is_it = |run: &Subject| run.first_part == subject.first_part && run.system.is(&subject.system);
        scope.runs.iter().any(is_it).then(|| Expr::new(ExprKind::Ended { part: subject.first_part }, Type::Bool, span))
    }

    /// `old(value)`: the value before the first statements.
    pub fn old(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Expr> {
        let value = self.expr(written, scope)?;
        let program = |part| {
            let run = scope.runs.iter().find(|run| run.first_part == part)?;
            run.system.program()
        };
        let mut is_of_programs = !value.contains(|it| it.part().is_some() && !matches!(it, ExprKind::Variable { .. }));
        value.for_each_variable(&mut |part, _| is_of_programs &= program(part).is_some());
        if !is_of_programs {
            return self.fail(written.span, "`old` takes the variables of runs of programs, in a trace formula");
        }
        Ok(value.replaced(&|first, read| {
            let ExprKind::Variable { part, variable } = *read.kind() else { return None };
            let count = program(first + part)?.variables.len();
            let kind = ExprKind::Variable { part, variable: count + variable % count };
            Some(Expr::new(kind, read.ty().clone(), read.span()))
        }))
    }

    /// What a use of a template stands for, if this is one. Before the first run is named, it can be no condition.
    pub fn template_use(
        &mut self,
        written: &'a ast::Expr,
        may_be_condition: bool,
        scope: &Scope<'a>,
    ) -> Checked<Option<(&'a ast::Expr, Scope<'a>)>> {
        let (name, given, rival) = match &*written.kind {
            ast::ExprKind::Call(name, given) => {
                (self.given_name(&name.text, name.span, scope)?, &given[..], Kind::Function)
            }
            ast::ExprKind::Name(name) if scope.get(name).is_none() => (name.as_str(), &[][..], Kind::Value),
            _ => return Ok(None),
        };
        let is_template = match may_be_condition {
            true => self.is_template(name, written.span, rival, scope)?,
            false => !self.candidates(name, Kind::Template, scope).is_empty(),
        };
        is_template.then(|| self.instantiate(name, written.span, given, written.span, scope)).transpose()
    }
}

fn with_run<'a>(scope: Scope<'a>, (name, run): (&'a ast::Name, &Quantifier)) -> Scope<'a> {
    let subject = Subject { system: run.system.clone(), first_part: run.first_part };
    let mut scope = scope.with(name, Binding::Copy(subject.clone()));
    Rc::make_mut(&mut scope.runs).push(subject);
    scope
}

/// The variables of one part that these conditions read.
fn read_of(part: usize, conditions: &[Expr]) -> Vec<usize> {
    let mut read = Vec::new();
    for condition in conditions {
        condition.for_each_variable(&mut |own, variable| read.extend((own == part).then_some(variable)));
    }
    read.sort_unstable();
    read.dedup();
    read
}
