//! The fair simulation game: one side moves the universal runs, and the other answers each step with existential ones.
//!
//! It is a GR(1) game, solved by the fixpoint of Kesten, Piterman and Pnueli. A win proves that every run has a match.
//! A loss proves nothing, since a match may depend on the future.

use twinproof_bdd::Bdd;
use twinproof_budget::Stop;
use twinproof_encoding::Game;

use crate::paths::fixpoint;

/// For each justice condition of the right side, the sets from which it is nearer and nearer, the nearest first. In a
/// set that names a justice condition of the left side, the play may wait for as long as that is not met.
pub type Layers = Vec<Vec<(Bdd, Option<usize>)>>;

/// The pairs in `arena` from which the right side can keep up. `layers` is told how.
pub fn winning(game: &Game, arena: &Bdd, mut layers: Option<&mut Layers>) -> Result<Bdd, Stop> {
    let (manager, forced) = (arena.manager(), |target: &Bdd| game.forced(target));
    let mut winning = fixpoint(arena.clone(), |safe| forced(safe) & safe)?;
    loop {
        let before = winning.clone();
        layers.iter_mut().for_each(|layers| layers.clear());
        for goal in &game.right.justice {
            let mut own = layers.as_mut().map(|layers| layers.push_mut(Vec::new()));
            let mut note = |set: &Bdd, duty| own.iter_mut().for_each(|own| own.push((set.clone(), duty)));
            let (met, mut nearer) = (forced(&winning) & goal & &winning, manager.constant(false));
            loop {
                let mut wider = (forced(&nearer) & &winning) | &met | &nearer;
                note(&wider, None);
                // Waiting is as good as progress, for as long as the other side is unjust. It costs a fixpoint, so it is
                // tried only when there is no progress.
                for (number, duty) in if wider == nearer { &game.left.justice[..] } else { &[] }.iter().enumerate() {
                    wider = fixpoint(&wider | (&winning & !duty), |waiting| (forced(waiting) & waiting) | &wider)?;
                    note(&wider, Some(number));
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
