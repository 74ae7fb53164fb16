//! The stories of mu-calculus formulas and of unwinding: a lost play, or the relation that was found.

pub(crate) mod moves;
mod session;

pub use session::Session;
use twinproof_checker::mu::{Ending, Play, Relation, Strategy};
use twinproof_model::game::Player;
use twinproof_model::mu::{DEFENDER, Formula, Modality, continuations};
use twinproof_model::{Label, State, Step, System, SystemKind};

use crate::runs::{changes, listed};
use crate::story::marks;
use crate::{Section, Story, Table};

/// How many of the steps that a copy cannot take are named.
const MOST_NAMED: usize = 4;

pub(crate) fn tell(formula: &Formula, strategy: Option<&Strategy>) -> Story {
    match strategy {
        Some(Strategy { play: Some(play), .. }) => lost(formula, play),
        Some(Strategy { relation: Some(relation), .. }) => unwinds(relation),
        _ if formula.unwinding.is_some() => Story::new("An unwinding relation exists."),
        _ => Story::new("Whatever steps the formula demands, there are answers that keep it true."),
    }
}

fn lost(formula: &Formula, play: &Play) -> Story {
    let taken = formula.actors.iter().enumerate().filter_map(|(actor, copy)| {
        let steps = play.plies.iter().filter_map(|ply| ply.step.as_ref()).filter(|(mover, _)| *mover == actor);
        let events: Vec<&str> = steps.map(|(_, step)| &*step.event).collect();
        (!events.is_empty()).then(|| format!("`{}` takes {}", copy.name, listed(&events)))
    });
    let taken = taken.collect::<Vec<_>>().join(" and ");
    let moment = if taken.is_empty() { "at the start,".to_owned() } else { format!("{taken}, and then") };
    let others = if play.plies.iter().any(|ply| ply.was_open) { "; no other answer does better" } else { "" };
    let what = if formula.unwinding.is_some() { "No unwinding relation exists" } else { "The formula fails" };
    let story = Story::new(format!("{what}: {moment} {}{others}.", why_lost(formula, play)));
    let steps = Some(history(formula, play, false)).filter(|table| !table.rows.is_empty());
    let story = steps.into_iter().map(Section::Table).fold(story, Story::with);
    let caveat = "Unwinding is sufficient for a policy and not necessary, so this refutes none.";
    formula.unwinding.iter().fold(story, |story, _| story.with(Section::Paragraph(caveat.into())))
}

fn unwinds(relation: &Relation) -> Story {
    let count = relation.pairs.len();
    if count == 0 {
        return Story::new("The empty relation unwinds, since no secret event has to be accounted for.");
    }
    let mut table = Table::new(["the state after", "is simulated by the state after"]);
    let spelt = |trace: &Vec<Label>| if trace.is_empty() { "(no event)".to_owned() } else { trace.join(" ") };
    relation.traces.iter().for_each(|pair| _ = table.row(pair.iter().map(spelt)));
    let pairs = if count == 1 { "1 pair".to_owned() } else { format!("{count} pairs") };
    let story = Story::new(format!("An unwinding relation of {pairs} exists.")).with(Section::Table(table));
    match count - relation.traces.len() {
        0 => story,
        more => story.with(Section::Paragraph(format!("... and {more} more, all of which `--evidence` stores."))),
    }
}

/// Why a finished play is lost, as a clause.
pub(crate) fn why_lost(formula: &Formula, play: &Play) -> String {
    let Some(last) = play.plies.last() else { return "there is no initial state to start from".into() };
    let node = formula.node(last.node);
    match play.ending.expect("the play has ended") {
        Ending::Test(test) => format!("`{}` is {}", node.tests[test].text, node.tests[test].expected),
        Ending::Repeats(since) => {
            let cycle = play.plies[since..].iter().map(|ply| formula.node(ply.node));
            let outermost = cycle.max_by_key(|node| node.priority).expect("a cycle has a move");
            let variable = outermost.variable.as_deref().unwrap_or_default();
            if Player::of(outermost.priority) == DEFENDER {
                format!("the play can go round for ever, which `nu {variable}` allows")
            } else {
                format!("the play can go round for ever without leaving `mu {variable}`")
            }
        }
        Ending::Stuck => {
            let tests = node.tests.iter().map(|test| format!("`{}` is {}", test.text, !test.expected));
            let steps = node.movers().map(|(actor, modalities)| cannot_take(formula, actor, modalities));
            match (tests.chain(steps).collect::<Vec<_>>().join(" and "), &last.step) {
                (reasons, _) if !reasons.is_empty() => reasons,
                _ if node.owner != DEFENDER => "nothing is left to show".into(),
                (_, Some((actor, step))) => {
                    format!("that last `{}` of `{}` is forbidden", step.event, formula.actors[*actor].name)
                }
                (_, None) => "what is left to show is `false`".into(),
            }
        }
    }
}

