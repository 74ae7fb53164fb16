//! Whether an attack on a subsystem is one on the whole system. Its runs are, but the whole has more cover stories.

use twinproof_budget::Budget;
use twinproof_checker::attack::{Attack, Change};
use twinproof_checker::reachability::Witness;
use twinproof_checker::runs::Runs;
use twinproof_checker::{Evidence, Finding, Rejection, Verdict, verify};
use twinproof_model::program::Instruction;
use twinproof_model::{Halt, Property, Run, System, Value};
use twinproof_symbolic::Problem;
use twinproof_traces_smt::{Answer, race};

/// The plain interpreter tries all values of choices that have no more bits in all.
const PLAIN_BITS: f64 = 12.0;
/// So many times the work for finding an attack goes into confirming it, on the plain interpreter and by the prover.
const PLAIN_EFFORT: u64 = 16;
const PROOF_EFFORT: u64 = 16;

pub enum Confirmed {
    Yes(Box<Finding>),
    /// With the values that a cover story chooses, if one was found.
    No(Vec<Value>),
}

/// `finding` is about the subsystem.
pub fn confirm(
    property: &Property,
    subsystem: &Property,
    finding: Finding,
    fuel: u64,
    budget: &Budget,
) -> Result<Confirmed, Halt> {
    let Finding { verdict, evidence: Some(mut evidence), .. } = finding else { return Ok(Confirmed::No(Vec::new())) };
    let asks_for_run = matches!(property, Property::Reachable(_))
        || property.trace_formula().is_some_and(|it| !it.prefix[0].universal);
    if verdict != if asks_for_run { Verdict::Holds } else { Verdict::Violated } {
        return Ok(Confirmed::No(Vec::new()));
    }
    let systems: Vec<System> = subsystem.clone().systems_mut().into_iter().map(|system| system.clone()).collect();
    note_samples(&mut evidence, &systems);
    let accepts =
        |evidence: &Evidence, budget: &Budget| verify(property, evidence, budget).map(|found| found == verdict);
    let confirmed =
        |evidence| Ok(Confirmed::Yes(Finding { verdict, evidence: Some(evidence), notes: Vec::new() }.into()));

    let is_wide = systems.iter().flat_map(System::parts).any(|part| widest_choice(part) > PLAIN_BITS);
    if !(is_wide && matches!(evidence, Evidence::Attack(_))) {
        match accepts(&evidence, &budget.with_fuel(PLAIN_EFFORT * fuel)) {
            Ok(true) => return confirmed(evidence),
            Err(Rejection::Stopped(_)) => budget.check()?,
            _ => return Ok(Confirmed::No(Vec::new())),
        }
    }
    let Evidence::Attack(attack) = &mut evidence else { return Ok(Confirmed::No(Vec::new())) };
    if verify(subsystem, &Evidence::Attack(attack.clone()), &budget.with_fuel(fuel))
        .is_err_and(|it| matches!(it, Rejection::Invalid(_)))
    {
        // The cover story lies past the states that were explored.
        return Ok(Confirmed::No(Vec::new()));
    }
    let Ok((system, word)) = attack.cover_story(property) else { return Ok(Confirmed::No(Vec::new())) };
    let problem = word.exclusion(&system).and_then(|formula| Problem::new(&formula, budget));
    match problem.and_then(|problem| race(&problem, &[], Some(PROOF_EFFORT * fuel), true, budget)) {
        Ok(Answer::Proved(proof)) => attack.exclusion = Some(proof),
        Ok(Answer::Refuted(cover)) => {
            let choices = cover.runs.into_iter().flat_map(|run| run.choices);
            return Ok(Confirmed::No(choices.flat_map(|row| row.values).collect()));
        }
        Err(_) => return Ok(budget.check().map(|()| Confirmed::No(Vec::new()))?),
    }
    confirmed(evidence)
}

/// The most bits that a part chooses between two events, by its text.
fn widest_choice(part: &System) -> f64 {
    let chosen = |instruction: &Instruction| {
        if let Instruction::Havoc { target, .. } = instruction { target.ty.bits() } else { 0.0 }
    };
    let stretches = part.code().into_iter().flat_map(|program| program.instructions.split(Instruction::is_emit));
    stretches.map(|stretch| stretch.iter().map(chosen).sum()).fold(0.0, f64::max)
}

/// Tells each run which values it needs, so that a replay tries no others.
fn note_samples(evidence: &mut Evidence, systems: &[System]) {
    let note = |run: &mut Run, system: &System| run.tried = system.tried();
    let note_attack = |Attack { run, change, closest, .. }: &mut Attack| {
        note(run, &systems[0]);
        closest.iter_mut().for_each(|run| note(run, &systems[systems.len() - 1]));
        if let Some(Change::Insert { admitted_by: Some(run), .. }) = change {
            note(run, &systems[0]);
        }
    };
    match evidence {
        Evidence::Attack(attack) => note_attack(attack),
        Evidence::CompleteAttack(complete) => note_attack(&mut complete.attack),
        Evidence::Reachability(Witness::Run(run)) => note(run, &systems[0]),
        Evidence::Leak(leak) => note(&mut leak.run, &systems[0]),
        // A safety body has failed by the end, and the loop may be one of members that were frozen.
        Evidence::Runs(runs) => *runs = Runs::new(std::mem::take(&mut runs.positions), None),
        _ => {}
    }
}
