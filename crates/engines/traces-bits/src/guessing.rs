//! Guesses runs of the first block, and asks of each whether the other side accepts it.
//!
//! Beside one lasso that is a plain search for a fair cycle, with no subsets and no product of two large sets.

use fastrand::Rng;
use twinproof_bdd::{Bdd, Var};
use twinproof_budget::Stop;
use twinproof_encoding::Process;

use crate::duel::Duel;
use crate::paths::{Path, Paths};

/// How many runs are tried while some parameters are fixed, and once all are free.
const EARLY_GUESSES: usize = 1 << 4;
const GUESSES: usize = 1 << 10;

/// So many bits of the parameters are free at first, and so many more in each round.
const FIRST_FREE_BITS: usize = 16;
const MORE_FREE_BITS: usize = 2;

/// The most random steps before a run takes a short way to a loop.
const LONGEST_WALK: usize = 64;

/// A run of `left` that `right` does not accept, if it comes upon one.
pub fn search(duel: &Duel) -> Result<Option<Path>, Stop> {
    if duel.is_finite || duel.left.initial.is_false() {
        return Ok(None);
    }
    let mut guesser = Guesser { rng: Rng::with_seed(0), counter: Vec::new() };
    // With many parameters even the runs of one side are hard to find, so a shrinking part of them has its least value.
    let (mut parameters, _) = duel.parameters();
    for free in (FIRST_FREE_BITS..parameters.len()).step_by(MORE_FREE_BITS) {
        guesser.rng.shuffle(&mut parameters);
        let narrowed = duel.given(&duel.left.initial.pick(&parameters[free..])?);
        if let Some(run) = guesser.try_runs(&narrowed, EARLY_GUESSES)? {
            return Ok(Some(run));
        }
    }
    guesser.try_runs(duel, GUESSES)
}

struct Guesser {
    rng: Rng,
    /// The digits of a position in a lasso, which all guesses share.
    counter: Vec<Var>,
}

impl Guesser {
    fn try_runs(&mut self, duel: &Duel, guesses: usize) -> Result<Option<Path>, Stop> {
        let (manager, left) = (duel.manager(), &duel.left);
        let everywhere = manager.constant(true);
        let lasting = duel.lasting(&everywhere)?;
        for guess in 0..if lasting.is_false() { 0 } else { guesses } {
            // Short runs come first, since they are cheaper to try and easier to read.
            let steps = self.rng.usize(..=guess.min(LONGEST_WALK));
            let (states, loops_to) = random_lasso(left, &lasting, steps, &mut self.rng)?;
            while states.len() > 1 << self.counter.len() {
                self.counter.splice(..0, manager.add_pairs(1));
            }
            let lasso = Process::lasso(&left.vars, &states, loops_to, &self.counter);
            if Process::product(manager, [&lasso, &duel.right.process]).find_run(&everywhere)?.is_none() {
                return Ok(Some(Path { states, loops_to: Some(loops_to) }));
            }
        }
        Ok(None)
    }
}

/// A run within the `lasting` states that begins with so many random steps, and where it loops to.
fn random_lasso(process: &Process, lasting: &Bdd, steps: usize, rng: &mut Rng) -> Result<(Vec<Bdd>, usize), Stop> {
    let mut pick = |states: Bdd| (states & lasting).pick_by(&process.vars, || rng.bool());
    let (mut states, mut last) = (Vec::new(), pick(process.initial.clone())?);
    for _ in 0..steps {
        let next = pick(process.after(&last))?;
        states.push(std::mem::replace(&mut last, next));
    }
    let rest = process.run_from(&last, lasting)?;
    states.extend(rest.states);
    Ok((states, steps + rest.loops_to.expect("a run has a loop")))
}
