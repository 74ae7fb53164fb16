//! The stories of policies and of `included`: the run, beside the closest thing to a cover story.

use twinproof_checker::attack::{Attack, Change};
use twinproof_model::{Corrections, Demand, Policy, Role, Run, System, TAU};

use crate::runs::{Line, changes, lines, listed};
use crate::story::marks;
use crate::{Section, Story, Table};

pub fn policy_holds(policy: &Policy) -> Story {
    let Demand::Change { deletion, insertion, .. } = &policy.demand else {
        return Story::new("For every run, one without secret events looks the same.");
    };
    let inserted = insertion
        .as_ref()
        .map(|insertion| if insertion.admissible.is_some() { "put in where it is admissible" } else { "put in" });
    let ways: Vec<&str> = deletion.then_some("taken out").into_iter().chain(inserted).collect();
    Story::new(format!(
        "Every run looks the same as one with a secret event {}.",
        ways.join(", and as one with a secret event ")
    ))
}

pub fn inclusion_holds([left, right]: &[System; 2]) -> Story {
    let (own, other) = (left.name(), right.name());
    Story::new(match left.counts_unfinished_traces() {
        true => format!(
            "Every trace of `{own}` is one of `{other}`, and ends in a final state there if it does in `{own}`."
        ),
        false => format!("Every trace that ends in a final state of `{own}` does so in `{other}`."),
    })
}

pub fn against_policy(policy: &Policy, attack: &Attack) -> Story {
    let trace: Vec<&str> = attack.run.events().map(|event| &**event).collect();
    let is_secret = |event: &str| policy.role(event) == Role::Confidential;
    let seen = |events: &[&'_ str]| {
        listed(&events.iter().copied().filter(|e| policy.role(e) == Role::Visible).collect::<Vec<_>>())
    };
    let moment = |after: usize| match trace[..after].iter().copied().filter(|event| *event != TAU).collect::<Vec<_>>() {
        past if past.is_empty() => "at the start".to_owned(),
        past => format!("after {}", listed(&past)),
    };
    let (place, summary, heading) = match &attack.change {
        None => {
            let kept = if policy.corrections == Corrections::Anywhere {
                "looks the same"
            } else {
                "looks the same and keeps the neutral events"
            };
            let summary = format!(
                "An observer who sees {} knows that a secret event happened: no run without one {kept}.",
                seen(&trace)
            );
            (
                trace.iter().position(|event| is_secret(event)).unwrap_or(0),
                summary,
                "closest run without a secret".into(),
            )
        }
        Some(Change::Delete { after }) => {
            let event = trace[*after];
            (
                *after,
                format!(
                    "The secret `{event}` {} cannot be denied: without it, no run goes on like this one.",
                    moment(*after)
                ),
                format!("closest run without that {event}"),
            )
        }
        Some(Change::Insert { after, event, .. }) => {
            let why = if trace[*after..].iter().all(|event| *event == TAU) {
                "it cannot happen there"
            } else {
                "with it, no run goes on like this one"
            };
            (
                *after,
                format!("An observer can rule out the secret `{event}` {}: {why}.", moment(*after)),
                format!("closest run with {event}"),
            )
        }
    };

    let mut sides = SideBySide::new(["this run happens", "the observer sees", &heading], [&policy.system; 2], attack);
    let mut own = lines(&policy.system, &attack.run, Some(place), false).into_iter().peekable();
    let mut inserted = if let Some(Change::Insert { event, .. }) = &attack.change { Some(&**event) } else { None };
    loop {
        if let Some(event) = inserted.take_if(|_| own.peek().is_none_or(|line| line.first >= place)) {
            sides.answer([String::new(), String::new(), String::new()], event, Some("put in"));
        }
        let Some(line) = own.next() else { break };
        let role = policy.role(line.event);
        let visible = if role == Role::Visible { line.event.to_owned() } else { String::new() };
        let cells = [(line.first + 1).to_string(), line.text(is_secret(line.event).then_some("secret")), visible];
        let is_left_out = match attack.change {
            None => is_secret(line.event),
            Some(Change::Delete { after }) => after == line.first,
            Some(Change::Insert { .. }) => false,
        };
        if is_left_out || policy.is_free(role, line.first >= place) {
            sides.table.row(cells.into_iter().chain([if is_left_out && sides.follows {
                "(left out)".into()
            } else {
                String::new()
            }]));
        } else {
            sides.answer(cells, line.event, None);
        }
    }
    let story = Story::new(summary).with(Section::Table(sides.table));
    let Some(Change::Insert { event, admitted_by: Some(witness), .. }) = &attack.change else { return story };
    story.with(Section::Paragraph(format!(
        "`{event}` is admissible there, because this can happen: {}.",
        listed(&audible(witness))
    )))
}

