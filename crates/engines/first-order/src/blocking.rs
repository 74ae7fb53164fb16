//! Shows cubes unreachable by following them backwards, and learns a general lemma wherever the trail ends.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::Formula;
use twinproof_sat::{Model, satisfies};

use crate::cube::Cube;
use crate::frames::{ALWAYS, Frames, Lemma, Obstacle};
use crate::graph::{Graph, Way, preserves};
use crate::projection::Universals;
use crate::query::Query;

/// A cube to be shown unreachable. Unless it is a guess, it leads to the one below it on the stack.
#[derive(Clone)]
pub struct Obligation {
    pub location: usize,
    pub cube: Rc<Cube>,
    pub level: u32,
    /// Whether its failure says nothing about the obligations below it.
    pub is_guess: bool,
}

/// What is done with a cube inside a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loops {
    Follow,
    /// Where the lemmas add to what it says about the loop's setting, ask about that first.
    GuessSettings,
    /// Ask about the setting, and never go round: the lemmas at the heads of loops are all that is known there.
    Assume,
}

/// A query about one way into a location, with the levels that its premises give to what they prove.
struct Approach<'a> {
    query: Query<'a>,
    levels: Vec<u32>,
    /// Whether the way starts where it ends, so that what is to be proved may be assumed before it.
    stays: bool,
}

impl Approach<'_> {
    fn level(&self) -> u32 {
        let needed = self.levels.iter().enumerate().filter(|&(index, _)| self.query.needed_premise(index));
        needed.map(|(_, &level)| level).min().unwrap_or(ALWAYS)
    }
}

pub struct Blocker<'a> {
    graph: &'a Graph<'a>,
    budget: &'a Budget,
    pub frames: Frames<'a>,
    pub obligations: Vec<Obligation>,
    pub universals: Universals,
    pub loops: Loops,
    /// The settings that have been asked about.
    settings: FxHashSet<(usize, Rc<Cube>)>,
    pub work: u64,
}

impl<'a> Blocker<'a> {
    pub fn new(graph: &'a Graph<'a>, budget: &'a Budget) -> Self {
        let (frames, universals, (obligations, settings)) =
            (Frames::new(graph), Universals::Abstracted, Default::default());
        Self { graph, budget, frames, obligations, universals, loops: Loops::Follow, settings, work: 0 }
    }

    /// The level up to which the lemmas imply `goal`, if that is at least `level`. If not, adds an obligation.
    pub fn establish(&mut self, location: usize, goal: &Formula, level: u32) -> Result<Option<u32>, Stop> {
        let clause = goal.renumbered(0);
        if let Some(lemma) = self.frames.at(location, level).find(|lemma| lemma.cube.clause == clause) {
            return Ok(Some(lemma.level));
        }
        let (levels, cubes): (_, Vec<_>) = self.frames.at(location, level).map(|it| (it.level, &*it.cube)).unzip();
        let query = Query::breach(self.graph, goal, self.budget).with_premises(cubes);
        let mut approach = Approach { query, levels, stays: false };
        match approach.query.model(&mut self.work)? {
            Some(model) => self.oblige(location, level, &approach.query, &model).map(|()| None),
            None => Ok(Some(approach.level())),
        }
    }

    /// Works on the latest obligation. Returns `false`, and leaves none, if the first cannot be met.
    pub fn step(&mut self) -> Result<bool, Stop> {
        let obligation = self.obligations.last().expect("there is an obligation").clone();
        if self.examine(&obligation)? {
            return Ok(true);
        }
        let guess = self.obligations.iter().rposition(|obligation| obligation.is_guess);
        self.obligations.truncate(guess.unwrap_or(0));
        Ok(guess.is_some())
    }

