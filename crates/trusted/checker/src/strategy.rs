//! The checker of winning strategies, for every solver of parity games.
//!
//! Strategies win if no play that follows them leaves its winner's region, and the highest priority on every cycle of
//! such plays is the winner's.

use twinproof_budget::Budget;
use twinproof_model::game::{Adjacency, ComponentFinder, Game, Outcome, Player, Vertex};

use crate::Rejection;

/// Accepts `solution` only if each player's strategy wins from every vertex that it gives them. Messages call a
/// vertex by its `name`.
pub fn check(
    game: &Game,
    solution: &[Outcome],
    name: impl Fn(Vertex) -> String,
    budget: &Budget,
) -> Result<(), Rejection> {
    if solution.len() != game.vertex_count() {
        let (given, needed) = (solution.len(), game.vertex_count());
        return Err(Rejection::Invalid(format!("the solution has {given} vertices, but the game has {needed}")));
    }
    let winner = |vertex: Vertex| solution[vertex as usize].winner();
    let refuse = |vertex, fault: &str| Err(Rejection::Invalid(format!("at {}, {fault}", name(vertex))));

    let mut plays = Adjacency::default();
    for vertex in game.vertices() {
        budget.check()?;
        let successors = game.successors(vertex);
        match solution[vertex as usize].choice() {
            _ if game.owner(vertex) != winner(vertex) => plays.push(successors.iter().copied()),
            Some(choice) if successors.contains(&choice) => plays.push([choice]),
            Some(_) => return refuse(vertex, "the strategy makes a move that does not exist"),
            None => return refuse(vertex, "the strategy has no move"),
        }
        if plays.of(vertex).iter().any(|&next| winner(next) != winner(vertex)) {
            return refuse(vertex, "a play leaves the region of its winner");
        }
    }

    let mut finder = ComponentFinder::new(game.vertex_count());
    let mut parts = vec![game.vertices().collect::<Vec<_>>()];
    while let Some(part) = parts.pop() {
        for component in finder.split(&part, |vertex| plays.of(vertex), budget)?.lists() {
            let cyclic = component.len() > 1 || plays.of(component[0]).contains(&component[0]);
            let members = component.iter().copied();
            let harmful = members.clone().filter(|&vertex| Player::of(game.priority(vertex)) != winner(vertex));
            let Some(worst) = harmful.max_by_key(|&vertex| game.priority(vertex)).filter(|_| cyclic) else { continue };
            // Cycles through anything higher are the winner's.
            let rest: Vec<_> = members.filter(|&vertex| game.priority(vertex) <= game.priority(worst)).collect();
            if rest.len() == component.len() {
                return refuse(worst, "the strategy allows a cycle that the other player wins");
            }
            parts.push(rest);
        }
    }
    Ok(())
}
