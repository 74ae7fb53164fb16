//! The search for counterexamples and the search for proofs, at once.

use twinproof_budget::{Budget, Method, Portfolio, Standing, Stop};
use twinproof_checker::programs::{Proof, Refutation};
use twinproof_model::{Expr, Halt, TraceFormula};
use twinproof_smt::Solver;
use twinproof_symbolic::Problem;

use crate::refute::refute;
use crate::{prove, random};

/// The work that the solver has before random runs are tried, and how much more than those it does after that. Its
/// counterexamples are the shortest.
const HEAD_START: u64 = 1 << 16;
const SOLVER_SHARE: u64 = 8;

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

/// The same for the problem of a formula, with random runs too where they can refute it.
pub(crate) fn with_random_runs(
    formula: &TraceFormula,
    problem: &Problem,
    must_repeat: bool,
    budget: &Budget,
) -> Result<Answer, Halt> {
    let symbolic = Method::new("symbolic", |budget| race(problem, formula.hint.as_slice(), None, must_repeat, budget));
    let random = Method::new("random runs", |budget| random::search(formula, problem, budget).map(Answer::Refuted));
    let random = (problem.universal == problem.machines.len()).then(|| random.after(HEAD_START).slowed(SOLVER_SHARE));
    let judge = |answer: &Answer| match answer {
        Answer::Proved(_) => (true, Standing::Final),
        Answer::Refuted(_) => (false, Standing::Contested),
    };
    Portfolio::of([symbolic].into_iter().chain(random)).impatient().run(judge, budget)
}
