//! Inductive invariants, and their check by our own prover: one satisfiability query for each formula and edge. What
//! that leaves open, as where arithmetic matters, goes to Z3.

use std::cell::RefCell;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::{Budget, Stop};
use twinproof_model::Halt;
use twinproof_model::first_order::{Formula, Location, Structure, TransitionSystem, Vocabulary};
use twinproof_sat::{Answer, Model, Prover};
use twinproof_smt::Backend;

use super::smtlib::follows;
use crate::Rejection;

/// Limits on the depth of terms, tried in turn while the prover neither proves nor refutes.
const DEPTHS: [u32; 3] = [1, 3, 6];

/// For each location, formulas that hold whenever a run is there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Invariant {
    pub locations: Vec<Vec<Formula>>,
}

/// One of the things that an invariant must do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
    HoldAtStart,
    SurviveEdge(usize),
    ImplySafety { location: usize },
}

/// A counterexample to induction. Its state need not be reachable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub duty: Duty,
    /// What could not be shown.
    pub formula: Formula,
    /// A state in which the duty fails, with the inputs of the step. `None` if the prover could not decide.
    pub state: Option<Structure>,
}

impl Invariant {
    /// What is to be proved of `system`, together with one more formula for each location.
    pub fn strengthening(system: &TransitionSystem, formulas: &[Formula]) -> Self {
        let both =
            |(location, formula): (&Location, &Formula)| [formula.conjuncts(), location.safe.conjuncts()].concat();
        Self { locations: system.locations.iter().zip(formulas).map(both).collect() }
    }

    /// Accepts exactly if this proves `system` safe for all sizes of its sorts. If an SMT solver was chosen, it takes the
    /// place of the prover, which the engines use too.
    pub fn check(&self, system: &TransitionSystem, budget: &Budget) -> Result<(), Rejection> {
        let vocabulary = &system.vocabulary;
        if self.locations.len() != system.locations.len()
            || !self.locations.iter().flatten().all(|formula| vocabulary.is_state_formula(formula))
        {
            return Err(Rejection::Invalid("the invariant is not about this model".to_owned()));
        }
        if Backend::chosen().is_some() {
            return super::smtlib::check(self, system, budget);
        }
        self.gap(system, budget)?.map_or(Ok(()), |gap| Err(Rejection::Invalid(gap.describe(system))))
    }

    /// The first duty that this invariant, which must be well formed, is not shown to fulfil.
    pub fn gap(&self, system: &TransitionSystem, budget: &Budget) -> Result<Option<Gap>, Stop> {
        // Most goals are premises but for the names of their variables, and a query would ground all the others.
        let stated: Vec<FxHashSet<Formula>> =
            self.locations.iter().map(|formulas| formulas.iter().map(|it| it.renumbered(0)).collect()).collect();
        let (vocabulary, process) = (&system.vocabulary, RefCell::new(None));
        let unproved = |duty, from: Option<usize>, guard: &Formula, formula: &Formula, goal: Formula| {
            budget.check()?;
            if goal == Formula::TRUE || from.is_some_and(|from| stated[from].contains(&goal.renumbered(0))) {
                return Ok(None);
            }
            let premises = from.map_or(&[][..], |from| &self.locations[from]);
            let Some(model) = counterexample(vocabulary, premises, guard, &goal, budget)? else { return Ok(None) };
            let state = (model.exact && vocabulary.integers().is_none()).then_some(model.structure);
            let question = (premises, guard, &goal);
            let is_proved = state.is_none() && follows(vocabulary, question, &mut process.borrow_mut(), budget);
            budget.check().map(|()| (!is_proved).then(|| Gap { duty, formula: formula.clone(), state }))
        };
        let at_start = self.locations[0]
            .iter()
            .map(|formula| unproved(Duty::HoldAtStart, None, &Formula::TRUE, formula, system.initially(formula)));
        let along_edges = system.edges.iter().enumerate().flat_map(|(index, edge)| {
            self.locations[edge.to].iter().map(move |formula| {
                unproved(Duty::SurviveEdge(index), Some(edge.from), &edge.guard, formula, edge.precondition(formula))
            })
        });
        let safety = system.locations.iter().enumerate().flat_map(|(location, at)| {
            let duty = Duty::ImplySafety { location };
            at.safe
                .conjuncts()
                .iter()
                .map(move |part| unproved(duty, Some(location), &Formula::TRUE, part, part.clone()))
        });
        at_start.chain(along_edges).chain(safety).find_map(Result::transpose).transpose()
    }
}

fn counterexample(
    vocabulary: &Vocabulary,
    premises: &[Formula],
    guard: &Formula,
    goal: &Formula,
    budget: &Budget,
) -> Result<Option<Model>, Stop> {
    let (denial, mut undecided) = (!goal.clone(), None);
    for depth in DEPTHS {
        let mut prover = Prover::new(vocabulary, depth, budget);
        let assumptions: Vec<_> =
            [&denial, guard].into_iter().chain(premises).map(|it| prover.assumption(it)).collect();
        match prover.solve(&assumptions)? {
            Answer::Impossible => return Ok(None),
            Answer::Possible(model) if model.exact => return Ok(Some(model)),
            Answer::Possible(model) => undecided = Some(model),
        }
    }
    Ok(undecided)
}

impl Gap {
    /// For an invariant that an engine gave. With a real state against it, engine and checker disagree.
    pub fn in_found_invariant(&self, system: &TransitionSystem) -> Halt {
        let reason = format!("an invariant was found, but {}", self.describe(system));
        if self.state.is_some() { Halt::Internal(reason) } else { Halt::Unsupported(reason) }
    }

    /// One sentence without its full stop.
    pub fn describe(&self, system: &TransitionSystem) -> String {
        let formula = system.vocabulary.show(&self.formula);
        let does_not = if self.state.is_some() { "does not" } else { "could not be shown to" };
        match self.duty {
            Duty::HoldAtStart => format!("`{formula}` {does_not} hold at the start"),
            Duty::SurviveEdge(edge) => {
                format!("the invariant before {} {does_not} ensure `{formula}` after it", system.edges[edge].name)
            }
            Duty::ImplySafety { location } => {
                format!("the invariant {} {does_not} imply `{formula}`", system.locations[location].name)
            }
        }
    }
}
