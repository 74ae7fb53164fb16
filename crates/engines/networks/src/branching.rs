//! CTL as a parity game between a defender and an attacker of the formula, for the game solver.

use twinproof_budget::Budget;
use twinproof_games::{Rules, solve_from};
use twinproof_model::game::{Player, Priority, Vertex};
use twinproof_model::mu::{ATTACKER, DEFENDER};
use twinproof_model::network::{Paths, Temporal};
use twinproof_model::{Graph, Halt, Numbered};

/// A path. With `loops_to`, its last state is followed by the one at that position.
pub struct Play {
    pub states: Vec<u32>,
    pub loops_to: Option<usize>,
}

/// A place in the formula. Whoever cannot move loses.
enum Node {
    /// The attacker picks an initial state, and the play goes on at this node.
    Start(usize),
    /// The defender wins if the atom has this value.
    Atom(usize, bool),
    /// An endless play is lost by the one who claims an `until`.
    Pick(Player, Priority, Vec<usize>),
    Step(Player, usize),
}

struct Arena<'a, F> {
    nodes: Vec<Node>,
    graph: &'a Graph,
    holds: F,
    positions: Numbered<(usize, u32)>,
}

/// If an initial state breaks the formula, the attacker's play for as long as the defender picks no step.
pub fn refute(
    formula: &Temporal<usize>,
    graph: &Graph,
    holds: impl FnMut(u32, usize) -> Result<bool, Halt>,
    budget: &Budget,
) -> Result<Option<Play>, Halt> {
    let mut nodes = Vec::new();
    let root = add(formula, DEFENDER, &mut nodes);
    nodes.push(Node::Start(root));
    let mut arena = Arena { positions: [(nodes.len() - 1, 0)].into_iter().collect(), nodes, graph, holds };
    let game = solve_from(&mut arena, budget)?;
    if game.outcome(0).is_some_and(|outcome| outcome.winner() == DEFENDER) {
        return Ok(None);
    }
    let node = |vertex: Vertex| &arena.nodes[arena.positions[vertex as usize].0];
    let (mut arrivals, mut vertex) = (Numbered::default(), 0);
    let loops_to = loop {
        let next = match node(vertex) {
            Node::Atom(..) | Node::Step(DEFENDER, _) => None,
            Node::Pick(DEFENDER, ..) => {
                game.successors(vertex).iter().copied().rfind(|it| !matches!(node(*it), Node::Atom(..)))
            }
            _ => game.outcome(vertex).and_then(|outcome| outcome.choice()),
        };
        let Some(next) = next else { break None };
        if let Node::Start(_) | Node::Step(..) = node(vertex)
            && let (earlier, false) = arrivals.insert_full(next)
        {
            break Some(earlier);
        }
        vertex = next;
    };
    Ok(Some(Play { states: arrivals.iter().map(|vertex| arena.positions[*vertex as usize].1).collect(), loops_to }))
}

/// Adds the nodes of a formula that `claimant` wants to be true, and gives the first.
fn add(formula: &Temporal<usize>, claimant: Player, nodes: &mut Vec<Node>) -> usize {
    let mover = |paths: &Paths| if *paths == Paths::Some { claimant } else { claimant.opponent() };
    let node = match formula {
        Temporal::Now(atom) => Node::Atom(*atom, claimant == DEFENDER),
        Temporal::Not(inner) => return add(inner, claimant.opponent(), nodes),
        Temporal::All(parts) => {
            Node::Pick(claimant.opponent(), 0, parts.iter().map(|it| add(it, claimant, nodes)).collect())
        }
        Temporal::Next(paths, inner) => Node::Step(mover(paths), add(inner, claimant, nodes)),
        Temporal::Until(paths, pair) => {
            let [meanwhile, goal] = pair.each_ref().map(|operand| add(operand, claimant, nodes));
            let step = nodes.len();
            nodes.extend([
                Node::Step(mover(paths), step + 2),
                Node::Pick(claimant.opponent(), 0, vec![meanwhile, step]),
            ]);
            Node::Pick(claimant, Priority::from(claimant == DEFENDER), vec![goal, step + 1])
        }
        Temporal::Quantified(..) => unreachable!("an instance has no quantifier"),
    };
    nodes.push(node);
    nodes.len() - 1
}

impl<F: FnMut(u32, usize) -> Result<bool, Halt>> Rules for Arena<'_, F> {
    type Error = Halt;

    fn expand(&mut self, vertex: Vertex, successors: &mut Vec<Vertex>) -> Result<(Player, Priority), Halt> {
        let (node, state) = self.positions[vertex as usize];
        let mut go = |node, state| successors.push(self.positions.insert_full((node, state)).0 as Vertex);
        Ok(match &self.nodes[node] {
            Node::Start(root) => {
                self.graph.initial.iter().for_each(|first| go(*root, *first));
                (ATTACKER, 0)
            }
            Node::Atom(atom, wanted) => (if (self.holds)(state, *atom)? == *wanted { ATTACKER } else { DEFENDER }, 0),
            Node::Pick(owner, priority, options) => {
                options.iter().for_each(|option| go(*option, state));
                (*owner, *priority)
            }
            Node::Step(owner, then) => {
                self.graph.edges(state).iter().for_each(|edge| go(*then, edge.target));
                (*owner, 0)
            }
        })
    }
}
