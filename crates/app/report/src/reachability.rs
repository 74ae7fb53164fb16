//! The stories of `reachable`: the run that gets there, or why none does.

use twinproof_checker::network::Witness::Counterexample;
use twinproof_checker::reachability::Witness;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::{Property, Reachability, TAU, Target};
use twinproof_source::Sources;

use crate::runs::{changes, lines, listed};
use crate::{Section, Story, Table};

const MARK: &str = "reached";

pub fn tell(claim: &Reachability, finding: &Finding, sources: &Sources) -> Story {
    let (system, target) = match claim {
        Reachability::Target(system, target) => (system, target),
        Reachability::Breach(never) => return retold(never, finding, sources),
    };
    let Some(Evidence::Reachability(Witness::Run(run))) = &finding.evidence else {
        return Story::new(match target {
            Target::Condition(_) => format!("The condition is false in every reachable state of `{}`.", system.name()),
            Target::Event(_) => format!("No run of `{}` has such an event.", system.name()),
        });
    };
    let trace: Vec<&str> = run.events().map(|event| &**event).filter(|event| *event != TAU).collect();
    let moment =
        |past: &[&str]| if past.is_empty() { "before any event".into() } else { format!("after {}", listed(past)) };
    let summary = match (target, trace.split_last()) {
        (Target::Event(_), Some((event, past))) => format!("`{event}` can happen {}.", moment(past)),
        _ => format!("The condition can be true {}.", moment(&trace)),
    };
    let mut table = Table::new(["", "a run"]);
    table.start([changes(system, None, &run.start, false)]);
    lines(system, run, None, false)
        .iter()
        .for_each(|line| _ = table.row([(line.first + 1).to_string(), line.text(None)]));
    Story { sections: Vec::from_iter((!table.rows.is_empty()).then(|| marked(table))), ..Story::new(summary) }
}

fn marked(mut table: Table) -> Section {
    table.rows.iter_mut().rev().enumerate().for_each(|(from_end, row)| row.mark = (from_end == 0).then(|| MARK.into()));
    Section::Table(table)
}

/// The story of the claim that the condition is never true, turned round.
fn retold(never: &Property, finding: &Finding, sources: &Sources) -> Story {
    let told =
        crate::tell(never, &Finding { verdict: finding.verdict.opposite(), ..finding.clone() }, sources).sections;
    if finding.verdict == Verdict::Holds {
        let is_at_start =
            matches!(&finding.evidence, Some(Evidence::Network(Counterexample(it))) if it.run.steps.is_empty());
        let run = told
            .into_iter()
            .filter(|_| !is_at_start)
            .find_map(|part| if let Section::Table(table) = part { Some(table) } else { None });
        let summary = if run.is_some() {
            "The condition is true at the end of this run."
        } else {
            "The condition can be true at the start."
        };
        return Story { sections: run.map(marked).into_iter().collect(), ..Story::new(summary) };
    }
    let scope = match never {
        Property::Workflow(_) => "at the start and after every block, for all sizes of all sorts".to_owned(),
        Property::Network(claim) => match claim.show_bounds() {
            Some(bounds) => format!("in every reachable state, up to {bounds}. Larger networks were not examined"),
            None => "in every reachable state, however the network grows".to_owned(),
        },
        _ => "at the start, at every observation and at the end of every run".to_owned(),
    };
    Story { sections: told, ..Story::new(format!("The condition is false {scope}.")) }
}
