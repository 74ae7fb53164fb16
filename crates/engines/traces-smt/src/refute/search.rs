//! One search for a counterexample, with loops unrolled to a fixed number of rounds.

use std::collections::VecDeque;

use num_traits::Signed;
use twinproof_checker::programs::{Bounded, Choices, Proof, Refutation, Run, atoms_on};
use twinproof_ir::{Model, Sort, Term, WordOp};
use twinproof_model::Halt;
use twinproof_smt::{self as smt, Solver};
use twinproof_symbolic::{Aim, Problem, Unrolled, Unrolling, Watch};

use super::exclude::{Exclusion, exclude};
use super::explain::explain;
use super::matching::{Matched, Matching};
use crate::Answer;
use crate::alternation::{Alternation, Validity};

/// A counterexample's choices are tried within these bounds, in turn.
const SMALL: [u32; 4] = [2, 20, 200, 20_000];
const SHRINKING_EFFORT: u32 = 100_000;
/// How many terms are evaluated to make choices 0.
const ZEROING_WORK: usize = 50_000;

pub(super) struct Search<'a> {
    problem: &'a Problem,
    solver: &'a Solver,
    pub unrolling: Unrolling,
    /// The same for the existential runs.
    pub reach: Unrolling,
    effort: u32,
    universal: Unrolled<'a>,
    existential: Unrolled<'a>,
    watch: Watch,
    matching: Matching<'a>,
    /// For each number of observations that has been cleared, the existential choices.
    strategies: Vec<Vec<Term>>,
    /// So many observations have no universal run cut off before them, if one has been.
    exact_for: Option<usize>,
    /// Up to how many observations there is no counterexample at all, and none among the unrolled runs.
    pub cleared: (usize, usize),
}

pub(super) enum Step {
    Deeper,
    /// No unrolled run makes another observation, and that proves nothing.
    Exhausted,
    /// What looked like a counterexample may be answered with so many rounds of the existential loops.
    NeedsReach(usize),
    Done(Answer),
}

/// Runs of the first programs of a problem, as a model of their unrolling has them.
pub(super) fn runs_in(
    model: &Model,
    unrolled: &Unrolled,
    problem: &Problem,
    observations: usize,
    solver: &Solver,
) -> Result<Option<Vec<Run>>, Halt> {
    let each = problem.machines[..problem.universal].iter().enumerate().map(|(run, machine)| {
        let choices = unrolled.layers.iter().flat_map(|layer| Choices::in_model(&layer.choices[run], model)).collect();
        Run::replay(&machine.program, choices, observations, &solver.budget)
    });
    each.collect::<Result<Vec<_>, _>>().map(|runs| runs.into_iter().collect())
}

impl<'a> Search<'a> {
    pub fn new(problem: &'a Problem, unrolling: Unrolling, reach: Unrolling, effort: u32, solver: &'a Solver) -> Self {
        let universal = Unrolled::new(problem, 0..problem.universal, unrolling, &solver.terms);
        let existential = Unrolled::new(problem, problem.universal..problem.machines.len(), reach, &solver.terms);
        let (watch, matching, strategies) = (Watch::default(), Matching::new(solver), Vec::new());
        let (exact_for, cleared) = (None, (0, 0));
        Self {
            problem,
            solver,
            unrolling,
            reach,
            effort,
            universal,
            existential,
            watch,
            matching,
            strategies,
            exact_for,
            cleared,
        }
    }

    pub fn depth(&self) -> usize {
        self.universal.layers.len()
    }

    pub fn is_exact(&self) -> bool {
        self.exact_for.is_none()
    }

    /// Looks at the runs with one more observation.
    pub fn step(&mut self) -> Result<Step, Halt> {
        let (problem, solver, terms, seen) = (self.problem, self.solver, &self.solver.terms, self.depth());
        let (before, layer) = (self.universal.reached(seen, terms), self.universal.extend(solver)?);
        let (premise, mut is_clear) = (terms.and(before, layer.reached), self.cleared.1 == seen);
        if self.is_exact() && !solver.is_unsat(&[before, layer.looping], self.effort / 16)? {
            self.exact_for = Some(seen);
        }
        let reply = self.existential.extend(solver)?;
        let (atoms, fault) = problem.observe(solver, &[layer.states, reply.states].concat(), seen)?;
        if let Aim::NoFault = problem.aim {
            is_clear &= self.has_no_fault(terms.and(before, terms.or(layer.fault, terms.and(layer.reached, fault))))?;
        }
        if solver.is_unsat(&[premise], self.effort)? {
            return Ok(self.conclude(is_clear, false));
        }
        let survives = self.watch.step(problem, &atoms, terms);
        self.matching.add(terms.and(reply.reached, survives), &reply.variables, &mut self.existential, &mut self.watch);
        match self.matching.decide(premise, &self.universal, &self.existential, &self.watch, self.effort)? {
            Matched::Everywhere(strategy) if is_clear => {
                let is_settled = problem.is_settled(solver, &self.universal.layers, &self.existential.layers)?;
                let is_settled = terms.instance(is_settled, &self.existential.variables(), &strategy);
                self.strategies.push(strategy);
                self.cleared = (self.exact_for.unwrap_or(seen + 1), seen + 1);
                if is_settled != Term::FALSE && solver.is_unsat(&[premise, terms.not(is_settled)], self.effort / 16)? {
                    return Ok(self.conclude(true, true));
                }
            }
            Matched::Not(model, part) => return self.confirm(self.shrunk(model, part, premise)?),
            _ => {}
        }
        Ok(Step::Deeper)
    }

