//! The greatest part of a relation in which the existential runs can stay, by taking out cubes of states from which some
//! universal move has no reply. Taking out too much loses the proof and never makes a wrong one, since each invariant
//! that is left has been shown to be inductive.

use std::collections::{BTreeMap, VecDeque};

use twinproof_checker::programs::{Proof, Region};
use twinproof_ir::{Model, Op, Sort, Term, Terms};
use twinproof_model::{BigInt, Halt};
use twinproof_smt::Answer;

use super::arena::{Arena, Place};
use crate::alternation::{Alternation, Validity};

const MAX_INSTANCES: usize = 64;
/// Longer cubes are not searched for literals to drop.
const MAX_LITERALS: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// After so many cubes, a position is given up.
    pub cubes: usize,
    /// A cube like an earlier one loses the bounds that have moved outwards (Cousot and Halbwachs, 1978).
    pub widens: bool,
    pub effort: u32,
}

/// A conjunction, with each inequality as its sum of variables and its constant. Other literals have 0.
type Cube = BTreeMap<Term, BigInt>;

pub(super) fn shrink(arena: &Arena, mut invariants: Vec<Term>, patience: Patience) -> Result<Option<Proof>, Halt> {
    let (solver, terms, count) = (arena.solver, &arena.solver.terms, arena.places.len());
    let (mut removed, mut strategies) = (vec![Vec::<Cube>::new(); count], vec![Vec::new(); count]);
    let mut pending: VecDeque<usize> = (0..count).collect();
    if !solver.is_unsat(&[arena.places[0].generic.typed, terms.not(invariants[0])], patience.effort)? {
        return Ok(None);
    }
    while let Some(number) = pending.pop_front() {
        let (place, before) = (&arena.places[number], invariants[number]);
        let goal = place.turn.goal(terms, |reply| arena.after(reply, |to| invariants[to]));
        let mut replies = Alternation::new(place.turn.choices.clone(), goal);
        while invariants[number] != Term::FALSE {
            let region = terms.and(invariants[number], place.generic.typed);
            let cube = match replies.decide(region, MAX_INSTANCES, patience.effort, solver)? {
                Validity::Valid => break,
                _ if number == 0 => return Ok(None),
                Validity::Refuted(model) if removed[number].len() < patience.cubes => {
                    losing(arena, place, region, &mut replies, &model, patience.effort)?
                }
                _ => Vec::new(),
            };
            let mut cube = bounds(&cube, terms);
            let like = removed[number].iter().rfind(|old| patience.widens && old.keys().eq(cube.keys())).cloned();
            removed[number].push(cube.clone());
            cube.retain(|sum, constant| like.as_ref().is_none_or(|old| *constant >= old[sum]));
            invariants[number] = terms.and(invariants[number], terms.not(formula(&cube, terms)));
        }
        strategies[number] = replies.strategy(solver);
        if invariants[number] != before {
            let waiting: Vec<usize> = place.predecessors.iter().copied().filter(|one| !pending.contains(one)).collect();
            pending.extend(waiting);
        }
    }
    let regions = (0..count).filter(|number| invariants[*number] != Term::FALSE).map(|number| Region {
        position: arena.positions[number].clone(),
        pace: arena.places[number].pace.clone(),
        claims: terms.text(&[invariants[number], arena.places[number].rank]),
        strategy: terms.text(&strategies[number]),
    });
    Ok(Some(Proof::Inductive(regions.collect())))
}

/// Literals that hold in the model, and in whose states of the region a move has no reply.
fn losing(
    arena: &Arena,
    place: &Place,
    region: Term,
    replies: &mut Alternation,
    model: &Model,
    effort: u32,
) -> Result<Vec<Term>, Halt> {
    let (solver, terms, moves) = (arena.solver, &arena.solver.terms, &place.turn.variables);
    let mut cube = Vec::new();
    for _ in 0..MAX_INSTANCES {
        let projection = terms.project(terms.not(replies.covered(solver)), moves, model, &solver.budget)?;
        let (answered, witnesses) = (terms.instance(replies.goal, moves, &projection.witnesses), projection.witnesses);
        cube = projection.cube;
        match solver.solve(&[region, terms.all(cube.clone()), answered], effort)? {
            // The replies that were known did not cover this state, and one does.
            Answer::Sat(found) => {
                let made = moves.iter().zip(&witnesses).map(|(variable, term)| (*variable, found.constant(*term)));
                replies.learn(&found.with(made.collect::<Vec<_>>()), solver)?;
            }
            Answer::Unknown => break,
            Answer::Unsat => {
                for literal in cube.clone().into_iter().rev().filter(|_| cube.len() <= MAX_LITERALS).collect::<Vec<_>>()
                {
                    let fewer: Vec<Term> = cube.iter().copied().filter(|other| *other != literal).collect();
                    if solver.is_unsat(&[region, terms.all(fewer.clone()), answered], effort)? {
                        cube = fewer;
                    }
                }
                break;
            }
        }
    }
    Ok(cube)
}

fn bounds(literals: &[Term], terms: &Terms) -> Cube {
    let mut cube = Cube::new();
    for &literal in literals {
        let equation = terms.operands_of(Op::IsZero, literal).map(|sum| terms.linear(sum[0]));
        let sums: Vec<_> = equation
            .iter()
            .flat_map(|sum| [sum.clone(), sum.times(&(-1).into())])
            .chain(terms.as_inequality(literal))
            .collect();
        if sums.is_empty() {
            cube.insert(literal, BigInt::ZERO);
        }
        for mut sum in sums {
            let constant = std::mem::take(&mut sum.constant);
            let tightest = cube.entry(terms.sum(sum)).or_insert(constant.clone());
            *tightest = constant.max(tightest.clone());
        }
    }
    cube
}

fn formula(cube: &Cube, terms: &Terms) -> Term {
    terms.all(cube.iter().map(|(term, constant)| match terms.sort(*term) {
        Sort::Bool => *term,
        _ => terms.at_most(*term, terms.integer(-constant)),
    }))
}
