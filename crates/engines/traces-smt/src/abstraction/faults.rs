//! Looking for a run that reaches a fault, which is an error in the model and comes before any verdict.

use twinproof_ir::Term;
use twinproof_model::Halt;
use twinproof_smt::Answer;
use twinproof_symbolic::plant::{Place, Plant};

use crate::abstraction::cegis::Unfolding;
use crate::abstraction::{EFFORT, HORN_EFFORT};
use crate::horn::{Solution, solve_horn};

/// How many unobservable cycles in a row, and how many observed events, the runs of each search have.
const SHORT: &[(usize, usize)] = &[(2, 4)];
const LONG: &[(usize, usize)] = &[(2, 32), (0, 1024), (32, 2), (1024, 0)];

/// Fails with the run if it finds one. Otherwise it may have invariants that show that there is none.
pub fn search(plant: &Plant) -> Result<Option<Vec<Term>>, Halt> {
    for (bounds, effort) in [(SHORT, HORN_EFFORT / 16), (LONG, HORN_EFFORT)] {
        if plant.places.iter().any(|place| place.fault != Term::FALSE) {
            bounds.iter().try_for_each(|(rounds, length)| within(plant, *rounds, *length))?;
        }
        if let Some(found) = invariants(plant, |place| place.fault, effort)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// A formula for each place, which shows that no run comes to where `is_bad` holds.
pub fn invariants(plant: &Plant, is_bad: impl Fn(&Place) -> Term, effort: u32) -> Result<Option<Vec<Term>>, Halt> {
    let horn = plant.safety(is_bad);
    let anything = vec![Term::TRUE; horn.predicates.len()];
    if plant.solves(&anything, &horn, EFFORT)? {
        return Ok(Some(anything));
    }
    let Solution::Found(found) = solve_horn(&plant.solver, &horn, effort)? else { return Ok(None) };
    Ok(plant.solves(&found, &horn, EFFORT)?.then_some(found))
}

fn within(plant: &Plant, rounds: usize, length: usize) -> Result<(), Halt> {
    let (mut unfolding, mut failing) = (Unfolding::new(plant, rounds)?, Vec::new());
    for seen in 0..=length {
        let frontier = unfolding.after(seen)?;
        failing.push(unfolding.runs.failing(&frontier));
        if seen > 4 && !seen.is_power_of_two() {
            continue;
        }
        let (runs, batch) = (&unfolding.runs, std::mem::take(&mut failing));
        match plant.solver.solve(&[plant.terms().any(batch.iter().map(|frontier| runs.when(frontier)))], EFFORT)? {
            Answer::Sat(model) if let Some((choices, _)) = batch.iter().find_map(|each| runs.choices(each, &model)) => {
                return plant.watched.replay(&choices, usize::MAX, &plant.solver.budget).map(drop);
            }
            Answer::Unsat => {}
            _ => break,
        }
    }
    Ok(())
}
