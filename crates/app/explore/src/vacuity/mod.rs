//! Finds the parts of a model that no run uses, and the premises that none meets, since a proof says nothing about those.
//!
//! A few runs clear most parts, and only what they miss is searched or proved. All of it has a small, fixed amount of
//! work, so a note is true and repeats, and silence promises nothing. The engine for networks sees which steps happen
//! as it searches, and writes its own notes.

mod events;
mod premises;
mod program;
pub mod unseen;
mod workflow;

use twinproof_budget::Budget;
use twinproof_model::compiled::DISPATCH;
use twinproof_model::program::Instruction;
use twinproof_model::wording::never_happen;
use twinproof_model::{Property, Reachability, System, SystemKind, Target};
use twinproof_source::{Diagnostic, Sources};

use crate::vacuity::program::Reading;

/// Whole sentences, for a property that holds on all runs.
pub fn notes(property: &Property, sources: &Sources, budget: &Budget) -> Vec<String> {
    let (systems, reading): (Vec<&System>, _) = match property.searched() {
        Property::Workflow(claim) => return workflow::notes(&claim.workflow, budget),
        Property::ConstantTime(_) | Property::Noninterference(_) => {
            (property.pairs().map(|pairs| &pairs.system).into_iter().collect(), Reading::Statements)
        }
        Property::Compiled(_) | Property::Protocol(_) => return Vec::new(),
        Property::Network(_) | Property::Circuit(_) => return premises::notes(property, sources, budget),
        Property::Policy(policy) | Property::Termination(policy) => (vec![&policy.system], Reading::Events),
        Property::Opacity(opacity) => (vec![&opacity.system], Reading::Events),
        Property::Mu(formula) => (formula.actors.iter().map(|copy| &copy.system).collect(), Reading::Events),
        Property::Included([left, _]) => (vec![left], Reading::Statements),
        Property::Traces(formula) => (formula.prefix.iter().map(|run| &run.system).collect(), Reading::Observations),
        Property::Reachable(claim) => match &**claim {
            Reachability::Target(system, Target::Condition(_)) => (vec![system], Reading::Events),
            Reachability::Target(system, Target::Event(_)) => (vec![system], Reading::Statements),
            Reachability::Breach(_) => return Vec::new(),
        },
    };
    let systems = distinct(systems.into_iter().map(System::original).map(unwrapped));
    let asks_for_processor = |part: &System| part.program().is_some_and(|program| program.asks_for_processor);
    let dispatch = systems.iter().flat_map(|it| it.leaves()).any(asks_for_processor).then(|| DISPATCH.to_owned());
    let notes: Vec<_> = systems.into_iter().flat_map(|system| of_system(system, reading, sources, budget)).collect();
    [Vec::from_iter(dispatch), notes, premises::notes(property, sources, budget)].concat()
}

/// The error for a proof about the events of a program that cannot even start.
pub fn without_start(property: &Property, budget: &Budget) -> Option<Diagnostic> {
    let systems = match property {
        Property::Policy(policy) | Property::Termination(policy) => vec![&policy.system],
        Property::Opacity(opacity) => vec![&opacity.system],
        Property::Mu(formula) => formula.actors.iter().map(|copy| &copy.system).collect(),
        Property::Included([left, _]) => vec![left],
        _ => return None,
    };
    distinct(systems.into_iter().flat_map(System::leaves).take(program::MOST_MEMBERS)).into_iter().find_map(|leaf| {
        let program = leaf.program()?;
        let last = program.locations_of(Instruction::may_cut).take_while(|at| *at < program.start()).last()?;
        (program::unused(program, &[&[last]], budget) == [true]).then(|| {
            let message = format!("`{}` has no initial state, so this could not fail", leaf.name());
            Diagnostic::new(program.spans[last], message).help("no first values meet all that is assumed of them")
        })
    })
}

fn distinct<'a>(systems: impl IntoIterator<Item = &'a System>) -> Vec<&'a System> {
    let mut found: Vec<&System> = Vec::new();
    systems.into_iter().for_each(|system| found.extend((!found.iter().any(|it| it.is(system))).then_some(system)));
    found
}

/// The system without the operators that change none of its runs.
fn unwrapped(system: &System) -> &System {
    match system.kind() {
        SystemKind::Hide(inner, _) | SystemKind::Watch([inner, _]) | SystemKind::Determinize(inner) => unwrapped(inner),
        _ => system,
    }
}

fn of_system(system: &System, reading: Reading, sources: &Sources, budget: &Budget) -> Vec<String> {
    if let Some(circuit) = system.machine().and_then(|(_, machine)| machine.circuit.as_ref()) {
        return circuit.remarks.clone();
    } else if let Some(program) = system.code() {
        return program::notes(system, program, reading, sources, budget);
    }
    // What a member cannot do alone, it cannot do beside others.
    let programs = system.parts().into_iter().filter(|part| part.code().is_some());
    let members = distinct(programs.take(program::MOST_MEMBERS)).into_iter();
    let mut notes: Vec<_> =
        members.flat_map(|member| of_system(member, Reading::Statements, sources, budget)).collect();
    let unused = (reading == Reading::Events).then(|| events::unused(system, budget)).flatten();
    notes.extend(events_note(system.name(), unused.unwrap_or_default()));
    notes
}

fn events_note(system: &str, events: Vec<String>) -> Option<String> {
    let kind = if events.len() == 1 { "the event" } else { "the events" };
    let mut names: Vec<String> = events.iter().map(|event| format!("`{event}`")).collect();
    names.first_mut().into_iter().for_each(|first| *first = format!("{kind} {first}"));
    never_happen(&format!("In `{system}`"), names)
}
