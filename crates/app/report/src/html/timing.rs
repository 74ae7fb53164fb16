//! The two runs of a leak in `constant_time`, line by line up to where they part.

use maud::Markup;
use twinproof_budget::Budget;
use twinproof_explore::explain::runs::lines;
use twinproof_model::program::Origin;
use twinproof_model::{ConstantTime, Program, VarId};
use twinproof_source::Sources;

use super::panel::{Frames, Panel};
use super::{sections, source};
use crate::Table;
use crate::constant_time::Leak;
use crate::runs::assignments;
use crate::story::marks;

/// The named variables of the program that runs both copies, each with its twin.
fn twins(program: &Program) -> Vec<[VarId; 2]> {
    let named = program.variables.iter().enumerate().filter(|(_, it)| it.is_shown());
    let (seconds, firsts): (Vec<_>, Vec<_>) = named.partition(|(_, it)| it.origin == Origin::SecondCopy);
    firsts.into_iter().zip(seconds).map(|((first, _), (second, _))| [first, second]).collect()
}

pub fn stepper(claim: &ConstantTime, leak: &Leak, sources: &Sources, budget: &Budget) -> Option<Markup> {
    let both = claim.formula.prefix[0].system.program()?;
    let stops = lines(both, leak.run, leak.site.span, sources, budget)?;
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
