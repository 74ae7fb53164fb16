//! The order in which the methods are tried.
//!
//! Priority promotion runs alone for a time linear in the game, which is nearly always enough. What is left is solved
//! by components, bottom up, so a game without alternation takes linear time. In a component that resists, promotion
//! takes turns with strategy improvement. Turns are measured in work, so every run finds the same strategies.

use std::cmp::Reverse;

use twinproof_budget::{Budget, Stop};
use twinproof_model::game::{ComponentFinder, Game, Player, Solution, Vertex};

use crate::board::{Board, LARGE, Opening};
use crate::improvement::Improvement;
use crate::promotion::Promotion;

/// How many passes over the game promotion gets before anything else is tried.
const HEAD_START: u64 = 32;
/// For how much work promotion and improvement get equal turns.
const EQUAL_TURNS: u64 = 1 << 21;
const MOST_BUCKETS: usize = 1 << 12;

/// Finds both players' winning regions and strategies.
pub fn solve(game: &Game, budget: &Budget) -> Result<Solution, Stop> {
    solve_with_head_start(game, HEAD_START, budget)
}

pub(crate) fn solve_with_head_start(game: &Game, passes: u64, budget: &Budget) -> Result<Solution, Stop> {
    let (mut board, order) = prepare(game, budget)?;
    if !Promotion::new(order).run(&mut board, passes * size(game))? {
        solve_by_components(&mut board, budget)?;
    }
    Ok(board.into_solution())
}

fn size(game: &Game) -> u64 {
    (game.vertex_count() + game.edges().all().len()) as u64
}

/// The board, and the vertices with the highest priority first.
fn prepare<'a>(game: &'a Game, budget: &'a Budget) -> Result<(Board<'a>, Vec<Vertex>), Stop> {
    let (reverse, survey) = (|| game.edges().reversed(), || (Opening::of(game), by_priority(game)));
    let (predecessors, (opening, order)) = budget.both(game.edges().all().len() >= LARGE, reverse, survey);
    Ok((Board::new(game, opening, predecessors, budget)?, order))
}

/// A counting sort on the leading bits of the priorities, which needs no second copy of the vertices.
pub(crate) fn by_priority(game: &Game) -> Vec<Vertex> {
    let top = game.vertices().map(|vertex| game.priority(vertex)).max().unwrap_or(0);
    let shift = (top as usize / game.vertex_count().clamp(1, MOST_BUCKETS) + 1).next_power_of_two().ilog2();
    let bucket = |vertex| ((top - game.priority(vertex)) >> shift) as usize;
    let mut ends = vec![0; (top >> shift) as usize + 2];
    game.vertices().for_each(|vertex| ends[bucket(vertex) + 1] += 1);
    (1..ends.len()).for_each(|place| ends[place] += ends[place - 1]);
    let mut order = vec![0; game.vertex_count()];
    for vertex in game.vertices() {
        order[ends[bucket(vertex)]] = vertex;
        ends[bucket(vertex)] += 1;
    }
    let mut start = 0;
    for &end in ends.iter().filter(|_| shift > 0) {
        order[std::mem::replace(&mut start, end)..end].sort_by_cached_key(|&vertex| Reverse(game.priority(vertex)));
    }
    order
}

fn solve_by_components(board: &mut Board, budget: &Budget) -> Result<(), Stop> {
    board.clear()?;
    let game = board.game;
    let unsolved: Vec<_> = game.vertices().filter(|&vertex| board.region(vertex).is_none()).collect();
    let components =
        ComponentFinder::new(game.vertex_count()).split(&unsolved, |vertex| game.successors(vertex), budget)?;
    let mut places = vec![0; game.vertex_count()];
    for component in components.lists() {
        let is_free = |vertex: &Vertex| board.region(*vertex).is_none();
        let mut members: Vec<_> = component.iter().copied().filter(is_free).collect();
        if members.is_empty() {
            continue;
        }
        members.sort_unstable();
        members.iter().zip(0..).for_each(|(&member, place)| places[member as usize] = place);
        let mut part = Game::default();
        for &member in &members {
            let inside = game.successors(member).iter().copied().filter(|next| *next != member && is_free(next));
            part.push(game.owner(member), game.priority(member), inside.map(|next| places[next as usize]));
        }
        let solution = solve_component(&part, budget)?;
        for player in [Player::Even, Player::Odd] {
            let won = members.iter().zip(&solution).filter(|(_, outcome)| outcome.winner() == player);
            board
                .settle(player, won.map(|(&member, won)| (member, won.choice().map(|next| members[next as usize]))))?;
        }
    }
    Ok(())
}

fn solve_component(game: &Game, budget: &Budget) -> Result<Solution, Stop> {
    let (mut board, order) = prepare(game, budget)?;
    let mut promotion = Promotion::new(order.clone());
    let mut improvement = None;
    // Where improvement is the quicker it is mostly done soon, so its share shrinks. On a large game a step misses the
    // cache often.
    let is_large = game.edges().all().len() >= LARGE;
    let mut turns = (0..).map(|step| if is_large { 16 } else { (1 + step * size(game) / EQUAL_TURNS).min(16) });
    let mut deadline = 2 * size(game);
    while !promotion.run(&mut board, deadline)? {
        // Splitting again only after halving keeps the recursion shallow.
        if board.unsolved <= game.vertex_count() / 2 {
            solve_by_components(&mut board, budget)?;
            break;
        }
        if let Some(solution) = improvement.get_or_insert_with(|| Improvement::new(game, &order)).step(budget)? {
            return Ok(solution);
        }
        deadline += turns.next().unwrap_or(1) * size(game);
    }
    Ok(board.into_solution())
}
