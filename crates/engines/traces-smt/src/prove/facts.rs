//! Invariants that hold whatever any run chooses. Candidates are dropped until the rest is inductive (Houdini; Flanagan
//! and Leino, 2001), and affine equations are weakened by each state that breaks them (Karr, 1976).

use std::collections::BTreeSet;

use num_traits::Zero;
use twinproof_ir::{Linear, Model, Sort, Term, Terms};
use twinproof_model::{Expr, Halt};
use twinproof_smt::Answer;

use super::arena::Arena;
use super::guesses;

/// With more integers than this, there are no affine equations or bounds.
const MAX_INTEGERS: usize = 40;

#[derive(Default)]
struct Facts {
    candidates: Vec<Term>,
    /// Each is 0.
    equations: Vec<Linear>,
}

impl Facts {
    /// All that is worth guessing from one state. Its parameters have these values in the model.
    fn of_state(
        mut candidates: Vec<Term>,
        parameters: &[Term],
        arguments: &[Term],
        state: &Model,
        terms: &Terms,
    ) -> Self {
        let integers: Vec<Term> = parameters.iter().copied().filter(|one| terms.sort(*one) == Sort::Int).collect();
        let mut equations = Vec::new();
        for &integer in integers.iter().filter(|_| integers.len() <= MAX_INTEGERS) {
            let (value, zero) = (state.constant(integer), terms.integer(0));
            equations.push(terms.linear(terms.subtract(integer, value)));
            candidates.extend([(zero, integer), (value, integer), (integer, value)].map(|(a, b)| terms.at_most(a, b)));
        }
        let constants = parameters.iter().zip(arguments).filter(|(_, argument)| terms.value(**argument).is_some());
        candidates.extend(constants.map(|(parameter, value)| terms.equal(*parameter, *value)));
        Self { candidates, equations }
    }

    fn formula(&self, terms: &Terms) -> Term {
        terms.all(self.equations.iter().map(|sum| terms.is_zero(sum.clone())).chain(self.candidates.iter().copied()))
    }

    fn admit(&mut self, state: &Model, terms: &Terms) {
        self.candidates.retain(|candidate| state.holds(*candidate));
        let error = |sum: &Linear| state.value(terms.sum(sum.clone()));
        let Some(broken) = self.equations.iter().position(|sum| !error(sum).is_zero()) else { return };
        let pivot = self.equations.remove(broken);
        for sum in &mut self.equations {
            let mended = sum.times(&error(&pivot)).plus(&pivot, &-error(sum));
            *sum = mended.over(&mended.content());
        }
    }
}

/// One for each position. It is false where no play gets.
pub(super) fn infer(arena: &Arena, hints: &[Expr], effort: u32) -> Result<Vec<Term>, Halt> {
    let (solver, terms) = (arena.solver, &arena.solver.terms);
    let mut facts: Vec<Option<Facts>> = arena.places.iter().map(|_| None).collect();
    let (mut formulas, mut pending) = (vec![Term::FALSE; facts.len()], BTreeSet::from([0]));
    formulas[0] = Term::TRUE;
    while let Some(from) = pending.pop_first() {
        let place = &arena.places[from];
        for (one, reply) in place.turn.moves.iter().flat_map(|one| one.replies.iter().map(move |reply| (one, reply))) {
            let Some(to) = arena.find(&reply.to).filter(|to| *to > 0) else { continue };
            loop {
                let breaks = terms.not(arena.after(reply, |to| formulas[to]));
                match solver.solve(&[formulas[from], place.generic.typed, one.guard, reply.guard, breaks], effort)? {
                    Answer::Unsat => break,
                    Answer::Unknown => facts[to] = Some(Facts::default()),
                    Answer::Sat(model) => {
                        let parameters = &arena.places[to].generic.parameters;
                        let values = reply.arguments.iter().map(|argument| model.constant(*argument));
                        let state = terms.model(parameters.iter().copied().zip(values));
                        if facts[to].is_none() {
                            let candidates = guesses::candidates(arena, to, hints)?;
                            facts[to] = Some(Facts::of_state(candidates, parameters, &reply.arguments, &state, terms));
                        }
                        facts[to].iter_mut().for_each(|facts| facts.admit(&state, terms));
                    }
                }
                formulas[to] = facts[to].as_ref().map_or(Term::TRUE, |facts| facts.formula(terms));
                pending.insert(to);
            }
        }
    }
    Ok(formulas)
}