pub fn against_inclusion([left, right]: &[System; 2], attack: &Attack) -> Story {
    let trace = audible(&attack.run);
    let headings = [format!("a run of {}", left.name()), format!("closest run of {}", right.name())];
    let mut sides = SideBySide::new([&headings[0], &headings[1]], [left, right], attack);
    for line in lines(left, &attack.run, None, false) {
        let cells = [(line.first + 1).to_string(), line.text(None)];
        if line.event == TAU { _ = sides.table.row(cells) } else { sides.answer(cells, line.event, None) }
    }
    if sides.follows {
        sides.table.row(["", "(final)", "(not final)"].map(String::from)).mark = Some(marks::DIFFERENCE.into());
    }
    let trace = if trace.is_empty() { "The empty trace".into() } else { format!("The trace {}", listed(&trace)) };
    let summary = match sides.follows || !left.counts_unfinished_traces() {
        true => format!("{trace} ends in a final state of `{}`, and in none of `{}`.", left.name(), right.name()),
        false => format!("{trace} is one of `{}`, and none of `{}`.", left.name(), right.name()),
    };
    Story::new(summary).with(Section::Table(sides.table))
}

fn audible(run: &Run) -> Vec<&str> {
    run.events().map(|event| &**event).filter(|event| *event != TAU).collect()
}

/// A table whose last column follows the closest run.
struct SideBySide<'a> {
    table: Table,
    closest: std::vec::IntoIter<Line<'a>>,
    /// Whether the closest run has kept up so far.
    follows: bool,
}

impl<'a> SideBySide<'a> {
    fn new<const N: usize>(headings: [&str; N], [own, other]: [&System; 2], attack: &'a Attack) -> Self {
        let mut table = Table::new([""].into_iter().chain(headings));
        let start = |system, run: &Run| changes(system, None, &run.start, false);
        let starts =
            [start(own, &attack.run), attack.closest.as_ref().map(|run| start(other, run)).unwrap_or_default()];
        let [first, last] = starts;
        table.start([first].into_iter().chain(vec![String::new(); N - 2]).chain([last]));
        let closest = attack.closest.as_ref().map(|run| lines(other, run, None, false)).unwrap_or_default();
        Self { table, closest: closest.into_iter(), follows: true }
    }

    /// Adds a row in which the closest run must take `event`, after rows for the steps that it needs first.
    fn answer<const N: usize>(&mut self, cells: [String; N], event: &str, remark: Option<&str>) {
        for line in self.closest.by_ref() {
            if twinproof_model::is_same_event(line.event, event) {
                self.table.row(cells.into_iter().chain([line.text(remark)]));
                return;
            }
            self.table.row(vec![String::new(); N].into_iter().chain([line.text(None)]));
        }
        let is_first = std::mem::replace(&mut self.follows, false);
        let row = self.table.row(cells.into_iter().chain(is_first.then(|| format!("cannot do {event}"))));
        row.mark = is_first.then(|| marks::DIFFERENCE.into());
    }
}
