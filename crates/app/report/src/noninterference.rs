//! The stories of `noninterference` of a program: two starts that differ only in the secret, and what they come to show.

use twinproof_checker::Evidence;
use twinproof_checker::programs::{Run, Witness};
use twinproof_model::program::Instruction;
use twinproof_model::wording::in_prose;
use twinproof_model::{Noninterference, Value, evaluate};
use twinproof_source::Sources;

use crate::pairs::{beyond_declassified, drawn_later, elements, quoted, secrets, starts};
use crate::story::marks;
use crate::{Section, Story, Table};

pub fn tell(claim: &Noninterference, evidence: Option<&Evidence>, sources: &Sources) -> Story {
    let (secret, has_observe) = (secrets(&claim.pairs), claim.pairs.program().has(Instruction::is_observe));
    let runs = match evidence {
        Some(Evidence::Programs(witness)) if let Witness::Refutation(found) = &**witness => {
            [0, 1].map(|it| &found.runs[it])
        }
        _ => {
            let visible = in_prose(claim.visible.iter().map(|value| quoted(value, sources)));
            let when = if has_observe { "At each observation and at the end" } else { "At the end" };
            let (name, beyond) = (claim.pairs.system.name(), beyond_declassified(&claim.pairs, sources));
            let events = if claim.pairs.program().has(Instruction::is_emit) { " Nor are its events." } else { "" };
            return Story::new(format!(
                "{when} of `{name}`, an observer of {visible} learns nothing of {secret}{beyond}. Whether a run gets there, and when, is not covered.{events}"
            ));
        }
    };
    let mut table = starts(&claim.pairs, runs.map(|run| &run.states[0][..]));
    let (when, states) = moment(claim, runs);
    let mut differing = Vec::new();
    for visible in &claim.visible {
        if let [Ok(one), Ok(other)] = states.map(|state| evaluate(visible, state))
            && one != other
        {
            let name = differing.push_mut(quoted(visible, sources)).trim_matches('`');
            add_differences(&mut table, elements(name, [&one, &other], visible.ty()), &when);
        }
    }
    table.mark_last(marks::DIFFERENCE);
    let verb = if differing.len() == 1 { "depends" } else { "depend" };
    let mut story =
        Story::new(format!("{} {verb} on {secret} {when}.", in_prose(differing))).with(Section::Table(table));
    story.sections.extend(drawn_later(&claim.pairs, runs.map(|run| &run.states[0][..])));
    story
}

fn add_differences(table: &mut Table, rows: Vec<[String; 3]>, when: &str) {
    for [name, one, other] in rows {
        table.row([format!("{name} {when}"), one, other]);
    }
}

/// When the runs differ, and their states then. A run that has ended stays in its last observation.
fn moment<'a>(claim: &Noninterference, runs: [&'a Run; 2]) -> (String, [&'a [Value]; 2]) {
    let observations = runs.map(|run| run.states.iter().filter(|state| claim.is_at_observe(state)).collect::<Vec<_>>());
    let last = runs.map(|run| &run.states[run.states.len() - 1][..]);
    if last.iter().all(|state| claim.is_at_end(state)) {
        return ("at the end".into(), last);
    }
    let shown = [0, 1].map(|run| observations[run].last().map_or(last[run], |state| &state[..]));
    (format!("at observation {}", observations[0].len().max(observations[1].len())), shown)
}
