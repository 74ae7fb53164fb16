//! Decides formulas of the polyadic mu-calculus on finite systems, exactly, by playing their game on the fly.
//!
//! The first attempt is on the systems as they are, explored only where the game goes. If the game outgrows them, each
//! copy is reduced by what the formula can tell of it, and the game starts again on the quotients.

mod arena;
mod guide;
mod quotient;
mod relation;
mod rows;
mod strategy;
#[cfg(test)]
mod tests;
mod whole;

use twinproof_budget::Budget;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_games::{Exploration, solve_from};
use twinproof_model::Halt;
use twinproof_model::mu::{DEFENDER, Formula};
use twinproof_model::wording::no_certificate;
pub use whole::WholeGame;

use crate::arena::{Arena, Interruption};

/// The fewest moves that the game may have before the systems are reduced.
const FIRST_ALLOWANCE: usize = 1 << 12;

/// An unwinding relation is part of the answer, so it always comes with its certificate.
pub fn decide(formula: &Formula, wants_certificate: bool, budget: &Budget) -> Result<Finding, Halt> {
    decide_within(formula, wants_certificate, |size| size.max(FIRST_ALLOWANCE), budget)
}

/// `allowance` gives the moves of the first attempt, from the transitions that the systems are known to have.
fn decide_within(
    formula: &Formula,
    wants_certificate: bool,
    allowance: impl Fn(usize) -> usize,
    budget: &Budget,
) -> Result<Finding, Halt> {
    let mut arena = Arena::new(formula, budget)?;
    // With one copy the game is linear in the system, and reducing costs as much as solving.
    let allowance = if formula.actors.len() > 1 { allowance(arena.known_size()) } else { usize::MAX };
    let part = solve(&mut arena, allowance, budget)?;
    let holds = part.outcome(0).expect("the solver ends only once the start is decided").winner() == DEFENDER;
    let verdict = if holds { Verdict::Holds } else { Verdict::Violated };
    let mut notes = Vec::from_iter(arena.vacuity());
    let evidence = match (!holds || wants_certificate || formula.unwinding.is_some())
        .then(|| strategy::write(&mut arena, &part, budget))
    {
        Some(Err(Halt::Stopped(stop))) if holds => {
            notes.push(no_certificate(stop));
            None
        }
        written => written.transpose()?.map(|strategy| Evidence::Strategy(Box::new(strategy))),
    };
    Ok(Finding { verdict, evidence, notes })
}

fn solve(arena: &mut Arena, mut allowance: usize, budget: &Budget) -> Result<Exploration, Halt> {
    loop {
        arena.restart(allowance)?;
        match solve_from(arena, budget) {
            Ok(part) => return Ok(part),
            Err(Interruption::Halted(halt)) => return Err(halt),
            // Exploring a system is given as much work as the game had, in case it is far larger than the game needs.
            Err(Interruption::Outgrown) if arena.reduce(allowance)? => allowance = usize::MAX,
            Err(Interruption::Outgrown) => allowance = allowance.saturating_mul(4),
        }
    }
}
