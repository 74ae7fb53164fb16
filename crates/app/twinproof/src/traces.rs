//! Trace formulas: the explicit and BDD engine for finite systems beside the symbolic one for programs and the one on gates.

use twinproof_budget::{Budget, Method};
use twinproof_checker::{Finding, Verdict};
use twinproof_model::program::{Instruction, Variable};
use twinproof_model::{Halt, Program, SystemKind, TraceFormula};
use twinproof_source::Diagnostic;

/// The work that the engine for finite systems has to itself, and how much more than the other it does after that.
const HEAD_START: u64 = 1 << 18;
const FINITE_SHARE: u64 = 8;
/// The same against the engine on gates, whose runs need not be the shortest.
const GATES_START: u64 = 1 << 21;
const GATES_SHARE: u64 = 2;

fn programs(formula: &TraceFormula) -> impl Iterator<Item = &Program> {
    formula.prefix.iter().flat_map(|run| run.system.parts()).filter_map(|part| match part.kind() {
        SystemKind::Program(program) | SystemKind::Network(program, _) => Some(&**program),
        _ => None,
    })
}

/// A state variable of type `int`, or a local one that takes any value.
fn unbounded(program: &Program) -> Option<&Variable> {
    let chosen = program.instructions.iter().filter_map(|instruction| match instruction {
        Instruction::Havoc { target, .. } => Some(&program.variables[target.variable]),
        _ => None,
    });
    program.state_variables().iter().chain(chosen).find(|variable| !variable.ty.is_finite())
}

pub fn decide(formula: &TraceFormula, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    // This comes first, since a verdict may use up the time, and the probe would then find nothing.
    let unseen = formula.needs_runs.then(|| twinproof_explore::vacuity::unseen::assignment(formula, budget)).flatten();
    budget.check()?;
    let finding = decide_as_read(formula, wants_certificate, budget)?;
    let speaks_of_all_runs = (finding.verdict == Verdict::Holds) == formula.prefix[0].universal;
    if let Some(error) = unseen.filter(|_| speaks_of_all_runs) {
        return Err(Halt::Refused(error.into()));
    }
    let Some(other) = formula.with_skipping_runs.as_ref().filter(|_| speaks_of_all_runs) else { return Ok(finding) };
    budget.establish("it is settled for the runs that make an observation, and some may end without one");
    if decide_as_read(other, false, budget)?.verdict == finding.verdict {
        return Ok(finding);
    }
    let error = Diagnostic::new(
        formula.prefix[0].span,
        "a run can end without any observation, and the verdict depends on whether it counts",
    );
    let help = "to count it put `observe;` on its way, such as in an `else`; to leave it out put `assume false;` there";
    Err(Halt::Refused(error.help(help).into()))
}

fn decide_as_read(formula: &TraceFormula, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let by_terms = |budget: &Budget| twinproof_traces_smt::decide(formula, wants_certificate, budget);
    match (programs(formula).find_map(unbounded), formula.safety_form()) {
        _ if formula.hint.is_some() => by_terms(budget),
        (Some(_), Some(_)) => by_terms(budget),
        (Some(Variable { name, ty, span, .. }), None) => {
            let what = if name.is_empty() { "this value".to_owned() } else { format!("`{name}`") };
            let error = Diagnostic::new(
                formula.prefix[0].span,
                format!("this formula needs finite data, and {what} is unbounded"),
            );
            let help =
                "give it a range, or write `forall`s, then `exists`s, then a body without `eventually` and `until`";
            Err(Halt::Refused(error.label(*span, format!("its type is `{ty}`")).help(help).into()))
        }
        (None, safety) => {
            let by_states = |budget: &Budget| twinproof_traces_bits::decide(formula, wants_certificate, budget);
            let by_gates = |budget: &Budget| twinproof_circuits::formula::decide(formula, wants_certificate, budget);
            let has_programs = safety.is_some() && programs(formula).next().is_some();
            let symbolic =
                has_programs.then(|| Method::new("programs", by_terms).after(HEAD_START).slowed(FINITE_SHARE));
            let gates = twinproof_circuits::formula::applies(formula)
                .then(|| Method::new("gates", by_gates).after(GATES_START).slowed(GATES_SHARE));
            if symbolic.is_none() && gates.is_none() {
                return by_states(budget);
            }
            let methods = [Method::new("finite", by_states)].into_iter().chain(symbolic).chain(gates);
            crate::engines::first_finding(methods, wants_certificate, budget)
        }
    }
}
