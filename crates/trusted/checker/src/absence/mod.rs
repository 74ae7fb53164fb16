//! Certificates that no runs of some kind exist, for trace formulas on finite systems.
//!
//! The checker makes the formula's query itself, with the `encoding` crate. The certificate has the result of each
//! fixpoint that answers it, as decision diagrams, and each is checked by single steps.

mod proof;
mod sets;
mod survey;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_encoding::{Outline, Query, distinct_systems};
use twinproof_model::{State, TraceFormula};

pub use self::proof::{Case, Duel, Proof, Subset};
pub use self::sets::{Confinement, Layer, Peel, Set, Strategy};
use self::survey::Surveyed;
pub use self::survey::{Fate, Survey};
use crate::runs::Runs;
use crate::{Rejection, Verdict, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Absence")]
pub struct Certificate {
    /// For each system of the formula, in the order in which they first occur.
    pub systems: Vec<Survey>,
    /// None is needed if a system has no run.
    pub proof: Option<Proof>,
}

impl Certificate {
    pub fn decides(&self, formula: &TraceFormula, budget: &Budget) -> Result<Verdict, Rejection> {
        self.check(formula, None, budget).map(|holds| if holds { Verdict::Holds } else { Verdict::Violated })
    }

    /// Accepts only if no runs of the remaining quantifiers undo the `given` ones, which must have been replayed.
    pub(crate) fn supports(&self, given: &Runs, formula: &TraceFormula, budget: &Budget) -> Result<(), Rejection> {
        let holds = self.check(&given.remainder(formula), Some(given), budget)?;
        require(!holds, "the body can hold beside these runs")
    }

    /// Whether the formula holds. With `given`, its first quantifiers range over only those runs.
    fn check(&self, formula: &TraceFormula, given: Option<&Runs>, budget: &Budget) -> Result<bool, Rejection> {
        let (systems, positions) = distinct_systems(formula);
        require(systems.len() == self.systems.len(), "it is about another number of systems")?;
        let outlines: Vec<_> = systems
            .iter()
            .map(|system| system.machine().map(|(program, machine)| Outline::new(program, machine)))
            .collect();
        let each = self.systems.iter().zip(systems).zip(&outlines);
        let surveyed = each.map(|((survey, system), outline)| survey.check(system, formula, outline.as_ref(), budget));
        let surveyed = surveyed.collect::<Result<Vec<_>, _>>()?;
        let runs: Vec<&Surveyed> = positions.iter().map(|position| &surveyed[*position]).collect();

        require(
            formula.misfit(|run| runs[run].has_last_state()).is_none(),
            "a run ends, which the formula gives no meaning",
        )?;
        let formula = &*formula.given_that(runs.iter().any(|run| run.has_last_state()));

        // Where no run stops, a safety form means the same in both readings, so `may_stop` needs no proof.
        let asks_negation = match formula.safety_form() {
            _ if !runs.iter().any(|run| run.domain.may_stop) => formula.prefix[0].universal,
            Some((_, negates)) if given.is_none() && !runs.iter().any(|run| run.domain.is_restricted) => !negates,
            _ => return Err(invalid("the formula needs runs that go on for ever, and it does not show that all do")),
        };
        if let Some((quantifier, run)) = formula.prefix.iter().zip(&runs).find(|(_, run)| !run.has_run) {
            require(run.domain.is_restricted || !formula.heeds_stopped_runs(), "a system has no run")?;
            return Ok(quantifier.universal);
        }
        let proof = self.proof.as_ref().ok_or_else(|| invalid("every system has a run, and it has no proof"))?;
        require(proof.numbers.len() == runs.len(), "it is about another number of runs")?;
        let asked = if asks_negation { formula.negated() } else { formula.clone() };
        let domains: Vec<_> = runs.iter().map(|run| run.domain).collect();
        let query = Query::new(&asked, &domains, |run, looks| runs[run].view(looks, &proof.numbers[run], budget))?;
        let listed: Vec<&[State]> = positions.iter().map(|position| self.systems[*position].states()).collect();
        proof.refutes(&query, given.and_then(Runs::lasso), &listed, budget).map(|()| asks_negation)
    }
}
