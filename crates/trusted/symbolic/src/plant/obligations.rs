//! What over-approximations must satisfy, as Horn clauses. A solution is found by any means, and checked here.

use twinproof_ir::Term;
use twinproof_model::Halt;
use twinproof_smt::Status;

use crate::plant::{Frontier, Letter, Move, Place, Plant, Runs};

/// How many clauses one question to the solver covers.
const BATCH: usize = 64;

#[derive(Default)]
pub struct Horn {
    /// The parameters of each unknown predicate.
    pub predicates: Vec<Vec<Term>>,
    pub clauses: Vec<Clause>,
}

/// Where the predicate `from` holds of its own parameters and the guard holds, the predicate `to` holds of these
/// arguments. No `from` is true, and no `to` is false.
pub struct Clause {
    pub from: Option<usize>,
    pub guard: Term,
    pub to: Option<(usize, Vec<Term>)>,
}

impl Plant {
    fn clauses(&self, copies: usize) -> Horn {
        let predicates = (0..copies).flat_map(|_| self.places.iter().map(|place| place.variables.clone())).collect();
        Horn { predicates, clauses: vec![Clause { from: None, guard: Term::TRUE, to: Some((0, Vec::new())) }] }
    }

    /// That no run comes to where `is_bad` holds. There is a predicate for each place.
    pub fn safety(&self, is_bad: impl Fn(&Place) -> Term) -> Horn {
        let mut horn = self.clauses(1);
        for (number, place) in self.places.iter().enumerate() {
            let moves = place.moves.iter().map(|step| (step.guard, Some((step.to, step.values.clone()))));
            for (guard, to) in moves.chain([(is_bad(place), None)]) {
                horn.clauses.push(Clause { from: Some(number), guard: self.terms().and(place.typed, guard), to });
            }
        }
        horn
    }

    /// That each run with this observation ends in a side of the secret (Proposition 8). The predicates are the
    /// estimates: one for each place at the start, and again after each letter.
    pub fn disclosure(&self, observation: &[Letter], side: usize) -> Horn {
        let (terms, count) = (self.terms(), self.places.len());
        let mut horn = self.clauses(observation.len() + 1);
        let (mut is_reached, mut pending) = (vec![false; horn.predicates.len()], vec![0]);
        while let Some(from) = pending.pop() {
            if std::mem::replace(&mut is_reached[from], true) {
                continue;
            }
            let (position, place) = (from / count, &self.places[from % count]);
            let follow = |step: &Move| {
                let letter = if step.seen.is_some() { Some(*observation.get(position)?) } else { None };
                let to = (position + usize::from(letter.is_some())) * count + step.to;
                Some((self.shows(step, letter), Some((to, step.values.clone()))))
            };
            let hides =
                (place.is_state && position == observation.len()).then(|| (terms.not(self.secrets[side]), None));
            for (guard, to) in place.moves.iter().filter_map(follow).chain(hides).filter(|(is, _)| *is != Term::FALSE) {
                pending.extend(to.as_ref().map(|(to, _)| *to));
                horn.clauses.push(Clause { from: Some(from), guard: terms.and(place.typed, guard), to });
            }
        }
        horn
    }

    /// Whether the formulas, one for each predicate and over its parameters, are shown to satisfy the clauses.
    pub fn solves(&self, formulas: &[Term], horn: &Horn, effort: u32) -> Result<bool, Halt> {
        let terms = self.terms();
        let is_closed = |(formula, parameters): (&Term, &Vec<Term>)| {
            terms.sort(*formula) == terms.sort(Term::TRUE)
                && terms.variables(&[*formula]).iter().all(|variable| parameters.contains(variable))
        };
        if formulas.len() != horn.predicates.len() || !formulas.iter().zip(&horn.predicates).all(is_closed) {
            return Ok(false);
        }
        let fails = |Clause { from, guard, to }: &Clause| {
            let goal = to.as_ref().map(|(to, values)| terms.instance(formulas[*to], &horn.predicates[*to], values));
            terms.all([from.map_or(Term::TRUE, |from| formulas[from]), *guard, terms.not(goal.unwrap_or(Term::FALSE))])
        };
        for (number, batch) in horn.clauses.chunks(BATCH).enumerate() {
            let duty = format!("the invariants of the program's places are inductive and safe, part {}", number + 1);
            if self.solver.discharge(&duty, &[terms.any(batch.iter().map(fails))], effort)? != Status::Proved {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The runs with an observation that close at most `rounds` unseen cycles in a row, at the start and after each
    /// letter. Also when there is a run that closes more.
    pub fn follow(&self, observation: &[Letter], rounds: usize) -> Result<(Runs<'_>, Vec<Frontier>, Term), Halt> {
        let (terms, (mut runs, entry)) = (self.terms(), Runs::new(self));
        let (first, mut beyond) = runs.closure(entry, rounds)?;
        let mut frontiers = vec![first];
        for (position, letter) in observation.iter().enumerate() {
            let arrived = runs.after(&frontiers[position], |event, values| match event == letter.event {
                true => terms.instance(letter.condition, &self.parameters[event], values),
                false => Term::FALSE,
            })?;
            let (next, further) = runs.closure(arrived, rounds)?;
            frontiers.push(next);
            beyond = terms.or(beyond, further);
        }
        Ok((runs, frontiers, beyond))
    }

    /// Whether [`Self::follow`] is shown to have all runs with this observation, and each ends in a side of the secret.
    pub fn exhausts(&self, observation: &[Letter], side: usize, rounds: usize, effort: u32) -> Result<bool, Halt> {
        let (mut runs, frontiers, beyond) = self.follow(observation, rounds)?;
        let covers = runs.satisfying(&frontiers[observation.len()], self.terms().not(self.secrets[side]));
        let shows = |duty, denial| self.solver.discharge(duty, &[denial], effort).map(|it| it == Status::Proved);
        Ok(shows("no run with the observation closes more unobservable cycles", beyond)?
            && shows("each run with the observation ends in the secret", runs.when(&covers))?)
    }
}
