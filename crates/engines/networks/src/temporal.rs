//! `temporal`: a formula is checked on the real runs of a sized network, mutations included. No state is renamed, since
//! the formula and fairness follow members through time.

use twinproof_budget::Budget;
use twinproof_checker::network::{Counterexample, Culprit, Run};
use twinproof_model::Halt;
use twinproof_model::network::{Claim, Goal, Interpreter, Origin, Requirement};

use crate::judge::Judge;
use crate::runs::Runs;
use crate::space::Space;

/// A counterexample, if there is one. Its own run is only the first state of its one culprit.
pub fn check(space: &Space, requirement: &Requirement, budget: &Budget) -> Result<Option<Counterexample>, Halt> {
    let runs = Runs::new(space, &space.initial, false, &requirement.fair, &mut space.machine.scratch(), budget)?;
    let initial: Vec<_> = space.initial.iter().map(|state| space.decode(state)).collect();
    let mut judge = Judge::new(space, requirement, budget);
    for (values, starts) in requirement.cases(&space.claim.network, &initial) {
        if let Some(play) = judge.refute(&runs, &starts, &values)? {
            let culprit = runs.culprit(space, values, play, budget)?;
            let run = Run { start: culprit.run.start.clone(), steps: Vec::new() };
            let sizes = space.claim.up_to.clone().unwrap_or_default();
            return Ok(Some(Counterexample { sizes, run, culprits: vec![culprit] }));
        }
    }
    Ok(None)
}

/// A warning, if the formula may fail only because the bounds keep a mutation from happening.
pub fn remark_on_bounds(claim: &Claim, found: &Counterexample, budget: &Budget) -> Result<Option<String>, Halt> {
    let (Goal::Temporal(requirement), [Culprit { run, loops_to, .. }]) = (&claim.goal, &found.culprits[..]) else {
        return Ok(None);
    };
    let network = &claim.network.sized(&found.sizes)?;
    let makes =
        |it: usize| (0..network.sorts.len()).any(|sort| network.made_by(network.mutations[it].statements(), sort) > 0);
    let is_owed = requirement.fair.iter().any(|step| matches!(step, Origin::Mutation(it, _) if makes(*it)));
    let matters = match *loops_to {
        _ if requirement.is_branching => (0..network.mutations.len()).any(makes),
        Some(first) if is_owed || first == run.steps.len() => {
            let interpreter = Interpreter::new(network, claim.schedule, budget);
            let lacks_room = |at| {
                Ok(network.in_progress(run.state(at)).is_some_and(makes) || interpreter.lacks_room(run.state(at))?)
            };
            (first..=run.steps.len()).map(lacks_room).collect::<Result<Vec<_>, Halt>>()?.contains(&true)
        }
        _ => false,
    };
    Ok(matters
        .then(|| "The bounds can keep a mutation from happening, so with more room the verdict may differ.".into()))
}
