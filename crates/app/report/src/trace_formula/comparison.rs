//! The runs in the evidence about a trace formula, in one form whichever engine found them.

use twinproof_checker::Evidence;
use twinproof_checker::programs::{Refutation, Witness};
use twinproof_checker::runs::{Runs, Search};
use twinproof_explore::explain::closest;
use twinproof_model::{Expr, Quantifier, State, SystemKind, TraceFormula, Value, conditions};

pub struct Comparison {
    /// The formula or its negation: the one that the runs refute.
    pub refuted: TraceFormula,
    /// How many runs are given. Any others in `positions` are the closest existential ones.
    pub given: usize,
    /// For each observation, the state of each run.
    pub positions: Vec<Vec<State>>,
    pub loops_to: Option<usize>,
    /// Whether the verdict is settled at the last observation, however the runs go on.
    pub is_settled: bool,
    /// What the existential runs cannot meet together there.
    pub conflict: Vec<Expr>,
    /// Whether none of them gets that far.
    pub all_stop: bool,
}

impl Comparison {
    pub fn of(formula: &TraceFormula, evidence: &Evidence) -> Option<Self> {
        match evidence {
            Evidence::Runs(runs) => Self::explicit(formula, runs),
            Evidence::Programs(witness) if let Witness::Refutation(found) = &**witness => {
                Self::symbolic(formula, found)
            }
            _ => None,
        }
    }

    fn explicit(formula: &TraceFormula, runs: &Runs) -> Option<Self> {
        let refuted = match runs.loops_to {
            Some(_) if formula.prefix[0].universal => formula.clone(),
            Some(_) => formula.negated(),
            None => formula.safety_form()?.0,
        };
        let decided_at = if let Search::Exhausted { decided_at } = runs.search { decided_at } else { None };
        let mut positions = runs.positions[..decided_at.map_or(runs.positions.len(), |last| last + 1)].to_vec();
        let (given, loops_to) = (runs.count(), runs.loops_to.filter(|_| decided_at.is_none()));
        let is_open = loops_to.is_none() && given < refuted.prefix.len();
        let closest = is_open.then(|| closest::search(&refuted, &positions)).flatten();
        let all_stop = closest.as_ref().is_some_and(|closest| closest.positions.is_empty());
        let (others, conflict) = closest.map(|it| (it.positions, it.conflict)).unwrap_or_default();
        positions.iter_mut().zip(others).for_each(|(states, others)| states.extend(others));
        Some(Self { refuted, given, positions, loops_to, is_settled: loops_to.is_none(), conflict, all_stop })
    }

    fn symbolic(
        formula: &TraceFormula,
        Refutation { observations, runs, explanation, .. }: &Refutation,
    ) -> Option<Self> {
        let (refuted, _) = formula.safety_form()?;
        let shown = || refuted.prefix.iter().zip(runs.iter().chain(&explanation.closest));
        let states = |seen: usize| shown().map(|(quantifier, run)| state(quantifier, &run.states[seen])).collect();
        let (positions, all) = ((0..*observations).map(states).collect(), conditions(&refuted.atoms));
        let conflict = explanation.conflict.iter().filter_map(|number| all.get(*number).cloned()).collect();
        let (given, all_stop) = (runs.len(), explanation.all_stop);
        Some(Self { refuted, given, positions, loops_to: None, is_settled: true, conflict, all_stop })
    }

    /// The quantifiers whose runs are in `positions`.
    pub fn shown(&self) -> &[Quantifier] {
        &self.refuted.prefix[..self.positions.first().map_or(0, Vec::len)]
    }
}

fn state(run: &Quantifier, values: &[Value]) -> State {
    match run.system.kind() {
        SystemKind::Automaton(automaton) => automaton.state(values[0].as_int().try_into().unwrap_or_default()),
        _ => State::Program { at: 0, values: values.to_vec() },
    }
}
