//! The search for an inductive proof: an invariant for each position of the game between the runs, and a strategy.
//!
//! For each way to align the runs' loops, it first finds what holds whatever the existential runs do. Without such runs,
//! Horn clauses may give the rest. Otherwise it guesses how the runs are to be related, and takes from the guess all
//! states in which they cannot stay so.

mod arena;
mod facts;
mod guesses;
mod shrink;

use twinproof_checker::programs::Proof;
use twinproof_ir::Term;
use twinproof_model::{Expr, Halt, Numbered};
use twinproof_smt::Solver;
use twinproof_symbolic::{Clause, Horn, Problem};

use self::arena::{Arena, Schedule};
use self::shrink::{Patience, shrink};
use crate::horn::{Solution, solve_horn};

/// The effort for each question, and the factor on other limits, in each round of attempts.
const ROUNDS: [(u32, usize); 3] = [(200_000, 1), (2_000_000, 4), (20_000_000, 16)];
/// How many cubes may be taken from the invariant of one position, times the round's factor.
const CUBES: usize = 6;

/// A proof that the problem meets its aim, or `None` once all attempts have failed. `hints` are conditions like the
/// problem's atoms. They are only tried as invariants.
pub fn prove(problem: &Problem, hints: &[Expr], solver: &Solver) -> Result<Option<Proof>, Halt> {
    let attempt = |(effort, scale)| prove_with(problem, hints, effort, scale, solver).transpose();
    ROUNDS.into_iter().find_map(attempt).transpose()
}

pub(crate) fn prove_with(
    problem: &Problem,
    hints: &[Expr],
    effort: u32,
    scale: usize,
    solver: &Solver,
) -> Result<Option<Proof>, Halt> {
    let mut tried = Numbered::default();
    for schedule in Schedule::all(problem, scale) {
        let arena = match Arena::new(problem, &schedule, solver) {
            Err(Halt::Unsupported(_)) => continue,
            arena => arena?,
        };
        if tried.insert(arena.fingerprint())
            && let Some(proof) = attempt(&arena, hints, effort, scale)?
        {
            return Ok(Some(proof));
        }
    }
    Ok(None)
}

fn attempt(arena: &Arena, hints: &[Expr], effort: u32, scale: usize) -> Result<Option<Proof>, Halt> {
    let facts = facts::infer(arena, hints, effort)?;
    let (unchanged, cubes) = (Patience { cubes: 0, widens: false, effort }, CUBES * scale);
    if arena.problem.universal == arena.problem.machines.len() {
        if let Some(proof) = shrink(arena, facts.clone(), unchanged)? {
            return Ok(Some(proof));
        }
        match horn(arena, &facts, effort)? {
            Solution::Found(invariants) => return shrink(arena, invariants, unchanged),
            Solution::Impossible => return Ok(None),
            Solution::Unknown => {}
        }
    }
    for guess in guesses::relations(arena, &facts, hints)? {
        for widens in [true, false] {
            if let Some(proof) = shrink(arena, guess.clone(), Patience { cubes, widens, effort })? {
                return Ok(Some(proof));
            }
        }
    }
    Ok(None)
}

/// For an arena without existential runs, in which at most one reply to a move is possible.
fn horn(arena: &Arena, facts: &[Term], effort: u32) -> Result<Solution, Halt> {
    let (terms, mut horn) = (&arena.solver.terms, Horn::default());
    horn.clauses.push(Clause {
        from: None,
        guard: Term::TRUE,
        to: Some((0, arena.places[0].generic.parameters.clone())),
    });
    for (number, place) in arena.places.iter().enumerate() {
        horn.predicates.push(place.generic.parameters.clone());
        let mut add = |guards: [Term; 2], to| {
            let guard = terms.all([facts[number], place.generic.typed, guards[0], guards[1]]);
            horn.clauses.extend((guard != Term::FALSE).then_some(Clause { from: Some(number), guard, to }));
        };
        for one in &place.turn.moves {
            add([one.guard, terms.not(terms.any(one.replies.iter().map(|reply| reply.guard)))], None);
            for reply in &one.replies {
                add([one.guard, reply.guard], arena.find(&reply.to).map(|to| (to, reply.arguments.clone())));
            }
        }
    }
    Ok(match solve_horn(arena.solver, &horn, effort)? {
        Solution::Found(found) => Solution::Found(found.iter().zip(facts).map(|(a, b)| terms.and(*a, *b)).collect()),
        other => other,
    })
}
