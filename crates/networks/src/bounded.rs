//! Decides a claim for given sizes by searching its states.

use std::collections::BTreeSet;

use twinproof_budget::Budget;
use twinproof_evidence::network::Counterexample;
use twinproof_model::network::{Claim, Goal, Interpreter, Origin};
use twinproof_model::{Halt, evaluate};

use crate::search::{Defect, End, Search};
use crate::space::Space;
use crate::topologies;
use crate::trace::explain;

/// How far one search may go.
#[derive(Clone, Copy)]
pub struct Allowance<'a> {
    pub states: usize,
    pub threads: usize,
    /// It is told how many steps no violation is within.
    pub progress: &'a dyn Fn(usize),
}

pub enum Answer {
    Cleared(Coverage),
    Violated(Counterexample),
    /// The allowance was not enough.
    Cut,
}

pub struct Coverage {
    pub sizes: Vec<u32>,
    pub states: usize,
    /// Whether each of those stands for its renamings too.
    pub is_reduced: bool,
    /// The size of the compiled network.
    pub actions: usize,
    /// The sorts whose bounds kept a mutation from starting.
    pub tight: Vec<usize>,
    pub has_steps: bool,
    pub topologies: Option<usize>,
    /// The steps that were taken, on a frozen topology or not.
    pub happened: BTreeSet<Origin>,
}

pub fn search(claim: &Claim, sizes: &[u32], allowance: Allowance, budget: &Budget) -> Result<Answer, Halt> {
    let sized = claim.sized(sizes)?;
    // With symmetry, a quantifier is taken to have the faults of all its instances, and no run may really reach those.
    match attempt(&sized, claim.symmetry, allowance, budget)? {
        Some(answer) => Ok(answer),
        None => attempt(&sized, false, allowance, budget)?.ok_or_else(crate::compile::past_64_bits),
    }
}

/// `None` if the machine met a defect that the plain interpreter does not see.
fn attempt(claim: &Claim, uses_symmetry: bool, allowance: Allowance, budget: &Budget) -> Result<Option<Answer>, Halt> {
    let (network, space) = (&claim.network, Space::new(claim, uses_symmetry, budget)?);
    let (mut search, sizes) = (Search::new(&space, budget), claim.up_to.clone().unwrap_or_default());
    let (defect, state) = match search.run(allowance.states, allowance.threads, allowance.progress)? {
        End::Cut => return Ok(Some(Answer::Cut)),
        End::Found(defect, state) => (defect, state),
        End::Complete => {
            let mut happened = search.happened();
            let topologies = match &claim.goal {
                Goal::Invariant(_) => None,
                Goal::EachTopology(requirement) => match topologies::check(&search, requirement, &mut happened)? {
                    Ok(count) => Some(count),
                    Err(counterexample) => return Ok(counterexample.map(Answer::Violated)),
                },
            };
            return Ok(Some(Answer::Cleared(Coverage {
                sizes,
                states: search.state_count(),
                is_reduced: space.symmetry.is_some(),
                actions: space.machine.action_count(),
                tight: (0..network.sorts.len()).filter(|sort| search.lacked_room(*sort)).collect(),
                has_steps: search.depth() > 1,
                topologies,
                happened,
            })));
        }
    };
    let scratch = &mut space.machine.scratch();
    let is_end = |end: &[u64]| Ok(space.examine(end, scratch, budget, &mut |_| {})? == Some(defect));
    let Some(path) = search.path(search.depth() - 1, &state, is_end)? else { return Ok(None) };
    let run = space.run(&path, false, budget)?;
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
