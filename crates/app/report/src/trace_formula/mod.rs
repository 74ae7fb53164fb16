//! The stories of trace formulas: runs side by side with only what changes, and the conditions that decide.

mod comparison;
mod conditions;

pub use comparison::Comparison;
use twinproof_checker::runs::{Runs, Search};
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_explore::explain::Moment;
use twinproof_model::wording::{a_few, in_prose};
use twinproof_model::{Quantifier, TraceFormula};
use twinproof_source::Sources;

use crate::runs::{changes, has_own_numbers};
use crate::story::marks;
use crate::{Condition, Section, Story, Table, blame};

/// "`a` and `b`".
fn names(runs: &[Quantifier]) -> String {
    in_prose(runs.iter().map(|run| format!("`{}`", run.name)))
}

/// What is true of these runs: "for every run `a` of `P`, there is a run ... such that the condition holds".
fn claim(runs: &[Quantifier], holds: bool) -> String {
    let blocks = runs.chunk_by(|a, b| a.universal == b.universal).map(|block| {
        let alike = block.chunk_by(|a, b| a.system.name() == b.system.name());
        let named = alike.map(|runs| format!("{} of `{}`", names(runs), runs[0].system.name()));
        let named = named.collect::<Vec<_>>().join(" and ");
        match (block[0].universal == holds, block.len()) {
            (true, 1) => format!("for every run {named}, "),
            (true, _) => format!("for all runs {named}, "),
            (false, 1) => format!("there is a run {named} such that "),
            (false, _) => format!("there are runs {named} such that "),
        }
    });
    format!("{}the condition {}", blocks.collect::<String>(), if holds { "holds" } else { "fails" })
}

fn sentence(mut clause: String) -> String {
    clause[..1].make_ascii_uppercase();
    clause + "."
}

pub fn tell(formula: &TraceFormula, finding: &Finding, sources: &Sources) -> Story {
    let holds = finding.verdict == Verdict::Holds;
    let Some(found) = finding.evidence.as_ref().and_then(|evidence| Comparison::of(formula, evidence)) else {
        return Story::new(sentence(claim(&formula.prefix, holds)));
    };
    let ((given, others), last) = (formula.prefix.split_at(found.given), found.positions.len());
    let these = match given {
        [] => String::new(),
        [_] => format!("with this run {}, ", names(given)),
        _ => format!("with these runs {}, ", names(given)),
    };
    let when = |word: &str| if found.is_settled { format!(" {word} observation {last}") } else { String::new() };
    let (what, mark) = match (others, holds) {
        ([], true) => (format!("the condition is met{}", when("at")), marks::MET),
        ([], false) => (format!("the condition fails{}", when("at")), marks::FAILS),
        ([first, rest @ ..], _) if rest.iter().any(|run| run.universal != first.universal) => {
            (claim(others, holds), marks::NO_MATCH)
        }
        (_, true) => (format!("the condition is met{}, for every choice of {}", when("by"), names(others)), marks::MET),
        ([_], false) => (format!("no run {} meets the condition{}", names(others), when("up to")), marks::NO_MATCH),
        (_, false) => (format!("no runs {} meet the condition{}", names(others), when("up to")), marks::NO_MATCH),
    };
    let mut story = Story::new(sentence(these + &what));
    story.sections.extend((!found.shown().is_empty()).then(|| Section::Table(side_by_side(&found, mark))));
    story.sections.extend(if others.is_empty() { reasons(&found, sources) } else { obstacle(&found, sources) });
    if !holds && !given.is_empty() && others.iter().any(|run| !run.universal && run.ended.is_some()) {
        let verb = if given.len() == 1 { "goes" } else { "all go" };
        let rule = format!("To match, {} may not end while {} {verb} on.", names(others), names(given));
        story.sections.push(Section::Paragraph(rule));
    }
    story.sections.extend(finding.evidence.iter().filter_map(caveat).map(|text| Section::Paragraph(text.into())));
    story
}