/// Names the events that would have done, or else the sets as they were written.
fn cannot_take(formula: &Formula, actor: usize, modalities: &[Modality]) -> String {
    let copy = &formula.actors[actor];
    let would_do = |label: &&Label| continuations(modalities, &copy.selectors_of(label)).next().is_some();
    let events = copy.system.events();
    let mut wanted: Vec<&str> =
        events.audible().chain(events.labels().take(1)).filter(would_do).map(|label| &**label).collect();
    if wanted.is_empty() || !copy.system.unlisted_events().is_empty() {
        wanted = modalities.iter().map(|modality| formula.show_selector(actor, modality.selector)).collect();
        wanted.dedup();
    }
    let mut named: Vec<_> = wanted.iter().take(MOST_NAMED).map(|event| format!("`{event}`")).collect();
    named.extend((wanted.len() > MOST_NAMED).then(|| format!("{} more", wanted.len() - MOST_NAMED)));
    format!("`{}` cannot take {}", copy.name, named.join(" or "))
}

/// The tree view (Milushev, 6.6): the steps of the copies side by side. A step shares a row with the answers to it.
fn history(formula: &Formula, play: &Play, numbers: bool) -> Table {
    let copies = &formula.actors;
    let headings = copies.iter().map(|copy| format!("{} in {}", copy.name, copy.system.name()));
    let mut table = Table::new(std::iter::once(String::new()).chain(headings));
    let mut states: Vec<&State> = play.start.iter().collect();
    let start = copies.iter().zip(&states).map(|(copy, state)| changes(&copy.system, None, state, numbers));
    table.start(start);
    let (mut last_mover, mut cycle_start, mut count) = (usize::MAX, None, 0);
    for (number, ply) in play.plies.iter().enumerate() {
        if play.ending == Some(Ending::Repeats(number)) {
            (last_mover, cycle_start) = (usize::MAX, Some(table.rows.len()));
        }
        let Some((actor, step)) = &ply.step else { continue };
        if *actor <= last_mover {
            count += 1;
            table.row(std::iter::once(count.to_string()).chain(copies.iter().map(|_| String::new())));
        }
        let cell = show_step(&copies[*actor].system, states[*actor], step, numbers);
        table.rows.last_mut().expect("there is a row").cells[actor + 1] = cell;
        (states[*actor], last_mover) = (&step.to, *actor);
    }
    match cycle_start.and_then(|row| table.rows.get_mut(row)) {
        Some(row) => row.mark = Some(marks::REPEATS.into()),
        None if play.ending.is_some() => table.mark_last(marks::FAILS),
        None => {}
    }
    table
}

/// The event, and what it changes.
fn show_step(system: &System, before: &State, step: &Step, numbers: bool) -> String {
    let changed = changes(system, Some(before), &step.to, numbers);
    if changed.is_empty() { step.event.to_string() } else { format!("{} -> {changed}", step.event) }
}

/// A whole state on one line. An automaton without names shows its numbers, which are those of its `.aut` file.
pub fn show_state(system: &System, state: &State) -> String {
    match (system.kind(), state) {
        (SystemKind::Determinize(inner), State::Set { one_of }) => {
            let mut members: Vec<_> = one_of.iter().take(MOST_NAMED).map(|member| show_state(inner, member)).collect();
            members.extend((one_of.len() > MOST_NAMED).then(|| format!("{} more", one_of.len() - MOST_NAMED)));
            format!("{{{}}}", members.join(" | "))
        }
        _ => changes(system, None, state, true),
    }
}
