//! The least and the greatest value that an event can carry inside the secret, and outside it. A value beyond one of
//! them tells on which side the system is, so the classes of values should end there.

use twinproof_ir::Term;
use twinproof_model::Halt;
use twinproof_model::program::Instruction;
use twinproof_symbolic::plant::Plant;

/// Extremes are looked for within so much of 0, and for so many moves.
const FAR: i64 = 1 << 32;
const MOST_MOVES: usize = 6;
const EFFORT: u32 = 50_000;

/// Cuts for one scalar of an event. They are a guess, since they take what is assumed at the start to last.
pub fn cuts(plant: &Plant, event: usize, at: usize) -> Result<Vec<i64>, Halt> {
    let (terms, parameter) = (plant.terms(), plant.parameters[event][at]);
    let (secret, assumed) = (plant.read(&plant.watched.opacity.secret, 0)?[0], assumptions(plant)?);
    let moves = plant.places.iter().flat_map(|place| place.moves.iter().map(move |step| (place.typed, step)));
    let values =
        moves.filter_map(|(typed, step)| Some((typed, step, step.seen.as_ref().filter(|seen| seen.0 == event)?.1[at])));
    let mut cuts = Vec::new();
    for (typed, step, value) in values.take(MOST_MOVES) {
        for (side, upwards) in [(secret, true), (secret, false), (terms.not(secret), true), (terms.not(secret), false)]
        {
            let premise = terms.all([typed, assumed, step.guard, plant.at(step.to, &step.values).apply(side)]);
            let is_past_all = |cut: i64| {
                let is_below = terms.instance(plant.at_most(parameter, cut), &[parameter], &[value]);
                plant.solver.is_unsat(&[premise, if upwards { terms.not(is_below) } else { is_below }], EFFORT)
            };
            let (mut past, mut before) = if upwards { (FAR, -FAR) } else { (-FAR, FAR) };
            if is_past_all(past)? && !is_past_all(before)? {
                while past.abs_diff(before) > 1 {
                    let middle = past.midpoint(before);
                    *if is_past_all(middle)? { &mut past } else { &mut before } = middle;
                }
                cuts.push(past);
            }
        }
    }
    Ok(cuts)
}

fn assumptions(plant: &Plant) -> Result<Term, Halt> {
    let instructions = plant.watched.program.instructions.iter().enumerate();
    let mut all = Vec::new();
    for (location, instruction) in instructions.take_while(|(_, each)| !matches!(each, Instruction::Start { .. })) {
        if let Instruction::Assume { condition, .. } = instruction {
            all.extend(plant.read(condition, location)?);
        }
    }
    Ok(plant.terms().all(all))
}
