//! What a certificate shows of each system by itself: that it has no fault, whether its runs end, and whether it has any.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_bdd::Table;
use twinproof_budget::Budget;
use twinproof_encoding::{Domain, Game, Looks, Outline, Process, View, Whole, require_narrow};
use twinproof_model::runs::RunGraph;
use twinproof_model::{Numbered, State, System, TraceFormula};

use super::sets::{Confinement, Set, Sets, Strategy};
use crate::listed::Listed;
use crate::{Rejection, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Survey {
    /// The reachable states.
    Listed(Vec<State>),
    /// Of a NuSMV model.
    Machine {
        diagrams: Table,
        /// An inductive invariant without a fault.
        reached: Set,
        /// For a model in which not every path goes on to a run.
        fate: Option<Fate>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// In the game against nobody.
    Run(Strategy),
    NoRun(Confinement),
}

/// What has been established.
pub struct Surveyed<'a> {
    pub domain: Domain<'a>,
    pub has_run: bool,
    listing: Option<(Listed, RunGraph)>,
}

impl Survey {
    pub(super) fn states(&self) -> &[State] {
        if let Survey::Listed(states) = self { states } else { &[] }
    }

    pub(super) fn check<'a>(
        &self,
        system: &System,
        formula: &TraceFormula,
        outline: Option<&'a Outline<'a>>,
        budget: &Budget,
    ) -> Result<Surveyed<'a>, Rejection> {
        match (self, outline) {
            (Survey::Listed(states), None) => {
                require_narrow(system)?;
                let observed = formula.observed(system);
                let mut listed = Listed::new(&observed.system, states, budget)?;
                let runs = observed.runs(listed.graph()?.into());
                let state = |position: u32| listed.interpreter.state(listed.states[position as usize]);
                let may_stop = runs.stopping_states(&observed, formula, state, budget)?.minimum().is_some();
                let domain = Domain { outline, may_stop, is_restricted: false };
                Ok(Surveyed { domain, has_run: !runs.starts.is_empty(), listing: Some((listed, runs)) })
            }
            (Survey::Machine { diagrams, reached, fate }, Some(own)) => {
                let sets = Sets::load(diagrams, budget)?;
                let Whole { process, faulty_starts, failing, stuck, is_restricted, .. } =
                    Whole::new(own, &sets.manager);
                let reached = sets.invariant(*reached, &process, &sets.manager.constant(true))?;
                let domain = Domain { outline, may_stop: reached.meets(&stuck), is_restricted };
                let is_faultless = faulty_starts.is_false() && !reached.meets(&failing);
                sets.require(is_faultless, "it does not show that the model has no fault")?;
                let has_run = match fate {
                    _ if !is_restricted => !process.initial.is_false(),
                    Some(fate) => fate.has_run(&process, &sets)?,
                    None => return Err(invalid("it does not show whether the model has a fair run")),
                };
                Ok(Surveyed { domain, has_run, listing: None })
            }
            _ => Err(invalid("it is about another kind of system")),
        }
    }
}

impl Fate {
    fn has_run(&self, process: &Process, sets: &Sets) -> Result<bool, Rejection> {
        let (nobody, everywhere) = (Process::product(&sets.manager, []), sets.manager.constant(true));
        let is_shown = match self {
            Fate::Run(strategy) => {
                strategy.check(&Game::new(&nobody, &everywhere, process), sets)?.meets(&process.initial)
            }
            Fate::NoRun(confinement) => confinement.check(process, &everywhere, false, sets)?.is_false(),
        };
        sets.require(is_shown, "it does not show whether the model has a fair run")?;
        Ok(matches!(self, Fate::Run(_)))
    }
}

impl Surveyed<'_> {
    /// Whether a run ends of a system that is no program with statements.
    pub fn has_last_state(&self) -> bool {
        self.listing.as_ref().is_some_and(|(_, runs)| !runs.last.is_empty())
    }

    /// Merges the states that look alike and have the same number, if that is a bisimulation.
    pub fn view(&self, looks: &Looks, numbers: &[u32], budget: &Budget) -> Result<View, Rejection> {
        let (listed, RunGraph { graph, starts, .. }) =
            self.listing.as_ref().expect("a system without an outline is listed");
        require(numbers.len() == listed.states.len(), "it has not one number for each state")?;
        let (reached, mut classes) = (graph.reachable(starts), vec![u32::MAX; numbers.len()]);
        let mut rows: Numbered<Vec<u64>> = Numbered::default();
        for state in reached.ones() {
            budget.check()?;
            let mut row = looks.of(&listed.interpreter.valuation(listed.states[state]));
            row.push(numbers[state].into());
            classes[state] = rows.insert_full(row).0 as u32;
        }
        let mut successors: Vec<Option<Vec<u32>>> = vec![None; rows.len()];
        for state in reached.ones() {
            let mut own: Vec<u32> =
                graph.edges(state as u32).iter().map(|edge| classes[edge.target as usize]).collect();
            own.sort_unstable();
            own.dedup();
            let is_alike = *successors[classes[state] as usize].get_or_insert_with(|| own.clone()) == own;
            require(is_alike, "it merges states that the formula can tell apart")?;
        }
        let steps = (0..).zip(&successors).flat_map(|(from, all)| all.iter().flatten().map(move |to| [from, *to]));
        let initial = starts.iter().map(|state| classes[*state as usize]).collect();
        Ok(View::new(looks, classes, rows.into_iter().collect(), initial, steps.collect()))
    }
}
