//! Every solver against the fixpoint that defines the winning regions, and the checker against wrong solutions.

use fastrand::Rng;
use twinproof_budget::{Budget, Stop};
use twinproof_checker::strategy;
use twinproof_model::game::{Game, Outcome, Player, Priority, Solution, Vertex};

use crate::improvement::Improvement;
use crate::portfolio::{by_priority, solve_with_head_start};
use crate::{Rules, solve, solve_from};

fn random_game(rng: &mut Rng, size: u32, priorities: Priority, degrees: std::ops::RangeInclusive<usize>) -> Game {
    let mut game = Game::default();
    // Short edges make many components.
    let reach = if rng.bool() { size } else { 3 };
    for vertex in 0..size {
        let near = vertex.saturating_sub(reach)..size.min(vertex + reach);
        let successors: Vec<_> = (0..rng.usize(degrees.clone())).map(|_| rng.u32(near.clone())).collect();
        game.push(Player::of(rng.u32(..)), rng.u32(..priorities), successors);
    }
    game
}

fn small_game(rng: &mut Rng) -> Game {
    let (size, priorities, least) = (rng.u32(1..25), rng.u32(1..7), usize::from(rng.u8(..4) > 0));
    random_game(rng, size, priorities, least..=3)
}

/// Even's region as nested fixpoints, one for each priority, the highest outermost.
fn winners_by_definition(game: &Game) -> Vec<Player> {
    fn fixpoint(game: &Game, sets: &mut [Vec<bool>], depth: usize) -> Vec<bool> {
        let Some(priority) = depth.checked_sub(1) else {
            let step = |vertex| {
                let mut good =
                    game.successors(vertex).iter().map(|&next| sets[game.priority(vertex) as usize][next as usize]);
                if game.owner(vertex) == Player::Even { good.any(|good| good) } else { good.all(|good| good) }
            };
            return game.vertices().map(step).collect();
        };
        sets[priority] = vec![priority % 2 == 0; game.vertex_count()];
        loop {
            let next = fixpoint(game, sets, priority);
            if next == sets[priority] {
                return next;
            }
            sets[priority] = next;
        }
    }
    let depth = game.vertices().map(|vertex| game.priority(vertex) as usize + 1).max().unwrap();
    let won = fixpoint(game, &mut vec![Vec::new(); depth], depth);
    won.into_iter().map(|won| if won { Player::Even } else { Player::Odd }).collect()
}

fn accepted(game: &Game, solution: &[Outcome]) -> bool {
    strategy::check(game, solution, |vertex| vertex.to_string(), &Budget::unlimited()).is_ok()
}

fn winners(solution: &[Outcome]) -> Vec<Player> {
    solution.iter().map(|outcome| outcome.winner()).collect()
}

fn every_solution(game: &Game) -> Vec<Solution> {
    let budget = Budget::unlimited();
    let mut solutions = vec![solve(game, &budget).unwrap(), solve_with_head_start(game, 0, &budget).unwrap()];
    if game.vertex_count() < 1000 && game.edges().lists().all(|successors| !successors.is_empty()) {
        let order = by_priority(game);
        let mut improvement = Improvement::new(game, &order);
        solutions.extend(std::iter::repeat_with(|| improvement.step(&budget).unwrap()).flatten().next());
    }
    solutions
}

#[test]
fn solvers_agree_with_the_definition() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let game = small_game(&mut rng);
        let expected = winners_by_definition(&game);
        for solution in every_solution(&game) {
            assert_eq!(winners(&solution), expected, "{game:?}");
            assert!(accepted(&game, &solution), "{game:?}");
        }
    }
}

#[test]
fn strategies_win_larger_games_with_many_priorities() {
    let mut rng = Rng::with_seed(2);
    for round in 0..600 {
        let size = if round % 200 == 0 { 40_000 } else { rng.u32(20..400) };
        let (priorities, most) = (rng.u32(2..size.min(500)), rng.usize(2..5));
        let game = random_game(&mut rng, size, priorities, 1..=most);
        assert!(every_solution(&game).iter().all(|solution| accepted(&game, solution)), "round {round}");
    }
}

#[test]
fn the_checker_accepts_exactly_the_winning_strategies() {
    let mut rng = Rng::with_seed(3);
    let mut refused = 0;
    for _ in 0..5000 {
        let game = small_game(&mut rng);
        let mut claim = solve(&game, &Budget::unlimited()).unwrap();
        let flip_all = rng.u8(..8) == 0;
        for vertex in game.vertices().filter(|_| flip_all || rng.u8(..8) == 0).collect::<Vec<_>>() {
            let winner = claim[vertex as usize].winner();
            let winner = if flip_all || rng.u8(..4) == 0 { winner.opponent() } else { winner };
            let choice = if rng.u8(..8) == 0 {
                rng.choice(game.vertices())
            } else {
                rng.choice(game.successors(vertex)).copied()
            };
            claim[vertex as usize] = Outcome::new(winner, choice);
        }
        let is_right = [Player::Even, Player::Odd].into_iter().all(|player| {
            // Outside their region the player is stuck, and inside they have only the claimed move.
            let mut bound = Game::default();
            for (vertex, outcome) in game.vertices().zip(&claim) {
                let (owner, successors) = (game.owner(vertex), game.successors(vertex).iter().copied());
                let allowed = successors.filter(|&next| owner != player || outcome.choice() == Some(next));
                if outcome.winner() == player {
                    bound.push(owner, game.priority(vertex), allowed)
                } else {
                    bound.push(player, 0, [])
                }
            }
            winners_by_definition(&bound) == winners(&claim)
        });
        assert_eq!(accepted(&game, &claim), is_right, "{game:?} {claim:?}");
        refused += usize::from(!is_right);
    }
    assert!(refused > 1000);
    assert!(!accepted(&small_game(&mut rng), &[]));
}

