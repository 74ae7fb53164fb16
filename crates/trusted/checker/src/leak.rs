//! Violations of opacity, replayed by computing the observer's estimates from their definition.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_model::{Expr, Halt, Interpreter, Label, Notion, Numbered, Opacity, Run, State};

use crate::replay::{follow, states};
use crate::{Rejection, invalid, require};

/// A run whose observation gives the secret away.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Leak {
    pub run: Run,
    /// The moment that is revealed, as a number of steps. For strong opacity, where the revealed stretch starts.
    pub moment: usize,
    /// False where `secrecy` fails because the observer knows that the state was not secret.
    pub was_secret: bool,
    /// The parts that estimates leave out. See [`Opacity::summarized`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub summarized: Vec<usize>,
    /// What the observer knows at the start and after each observed event. [`Leak::replay`] works it out.
    #[serde(default, skip_deserializing)]
    pub estimates: Vec<Estimate>,
}

/// The states that the system can be in after an observation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Estimate {
    pub states: usize,
    pub secret_states: usize,
    /// The first few.
    pub examples: Vec<State>,
}

impl Estimate {
    /// How many states are kept to be shown.
    pub const EXAMPLES: usize = 6;
}

/// What an observation tells.
#[derive(Clone, Debug)]
pub struct Knowledge {
    pub estimate: Estimate,
    pub revealed: Option<Revelation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Revelation {
    /// False where it is known that the state was not secret, which `secrecy` forbids too.
    pub was_secret: bool,
    /// How many events have been seen since the moment in question. `None` for some that are not counted.
    pub events_ago: Option<u64>,
}

/// What a monitor makes of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sighting {
    Seen,
    Unobservable,
    /// No run with the observation so far goes on with it.
    Impossible,
    /// The system has no such event.
    Unknown,
}

pub(crate) fn summarized(opacity: &Opacity, parts: &[usize]) -> Result<Opacity, Rejection> {
    opacity.summarized(parts).ok_or_else(|| invalid("it leaves out a member that matters"))
}

fn keep(system: &mut Interpreter, states: &[u32], formula: &Expr, wanted: bool) -> Result<Vec<u32>, Halt> {
    let mut kept = Vec::new();
    for &state in states {
        kept.extend((system.satisfies(state, formula)? == wanted).then_some(state));
    }
    Ok(kept)
}

impl Leak {
    /// Where the system can be at the start and right after each observed event. `visit` is given each number of observed
    /// events, with where it can be at any time before the next.
    pub fn estimate(
        &self,
        opacity: &Opacity,
        system: &mut Interpreter,
        mut visit: impl FnMut(&mut Interpreter, usize, &[u32]) -> Result<(), Halt>,
    ) -> Result<Vec<Vec<u32>>, Halt> {
        let mut observation = self.run.events().filter(|event| opacity.observable.contains(event));
        let mut arrivals = vec![system.initial()?];
        loop {
            let seen = arrivals.len() - 1;
            let estimate = system.reach(arrivals[seen].clone(), |event| !opacity.observable.contains(event))?;
            visit(system, seen, &estimate)?;
            let Some(event) = observation.next() else { return Ok(arrivals) };
            arrivals.push(system.after(&estimate, event)?);
        }
    }

    /// Checks that no run with the same observation hides the secret, and gives the estimates along the way.
    pub fn replay(&self, opacity: &Opacity, budget: &Budget) -> Result<Vec<Estimate>, Rejection> {
        states(&mut Interpreter::new(&opacity.system, budget), &self.run)?;
        let summary = summarized(opacity, &self.summarized)?.system;
        let is_followed = |event: &Label| summary.has_event(event) || !opacity.observable.contains(event);
        require(self.run.events().all(is_followed), "it leaves out a member whose event is observed")?;
        let system = &mut Interpreter::new(&summary, budget);
        let (secret, is_unseen) = (&opacity.secret, &|event: &str| !opacity.observable.contains(event));
        let observation: Vec<&str> =
            self.run.events().map(|event| &**event).filter(|event| !is_unseen(event)).collect();
        let steps = self.run.steps.get(..self.moment).ok_or_else(|| invalid("the moment is past the run"))?;
        let (past, future) = observation.split_at(steps.iter().filter(|step| !is_unseen(&step.event)).count());

        let mut estimates = Vec::new();
        let mut at_moment = Vec::new();
        let arrivals = self.estimate(opacity, system, |system, seen, estimate| {
            let examples = estimate.iter().take(Estimate::EXAMPLES).map(|state| system.state(*state)).collect();
            let secret_states = keep(system, estimate, secret, true)?.len();
            estimates.push(Estimate { states: estimate.len(), secret_states, examples });
            if seen == past.len() {
                at_moment = estimate.to_vec();
            }
            Ok(())
        })?;

        let in_time = |delay: Option<u64>| {
            require(delay.is_none_or(|most| future.len() as u64 <= most), "the moment is too long ago")
        };
        require(
            self.was_secret || matches!(opacity.notion, Notion::Weak { both_ways: true, .. }),
            "only `secrecy` hides that",
        )?;
        let covers = match opacity.notion {
            Notion::Weak { delay, .. } => {
                in_time(delay)?;
                let innocent = keep(system, &at_moment, secret, !self.was_secret)?;
                follow(system, innocent, future.iter().copied(), is_unseen)?
            }
            Notion::Initial => {
                let innocent = keep(system, &arrivals[0], secret, false)?;
                follow(system, innocent, observation.iter().copied(), is_unseen)?
            }
            Notion::Strong { delay } => {
                in_time(delay)?;
                let mut innocent = keep(system, &arrivals[past.len()], secret, false)?;
                for event in future {
                    let before = reach_avoiding(system, innocent, secret, is_unseen)?;
                    let next = system.after(&before, event)?;
                    innocent = keep(system, &next, secret, false)?;
                }
                innocent
            }
        };
        require(covers.is_empty(), "a run with the same observation keeps the secret")?;
        Ok(estimates)
    }
}

/// Where unseen events lead without passing a secret state.
fn reach_avoiding(
    system: &mut Interpreter,
    from: Vec<u32>,
    secret: &Expr,
    is_unseen: &dyn Fn(&str) -> bool,
) -> Result<Vec<u32>, Rejection> {
    let (mut found, mut next) = (from.into_iter().collect::<Numbered<u32>>(), 0);
    while let Some(&state) = found.get_index(next) {
        for edge in system.edges(state)?.to_vec() {
            if is_unseen(system.events().label(edge.label)) && !system.satisfies(edge.target, secret)? {
                found.insert(edge.target);
            }
        }
        next += 1;
    }
    Ok(found.into_iter().collect())
}
