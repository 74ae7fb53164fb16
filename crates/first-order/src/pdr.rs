//! Property-directed reachability for universal invariants, after Karbyshev, Bjørner, Itzhaky, Rinetzky and Shoham.
//!
//! A level counts the loops that a run has closed, not its steps, so straight-line code costs one level however long
//! it is. Going backwards alone can chase ever longer chains of agents, where one short fact about their source would
//! do. So at the heads of loops it also tries to prove what a small instance suggests.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::Formula;
use twinproof_sat::{Model, satisfies};

use crate::Progress;
use crate::conjecture::conjectures;
use crate::cube::Cube;
use crate::frames::{ALWAYS, Frames, Lemma, Obstacle};
use crate::graph::{Graph, Way, preserves};
use crate::projection::Universals;
use crate::query::Query;
use crate::samples::Samples;

/// The levels at which conjectures with one literal, and with two, become worth their cost.
const CONJECTURE_LEVELS: [u32; 2] = [3, 4];

/// A cube to be shown unreachable. Unless it is a guess, it leads to the one below it on the stack.
#[derive(Clone)]
struct Obligation {
    location: usize,
    cube: Rc<Cube>,
    level: u32,
    /// Whether it is only a guess, whose failure says nothing about the obligations below it.
    is_guess: bool,
}

struct Goal<'a> {
    location: usize,
    formula: &'a Formula,
    /// The lowest level at which it is not yet known to hold.
    open_from: u32,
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

pub struct Pdr<'a> {
    graph: &'a Graph<'a>,
    budget: &'a Budget,
    frames: Frames<'a>,
    samples: Option<Samples<'a>>,
    /// Each at the lowest level that has not been tried. While the stack has one at its bottom, that is the first here.
    conjectures: VecDeque<Obligation>,
    goals: Vec<Goal<'a>>,
    obligations: Vec<Obligation>,
    /// They are kept once universal lemmas have turned out not to suffice.
    pub universals: Universals,
    settings: FxHashSet<(usize, Rc<Cube>)>,
    top: u32,
    work: u64,
}

impl<'a> Pdr<'a> {
    pub fn new(graph: &'a Graph<'a>, budget: &'a Budget) -> Self {
        let goals = graph.goals().into_iter().map(|(location, formula)| Goal { location, formula, open_from: 0 });
        let (frames, goals) = (Frames::new(graph), goals.collect());
        let (conjectures, obligations, settings) = Default::default();
        Self {
            graph,
            budget,
            frames,
            samples: None,
            conjectures,
            goals,
            obligations,
            universals: Universals::Abstracted,
            settings,
            top: 0,
            work: 0,
        }
    }

    /// Works until `allowance` has been spent in all.
    pub fn advance(&mut self, allowance: u64) -> Result<Progress<Vec<Vec<Cube>>>, Stop> {
        while self.work < allowance {
            self.budget.check()?;
            if let Some(obligation) = self.obligations.last().cloned() {
                let is_stuck = !self.examine(&obligation)? && !self.withdraw_guess();
                if is_stuck && std::mem::replace(&mut self.universals, Universals::Kept) == Universals::Kept {
                    return Ok(Progress::Exhausted);
                }
            } else if self.conjectures.front().is_some_and(|conjecture| conjecture.level <= self.top) {
                self.pursue_conjecture();
            } else if let Some(goal) = self.goals.iter().position(|goal| goal.open_from <= self.top) {
                self.examine_goal(goal)?;
            } else if let Some(invariant) = self.next_level()? {
                return Ok(Progress::Found(invariant));
            }
        }
        Ok(Progress::Continuing)
    }

