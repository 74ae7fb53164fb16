//! The `assume`s, `observe`s and events of a program that no run gets past.

use std::collections::BTreeMap;

use crate::simulation::{Extent, Visit, survey};
use twinproof_budget::Budget;
use twinproof_explicit::Space;
use twinproof_model::program::{EventType, Instruction, Location};
use twinproof_model::{Expr, Program, Quantifier, System, SystemKind, TraceFormula};
use twinproof_source::{Sources, Span};
use twinproof_symbolic::Problem;
use twinproof_traces_smt::{Answer, race};

/// How many programs of one composition are looked at.
pub const MOST_MEMBERS: usize = 16;
/// About how many transitions an explicit search takes.
const EXPLICIT_EFFORT: u64 = 1 << 18;
/// How many sites the prover is asked about, and its work for each.
const MOST_PROOFS: usize = 4;
const PROOF_EFFORT: u64 = 200_000;

/// What a property sees of a program, beside its `assume`s.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Statements,
    Events,
    Observations,
}

/// Something that the user wrote once. A procedure or an event can have several instructions.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Site<'a> {
    Assume(Span),
    Observe(Span),
    Event(&'a str),
}

fn sites<'a>(system: &System, program: &'a Program, reading: Reading) -> Vec<(Site<'a>, Vec<Location>)> {
    let declared = program.events.iter().filter(|_| reading == Reading::Events);
    let mut sites: BTreeMap<Site, Vec<Location>> =
        declared.map(|event| (Site::Event(&event.name), Vec::new())).collect();
    for (location, (instruction, span)) in program.instructions.iter().zip(&program.spans).enumerate() {
        let site = match (instruction, reading) {
            (Instruction::Assume { .. }, _) if !system.is_network() => Site::Assume(*span),
            (Instruction::Observe { .. }, Reading::Observations) => Site::Observe(*span),
            (Instruction::Emit { event: Some(it), .. }, Reading::Events) => Site::Event(&program.events[*it].name),
            _ => continue,
        };
        sites.entry(site).or_default().push(location);
    }
    sites.into_iter().filter(|_| system.machine().is_none()).collect()
}

/// `program` is the [`System::code`] of `system`.
pub fn notes(system: &System, program: &Program, reading: Reading, sources: &Sources, budget: &Budget) -> Vec<String> {
    let name = system.name();
    let mut sites = sites(system, program, reading);
    let wanted: Vec<&[Location]> = sites.iter().map(|(_, locations)| &locations[..]).collect();
    let (visits, extent) = survey(program, &wanted, budget);
    // An `assume` that no run comes to is not to blame.
    sites.retain(|(site, locations)| match locations.iter().map(|location| visits[*location]).max() {
        Some(Visit::Passed) => false,
        visit => visit == Some(Visit::Stopped) || !matches!(site, Site::Assume(_)),
    });
    let suspects: Vec<&[Location]> = sites.iter().map(|(_, locations)| &locations[..]).collect();
    let is_unused = confirmed(program, system.is_network(), &suspects, extent, budget);
    let start = program.instructions.iter().position(|it| matches!(it, Instruction::Start { .. }));
    let has_started = start.is_some_and(|start| visits[start] == Visit::Passed);
    let place = |span: Span| format!("{}:{}", sources.get(span.file).name, sources.line(span));
    let (mut notes, mut events) = (Vec::new(), Vec::new());
    for ((site, _), _) in sites.into_iter().zip(is_unused).filter(|(_, is_unused)| *is_unused) {
        match site {
            Site::Assume(span) => notes.push(format!("In `{name}`, no run gets past the `assume` at {}.", place(span))),
            // The `assume` before the start says it all.
            _ if !has_started && !notes.is_empty() => {}
            Site::Observe(span) => notes.push(format!("In `{name}`, no run gets to the `observe` at {}.", place(span))),
            Site::Event(event) => events.push(event.to_owned()),
        }
    }
    notes.dedup();
    notes.extend(crate::vacuity::events_note(name, events));
    notes
}

/// For each site, whether it is shown that no run of a program with statements passes it.
pub fn unused(program: &Program, sites: &[&[Location]], budget: &Budget) -> Vec<bool> {
    let (visits, extent) = survey(program, sites, budget);
    let is_suspect = |site: &&[Location]| site.iter().all(|location| visits[*location] != Visit::Passed);
    let suspects: Vec<_> = sites.iter().copied().filter(is_suspect).collect();
    let mut answers = confirmed(program, false, &suspects, extent, budget).into_iter();
    sites.iter().map(|site| is_suspect(site) && answers.next() == Some(true)).collect()
}

