//! The complete engine on growing subsystems: more values for each choice, more states, and more members that move.

use std::collections::BTreeSet;

use twinproof_budget::Budget;
use twinproof_checker::Finding;
use twinproof_model::subsystem::sharing_groups;
use twinproof_model::{Expr, Halt, Numbered, Property, System};

use crate::confirm::{Confirmed, confirm};
use crate::values::{Values, samplers, with_parts};
use crate::{Engine, conditions, coverage, distinct_parts, nothing_found};

const ROUNDS: usize = 6;
/// The work for one subsystem in the first round. Each round has four times more.
const FIRST_FUEL: u64 = 1 << 16;
/// Each program is explored to so many states, in turn, until the work does not suffice.
const STATES: [usize; 5] = [1 << 4, 1 << 8, 1 << 11, 1 << 14, 1 << 17];

pub fn search(property: &Property, engine: &Engine, budget: &Budget) -> Result<Finding, Halt> {
    let parts = distinct_parts(property);
    let samplers = samplers(&parts, property, budget)?;
    let groups =
        if parts.len() > 2 { sharing_groups(&Vec::from_iter(&parts)) } else { vec![Vec::from_iter(0..parts.len())] };
    let named = named_parts(property, &parts);
    let mut balls: Numbered<BTreeSet<usize>> = (0..parts.len()).map(|centre| &named | &[centre].into()).collect();
    let mut values = Values::new(property);
    for round in 0..ROUNDS {
        let fuel = FIRST_FUEL << (2 * round);
        values.round = round;
        for program in parts.iter().filter_map(System::code).filter(|_| round == 1 || round == 3) {
            _ = coverage::branch_values(program, &mut values.learnt, &budget.with_fuel(4 * fuel));
        }
        let grown = |ball: &BTreeSet<usize>| {
            let touching = groups.iter().filter(|group| group.iter().any(|part| ball.contains(part)));
            touching.flatten().chain(ball).copied().collect()
        };
        let next: Numbered<BTreeSet<usize>> = balls.iter().map(grown).collect();
        let small = balls.iter().filter(|_| round < 2 && parts.len() > 2);
        for ball in next.iter().chain(small).collect::<Numbered<_>>() {
            let has_program = ball.iter().any(|part| samplers[*part].is_some());
            if ball.len() == parts.len() && !has_program {
                continue;
            }
            for &states in &STATES[..if has_program { STATES.len().min(round + 2) } else { 1 }] {
                tracing::debug!(round, members = ball.len(), states, "subsystem");
                let subsystem = with_parts(property, &parts, |part| match (&samplers[part], ball.contains(&part)) {
                    (Some(sampler), moves) => {
                        sampler.sample(&parts[part], &values, Some(if moves { states } else { 0 }))
                    }
                    (None, moves) => (!moves).then(|| parts[part].frozen()).flatten(),
                });
                match engine(&subsystem, &budget.with_fuel(fuel)) {
                    Ok(finding) => match confirm(property, &subsystem, finding, fuel, budget)? {
                        Confirmed::Yes(finding) => return Ok(*finding),
                        Confirmed::No(cover) => values.learnt.extend(cover),
                    },
                    // A run of a subsystem is one of the system.
                    Err(fault @ Halt::Failed(_)) => return Err(fault),
                    Err(_) => break,
                }
            }
            budget.check()?;
        }
        balls = next;
    }
    Err(nothing_found())
}

/// The parts whose state the property reads, if those are few.
fn named_parts(property: &Property, parts: &[System]) -> BTreeSet<usize> {
    let mut copy = property.clone();
    let row: Vec<&System> = copy.systems_mut().into_iter().flat_map(|system| System::parts(system)).collect();
    let read = conditions(property).iter().flat_map(Expr::parts);
    let named: BTreeSet<usize> = read.filter_map(|part| parts.iter().position(|other| other.is(row[part]))).collect();
    if 2 * named.len() <= parts.len() { named } else { BTreeSet::new() }
}
