//! The extended game graph (Milushev, definition 6.6.1): the positions, who wins from each, and the winner's strategy.

use twinproof_budget::Budget;
use twinproof_checker::mu::Replay;
use twinproof_explore::play::{Place, solved};
use twinproof_model::Numbered;
use twinproof_model::mu::{ATTACKER, DEFENDER, Position};

use crate::html::drawing::{Drawing, Node};
use crate::html::panel::{Figure, Look, Panel};
use crate::mu::moves;

const MOST_DRAWN: usize = 32;

/// The nearest positions that can be played, and as room allows those that the strategy avoids. A frame is a place.
pub fn extended(replay: &mut Replay, places: &[Place], budget: &Budget) -> Option<Panel> {
    let (referee, mut drawing) = (&mut replay.referee, Drawing::default());
    let whole = solved(referee, budget);
    let mut drawn: Numbered<Position> = places.iter().take(MOST_DRAWN).map(|place| place.position.clone()).collect();
    let (played, mut is_cut) = (drawn.len(), false);
    while let Some(position) = drawn.get_index(drawing.nodes.len()).cloned() {
        let (number, turn) = (drawing.nodes.len(), referee.turn(&position).ok()?);
        let known = whole.as_ref().and_then(|(all, outcomes)| Some(outcomes[all.get_index_of(&position)?].winner()));
        let winner = if number < played { Some(replay.winner) } else { known };
        let label = position.node.map_or("start".into(), |node| {
            format!("{}: {}", moves::states(referee, &position).join(" | "), referee.formula.show_briefly(node))
        });
        let node = Node {
            is_start: number == 0,
            is_square: position.node.is_none_or(|node| referee.formula.node(node).owner == ATTACKER),
            class: winner.map(|winner| if winner == DEFENDER { "defended" } else { "lost" }),
            ..Node::new(label)
        };
        let cues = &mut drawing.nodes.push_mut(node).cues;
        if number < played {
            cues.add(Look::Now, number);
        }
        for made in turn.moves {
            drawn.extend((drawn.len() < MOST_DRAWN).then(|| made.to.clone()));
            match drawn.get_index_of(&made.to) {
                Some(to) => _ = drawing.arrow([number, to], made.step.as_ref().map_or("", |(_, event)| event)),
                None => is_cut = true,
            }
        }
    }
    for (number, place) in places.iter().enumerate().take(played).filter(|(_, place)| place.is_opponents) {
        place
            .choices
            .iter()
            .filter_map(|choice| choice.to)
            .filter(|to| *to < played)
            .for_each(|to| drawing.stress([number, to]));
    }
    let title = format!("the extended game graph{}", if is_cut { ", near the start" } else { "" });
    let legend = "The attacker moves at square positions, and the defender at round ones. Green: the defender can win from \
                  here. Red: the attacker can. Heavy arrows are your opponent's strategy. Click on a position to move there.";
    Some(Panel { title, figure: Figure::Drawing(drawing), legend, captions: Vec::new() })
}
