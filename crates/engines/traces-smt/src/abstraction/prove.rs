//! Proofs by Proposition 7: the prover of trace formulas finds a real run outside the secret for each observation.

use std::collections::BTreeSet;

use crate::{Answer, prove, race};
use twinproof_checker::programs::Proof;
use twinproof_ir::Term;
use twinproof_model::{BinaryOp, Expr, ExprKind, Halt, Notion, Program, TraceFormula, Type, VarId};
use twinproof_smt::Solver;
use twinproof_symbolic::Problem;
use twinproof_symbolic::plant::Plant;

use crate::abstraction::EFFORT;
use crate::abstraction::cegis::Unfolding;
use crate::abstraction::faults::invariants;

const SHORT_OBSERVATION: usize = 24;
const VACUITY_EFFORT: u32 = 300_000;

/// A proof for one side of the secret, if so much work finds one.
pub fn cover(plant: &Plant, side: usize, work: u64) -> Result<Option<Proof>, Halt> {
    let (formula, budget) = (plant.watched.cover_formula(side), &plant.solver.budget);
    let (problem, hints) = (Problem::new(&formula, budget)?, unaffected(&formula, &plant.watched.secrets[side]));
    // Attacks and faults are looked for, and explained, in the user's own program.
    let unless_spent = |found: Result<Option<Proof>, Halt>| found.or_else(|_| budget.check().map(|()| None));
    let solver = Solver::new(&budget.with_fuel(work));
    let inductive = unless_spent(prove(&problem, &hints, &solver))?;
    if inductive.is_some() || !ends_soon(plant)? {
        return Ok(inductive);
    }
    // A proof that looks at whole runs lets the cover story depend on what comes later.
    let answer = race(&problem, &hints, Some(work), true, budget);
    Ok(unless_spent(answer.map(|answer| if let Answer::Proved(proof) = answer { Some(proof) } else { None }))?)
}

/// Whether all observations seem to be short.
fn ends_soon(plant: &Plant) -> Result<bool, Halt> {
    let mut unfolding = Unfolding::new(plant, 1)?;
    let long = unfolding.after(SHORT_OBSERVATION)?;
    plant.solver.is_unsat(&[unfolding.runs.when(&long)], EFFORT)
}

/// A guess: the two runs agree on the variables into which nothing that the secret reads is copied.
fn unaffected(formula: &TraceFormula, secret: &Expr) -> Vec<Expr> {
    let Some(program) = formula.prefix[0].system.code() else { return Vec::new() };
    let (affected, span) = (affected(program, secret), secret.span());
    let agrees = |variable: VarId| {
        let ty = &program.variables[variable].ty;
        let [real, cover] = [0, 1].map(|part| Expr::new(ExprKind::Variable { part, variable }, ty.clone(), span));
        Expr::new(ExprKind::Binary(BinaryOp::Equal, real, cover), Type::Bool, span)
    };
    let others = (0..program.state_variables().len()).filter(|variable| !affected.contains(variable));
    others.map(agrees).chain(formula.atoms.iter().cloned()).collect()
}

fn affected(program: &Program, secret: &Expr) -> BTreeSet<VarId> {
    let (mut found, mut pending) = (BTreeSet::new(), secret.variables());
    while let Some(variable) = pending.pop() {
        for instruction in program.instructions.iter().filter(|_| !found.contains(&variable)) {
            pending.extend(instruction.target().filter(|_| instruction.reads(variable)).map(|target| target.variable));
        }
        found.insert(variable);
    }
    found
}

/// Why opacity holds for an empty reason, where that is quick to show. The verdict stands without it.
pub fn empty_reason(plant: &Plant) -> Option<String> {
    let never = |formula: Term| {
        let found = invariants(plant, |place| if place.is_state { formula } else { Term::FALSE }, VACUITY_EFFORT);
        matches!(found, Ok(Some(_)))
    };
    let opacity = &plant.watched.opacity;
    let reason = match opacity.notion {
        _ if !never(plant.secrets[0]) => return None,
        _ if never(Term::TRUE) => format!("`{}` has no initial state", opacity.system.name()),
        Notion::Initial => "no initial state is secret".into(),
        _ => "no secret state can be reached".into(),
    };
    Some(twinproof_model::wording::empty_reason(&reason))
}
