//! The search for counterexamples and the search for proofs, at once.

use twinproof_budget::{Budget, Method, Portfolio, Standing, Stop};
use twinproof_checker::programs::{Proof, Refutation};
use twinproof_model::{Expr, Halt};
use twinproof_smt::Solver;
use twinproof_symbolic::Problem;

use crate::prove;
use crate::refute::refute;

pub enum Answer {
    Proved(Proof),
    Refuted(Refutation),
}

/// Each search may do so much `work`. A fault that is found is [`Halt::Failed`].
///
/// Both searches can end with a proof. If it `must_repeat`, the one that took less work counts, not the earlier one.
pub fn race(
    problem: &Problem,
    hints: &[Expr],
    work: Option<u64>,
    must_repeat: bool,
    budget: &Budget,
) -> Result<Answer, Halt> {
    let bounded = Method::new("bounded model checking", |budget| refute(problem, &Solver::new(budget)));
    // What keeps the search for invariants from going on, the other search explains better.
    let inductive = Method::new("invariant inference", |budget| match prove(problem, hints, &Solver::new(budget)) {
        Ok(Some(proof)) => Ok(Answer::Proved(proof)),
        _ => Err(Stop::Cancelled.into()),
    });
    let judge = |answer: &Answer| match answer {
        Answer::Proved(_) if must_repeat => (true, Standing::Contested),
        _ => (matches!(answer, Answer::Proved(_)), Standing::Final),
    };
    Portfolio::of([bounded, inductive].map(|method| method.with_fuel(work))).run(judge, budget)
}
