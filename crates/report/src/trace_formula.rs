//! The stories of trace formulas on finite systems: runs side by side, with only what changes.

use twinproof_evidence::Verdict;
use twinproof_evidence::runs::{Runs, Search};
use twinproof_model::{Quantifier, TraceFormula};

use crate::runs::changes;
use crate::{Section, Story, Table};

/// "`a` of `P` and `b` of `Q`".
fn named(runs: &[Quantifier]) -> String {
    runs.iter().map(|run| format!("`{}` of `{}`", run.name, run.system.name())).collect::<Vec<_>>().join(" and ")
}

/// What is true of these runs, given the verdict: "for every run `a` of `P`, there is a run ..., the formula's body holds".
fn claim(runs: &[Quantifier], verdict: Verdict) -> String {
    let holds = verdict == Verdict::Holds;
    let blocks = runs.chunk_by(|a, b| a.universal == b.universal).map(|block| {
        match (block[0].universal == holds, block.len()) {
            (true, 1) => format!("for every run {}, ", named(block)),
            (true, _) => format!("for all runs {}, ", named(block)),
            (false, 1) => format!("there is a run {} such that ", named(block)),
            (false, _) => format!("there are runs {} such that ", named(block)),
        }
    });
    format!("{}the condition {}", blocks.collect::<String>(), if holds { "holds" } else { "fails" })
}

pub fn tell(formula: &TraceFormula, verdict: Verdict, runs: Option<&Runs>) -> Story {
    let (shown, rest) = formula.prefix.split_at(runs.map_or(0, Runs::count));
    let mut summary = claim(rest, verdict);
    let Some(runs) = runs.filter(|_| !shown.is_empty()) else {
        summary[..1].make_ascii_uppercase();
        return Story::new(
            summary + &runs.map_or_else(|| ".".into(), |runs| format!(" within {} steps.", runs.positions.len())),
        );
    };
    let these = if shown.len() == 1 { "this run" } else { "these runs" };
    let mut table = Table::new(
        [String::new()].into_iter().chain(shown.iter().map(|run| format!("{} in {}", run.name, run.system.name()))),
    );
    for (position, states) in runs.positions.iter().enumerate() {
        let before = |run: usize| position.checked_sub(1).map(|last| &runs.positions[last][run]);
        let cells = shown
            .iter()
            .zip(states)
            .enumerate()
            .map(|(number, (run, state))| changes(&run.system, before(number), state, true));
        let is_decisive = runs.search == Search::Exhausted { decided_at: Some(position) };
        let decided = match (verdict, rest.is_empty()) {
            (Verdict::Holds, _) => "the condition holds from here",
            (_, true) => "the condition fails here",
            (_, false) => "no match from here",
        };
        let marks: Vec<&str> = is_decisive
            .then_some(decided)
            .into_iter()
            .chain((runs.loops_to == Some(position)).then_some("the loop starts here"))
            .collect();
        table.row([(position + 1).to_string()].into_iter().chain(cells)).mark =
            (!marks.is_empty()).then(|| marks.join("; "));
    }
    let mut after = runs.loops_to.map_or_else(Vec::new, |first| {
        vec![match runs.positions.len() {
            last if last == first + 1 => format!("Step {last} repeats for ever."),
            last => format!("Steps {} to {last} repeat for ever.", first + 1),
        }]
    });
    after.extend(match runs.search {
        Search::Exhausted { .. } => None,
        Search::Unfinished => Some("What is shown was replayed. What is said of the other runs was not checked a second time; `twinproof certify` does that.".into()),
        Search::Impossible => Some("What is shown was replayed. There is no certificate for what is said of the other runs.".into()),
    });
    let story = Story::new(format!("With {these} {}, {summary}.", named(shown))).with(Section::Table(table));
    if after.is_empty() { story } else { story.with(Section::Paragraph(after.join(" "))) }
}
