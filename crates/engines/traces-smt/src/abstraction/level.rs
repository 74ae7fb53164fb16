//! The level of certification: an abstraction whose attacker never learns the secret.

use std::rc::Rc;

use twinproof_checker::abstraction::Level;
use twinproof_model::{Domain, Halt};
use twinproof_symbolic::plant::{Abstraction, Attacker, Observer, Plant, Scale};

use crate::abstraction::choose::{self, Refinement};

/// How many questions to the solver, and cells in its states, a monitor may take.
const QUESTIONS: u64 = 4000;
const CELLS: usize = 1 << 17;

/// For the attacker that the check names, or else for the first of the two usual ones of which it can be shown.
pub fn find(plant: &Rc<Plant>) -> Result<Option<Level>, Halt> {
    let named = plant.watched.opacity.attacker.domain;
    for domain in
        [Domain::Predicates, Domain::Intervals].into_iter().filter(|own| named.is_none_or(|named| named == *own))
    {
        let abstraction = choose::abstraction(plant, domain, &Refinement::default())?;
        let observer = Observer::new(Attacker::new(plant.clone(), abstraction.clone(), QUESTIONS));
        match observer.and_then(|mut observer| observer.is_blind(CELLS)) {
            Ok(true) => {
                let (predicates, description) =
                    (plant.terms().text(&abstraction.predicates), describe(&abstraction, plant));
                return Ok(Some(Level { domain, predicates, scales: abstraction.scales, description }));
            }
            Ok(false) | Err(Halt::Unsupported(_)) => {}
            Err(halt) => return Err(halt),
        }
    }
    Ok(None)
}

fn describe(abstraction: &Abstraction, plant: &Plant) -> Vec<String> {
    let (shown, rest): (Vec<_>, Vec<_>) =
        abstraction.predicates.iter().partition(|each| plant.notation().can_show(**each));
    // The tests of one variable share a line.
    let about = |predicate: &&_| plant.terms().variables(&[**predicate]);
    let groups = shown.chunk_by(|a, b| abstraction.domain == Domain::Intervals && about(a) == about(b));
    let mut lines: Vec<String> = groups
        .map(|group| group.iter().map(|each| plant.notation().show(**each)).collect::<Vec<_>>().join(", "))
        .collect();
    lines.extend((!rest.is_empty()).then(|| format!("and {} that are long or speak of the past", rest.len())));
    let events = plant.watched.source.events.iter().zip(&plant.watched.sights).enumerate();
    for (number, (event, _)) in events.filter(|(_, (_, sight))| sight.sees_some()) {
        for (scalar, Scale { cuts, modulus }) in plant.parameters[number].iter().zip(&abstraction.scales[number]) {
            let cuts: Vec<String> = cuts.iter().map(i64::to_string).collect();
            let intervals = (!cuts.is_empty()).then(|| format!("whether it exceeds {}", cuts.join(", ")));
            let tests: Vec<String> =
                intervals.into_iter().chain((*modulus > 1).then(|| format!("its remainder by {modulus}"))).collect();
            let which = plant.names[scalar].0.replacen('v', "value ", 1);
            let tests = if tests.is_empty() { "nothing".into() } else { tests.join(" and ") };
            lines.push(format!("of the {} of `{}`: {tests}", which.trim_end(), event.name));
        }
    }
    lines
}
