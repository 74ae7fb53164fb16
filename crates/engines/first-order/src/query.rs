//! The one question that every method asks: can a state that satisfies these premises step to one with these facts?

use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{Formula, Vocabulary};
use twinproof_sat::{Answer, Bit, Model, Prover};

use crate::cube::Cube;
use crate::graph::{Graph, Way};
use crate::projection::{Universals, project};

/// Deep enough for one witness inside a universal statement, or for three functions in a row.
const DEPTH: u32 = 3;

pub struct Query<'a> {
    vocabulary: &'a Vocabulary,
    budget: &'a Budget,
    prover: Prover<'a>,
    axioms: Vec<Bit>,
    guard: (Formula, Bit),
    /// The facts, as formulas over the state before the step.
    facts: Vec<(Formula, Bit)>,
    premises: Vec<Bit>,
    counted: u64,
}

impl<'a> Query<'a> {
    /// About a step along `way`. The facts may share free variables.
    pub fn step(graph: &Graph<'a>, way: Way, facts: &[Formula], budget: &'a Budget) -> Self {
        let facts = facts.iter().map(|fact| graph.precondition(way, fact)).collect();
        let axioms = if graph.edge(way).is_some_and(|edge| edge.from != 0) { graph.axioms } else { &[] };
        Self::new(graph, axioms, graph.guard(way).into_owned(), facts, budget)
    }

    /// About a state that breaks `goal`, without a step.
    pub fn breach(graph: &Graph<'a>, goal: &Formula, budget: &'a Budget) -> Self {
        Self::new(graph, graph.axioms, !goal.clone(), Vec::new(), budget)
    }

    fn new(graph: &Graph<'a>, axioms: &[Formula], guard: Formula, facts: Vec<Formula>, budget: &'a Budget) -> Self {
        let vocabulary = &graph.system.vocabulary;
        let mut prover = Prover::new(vocabulary, DEPTH, budget);
        let mut ground = |formula| {
            let bit = prover.assumption(&formula);
            (formula, bit)
        };
        let (facts, guard) = (facts.into_iter().map(&mut ground).collect(), ground(guard));
        let axioms = axioms.iter().map(|axiom| prover.assumption(axiom)).collect();
        Self { vocabulary, budget, prover, axioms, guard, facts, premises: Vec::new(), counted: 0 }
    }

    /// Premises are numbered in the order in which they are added.
    pub fn add_premise(&mut self, premise: &Formula) -> usize {
        self.premises.push(self.prover.assumption(premise));
        self.premises.len() - 1
    }

    pub fn with_premises<'b>(mut self, premises: impl IntoIterator<Item = &'b Cube>) -> Self {
        premises.into_iter().for_each(|cube| _ = self.add_premise(&cube.clause));
        self
    }

    /// A model of the guard, all premises and all facts.
    pub fn model(&mut self, work: &mut u64) -> Result<Option<Model>, Stop> {
        self.model_of(|_| true, |_| true, work)
    }

    /// A model of the guard and of some of the premises and facts, chosen by number.
    pub fn model_of(
        &mut self,
        premise: impl Fn(usize) -> bool,
        fact: impl Fn(usize) -> bool,
        work: &mut u64,
    ) -> Result<Option<Model>, Stop> {
        let premises = (0..self.premises.len()).filter(|&index| premise(index)).map(|index| self.premises[index]);
        let facts = (0..self.facts.len()).filter(|&index| fact(index)).map(|index| self.facts[index].1);
        let assumptions: Vec<_> =
            self.axioms.iter().copied().chain(premises).chain([self.guard.1]).chain(facts).collect();
        let answer = self.prover.solve(&assumptions)?;
        *work += self.prover.work() - std::mem::replace(&mut self.counted, self.prover.work());
        Ok(match answer {
            Answer::Impossible => None,
            Answer::Possible(model) => Some(model),
        })
    }

    /// Whether the last failure to find a model rested on this premise.
    pub fn needed_premise(&self, index: usize) -> bool {
        self.prover.blames(self.premises[index])
    }

    pub fn needed_fact(&self, index: usize) -> bool {
        self.prover.blames(self.facts[index].1)
    }

    /// States that can take the step as `model`, a model of all the facts, does.
    pub fn cube(&self, model: &Model, universals: Universals) -> Result<Cube, Stop> {
        let formulas: Vec<_> = self.facts.iter().chain([&self.guard]).map(|(formula, _)| formula).collect();
        project(self.vocabulary, model, &formulas, universals, self.budget)
    }
}
