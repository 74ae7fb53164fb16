//! The words of a game, for `play` and for the page.

use twinproof_model::Step;
use twinproof_model::game::Player;
use twinproof_model::mu::{DEFENDER, Move, Position, Referee};

use super::{show_state, show_step};

/// What a person does who plays against the `winner`.
pub fn role(winner: Player) -> &'static str {
    match winner {
        DEFENDER => "You are the attacker, and try to refute the formula: you choose at `&&` and `[..]`.",
        _ => "You are the defender, and try to prove the formula: you choose at `||` and `<..>`.",
    }
}

/// Where each copy is.
pub fn states(referee: &Referee, position: &Position) -> Vec<String> {
    let each = referee.formula.actors.iter().zip(&position.states).enumerate();
    each.map(|(actor, (copy, state))| show_state(&copy.system, &referee.state(actor, *state))).collect()
}

/// The copy that a move takes a step of, and that step.
pub fn step(referee: &Referee, from: &Position, made: &Move) -> Option<(usize, String)> {
    let (actor, event) = made.step.clone()?;
    let [before, to] = [from, &made.to].map(|position| referee.state(actor, position.states[actor]));
    Some((actor, show_step(&referee.formula.actors[actor].system, &before, &Step { event, to }, true)))
}

/// A move as a menu offers it.
pub fn describe(referee: &Referee, from: &Position, made: &Move) -> String {
    let (copies, then) = (&referee.formula.actors, made.to.node.map(|node| referee.formula.show_briefly(node)));
    match (step(referee, from, made), then.unwrap_or_default()) {
        (Some((actor, step)), then) => format!("{} takes {step}, then {then}", copies[actor].name),
        (None, _) if from.node.is_none() => {
            let starts = copies.iter().zip(states(referee, &made.to));
            starts.map(|(copy, at)| format!("{} starts at {at}", copy.name)).collect::<Vec<_>>().join("; ")
        }
        (None, then) => format!("go on with {then}"),
    }
}
