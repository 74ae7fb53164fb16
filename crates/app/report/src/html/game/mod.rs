//! A formula's game, to be played against the winning strategy, in the two views of Milushev, section 6.6.
//!
//! The positions that the strategy allows are written out, nearest first, so the page needs no rules of its own.

mod graph;

use maud::{Markup, html};
use twinproof_budget::Budget;
use twinproof_checker::mu::{Duel, Play, Replay, Strategy};
use twinproof_explore::play::{Choice, Place, places};
use twinproof_model::game::Player;
use twinproof_model::mu::{DEFENDER, Formula, Referee};

use super::automaton::Sketch;
use super::panel::{Figure, Frames, Look, Panel, step_number};
use super::sections::{prose, section};
use crate::mu::{moves, show_state, why_lost};
use crate::runs::members;
use crate::{Section, Table, printable, shortened};

const LONGEST_TEXT: usize = 300;
/// How many rows a relation has.
const MOST_RELATED: usize = 40;

/// `None` if the strategy cannot be followed within the budget.
pub fn playable(formula: &Formula, strategy: &Strategy, budget: &Budget) -> Option<Markup> {
    let mut duel = Duel::new(strategy.replay(formula, budget).ok()?);
    let places = places(&mut duel).ok()?;
    let (graph, Duel { replay, .. }) = (graph::extended(&mut duel.replay, &places, budget), &duel);
    let relation = (strategy.defends && formula.unwinding.is_none()).then(|| relation(replay));
    Some(html! {
        @for part in relation.iter().flatten() { (section(part)) }
        details.game {
            summary { "Play against the winning strategy" }
            p { (prose(moves::role(replay.winner))) }
            .controls { button data-go="restart" { "Restart" } button data-go="undo" { "← Take back" } }
            p.loss.repeats hidden { "You lose: the play is back where it was, and your opponent wins by going round for ever." }
            @for place in &places { (position(&replay.referee, place)) }
            .scrolls { table.rows.history {
                thead { tr { th {} @for copy in &formula.actors { th { (printable(&copy.name)) " in " (printable(copy.system.name())) } } } }
                tbody {}
            } }
            .panels.trees { @for panel in trees(&replay.referee, &places) { (panel) } }
            @if let Some(graph) = graph { .graph { (graph) } }
        }
    })
}

/// The positions at greatest fixpoints that the defender's strategy keeps to.
fn relation(replay: &Replay) -> Vec<Section> {
    let formula = replay.referee.formula;
    let headings = formula.actors.iter().map(|copy| format!("{} in {}", copy.name, copy.system.name()));
    let mut table = Table::new([String::new()].into_iter().chain(headings));
    let mut related = replay.positions.iter().filter_map(|position| {
        let node = Some(formula.node(position.node?)).filter(|node| Player::of(node.priority) == DEFENDER)?;
        let states = formula.actors.iter().enumerate().map(|(actor, copy)| match node.needs.contains(actor) {
            true => show_state(&copy.system, &replay.referee.state(actor, position.states[actor])),
            false => "any".to_owned(),
        });
        Some([node.variable.clone()?].into_iter().chain(states).collect::<Vec<_>>())
    });
    related.by_ref().take(MOST_RELATED).for_each(|cells| _ = table.row(cells));
    let lead =
        "The proof is a relation: each `nu` holds in these states, and in all that the formula cannot tell from them.";
    let rest = related.next().map(|_| Section::Paragraph("... and more, all of which `--evidence` writes.".into()));
    match table.rows.is_empty() {
        true => Vec::new(),
        false => [Section::Paragraph(lead.into()), Section::Table(table)].into_iter().chain(rest).collect(),
    }
}

/// The part of the formula that is left to show after each row of a lost play. In the last, that is the part that fails.
pub fn demands(formula: &Formula, play: &Play, frames: &Frames) -> Panel {
    let steps: Vec<usize> = (0..play.plies.len()).filter(|ply| play.plies[*ply].step.is_some()).collect();
    let count = |row: &crate::Row| {
        step_number(row).map_or(0, |_| row.cells[1..].iter().filter(|cell| !cell.is_empty()).count())
    };
    let captions = frames.progress(|done, row| done + count(row)).into_iter().filter_map(|(frame, done)| {
        let before_next = steps.get(done).copied().unwrap_or(play.plies.len());
        Some((frame, formula.show(play.plies.get(before_next.checked_sub(1)?)?.node)))
    });
    Panel {
        title: "the defender must then show".into(),
        figure: Figure::None,
        legend: "",
        captions: captions.collect(),
    }
}

/// The tree view: each copy that can be drawn, with a token on its state.
fn trees(referee: &Referee, places: &[Place]) -> Vec<Panel> {
    let each = referee.formula.actors.iter().enumerate().filter_map(|(actor, copy)| {
        let states = places
            .iter()
            .enumerate()
            .filter_map(|(frame, it)| Some((frame, referee.state(actor, *it.position.states.get(actor)?))));
        let states: Vec<_> = states.collect();
        let [(system, _)] = members(&copy.system, &states.first()?.1)[..] else { return None };
        let mut sketch = Sketch::of(system)?;
        for (frame, state) in &states {
            sketch.node(state)?.cues.add(Look::Now, *frame);
        }
        let title = format!("the tree view: {} in {}", copy.name, copy.system.name());
        Some(Panel { title, figure: Figure::Drawing(sketch.drawing), legend: "", captions: Vec::new() })
    });
    each.collect()
}

fn position(referee: &Referee, place: &Place) -> Markup {
    let (formula, states) = (referee.formula, moves::states(referee, &place.position));
    html! {
        .position.opponent[place.is_opponents] hidden {
            @if let Some(node) = place.position.node {
                p {
                    @for (copy, state) in formula.actors.iter().zip(&states).filter(|(_, state)| !state.is_empty()) {
                        code { (printable(&copy.name)) } " is at " code { (shortened(state, LONGEST_TEXT)) } ". "
                    }
                    "The defender must show " code { (shortened(&formula.show(node), LONGEST_TEXT)) } "."
                }
            }
            @if let Some(play) = &place.loss { p.loss { "You lose: " (prose(&why_lost(formula, play))) "." } }
            .moves {
                @for Choice { to, made } in &place.choices {
                    @let step = moves::step(referee, &place.position, made);
                    @let text = moves::describe(referee, &place.position, made);
                    button disabled[to.is_none()] data-to=[to] data-actor=[step.as_ref().map(|step| step.0)]
                        data-event=[step.as_ref().map(|step| printable(&step.1))] { (shortened(&text, LONGEST_TEXT)) }
                }
            }
            @if place.more > 0 || place.choices.iter().any(|choice| choice.to.is_none()) {
                p.faint { "The game is larger than this page. " code { "twinproof play" } " has every move." }
            }
        }
    }
}
