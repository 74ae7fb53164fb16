//! Excluding all existential runs, also those that go round a silent loop more often than it was unrolled.

use twinproof_checker::programs::{Bounded, Proof, answers};
use twinproof_model::Halt;
use twinproof_smt::{Answer, Solver};
use twinproof_symbolic::{Problem, Unrolled};

use super::{GROWTH, unrolling};
use crate::prove::prove_with;

/// Loops are unrolled up to so many rounds in the hope that they have ended by then.
const HOPEFUL_ROUNDS: usize = 512;
/// Whether they have is asked before invariants are sought, if that takes no more terms and effort than this. A search
/// for invariants that fails takes longer.
const FEW_TERMS: usize = 20_000;
const LITTLE_EFFORT: u32 = 200_000;
/// The effort for invariants, for each round that has been unrolled in vain.
const EFFORT_PER_ROUND: usize = 50_000;

pub(super) enum Exclusion {
    Proved(Proof),
    NeedsReach(usize),
}

/// No run with so many `rounds` meets the problem's aim, which is to break the body within so many observations.
pub(super) fn exclude(
    against: &Problem,
    observations: usize,
    rounds: usize,
    effort: u32,
    solver: &Solver,
) -> Result<Exclusion, Halt> {
    let longer = std::iter::successors(Some(rounds), |more| Some(more * GROWTH).filter(|more| *more <= HOPEFUL_ROUNDS));
    for more in longer {
        let mut runs = Unrolled::new(against, 0..against.universal, unrolling(more), &solver.terms);
        let (answered, looping, _) = answers(against, &mut runs, observations, solver)?;
        let ends_in_time = || {
            if solver.terms.subterms(&[answered, looping]).len() * HOPEFUL_ROUNDS / more > FEW_TERMS {
                return Ok(false);
            }
            let mut longest = Unrolled::new(against, 0..against.universal, unrolling(HOPEFUL_ROUNDS), &solver.terms);
            solver.is_unsat(&[answers(against, &mut longest, observations, solver)?.1], LITTLE_EFFORT)
        };
        match if more == rounds { Answer::Unsat } else { solver.solve(&[answered], effort)? } {
            Answer::Sat(_) => return Ok(Exclusion::NeedsReach(more)),
            Answer::Unknown => break,
            Answer::Unsat if solver.is_unsat(&[looping], effort)? => {
                let (unrolling, strategies) = (unrolling(more), Vec::new());
                return Ok(Exclusion::Proved(Proof::Bounded(Bounded {
                    unrolling,
                    reach: unrolling,
                    strategies,
                    settles: false,
                })));
            }
            Answer::Unsat => {}
        }
        if more * GROWTH > HOPEFUL_ROUNDS || more == rounds * GROWTH && !ends_in_time()? {
            let effort = u32::try_from(more * EFFORT_PER_ROUND).unwrap_or(u32::MAX);
            if let Some(proof) = prove_with(against, &[], effort, 1, solver)? {
                return Ok(Exclusion::Proved(proof));
            }
        }
    }
    Ok(Exclusion::NeedsReach(rounds * GROWTH))
}
