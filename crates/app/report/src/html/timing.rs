//! The two runs of a leak in `constant_time`, line by line up to where they part.

use maud::Markup;
use twinproof_budget::Budget;
use twinproof_checker::programs::Run;
use twinproof_model::program::{Configuration, Instruction, Origin};
use twinproof_model::{ConstantTime, Program, SystemKind, Value, VarId};
use twinproof_source::{Sources, Span};

use super::panel::{Frames, Panel};
use super::{sections, source};
use crate::Table;
use crate::constant_time::Leak;
use crate::runs::assignments;
use crate::story::marks;

/// A longer run has no stepper.
const MOST_INSTRUCTIONS: u64 = 1 << 17;

/// The named variables of the program that runs both copies, each with its twin.
fn twins(program: &Program) -> Vec<[VarId; 2]> {
    let named = program.variables.iter().enumerate().filter(|(_, it)| it.is_shown());
    let (seconds, firsts): (Vec<_>, Vec<_>) = named.partition(|(_, it)| it.origin == Origin::SecondCopy);
    firsts.into_iter().zip(seconds).map(|((first, _), (second, _))| [first, second]).collect()
}

pub fn stepper(claim: &ConstantTime, leak: &Leak, sources: &Sources, budget: &Budget) -> Option<Markup> {
    let SystemKind::Program(both) = claim.formula.prefix[0].system.kind() else { return None };
    let lines: Vec<_> = both.spans.iter().map(|span| (span.file, sources.line(*span))).collect();
    // Each line that is run after the start, with the values as it begins.
    let (mut stops, mut previous, mut observed) = (Vec::<(Span, Vec<Value>)>::new(), 0, 0);
    let visit = |now: &Configuration| {
        let (span, at) = (both.spans[now.location], std::mem::replace(&mut previous, now.location));
        let is_test = span == leak.site.span && matches!(both.instructions[now.location], Instruction::Branch { .. });
        let is_new = now.location <= at || lines[at] != lines[now.location] || stops.is_empty();
        if observed == 1 && (is_new || is_test) {
            stops.push((span, now.values.clone()));
        }
        observed += usize::from(matches!(both.instructions[now.location], Instruction::Observe { .. }));
    };
    Run::follow(both, &leak.run.choices, leak.run.states.len(), &budget.rationed(MOST_INSTRUCTIONS), visit).ok()??;
    // What follows the test only reports it.
    stops.truncate(1 + stops.iter().rposition(|(span, _)| *span == leak.site.span)?);

    let (twins, mut table, mut rows) = (twins(both), Table::new(["line", "one run", "another run"]), Vec::new());
    for pair in stops.windows(2) {
        let [one, other] = [0, 1].map(|copy| {
            assignments(twins.iter().flat_map(|ids| {
                let (variable, id) = (&both.variables[ids[0]], ids[copy]);
                variable.ty.changes(&variable.name, Some(&pair[0].1[id]), &pair[1].1[id])
            }))
        });
        if !one.is_empty() || !other.is_empty() {
            let other = if one == other { "the same".into() } else { other };
            table.row([sources.line(pair[0].0).to_string(), one, other]);
            rows.push((pair[0].0, &pair[1].1));
        }
    }
    let [what, one, other] = &leak.row;
    table.row([sources.line(leak.site.span).to_string(), format!("{what} is {one}"), format!("{what} is {other}")]);
    table.mark_last(marks::DIFFERENCE);
    rows.push((leak.site.span, &stops.last()?.1));

    let frames = Frames::of(&table);
    let figure =
        source::figure(claim.pairs.program(), frames.rows().map(|(frame, _)| (frame, vec![rows[frame].0])), sources)?;
    let caption = |frame: usize| {
        let differing = twins.iter().filter(|[one, other]| rows[frame].1[*one] != rows[frame].1[*other]);
        let names: Vec<&str> = differing.map(|[id, _]| both.variables[*id].name.as_str()).collect();
        (frame, format!("the runs differ in: {}", names.join(", ")))
    };
    let captions = frames.rows().map(|(frame, _)| caption(frame)).collect();
    Some(sections::stepper(
        &frames,
        &[Panel { title: format!("both runs in {}", claim.pairs.system.name()), figure, legend: "", captions }],
    ))
}
