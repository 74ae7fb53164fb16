//! The choice between the two engines for trace formulas: one lists the states of finite systems, and the other reasons
//! about the terms of programs.

use std::sync::mpsc::channel;
use std::time::Duration;

use twinproof_budget::{Budget, threads};
use twinproof_evidence::{Finding, Verdict};
use twinproof_model::program::{Instruction, Variable};
use twinproof_model::wording::no_initial_state;
use twinproof_model::{ConstantTime, Halt, Program, SystemKind, TraceFormula, Type};
use twinproof_source::Diagnostic;

/// Where it is unclear whether the states can be listed, listing them has so long to itself.
const HEAD_START: Duration = Duration::from_secs(1);
/// A variable with more values may be what makes the states too many.
const FEW_VALUES: u64 = 1 << 16;

fn programs(formula: &TraceFormula) -> impl Iterator<Item = &Program> {
    formula.prefix.iter().flat_map(|run| run.system.parts()).filter_map(|part| match part.kind() {
        SystemKind::Program(program) if program.machine.is_none() => Some(&**program),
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

/// Whether a loop changes a variable with many values.
fn may_count_far(program: &Program) -> bool {
    let is_wide = |ty: &Type| ty.cardinality().is_none_or(|count| count > FEW_VALUES);
    let instructions = program.instructions.iter().enumerate();
    let mut heads = instructions.flat_map(|(at, one)| one.successors().into_iter().filter(move |next| *next <= at));
    heads.any(|head| program.live(head).any(|id| is_wide(&program.variables[id].ty)))
}

pub fn decide(formula: &TraceFormula, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let by_terms = |budget: &Budget| twinproof_programs::decide(formula, &[], wants_certificate, budget);
    match (programs(formula).find_map(unbounded), formula.safety_form()) {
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
        (None, Some(_)) if programs(formula).next().is_some() => {
            let (listing, reasoning, (has_ended, ending)) = (budget.child(), budget.child(), channel::<()>());
            let (listing, reasoning, may_be_huge) = (&listing, &reasoning, programs(formula).any(may_count_far));
            std::thread::scope(|scope| {
                let rival = threads::spawn(scope, move || {
                    _ = ending.recv_timeout(if may_be_huge { HEAD_START } else { Duration::MAX });
                    reasoning.check()?;
                    let found = by_terms(reasoning);
                    if matches!(found, Ok(_) | Err(Halt::Failed(_))) {
                        listing.cancel();
                    }
                    found
                });
                let listed = twinproof_hyperltl::decide(formula, wants_certificate, listing);
                let is_open = matches!(listed, Err(Halt::Unsupported(_) | Halt::Stopped(_)));
                if !is_open {
                    reasoning.cancel();
                }
                drop(has_ended);
                let reasoned = threads::join(rival);
                if is_open { reasoned } else { listed }
            })
        }
        (None, _) => twinproof_hyperltl::decide(formula, wants_certificate, budget),
    }
}

pub fn constant_time(claim: &ConstantTime, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let mut finding =
        twinproof_programs::decide(&claim.formula, &[], wants_certificate, budget).map_err(|mut halt| {
            // The observations and the second copy are not the user's.
            budget.establish("no leak was found");
            if let Halt::Failed(failure) = &mut halt {
                failure.trace.clear();
                failure.variables.retain(|(name, _)| !name.ends_with('\''));
            }
            halt
        })?;
    // The two copies are observed at their start.
    finding
        .notes
        .iter_mut()
        .filter(|note| note.contains("an observation"))
        .for_each(|note| *note = no_initial_state(&claim.name));
    for (variable, value) in claim.program.first_values().filter(|_| finding.verdict == Verdict::Holds) {
        let name = &claim.program.variables[variable].name;
        finding.notes.push(match claim.secret.contains(&variable) {
            true if !value.reads_state() => {
                format!("That says nothing about `{name}`, which starts with the same value in all runs.")
            }
            false if value.reads_any(&claim.secret) => {
                format!("`{name}` is no secret, so what its first value tells of one counts as public.")
            }
            _ => continue,
        });
    }
    Ok(finding)
}
