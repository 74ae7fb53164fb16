//! Why a counterexample is one: the conditions of the body that cannot be met together at its last observation, and the
//! existential runs that come closest. A condition is left out by putting a free truth value in its place.

use num_traits::Signed;
use twinproof_checker::programs::{Explanation, answers};
use twinproof_ir::{Model, Scalars, Sort, Term};
use twinproof_model::{BigInt, Expr, ExprKind, Halt, Type, conditions, replace_conditions};
use twinproof_smt::{Answer, Solver};
use twinproof_symbolic::{Problem, Unrolled, Unrolling};

use super::search::runs_in;

/// A question that needs more makes the explanation less sharp, and never wrong.
const EFFORT: u32 = 200_000;
const MAX_CONDITIONS: usize = 100;
/// How often the distance to meeting a comparison is halved.
const HALVINGS: usize = 8;

pub(super) fn explain(
    against: &Problem,
    observations: usize,
    reach: Unrolling,
    solver: &Solver,
) -> Result<Explanation, Halt> {
    let (terms, conditions, mut explanation) = (&solver.terms, conditions(&against.atoms), Explanation::default());
    let mut runs = Unrolled::new(against, 0..against.universal, reach, terms);
    let (before, looping, mut watch) = answers(against, &mut runs, observations - 1, solver)?;
    let last = runs.extend(solver)?;
    let (arrives, looping) = (terms.and(before, last.reached), terms.or(looping, terms.and(before, last.looping)));
    let mut parts = against.parts(solver, &last.states, observations - 1);
    let (first_own, stand_ins) = (parts.len() - last.states.len(), parts.len());
    parts.push(conditions.iter().map(|_| Scalars::from([terms.fresh(Sort::Bool)])).collect());
    let (free, parts) = (parts[stand_ins].concat(), parts.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let (mut lowering, mut numbers) = (solver.lowering(&parts), 0..);
    let mut stand_in = |condition: &Expr| {
        let variable = numbers.next().expect("they do not end");
        Expr::new(ExprKind::Variable { part: stand_ins, variable }, Type::Bool, condition.span())
    };
    let atoms: Vec<Expr> = against.atoms.iter().map(|atom| replace_conditions(atom, &mut stand_in)).collect();
    let survives = watch.step(against, &lowering.values(&atoms)?.concat(), terms);
    let actual = lowering.values(&conditions)?.concat();

    // What the existential runs cannot influence is no part of their conflict.
    let (open, fixed): (Vec<usize>, Vec<usize>) = (0..conditions.len()).partition(|number| {
        let mut is_open = last.states.is_empty();
        conditions[*number].for_each_variable(&mut |part, _| is_open |= part >= first_own);
        is_open
    });
    let tied = |numbers: &[usize]| terms.all(numbers.iter().map(|number| terms.equal(free[*number], actual[*number])));
    let meeting = |numbers: &[usize]| terms.all([arrives, survives, tied(&fixed), tied(numbers)]);
    let mut closest = match solver.solve(&[arrives], EFFORT)? {
        Answer::Sat(model) => model,
        answer => {
            explanation.all_stop = answer.is_unsat() && solver.is_unsat(&[looping], EFFORT)?;
            return Ok(explanation);
        }
    };
    if open.len() <= MAX_CONDITIONS {
        let mut met = Vec::new();
        for &number in &open {
            if let Answer::Sat(model) = solver.solve(&[meeting(&[&met[..], &[number]].concat())], EFFORT)? {
                (closest, met) = (model, [met, vec![number]].concat());
            }
        }
        if let Some(ExprKind::Binary(_, a, b)) =
            open.iter().find(|one| !met.contains(one)).map(|one| conditions[*one].kind())
            && a.ty().is_integer()
        {
            let gap = terms.subtract(lowering.scalar(a)?, lowering.scalar(b)?);
            closest = nearer(closest, if met.is_empty() { arrives } else { meeting(&met) }, gap, solver)?;
        }
        explanation.conflict = open.clone();
        for number in open.iter().rev() {
            let fewer: Vec<usize> = explanation.conflict.iter().copied().filter(|other| other != number).collect();
            if solver.is_unsat(&[terms.or(meeting(&fewer), looping)], EFFORT)? {
                explanation.conflict = fewer;
            }
        }
    }
    explanation.closest = runs_in(&closest, &runs, against, observations, solver)?.unwrap_or_default();
    Ok(explanation)
}

/// A model of `kept` in which the gap between the sides of a comparison is smaller.
fn nearer(mut model: Model, kept: Term, gap: Term, solver: &Solver) -> Result<Model, Halt> {
    let terms = &solver.terms;

    let mut too_near = BigInt::ZERO;
    for _ in 0..HALVINGS {
        let halfway = (model.value(gap).abs() + &too_near) / 2u8;
        if halfway <= too_near {
            break;
        }
        match solver.solve(&[kept, terms.within(gap, -&halfway, halfway.clone())], EFFORT)? {
            Answer::Sat(closer) => model = closer,
            Answer::Unsat => too_near = halfway,
            Answer::Unknown => break,
        }
    }
    Ok(model)
}
