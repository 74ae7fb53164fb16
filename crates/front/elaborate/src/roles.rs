//! What the templates of the library take for granted about their arguments.

use twinproof_model::program::{Instruction, Location};
use twinproof_model::{BinaryOp, Expr, ExprKind, Program, VarId};
use twinproof_source::Diagnostic;
use twinproof_syntax::ast;

use crate::scope::{Scope, Subject};
use crate::{Checked, Elaborator};

/// Through how many locals a free choice is followed.
const MOST_COPIES: usize = 8;

impl<'a> Elaborator<'a, '_> {
    /// `arguments` are by the names of the parameters. The first is a system.
    pub fn require_roles(
        &mut self,
        template: &str,
        arguments: &[(&str, &'a ast::Expr)],
        scope: &Scope<'a>,
    ) -> Checked<()> {
        let given = |role: &str| arguments.iter().find(|(name, _)| *name == role).map(|(_, written)| *written);
        if let Some((visible, confidential)) = given("visible").zip(given("confidential")) {
            let system = self.system(arguments[0].1, scope)?;
            let [first, second] = [visible, confidential].map(|set| self.event_set(set, &[&system], scope));
            return self.require_apart([&first?, &second?], [visible, confidential], &system);
        }
        let Some(written) = given("input").or(given("secret")) else { return Ok(()) };
        let system = self.system(arguments[0].1, scope)?;
        let [part] = system.parts()[..] else { return Ok(()) };
        let Some(program) = part.program() else { return Ok(()) };
        let mut scope = scope.reading(Subject::whole(part));
        scope.runs = vec![Subject::whole(part)].into();
        let value = self.expr(written, &scope)?;
        let read = value.variables();
        if read.is_empty() && given("input").is_none() {
            return self.fail(written.span, "the secret is a constant, so this could not fail");
        }

        let (place, what) = if given("input").is_none() {
            (overwritten(program, &read), "a secret is overwritten before it is first observed")
        } else {
            (computed(program, &read), "an input must be something that the program does not compute")
        };
        let help = "a fresh input is written `x = any;`; for values at the start against what becomes of them, write `noninterference(P, secret: {...}, visible: {...})`, or name `old(x)` here";
        if let Some(place) = place {
            let error = Diagnostic::new(written.span, what).label(program.spans[place], "it gets its value here");
            return Err(self.report(error.help(help)));
        }
        let output = given("output").filter(|_| template == "trace_noninterference");
        if let Some(output) = output.map(|output| self.expr(output, &scope)).transpose()?
            && whole_variables(&value).is_some_and(|inputs| output.variables().iter().all(|it| inputs.contains(it)))
        {
            let error = Diagnostic::new(output.span(), "the output is part of the input, so this could not fail");
            return Err(self.report(error.help(help)));
        }
        Ok(())
    }
}

/// Those of `x` or `[x, y]`.
fn whole_variables(expr: &Expr) -> Option<Vec<VarId>> {
    match expr.kind() {
        ExprKind::Variable { variable, .. } => Some(vec![*variable]),
        ExprKind::Array(items) => Some(items.iter().map(whole_variables).collect::<Option<Vec<_>>>()?.concat()),
        ExprKind::Cast(inner) if inner.ty().is_integer() && expr.ty().is_integer() => whole_variables(inner),
        _ => None,
    }
}

/// Whether a value is a copy of a local that only ever takes any value, as the result of a procedure may be.
fn is_free_choice(program: &Program, value: &Expr, depth: usize) -> bool {
    let Some(&[variable]) = whole_variables(value).as_deref() else { return false };
    let is_free = |at: Location| match &program.instructions[at] {
        Instruction::Assign { value, .. } => depth < MOST_COPIES && is_free_choice(program, value, depth + 1),
        _ => true,
    };
    program.variables[variable].is_local && program.assignments(variable).all(is_free)
}

/// A place at which one of these variables gets a value that is no free choice, or gets one only if other data
/// says so. First values count from the number of variables on.
fn computed(program: &Program, inputs: &[VarId]) -> Option<Location> {
    let (start, count) = (program.start(), program.variables.len());
    let is_input = |variable: VarId| inputs.contains(&variable) || inputs.contains(&(count + variable));
    let reads_other = |value: &Expr| value.variables().into_iter().any(|variable| !is_input(variable));
    // A local that an input is copied from stands for it.
    let mut sources = inputs.to_vec();
    for at in (start..program.instructions.len()).filter(|at| program.assigns_any(*at, inputs)) {
        sources.extend(program.instructions[at].expressions().last().and_then(whole_variables).into_iter().flatten());
    }
    let equates = |condition: &Expr| {
        let ExprKind::Binary(BinaryOp::Equal, left, right) = condition.kind() else { return false };
        let is_source = |variable: &VarId| sources.contains(variable) || is_input(*variable);
        let is_whole = |side: &Expr| whole_variables(side).is_some_and(|it| it.iter().any(is_source));
        let is_other = |side: &Expr| !side.variables().iter().all(is_source);
        is_whole(left) && is_other(right) || is_whole(right) && is_other(left)
    };
    let draws_other = |at: &Location| {
        let target = program.instructions[*at].target();
        target.is_some_and(|it| !program.variables[it.variable].is_local && !is_input(it.variable))
    };
    let by_others = program.influence(&[], program.locations_of(Instruction::is_choice).filter(draws_other));
    let chosen = program.influence(&[], program.locations_of(Instruction::is_choice).filter(|at| *at > start));
    let is_tested = |at: Location| {
        chosen.places[at] && program.instructions[at].expressions().any(|it| by_others.reaches_any_of(it))
    };
    let has_guard = program.locations_of(Instruction::may_cut).any(is_tested);
    // A constant is one of the values to choose from, or what an input is reset to between its draws.
    let may_be_constant = |at: Location, input: VarId| {
        chosen.places[at] && !has_guard
            || program.assignments(input).any(|other| program.instructions[other].is_choice()) && !chosen.places[at]
    };
    (0..program.instructions.len()).find(|at| match &program.instructions[*at] {
        Instruction::Assign { target, value, .. } if *at < start => is_input(target.variable) && reads_other(value),
        _ if program.assigns_any(*at, inputs) && by_others.places[*at] => true,
        Instruction::Assign { target, value, .. } => {
            let is_free =
                is_free_choice(program, value, 0) || value.is_closed() && may_be_constant(*at, target.variable);
            inputs.contains(&target.variable) && !is_free
        }
        Instruction::Assume { condition, .. } => condition.conjuncts().into_iter().any(equates),
        _ => false,
    })
}

/// A place at which one of these variables loses the free value that it started with, before any observation.
fn overwritten(program: &Program, secrets: &[VarId]) -> Option<Location> {
    let free: Vec<VarId> = secrets.iter().copied().filter(|secret| !program.has_first_value(*secret)).collect();
    let computed = program.running(Instruction::is_observe).ones().find(|at| match &program.instructions[*at] {
        Instruction::Assign { target, value, .. } => {
            free.contains(&target.variable) && !is_free_choice(program, value, 0)
        }
        _ => false,
    });
    computed.or_else(|| secrets.iter().find_map(|secret| redrawn(program, *secret)))
}

/// A place at which a variable takes any value, after its last one was copied and never observed.
fn redrawn(program: &Program, secret: VarId) -> Option<Location> {
    let is_draw = |at: &Location| matches!(&program.instructions[*at], Instruction::Havoc { target, .. } if target.variable == secret && target.indices.is_empty());
    let unobserved = program.after((0..program.instructions.len()).filter(is_draw), Instruction::is_observe);
    let is_copy =
        |at: &Location| program.instructions[*at].target().is_some() && program.instructions[*at].reads(secret);
    program.after(unobserved.ones().filter(is_copy), Instruction::is_observe).ones().find(is_draw)
}
