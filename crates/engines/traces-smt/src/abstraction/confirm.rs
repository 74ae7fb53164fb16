//! Showing that every run with a candidate's observation ends in the secret (Proposition 8).
//!
//! Where unobservable loops are bounded, one question covers all runs. Otherwise the abstract attacker follows the
//! observation, and if its last estimate is too coarse, a Horn solver refines each estimate along the way.

use std::rc::Rc;

use twinproof_checker::abstraction::{Attack, Exclusion, Illustration};
use twinproof_ir::Term;
use twinproof_model::{Domain, Halt, Notion};
use twinproof_smt::Answer;
use twinproof_symbolic::plant::{Abstraction, Attacker, Letter, Plant, Replayed};

use crate::abstraction::cegis::Candidate;
use crate::abstraction::choose::{self, Refinement, atoms};
use crate::abstraction::{EFFORT, HORN_EFFORT};
use crate::horn::{Solution, solve_horn};

/// How many unobservable cycles in a row one question covers.
const ROUNDS: usize = 8;
/// What following one observation may cost an abstract attacker.
const QUESTIONS: u64 = 1500;
/// Of a long observation, what is known is worked out only for so many events at each end.
const TOLD_EVENTS: usize = 24;
const TOLD_VARIABLES: usize = 16;

pub struct Case {
    plant: Rc<Plant>,
    candidate: Candidate,
    side: usize,
    replayed: Replayed,
    letters: Vec<Letter>,
    abstraction: Abstraction,
}

impl Case {
    pub fn open(plant: &Rc<Plant>, candidate: Candidate, side: usize) -> Result<Option<Self>, Halt> {
        let Some(replayed) = plant.watched.replay(&candidate.0, candidate.1, &plant.solver.budget)? else {
            return Ok(None);
        };
        let abstraction = choose::abstraction(plant, Domain::Predicates, &Refinement::default())?;
        let letters = plant.letters(&replayed.observation);
        Ok(Some(Self { plant: plant.clone(), candidate, side, replayed, letters, abstraction }))
    }

    /// The attack, if it is one.
    pub fn attack(&self) -> Result<Option<Attack>, Halt> {
        let (plant, terms) = (&self.plant, self.plant.terms());
        // Each row has, for some runs, when one is in a state, and the values of the user's variables there.
        let (exclusion, states, learnt): (_, Vec<Vec<_>>, _) =
            if plant.exhausts(&self.letters, self.side, ROUNDS, EFFORT)? {
                let (runs, frontiers, _) = plant.follow(&self.letters, ROUNDS)?;
                let values = |(guard, at): (Term, twinproof_ir::Substitution)| (guard, at.apply_all(&plant.state));
                let states = frontiers.iter().map(|frontier| runs.states(frontier).into_iter().map(values).collect());
                (Exclusion::Exhaustive { rounds: ROUNDS }, states.collect(), Vec::new())
            } else if let Some(estimates) = self.estimates()? {
                let states = estimates.chunks(plant.places.len()).map(|row| {
                    let states = row.iter().zip(&plant.places).filter(|(_, place)| place.is_state);
                    vec![(
                        terms.any(states.map(|(formula, place)| terms.and(*formula, place.typed))),
                        plant.state.clone(),
                    )]
                });
                let learnt = estimates.chunks(plant.places.len()).map(|row| atoms(row, terms)).collect();
                (Exclusion::Estimates(terms.text(&estimates)), states.collect(), learnt)
            } else {
                return Ok(None);
            };
        let illustration = Illustration {
            run: self.replayed.run.clone(),
            moment: self.moment(),
            known: self.known(&states, &learnt)?,
        };
        let (choices, events) = self.candidate.clone();
        Ok(Some(Attack { choices, events, side: self.side, exclusion, illustration: Some(illustration) }))
    }

    /// What makes an abstract attacker see the attack, if it is one.
    pub fn refinement(&self) -> Result<Option<Refinement>, Halt> {
        let observation = self.replayed.observation.clone();
        Ok(self
            .estimates()?
            .map(|estimates| Refinement { predicates: atoms(&estimates, self.plant.terms()), observation }))
    }

