//! The game of a formula, in packed positions. It must agree with [`twinproof_model::mu::Referee`].

use twinproof_budget::{Budget, Stop};
use twinproof_explicit::{NONE, Space, Steps, shortest_path};
use twinproof_games::Rules;
use twinproof_model::game::{Player, Priority, Vertex};
use twinproof_model::mu::{ATTACKER, DEFENDER, Formula, Node, NodeId, Selector, continuations, nth_tuple};
use twinproof_model::{Failure, Fault, Halt, Numbered};

use crate::guide::Guide;
use crate::quotient::{Merged, Observations, merge};
use crate::rows::Rows;

/// Initial tuples can be far too many to list, and one may already refute the formula.
const START_BATCH: usize = 1 << 10;

pub enum Interruption {
    Halted(Halt),
    /// The game has more moves than it was allowed.
    Outgrown,
}

impl From<Halt> for Interruption {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

impl From<Stop> for Interruption {
    fn from(stop: Stop) -> Self {
        Self::Halted(stop.into())
    }
}

/// One copy, as the game moves it.
pub struct Side {
    /// Its place among the spaces. Copies of one system share theirs.
    pub space: usize,
    /// With it, states are classes and labels are classes of events.
    pub merged: Option<Merged>,
    /// For each label.
    selectors: Vec<Vec<Selector>>,
    observations: Observations,
    /// A copy of the same system that is moved by the same events, so that one may keep up with the other.
    twin: Option<usize>,
    guide: Guide,
}

impl Side {
    /// A state of the space that this state stands for.
    pub fn original(&self, state: u32) -> u32 {
        self.merged.as_ref().map_or(state, |merged| merged.originals[state as usize])
    }

    pub fn image(&self, original: u32) -> u32 {
        self.merged.as_ref().map_or(original, |merged| merged.classes[original as usize])
    }
}

/// The defender tries the least move first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Whether it leaves twins in different states.
    differs: bool,
    stays_in_mu: bool,
    /// From the way out of its loop.
    distance: u32,
}

pub struct Arena<'a> {
    pub formula: &'a Formula,
    pub spaces: Vec<Space>,
    pub sides: Vec<Side>,
    /// For each copy, its initial states.
    initial: Vec<Vec<u32>>,
    /// Vertex 0 is the start.
    positions: Rows,
    /// Each node that has tests with what they read, and whether one of them passes.
    tested: Rows,
    passes: Vec<bool>,
    /// The states of the position that is being expanded, and its moves.
    states: Vec<u32>,
    moves: Vec<(Rank, Vertex)>,
    /// How many moves the game has, and may have.
    made: usize,
    allowance: usize,
    has_stepped: bool,
    budget: &'a Budget,
}

impl<'a> Arena<'a> {
    pub fn new(formula: &'a Formula, budget: &'a Budget) -> Result<Self, Halt> {
        let (systems, places) = formula.systems();
        let spaces = systems.into_iter().map(|system| Space::new(system, budget)).collect::<Result<Vec<_>, _>>()?;
        let sides = formula.actors.iter().zip(places).map(|(actor, space)| {
            let selectors = spaces[space].events().labels().map(|label| actor.selectors_of(label)).collect();
            Side {
                space,
                merged: None,
                selectors,
                observations: Observations::default(),
                twin: None,
                guide: Guide::default(),
            }
        });
        let (mut sides, copies): (Vec<_>, _) = (sides.collect(), formula.actors.len());
        for actor in 0..copies {
            let unused = |actor: usize| sides[actor].selectors.iter().map(Vec::is_empty);
            let is_twin = |&other: &usize| {
                other != actor && sides[other].space == sides[actor].space && unused(other).eq(unused(actor))
            };
            sides[actor].twin = (0..copies).find(is_twin);
        }
        let (positions, tested) = (Rows::new(copies), Rows::new(copies));
        let (initial, passes, states, moves) = Default::default();
        Ok(Self {
            formula,
            spaces,
            sides,
            initial,
            positions,
            tested,
            passes,
            states,
            moves,
            made: 0,
            allowance: 0,
            has_stepped: false,
            budget,
        })
    }

