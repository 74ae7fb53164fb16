//! A labelled transition graph in flat arrays (compressed sparse rows).

use std::ops::Range;

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};

use crate::SILENT;

/// The most states, and the most edges, that a graph can have.
pub const MAX_INDEX: usize = i32::MAX as usize;

const LOOK_AHEAD: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    pub label: u32,
    pub target: u32,
}

/// The edges of each state are sorted and distinct, so its silent ones come first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    offsets: Vec<u32>,
    edges: Vec<Edge>,
    has_silent_edges: bool,
    pub initial: Vec<u32>,
    pub finals: FixedBitSet,
}

impl Graph {
    /// Sorts at most [`MAX_INDEX`] transitions by their source. There are as many states as `finals` has bits.
    pub fn from_transitions(
        transitions: impl Iterator<Item = (u32, Edge)> + Clone,
        initial: Vec<u32>,
        finals: FixedBitSet,
    ) -> Self {
        let states = finals.len();
        // Shifted by one, so that filling the rows turns their starts into their ends.
        let mut offsets = vec![0u32; states + 2];
        transitions.clone().for_each(|(source, _)| offsets[source as usize + 2] += 1);
        for state in 2..offsets.len() {
            offsets[state] += offsets[state - 1];
        }
        let mut edges = vec![Edge::default(); offsets[states + 1] as usize];
        transitions.for_each(|(source, edge)| {
            let next = &mut offsets[source as usize + 1];
            edges[*next as usize] = edge;
            *next += 1;
        });
        offsets.pop();
        let (mut start, mut kept) = (0, 0);
        for end in &mut offsets[1..] {
            let distinct = sort_distinct(&mut edges[start..*end as usize]);
            if kept != start {
                edges.copy_within(start..start + distinct, kept);
            }
            (start, kept) = (*end as usize, kept + distinct);
            *end = kept as u32;
        }
        edges.truncate(kept);
        let has_silent_edges = edges.iter().any(|edge| edge.label == SILENT);
        Self { offsets, edges, has_silent_edges, initial, finals }
    }

    /// Builds a graph on all threads. `row` pushes the edges of a state and tells whether it is final, and `edges` is about
    /// how many it looks at in all. `look_ahead` is told the next few states, to fetch what they need from memory.
    pub fn from_rows(
        (states, edges): (usize, usize),
        look_ahead: impl Fn(Range<usize>) + Sync,
        row: impl Fn(u32, &mut GraphBuilder) -> bool + Sync,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let mut whole = GraphBuilder::default();
        let fill = |states: Range<usize>, (piece, stop): &mut (GraphBuilder, Option<Stop>)| {
            let mut close = |state: usize| {
                if (state - states.start).is_multiple_of(LOOK_AHEAD) {
                    look_ahead(state..states.end.min(state + LOOK_AHEAD));
                }
                let is_final = row(state as u32, piece);
                piece.close_state(is_final)
            };
            *stop = states.clone().try_for_each(&mut close).err();
        };
        budget.in_ranges(states, rows_per_job(states, edges), fill, |_, (piece, stop)| {
            stop.map_or_else(|| whole.append(piece), Err)
        })?;
        Ok(whole.finish(Vec::new()))
    }

    pub fn state_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub fn has_silent_edges(&self) -> bool {
        self.has_silent_edges
    }

    pub fn states(&self) -> Range<u32> {
        0..self.state_count() as u32
    }

    #[inline]
    pub fn edges(&self, state: u32) -> &[Edge] {
        &self.edges[self.offsets[state as usize] as usize..self.offsets[state as usize + 1] as usize]
    }

    /// Those of all these states, end to end.
    #[inline]
    pub fn edges_of(&self, states: Range<u32>) -> &[Edge] {
        &self.edges[self.offsets[states.start as usize] as usize..self.offsets[states.end as usize] as usize]
    }

    #[inline]
    pub fn edges_on(&self, state: u32, label: u32) -> &[Edge] {
        let edges = self.edges(state);
        let rest = if label == SILENT { edges } else { &edges[edges.partition_point(|edge| edge.label < label)..] };
        &rest[..rest.iter().take_while(|edge| edge.label == label).count()]
    }

    #[inline]
    pub fn is_final(&self, state: u32) -> bool {
        self.finals.contains(state as usize)
    }

    /// Every edge with its source.
    pub fn transitions(&self) -> impl Iterator<Item = (u32, Edge)> + Clone {
        self.states().flat_map(|state| self.edges(state).iter().map(move |edge| (state, *edge)))
    }

