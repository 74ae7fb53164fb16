//! Replays runs of first-order systems with the plain interpreter.

use twinproof_budget::Budget;
use twinproof_model::first_order::{Run, Structure, Symbol, TransitionSystem, Vocabulary};

use crate::{Rejection, require};

/// The most members of a sort that is no enumeration.
const MAX_MEMBERS: u32 = 32;

/// The most integers in a window.
const MAX_WINDOW: u32 = 512;

/// The states of `run`, if it is a run of `system` that ends in an unsafe state.
pub fn replay_violation(system: &TransitionSystem, run: &Run, budget: &Budget) -> Result<Vec<Structure>, Rejection> {
    let window = system.vocabulary.integers().and_then(|sort| run.start.sizes().get(sort.index()).copied());
    require(window <= Some(MAX_WINDOW), "the run's universe is too large to replay")?;
    let system = &system.in_window(window.unwrap_or(0) as usize);
    let (end, vocabulary) = (check_shape(system, run)?, &system.vocabulary);
    for (symbol, _) in vocabulary.operations() {
        let is_right = |tuple: Vec<_>| vocabulary.fixed_value(symbol, &tuple) == Some(run.start.get(symbol, &tuple));
        require(run.start.tuples(&vocabulary[symbol].parameters).all(is_right), "the run's arithmetic is wrong")?;
    }
    let (mut states, check) = (vec![run.start.clone()], &|| budget.check());
    for step in &run.steps {
        let edge = &system.edges[step.edge];
        let next = edge.try_step(&states[states.len() - 1], &step.inputs, check)?;
        states.push(next.ok_or_else(|| Rejection::Invalid(format!("{} is taken where it is not allowed", edge.name)))?);
    }
    let is_safe = states[run.steps.len()].try_holds(&system.locations[end].safe, &mut Vec::new(), check)?;
    require(!is_safe, "the run ends in a safe state")?;
    Ok(states)
}

/// Checks that `run` starts in a first state, sets only inputs and follows edges. Returns where it ends.
pub(super) fn check_shape(system: &TransitionSystem, run: &Run) -> Result<usize, Rejection> {
    let vocabulary = &system.vocabulary;
    let is_first = |(symbol, _, _)| is_state_function(vocabulary, symbol);
    require(
        run.start.fits(vocabulary) && run.start.entries().all(is_first),
        "the run does not start in a first state",
    )?;
    let is_small = |sort| run.start.size(sort) <= MAX_MEMBERS || !vocabulary[sort].members.is_empty();
    require(vocabulary.sorts().all(is_small), "the run's universe is too large to replay")?;
    run.steps.iter().try_fold(0, |location, step| {
        let only_inputs = step.inputs.fits(vocabulary)
            && step.inputs.sizes() == run.start.sizes()
            && step.inputs.entries().all(|(symbol, _, _)| vocabulary[symbol].input);
        require(only_inputs, "a step sets something that is not an input")?;
        let edge = system.edges.get(step.edge).filter(|edge| edge.from == location);
        edge.map(|edge| edge.to).ok_or_else(|| Rejection::Invalid("the steps do not follow the model".to_owned()))
    })
}

fn is_state_function(vocabulary: &Vocabulary, symbol: Symbol) -> bool {
    vocabulary[symbol].result.is_some() && !vocabulary[symbol].input
}
