//! Decides the body of a requirement on a graph of runs, for one value of each variable of its prefix.

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_explicit::ltl::Buchi;
use twinproof_model::ltl::Ltl;
use twinproof_model::network::{Instance, Requirement};
use twinproof_model::{Halt, Value, evaluate};

use crate::branching;
use crate::machine::Test;
use crate::runs::{Play, Runs, failure};
use crate::space::Space;

pub struct Judge<'a> {
    space: &'a Space<'a>,
    requirement: &'a Requirement,
    /// By the values of the prefix, each with its atoms compiled.
    instances: FxHashMap<Vec<Value>, (Instance, Vec<Test>)>,
    budget: &'a Budget,
}

impl<'a> Judge<'a> {
    pub fn new(space: &'a Space<'a>, requirement: &'a Requirement, budget: &'a Budget) -> Self {
        Self { space, requirement, instances: FxHashMap::default(), budget }
    }

    /// A play from one of these states that shows the body to fail, if it does.
    pub fn refute(&mut self, runs: &Runs, starts: &[u32], values: &[Value]) -> Result<Option<Play>, Halt> {
        let (space, budget) = (self.space, self.budget);
        if !self.instances.contains_key(values) {
            let instance = self.requirement.instance(&space.claim.network, values)?;
            let atoms = space.tests(&instance.atoms, budget)?;
            self.instances.insert(values.to_vec(), (instance, atoms));
        }
        let (instance, atoms) = &self.instances[values];
        let holds = |state: u32, atom: usize| {
            let state = runs.states.get(state);
            let plain = || evaluate(&instance.atoms[atom], &space.decode(state)[..]).map_err(Halt::from);
            atoms[atom].holds(state).ok_or_else(|| failure(plain()))
        };
        // A fault in a condition is an error in the model wherever it is, whether or not the search would come by.
        for atom in (0..atoms.len()).filter(|atom| atoms[*atom].may_fail()) {
            runs.graph.states().try_for_each(|state| holds(state, atom).map(drop))?;
        }
        if self.requirement.is_branching {
            return branching::refute(&instance.formula, runs, starts, &holds, budget);
        }
        let mut ltl = Ltl::default();
        let (formula, neglects) = (instance.formula.linear(&mut ltl), |state, edge| runs.neglected(state, edge));
        let lasso = Buchi::new(&ltl, !formula).find_path(&runs.graph, starts, neglects, holds, budget)?;
        Ok(lasso.map(|lasso| Play { path: lasso.path, loops_to: Some(lasso.loops_to) }))
    }
}
