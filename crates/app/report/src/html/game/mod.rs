//! A formula's game, to be played against the winning strategy, in the two views of Milushev, section 6.6.
//!
//! The positions that the strategy allows are written out, nearest first, so the page needs no rules of its own.

mod graph;

use maud::{Markup, html};
use twinproof_budget::Budget;
use twinproof_checker::mu::{Duel, Ending, Play, Replay, Strategy};
use twinproof_model::game::Player;
use twinproof_model::mu::{DEFENDER, Formula, Position, Referee, Turn};
use twinproof_model::{Halt, Numbered};

use super::automaton::Sketch;
use super::panel::{Figure, Frames, Look, Panel, step_number};
use super::sections::{prose, section};
use crate::mu::{moves, show_state, why_lost};
use crate::runs::members;
use crate::{Section, Table, printable, shortened};

const MOST_POSITIONS: usize = 400;
const MOST_MOVES: usize = 24;
const LONGEST_TEXT: usize = 300;
/// How many rows a relation has.
const MOST_RELATED: usize = 40;

/// A position as the page shows it.
struct Place {
    position: Position,
    /// Whether the strategy moves here.
    is_opponents: bool,
    loss: Option<String>,
    choices: Vec<Choice>,
    /// How many moves are left out.
    more: usize,
}

struct Choice {
    /// `None` past the last position that the page has.
    to: Option<usize>,
    /// The copy that moves, and its event.
    step: Option<(usize, String)>,
    text: String,
}

/// `None` if the strategy cannot be followed within the budget.
pub fn playable(formula: &Formula, strategy: &Strategy, budget: &Budget) -> Option<Markup> {
    let mut duel = Duel::new(strategy.replay(formula, budget).ok()?);
    let places = explore(formula, &mut duel).ok()?;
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
            @if let Some(reason) = &place.loss { p.loss { "You lose: " (prose(reason)) "." } }
            .moves {
                @for Choice { to, step, text } in &place.choices {
                    button disabled[to.is_none()] data-to=[to] data-actor=[step.as_ref().map(|step| step.0)]
                        data-event=[step.as_ref().map(|step| printable(&step.1))] { (shortened(text, LONGEST_TEXT)) }
                }
            }
            @if place.more > 0 || place.choices.iter().any(|choice| choice.to.is_none()) {
                p.faint { "The game is larger than this page. " code { "twinproof play" } " has every move." }
            }
        }
    }
}

fn explore(formula: &Formula, duel: &mut Duel) -> Result<Vec<Place>, Halt> {
    let mut positions: Numbered<Position> = [Position::default()].into_iter().collect();
    // For each position but the first, the one that it was found from and the move.
    let mut parents: Vec<Option<(usize, usize)>> = vec![None];
    let (mut turns, mut places) = (Vec::<Turn>::new(), Vec::new());
    while let Some(&parent) = parents.get(places.len()) {
        let path: Vec<_> = std::iter::successors(parent, |(earlier, _)| parents[*earlier]).collect();
        duel.rewind(0)?;
        path.into_iter().rev().try_for_each(|(earlier, option)| duel.make(&turns[earlier], option))?;
        let (turn, position) = (duel.turn()?, duel.position());
        let loss = matches!(duel.play().ending, Some(Ending::Test(_) | Ending::Stuck)).then(|| {
            // Other plays come here by other steps.
            let mut play = duel.play().clone();
            play.plies.iter_mut().for_each(|ply| ply.step = None);
            why_lost(formula, &play)
        });
        let is_opponents = turn.owner == duel.replay.winner && loss.is_none();
        let options = if is_opponents { vec![duel.best(&turn)] } else { (0..turn.moves.len()).collect() };
        let choices = options.iter().take(MOST_MOVES).map(|&option| {
            let (made, referee) = (&turn.moves[option], &duel.replay.referee);
            if positions.len() < MOST_POSITIONS && positions.insert(made.to.clone()) {
                parents.push(Some((places.len(), option)));
            }
            let (step, text) = (moves::step(referee, &position, made), moves::describe(referee, &position, made));
            Choice { to: positions.get_index_of(&made.to), step, text }
        });
        let (choices, more) = (choices.collect(), options.len().saturating_sub(MOST_MOVES));
        places.push(Place { position, is_opponents, loss, choices, more });
        turns.push(turn);
    }
    Ok(places)
}
