//! One alternation of quantifiers, by counterexample-guided instantiation (Dutertre, 2015; Reynolds et al., 2015).

use rustc_hash::FxHashSet;
use twinproof_ir::{Model, Term};
use twinproof_model::Halt;
use twinproof_smt::{Answer, Solver};

/// Asks whether, wherever a premise holds, some values of `choices` make `goal` true.
#[derive(Clone)]
pub struct Alternation {
    pub choices: Vec<Term>,
    pub goal: Term,
    /// The terms for the choices that have been tried, each row with the goal that it makes.
    instances: Vec<(Vec<Term>, Term)>,
}

pub enum Validity {
    /// [`Alternation::strategy`] meets the goal.
    Valid,
    /// The premise holds in this model, and no choice meets the goal.
    Refuted(Model),
    Unknown,
}

impl Alternation {
    pub fn new(choices: Vec<Term>, goal: Term) -> Self {
        Self { choices, goal, instances: Vec::new() }
    }

    /// Tries these terms for the choices from now on.
    pub fn try_terms(&mut self, witnesses: Vec<Term>, solver: &Solver) {
        let instance = solver.terms.instance(self.goal, &self.choices, &witnesses);
        self.instances.push((witnesses, instance));
    }

    /// Learns terms from a model of the goal.
    pub fn learn(&mut self, model: &Model, solver: &Solver) -> Result<(), Halt> {
        self.try_terms(solver.terms.project(self.goal, &self.choices, model, &solver.budget)?.witnesses, solver);
        Ok(())
    }

    /// Where the terms tried so far meet the goal.
    pub fn covered(&self, solver: &Solver) -> Term {
        solver.terms.any(self.instances.iter().map(|(_, instance)| *instance))
    }

    /// Gives up after so many `rounds`. What has been learnt is kept, also for another premise.
    pub fn decide(&mut self, premise: Term, rounds: usize, effort: u32, solver: &Solver) -> Result<Validity, Halt> {
        let terms = &solver.terms;
        let mut given = terms.variables(&[self.goal]);
        let count = given.len();
        let choices: FxHashSet<&Term> = self.choices.iter().collect();
        given.retain(|variable| !choices.contains(variable));
        if given.len() == count && self.instances.is_empty() {
            let zeros = self.choices.iter().map(|choice| terms.constant(0, terms.sort(*choice)));
            self.try_terms(zeros.collect(), solver);
        }
        for _ in 0..rounds {
            let challenge = match solver.solve(&[premise, terms.not(self.covered(solver))], effort)? {
                Answer::Sat(model) => model,
                Answer::Unsat => return Ok(Validity::Valid),
                Answer::Unknown => break,
            };
            match solver.solve(&[terms.substitution(challenge.pairs(&given)).apply(self.goal)], effort)? {
                Answer::Sat(reply) => self.learn(&challenge.with(reply.pairs(&self.choices)), solver)?,
                Answer::Unsat => return Ok(Validity::Refuted(challenge)),
                Answer::Unknown => break,
            }
        }
        Ok(Validity::Unknown)
    }

    /// A term for each choice that meets the goal wherever it is [covered](Self::covered).
    pub fn strategy(&self, solver: &Solver) -> Vec<Term> {
        let terms = &solver.terms;
        let pick = |(position, choice): (usize, &Term)| {
            let mut rows = self.instances.iter().map(|(witnesses, instance)| (*instance, witnesses[position]));
            let first = rows.next().map_or_else(|| terms.constant(0, terms.sort(*choice)), |(_, witness)| witness);
            rows.fold(first, |earlier, (instance, witness)| terms.ite(instance, witness, earlier))
        };
        self.choices.iter().enumerate().map(pick).collect()
    }
}
