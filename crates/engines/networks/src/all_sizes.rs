//! A claim for all sizes: an invariant is sought on the first-order engine while attacks are sought on growing sizes.

use std::collections::BTreeSet;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;

use twinproof_budget::{Budget, threads};
use twinproof_checker::first_order::Invariant;
use twinproof_first_order::{Method, prove};
use twinproof_model::Halt;
use twinproof_model::network::{Claim, Goal, Origin};

use crate::bounded::Answer;
use crate::growth::Growth;

/// The work that the growing sizes get before a proof is tried. Most attacks need no more.
const HEAD_START: usize = 1 << 12;

pub enum Outcome {
    /// It has been through the checker. The steps are some that are known to happen.
    Proved(Invariant, BTreeSet<Origin>),
    /// By the search on growing sizes, which was not cut.
    Settled(Answer),
}

pub fn decide(claim: &Claim, budget: &Budget) -> Result<Outcome, Halt> {
    let (mut growth, race) = (Growth::new(claim), budget.child());
    match growth.run(HEAD_START, 0, budget) {
        Ok(Answer::Cut) | Err(Halt::Unsupported(_)) => {}
        answer => return answer.map(Outcome::Settled),
    }
    // How much more the race finds depends on timing.
    let happened = growth.happened.clone();
    let mut attack = |spared| growth.run(usize::MAX, spared, &race);
    let (proof, answer) = thread::scope(|scope| {
        if budget.most_threads() == 1 {
            let proof = within_half_the_time(budget, |half| proof(claim, half));
            let answer = if proof.is_ok() { Ok(Answer::Cut) } else { attack(0) };
            return (proof, answer);
        }
        let prover = threads::spawn(scope, || proof(claim, &race).inspect(|_| race.cancel()));
        let answer = attack(1);
        if !matches!(answer, Err(Halt::Unsupported(_))) {
            race.cancel();
        }
        (threads::join(prover), answer)
    });
    match (proof, answer) {
        (Ok(_), Ok(Answer::Violated(_))) => Err(Halt::disagreement()),
        (Err(halt @ Halt::Internal(_)), _) => Err(halt),
        (Ok(invariant), _) => Ok(Outcome::Proved(invariant, happened)),
        (_, Ok(answer)) => Ok(Outcome::Settled(answer)),
        (Err(no_proof), Err(halt)) => {
            growth.establish(if let Halt::Unsupported(why) = &no_proof { Some(why) } else { None }, budget);
            Err(halt)
        }
    }
}

pub fn proof(claim: &Claim, budget: &Budget) -> Result<Invariant, Halt> {
    let Goal::Invariant(condition) = &claim.goal else {
        return Err(Halt::Unsupported("`each_topology` is proved only for given sizes, with `up_to:`".into()));
    };
    let system = claim.network.first_order(claim.schedule, condition);
    let system = system.map_err(|why| Halt::Unsupported(format!("no proof for all sizes was tried, because {why}")))?;
    let beyond = || Halt::Unsupported("no invariant made of `forall` formulas proves it for all sizes".into());
    let invariant = prove(&system, Method::Both, budget)?.ok_or_else(beyond)?;
    match invariant.gap(&system, budget)? {
        None => Ok(invariant),
        Some(gap) => Err(gap.in_found_invariant(&system)),
    }
}

/// With one thread, the proof must leave the attacks some time.
fn within_half_the_time<T>(budget: &Budget, work: impl FnOnce(&Budget) -> T) -> T {
    let (half, (done, waiting)) = (budget.child(), channel::<()>());
    if let Some(time) = budget.remaining() {
        let half = half.clone();
        thread::spawn(move || {
            (waiting.recv_timeout(time / 2) == Err(RecvTimeoutError::Timeout)).then(|| half.cancel())
        });
    }
    let result = work(&half);
    drop(done);
    result
}
