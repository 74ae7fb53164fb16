//! `constant_time` and `noninterference` of a program: which pairs of runs they are about.

use twinproof_model::compiled::Compiled;
use twinproof_model::program::Instruction;
use twinproof_model::{ConstantTime, Expr, ExprKind, Noninterference, Pairs, Program, Property, VarId, runs};
use twinproof_source::{Diagnostic, Span};
use twinproof_syntax::ast;

use crate::arguments::Arguments;
use crate::scope::{Scope, Subject};
use crate::{Checked, Elaborator, all};

/// The members of a set, and the scope to read them in. Anything else is its only member.
pub fn members<'a>(written: &'a ast::Expr, scope: &Scope<'a>) -> (&'a [ast::Expr], Scope<'a>) {
    let (written, scope) = scope.resolve(written);
    (if let ast::ExprKind::Set(members) = &*written.kind { members } else { std::slice::from_ref(written) }, scope)
}

impl<'a> Elaborator<'a, '_> {
    pub fn constant_time(&mut self, arguments: &Arguments<'a>) -> Checked<Property> {
        let (pairs, _) = self.pairs(arguments, &["secret", "declassified"])?;
        if pairs.system.is_harness() {
            return Ok(Property::Compiled(Compiled::Harness(pairs, Vec::new(), None).into()));
        }
        Ok(Property::ConstantTime(ConstantTime::new(pairs, arguments.span).into()))
    }

    pub fn noninterference(&mut self, arguments: &Arguments<'a>) -> Checked<Property> {
        let (pairs, scope) = self.pairs(arguments, &["secret", "visible", "declassified"])?;
        let written = self.required(arguments, "visible")?;
        let visible = self.values(written, &scope)?;
        if !visible.iter().any(Expr::reads_state) {
            return self.fail(written.span, "no variable is visible, so nothing could leak");
        }
        if !pairs.program().has(Instruction::is_observe) && !pairs.program().may_end(|_| false) {
            let message = format!("`{}` has no `observe;` and never ends, so this could not fail", pairs.system.name());
            return Err(
                self.report(Diagnostic::new(written.span, message).help("put `observe;` wherever these are seen"))
            );
        }
        let is_look = |it: &Instruction| matches!(it, Instruction::Observe { .. } | Instruction::End);
        let read: Vec<VarId> = visible.iter().flat_map(Expr::variables).collect();
        if let Some(late) = pairs.program().assignment_after_last(is_look, &read) {
            return Err(self.report(runs::unobserved(pairs.program().spans[late], None)));
        }
        // Statements can be compared on different paths, and machine code can be of any size.
        Ok(match self.inlined(&pairs.system) {
            Ok(system) => {
                Property::Noninterference(Noninterference { pairs: Pairs { system, ..pairs }, visible }.into())
            }
            Err(_) => Property::Compiled(Compiled::Harness(pairs, visible, None).into()),
        })
    }

    /// With the scope that reads the program's variables.
    fn pairs(&mut self, arguments: &Arguments<'a>, names: &[&str]) -> Checked<(Pairs, Scope<'a>)> {
        let written = self.signature(arguments, 1, names)?[0];
        let system = self.system_or_harness(written, &arguments.scope)?;
        let Some(program) = system.program() else {
            let error = Diagnostic::new(written.span, format!("`{}` is not a program with statements", system.name()));
            return Err(self.report(error.help("event systems have `noninference` and `generalized_noninterference`")));
        };
        let (scope, secrets) = (arguments.scope.reading(Subject::whole(&system)), self.required(arguments, "secret")?);
        let secret = all(self.values(secrets, &scope)?.iter().map(|member| match member.kind() {
            ExprKind::Variable { variable, .. } => Ok(*variable),
            _ => self.fail(member.span(), format!("a secret is a whole `var` of `{}`", system.name())),
        }))?;
        if secret.is_empty() {
            return self.fail(secrets.span, "there is no secret, so nothing could leak");
        }
        let (mut once_assigned, mut at_start) = (Vec::new(), Vec::new());
        for known in arguments.get("declassified").map_or(Ok(Vec::new()), |set| self.values(set, &scope))? {
            let list =
                if self.is_assigned_once(&known, program, &secret)? { &mut once_assigned } else { &mut at_start };
            list.push(known);
        }
        let pairs = Pairs::new(&system, secret, &once_assigned, at_start, secrets.span);
        pairs.secret.iter().try_for_each(|secret| self.require_own_choice(&pairs, *secret))?;
        Ok((pairs, scope))
    }

    /// The members of a set, as values of one program.
    pub fn values(&mut self, written: &'a ast::Expr, scope: &Scope<'a>) -> Checked<Vec<Expr>> {
        let (members, scope) = members(written, scope);
        all(members.iter().map(|member| match self.expr(member, &scope)? {
            value if value.asks_if_final(0) => self.fail(member.span, "only variables and values can stand here"),
            value => Ok(value),
        }))
    }

    /// Whether a member of `declassified:` is a variable with one assignment. Fails where it is unclear what is meant.
    fn is_assigned_once(&mut self, known: &Expr, program: &Program, secret: &[VarId]) -> Checked<bool> {
        let ExprKind::Variable { variable, .. } = *known.kind() else { return Ok(false) };
        let (name, places) = (&program.variables[variable].name, Vec::from_iter(program.assignments(variable)));
        let why = match places.len() {
            _ if secret.contains(&variable) => "it is a secret too",
            2.. => "it has several assignments",
            count => return Ok(count == 1),
        };
        let error =
            Diagnostic::new(known.span(), format!("it is unclear from when on `{name}` is public, since {why}"));
        let error =
            places.iter().take(2).fold(error, |error, at| error.label(program.spans[*at], "it is assigned here"));
        Err(self.report(
            error.help(format!("write `declassify {name};` in the program, wherever its value becomes public")),
        ))
    }

    /// A secret that a shared choice sets to one public value or another would be the same in both runs.
    fn require_own_choice(&mut self, pairs: &Pairs, secret: VarId) -> Checked<()> {
        let program = pairs.program();
        if program.assignments(secret).nth(1).is_none() {
            return Ok(());
        }
        let own = pairs.own_choices();
        let is_shared = |at: &usize| program.instructions[*at].is_choice() && !own[*at];
        let shared: Vec<_> = program.running(|_| false).ones().filter(is_shared).collect();
        let Some(&choice) = shared.first() else { return Ok(()) };
        // Where a secret decides between them, they can differ.
        let others: Vec<VarId> = pairs.secret.iter().copied().filter(|other| *other != secret).collect();
        let decided = program.influence(&others, []).places;
        let (chosen, differing) = (program.influence(&[], shared).places, program.influence(&pairs.secret, own.ones()));
        let values = program.assignments(secret).filter_map(|at| match &program.instructions[at] {
            Instruction::Assign { target, value, .. } if target.indices.is_empty() && !decided[at] => {
                let known = value.known_value();
                let is_public = known.is_some() || chosen[at] && !differing.reaches_any_of(value);
                is_public.then_some((known, program.spans[at]))
            }
            _ => None,
        });
        let values: Vec<(_, Span)> = values.collect();
        let may_be_other = |(value, _): &&(Option<_>, _)| value.is_none() || *value != values[0].0;
        let Some((_, second)) = values.iter().skip(1).find(may_be_other) else { return Ok(()) };
        let name = &program.variables[secret].name;
        let error = Diagnostic::new(
            program.spans[choice],
            format!("it is unclear whether this choice is part of the secret `{name}`"),
        );
        let error = error.label(values[0].1, "it may decide between this value").label(*second, "and this");
        Err(self.report(error.help(format!(
            "for a secret choice write `let c: bool = any; {name} = select(c, x, y);`; if the choice is public, so is `{name}`: leave it out of the secrets"
        ))))
    }
}
