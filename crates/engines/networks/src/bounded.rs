//! Decides a claim for given sizes by searching its states.

use std::collections::BTreeSet;
use std::sync::Arc;

use twinproof_budget::{Budget, Subject, work};
use twinproof_checker::network::Counterexample;
use twinproof_model::network::{Claim, Goal, Interpreter, Origin};
use twinproof_model::{Halt, evaluate};

use crate::search::{Defect, End, Search};
use crate::space::Space;
use crate::trace::explain;
use crate::visited::Visited;
use crate::{temporal, topologies};

/// How far one search may go.
#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    pub states: usize,
    /// It is told how many steps no violation is within.
    pub progress: &'a dyn Fn(usize),
}

pub enum Answer {
    Cleared(Coverage),
    Violated(Counterexample),
    /// The allowance was not enough.
    Cut,
}

#[derive(Clone)]
pub struct Coverage {
    pub sizes: Vec<u32>,
    pub states: usize,
    /// Whether each of those stands for its renamings too.
    pub is_reduced: bool,
    /// The size of the compiled network.
    pub actions: usize,
    /// The constant sorts, and those whose bounds kept a mutation from starting.
    pub tight: Vec<usize>,
    pub has_steps: bool,
    pub topologies: Option<usize>,
    /// The steps that were taken, on a frozen topology or not.
    pub happened: BTreeSet<Origin>,
}

pub fn search(claim: &Claim, sizes: &[u32], allowance: Allowance, budget: &Budget) -> Result<Answer, Halt> {
    let sized = claim.sized(sizes)?;
    let shared = matches!(claim.goal, Goal::Invariant(_)).then(|| Subject::of(&claim.network.identity));
    let Some(interpretations) = sized.network.interpretations(allowance.states, budget)? else {
        return Ok(Answer::Cut);
    };
    let initial = Interpreter::new(&sized.network, claim.schedule, budget).started(interpretations)?;
    let attempt = |symmetry| attempt(&Space::new(&sized, &initial, symmetry, budget)?, shared, allowance, budget);
    // With symmetry, a quantifier is taken to have the faults of all its instances, and no run may really reach those.
    match attempt(claim.symmetry && !matches!(claim.goal, Goal::Temporal(_)))? {
        Some(answer) => Ok(answer),
        None => attempt(false)?.ok_or_else(twinproof_explicit::packed::too_large),
    }
}

/// `None` if the machine met a defect that the plain interpreter does not see.
fn attempt(
    space: &Space,
    shared: Option<Subject>,
    allowance: Allowance,
    budget: &Budget,
) -> Result<Option<Answer>, Halt> {
    let (claim, network, fits) = (space.claim, &space.claim.network, |visited: &Visited| visited.covers(space));
    // Where the invariant fails, the search runs as it would alone, and so finds the same run.
    if let Some((visited, cost)) = shared.and_then(|subject| budget.recall(subject, fits))
        && visited.coverage.states <= allowance.states
        && work::apart(None, || visited.satisfies(space, budget)).0?
    {
        work::add(cost);
        return Ok(Some(Answer::Cleared(visited.coverage.clone())));
    }
    let before = work::done();
    let (mut search, sizes) = (Search::new(space, budget), claim.up_to.clone().unwrap_or_default());
    let (defect, state) = match search.run(allowance.states, allowance.progress)? {
        End::Cut => return Ok(Some(Answer::Cut)),
        End::Found(defect, state) => (defect, state),
        End::Complete => {
            let mut happened = search.happened();
            let topologies = match &claim.goal {
                Goal::Invariant(_) => None,
                Goal::Temporal(requirement) => match temporal::check(space, requirement, budget)? {
                    None => None,
                    found => return Ok(found.map(Answer::Violated)),
                },
                Goal::EachTopology(requirement) => match topologies::check(&search, requirement, &mut happened)? {
                    Ok(count) => Some(count),
                    Err(counterexample) => return Ok(counterexample.map(Answer::Violated)),
                },
            };
            let is_tight = |sort: &usize| network.sorts[*sort].is_constant || search.record.lacks_room[*sort];
            let coverage = Coverage {
                sizes,
                states: search.state_count(),
                is_reduced: space.symmetry.is_some(),
                actions: space.machine.action_count(),
                tight: (0..network.sorts.len()).filter(is_tight).collect(),
                has_steps: search.depth() > 1,
                topologies,
                happened,
            };
            if let Some(subject) = shared {
                let visited = Visited::new(space, coverage.clone(), search.into_states());
                budget.keep(subject, fits, Arc::new(visited), work::done() - before);
            }
            return Ok(Some(Answer::Cleared(coverage)));
        }
    };
    let scratch = &mut space.machine.scratch();
    let is_end = |end: &[u64]| Ok(space.examine(end, scratch, budget, &mut |_| {})? == Some(defect));
    let Some(path) = search.path(search.depth() - 1, &state, is_end)? else { return Ok(None) };
    let run = space.run(&path, false, |_, _| true, budget)?;
    if defect == Defect::Violation {
        return Ok(Some(Answer::Violated(Counterexample { sizes, run, culprits: Vec::new() })));
    }
    let condition = if let Goal::Invariant(condition) = &claim.goal { Some(condition) } else { None };
    let read = condition.map(|condition| evaluate(condition, &run.end()[..])).transpose().map_err(Halt::from);
    match read.and_then(|_| Interpreter::new(network, claim.schedule, budget).successors(run.end())) {
        Ok(_) => Ok(None),
        failed => Err(explain(network, &run, failed)),
    }
}