    /// Forgets the positions, and allows the new game so many moves.
    pub fn restart(&mut self, allowance: usize) -> Result<(), Stop> {
        (self.made, self.allowance) = (0, allowance);
        self.positions = Rows::new(self.sides.len());
        let initial = self.sides.iter().enumerate().map(|(actor, side)| {
            let states = self.spaces[side.space].initial().iter().map(|&state| side.image(state));
            let is_needed = self.formula.node(self.formula.root).needs.contains(actor);
            states.collect::<Numbered<_>>().into_iter().take(if is_needed { usize::MAX } else { 1 }).collect()
        });
        self.initial = initial.collect();
        self.positions.intern_start(0).map(drop)
    }

    pub fn position_count(&self) -> usize {
        self.positions.count()
    }

    /// The node of a vertex, once the initial states are chosen, and each copy that it needs with its state.
    pub fn position(&self, vertex: Vertex) -> Option<(NodeId, impl Iterator<Item = (usize, u32)>)> {
        let mut row = self.positions.get(vertex);
        let node = row.next().filter(|&node| node != NONE)?;
        Some((node, row.enumerate().filter(move |&(actor, _)| self.formula.node(node).needs.contains(actor))))
    }

    /// The transitions of the systems that are explored already.
    pub fn known_size(&self) -> usize {
        self.spaces.iter().filter_map(Space::explored).map(|graph| graph.edge_count()).sum()
    }

    /// Reduces every copy, unless a system that is still to be explored has more than `most` transitions.
    pub fn reduce(&mut self, most: usize) -> Result<bool, Halt> {
        for space in self.spaces.iter_mut().filter(|space| space.explored().is_none()) {
            let (mut known, mut transitions) = (space.initial().iter().max().map_or(0, |last| last + 1), 0);
            let mut state = 0;
            while state < known {
                let edges = space.edges(state)?;
                known = edges.iter().fold(known, |known, edge| known.max(edge.target + 1));
                (state, transitions) = (state + 1, transitions + edges.len());
                if transitions > most {
                    return Ok(false);
                }
            }
        }
        for (side, actor) in self.sides.iter_mut().zip(&self.formula.actors) {
            let space = &mut self.spaces[side.space];
            let (merged, selectors) = merge(space, actor, &side.selectors, &mut side.observations, self.budget)?;
            (side.merged, side.selectors) = (Some(merged), selectors);
        }
        Ok(true)
    }

    /// Why the verdict says less than it seems to, if it does.
    pub fn vacuity(&self) -> Option<String> {
        if let Some(space) = self.spaces.iter().find(|space| space.initial().is_empty()) {
            return Some(twinproof_model::wording::no_initial_state(space.system().name()));
        }
        let is_modal = self.formula.nodes.iter().any(|node| !node.modalities.is_empty());
        (is_modal && !self.has_stepped)
            .then(|| "Only the initial states were looked at: the formula takes no step from them.".to_owned())
    }

    fn passes_a_test(&mut self, id: NodeId, node: &Node) -> Result<bool, Halt> {
        let mut observed = vec![0; self.sides.len()];
        for actor in node.needs.ones() {
            let side = &mut self.sides[actor];
            let state = side.original(self.states[actor]);
            observed[actor] = side.observations.of(state, &self.spaces[side.space], &self.formula.actors[actor])?;
        }
        let (row, is_new) = self.tested.intern(id, node, &observed)?;
        if is_new {
            let state_of = |actor: usize| {
                let side = &self.sides[actor];
                self.spaces[side.space].valuation(side.original(self.states[actor]))
            };
            let mut results = node.tests.iter().map(|test| test.holds(&self.formula.actors, state_of));
            match results.find(|result| *result != Ok(false)) {
                Some(Err(fault)) => return Err(self.failure(fault, node)?),
                passed => self.passes.push(passed.is_some()),
            }
        }
        Ok(self.passes[row as usize])
    }

    /// A fault in a test, with the states of all copies and a run of the first to its state.
    fn failure(&mut self, fault: Fault, node: &Node) -> Result<Halt, Halt> {
        let mut failure = Failure { fault, trace: Vec::new(), variables: Vec::new() };
        for (place, actor) in node.needs.ones().enumerate() {
            let (side, name) = (&self.sides[actor], &self.formula.actors[actor].name);
            let (space, state) = (&mut self.spaces[side.space], side.original(self.states[actor]));
            let described = space.system().describe(&space.state(state), false).into_iter();
            let qualified = |variable: &str| [name, variable].join(if variable.is_empty() { "" } else { "." });
            failure.variables.extend(described.map(|(variable, value)| (qualified(&variable), value)));
            let initial = space.initial().to_vec();
            if place == 0
                && let Some(path) = shortest_path(space, &initial, self.budget, |_, other| other == state)?
            {
                failure.trace = path.edges.iter().map(|edge| space.events().label(edge.label).clone()).collect();
            }
        }
        Ok(Halt::Failed(Box::new(failure)))
    }

