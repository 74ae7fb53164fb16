//! The fair simulation game: one side moves the universal runs, and the other answers each step with existential ones.
//!
//! It is a GR(1) game, solved by the fixpoint of Kesten, Piterman and Pnueli. A win proves that every run has a match.
//! A loss proves nothing, since a match may depend on the future.

use twinproof_bdd::Bdd;
use twinproof_budget::Stop;

use crate::paths::fixpoint;
use crate::process::Process;

/// The pairs in `arena` from which `right` can keep up with `left`, which stays among the `lasting` states.
pub fn winning(left: &Process, lasting: &Bdd, right: &Process, arena: &Bdd) -> Result<Bdd, Stop> {
    let manager = arena.manager();
    let (moves, never) = (lasting.renamed(), manager.constant(false));
    let forced = |target: &Bdd| !left.leading_to(&(!right.before(target) & &moves));
    let mut winning = fixpoint(arena.clone(), |safe| forced(safe) & safe)?;
    loop {
        let before = winning.clone();
        for goal in &right.justice {
            let met = forced(&winning) & goal & &winning;
            let mut nearer = never.clone();
            loop {
                let mut wider = (forced(&nearer) & &winning) | &met | &nearer;
                // Waiting is as good as progress, for as long as the other side is unjust.
                for duty in if wider == winning { &[] } else { &left.justice[..] } {
                    wider = fixpoint(&wider | (&winning & !duty), |waiting| (forced(waiting) & waiting) | &wider)?;
                }
                manager.check()?;
                if std::mem::replace(&mut nearer, wider) == nearer || nearer == winning {
                    break;
                }
            }
            winning = nearer;
        }
        if winning == before {
            return Ok(winning);
        }
    }
}
