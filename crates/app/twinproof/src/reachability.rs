//! `reachable` on event systems: a breadth-first search, so the run that it finds is a shortest one.

use twinproof_budget::Budget;
use twinproof_checker::reachability::Witness;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_explicit::{Space, Steps, shortest_path};
use twinproof_model::wording::no_initial_state;
use twinproof_model::{Halt, Run, System, Target};

pub fn decide(system: &System, target: &Target, budget: &Budget) -> Result<Finding, Halt> {
    let mut space = Space::new(system, budget)?;
    let is_target = |label: &str| matches!(target, Target::Event(events) if events.contains(label));
    let wanted: Vec<bool> = space.events().labels().map(|label| is_target(label)).collect();
    let arrival = |space: &mut Space, state: u32| -> Result<_, Halt> {
        Ok(space.edges(state)?.iter().copied().find(|edge| wanted[edge.label as usize]))
    };
    let (initial, mut failure) = (space.initial().to_vec(), None);
    let path = shortest_path(&mut space, &initial, budget, |space, state| {
        let is_there = match target {
            Target::Condition(condition) => space.satisfies(state, condition),
            Target::Event(_) => arrival(space, state).map(|edge| edge.is_some()),
        };
        is_there.map_err(|halt| failure = Some(halt)).unwrap_or(true)
    })?;
    let (verdict, witness) = match (failure, path) {
        (Some(halt), _) => return Err(halt),
        (None, None) => (Verdict::Violated, Witness::Exhausted),
        (None, Some(mut path)) => {
            path.edges.extend(arrival(&mut space, path.end())?);
            let steps = path.edges.iter().map(|edge| space.step(edge.label, edge.target));
            (Verdict::Holds, Witness::Run(Run::new(space.state(path.start), steps.collect())))
        }
    };
    let notes = Vec::from_iter(initial.is_empty().then(|| no_initial_state(system.name())));
    Ok(Finding { verdict, evidence: Some(Evidence::Reachability(witness)), notes })
}
