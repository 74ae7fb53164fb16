//! Evidence about trace formulas over programs with large data. It is checked by the plain interpreter, and by
//! questions without quantifiers about the programs' terms.

mod proof;
mod run;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::{Halt, Property, TraceFormula, Valuation, Value, VarId, evaluate};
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

    pub fn decides(&self, property: &Property, budget: &Budget) -> Result<Verdict, Rejection> {
        let form = property.trace_formula().and_then(TraceFormula::safety_form);
        let (formula, is_negated) = form.ok_or_else(|| invalid("it is evidence for another kind of property"))?;
        let (problem, solver) = (Problem::new(&formula, budget)?, Solver::new(budget));
        match self {
            Witness::Refutation(refutation) => refutation.refutes(&formula, &problem, &solver)?,
            Witness::Certificate { proof, no_faults } => {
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
    fn refutes(&self, formula: &TraceFormula, problem: &Problem, solver: &Solver) -> Result<(), Rejection> {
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
        let rows = (0..self.observations).map(|seen| atoms_on(&formula.atoms, &self.runs, seen));
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        let survives = formula.ltl.holds_on(formula.body, self.observations, None, |atom, seen| rows[seen][atom]);
        require(!survives, "the body does not fail on its runs")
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
