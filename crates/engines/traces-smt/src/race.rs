//! The search for counterexamples and the search for proofs, at once.

use std::thread;

use twinproof_budget::{Budget, Stop, threads};
use twinproof_checker::programs::{Proof, Refutation};
use twinproof_model::{Expr, Halt};
use twinproof_smt::{Meter, Solver};
use twinproof_symbolic::Problem;

use crate::prove;
use crate::refute::refute;
use crate::unaided::limit_rival;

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
    let (meter, [refuting, proving]) = (Meter::default(), [budget.child(), budget.child()]);
    meter.limit(work.unwrap_or(u64::MAX));
    let solver = |budget| {
        let mut solver = Solver::new(budget);
        solver.meter = meter.clone();
        solver
    };
    let has_proved =
        |solver: &Solver, rival: &Budget| if must_repeat { meter.limit(solver.work()) } else { rival.cancel() };
    thread::scope(|scope| {
        let prover = threads::spawn(scope, || {
            let solver = solver(&proving);
            let proof = prove(problem, hints, &solver).inspect_err(|_| limit_rival(problem, &solver)).ok().flatten()?;
            has_proved(&solver, &refuting);
            Some((proof, solver.work()))
        });
        let solver = solver(&refuting);
        let found = refute(problem, &solver);
        match &found {
            Ok(Answer::Proved(_)) => has_proved(&solver, &proving),
            Ok(Answer::Refuted(_)) | Err(Halt::Failed(_)) => proving.cancel(),
            Err(_) => {}
        }
        match (found, threads::join(prover)) {
            (Ok(Answer::Refuted(_)), Some(_)) => Err(Halt::disagreement()),
            (Ok(Answer::Proved(_)), Some((proof, work))) if work < solver.work() => Ok(Answer::Proved(proof)),
            (Err(Halt::Stopped(_) | Halt::Unsupported(_)), Some((proof, _))) => Ok(Answer::Proved(proof)),
            (Err(Halt::Stopped(Stop::Cancelled)), None) => Err(budget.check().err().unwrap_or(Stop::Cancelled).into()),
            (found, _) => found,
        }
    })
}