    /// A solution of [`Plant::disclosure`].
    fn estimates(&self) -> Result<Option<Vec<Term>>, Halt> {
        let (plant, terms) = (&self.plant, self.plant.terms());
        let horn = plant.disclosure(&self.letters, self.side);
        let coarse = match self.follow() {
            Ok((estimates, true)) => return Ok(Some(estimates)),
            Ok((estimates, false)) => estimates,
            Err(Halt::Unsupported(_)) => vec![Term::TRUE; horn.predicates.len()],
            Err(halt) => return Err(halt),
        };
        let mut narrowed = plant.disclosure(&self.letters, self.side);
        for clause in &mut narrowed.clauses {
            clause.guard = terms.and(clause.guard, clause.from.map_or(Term::TRUE, |from| coarse[from]));
        }
        let Solution::Found(finer) = solve_horn(&plant.solver, &narrowed, HORN_EFFORT)? else { return Ok(None) };
        let refined: Vec<Term> = coarse.iter().zip(finer).map(|(coarse, finer)| terms.and(*coarse, finer)).collect();
        Ok(plant.solves(&refined, &horn, EFFORT)?.then_some(refined))
    }

    /// The abstract attacker's estimates, and whether the last lies inside the secret.
    fn follow(&self) -> Result<(Vec<Term>, bool), Halt> {
        let mut attacker = Attacker::new(self.plant.clone(), self.abstraction.clone(), QUESTIONS);
        let mut estimate = attacker.start()?;
        let mut formulas = attacker.formulas(&estimate);
        for letter in &self.letters {
            estimate = attacker.after(&estimate, *letter)?;
            formulas.extend(attacker.formulas(&estimate));
        }
        Ok((formulas, attacker.knows(&estimate, self.side)?))
    }

    fn moment(&self) -> usize {
        match self.plant.watched.opacity.notion {
            Notion::Initial => 0,
            _ => self.replayed.mark.unwrap_or(self.replayed.run.steps.len()),
        }
    }

    /// For each prefix of the observation, the predicates on which all its states agree. Those of the start are told once.
    fn known(&self, states: &[Vec<(Term, Vec<Term>)>], learnt: &[Vec<Term>]) -> Result<Vec<String>, Halt> {
        let (plant, terms) = (&self.plant, self.plant.terms());
        let agreeing = Abstraction { domain: Domain::Intervals, ..self.abstraction.clone() };
        let (mut attacker, mut known) = (Attacker::new(plant.clone(), agreeing, u64::MAX), Vec::new());
        let mut from_the_start = Vec::new();
        for (position, row) in states.iter().enumerate() {
            let mut predicates =
                [&self.abstraction.predicates[..], learnt.get(position).map_or(&[], |own| own)].concat();
            predicates.retain(|each| terms.variables(&[*each]).iter().all(|variable| plant.state.contains(variable)));
            let (row, mut certain) =
                (if position.min(states.len() - position) <= TOLD_EVENTS { &row[..] } else { &[] }, None);
            predicates.extend(self.sample(row)?);
            for (guard, values) in row {
                let open: &Vec<Term> = certain.as_ref().unwrap_or(&predicates);
                let images =
                    terms.substitution(plant.state.iter().copied().zip(values.iter().copied())).apply_all(open);
                if let Some(mut literals) = attacker.truths(*guard, open, &images)?.pop() {
                    literals.retain(|literal| certain.is_none() || open.contains(literal));
                    certain = Some(literals);
                }
            }
            let mut news: Vec<Term> = certain.unwrap_or_default();
            news.retain(|literal| !from_the_start.contains(literal));
            from_the_start.extend(news.iter().copied().filter(|_| position == 0));
            let is_mark = |before: usize| Some(self.letters[before].event) == plant.watched.mark;
            if !position.checked_sub(1).is_some_and(is_mark) {
                known.push(plant.notation().show_all(&news));
            }
        }
        Ok(known)
    }

    /// That each variable has the value that it has in one of these states.
    fn sample(&self, states: &[(Term, Vec<Term>)]) -> Result<Vec<Term>, Halt> {
        for (guard, values) in states {
            if let Answer::Sat(model) = self.plant.solver.solve(&[*guard], EFFORT)? {
                let pairs = self.plant.state.iter().zip(values).take(TOLD_VARIABLES);
                return Ok(pairs
                    .map(|(variable, value)| self.plant.terms().equal(*variable, model.constant(*value)))
                    .collect());
            }
        }
        Ok(Vec::new())
    }
}