    /// Obliges the search to exclude the cube of `model` at `location`.
    fn oblige(&mut self, mut location: usize, level: u32, query: &Query, model: &Model) -> Result<(), Stop> {
        let cube = Rc::new(query.cube(model, self.universals)?);
        while let Some(edge) = self.graph.passage(location, &cube.symbols).filter(|edge| edge.guard == Formula::TRUE) {
            location = edge.from;
        }
        let obligation =
            self.setting(location, &cube, level).unwrap_or(Obligation { location, cube, level, is_guess: false });
        self.obligations.push(obligation);
        Ok(())
    }

    /// The guess that `cube` is ruled out by what was settled before its loop: its part that the loop cannot change,
    /// with what the lemmas add to that. Each such guess is made once.
    fn setting(&mut self, location: usize, cube: &Cube, level: u32) -> Option<Obligation> {
        let component = self.graph.component(location);
        if self.loops == Loops::Follow || !self.graph.is_loop_head(location) {
            return None;
        }
        let is_fixed = |literal: &Formula| component.keeps(&literal.symbols());
        let mut literals = self.frames.consequences(location, cube, level);
        literals.retain(|literal| is_fixed(literal) && !cube.literals.contains(literal));
        if literals.is_empty() && self.loops == Loops::GuessSettings {
            return None;
        }
        literals.extend(cube.literals.iter().filter(|literal| is_fixed(literal)).cloned());
        let (location, cube) = (component.locations[0], Rc::new(Cube::new(literals)));
        let is_new = self.graph.is_sealed(location, &cube.symbols) && self.settings.insert((location, cube.clone()));
        is_new.then_some(Obligation { location, cube, level, is_guess: true })
    }

    /// Discharges the obligation or finds one before it. Returns `false` if it cannot be met.
    fn examine(&mut self, &Obligation { location, ref cube, level, .. }: &Obligation) -> Result<bool, Stop> {
        let goes_round = self.ways(location, cube, level).any(|way| self.graph.goes_back(way));
        if self.loops == Loops::Assume && goes_round && self.obligations.len() > 1 {
            return Ok(false);
        }
        let facts = cube.with_constants_apart(&self.graph.system.vocabulary);
        let mut approaches = Vec::new();
        for way in self.ways(location, cube, level) {
            let mut approach = self.approach(way, &facts, level);
            if approach.stays {
                approach.query.add_premise(&cube.clause);
            }
            if let Some(model) = approach.query.model(&mut self.work)? {
                let Some(edge) = self.graph.edge(way) else { return Ok(false) };
                self.oblige(edge.from, level - u32::from(self.graph.goes_back(way)), &approach.query, &model)?;
                return Ok(true);
            }
            approaches.push(approach);
        }
        let (general, mut reached) = self.generalize(&facts, &mut approaches)?;
        if level == 0 && self.graph.is_loop_head(location) && !self.graph.is_sealed(location, &general.symbols) {
            reached = 0;
        }
        self.frames.add(location, &Rc::new(general), reached);
        self.obligations.pop();
        Ok(true)
    }