    /// The states that can be reached from `roots`.
    pub fn reachable(&self, roots: &[u32]) -> FixedBitSet {
        let mut sweep = Sweep::new(self.state_count(), roots.iter().copied());
        while let Some(state) = sweep.take() {
            self.edges(state).iter().for_each(|edge| sweep.reach(edge.target));
        }
        sweep.reached
    }
}

/// A search that takes states in rising order where it can, and so reads a graph from front to back.
pub struct Sweep {
    pub reached: FixedBitSet,
    /// The reached states from this one on have not been taken.
    front: usize,
    /// Those that were reached after the front had passed them.
    behind: Vec<u32>,
}

impl Sweep {
    pub fn new(states: usize, roots: impl Iterator<Item = u32>) -> Self {
        let mut reached = FixedBitSet::with_capacity(states);
        reached.extend(roots.map(|root| root as usize));
        Self { reached, front: 0, behind: Vec::new() }
    }

    #[inline]
    pub fn reach(&mut self, state: u32) {
        if !self.reached.put(state as usize) & ((state as usize) < self.front) {
            self.behind.push(state);
        }
    }

    /// Gives each reached state once.
    #[inline]
    pub fn take(&mut self) -> Option<u32> {
        self.behind.pop().or_else(|| {
            let state = (self.front..self.reached.len()).find(|state| self.reached[*state])?;
            self.front = state + 1;
            Some(state as u32)
        })
    }
}

/// How many of these states to give a thread at a time: enough to be worth it, and few enough to stay in its cache.
pub fn rows_per_job(states: usize, edges: usize) -> usize {
    ((1 << 15) * states / (states + edges).max(1)).max(1)
}

/// Moves the distinct edges to the front, in order, and counts them.
#[inline]
fn sort_distinct(edges: &mut [Edge]) -> usize {
    let key = |edge: &Edge| u64::from(edge.label) << 32 | u64::from(edge.target);
    if edges.is_sorted_by(|a, b| key(a) < key(b)) {
        return edges.len();
    }
    edges.sort_unstable_by_key(key);
    let mut distinct = 1;
    for index in 1..edges.len() {
        if edges[index] != edges[distinct - 1] {
            edges[distinct] = edges[index];
            distinct += 1;
        }
    }
    distinct
}

/// Builds a [`Graph`] state by state, from state 0.
#[derive(Clone, Debug)]
pub struct GraphBuilder(Graph);

impl Default for GraphBuilder {
    fn default() -> Self {
        Self(Graph::from_transitions(std::iter::empty(), Vec::new(), FixedBitSet::new()))
    }
}

impl GraphBuilder {
    /// Adds an edge from the current state.
    #[inline]
    pub fn push(&mut self, label: u32, target: u32) {
        self.0.edges.push(Edge { label, target });
    }

    /// Makes the next state the current one.
    #[inline]
    pub fn close_state(&mut self, is_final: bool) -> Result<(), Stop> {
        let graph = &mut self.0;
        let state = graph.state_count();
        let start = graph.offsets[state] as usize;
        let end = start + sort_distinct(&mut graph.edges[start..]);
        if end.max(state) >= MAX_INDEX {
            return Err(Stop::Capacity);
        }
        graph.edges.truncate(end);
        graph.has_silent_edges |= graph.edges.get(start).is_some_and(|edge| edge.label == SILENT);
        graph.offsets.push(end as u32);
        if state >= graph.finals.len() {
            graph.finals.grow(2 * state + 64);
        }
        graph.finals.set(state, is_final);
        Ok(())
    }

    /// Moves the states of another builder behind these. Neither may have an open state with edges.
    pub fn append(&mut self, rest: &mut Self) -> Result<(), Stop> {
        let (graph, rest) = (&mut self.0, &mut rest.0);
        let (states, edges) = (graph.state_count(), graph.edge_count());
        if (states + rest.state_count()).max(edges + rest.edge_count()) >= MAX_INDEX {
            return Err(Stop::Capacity);
        }
        if states + rest.state_count() > graph.finals.len() {
            graph.finals.grow(2 * (states + rest.state_count()));
        }
        rest.finals.ones().for_each(|state| graph.finals.insert(states + state));
        rest.finals.clear();
        graph.offsets.extend(rest.offsets.drain(1..).map(|offset| offset + edges as u32));
        graph.edges.append(&mut rest.edges);
        graph.has_silent_edges |= std::mem::take(&mut rest.has_silent_edges);
        Ok(())
    }

    /// The states that are closed so far. Their edges may lead past them.
    pub fn closed(&self) -> &Graph {
        &self.0
    }

    pub fn finish(self, initial: Vec<u32>) -> Graph {
        let finals =
            FixedBitSet::with_capacity_and_blocks(self.0.state_count(), self.0.finals.as_slice().iter().copied());
        Graph { initial, finals, ..self.0 }
    }
}
