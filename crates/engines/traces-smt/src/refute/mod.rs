//! The search for counterexamples by number of observations (Nießen and Weissenbacher, 2024), with merged paths.
//!
//! Silent loops of the universal runs are unrolled. Where that cuts runs off, searches with more and more rounds take
//! turns by the work that they have done, so neither a long loop nor a long run is put off for ever.

mod exclude;
mod explain;
mod matching;
mod search;

use twinproof_budget::Stop;
use twinproof_checker::programs::{Refutation, Run};
use twinproof_model::Halt;
use twinproof_smt::Solver;
use twinproof_symbolic::{Aim, Problem, Unrolling};

use self::search::{Search, Step};
use crate::Answer;

const FIRST_ROUNDS: usize = 2;
const GROWTH: usize = 4;
/// So many counted rounds go with each open one.
const COUNTED_ROUNDS: usize = 256;
/// A search is charged so much work for each round of its loops before it starts.
const HANDICAP: u64 = 2000;
const FIRST_EFFORT: u32 = 8_000_000;

fn unrolling(open: usize) -> Unrolling {
    Unrolling { open, counted: open * COUNTED_ROUNDS }
}

/// It ends with a proof if the universal runs are so short that it has seen them all.
pub(crate) fn refute(problem: &Problem, solver: &Solver) -> Result<Answer, Halt> {
    for effort in std::iter::successors(Some(FIRST_EFFORT), |effort| effort.checked_mul(8)) {
        if let Some(answer) = take_turns(problem, effort, solver)? {
            return Ok(answer);
        }
    }
    Err(Halt::Unsupported("the solver could not answer a question about the runs".into()))
}

/// `None` if all runs were seen, and the solver gave up on some.
fn take_turns(problem: &Problem, effort: u32, solver: &Solver) -> Result<Option<Answer>, Halt> {
    let start = |rounds, reach| Search::new(problem, unrolling(rounds), unrolling(reach), effort, solver);
    let (mut searches, mut most_rounds) = (vec![(0, start(FIRST_ROUNDS, FIRST_ROUNDS))], FIRST_ROUNDS);
    let mut best = (0, 0);
    while let Some((work, search)) = searches.iter_mut().min_by_key(|(work, _)| *work) {
        if crate::unaided::gives_up(problem, solver) {
            return Err(Stop::Cancelled.into());
        }
        let cost = || solver.work() + solver.terms.count() as u64;
        let (before, step) = (cost(), search.step()?);
        *work += cost() - before + search.depth() as u64;
        let (rounds, reach, depth) = (search.unrolling.open, search.reach.open, search.depth());
        let (work, needs_rival) = (*work, !search.is_exact() && rounds == most_rounds);
        let is_over = matches!(step, Step::Exhausted);
        match step {
            Step::Done(answer) => return Ok(Some(answer)),
            Step::NeedsReach(reach) => *search = start(rounds, reach),
            Step::Deeper if matches!(problem.aim, Aim::Keep) && search.cleared >= (best.0, best.1 + 1) => {
                best = search.cleared;
                solver.budget.establish(progress(best, rounds));
            }
            Step::Deeper | Step::Exhausted => {}
        }
        // A search with more rounds that has got as far sees all that the others do.
        let is_passed = |other: &Search| other.unrolling.open < rounds && other.depth() < depth;
        searches.retain(|(_, other)| !(is_passed(other) || is_over && other.unrolling.open <= rounds));
        if needs_rival {
            most_rounds *= GROWTH;
            searches.push((work + HANDICAP * most_rounds as u64, start(most_rounds, reach)));
        }
    }
    Ok(None)
}

fn progress((exactly, unrolled): (usize, usize), rounds: usize) -> String {
    let within = |count| format!("within {count} observation{}", if count == 1 { "" } else { "s" });
    let partly = format!("{} if no loop goes round more than {rounds} times between two", within(unrolled));
    match exactly {
        _ if exactly == unrolled => format!("no counterexample {}", within(exactly)),
        0 => format!("no counterexample {partly}"),
        _ => format!("no counterexample {}, nor {partly}", within(exactly)),
    }
}

/// The counterexample with these runs, for a problem that has no others.
pub(crate) fn refutation(problem: &Problem, runs: Vec<Run>, solver: &Solver) -> Result<Refutation, Halt> {
    let observations = runs[0].states.len();
    let against = problem.against(runs.iter().map(|run| run.states.clone()).collect(), observations);
    let explanation = explain::explain(&against, observations, unrolling(FIRST_ROUNDS), solver)?;
    Ok(Refutation { observations, runs, exclusion: None, explanation, alignment: Default::default() })
}