    /// The ways by which a run can be the first to come to `cube` at this level.
    fn ways(&self, location: usize, cube: &Cube, level: u32) -> impl Iterator<Item = Way> + use<'a> {
        let (graph, loops_matter) = (self.graph, level > 0 && !self.graph.is_sealed(location, &cube.symbols));
        graph.ways_in[location].iter().copied().filter(move |&way| loops_matter || !graph.goes_back(way))
    }

    fn approach(&self, way: Way, facts: &[Formula], level: u32) -> Approach<'a> {
        let gain = u32::from(self.graph.goes_back(way));
        let premise = |lemma: &'_ Lemma| lemma.level.saturating_add(gain);
        let query = Query::step(self.graph, way, facts, self.budget);
        Approach {
            query: query.with_premises(self.frames.before(way, level).map(|lemma| &*lemma.cube)),
            levels: self.frames.before(way, level).map(premise).collect(),
            stays: self.graph.edge(way).is_some_and(|edge| edge.from == edge.to),
        }
    }

    /// Drops as many of the `facts`, which no approach reaches, as it can. Returns the rest and their level.
    fn generalize(&mut self, facts: &[Formula], approaches: &mut [Approach]) -> Result<(Cube, u32), Stop> {
        let blamed = |approaches: &[Approach], kept: &[bool]| {
            let needed = |index: usize| kept[index] && approaches.iter().any(|it| it.query.needed_fact(index));
            ((0..facts.len()).map(needed).collect::<Vec<_>>(), approaches.iter().map(Approach::level).min())
        };
        let cube =
            |kept: &[bool]| Cube::new(facts.iter().zip(kept).filter(|it| *it.1).map(|it| it.0.clone()).collect());
        let (mut kept, mut level) = blamed(approaches, &vec![true; facts.len()]);
        'facts: for index in (0..facts.len()).rev() {
            if !kept[index] {
                continue;
            }
            let mut fewer = kept.clone();
            fewer[index] = false;
            for position in 0..approaches.len() {
                let Approach { query, levels, stays } = &mut approaches[position];
                let hypothesis = stays.then(|| query.add_premise(&cube(&fewer).clause));
                let assumed = |premise| premise < levels.len() || Some(premise) == hypothesis;
                if query.model_of(assumed, |fact| fewer[fact], &mut self.work)?.is_some() {
                    approaches[..=position].rotate_right(1);
                    continue 'facts;
                }
            }
            (kept, level) = blamed(approaches, &fewer);
        }
        Ok((cube(&kept), level.unwrap_or(ALWAYS)))
    }

    /// Raises the lemmas of exactly `level` at `location` that hold one level higher.
    pub fn promote(&mut self, location: usize, level: u32) -> Result<(), Stop> {
        let stuck: Vec<_> = self.frames.lemmas[location].iter().filter(|it| it.level == level).cloned().collect();
        for lemma in stuck {
            if self.still_stands(lemma.obstacle.as_deref(), level + 1)? {
                continue;
            }
            match self.reach(location, &lemma.cube, level + 1)? {
                Ok(level) => self.frames.add(location, &lemma.cube, level),
                Err(obstacle) => {
                    let mut lemmas = self.frames.lemmas[location].iter_mut();
                    if let Some(same) = lemmas.find(|other| Rc::ptr_eq(&other.cube, &lemma.cube)) {
                        same.obstacle = Some(Rc::new(obstacle));
                    }
                }
            }
        }
        Ok(())
    }

    fn still_stands(&self, obstacle: Option<&Obstacle>, level: u32) -> Result<bool, Stop> {
        let Some(Obstacle { way, state, found }) = obstacle else { return Ok(false) };
        for newer in self.frames.before(*way, level).filter(|lemma| lemma.since > *found) {
            if !satisfies(state, &newer.cube.clause, self.budget)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The level, at least `level`, up to which the frames keep runs out of `cube`, or why they do not.
    fn reach(&mut self, location: usize, cube: &Cube, level: u32) -> Result<Result<u32, Obstacle>, Stop> {
        let mut reached = ALWAYS;
        for way in self.ways(location, cube, level) {
            if let Some(edge) = self.graph.edge(way).filter(|edge| preserves(edge, &cube.symbols)) {
                let carried = self.frames.before(way, level).find(|lemma| *lemma.cube == *cube);
                let gain = u32::from(self.graph.goes_back(way));
                let carried =
                    if edge.from == edge.to { Some(ALWAYS) } else { carried.map(|it| it.level.saturating_add(gain)) };
                if let Some(carried) = carried {
                    reached = reached.min(carried);
                    continue;
                }
            }
            let mut approach = self.approach(way, &cube.literals, level);
            if let Some(model) = approach.query.model(&mut self.work)? {
                return Ok(Err(Obstacle { way, state: model.structure, found: self.frames.clock }));
            }
            reached = reached.min(approach.level());
        }
        Ok(Ok(reached))
    }
}
