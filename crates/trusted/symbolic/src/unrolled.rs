//! Runs as terms, one observation after another.

use std::ops::Range;

use twinproof_ir::{Scalars, Term, Terms};
use twinproof_model::Halt;
use twinproof_smt::Solver;

use crate::{Choice, Paths, Problem, Unrolling};

/// Some of the runs of a problem, up to their latest observation.
pub struct Unrolled<'a> {
    problem: &'a Problem,
    runs: Range<usize>,
    unrolling: Unrolling,
    /// For each run, where it goes on.
    pub frontiers: Vec<Vec<Paths>>,
    pub layers: Vec<Layer>,
}

/// What happens between two observations. Its conditions take for granted that the earlier ones were reached.
#[derive(Clone)]
pub struct Layer {
    /// When all the runs make this observation.
    pub reached: Term,
    /// When one of them needs more rounds of a loop than were unrolled.
    pub looping: Term,
    pub fault: Term,
    /// The state variables of each run at this observation.
    pub states: Vec<Vec<Scalars>>,
    pub variables: Vec<Term>,
    /// For each run.
    pub choices: Vec<Vec<Choice>>,
}

/// Where the monitor can be, given that the body has not failed.
#[derive(Clone)]
pub struct Watch(pub Vec<(usize, Term)>);

impl<'a> Unrolled<'a> {
    pub fn new(problem: &'a Problem, runs: Range<usize>, unrolling: Unrolling, terms: &Terms) -> Self {
        let frontiers = problem.machines[runs.clone()].iter().map(|machine| vec![machine.entry(terms)]).collect();
        Self { problem, runs, unrolling, frontiers, layers: Vec::new() }
    }

    /// Adds an observation.
    pub fn extend(&mut self, solver: &Solver) -> Result<Layer, Halt> {
        let (terms, looping, fault) = (&solver.terms, Term::FALSE, Term::FALSE);
        let mut layer =
            Layer { reached: Term::TRUE, looping, fault, states: vec![], variables: vec![], choices: vec![] };
        for (run, frontier) in self.runs.clone().zip(&mut self.frontiers) {
            let (machine, name) = (&self.problem.machines[run], format!("r{run}o{}", self.layers.len()));
            let advance = machine.advance(solver, frontier, self.unrolling, &name)?;
            let joined = Paths::joined(terms, &advance.paused, machine.program.state_variables().len());
            layer.states.push(joined.unwrap_or_else(|| machine.entry(terms).values));
            layer.reached = terms.and(layer.reached, Paths::any(terms, &advance.paused));
            layer.looping = terms.or(layer.looping, Paths::any(terms, &advance.looping));
            layer.fault = terms.or(layer.fault, advance.fault);
            layer.variables.extend(advance.variables);
            layer.choices.push(advance.choices);
            *frontier = advance.paused.into_iter().map(|paths| machine.resumed(paths)).collect();
            if let [only] = &mut frontier[..] {
                only.guard = Term::TRUE;
            }
        }
        self.layers.push(layer.clone());
        Ok(layer)
    }

    /// When all the runs make their first observations, so many.
    pub fn reached(&self, observations: usize, terms: &Terms) -> Term {
        terms.all(self.layers[..observations].iter().map(|layer| layer.reached))
    }

    /// What stands for the choices so far.
    pub fn variables(&self) -> Vec<Term> {
        self.layers.iter().flat_map(|layer| layer.variables.iter().copied()).collect()
    }
}

impl Default for Watch {
    fn default() -> Self {
        Self(vec![(0, Term::TRUE)])
    }
}

impl Watch {
    /// Reads an observation, and tells when the body does not fail at it.
    pub fn step(&mut self, problem: &Problem, atoms: &[Term], terms: &Terms) -> Term {
        self.0 = problem.monitor.step(terms, &self.0, atoms);
        let survives = terms.any(self.0.iter().map(|(_, when)| *when));
        if let [(_, when)] = &mut self.0[..] {
            *when = Term::TRUE;
        }
        survives
    }
}
