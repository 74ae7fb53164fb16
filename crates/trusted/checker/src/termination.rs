//! Evidence about policies with `termination: sensitive`: a run that ends in a final state or does not end, and a
//! proof of the inclusion that such a policy translates to.

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::complete::{Translation, stalls};
use twinproof_model::runs::Hangs;
use twinproof_model::{Demand, Halt, Interpreter, Policy, Property, Role, State};

use crate::attack::{Attack, Change};
use crate::inclusion;
use crate::listed::Listed;
use crate::replay::{follow, states};
use crate::{Rejection, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CompleteAttack {
    pub attack: Attack,
    /// The steps after this many repeat for ever. Without it the run ends, or stalls.
    pub loops_to: Option<usize>,
    /// The run is stuck outside the final states, or hangs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stalls: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CompleteAntichain")]
pub struct Certificate {
    /// The reachable states of the system.
    pub states: Vec<State>,
    /// For the two automata of the translation. The i-th listed state in phase `p` is called `i.p` there.
    pub inclusion: inclusion::Certificate,
}

impl Certificate {
    pub fn proves(&self, policy: &Policy, budget: &Budget) -> Result<(), Rejection> {
        let mut listed = Listed::new(&policy.system, &self.states, budget)?;
        let graph = listed.graph()?;
        let stalls = stalls(
            &policy.system,
            &graph,
            |position| listed.interpreter.state(listed.states[position as usize]),
            budget,
        )?;
        let translation = Translation::new(policy, (&graph, listed.interpreter.events(), &stalls), true, budget)?;
        self.inclusion.proves(&Property::Included(translation.systems()), budget)
    }
}

impl CompleteAttack {
    pub fn breaks(&self, policy: &Policy, budget: &Budget) -> Result<(), Rejection> {
        let (system, run) = (&mut Interpreter::new(&policy.system, budget), &self.attack.run);
        self.attack.replay(system)?;
        let mut covers = self.attack.covers(policy, system)?;
        let (states, covered) = (states(system, run)?, "the run has a cover story");
        let (end, mut hangs) = (states[run.steps.len()], Hangs::of(&policy.system, budget));
        let mut stalls = |system: &mut Interpreter, state: u32| {
            let is_stuck = system.edges(state)?.is_empty() && !system.is_final(state)?;
            Ok::<_, Halt>(is_stuck || hangs.as_mut().map_or(Ok(false), |hangs| hangs.at(&system.state(state)))?)
        };
        let loops_to = match self.loops_to {
            Some(first) if first < run.steps.len() && states[first] == end => first,
            Some(_) => return Err(invalid("the run has no loop")),
            None if self.stalls => require(stalls(system, end)?, "the run does not stall").map(|()| run.steps.len())?,
            None => {
                require(system.is_final(end)?, "the run does not end in a final state")?;
                return covers.into_iter().try_for_each(|state| require(!system.is_final(state)?, covered));
            }
        };
        let cycle = || run.events().skip(loops_to).map(|event| &**event);
        let changed = match self.attack.change {
            Some(Change::Delete { after }) => after + 1,
            Some(Change::Insert { after, .. }) => after,
            None => 0,
        };
        require(changed <= loops_to, "the changed place is inside the loop")?;

        let is_free = |event: &str| policy.is_free(policy.role(event), true);
        let is_removed =
            |event: &str| matches!(policy.demand, Demand::Removal) && policy.role(event) == Role::Confidential;
        let kept: Vec<&str> = cycle().filter(|event| !is_free(event) && !is_removed(event)).collect();
        for state in covers.iter().filter(|_| kept.is_empty()) {
            require(!stalls(system, *state)?, covered)?;
        }
        // Each round, the cover stories must keep up. Where there is nothing to keep, they must still take a step.
        let mut seen = FxHashSet::default();
        while !covers.is_empty() {
            covers.sort_unstable();
            require(seen.insert(covers.clone()), covered)?;
            if kept.is_empty() {
                let mut edges = Vec::new();
                covers.iter().try_for_each(|state| system.edges(*state).map(|own| edges.extend_from_slice(own)))?;
                edges.retain(|edge| is_free(system.events().label(edge.label)));
                covers = edges.into_iter().map(|edge| edge.target).collect();
            }
            covers = follow(system, covers, kept.iter().copied(), &is_free)?;
        }
        Ok(())
    }
}