/// A finished game, revealed from `met[0]`.
struct Revealed<'a> {
    game: &'a Game,
    met: Vec<Vertex>,
    numbers: Vec<Option<Vertex>>,
}

impl<'a> Revealed<'a> {
    fn new(game: &'a Game, start: Vertex) -> Self {
        Self { game, met: vec![start], numbers: game.vertices().map(|vertex| (vertex == start).then_some(0)).collect() }
    }
}

impl Rules for Revealed<'_> {
    type Error = Stop;

    fn expand(&mut self, vertex: Vertex, successors: &mut Vec<Vertex>) -> Result<(Player, Priority), Stop> {
        let vertex = self.met[vertex as usize];
        for &next in self.game.successors(vertex) {
            successors.push(*self.numbers[next as usize].get_or_insert_with(|| {
                self.met.push(next);
                self.met.len() as Vertex - 1
            }));
        }
        Ok((self.game.owner(vertex), self.game.priority(vertex)))
    }
}

#[test]
fn solving_on_the_fly_gives_winning_strategies() {
    let (mut rng, budget) = (Rng::with_seed(4), Budget::unlimited());
    for round in 0..4000 {
        let game =
            if round % 20 == 0 { random_game(&mut rng, 5000, 1 + round / 20 % 5, 1..=3) } else { small_game(&mut rng) };
        let start = rng.u32(game.vertices());
        let mut rules = Revealed::new(&game, start);
        let part = solve_from(&mut rules, &budget).unwrap();
        // Overwriting a full solution with the decided part must leave a solution.
        let mut solution = solve(&game, &budget).unwrap();
        assert_eq!(part.outcome(0).unwrap().winner(), solution[start as usize].winner());
        for (number, &vertex) in (0..).zip(&rules.met) {
            let Some(outcome) = part.outcome(number) else { continue };
            assert!(outcome.choice().is_none_or(|next| part.outcome(next).is_some()));
            solution[vertex as usize] =
                Outcome::new(outcome.winner(), outcome.choice().map(|next| rules.met[next as usize]));
        }
        assert!(accepted(&game, &solution), "round {round}");
    }
}

#[test]
fn an_endless_game_is_left_once_its_first_vertex_is_decided() {
    /// Odd chooses between a path that never ends, from vertex 4 on, and three vertices on which Even can only idle.
    struct Endless;
    impl Rules for Endless {
        type Error = Stop;
        fn expand(&mut self, vertex: Vertex, successors: &mut Vec<Vertex>) -> Result<(Player, Priority), Stop> {
            successors.extend(match vertex {
                0 => vec![4, 1],
                1..4 => vec![2, 3],
                _ => vec![vertex + 1],
            });
            Ok((if vertex == 0 { Player::Odd } else { Player::Even }, 1))
        }
    }
    let part = solve_from(&mut Endless, &Budget::unlimited()).unwrap();
    assert_eq!(part.outcome(0), Some(Outcome::new(Player::Odd, Some(1))));
}

#[test]
fn a_short_win_behind_idle_cycles_is_found_early() {
    // At each level Odd may enter a large tree that Even wins, or an idle cycle whose only exit is the next level.
    let (levels, tree, mut game) = (5, 1 << 16, Game::default());
    for first in (0..levels).map(|level| 3 * level) {
        game.push(Player::Odd, 0, [3 * levels, first + 1]);
        game.push(Player::Even, 1, [first + 2].into_iter().chain(Some(first + 3).filter(|next| *next < 3 * levels)));
        game.push(Player::Even, 1, [first + 1]);
    }
    (0..tree).for_each(|node| game.push(Player::Odd, 0, [1, 2].map(|child| 3 * levels + (2 * node + child) % tree)));
    let mut rules = Revealed::new(&game, 0);
    assert_eq!(solve_from(&mut rules, &Budget::unlimited()).unwrap().outcome(0).unwrap().winner(), Player::Odd);
    assert!(rules.met.len() < 200, "{} vertices were met", rules.met.len());
}

#[test]
fn a_long_search_of_evens_does_not_starve_a_deeper_win() {
    let (length, mut game) = (1 << 16, Game::default());
    for successors in [&[4, 1][..], &[2], &[3]] {
        game.push(Player::Odd, 0, successors.iter().copied());
    }
    game.push(Player::Even, 0, []);
    (0..length).for_each(|step| game.push(Player::Even, 0, [4 + (step + 1) % length]));
    let mut rules = Revealed::new(&game, 0);
    assert_eq!(solve_from(&mut rules, &Budget::unlimited()).unwrap().outcome(0).unwrap().winner(), Player::Odd);
    assert!(rules.met.len() < 200, "{} vertices were met", rules.met.len());
}

#[test]
fn a_spent_budget_stops_the_solver() {
    let budget = Budget::unlimited();
    budget.cancel();
    assert_eq!(solve(&random_game(&mut Rng::with_seed(5), 50, 5, 1..=3), &budget), Err(Stop::Cancelled));
}
