//! The shape of a system's control flow: an order of its locations, its loops, and the ways into each location.

use std::borrow::Cow;
use std::collections::BTreeSet;

use twinproof_model::first_order::{Edge, Formula, Symbol, TransitionSystem};

/// A way to come to a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Start,
    Edge(usize),
}

/// A strongly connected component.
#[derive(Default)]
pub struct Component {
    /// In order.
    pub locations: Vec<usize>,
    /// What its edges update.
    pub changes: BTreeSet<Symbol>,
    /// Whether runs can enter it anywhere but at its first location.
    has_side_entry: bool,
    /// The edges between its locations, in the order of their sources.
    pub inside: Vec<usize>,
    pub exits: Vec<usize>,
}

impl Component {
    pub fn keeps(&self, symbols: &[Symbol]) -> bool {
        symbols.iter().all(|symbol| !self.changes.contains(symbol))
    }
}

pub struct Graph<'a> {
    pub system: &'a TransitionSystem,
    /// They hold after the first edge.
    pub axioms: &'a [Formula],
    /// The locations that edges lead to from the start, in reverse postorder.
    pub order: Vec<usize>,
    pub ways_in: Vec<Vec<Way>>,
    /// For each location, its edges, those that stay there first.
    pub edges_out: Vec<Vec<usize>>,
    /// For each edge, the inputs that it reads.
    pub inputs: Vec<Vec<Symbol>>,
    /// No edge leads to an earlier one.
    pub components: Vec<Component>,
    component_of: Vec<usize>,
    rank: Vec<usize>,
}

impl<'a> Graph<'a> {
    pub fn new(system: &'a TransitionSystem) -> Self {
        let count = system.locations.len();
        let mut edges_out = vec![Vec::new(); count];
        for (index, edge) in system.edges.iter().enumerate() {
            edges_out[edge.from].push(index);
        }
        edges_out.iter_mut().for_each(|edges| edges.sort_by_key(|&it| system.edges[it].to != system.edges[it].from));
        let order = reverse_postorder(system, &edges_out);
        let (mut rank, mut ways_in) = (vec![usize::MAX; count], vec![Vec::new(); count]);
        ways_in[0].push(Way::Start);
        for (position, &location) in order.iter().enumerate() {
            rank[location] = position;
            edges_out[location].iter().for_each(|&edge| ways_in[system.edges[edge].to].push(Way::Edge(edge)));
        }
        let inputs = |edge: &Edge| {
            let read = Formula::And(edge.updates.iter().map(|it| it.reads()).chain([edge.guard.clone()]).collect());
            read.symbols().into_iter().filter(|&symbol| system.vocabulary[symbol].input).collect()
        };
        let inputs = system.edges.iter().map(inputs).collect();
        let (components, component_of) = (Vec::new(), vec![usize::MAX; count]);
        let mut graph = Self { system, axioms: &[], order, ways_in, edges_out, inputs, components, component_of, rank };
        graph.find_components();
        graph
    }

    pub fn with_axioms(self, axioms: &'a [Formula]) -> Self {
        Self { axioms, ..self }
    }

    /// The second pass of Kosaraju's algorithm.
    fn find_components(&mut self) {
        for &root in &self.order {
            let mut pending = Vec::from_iter((self.component_of[root] == usize::MAX).then_some(root));
            self.components.extend(pending.iter().map(|_| Component::default()));
            while let Some(location) = pending.pop() {
                if self.component_of[location] == usize::MAX {
                    self.component_of[location] = self.components.len() - 1;
                    pending.extend(self.ways_in[location].iter().filter_map(|&way| Some(self.edge(way)?.from)));
                }
            }
            self.components[self.component_of[root]].locations.push(root);
        }
        for &index in self.order.iter().flat_map(|&location| &self.edges_out[location]) {
            let edge = &self.system.edges[index];
            let (from, to) = (self.component_of[edge.from], self.component_of[edge.to]);
            if from == to {
                self.components[from].inside.push(index);
                self.components[from].changes.extend(edge.updates.iter().map(|update| update.symbol));
            } else {
                self.components[from].exits.push(index);
                self.components[to].has_side_entry |= self.components[to].locations[0] != edge.to;
            }
        }
    }

    pub fn component(&self, location: usize) -> &Component {
        &self.components[self.component_of[location]]
    }

    /// Whether no path leads from `location` to `other`, judging by the order of their components.
    pub fn is_after(&self, location: usize, other: usize) -> bool {
        self.component_of[location] > self.component_of[other]
    }

    pub fn heads(&self, component: &Component) -> Vec<usize> {
        component.locations.iter().copied().filter(|&location| self.is_loop_head(location)).collect()
    }

    /// Whether `location` is the only entry to loops that all leave `symbols` as they are.
    pub fn is_sealed(&self, location: usize, symbols: &[Symbol]) -> bool {
        let component = self.component(location);
        component.locations[0] == location && !component.has_side_entry && component.keeps(symbols)
    }

    pub fn has_loops(&self) -> bool {
        self.components.iter().any(|component| !component.inside.is_empty())
    }

    pub fn edge(&self, way: Way) -> Option<&'a Edge> {
        match way {
            Way::Start => None,
            Way::Edge(edge) => Some(&self.system.edges[edge]),
        }
    }

    /// Whether `way` closes a loop.
    pub fn goes_back(&self, way: Way) -> bool {
        self.edge(way).is_some_and(|edge| self.rank[edge.to] <= self.rank[edge.from])
    }

    pub fn is_loop_head(&self, location: usize) -> bool {
        self.ways_in[location].iter().any(|&way| self.goes_back(way))
    }

    /// The only way into `location`, if there is just one and it leaves `symbols` as they are.
    pub fn passage(&self, location: usize, symbols: &[Symbol]) -> Option<&'a Edge> {
        let [way] = self.ways_in[location][..] else { return None };
        self.edge(way).filter(|edge| preserves(edge, symbols))
    }

    pub fn guard(&self, way: Way) -> Cow<'a, Formula> {
        self.edge(way).map_or(Cow::Owned(Formula::TRUE), |edge| Cow::Borrowed(&edge.guard))
    }

    /// What must be true before `way` for `formula` to be true after it.
    pub fn precondition(&self, way: Way, formula: &Formula) -> Formula {
        self.edge(way).map_or_else(|| self.system.initially(formula), |edge| edge.precondition(formula))
    }

    /// The parts of what is to be proved, each with its location, in order.
    pub fn goals(&self) -> Vec<(usize, &'a Formula)> {
        let parts =
            |&location: &usize| self.system.locations[location].safe.conjuncts().iter().map(move |it| (location, it));
        self.order.iter().flat_map(parts).collect()
    }
}

pub fn preserves(edge: &Edge, symbols: &[Symbol]) -> bool {
    edge.updates.iter().all(|update| !symbols.contains(&update.symbol))
}

/// Later edges are followed first, so that the order is that of the text where it can be.
fn reverse_postorder(system: &TransitionSystem, edges_out: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; edges_out.len()]);
    let mut stack = vec![(0, edges_out[0].iter())];
    seen[0] = true;
    while let Some((location, edges)) = stack.last_mut() {
        match edges.next_back().map(|&edge| system.edges[edge].to) {
            Some(next) if !std::mem::replace(&mut seen[next], true) => stack.push((next, edges_out[next].iter())),
            Some(_) => {}
            None => {
                order.push(*location);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
