//! Runs of circuits as a table of what changes: the inputs, and the signals that a formula reads.

use std::convert::Infallible;

use twinproof_checker::circuit::Replay;
use twinproof_model::circuit::{Circuit, Claim, Cycle, SourceKind, number, shown};
use twinproof_model::{Numbered, Type};
use twinproof_source::Sources;

use super::{name, show};
use crate::runs::assignments;
use crate::{Section, Story, Table};

/// A cell with more values leaves the rest to the waveform.
const MOST_VALUES: usize = 24;

type Values = Vec<(String, String)>;

pub fn add(story: Story, replay: &Replay, mark: &str, sources: &Sources) -> Story {
    let runs = replay.claim.runs();
    let mut read = vec![Numbered::default(); runs.len()];
    let shares = matches!(replay.claim, Claim::Noninterference(_));
    if let Claim::Formula(formula, _) = replay.claim {
        formula.atoms.iter().for_each(|atom| atom.for_each_variable(&mut |run, signal| _ = read[run].insert(signal)));
    }
    let headings = runs.iter().map(|(name, _)| if shares { format!("{name} run") } else { name.to_string() });
    let mut table = Table::new(["cycle".into()].into_iter().chain(shares.then(|| "both runs".into())).chain(headings));
    let mut before: Vec<Values> = Vec::new();
    let Ok(()) = replay.follow(|number, Cycle(runs)| {
        if number == 0 {
            let stored: Vec<Values> =
                runs.iter().map(|(circuit, values)| at_power_up(circuit, values, sources)).collect();
            table.start(cells(&stored, &[], shares));
        }
        let each = runs.iter().zip(&read).map(|((circuit, values), read)| {
            let signals = read.iter().map(|signal| &circuit.signals[*signal]);
            let signals = signals.map(|signal| (signal.name.clone(), show(&signal.value(values), &signal.ty)));
            let inputs =
                circuit.sources.iter().filter(|it| !matches!(it.kind, SourceKind::Register | SourceKind::Clock));
            inputs.map(|source| (name(source, sources), word(&source.nodes, values))).chain(signals).collect()
        });
        let now: Vec<Values> = each.collect();
        let cells = cells(&now, &before, shares);
        if cells.iter().any(|cell| !cell.is_empty()) || number + 1 == replay.cycle_count() {
            table.row([number.to_string()].into_iter().chain(cells));
        }
        before = now;
        Ok::<_, Infallible>(())
    });
    table.mark_last(mark);
    let legend = "A value stays until it is listed again, and one that is not listed is 0. `--vcd` writes all signals.";
    story.with(Section::Table(table)).with(Section::Paragraph(legend.into()))
}

fn word(nodes: &[usize], values: &[bool]) -> String {
    shown(&number(nodes.iter().map(|node| values[*node])))
}

/// The registers without an initial value, and memories word by word.
fn at_power_up(circuit: &Circuit, values: &[bool], sources: &Sources) -> Values {
    let memories = circuit.signals.iter().filter(|signal| matches!(signal.ty, Type::Array(..)));
    let (memories, mut all): (Vec<_>, _) = (memories.collect(), Vec::new());
    let is_free = |node: &usize| circuit.netlist.latches().contains(node) && circuit.netlist.starts_free(*node);
    for source in circuit.sources.iter().filter(|source| source.nodes.iter().any(is_free)) {
        match memories.iter().find(|memory| memory.name == source.name) {
            Some(memory) => all.extend(memory.words().enumerate().map(|(index, bits)| {
                (format!("{}[{index}]", memory.name), shown(&number(bits.iter().map(|bit| bit.value(values)))))
            })),
            None => all.push((name(source, sources), word(&source.nodes, values))),
        }
    }
    all
}

/// What has changed in each run. If they share, a first cell has what both have changed to.
fn cells(now: &[Values], before: &[Values], shares: bool) -> Vec<String> {
    let has_changed = |run: usize, at: usize| now[run][at].1 != before.get(run).map_or("0", |old| &old[at].1);
    let is_shared = |at: usize| shares && now[0][at] == now[1][at];
    let cell = |run: usize, is_listed: &dyn Fn(usize) -> bool| {
        let listed: Numbered<_> =
            (0..now[run].len()).filter(|at| is_listed(*at)).map(|at| now[run][at].clone()).collect();
        let more = listed.len().checked_sub(MOST_VALUES).filter(|more| *more > 0).map(|more| format!("{more} more"));
        assignments(listed.into_iter().take(MOST_VALUES).chain(more.map(|more| (String::new(), more))))
    };
    let is_news =
        |run: usize, at: usize| if shares { has_changed(0, at) || has_changed(1, at) } else { has_changed(run, at) };
    let own = (0..now.len()).map(|run| cell(run, &|at| is_news(run, at) && !is_shared(at)));
    shares.then(|| cell(0, &|at| is_news(0, at) && is_shared(at))).into_iter().chain(own).collect()
}
