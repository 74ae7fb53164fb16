//! Trace formulas over programs with unbounded or wide data: `forall`s, then `exists`s, then a safety body.
//!
//! A search for counterexamples, by number of observations, races a search for an inductive proof. That the model has
//! no fault is a problem of the same kind, and is needed before anything holds.

mod prove;
mod race;
mod refute;
mod unaided;

use twinproof_budget::Budget;
use twinproof_evidence::programs::Witness;
use twinproof_evidence::{Evidence, Finding, Verdict};
use twinproof_model::wording::empty_reason;
use twinproof_model::{Expr, Halt, TraceFormula};
use twinproof_smt::Solver;
use twinproof_symbolic::{Problem, Unrolled, Unrolling};

pub use prove::prove;
pub use race::{Answer, race};

/// The work that goes into faults before the formula is looked at.
const FIRST_LOOK: u64 = 1_000_000;

/// `hints` are conditions like the formula's atoms, which may be invariants.
pub fn decide(
    formula: &TraceFormula,
    hints: &[Expr],
    wants_certificate: bool,
    budget: &Budget,
) -> Result<Finding, Halt> {
    let unfit = || Halt::Unsupported("the formula is not `forall`s, then `exists`s, then a safety body".into());
    let (formula, is_negated) = formula.safety_form().ok_or_else(unfit)?;
    let (problem, solver) = (Problem::new(&formula, budget)?, Solver::new(budget));
    let mut faults = Vec::new();
    for problem in problem.fault_problems(&solver)? {
        match race(&problem, &[], Some(FIRST_LOOK), wants_certificate, budget) {
            Ok(Answer::Proved(proof)) => faults.push(Ok(proof)),
            Err(halt @ Halt::Failed(_)) => return Err(halt),
            _ => faults.push(Err(problem)),
        }
    }
    if !faults.is_empty() {
        // How far those searches got depends on timing, and the solver's models depend on what it was asked before.
        twinproof_smt::end_process();
    }
    let (witness, notes) = match race(&problem, hints, None, wants_certificate || is_negated, budget)? {
        Answer::Refuted(refutation) => (Witness::Refutation(refutation), Vec::new()),
        Answer::Proved(proof) => {
            let settle = |problem: Problem| {
                budget.establish("the formula is settled unless the model has a fault, and none was found");
                match race(&problem, &[], None, wants_certificate, budget)? {
                    Answer::Proved(proof) => Ok::<_, Halt>(proof),
                    Answer::Refuted(_) => unreachable!("a fault ends the search"),
                }
            };
            let no_faults = faults.into_iter().map(|proof| proof.or_else(settle)).collect::<Result<_, _>>()?;
            (Witness::Certificate { proof, no_faults }, vacuity(&formula, &problem, &solver).unwrap_or_default())
        }
    };
    let is_refuted = witness.has_runs();
    let verdict = if is_refuted == is_negated { Verdict::Holds } else { Verdict::Violated };
    let evidence = (wants_certificate || is_refuted || is_negated).then(|| Evidence::Programs(witness.into()));
    Ok(Finding { verdict, evidence, notes })
}

/// Names the universal runs that plainly make no observation.
fn vacuity(formula: &TraceFormula, problem: &Problem, solver: &Solver) -> Result<Vec<String>, Halt> {
    let mut notes = Vec::new();
    for (number, run) in formula.prefix[..problem.universal].iter().enumerate() {
        if formula.prefix[..number].iter().any(|earlier| earlier.system.is(&run.system)) {
            continue;
        }
        let unrolling = Unrolling { open: 1, counted: 16 };
        let first = Unrolled::new(problem, number..number + 1, unrolling, &solver.terms).extend(solver)?;
        if solver.is_unsat(&[solver.terms.or(first.reached, first.looping)], 100_000)? {
            let name = run.system.name();
            notes.push(empty_reason(&format!("no run of `{name}` gets to an observation")));
        }
    }
    Ok(notes)
}
