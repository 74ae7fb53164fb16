//! Decides whether a first-order transition system is safe for all sizes of its sorts.
//!
//! A search for a universal invariant and a search for a counterexample run side by side. At most one can succeed, and
//! each shares out its own effort by counting work, never time, so the evidence is the same on every run.

mod attack;
mod backward;
mod blocking;
mod conjecture;
mod cube;
mod frames;
mod graph;
mod houdini;
mod pdr;
mod projection;
mod query;
mod samples;
mod sweep;
mod trim;
mod unrolling;
pub mod workflows;

use twinproof_budget::{Budget, Portfolio, Standing, Stop};
use twinproof_checker::first_order::Invariant;
use twinproof_model::Halt;
use twinproof_model::first_order::{Run, TransitionSystem};

use attack::AttackSearch;
pub use attack::Cleared;
use backward::Backward;
use graph::Graph;
use pdr::Pdr;

/// The work that the guided search does in one turn. The weakest preconditions then get an eighth of that.
const TURN: u64 = 400_000;
/// When one method finds that universal formulas cannot prove a system, the other is only a second opinion, for formulas
/// whose quantifiers alternate are approximated differently by each.
const TURNS_ALONE: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Safe(Invariant),
    /// A run to an unsafe state. Within the bounds at which it was found it has the fewest steps, then the fewest
    /// members, sort by sort, and no tuple of an input that it can do without.
    Unsafe(Run),
    Unknown(Unknown),
    /// Both an invariant and a run were found, so one search is at fault.
    Disagreement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// Whether the search for an invariant came to an end, because universal formulas cannot prove the system safe.
    pub beyond_universal: bool,
    pub cleared: Option<Cleared>,
    /// `None` if both searches came to their own ends.
    pub stop: Option<Stop>,
}

/// The ways to look for an invariant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// Both, in turns.
    #[default]
    Both,
    /// Property-directed reachability with conjectures from a small instance. It is the faster.
    Guided,
    /// Weakest preconditions to a fixpoint. It ends on more systems.
    WeakestPreconditions,
}

/// Where a search stands after a turn.
enum Progress<T> {
    Found(T),
    Exhausted,
    Continuing,
}

/// Looks for an invariant and for a counterexample at once.
pub fn solve(system: &TransitionSystem, budget: &Budget) -> Outcome {
    let graph = Graph::new(system);
    let (mut beyond_universal, mut cleared) = (false, None);
    let exhausted = || Halt::Unsupported("it has come to its end".into());
    let invariants = twinproof_budget::Method::new("first-order invariants", |budget| {
        let mut search = ProofSearch::new(&graph, Method::Both, budget);
        let invariant = finish(|| search.turn())?;
        beyond_universal = invariant.is_none();
        invariant.map(Outcome::Safe).ok_or_else(exhausted)
    });
    let attacks = twinproof_budget::Method::new("bounded model checking", |budget| {
        let mut search = AttackSearch::new(&graph, budget);
        let run = finish(|| search.turn());
        cleared = search.cleared();
        run?.map(Outcome::Unsafe).ok_or_else(exhausted)
    });
    let judge = |outcome: &Outcome| (matches!(outcome, Outcome::Safe(_)), Standing::Final);
    Portfolio::of([invariants, attacks]).run(judge, budget).unwrap_or_else(|halt| match halt {
        Halt::Internal(_) => Outcome::Disagreement,
        Halt::Stopped(stop) => Outcome::Unknown(Unknown { beyond_universal, cleared, stop: Some(stop) }),
        _ => Outcome::Unknown(Unknown { beyond_universal, cleared, stop: None }),
    })
}

/// Looks for a universal invariant only. `None` means that universal formulas cannot prove the system safe.
pub fn prove(system: &TransitionSystem, method: Method, budget: &Budget) -> Result<Option<Invariant>, Stop> {
    let graph = Graph::new(system);
    let mut search = ProofSearch::new(&graph, method, budget);
    finish(|| search.turn())
}

/// Looks for a counterexample only. `None` means that there is none within the limits on size.
pub fn refute(system: &TransitionSystem, budget: &Budget) -> Result<Option<Run>, Stop> {
    let graph = Graph::new(system);
    let mut search = AttackSearch::new(&graph, budget);
    finish(|| search.turn())
}

type Ending<T> = Result<Option<T>, Stop>;

/// Runs a search to its end.
fn finish<T>(mut turn: impl FnMut() -> Result<Progress<T>, Stop>) -> Ending<T> {
    loop {
        match turn()? {
            Progress::Found(found) => return Ok(Some(found)),
            Progress::Exhausted => return Ok(None),
            Progress::Continuing => {}
        }
    }
}

struct ProofSearch<'a> {
    graph: &'a Graph<'a>,
    budget: &'a Budget,
    guided: Option<Pdr<'a>>,
    backward: Option<Backward<'a>>,
    started: usize,
    allowance: u64,
    turns_alone: u32,
}

impl<'a> ProofSearch<'a> {
    fn new(graph: &'a Graph<'a>, method: Method, budget: &'a Budget) -> Self {
        let guided = (method != Method::WeakestPreconditions).then(|| Pdr::new(graph, budget));
        let backward = (method != Method::Guided).then(|| Backward::new(graph, budget));
        let started = if method == Method::Both { 2 } else { 1 };
        Self { graph, budget, guided, backward, started, allowance: 0, turns_alone: 0 }
    }

    fn turn(&mut self) -> Result<Progress<Invariant>, Stop> {
        self.allowance += TURN;
        let mut found = Self::advance(&mut self.guided, |guided| guided.advance(self.allowance))?;
        if found.is_none() {
            found = Self::advance(&mut self.backward, |backward| backward.advance(self.allowance / 8))?;
        }
        if let Some(excluded) = found {
            return trim::needed(self.graph, &excluded, self.budget).map(Progress::Found);
        }
        let running = usize::from(self.guided.is_some()) + usize::from(self.backward.is_some());
        self.turns_alone += u32::from(running < self.started);
        Ok(if running == 0 || self.turns_alone > TURNS_ALONE { Progress::Exhausted } else { Progress::Continuing })
    }

    /// Gives `method` its turn, and retires it if it has come to its end.
    fn advance<M, T>(method: &mut Option<M>, turn: impl Fn(&mut M) -> Result<Progress<T>, Stop>) -> Ending<T> {
        match method.as_mut().map(turn).transpose()? {
            Some(Progress::Found(found)) => return Ok(Some(found)),
            Some(Progress::Exhausted) => *method = None,
            Some(Progress::Continuing) | None => {}
        }
        Ok(None)
    }
}
