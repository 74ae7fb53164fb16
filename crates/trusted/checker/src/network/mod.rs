//! Evidence about networks: runs to a violation, sizes at which every state was seen, and invariants for all sizes.

mod lapse;
mod renaming;
mod temporal;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::network::{Claim, Goal, Interpreter, Move, State};
use twinproof_model::{Expr, Halt, Numbered, Value, evaluate};

pub use self::lapse::Lapse;
use self::renaming::Renamer;
use self::temporal::Reading;
use crate::first_order::Invariant;
use crate::{Rejection, Verdict, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "NetworkWitness")]
pub enum Witness {
    Counterexample(Counterexample),
    /// The checker goes through all states at these sizes again. If the claim is for all sizes, the bounds must never
    /// keep a mutation from starting.
    Exhausted {
        sizes: Vec<u32>,
        /// It may leave out states that only rename the members of sorts.
        #[serde(default)]
        up_to_renaming: bool,
    },
    /// Of the network's first-order system, or for `each_topology` of the one that is derived from it.
    Invariant(Invariant),
    /// It goes with the verdict `unknown`.
    NotInductive(Lapse),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Counterexample {
    /// For each sort, a bound that the run stays within.
    pub sizes: Vec<u32>,
    /// To a state that breaks the invariant, or whose topology breaks the formula. For `temporal`, only a first state.
    pub run: Run,
    pub culprits: Vec<Culprit>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NetworkRun")]
pub struct Run {
    pub start: State,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "NetworkStep")]
pub struct Step {
    pub taken: Move,
    pub to: State,
}

/// Values of the outer quantifiers for which a temporal formula fails, with a run that shows it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Culprit {
    pub values: Vec<Value>,
    pub run: Run,
    /// After how many steps the run was in the state that it ends in. If that is all of them, nothing can happen.
    pub loops_to: Option<usize>,
}

impl Run {
    /// The state after so many steps.
    pub fn state(&self, steps: usize) -> &State {
        steps.checked_sub(1).map_or(&self.start, |last| &self.steps[last].to)
    }

    pub fn end(&self) -> &State {
        self.state(self.steps.len())
    }

    fn replay(
        &self,
        is_initial: bool,
        moves: impl Fn(&State) -> Result<Vec<(Move, State)>, Halt>,
    ) -> Result<(), Rejection> {
        require(is_initial, "a run starts in a state that is not initial")?;
        self.steps.iter().enumerate().try_for_each(|(before, step)| {
            let is_possible =
                moves(self.state(before))?.iter().any(|(taken, to)| (taken, to) == (&step.taken, &step.to));
            require(is_possible, &format!("the model cannot take step {} of a run", before + 1))
        })
    }
}

fn holds(condition: &Expr, state: &[Value]) -> Result<bool, Halt> {
    Ok(evaluate(condition, state)?.as_bool())
}

impl Witness {
    /// The verdict that this establishes.
    pub fn decides(&self, claim: &Claim, budget: &Budget) -> Result<Verdict, Rejection> {
        match (self, &claim.goal) {
            (Self::Counterexample(found), _) => found.replay(claim, budget).map(|()| Verdict::Violated),
            (Self::Exhausted { sizes, up_to_renaming }, _) => {
                exhaust(claim, sizes, *up_to_renaming, budget).map(|()| Verdict::Holds)
            }
            (Self::Invariant(invariant), Goal::Invariant(condition)) => {
                invariant.check(&claim.network.first_order(claim.schedule, condition)?, budget).map(|()| Verdict::Holds)
            }
            (Self::Invariant(_), Goal::EachTopology(_)) => self.decides(&claim.as_invariant()?, budget),
            (Self::NotInductive(_), Goal::Invariant(_)) => Ok(Verdict::Unknown),
            _ => Err(invalid("it is evidence for another kind of property")),
        }
    }
}

fn at_sizes(claim: &Claim, sizes: &[u32]) -> Result<Claim, Rejection> {
    require(claim.up_to.as_ref().is_none_or(|up_to| up_to == sizes), "it is about other sizes")?;
    let is_within = |&(sort, cap): &(usize, u32)| sizes.get(sort).is_some_and(|size| *size <= cap);
    require(claim.caps.iter().all(is_within), "it is about other sizes")?;
    Ok(claim.sized(sizes)?)
}

impl Counterexample {
    fn replay(&self, claim: &Claim, budget: &Budget) -> Result<(), Rejection> {
        let Claim { network, goal, schedule, .. } = &at_sizes(claim, &self.sizes)?;
        let interpreter = Interpreter::new(network, *schedule, budget);
        self.run.replay(interpreter.is_initial(&self.run.start)?, |state| interpreter.successors(state))?;
        let is_met = match goal {
            Goal::Invariant(condition) => !self.culprits.is_empty() || holds(condition, self.run.end())?,
            Goal::EachTopology(requirement) | Goal::Temporal(requirement) => {
                let is_frozen = matches!(goal, Goal::EachTopology(_));
                Reading { network, requirement, interpreter: &interpreter, is_frozen, budget }.may_hold(self)?
            }
        };
        require(!is_met, "the property is not shown to fail at the end of the run")
    }
}

fn exhaust(claim: &Claim, sizes: &[u32], up_to_renaming: bool, budget: &Budget) -> Result<(), Rejection> {
    let Claim { network, goal, schedule, .. } = &at_sizes(claim, sizes)?;
    let is_open = |sort: usize| claim.goes_beyond(sizes, sort);
    let has_any_size = (0..sizes.len()).any(|sort| network.sorts[sort].is_constant && is_open(sort));
    require(!has_any_size, "a constant sort can be larger than these sizes")?;
    claim.network.require_model(sizes, budget)?;
    let (interpreter, stays, mut topologies) =
        (Interpreter::new(network, *schedule, budget), network.topology(), FxHashSet::default());
    let reading =
        |requirement, is_frozen| Reading { network, requirement, interpreter: &interpreter, is_frozen, budget };
    if let Goal::Temporal(requirement) = goal {
        require(claim.up_to.is_some() || !(0..sizes.len()).any(|sort| network.grows(sort)), "the network can grow")?;
        return require(reading(requirement, false).holds_on_runs()?, "a run breaks the formula");
    }
    let renamer = up_to_renaming.then(|| Renamer::new(network));
    let normalized = |state: State| {
        budget.check().map(|()| renamer.as_ref().map_or_else(|| state.clone(), |it| it.normalized(&state)))
    };
    let (mut states, mut next): (Numbered<State>, _) =
        (interpreter.initial()?.into_iter().map(normalized).collect::<Result<_, _>>()?, 0);
    while let Some(state) = states.get_index(next) {
        match goal {
            Goal::Invariant(condition) => require(holds(condition, state)?, "a reachable state breaks the condition")?,
            Goal::EachTopology(requirement) => {
                let topology = state.iter().zip(&stays).filter(|(_, stays)| **stays).map(|(value, _)| value.clone());
                let is_known = !topologies.insert(topology.collect::<Vec<_>>());
                let is_met = is_known || reading(requirement, true).holds_on_topology(state)?;
                require(is_met, "a reachable topology breaks the formula")?;
            }
            Goal::Temporal(_) => unreachable!("it was decided above"),
        }
        let outgrows = claim.up_to.is_none() && interpreter.lacks_room_in(state, is_open)?;
        require(!outgrows, "the network can outgrow these sizes")?;
        for (_, successor) in interpreter.successors(state)? {
            if !states.contains(&successor) {
                states.insert(normalized(successor)?);
            }
        }
        next += 1;
    }
    Ok(())
}
