//! Decides whether a first-order transition system is safe for all sizes of its sorts.
//!
//! Searches for an invariant and a search for a counterexample run side by side. Each shares out its own effort by counting
//! work, never time, so the evidence is the same on every run.

mod attack;
mod backward;
mod blocking;
mod conjecture;
mod cube;
mod frames;
pub mod given;
mod graph;
mod houdini;
pub mod lemmas;
mod pdr;
mod projection;
pub mod protocols;
mod query;
mod samples;
mod sweep;
mod trim;
mod unrolling;
pub mod workflows;

use twinproof_budget::{Budget, Portfolio, Standing, Stop};
use twinproof_checker::first_order::Invariant;
use twinproof_model::Halt;
use twinproof_model::first_order::{Advice, Edge, Formula, Location, Run, TransitionSystem};

use attack::AttackSearch;
pub use attack::Cleared;
use backward::Backward;
use graph::Graph;
use lemmas::Quantifiers;
use pdr::Pdr;

/// The work that the guided search does in one turn. The weakest preconditions then get an eighth of that.
const TURN: u64 = 400_000;
/// When one method finds that universal formulas cannot prove a system, the other is only a second opinion, for formulas
/// whose quantifiers alternate are approximated differently by each.
const TURNS_ALONE: u32 = 8;
/// The work that the user's lemmas get before others are sought, and that universal ones get before those from samples.
const GIVEN_HEAD_START: u64 = 1 << 22;
const UNIVERSAL_HEAD_START: u64 = 1 << 15;
/// What all those get before lemmas from samples may have `exists`.
const SAMPLED_HEAD_START: u64 = 1 << 18;
/// How many integers the searches for a counterexample have.
const WINDOWS: [usize; 2] = [24, 130];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has been through the checker.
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
    /// Whether universal formulas were found unable to prove the system safe.
    pub beyond_universal: bool,
    pub cleared: Option<Cleared>,
    /// `None` if both searches came to their own ends.
    pub stop: Option<Stop>,
}

impl Unknown {
    pub fn halt(self) -> Halt {
        match self.stop {
            Some(Stop::Capacity) | None => {
                Halt::Unsupported("neither a proof nor a counterexample was found".to_owned())
            }
            Some(stop) => stop.into(),
        }
    }
}

/// The ways to look for a universal invariant.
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

fn exhausted() -> Halt {
    Halt::Unsupported("no invariant was found".into())
}

/// The methods that look for an invariant, and what they have found out beside it.
pub struct Inference<'a> {
    system: &'a TransitionSystem,
    advice: &'a Advice,
    /// Whether universal formulas cannot prove the system safe.
    pub beyond_universal: bool,
}

impl<'a> Inference<'a> {
    pub fn new(system: &'a TransitionSystem, advice: &'a Advice) -> Self {
        Self { system, advice, beyond_universal: false }
    }

