//! Writes the stages of a proof in the terms that the checker reads.

use twinproof_budget::Budget;
use twinproof_checker::inclusion::{Certificate, Claim, Classes, guarded_name};
use twinproof_explicit::Quotient;
use twinproof_model::Halt;

use crate::reading::Reading;
use crate::solve::Proof;

pub fn write(proof: Proof, reading: &mut Reading, budget: &Budget) -> Result<Certificate, Halt> {
    let Proof { unfolded, guarded, guard_sets, mut decision } = proof;
    let (mut states, mut positions) = (Vec::new(), Vec::new());
    for space in reading.spaces.iter_mut() {
        let graph = space.explore()?;
        let (mut listed, mut position) = (Vec::new(), vec![0; graph.state_count()]);
        for state in graph.reachable(&graph.initial).ones() {
            budget.check()?;
            position[state] = listed.len() as u64;
            listed.push(space.state(state as u32));
        }
        states.push(listed);
        positions.push(position);
    }
    let phases = &reading.question.phases;
    let reading_name = |state: &u32| {
        let (state, phase) = reading.split(*state);
        positions[phases[phase as usize].system][state as usize] * phases.len() as u64 + u64::from(phase)
    };
    let count = unfolded.quotient.graph.state_count() as u64;
    let guarded_name = |&(state, beside): &(u32, Option<u32>)| guarded_name(count, state, beside);
    let reversal = decision.reversal.as_ref();
    let last = reversal.map(|stage| &stage.quotient).or(guarded.as_ref().map(|stage| &stage.quotient));
    let (claims, sets) = decision.search.claims(&mut &last.unwrap_or(&unfolded.quotient).graph, budget)?;
    Ok(Certificate {
        summarized: Vec::new(),
        states,
        unfolded: classes(&unfolded.names, reading_name, &unfolded.quotient),
        guarded: guarded.as_ref().map(|stage| classes(&stage.names, guarded_name, &stage.quotient)),
        guard_sets,
        reversed: reversal.map(|stage| classes(&stage.origins, |origin| *origin, &stage.quotient)),
        sets,
        claims: claims.into_iter().map(|claim| Claim(claim.state, claim.set, claim.spent, claim.covers)).collect(),
    })
}

fn classes<State>(states: &[State], name: impl Fn(&State) -> u64, quotient: &Quotient) -> Classes {
    let mut ranked = vec![Vec::new(); quotient.graph.state_count()];
    for (number, (state, class)) in states.iter().zip(&quotient.classes).enumerate() {
        ranked[*class as usize].push((quotient.silent_rank.get(number).copied(), name(state)));
    }
    let in_order = |mut members: Vec<(Option<u32>, u64)>| {
        members.sort_by_key(|(rank, _)| *rank);
        members.into_iter().map(|(_, name)| name).collect()
    };
    ranked.into_iter().map(in_order).collect()
}
