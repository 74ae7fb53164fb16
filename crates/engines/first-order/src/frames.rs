//! What property-directed reachability has learnt: at each location, cubes that take many loop iterations to reach.

use std::rc::Rc;

use twinproof_model::first_order::{Formula, Structure};

use crate::cube::Cube;
use crate::graph::{Graph, Way};

/// The level of a lemma that holds however often runs loop.
pub const ALWAYS: u32 = u32::MAX;

/// No run that has closed at most `level` loops is in `cube`.
#[derive(Clone)]
pub struct Lemma {
    pub cube: Rc<Cube>,
    pub level: u32,
    /// When it got its level.
    pub since: u64,
    pub obstacle: Option<Rc<Obstacle>>,
}

/// A state that kept a lemma from the next level. It does so until a newer lemma excludes it.
pub struct Obstacle {
    pub way: Way,
    pub state: Structure,
    pub found: u64,
}

pub struct Frames<'a> {
    graph: &'a Graph<'a>,
    pub lemmas: Vec<Vec<Lemma>>,
    pub clock: u64,
}

impl<'a> Frames<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        Self { graph, lemmas: vec![Vec::new(); graph.system.locations.len()], clock: 0 }
    }

    pub fn at(&self, location: usize, level: u32) -> impl Iterator<Item = &Lemma> {
        self.lemmas[location].iter().filter(move |lemma| lemma.level >= level)
    }

    /// The lemmas that hold before a step along `way` that arrives at `level`.
    pub fn before(&self, way: Way, level: u32) -> impl Iterator<Item = &Lemma> {
        let level = level - u32::from(self.graph.goes_back(way));
        self.graph.edge(way).into_iter().flat_map(move |edge| self.at(edge.from, level))
    }

    pub fn excludes(&self, location: usize, cube: &Cube, level: u32) -> bool {
        self.at(location, level).any(|lemma| lemma.cube.subsumes(cube, &self.graph.system.vocabulary))
    }

    /// Adds a lemma at `location`, and wherever it follows because the edges on the way cannot affect it.
    pub fn add(&mut self, location: usize, cube: &Rc<Cube>, level: u32) {
        let (graph, mut pending) = (self.graph, vec![location]);
        self.clock += 1;
        while let Some(location) = pending.pop() {
            if self.excludes(location, cube, level) {
                self.lemmas[location].retain(|old| old.level >= level || old.cube != *cube);
                continue;
            }
            let is_weaker = |old: &Lemma| old.cube == *cube || cube.subsumes(&old.cube, &graph.system.vocabulary);
            self.lemmas[location].retain(|old| old.level > level || !is_weaker(old));
            self.lemmas[location].push(Lemma { cube: cube.clone(), level, since: self.clock, obstacle: None });
            let next = graph.edges_out[location].iter().map(|&edge| graph.system.edges[edge].to);
            pending.extend(next.filter(|&next| graph.passage(next, &cube.symbols).is_some()));
            if graph.is_sealed(location, &cube.symbols) {
                pending.extend(&graph.component(location).locations[1..]);
            }
        }
    }

    /// If one more iteration leads from `level` to nothing new, the lemmas above it are inductive: marks them so.
    pub fn settle(&mut self, level: u32) -> bool {
        let graph = self.graph;
        let closing = graph.ways_in.iter().flatten().filter(|&&way| graph.goes_back(way));
        let mut lemmas = closing.filter_map(|&way| graph.edge(way)).flat_map(|edge| &self.lemmas[edge.from]);
        let is_fixpoint = lemmas.all(|lemma| lemma.level != level);
        if is_fixpoint {
            self.confirm(level);
        }
        is_fixpoint
    }

    /// Marks the lemmas above `level` as holding always.
    pub fn confirm(&mut self, level: u32) {
        self.clock += 1;
        for lemma in self.lemmas.iter_mut().flatten().filter(|lemma| (level + 1..ALWAYS).contains(&lemma.level)) {
            (lemma.level, lemma.since) = (ALWAYS, self.clock);
        }
    }

    /// Forgets the lemmas that are not known to hold always.
    pub fn retract(&mut self) {
        self.lemmas.iter_mut().for_each(|lemmas| lemmas.retain(|lemma| lemma.level == ALWAYS));
    }

    /// The literals that short lemmas add to `cube`.
    pub fn consequences(&self, location: usize, cube: &Cube, level: u32) -> Vec<Formula> {
        let short = self.at(location, level).filter(|lemma| (2..=3).contains(&lemma.cube.literals.len()));
        short.flat_map(|lemma| lemma.cube.consequences(cube, &self.graph.system.vocabulary)).collect()
    }

    pub fn cubes(&self, level: u32) -> Vec<Vec<Cube>> {
        let cubes = |location| self.at(location, level).map(|lemma| Cube::clone(&lemma.cube)).collect();
        (0..self.lemmas.len()).map(cubes).collect()
    }
}