fn side_by_side(found: &Comparison, mark: &str) -> Table {
    let headings = found.shown().iter().enumerate().map(|(number, run)| {
        format!("{}{} in {}", if number < found.given { "" } else { "closest " }, run.name, run.system.name())
    });
    let mut table = Table::new([String::new()].into_iter().chain(headings));
    for (position, states) in found.positions.iter().enumerate() {
        let cells = found.shown().iter().zip(states).enumerate().map(|(number, (run, state))| {
            let before = position.checked_sub(1).map(|last| &found.positions[last][number]);
            changes(&run.system, before, state, has_own_numbers(&run.system))
        });
        table.row([(position + 1).to_string()].into_iter().chain(cells));
    }
    match found.loops_to {
        Some(first) => table.rows[first].mark = Some(marks::REPEATS.into()),
        None => table.mark_last(mark),
    }
    table
}

/// Where all runs are given: the values of the conditions that decide the body.
fn reasons(found: &Comparison, sources: &Sources) -> Vec<Section> {
    let (formula, count) = (&found.refuted, found.positions.len());
    let moments: Vec<Moment> = found.positions.iter().map(|states| Moment::new(formula, states)).collect();
    let row = |moment: &Moment| formula.atoms.iter().map(|atom| moment.truth(atom)).collect();
    let Some(rows) = moments.iter().map(row).collect::<Option<Vec<Vec<bool>>>>() else { return Vec::new() };
    let mut reasons: Vec<(Condition, Vec<usize>)> = Vec::new();
    for (position, atom) in blame::atoms(&formula.ltl, formula.body, &rows, found.loops_to) {
        for (part, truth) in blame::reasons(&formula.atoms[atom], &|part| moments[position].truth(part)) {
            let Some(Condition { span, text }) = conditions::told(&part, formula, sources) else { continue };
            let text = format!("{text}  is {truth}");
            let has_room = reasons.len() < blame::MOST_CONDITIONS;
            match reasons.iter_mut().find(|(other, _)| other.text == text) {
                Some((_, positions)) => positions.extend((positions.last() != Some(&position)).then_some(position)),
                None => reasons.extend(has_room.then(|| (Condition { span, text }, vec![position]))),
            }
        }
    }
    let is_at_end = found.is_settled && reasons.iter().all(|(.., positions)| *positions == [count - 1]);
    let told = reasons.into_iter().map(|(Condition { span, text }, positions)| {
        let when = match positions[..] {
            _ if is_at_end => String::new(),
            [first, ..] if found.loops_to >= Some(first) && first + positions.len() == count => {
                format!(" from observation {} on", first + 1)
            }
            [only] => format!(" at observation {}", only + 1),
            _ => format!(" at observations {}", a_few(positions.iter().map(|at| (at + 1).to_string()).collect())),
        };
        Condition { span, text: text + &when }
    });
    blame::sections(if is_at_end { "There:" } else { "On the way:" }, told.collect())
}

/// What keeps the existential runs from matching.
fn obstacle(found: &Comparison, sources: &Sources) -> Vec<Section> {
    let others = names(&found.refuted.prefix[found.given..]);
    if found.all_stop {
        return vec![Section::Paragraph(format!(
            "Whatever has matched until then, {others} cannot go on to that observation."
        ))];
    }
    let told: Option<Vec<_>> =
        found.conflict.iter().map(|part| conditions::told(part, &found.refuted, sources)).collect();
    let these = if found.conflict.len() == 1 { "this" } else { "these together" };
    blame::sections(&format!("There, {others} cannot meet {these}:"), told.unwrap_or_default())
}

fn caveat(evidence: &Evidence) -> Option<&'static str> {
    match evidence {
        Evidence::Runs(Runs { search: Search::Unfinished, .. }) => Some(
            "What is shown was replayed. What is said of the other runs was not checked a second time; \
             `twinproof certify` does that.",
        ),
        Evidence::Runs(Runs { search: Search::Impossible, .. }) => {
            Some("What is shown was replayed. There is no certificate for what is said of the other runs.")
        }
        _ => None,
    }
}
