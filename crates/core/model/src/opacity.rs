//! The notions of opacity of Dubreil's paper and of the control literature, and their translation to an inclusion.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::question::{Allowance, Jump, Move, Phase, Question, When};
use crate::{EventSet, Events, Expr, SILENT, System};

#[derive(Clone, Debug)]
pub struct Opacity {
    pub system: System,
    /// A formula over one state of the system.
    pub secret: Expr,
    pub observable: EventSet,
    pub notion: Notion,
    pub control: Control,
    pub attacker: Approximation,
}

/// How an attacker reasons where the states are too many for an explicit search. `holds` and `violated` do not depend on it.
#[derive(Clone, Debug, Default)]
pub struct Approximation {
    /// `None` if nothing says.
    pub domain: Option<Domain>,
    /// Formulas over one state, beside those that the model suggests.
    pub predicates: Vec<Expr>,
    /// Whether it also takes the predicates that an attack needs.
    pub is_refined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Domain {
    /// An interval and a congruence for each variable.
    Intervals,
    /// The combinations in which some formulas can hold.
    Predicates,
}

/// What a supervisor that is to repair a leak can do. The verdict does not depend on it.
#[derive(Clone, Debug)]
pub struct Control {
    /// `None` if nothing says.
    pub controllable: Option<EventSet>,
    pub sees: EventSet,
}

/// A delay counts observed events, and `None` has no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notion {
    /// The observer never knows that the state was secret at a moment up to `delay` events ago. With `both_ways`, nor
    /// that it was not.
    Weak { delay: Option<u64>, both_ways: bool },
    /// The observer never knows that a secret state was visited at some time in the last `delay` events.
    Strong { delay: Option<u64> },
    /// The observer never knows that the first state was secret.
    Initial,
}

impl Opacity {
    /// The notion as an inclusion. A word is an observation with a mark at the moment in question: before the mark
    /// an event is its own letter, and after it `events.count()` more. Those letters count against the delay.
    ///
    /// The mark is `2 * events.count()`, and one more where the observer would know that the state was not secret.
    pub fn question(&self, events: &Events) -> Question {
        let seen: Vec<bool> = events.labels().map(|label| self.observable.contains(label)).collect();
        let count = events.count() as u32;
        let mark = 2 * count;
        // A phase that reads the observation, and goes on in `after_seen` or `after_unseen`.
        let reading = |accepts, shift: u32, after_seen, after_unseen| {
            let step = |event: u32| match seen[event as usize] {
                true => Move { letter: event + shift, phase: after_seen },
                false => Move { letter: SILENT, phase: after_unseen },
            };
            Phase::new(accepts, (0..count).map(|event| [Some(step(event)), None]))
        };
        let past = |phase, jumps| Phase { jumps, ..reading(When::Never, 0, phase, phase) };
        let future = |phase, within| Phase { within, ..reading(When::Always, count, phase, phase) };
        let standstill = |accepts, jumps| Phase { jumps, ..Phase::new(accepts, (0..count).map(|_| [None, None])) };
        let jump = |when, letter, phase| Jump { when, to: Move { letter, phase } };

        let (phases, delay) = match self.notion {
            Notion::Weak { delay, both_ways } => {
                let marks = |first, second| {
                    [jump(first, mark, 2)].into_iter().chain(both_ways.then(|| jump(second, mark + 1, 2))).collect()
                };
                let rest =
                    if delay == Some(0) { standstill(When::Always, Vec::new()) } else { future(2, When::Always) };
                (
                    vec![past(0, marks(When::Secret, When::Public)), past(1, marks(When::Public, When::Secret)), rest],
                    delay,
                )
            }
            Notion::Strong { delay: None } => {
                let start = |phase| standstill(When::Never, vec![jump(When::Always, mark, phase)]);
                (vec![start(2), start(3), future(2, When::Always), future(3, When::Public)], None)
            }
            Notion::Strong { delay } => {
                // The cover story takes its mark right after an observed event, in phase 1, and never in phase 4.
                let just_seen = Phase { jumps: vec![jump(When::Always, mark, 3)], ..reading(When::Never, 0, 1, 4) };
                let real = past(0, vec![jump(When::Always, mark, 2)]);
                let rest = [future(2, When::Always), future(3, When::Public), reading(When::Never, 0, 1, 4)];
                ([real, just_seen].into_iter().chain(rest).collect(), delay)
            }
            Notion::Initial => {
                let start = |when| standstill(When::Never, vec![jump(when, mark, 2)]);
                (vec![start(When::Secret), start(When::Public), future(2, When::Always)], None)
            }
        };
        let allowance =
            delay.map(|delay| Allowance { letters: count..mark, most: delay.try_into().unwrap_or(u32::MAX) });
        Question { secret: Some(self.secret.clone()), allowance, ..Question::new(phases, 0, 1) }
    }
}
