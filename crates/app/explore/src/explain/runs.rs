//! More of a run than its evidence stores, taken from the checker's replays.

use std::collections::BTreeMap;

use twinproof_budget::Budget;
use twinproof_checker::leak::Leak;
use twinproof_checker::programs::Run;
use twinproof_model::program::{Configuration, Instruction};
use twinproof_model::{Halt, Interpreter, Opacity, Program, State, Value};
use twinproof_source::{Sources, Span};

/// How many instructions are followed for a run's observations, and for its lines, which each keep all values.
const MOST_INSTRUCTIONS: u64 = 1 << 20;
const MOST_TRACED: u64 = 1 << 17;

/// The states of a run that is given by its choices, each with its place. `None` if the run is too long to follow.
pub fn observations(program: &Program, run: &Run, budget: &Budget) -> Option<Vec<State>> {
    let mut places = Vec::new();
    let visit = |now: &Configuration| {
        if let Instruction::Observe { next } = program.instructions[now.location] {
            places.push(next);
        }
    };
    let budget = budget.with_fuel(MOST_INSTRUCTIONS);
    let states = Run::follow(program, &run.choices, run.states.len(), &budget, visit).ok()??;
    Some(places.into_iter().zip(states).map(|(at, values)| State::Program { at, values }).collect())
}

/// Each line that is run after the first observation, with the values as it begins, up to the last test at `site`.
pub fn lines(
    program: &Program,
    run: &Run,
    site: Span,
    sources: &Sources,
    budget: &Budget,
) -> Option<Vec<(Span, Vec<Value>)>> {
    let lines: Vec<_> = program.spans.iter().map(|span| (span.file, sources.line(*span))).collect();
    let mut stops = Vec::new();
    let mut previous = 0;
    let mut observed = 0;
    let visit = |now: &Configuration| {
        let span = program.spans[now.location];
        let instruction = &program.instructions[now.location];
        let is_test = span == site && matches!(instruction, Instruction::Branch { .. });
        let is_new = now.location <= previous || lines[previous] != lines[now.location] || stops.is_empty();
        if observed == 1 && (is_new || is_test) {
            stops.push((span, now.values.clone()));
        }
        previous = now.location;
        observed += usize::from(instruction.is_observe());
    };
    Run::follow(program, &run.choices, run.states.len(), &budget.with_fuel(MOST_TRACED), visit).ok()??;
    // What follows the test only reports it.
    stops.truncate(1 + stops.iter().rposition(|(span, _)| *span == site)?);
    Some(stops)
}

/// There are none unless the system is one automaton.
pub fn secret_states(opacity: &Opacity, budget: &Budget) -> Result<Vec<State>, Halt> {
    let mut system = Interpreter::new(&opacity.system, budget);
    let mut found = Vec::new();
    for node in opacity.system.automaton().iter().flat_map(|automaton| automaton.graph.states()) {
        found.extend(system.satisfies(node, &opacity.secret)?.then(|| system.state(node)));
    }
    Ok(found)
}

/// For each `wanted` number of steps, the states that the observer then thinks possible.
pub fn estimates(
    opacity: &Opacity,
    leak: &Leak,
    wanted: &[usize],
    budget: &Budget,
) -> Result<BTreeMap<usize, Vec<State>>, Halt> {
    let seen: Vec<usize> =
        (0..leak.run.steps.len()).filter(|at| opacity.observable.contains(&leak.run.steps[*at].event)).collect();
    let mut found = BTreeMap::new();
    leak.estimate(opacity, &mut Interpreter::new(&opacity.system, budget), |system, observed, estimate| {
        for done in wanted.iter().filter(|done| seen.partition_point(|at| at < done) == observed) {
            found.insert(*done, estimate.iter().map(|state| system.state(*state)).collect());
        }
        Ok(())
    })?;
    Ok(found)
}
