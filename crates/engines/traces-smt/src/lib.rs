//! Trace formulas over programs with unbounded or wide data: `forall`s, then `exists`s, then a safety body.
//!
//! A search for counterexamples, by number of observations, races a search for an inductive proof. That the model has
//! no fault is a problem of the same kind, and is needed before anything holds.

pub mod abstraction;
pub mod alternation;
pub mod horn;
mod pairs;
mod prove;
mod race;
mod random;
mod refute;
mod unaided;

use twinproof_budget::Budget;
use twinproof_checker::programs::{Refutation, Witness};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::runs::{NEEDS_ALL_RUNS, no_run};
use twinproof_model::wording::empty_reason;
use twinproof_model::{Halt, Quantifier, TraceFormula};
use twinproof_smt::Solver;
use twinproof_source::Diagnostic;
use twinproof_symbolic::{Problem, Unrolled, Unrolling};

pub use pairs::{constant_time, noninterference};
pub use prove::prove;
pub use race::{Answer, race};

/// The work that goes into faults before the formula is looked at.
const FIRST_LOOK: u64 = 1_000_000;

pub fn decide(formula: &TraceFormula, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    let (witness, notes) = witness(formula, wants_certificate, budget)?;
    let is_negated = formula.safety_form().is_some_and(|(_, is_negated)| is_negated);
    Ok(finding(witness, is_negated, wants_certificate, notes))
}

fn finding(witness: Witness, is_negated: bool, wants_certificate: bool, notes: Vec<String>) -> Finding {
    let is_refuted = witness.has_runs();
    let verdict = if is_refuted == is_negated { Verdict::Holds } else { Verdict::Violated };
    let evidence = (wants_certificate || is_refuted || is_negated).then(|| Evidence::Programs(witness.into()));
    Finding { verdict, evidence, notes }
}

/// For or against the safety form, with notes.
fn witness(formula: &TraceFormula, wants_certificate: bool, budget: &Budget) -> Result<(Witness, Vec<String>), Halt> {
    let unfit = || Halt::Unsupported("the formula is not `forall`s, then `exists`s, then a safety body".into());
    let (formula, is_negated) = formula.safety_form().ok_or_else(unfit)?;
    let (problem, solver) = (Problem::new(&formula, budget)?, Solver::new(budget));
    let mut faults = Vec::new();
    for problem in problem.fault_problems(&solver)? {
        match race(&problem, &[], Some(FIRST_LOOK), wants_certificate, budget) {
            Ok(Answer::Proved(proof)) => faults.push(Ok(proof)),
            Err(halt @ (Halt::Failed(_) | Halt::Internal(_))) => return Err(halt),
            _ => faults.push(Err(problem)),
        }
    }
    if !faults.is_empty() {
        // How far those searches got depends on timing, and the solver's models depend on what it was asked before.
        twinproof_smt::end_process();
    }
    Ok(match race::with_random_runs(&formula, &problem, wants_certificate || is_negated, budget)? {
        Answer::Refuted(refutation) => {
            require_whole_runs(&formula, &refutation)?;
            (Witness::Refutation(refutation), Vec::new())
        }
        Answer::Proved(proof) => {
            let settle = |problem: Problem| {
                budget.establish("the formula is settled unless the model has a fault, and none was found");
                match race(&problem, &[], None, wants_certificate, budget)? {
                    Answer::Proved(proof) => Ok::<_, Halt>(proof),
                    Answer::Refuted(_) => unreachable!("a fault ends the search"),
                }
            };
            let no_faults = faults.into_iter().map(|proof| proof.or_else(settle)).collect::<Result<_, _>>()?;
            let certificate =
                Witness::Certificate { proof, no_faults, alignment: Default::default(), differences: Vec::new() };
            let empty = match without_observation(&formula, &problem, &solver) {
                // A limit must not decide between a refusal and a verdict.
                Err(halt @ Halt::Stopped(_)) if formula.needs_runs => return Err(halt),
                empty => empty.unwrap_or_default(),
            };
            if let Some(run) = empty.first().filter(|_| formula.needs_runs) {
                return Err(Halt::Refused(no_run(run).into()));
            }
            let note =
                |run: &Quantifier| empty_reason(&format!("no run of `{}` gets to an observation", run.system.name()));
            (certificate, empty.into_iter().map(note).collect())
        }
    })
}

/// Fails if runs that are cut or hang may be what refutes the formula.
fn require_whole_runs(formula: &TraceFormula, refutation: &Refutation) -> Result<(), Halt> {
    if let Some((program, place)) = formula.may_stop_before(refutation.observations) {
        let what = if program.instructions[place].may_cut() {
            "this `assume` may cut a run off"
        } else {
            "this loop may never end"
        };
        let error =
            Diagnostic::new(formula.prefix[0].span, "this formula needs whole runs, and one may be cut off or hang");
        Err(Halt::Refused(error.label(program.spans[place], what).help(NEEDS_ALL_RUNS).into()))
    } else if formula.heeds_stopped_runs() && refutation.observations == 1 && refutation.explanation.all_stop {
        Err(Halt::Refused(no_run(&formula.prefix[0]).into()))
    } else {
        Ok(())
    }
}

/// The universal runs that plainly make no observation.
fn without_observation<'a>(
    formula: &'a TraceFormula,
    problem: &Problem,
    solver: &Solver,
) -> Result<Vec<&'a Quantifier>, Halt> {
    let mut runs = Vec::new();
    for (number, run) in formula.prefix[..problem.universal].iter().enumerate() {
        if formula.prefix[..number].iter().any(|earlier| earlier.system.is(&run.system)) {
            continue;
        }
        let unrolling = Unrolling { open: 1, counted: 16 };
        let first = Unrolled::new(problem, number..number + 1, unrolling, &solver.terms).extend(solver)?;
        if solver.is_unsat(&[solver.terms.or(first.reached, first.looping)], 100_000)? {
            runs.push(run);
        }
    }
    Ok(runs)
}
