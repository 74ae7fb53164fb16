//! A formula's game, to be played against the winning strategy: the game graph and the tree view of Milushev, 6.6.
//!
//! The positions that the strategy allows are written out, nearest first, so the page needs no rules of its own.

use maud::{Markup, html};
use twinproof_budget::Budget;
use twinproof_evidence::mu::{Duel, Ending, Strategy};
use twinproof_model::mu::{DEFENDER, Formula, Position, Turn};
use twinproof_model::{Halt, Numbered};

use super::drawing::{Drawing, MOST_NODES, Node};
use super::panel::Look;
use super::sections::prose;
use super::shortened;
use crate::mu::show_state;
use crate::printable;

const MOST_POSITIONS: usize = 400;
const MOST_MOVES: usize = 24;
const LONGEST_TEXT: usize = 300;

/// A position as the page shows it.
struct Place {
    /// What the defender must show, in full and in brief.
    demand: Option<[String; 2]>,
    states: Vec<String>,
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
    let places = explore(formula, Duel::new(strategy.replay(formula, budget).ok()?)).ok()?;
    let role = match strategy.defends {
        true => "You are the attacker, and try to refute the formula: you choose at `&&` and `[..]`.",
        false => "You are the defender, and try to prove the formula: you choose at `||` and `<..>`.",
    };
    Some(html! {
        details.game {
            summary { "Play against the winning strategy" }
            p { (prose(role)) }
            .controls { button data-go="restart" { "Restart" } button data-go="undo" { "← Take back" } }
            .scrolls { table.rows.history {
                thead { tr { th {} @for copy in &formula.actors { th { (printable(&copy.name)) " in " (printable(copy.system.name())) } } } }
                tbody {}
            } }
            p.loss.repeats hidden { "You lose: the play is back where it was, and your opponent wins by going round for ever." }
            @for place in &places { (position(formula, place)) }
            @if let Some(graph) = graph(&places) {
                figure {
                    figcaption { "the game graph" }
                    (graph)
                    .legend.faint { "Heavy border: your opponent moves, and only their strategy's move is drawn." }
                }
            }
        }
    })
}

fn position(formula: &Formula, place: &Place) -> Markup {
    html! {
        .position.opponent[place.is_opponents] hidden {
            @if let Some([demand, _]) = &place.demand {
                p {
                    @for (copy, state) in formula.actors.iter().zip(&place.states).filter(|(_, state)| !state.is_empty()) {
                        code { (printable(&copy.name)) } " is at " code { (shortened(state, LONGEST_TEXT)) } ". "
                    }
                    "The defender must show " code { (shortened(demand, LONGEST_TEXT)) } "."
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

fn explore(formula: &Formula, mut duel: Duel) -> Result<Vec<Place>, Halt> {
    let mut positions: Numbered<Position> = [Position::default()].into_iter().collect();
    // For each position but the first, the one that it was found from and the move.
    let mut parents: Vec<Option<(usize, usize)>> = vec![None];
    let (mut turns, mut places) = (Vec::<Turn>::new(), Vec::new());
    while let Some(&parent) = parents.get(places.len()) {
        let path: Vec<_> = std::iter::successors(parent, |(earlier, _)| parents[*earlier]).collect();
        duel.rewind(0)?;
        path.into_iter().rev().try_for_each(|(earlier, option)| duel.make(&turns[earlier], option))?;
        let (turn, now, ending) = (duel.turn()?, duel.position(), duel.play().ending);
        let loss = match (ending, now.node.map(|node| formula.node(node))) {
            (Some(Ending::Test(test)), Some(node)) => {
                Some(format!("`{}` is {}", node.tests[test].text, node.tests[test].expected))
            }
            (Some(Ending::Stuck), _) if duel.replay.winner == DEFENDER => {
                Some("there is nothing left to attack".into())
            }
            (Some(Ending::Stuck), _) => Some("you have no move that shows it".into()),
            _ => None,
        };
        let is_opponents = turn.owner == duel.replay.winner && loss.is_none();
        let options = if is_opponents { vec![duel.best(&turn)] } else { (0..turn.moves.len()).collect() };
        let states = |position: &Position| -> Vec<String> {
            let each = formula.actors.iter().zip(&position.states).enumerate();
            each.map(|(actor, (copy, state))| show_state(&copy.system, &duel.replay.referee.state(actor, *state)))
                .collect()
        };
        let choices = options.iter().take(MOST_MOVES).map(|&option| {
            let made = &turn.moves[option];
            if positions.len() < MOST_POSITIONS && positions.insert(made.to.clone()) {
                parents.push(Some((places.len(), option)));
            }
            let (after, then) =
                (states(&made.to), made.to.node.map(|node| formula.show_briefly(node)).unwrap_or_default());
            let step = made.step.as_ref().map(|(actor, event)| match after[*actor].as_str() {
                "" => (*actor, event.to_string()),
                state => (*actor, format!("{event} -> {state}")),
            });
            let text = match &step {
                Some((actor, step)) => format!("{} takes {step}, then {then}", formula.actors[*actor].name),
                None if now.node.is_none() => {
                    let starts =
                        formula.actors.iter().zip(&after).map(|(copy, at)| format!("{} starts at {at}", copy.name));
                    starts.collect::<Vec<_>>().join("; ")
                }
                None => format!("go on with {then}"),
            };
            Choice { to: positions.get_index_of(&made.to), step, text }
        });
        let (choices, more) = (choices.collect(), options.len().saturating_sub(MOST_MOVES));
        let demand = now.node.map(|node| [formula.show(node), formula.show_briefly(node)]);
        places.push(Place { demand, states: states(&now), is_opponents, loss, choices, more });
        turns.push(turn);
    }
    Ok(places)
}

fn graph(places: &[Place]) -> Option<Drawing> {
    let mut drawing = Drawing::default();
    for (number, place) in places.iter().enumerate().take(MOST_NODES + 1) {
        let label =
            place.demand.as_ref().map_or("start".into(), |[_, brief]| format!("{}: {brief}", place.states.join(" | ")));
        let node = Node { is_start: number == 0, is_special: place.is_opponents, ..Node::new(label) };
        drawing.nodes.push_mut(node).cues.add(Look::Now, number);
        for choice in &place.choices {
            let event = choice.step.as_ref().and_then(|(_, step)| step.split(" -> ").next());
            drawing.arrow([number, choice.to?], event.unwrap_or_default());
        }
    }
    drawing.is_small().then_some(drawing)
}
