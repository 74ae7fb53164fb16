//! Splits an alternation by the parameters of the first block, which are the variables that keep their first value.
//!
//! A SAT solver proposes values that no earlier case covers. Where the other side reads nothing else of the first
//! block, this is Solar-Lezama's counterexample-guided synthesis: a run that defeats one proposal rules out all values
//! that it defeats. Otherwise each value is a case, whose diagrams are small.

use rustc_hash::FxHashMap;
use twinproof_bdd::{Bdd, Var};
use twinproof_budget::Stop;
use twinproof_sat::{Bit, Circuit, Logic};

use crate::duel::Duel;
use crate::paths::{Path, Paths};
use crate::race::GIVES_UP;

/// More values than these are not gone through one by one. It then gives up after a few cases of a single value.
const MAX_VALUES: usize = 1 << 10;
const FEW_CASES: usize = 16;

pub enum Case {
    /// One value for each parameter, of which nothing is known yet.
    Open(Bdd),
    /// One run of `right`, through these states, accepts every run whose parameters meet all the conditions.
    Defeated { conditions: Vec<Bdd>, states: Bdd },
}

pub struct Cases<'a> {
    duel: &'a Duel<'a>,
    /// The variables of `left` that are parameters, and the cube of its others.
    parameters: Vec<Var>,
    changing: Bdd,
    /// The steps of `right` read only the parameters of `left`.
    is_synthesis: bool,
    /// How many more cases may cover only one value.
    singles_left: usize,
    /// Its solutions are the values that are not yet covered.
    circuit: Circuit,
    wires: FxHashMap<Var, Bit>,
}

/// A run of `left` that `right` does not accept, if there is one.
pub fn search(duel: &Duel) -> Result<Option<Path>, Stop> {
    let mut cases = Cases::new(duel)?;
    while let Some(case) = cases.propose()? {
        if let Case::Open(values) = case
            && let Some(run) = duel.given(&values).play(&[])?
        {
            return Ok(Some(run));
        }
    }
    Ok(None)
}

impl<'a> Cases<'a> {
    /// Gives up if there is no parameter.
    pub fn new(duel: &'a Duel<'a>) -> Result<Self, Stop> {
        let (manager, reads, mut circuit) = (duel.manager(), duel.right.process.reads(), Circuit::new(duel.budget));
        let (parameters, changing) = duel.parameters();
        if parameters.is_empty() {
            return Err(GIVES_UP);
        }
        let is_synthesis = !duel.is_finite && !changing.iter().any(|var| reads(*var));
        let changing = manager.cube(&changing);
        let possible = duel.left.initial.exists(&changing);
        let singles_left = if has_many_values(&possible, &parameters)? { FEW_CASES } else { MAX_VALUES };
        let wires = parameters.iter().map(|var| (*var, circuit.fresh())).collect();
        let mut cases = Self { duel, parameters, changing, is_synthesis, singles_left, circuit, wires };
        cases.exclude(&[!possible])?;
        Ok(cases)
    }

    /// A case that has new values, unless the earlier ones cover all. Gives up if they are too many.
    pub fn propose(&mut self) -> Result<Option<Case>, Stop> {
        let before = self.circuit.work();
        if !self.circuit.solve(&[])? {
            return Ok(None);
        }
        self.duel.budget.spend(self.circuit.work() - before)?;
        let value = |column: usize| self.circuit.value(self.wires[&self.parameters[column]]);
        let values = self.duel.manager().rows(&self.parameters, &mut [()], |_, column| value(column));
        let case = self.defeat(&values)?.unwrap_or_else(|| Case::Open(values.clone()));
        let conditions = match &case {
            Case::Open(values) => std::slice::from_ref(values),
            Case::Defeated { conditions, .. } => conditions,
        };
        if conditions.contains(&values) {
            self.singles_left = self.singles_left.checked_sub(1).ok_or(GIVES_UP)?;
        }
        self.exclude(conditions)?;
        Ok(Some(case))
    }

    /// Looks for one run of `right` that accepts every run with these values.
    fn defeat(&self, values: &Bdd) -> Result<Option<Case>, Stop> {
        if !self.is_synthesis {
            return Ok(None);
        }
        let (manager, left, right) = (self.duel.manager(), &self.duel.left, &self.duel.right.process);
        // It has to start whatever the first state of `left` is.
        let starts = !left.initial.and_exists(&!&right.initial, &self.changing);
        let mut alone = right.given(values);
        alone.initial = &starts & values;
        let Some(Path { states, loops_to: Some(start) }) = alone.find_run(&manager.constant(true))? else {
            return Ok(None);
        };
        // Justice asks nothing of the parameters, since it reads only the states of `right`.
        let (own, successors) = (manager.cube(&right.vars), states[1..].iter().chain([&states[start]]));
        let steps =
            states.iter().zip(successors).map(|(from, to)| right.leading_to(&(from & to.renamed())).exists(&own));
        let conditions = steps.chain([starts.and_exists(&states[0], &own)]).collect();
        Ok(Some(Case::Defeated { conditions, states: manager.any(&states) }))
    }

    /// Leaves out the values that meet all these conditions.
    fn exclude(&mut self, conditions: &[Bdd]) -> Result<(), Stop> {
        self.duel.manager().check()?;
        let Self { circuit, wires, .. } = self;
        let mut wire = |condition: &Bdd| {
            condition.translate(circuit.truth(), |var, then, otherwise| circuit.select(wires[&var], then, otherwise))
        };
        let broken: Vec<Bit> = conditions.iter().map(|condition| !wire(condition)).collect();
        circuit.require(broken);
        circuit.count_growth()
    }
}

fn has_many_values(set: &Bdd, vars: &[Var]) -> Result<bool, Stop> {
    let mut rest = set.clone();
    for _ in 0..MAX_VALUES {
        if rest.is_false() {
            break;
        }
        rest &= !rest.pick(vars)?;
    }
    Ok(!rest.is_false())
}