    /// The attacker picks among one batch of initial tuples, or passes on to the next batch.
    fn start(&mut self, batch: u32, successors: &mut Vec<Vertex>) -> Result<(), Interruption> {
        let (root, first) = (self.formula.root, batch as usize * START_BATCH);
        for number in first..=first + START_BATCH {
            let Some(states) = nth_tuple(&self.initial, number) else { break };
            successors.push(match number - first {
                START_BATCH => self.positions.intern_start(batch + 1)?,
                _ => self.positions.intern(root, self.formula.node(root), &states)?.0,
            });
            self.count_moves(1)?;
        }
        Ok(())
    }

    /// The state of `actor` that is the same as its twin's.
    fn mirrored(&self, actor: usize, node: &Node) -> Option<u32> {
        let side = &self.sides[actor];
        let twin = side.twin.filter(|&twin| node.needs.contains(twin))?;
        Some(side.image(self.sides[twin].original(self.states[twin])))
    }

    /// Fills `moves`.
    fn gather(&mut self, id: NodeId, node: &Node) -> Result<(), Halt> {
        let formula = self.formula;
        let rank = |next: &Node, mirrors: bool, distance| Rank {
            differs: !mirrors,
            stays_in_mu: next.priority % 2 == 1,
            distance,
        };
        let is_mirrored = |actor| self.mirrored(actor, node) == Some(self.states[actor]);
        let are_alike = !node.jumps.is_empty() && node.needs.ones().any(is_mirrored);
        for &next in &node.jumps {
            let (vertex, _) = self.positions.intern(next, formula.node(next), &self.states)?;
            self.moves.push((rank(formula.node(next), are_alike, 0), vertex));
        }
        let is_search = node.owner == DEFENDER && node.priority % 2 == 1 && node.jumps.is_empty();
        for (actor, modalities) in node.movers() {
            let (state, mirrored) = (self.states[actor], self.mirrored(actor, node));
            let Side { space, merged, selectors, guide, .. } = &mut self.sides[actor];
            let (edges, distances) = match merged {
                Some(Merged { graph, .. }) => {
                    let distances = is_search.then(|| guide.distances((id, modalities), (graph, selectors), self.made));
                    (graph.edges(state), distances.flatten())
                }
                None => (self.spaces[*space].edges(state)?, None),
            };
            for edge in edges {
                self.states[actor] = edge.target;
                for next in continuations(modalities, &selectors[edge.label as usize]) {
                    let (vertex, _) = self.positions.intern(next, formula.node(next), &self.states)?;
                    let distance = distances.filter(|_| next == id).map_or(0, |table| table[edge.target as usize]);
                    self.moves.push((rank(formula.node(next), mirrored == Some(edge.target), distance), vertex));
                    self.has_stepped = true;
                }
            }
            self.states[actor] = state;
        }
        Ok(())
    }

    fn count_moves(&mut self, more: usize) -> Result<(), Interruption> {
        self.made += more;
        if self.made > self.allowance { Err(Interruption::Outgrown) } else { Ok(()) }
    }
}

impl Rules for Arena<'_> {
    type Error = Interruption;

    fn expand(&mut self, vertex: Vertex, successors: &mut Vec<Vertex>) -> Result<(Player, Priority), Interruption> {
        self.states.clear();
        self.states.extend(self.positions.get(vertex));
        let id = self.states.remove(0);
        if id == NONE {
            return self.start(self.states[0], successors).map(|()| (ATTACKER, 0));
        }
        let node = self.formula.node(id);
        if !node.tests.is_empty() && self.passes_a_test(id, node)? {
            return Ok((node.owner.opponent(), node.priority));
        }
        self.moves.clear();
        self.gather(id, node)?;
        if node.owner == DEFENDER {
            self.moves.sort_by_key(|&(rank, _)| rank);
        }
        successors.extend(self.moves.iter().map(|&(_, next)| next));
        self.count_moves(self.moves.len())?;
        Ok((node.owner, node.priority))
    }
}
