//! Looking for a real run that ends in the secret, and whose observation no short run explains innocently.
//!
//! It is a counterexample-guided refinement loop (CEGIS). Each innocent explanation that turns up is generalised to a rule,
//! and the next candidate must escape all rules so far. A rule that follows the real run's own choices covers many
//! observations at once, so such rules are tried first.

use twinproof_ir::{Sort, Term};
use twinproof_model::{Halt, Value};
use twinproof_smt::Answer;
use twinproof_symbolic::plant::{Frontier, Plant, Runs};

use crate::abstraction::EFFORT;
use crate::alternation::Alternation;

/// For [`twinproof_symbolic::plant::Watched::replay`].
pub type Candidate = (Vec<Value>, usize);

pub enum Outcome {
    Candidate(Candidate),
    /// Each run that was looked at has an innocent explanation.
    Explained,
    GaveUp,
}

/// The runs with any observation, whose events are variables that all unfoldings share.
pub struct Unfolding<'a> {
    plant: &'a Plant,
    pub runs: Runs<'a>,
    rounds: usize,
    /// By the number of observed events.
    frontiers: Vec<Frontier>,
}

impl<'a> Unfolding<'a> {
    /// Its runs close at most `rounds` unobservable cycles in a row.
    pub fn new(plant: &'a Plant, rounds: usize) -> Result<Self, Halt> {
        let (mut runs, entry) = Runs::new(plant);
        let frontiers = vec![runs.closure(entry, rounds)?.0];
        Ok(Self { plant, runs, rounds, frontiers })
    }

    pub fn after(&mut self, length: usize) -> Result<Frontier, Halt> {
        let terms = self.plant.terms();
        for position in self.frontiers.len() - 1..length {
            let arrived = self.runs.after(&self.frontiers[position], |event, values| {
                let is_seen = |(at, value): (usize, &Term)| {
                    terms.equal(terms.variable(format!("seen.{position}.{event}.{at}"), terms.sort(*value)), *value)
                };
                let which = terms.variable(format!("seen.{position}"), Sort::Int);
                terms.all(values.iter().enumerate().map(is_seen).chain([terms.equal(which, terms.integer(event))]))
            })?;
            self.frontiers.push(self.runs.closure(arrived, self.rounds)?.0);
        }
        Ok(self.frontiers[length].clone())
    }

    /// The runs with so many observed events that end where a formula holds, and when there is one.
    fn ending(&mut self, length: usize, formula: Term) -> Result<(Frontier, Term), Halt> {
        let all = self.after(length)?;
        let ending = self.runs.satisfying(&all, formula);
        let when = self.runs.when(&ending);
        Ok((ending, when))
    }
}

pub struct Cegis<'a> {
    plant: &'a Plant,
    real: Unfolding<'a>,
    /// Innocent runs may take longer ways.
    innocent: Unfolding<'a>,
}

impl<'a> Cegis<'a> {
    pub fn new(plant: &'a Plant, rounds: usize) -> Result<Self, Halt> {
        Ok(Self { plant, real: Unfolding::new(plant, rounds)?, innocent: Unfolding::new(plant, 2 * rounds + 1)? })
    }

    /// Looks at observations of this length, and gives up after so many rules.
    pub fn synthesize(&mut self, length: usize, side: usize, rules: usize) -> Result<Outcome, Halt> {
        let (solver, terms) = (&self.plant.solver, self.plant.terms());
        let (secret, is_secret) = self.real.ending(length, self.plant.secrets[side])?;
        let mut explanations = self.explanations(length, terms.not(self.plant.secrets[side]))?;
        'rules: for _ in 0..rules {
            let is_explained = terms.any(explanations.iter().map(|each| each.covered(solver)));
            let run = match solver.solve(&[is_secret, terms.not(is_explained)], EFFORT)? {
                Answer::Sat(model) => model,
                Answer::Unsat => return Ok(Outcome::Explained),
                Answer::Unknown => break,
            };
            for explanation in &mut explanations {
                let mut given = terms.variables(&[explanation.goal]);
                given.retain(|variable| explanation.choices.binary_search(variable).is_err());
                let goal = terms.substitution(run.pairs(&given)).apply(explanation.goal);
                if let Answer::Sat(reply) = solver.solve(&[goal], EFFORT)? {
                    explanation.learn(&run.with(reply.pairs(&explanation.choices)), solver)?;
                    continue 'rules;
                }
            }
            return Ok(self.real.runs.choices(&secret, &run).map_or(Outcome::GaveUp, Outcome::Candidate));
        }
        Ok(Outcome::GaveUp)
    }

    /// That there is an innocent run: one that differs from the real run only in its start, one that takes the same
    /// way, and any.
    fn explanations(&mut self, length: usize, innocence: Term) -> Result<Vec<Alternation>, Halt> {
        let (terms, twin) = (self.plant.terms(), self.real.ending(length, innocence)?.1);
        let used = |goal: Term, mut variables: Vec<Term>| {
            let all = terms.variables(&[goal]);
            variables.retain(|variable| all.binary_search(variable).is_ok());
            variables.sort_unstable();
            variables
        };
        let mut explanations = Vec::<Alternation>::new();
        for last_place in [0, usize::MAX] {
            let choices = self.real.runs.choices.iter().filter(|(_, place)| *place <= last_place);
            let own = used(twin, choices.map(|(choice, _)| *choice).collect());
            if own.len() > explanations.last().map_or(0, |last| last.choices.len()) {
                let other: Vec<Term> = own.iter().map(|choice| terms.fresh(terms.sort(*choice))).collect();
                explanations.push(Alternation::new(other.clone(), terms.instance(twin, &own, &other)));
            }
        }
        let (goal, runs) = (self.innocent.ending(length, innocence)?.1, &self.innocent.runs);
        let choices = runs.choices.iter().map(|(choice, _)| choice).chain(&runs.selectors).copied().collect();
        explanations.push(Alternation::new(used(goal, choices), goal));
        Ok(explanations)
    }
}
