//! The stories of circuits: the cycle, the registers by which a secret gets out, and the inputs that make it happen.

mod inputs;
mod path;
pub mod vcd;

use twinproof_checker::circuit::{Replay, Witness};
use twinproof_checker::{Evidence, Finding};
use twinproof_model::circuit::{Claim, Noninterference, Source, SourceKind, shown};
use twinproof_model::wording::{a_few, in_prose};
use twinproof_model::{Property, Type, Value};
use twinproof_source::Sources;

use crate::pairs::quoted;
use crate::story::marks;
use crate::{Place, Section, Story, Table};

/// The runs of a circuit, if this evidence has any.
pub fn replay<'a>(property: &'a Property, evidence: Option<&Evidence>) -> Option<Replay<'a>> {
    let (Property::Circuit(claim), Evidence::Circuit(witness)) = (property, evidence?) else { return None };
    let Witness::Runs(runs) = &**witness else { return None };
    Replay::new(claim, runs).ok()
}

pub fn tell(claim: &Claim, replay: Option<Replay>, finding: &Finding, sources: &Sources) -> Story {
    match (claim, replay) {
        (Claim::Noninterference(claim), None) => holds(claim, sources),
        (Claim::Noninterference(claim), Some(replay)) => leak(claim, &replay, sources),
        (Claim::Formula(formula, _), None) => crate::trace_formula::tell(formula, finding, sources),
        (Claim::Formula(formula, _), Some(replay)) => {
            let (what, mark) = if claim.asks_for_runs() { ("is met", marks::MET) } else { ("fails", marks::FAILS) };
            let these = if formula.prefix.len() == 1 { "this run" } else { "these runs" };
            let summary = format!("With {these}, the condition {what} in cycle {}.", replay.cycle_count() - 1);
            inputs::add(Story::new(summary), &replay, mark, sources)
        }
    }
}

fn holds(claim: &Noninterference, sources: &Sources) -> Story {
    let visible = in_prose(claim.visible.iter().map(|value| quoted(value, sources)));
    let secret = in_prose(claim.secrets.iter().map(|secret| format!("`{}`", secret.name)));
    let design = claim.circuit().module.as_deref().unwrap_or(claim.system.name());
    let when = claim.reset.as_ref().map(|reset| format!(" after a first one with {}", quoted(reset, sources)));
    let assumed = claim.assume.as_ref().map(|assume| format!(", for as long as {} holds", quoted(assume, sources)));
    Story::new(format!(
        "In each cycle of `{design}`{}, an observer of {visible} learns nothing of {secret}{}. All other inputs count as public.",
        when.unwrap_or_default(),
        assumed.unwrap_or_default()
    ))
}

fn leak(claim: &Noninterference, replay: &Replay, sources: &Sources) -> Story {
    let (found, last) = (path::Path::of(claim, replay), replay.cycle_count() - 1);
    let mut table = Table::new(["cycle", "by way of", "first run", "second run", "declared at"]);
    let mut place = None;
    for hop in &found.hops {
        let line = hop.source.span.map(|span| (sources.get(span.file).name.clone(), sources.line(span)));
        let ([first, second], name) =
            (hop.values.clone(), hop.word.clone().unwrap_or_else(|| name(hop.source, sources)));
        let declared = line.as_ref().map(|(file, line)| format!("{file}:{line}"));
        table.row([hop.cycle.to_string(), name, first, second, declared.unwrap_or_default()]);
        place = line.map(|line| (line, hop.source)).or(place);
    }
    for (visible, values) in &found.differing {
        let [first, second] = values.each_ref().map(|value| show(value, visible.ty()));
        let cells = [last.to_string(), quoted(visible, sources).trim_matches('`').into(), first, second];
        // A register can be visible itself.
        let same = table.rows.iter().position(|row| row.cells.starts_with(&cells));
        let declared = same.and_then(|row| table.rows.remove(row).cells.pop());
        table.row(cells.into_iter().chain([declared.unwrap_or_default()]));
    }
    table.mark_last(marks::DIFFERENCE);
    if place.is_none() {
        table.headings.pop();
        table.rows.iter_mut().for_each(|row| _ = row.cells.pop());
    }
    let visible = a_few(found.differing.iter().map(|(visible, _)| quoted(visible, sources)).collect());
    let verb = if found.differing.len() == 1 { "depends" } else { "depend" };
    let summary = format!("{visible} {verb} on `{}` in cycle {last}.", found.secret);
    let places = place.map(|((file, line), source)| {
        let text = format!("`{}` reaches {visible} by way of `{}`.", found.secret, name(source, sources));
        Place { file, line, text, details: Vec::new() }
    });
    let story = Story { places: Vec::from_iter(places), ..Story::new(summary) };
    inputs::add(story.with(Section::Table(table)), replay, marks::DIFFERENCE, sources)
}

/// What has no name in the design is known by its kind and its place.
fn name(source: &Source, sources: &Sources) -> String {
    let kind = match source.kind {
        _ if source.has_name() => return source.name.clone(),
        SourceKind::Unknown => "x",
        SourceKind::Register => "register",
        _ => "input",
    };
    source
        .span
        .map_or_else(|| format!("{kind} {}", source.name), |span| format!("{kind} of line {}", sources.line(span)))
}

/// As designers write it.
fn show(value: &Value, ty: &Type) -> String {
    match (value, ty) {
        (Value::Bool(level), _) => u8::from(*level).to_string(),
        (Value::Int(number), Type::Word { .. }) => shown(number),
        (Value::Array(items), Type::Array(element, _)) => {
            format!("[{}]", items.iter().map(|item| show(item, element)).collect::<Vec<_>>().join(", "))
        }
        _ => ty.show(value),
    }
}