    fn examine_goal(&mut self, index: usize) -> Result<(), Stop> {
        let Goal { location, formula, .. } = self.goals[index];
        let (levels, cubes): (_, Vec<_>) = self.frames.at(location, self.top).map(|it| (it.level, &*it.cube)).unzip();
        let query = Query::breach(self.graph, formula, self.budget).with_premises(cubes);
        let mut approach = Approach { query, levels, stays: false };
        match approach.query.model(&mut self.work)? {
            Some(model) => self.oblige(location, self.top, &approach.query, &model)?,
            None => self.goals[index].open_from = approach.level().saturating_add(1),
        }
        Ok(())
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
    /// with what the lemmas add to that. It is made once, and only on hard systems.
    fn setting(&mut self, location: usize, cube: &Cube, level: u32) -> Option<Obligation> {
        let component =
            self.samples.as_ref().map(|_| self.graph.component(location)).filter(|it| !it.inside.is_empty())?;
        let is_fixed = |literal: &Formula| component.keeps(&literal.symbols());
        let mut literals = self.frames.consequences(location, cube, level);
        literals.retain(|literal| is_fixed(literal) && !cube.literals.contains(literal));
        if literals.is_empty() {
            return None;
        }
        literals.extend(cube.literals.iter().filter(|literal| is_fixed(literal)).cloned());
        let (location, cube) = (component.locations[0], Rc::new(Cube::new(literals)));
        let is_new = self.graph.is_sealed(location, &cube.symbols) && self.settings.insert((location, cube.clone()));
        is_new.then_some(Obligation { location, cube, level, is_guess: true })
    }

    /// Discharges the obligation or finds one before it. Returns `false` if a first state is in it.
    fn examine(&mut self, &Obligation { location, ref cube, level, .. }: &Obligation) -> Result<bool, Stop> {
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
        if self.conjectures.front().is_some_and(|conjecture| Rc::ptr_eq(&conjecture.cube, cube)) {
            self.advance_conjecture();
        }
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

    /// Tries the first conjecture at its level, or moves it on to the next if it holds there.
    fn pursue_conjecture(&mut self) {
        let conjecture = self.conjectures[0].clone();
        if self.frames.excludes(conjecture.location, &conjecture.cube, conjecture.level) {
            self.advance_conjecture();
        } else {
            self.obligations.push(conjecture);
        }
    }

    fn advance_conjecture(&mut self) {
        let mut conjecture = self.conjectures.pop_front().expect("one is being pursued");
        conjecture.level += 1;
        let place = self.conjectures.partition_point(|other| other.level <= conjecture.level);
        self.conjectures.insert(place, conjecture);
    }

    /// Gives up the latest guess, which the obligations above it have refuted. Returns whether there was one.
    fn withdraw_guess(&mut self) -> bool {
        let guess = self.obligations.iter().rposition(|obligation| obligation.is_guess);
        let refuted = self.obligations.split_off(guess.unwrap_or(0));
        self.conjectures.pop_front_if(|conjecture| Rc::ptr_eq(&conjecture.cube, &refuted[0].cube));
        guess.is_some()
    }

    /// Conjectures about the relations whose tuples the unfinished lemmas at the heads of loops are about.
    fn conjecture(&mut self, pairs: bool) -> Result<(), Stop> {
        let graph = self.graph;
        let samples = match &mut self.samples {
            Some(samples) => samples,
            none => none.insert(Samples::new(graph, self.budget)?),
        };
        for &location in graph.order.iter().filter(|&&location| graph.is_loop_head(location)) {
            for relation in
                self.frames.restless_relations(location).intersection(&graph.component(location).changes).copied()
            {
                for cube in conjectures(graph, samples, location, relation, pairs)? {
                    let is_known = |other: &Obligation| {
                        other.location == location && other.cube.subsumes(&cube, &graph.system.vocabulary)
                    };
                    if self.conjectures.iter().any(is_known) {
                        continue;
                    }
                    self.conjectures.push_back(Obligation { location, cube: Rc::new(cube), level: 0, is_guess: true });
                }
            }
        }
        self.conjectures.make_contiguous().sort_by_key(|conjecture| conjecture.level);
        self.work += std::mem::take(&mut samples.work);
        Ok(())
    }

    /// With all goals shown at the top level, opens the next. Returns an invariant if the lemmas hold one.
    fn next_level(&mut self) -> Result<Option<Vec<Vec<Cube>>>, Stop> {
        if self.goals.iter().any(|goal| goal.open_from < ALWAYS) {
            for level in 0.. {
                self.graph.order.iter().try_for_each(|&location| self.promote(location, level))?;
                if self.frames.settle(level) {
                    break;
                }
            }
        }
        if self.goals_hold_always()? {
            return Ok(Some(self.frames.cubes(ALWAYS)));
        }
        self.top += 1;
        if CONJECTURE_LEVELS.contains(&self.top) {
            match self.conjecture(self.top == CONJECTURE_LEVELS[1]) {
                Ok(()) | Err(Stop::Capacity) => {}
                Err(stop) => return Err(stop),
            }
        }
        Ok(None)
    }

    fn goals_hold_always(&mut self) -> Result<bool, Stop> {
        for goal in self.goals.iter_mut().filter(|goal| goal.open_from < ALWAYS) {
            let lemmas = self.frames.at(goal.location, ALWAYS).map(|lemma| &*lemma.cube);
            if Query::breach(self.graph, goal.formula, self.budget)
                .with_premises(lemmas)
                .model(&mut self.work)?
                .is_some()
            {
                return Ok(false);
            }
            goal.open_from = ALWAYS;
        }
        Ok(true)
    }

    /// Raises the lemmas of exactly `level` at `location` that hold one level higher.
    fn promote(&mut self, location: usize, level: u32) -> Result<(), Stop> {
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
