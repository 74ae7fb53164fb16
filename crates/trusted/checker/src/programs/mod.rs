//! Evidence about trace formulas over programs with large data. It is checked by the plain interpreter, and by
//! questions without quantifiers about the programs' terms.

mod proof;
mod run;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::{Alignment, Halt, Pairs, Property, TraceFormula, Valuation, Value, VarId, evaluate};
use twinproof_smt::Solver;
use twinproof_symbolic::Problem;

pub use proof::{Bounded, Proof, Region, answers};
pub use run::{Choices, Run};

use crate::{Rejection, Verdict, invalid, require};

/// It is about the [safety form](TraceFormula::safety_form), so a refutation proves a formula that is a negation.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ProgramWitness")]
pub enum Witness {
    Refutation(Refutation),
    Certificate {
        proof: Proof,
        /// One for each of [`Problem::fault_problems`].
        no_faults: Vec<Proof>,
        /// For `noninterference`.
        #[serde(default, skip_serializing_if = "Alignment::is_empty")]
        alignment: Alignment,
        /// One for each of [`twinproof_model::Pairs::doubts`].
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        differences: Vec<Refutation>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Refutation {
    pub observations: usize,
    /// One for each universal run.
    pub runs: Vec<Run>,
    /// That no existential runs answer them, if the formula has any.
    pub exclusion: Option<Proof>,
    pub explanation: Explanation,
    /// For `noninterference`.
    #[serde(default, skip_serializing_if = "Alignment::is_empty")]
    pub alignment: Alignment,
}

/// For a person. The verdict does not rest on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    /// Existential runs that answer up to the last observation, and meet as much as they can at it.
    pub closest: Vec<Run>,
    /// Every existential run that answers so far makes no further observation.
    pub all_stop: bool,
    /// Positions among the formula's [conditions](twinproof_model::conditions), which cannot be met together there.
    pub conflict: Vec<usize>,
}

impl Witness {
    pub fn has_runs(&self) -> bool {
        matches!(self, Witness::Refutation(_))
    }

    pub fn with_alignment(mut self, given: Alignment) -> Self {
        let (Witness::Refutation(Refutation { alignment, .. }) | Witness::Certificate { alignment, .. }) = &mut self;
        *alignment = given;
        self
    }

    /// The safety form that it is about, and whether that is the negation of the property.
    pub fn formula(&self, property: &Property) -> Option<(TraceFormula, bool)> {
        match (property, self) {
            (Property::Noninterference(claim), Witness::Refutation(found)) => {
                Some((claim.formulas(&found.alignment).necessary, false))
            }
            (Property::Noninterference(claim), Witness::Certificate { alignment, .. }) => {
                Some((claim.formulas(alignment).sufficient, false))
            }
            _ => property.trace_formula()?.safety_form(),
        }
    }

    pub fn decides(&self, property: &Property, budget: &Budget) -> Result<Verdict, Rejection> {
        let form = self.formula(property);
        let (formula, is_negated) = form.ok_or_else(|| invalid("it is evidence for another kind of property"))?;
        match self {
            Witness::Refutation(refutation) => refutation.refutes(&formula, budget)?,
            Witness::Certificate { proof, no_faults, differences, .. } => {
                let doubts = property.pairs().map(Pairs::doubts).unwrap_or_default();
                require(doubts.len() == differences.len(), "it does not show that the secrets can differ")?;
                for ((_, never_differs), found) in doubts.iter().zip(differences) {
                    found.refutes(&never_differs.formulas(&found.alignment).necessary, budget)?;
                }
                let (problem, solver) = (Problem::new(&formula, budget)?, Solver::for_checker(budget));
                let problems = problem.fault_problems(&solver)?;
                require(problems.len() == no_faults.len(), "it does not show that the model has no fault")?;
                problems.iter().zip(no_faults).try_for_each(|(problem, proof)| proof.proves(problem, &solver))?;
                proof.proves(&problem, &solver)?;
            }
        }
        Ok(if self.has_runs() == is_negated { Verdict::Holds } else { Verdict::Violated })
    }
}

impl Refutation {
    fn refutes(&self, formula: &TraceFormula, budget: &Budget) -> Result<(), Rejection> {
        let (problem, solver) = (&Problem::new(formula, budget)?, &Solver::for_checker(budget));
        require(
            formula.may_stop_before(self.observations).is_none(),
            "a run may be cut or hang before the body fails",
        )?;
        require(self.runs.len() == problem.universal, "it has not one run for each `forall`")?;
        require(self.observations > 0, "its runs make no observation")?;
        for (run, machine) in self.runs.iter().zip(&problem.machines) {
            let replayed = Run::replay(&machine.program, run.choices.clone(), self.observations, &solver.budget)?;
            require(replayed.is_some_and(|found| found.states == run.states), "a run is not one of its program")?;
        }
        if problem.universal < problem.machines.len() {
            let given = self.runs.iter().map(|run| run.states.clone()).collect();
            let exclusion = self.exclusion.as_ref().ok_or_else(|| invalid("it excludes no existential run"))?;
            return exclusion.proves(&problem.against(given, self.observations), solver);
        }
        require(self.fails(formula)?, "the body does not fail on its runs")
    }

    /// Whether the body of a formula over just these runs fails on them.
    pub fn fails(&self, formula: &TraceFormula) -> Result<bool, Halt> {
        let rows = (0..self.observations).map(|seen| atoms_on(&formula.atoms, &self.runs, seen));
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        Ok(!formula.ltl.holds_on(formula.body, self.observations, None, |atom, seen| rows[seen][atom]))
    }
}

/// The values of conditions at an observation of runs.
pub fn atoms_on(atoms: &[twinproof_model::Expr], runs: &[Run], seen: usize) -> Result<Vec<bool>, Halt> {
    atoms.iter().map(|atom| Ok(evaluate(atom, &Moment(runs, seen))?.as_bool())).collect()
}

struct Moment<'a>(&'a [Run], usize);

/// An automaton's run has two variables: its state, and whether that is final.
impl Valuation for Moment<'_> {
    fn variable(&self, part: usize, variable: VarId) -> Value {
        self.0[part].states[self.1][variable].clone()
    }

    fn node(&self, part: usize) -> u32 {
        self.variable(part, 0).as_int().try_into().expect("the run has been replayed")
    }

    fn is_final(&self, part: usize) -> bool {
        self.variable(part, 1).as_bool()
    }
}