    /// Once the unrolled runs have nothing more to show. That is a proof if they are all runs, and were all cleared.
    fn conclude(&self, is_clear: bool, settles: bool) -> Step {
        let strategies = self.strategies.iter().map(|strategy| self.solver.terms.text(strategy)).collect();
        let proof = Proof::Bounded(Bounded { unrolling: self.unrolling, reach: self.reach, strategies, settles });
        if is_clear && self.is_exact() { Step::Done(Answer::Proved(proof)) } else { Step::Exhausted }
    }

    /// Fails with the fault, if the formula has a model.
    fn has_no_fault(&self, faulty: Term) -> Result<bool, Halt> {
        match self.solver.solve(&[faulty], self.effort)? {
            smt::Answer::Sat(model) => {
                let model = self.shrunk(model, Alternation::new(Vec::new(), Term::FALSE), faulty)?;
                let runs = runs_in(&model, &self.universal, self.problem, self.depth(), self.solver)?;
                runs.map(|runs| atoms_on(&self.problem.atoms, &runs, self.depth() - 1)).transpose().map(|_| false)
            }
            answer => Ok(answer.is_unsat()),
        }
    }

    /// A counterexample with smaller choices, if one is quickly found.
    fn shrunk(&self, model: Model, mut part: Alternation, premise: Term) -> Result<Model, Halt> {
        let (terms, variables) = (&self.solver.terms, self.universal.variables());
        let occurring = terms.variables(&[premise, part.goal]);
        let numbers =
            || variables.iter().filter(|v| terms.sort(**v) != Sort::Bool && occurring.binary_search(v).is_ok());
        let largest = numbers().map(|number| model.value(*number).abs()).max().unwrap_or_default();
        for bound in SMALL.into_iter().take_while(|bound| largest > (2 * bound).into()) {
            let is_small = |number: &Term| match terms.sort(*number) {
                Sort::Bits(width) if u64::from(bound) >> width.min(63) > 0 => Term::TRUE,
                sort @ Sort::Bits(_) => terms.word(WordOp::Less, *number, terms.constant(bound, sort)),
                _ => terms.within(*number, -i64::from(bound), bound),
            };
            let premise = terms.all(numbers().map(is_small).chain([premise]));
            if let Validity::Refuted(smaller) = part.decide(premise, 8, SHRINKING_EFFORT, self.solver)? {
                return Ok(self.zeroed(smaller, &part, premise));
            }
        }
        Ok(self.zeroed(model, &part, premise))
    }

    /// Where no existential choice matters, makes runs of choices 0 that need not be anything else, the long ones first.
    fn zeroed(&self, mut model: Model, part: &Alternation, premise: Term) -> Model {
        let (terms, zero) =
            (&self.solver.terms, |variable: &Term| self.solver.terms.constant(0, self.solver.terms.sort(*variable)));
        let mut pending = VecDeque::from([self.universal.variables()]);
        pending[0].retain(|variable| part.choices.is_empty() && model.constant(*variable) != zero(variable));
        let fails = terms.and(premise, terms.not(part.goal));
        for _ in 0..ZEROING_WORK / terms.subterms(&[fails]).len() {
            let Some(some) = pending.pop_front() else { break };
            let trial = model.with(some.iter().map(|variable| (*variable, zero(variable))));
            if trial.holds(fails) {
                model = trial;
            } else if some.len() > 1 {
                pending.extend(some.chunks(some.len().div_ceil(2)).map(<[Term]>::to_vec));
            }
        }
        model
    }

    /// No unrolled existential run answers the universal runs of the model.
    fn confirm(&self, model: Model) -> Result<Step, Halt> {
        let (problem, solver, observations) = (self.problem, self.solver, self.depth());
        let unreal = || Halt::Unsupported("a run that the solver found is not one of the program".into());
        let runs = runs_in(&model, &self.universal, problem, observations, solver)?.ok_or_else(unreal)?;
        if problem.universal == problem.machines.len() {
            // The body may seem to fail where it has a fault.
            (0..observations).try_for_each(|seen| atoms_on(&problem.atoms, &runs, seen).map(drop))?;
        }
        let against = problem.against(runs.iter().map(|run| run.states.clone()).collect(), observations);
        let exclusion = if self.existential.layers.iter().all(|layer| layer.looping == Term::FALSE) {
            Proof::Bounded(Bounded { unrolling: self.reach, reach: self.reach, strategies: Vec::new(), settles: false })
        } else {
            match exclude(&against, observations, self.reach.open, self.effort, solver)? {
                Exclusion::Proved(proof) => proof,
                Exclusion::NeedsReach(rounds) => return Ok(Step::NeedsReach(rounds)),
            }
        };
        let explanation = explain(&against, observations, self.reach, solver)?;
        let exclusion = (!against.machines.is_empty()).then_some(exclusion);
        Ok(Step::Done(Answer::Refuted(Refutation {
            observations,
            runs,
            exclusion,
            explanation,
            alignment: Default::default(),
        })))
    }
}