/// The same for the first few of the sites that a survey has missed.
fn confirmed(
    program: &Program,
    is_network: bool,
    suspects: &[&[Location]],
    extent: Extent,
    budget: &Budget,
) -> Vec<bool> {
    match extent {
        _ if suspects.is_empty() => Vec::new(),
        Extent::Whole => vec![true; suspects.len()],
        Extent::Enumerable => by_explicit_search(program, is_network, suspects, budget).unwrap_or_default(),
        Extent::Wide => {
            // Once a site resists, the runs that were tried are a poor guide, and no more work goes into the rest.
            suspects.iter().take(MOST_PROOFS).map_while(|it| by_proof(program, it, budget).then_some(true)).collect()
        }
    }
}

/// The program with `signal(n, next)` after each instruction of the n-th site. Its events are silent, and it observes
/// nothing of its own.
fn instrumented(
    program: &Program,
    sites: &[&[Location]],
    events: Vec<EventType>,
    signal: impl Fn(usize, Location) -> Instruction,
) -> System {
    let (mut code, mut moved) = (Vec::new(), Vec::new());
    for (location, (instruction, span)) in program.instructions.iter().zip(&program.spans).enumerate() {
        moved.push(code.len());
        let mut own = match *instruction {
            Instruction::Emit { next, .. } | Instruction::Observe { next } => {
                Instruction::Emit { event: None, values: Vec::new(), next }
            }
            _ => instruction.clone(),
        };
        let site = sites.iter().position(|locations| locations.contains(&location));
        let signal = site.map(|site| signal(site, std::mem::replace(own.successors_mut()[0], location)));
        code.push((own, *span, site.is_some()));
        code.extend(signal.map(|signal| (signal, *span, false)));
    }
    let code = code.into_iter().map(|(mut instruction, span, is_signalled)| {
        instruction.successors_mut().into_iter().for_each(|next| *next = moved[*next] + usize::from(is_signalled));
        (instruction, span)
    });
    System::new("", SystemKind::Program(Program::new(program.variables.clone(), events, code.collect()).into()))
}

/// For each site, whether no run passes it.
fn by_explicit_search(
    program: &Program,
    is_network: bool,
    sites: &[&[Location]],
    budget: &Budget,
) -> Option<Vec<bool>> {
    // No event can come before the start. The last `assume` there is passed only if there is an initial state.
    let start = program.instructions.iter().position(|it| matches!(it, Instruction::Start { .. }))?;
    let is_early = |site: &[Location]| !is_network && site.iter().any(|location| *location < start);
    let late: Vec<&[Location]> = sites.iter().map(|site| if is_early(site) { &[] } else { *site }).collect();
    let events = (0..sites.len()).map(|site| EventType { name: site.to_string(), parameters: Vec::new() }).collect();
    let signal = |site, next| Instruction::Emit { event: Some(site), values: Vec::new(), next };
    let mut space =
        Space::new(&instrumented(program, &late, events, signal), &budget.with_fuel(EXPLICIT_EFFORT)).ok()?;
    let graph = space.explore().ok()?;
    let is_unused = |(number, site): (usize, &&[Location])| match space.events().find(&number.to_string()) {
        Some(label) if !is_early(site) => graph.transitions().all(|(_, edge)| edge.label != label),
        _ => graph.initial.is_empty() && site.iter().all(|location| location + 1 == start),
    };
    Some(sites.iter().enumerate().map(is_unused).collect())
}

/// Whether the prover shows that no run passes a site.
fn by_proof(program: &Program, site: &[Location], budget: &Budget) -> bool {
    let (system, span) =
        (instrumented(program, &[site], Vec::new(), |_, next| Instruction::Observe { next }), Span::default());
    let formula = TraceFormula::always(vec![Quantifier::new(true, "", system, 0, span)], Expr::truth(false, span));
    site.is_empty() || is_proved(&formula, budget)
}

/// Whether the prover shows a formula with little work.
pub fn is_proved(formula: &TraceFormula, budget: &Budget) -> bool {
    let answer = Problem::new(formula, budget).and_then(|it| race(&it, &[], Some(PROOF_EFFORT), true, budget));
    matches!(answer, Ok(Answer::Proved(_)))
}