    /// An invariant that has been through the checker.
    pub fn run(&mut self, budget: &Budget) -> Result<Invariant, Halt> {
        let (system, advice, beyond_universal) = (self.system, self.advice, &mut self.beyond_universal);
        let given = twinproof_budget::Method::new("given lemmas", |budget| {
            given::proof(system, advice, budget)?.ok_or_else(exhausted)
        });
        let universal = twinproof_budget::Method::new("universal invariants", |budget| {
            let graph = Graph::new(system).with_axioms(&advice.axioms);
            let mut search = ProofSearch::new(&graph, Method::Both, budget);
            let found = finish(|| search.turn())?;
            *beyond_universal = found.is_none() && system.vocabulary.integers().is_none();
            let mut invariant = found.ok_or_else(exhausted)?;
            invariant.locations[advice.location].extend_from_slice(&advice.axioms);
            invariant.gap(system, budget)?.map_or(Ok(invariant), |gap| Err(gap.in_found_invariant(system)))
        });
        let guessed = |name, quantifiers| {
            twinproof_budget::Method::new(name, move |budget| {
                lemmas::infer(system, advice, quantifiers, budget)?.ok_or_else(exhausted)
            })
        };
        let start = if advice.lemmas.is_empty() { 0 } else { GIVEN_HEAD_START };
        let is_given_tried = !advice.lemmas.is_empty() || system.vocabulary.integers().is_some();
        // Samples pay off on one loop, as in a protocol. On a longer program, going backwards mostly does.
        let is_one_loop = system.edges.iter().all(|edge| edge.from <= 1);
        let (slowdown, later) = if is_one_loop { (3, start) } else { (1, start + GIVEN_HEAD_START) };
        let searches = [
            universal.after(start).slowed(slowdown),
            guessed("universal lemmas from samples", Quantifiers::Universal).after(later + UNIVERSAL_HEAD_START),
            guessed("lemmas from samples", Quantifiers::Both).after(later + SAMPLED_HEAD_START),
        ];
        let methods = is_given_tried.then_some(given).into_iter().chain(searches);
        Portfolio::of(methods).impatient().run(|_| (true, Standing::Contested), budget)
    }
}

/// Looks for an invariant and for a counterexample at once.
pub fn solve(system: &TransitionSystem, advice: &Advice, budget: &Budget) -> Outcome {
    let (mut inference, mut cleared) = (Inference::new(system, advice), None);
    let invariants =
        twinproof_budget::Method::new("first-order invariants", |budget| inference.run(budget).map(Outcome::Safe));
    let attacks = twinproof_budget::Method::new("bounded model checking", |budget| {
        let graph = Graph::new(system);
        let mut search = AttackSearch::new(&graph, budget);
        let run = finish(|| search.turn());
        cleared = search.cleared();
        run?.map(Outcome::Unsafe).ok_or_else(exhausted)
    });
    let in_window = |members| {
        twinproof_budget::Method::new("bounded model checking on some integers", move |budget| {
            refute(&system.in_window(members), &budget.aside())?.map(Outcome::Unsafe).ok_or_else(exhausted)
        })
    };
    let has_integers = system.vocabulary.integers().is_some();
    let in_windows = [in_window(WINDOWS[0]), in_window(WINDOWS[1]).after(GIVEN_HEAD_START)];
    let attacks = (!has_integers).then_some(attacks).into_iter().chain(in_windows.into_iter().filter(|_| has_integers));
    let judge = |outcome: &Outcome| (matches!(outcome, Outcome::Safe(_)), Standing::Final);
    let outcome = Portfolio::of([invariants].into_iter().chain(attacks)).run(judge, budget);
    let beyond_universal = inference.beyond_universal;
    outcome.unwrap_or_else(|halt| match halt {
        Halt::Internal(_) => Outcome::Disagreement,
        Halt::Stopped(stop) => Outcome::Unknown(Unknown { beyond_universal, cleared, stop: Some(stop) }),
        _ => Outcome::Unknown(Unknown { beyond_universal, cleared, stop: None }),
    })
}

/// Whether the first edge can be taken in some finite universe.
pub fn can_start(system: &TransitionSystem, budget: &Budget) -> Result<bool, Unknown> {
    let locations = [Formula::TRUE, Formula::FALSE].map(|safe| Location { name: String::new(), safe }).into();
    let edges = vec![Edge { to: 1, ..system.edges[0].clone() }];
    let start = TransitionSystem { vocabulary: system.vocabulary.clone(), locations, edges };
    if let Ok(Some(_)) = refute(&start.in_window(WINDOWS[0]), &budget.with_fuel(UNIVERSAL_HEAD_START)) {
        return Ok(true);
    }
    match solve(&start, &Advice::default(), budget) {
        Outcome::Unknown(unknown) => Err(unknown),
        outcome => Ok(matches!(outcome, Outcome::Unsafe(_))),
    }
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
