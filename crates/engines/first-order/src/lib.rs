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

use std::thread;
use std::time::{Duration, Instant};

use twinproof_budget::{Budget, Stop, threads};
use twinproof_checker::first_order::Invariant;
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
    let (graph, race) = (Graph::new(system), budget.child());
    let (mut search, mut attack) = (ProofSearch::new(&graph, Method::Both, &race), AttackSearch::new(&graph, &race));
    let (proof, run) = alternate(&mut search, &mut attack, budget).unwrap_or_else(|| {
        thread::scope(|scope| {
            let run = threads::spawn(scope, || finish(|| attack.turn(), &race));
            (finish(|| search.turn(), &race), threads::join(run))
        })
    });
    match (proof, run) {
        (Ok(Some(_)), Ok(Some(_))) => Outcome::Disagreement,
        (_, Ok(Some(run))) => Outcome::Unsafe(run),
        (Ok(Some(invariant)), _) => Outcome::Safe(invariant),
        (proof, run) => Outcome::Unknown(Unknown {
            beyond_universal: proof.is_ok(),
            cleared: attack.cleared(),
            stop: proof.err().or(run.err()),
        }),
    }
}

/// Looks for a universal invariant only. `None` means that universal formulas cannot prove the system safe.
pub fn prove(system: &TransitionSystem, method: Method, budget: &Budget) -> Result<Option<Invariant>, Stop> {
    let graph = Graph::new(system);
    let mut search = ProofSearch::new(&graph, method, budget);
    finish(|| search.turn(), &budget.child())
}

/// Looks for a counterexample only. `None` means that there is none within the limits on size.
pub fn refute(system: &TransitionSystem, budget: &Budget) -> Result<Option<Run>, Stop> {
    let graph = Graph::new(system);
    let mut search = AttackSearch::new(&graph, budget);
    finish(|| search.turn(), &budget.child())
}

type Ending<T> = Result<Option<T>, Stop>;

impl<T> Progress<T> {
    fn ending(turn: Result<Self, Stop>) -> Option<Ending<T>> {
        match turn {
            Ok(Self::Found(found)) => Some(Ok(Some(found))),
            Ok(Self::Exhausted) => Some(Ok(None)),
            Ok(Self::Continuing) => None,
            Err(stop) => Some(Err(stop)),
        }
    }
}

/// Runs a search to its end, and ends the race if it succeeds.
fn finish<T>(mut turn: impl FnMut() -> Result<Progress<T>, Stop>, race: &Budget) -> Ending<T> {
    loop {
        if let Some(ending) = Progress::ending(turn()) {
            if matches!(ending, Ok(Some(_))) {
                race.cancel();
            }
            return ending;
        }
    }
}

/// Shares one thread between the two searches. `None` as soon as both could have their own.
fn alternate(
    search: &mut ProofSearch,
    attack: &mut AttackSearch,
    budget: &Budget,
) -> Option<(Ending<Invariant>, Ending<Run>)> {
    let (mut proof, mut run) = (None, None);
    let (mut proving, mut attacking) = (Duration::ZERO, Duration::ZERO);
    while !matches!((&proof, &run), (Some(Ok(Some(_))), _) | (_, Some(Ok(Some(_)))) | (Some(_), Some(_))) {
        if proof.is_none() && run.is_none() && budget.threads() > 1 {
            return None;
        }
        let start = Instant::now();
        if run.is_some() || (proof.is_none() && proving <= attacking) {
            proof = Progress::ending(search.turn());
            proving += start.elapsed();
        } else {
            run = Progress::ending(attack.turn());
            attacking += start.elapsed();
        }
    }
    Some((proof.unwrap_or(Err(Stop::Cancelled)), run.unwrap_or(Err(Stop::Cancelled))))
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
