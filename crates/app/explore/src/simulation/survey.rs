//! Which instructions of a program some runs get past, by a short search in a fixed random order.

use fastrand::Rng;
use rustc_hash::FxHashSet;
use twinproof_budget::Budget;
use twinproof_model::program::Location;
use twinproof_model::{Program, Value};

use crate::simulation::program::Runner;

/// About how many instructions are run.
const EFFORT: usize = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visit {
    None,
    /// Runs came here, and ended.
    Stopped,
    Passed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// No other run passes a wanted group that these did not.
    Whole,
    /// Not all, but the program has few values to choose from.
    Enumerable,
    Wide,
}

/// What was seen of each location. The search ends once it has passed one location of each `wanted` group.
pub fn survey(program: &Program, wanted: &[&[Location]], budget: &Budget) -> (Vec<Visit>, Extent) {
    let (runner, mut rng) = (Runner::new(program, None, budget), Rng::with_seed(0));
    let (mut visits, mut seen) = (vec![Visit::None; program.instructions.len()], FxHashSet::default());
    let mut missing: Vec<&[Location]> = wanted.iter().copied().filter(|group| !group.is_empty()).collect();
    let cost = 1 + program.variables.iter().map(|variable| variable.ty.scalar_count()).sum::<usize>() / 16;
    let (mut pending, mut is_exact, mut work) = (vec![(program.entry(), Vec::<Value>::new())], true, 0);
    while !pending.is_empty() && !missing.is_empty() && work < EFFORT && budget.check().is_ok() {
        // Going deep finds what needs many rounds, and a random turn what lies beside an endless loop.
        let turn = if rng.u8(..32) == 0 { rng.usize(..pending.len()) } else { pending.len() - 1 };
        let (mut now, mut choices) = pending.swap_remove(turn);
        let (location, choice) = (now.location, choices.pop());
        pending.extend((!choices.is_empty()).then(|| (now.clone(), choices)));
        work += 1;
        if choice.is_none() && runner.is_junction[location] {
            work += cost;
            if !seen.insert((location, program.live(location).map(|id| now.values[id].clone()).collect::<Vec<_>>())) {
                continue;
            } else if program.instructions[location].is_choice() {
                let choices = runner.choices(&now, &mut is_exact, &mut rng);
                work += cost * choices.len() / 8;
                pending.extend((!choices.is_empty()).then_some((now, choices)));
                continue;
            }
        }
        if program.step(&mut now, choice.as_ref()) != Ok(true) {
            visits[location] = visits[location].max(Visit::Stopped);
            continue;
        }
        if std::mem::replace(&mut visits[location], Visit::Passed) != Visit::Passed {
            missing.retain(|group| !group.contains(&location));
        }
        pending.push((now, Vec::new()));
    }
    let is_finite = program.state_variables().iter().all(|variable| variable.ty.is_finite());
    let extent = match () {
        () if missing.is_empty() || (is_exact && pending.is_empty()) => Extent::Whole,
        () if is_exact && is_finite => Extent::Enumerable,
        () => Extent::Wide,
    };
    (visits, extent)
}
