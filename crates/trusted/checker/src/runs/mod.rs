//! Runs for the first quantifiers of a trace formula: a counterexample to `forall`s, or a witness for `exists`s.
//!
//! They are replayed step by step. Then all runs for the remaining quantifiers are searched, state by state, for some
//! that would undo them, unless a certificate shows that there are none.

mod search;
mod walker;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Expr, Fault, Halt, State, TraceFormula, evaluate};

use self::walker::{Meter, Point, Scene, Walker};
use crate::absence::Certificate;
use crate::{Rejection, Verdict, invalid, require};

/// How many values the search may read before a fresh counterexample is shown, and before a fresh witness is.
const COUNTEREXAMPLE_EFFORT: u64 = 1 << 22;
const WITNESS_EFFORT: u64 = 1 << 18;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Runs {
    /// For each position, the state of each run.
    pub positions: Vec<Vec<State>>,
    /// The position that follows the last. Without it the runs stop there, and a safety body has failed by then.
    pub loops_to: Option<usize>,
    /// That no runs of the remaining quantifiers undo these, where they alternate or are too many to list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest: Option<Box<Certificate>>,
    /// What [`Self::replay`] found.
    #[serde(skip)]
    pub search: Search,
    #[serde(skip)]
    replayed: Option<Verdict>,
}

/// The outcome of the search for runs of the remaining quantifiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Search {
    #[default]
    Unfinished,
    /// Those quantifiers alternate, and there is no certificate for them.
    Impossible,
    /// There is no `forall` in front, and a run is cut or hangs before the body fails.
    Stopping,
    /// There are none, and not even beginnings of some that get past this position.
    Exhausted { decided_at: Option<usize> },
}

impl Runs {
    pub fn new(positions: Vec<Vec<State>>, loops_to: Option<usize>) -> Self {
        Self { positions, loops_to, rest: None, search: Search::default(), replayed: None }
    }

    /// How many runs there are.
    pub fn count(&self) -> usize {
        self.positions.first().map_or(0, Vec::len)
    }

    /// The positions and where they loop to, if they do.
    pub fn lasso(&self) -> Option<(&[Vec<State>], usize)> {
        self.loops_to.map(|start| (&self.positions[..], start))
    }

    /// What must be false when the first quantifiers range over only these lassos. It starts with `exists`.
    pub fn remainder(&self, formula: &TraceFormula) -> TraceFormula {
        let mut refuted = if formula.prefix[0].universal { formula.clone() } else { formula.negated() };
        refuted.prefix.iter_mut().take(self.count()).for_each(|run| run.universal = false);
        refuted
    }

    /// The verdict that they establish.
    pub fn decide(&self, formula: &TraceFormula, budget: &Budget) -> Result<Verdict, Rejection> {
        if let (Some(rest), Some(_)) = (&self.rest, self.loops_to) {
            let (verdict, _) = self.check(formula, |_| 0, budget)?;
            return rest.supports(self, formula, budget).map(|()| verdict);
        }
        let (verdict, search) = self.check(formula, |_| u64::MAX, budget)?;
        require(
            search != Search::Impossible,
            "the runs replay, but the quantifiers after them alternate, and it has no certificate for them",
        )?;
        require(search != Search::Stopping, "a run is cut or hangs before the body fails")?;
        require(search != Search::Unfinished, "the search for other runs was not finished").map(|()| verdict)
    }

    /// The same with a limit on the search, whose outcome is noted, and without the `rest`. It is done only once, so a
    /// limit that is reached while the `rest` is made does not cost the verdict.
    pub fn replay(&mut self, formula: &TraceFormula, budget: &Budget) -> Result<Verdict, Rejection> {
        if let Some(verdict) = self.replayed {
            return Ok(verdict);
        }
        let effort = |verdict| if verdict == Verdict::Violated { COUNTEREXAMPLE_EFFORT } else { WITNESS_EFFORT };
        let (verdict, search) = self.check(formula, effort, budget)?;
        (self.replayed, self.search) = (Some(verdict), search);
        Ok(verdict)
    }

    fn check(
        &self,
        formula: &TraceFormula,
        effort: impl Fn(Verdict) -> u64,
        budget: &Budget,
    ) -> Result<(Verdict, Search), Rejection> {
        // The runs are meant to refute this.
        let (refuted, is_negation) = match self.loops_to {
            Some(_) if formula.prefix[0].universal => (formula.clone(), false),
            Some(_) => (formula.negated(), true),
            None => formula.safety_form().ok_or_else(|| invalid("this formula needs runs that go on for ever"))?,
        };
        let count = refuted.prefix.iter().take_while(|run| run.universal).count();
        require(self.positions.iter().all(|states| states.len() == count), "the runs do not fit the quantifiers")?;
        require(self.loops_to.unwrap_or(0) < self.positions.len(), "the runs are too short")?;
        let is_fair = |run: &twinproof_model::Quantifier| {
            run.system.machine().is_some_and(|(_, machine)| !machine.fairness.is_empty())
        };
        require(
            self.loops_to.is_some() || !formula.prefix.iter().any(is_fair),
            "fairness needs runs that go on for ever",
        )?;

        let mut walkers: Vec<Walker> =
            formula.prefix.iter().map(|run| Walker::new(&run.system, formula, budget)).collect();
        let points = self.points(&mut walkers)?;
        for (run, walker) in walkers[..count].iter_mut().enumerate() {
            let own: Vec<&Point> = points.iter().map(|points| &points[run]).collect();
            walker.replay(&own, self.loops_to, &Meter::new(u64::MAX, budget))?;
        }
        let verdict = if is_negation { Verdict::Holds } else { Verdict::Violated };
        if refuted.prefix[count..].iter().any(|run| run.universal) {
            return Ok((verdict, Search::Impossible));
        }
        // Without any run given, only this search tells whether the verdict stands.
        let meter = Meter::new(if count == 0 || count == walkers.len() { u64::MAX } else { effort(verdict) }, budget);
        match search::exclude(&refuted, &mut walkers, &points, self.loops_to, &meter) {
            Err(Rejection::Stopped(Stop::Capacity)) => Ok((verdict, Search::Unfinished)),
            result => result.map(|search| (verdict, search)),
        }
    }

    fn points(&self, walkers: &mut [Walker]) -> Result<Vec<Vec<Point>>, Rejection> {
        let find =
            |states: &Vec<State>| walkers.iter_mut().zip(states).map(|(walker, state)| walker.find(state)).collect();
        self.positions.iter().map(find).collect()
    }

    /// The fault, if any, of a condition on the last states of runs for all quantifiers.
    pub fn fault_at_end(
        &self,
        formula: &TraceFormula,
        condition: &Expr,
        budget: &Budget,
    ) -> Result<Option<Fault>, Halt> {
        let mut walkers: Vec<Walker> =
            formula.prefix.iter().map(|run| Walker::new(&run.system, formula, budget)).collect();
        let last = self.points(&mut walkers).ok().and_then(|mut points| points.pop());
        budget.check()?;
        let meter = Meter::new(u64::MAX, budget);
        Ok(last.and_then(|points| evaluate(condition, &Scene::new(formula, &walkers, &points, &meter)).err()))
    }
}
