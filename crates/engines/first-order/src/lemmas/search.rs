//! The lemmas so far: which are still candidates, what each rests on, and what becomes of a counterexample to induction.

use std::array;

use twinproof_budget::{Budget, Stop};
use twinproof_model::circuit::{Lanes, Literal};
use twinproof_model::first_order::{Assignment, Formula, Structure, TransitionSystem, Variable, tuples};

use super::family::Layout;
use super::flat::START;
use super::induction::{Induction, Inductor, Premises};
use super::instance::{Instance, MEMBERS, Program};
use super::separate::Separator;
use super::walks::{GATES_PER_WORK, States, Walker};
use super::wide::{WORDS, Wide};
use crate::graph::{Graph, Way, preserves};
use crate::query::Query;

/// The rounds of a random run after which its state is kept, from a first state and from any other.
const MOMENTS: [u32; 12] = [0, 1, 2, 4, 8, 14, 22, 34, 52, 80, 128, 200];
const MOMENTS_ASTRAY: [u32; WORDS] = [0, 1, 2, 4, 8, 16, 32, 64];
/// So many times 512 runs are kept whole. Of later ones, only samples that refute a lemma are.
const KEPT_RUNS: u32 = 6;
/// The most that a lemma may cost at first, and in the end.
const FIRST_CEILING: u8 = 9;
const LAST_CEILING: u8 = 15;
/// The work that the prover gets for one lemma and edge.
const PROVING_EFFORT: u64 = 1 << 16;

pub struct Lemma {
    pub formula: Formula,
    cost: u8,
    standing: Standing,
    /// For each edge, the lemmas by which it is known to keep this one on the instance.
    supports: Vec<Option<Vec<usize>>>,
    /// For samples.
    program: Option<Program>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Candidate,
    /// By a sample that need not be reachable.
    Doubted,
    Refuted,
}

pub struct Search<'a> {
    system: &'a TransitionSystem,
    budget: &'a Budget,
    walker: Walker<'a>,
    /// What gives a sample, and whether the terms of its features stay in the window.
    features: Program,
    domain: Program,
    pub separator: Separator<'a>,
    /// The axioms come first, then the goals.
    pub lemmas: Vec<Lemma>,
    pub axioms: usize,
    pub goals: std::ops::Range<usize>,
    ceiling: u8,
    runs: u32,
}

impl<'a> Search<'a> {
    pub fn new(
        system: &'a TransitionSystem,
        layout: Layout,
        domain: &Formula,
        budget: &'a Budget,
    ) -> Result<Self, Stop> {
        let (mut instance, mut entries) = (Instance::new(system, MEMBERS, budget)?, Vec::new());
        for sort in system.vocabulary.sorts() {
            let variable = Variable { id: 0, sort };
            for member in 0..MEMBERS {
                let present = instance.state.present(sort).get(member).copied().unwrap_or(Literal::FALSE);
                let is_live = instance.ground(&layout.is_live(variable), None, &mut vec![(variable, member as u32)])?;
                entries.push(instance.gates.aig.and(present, is_live));
            }
        }
        for feature in &layout.features {
            for tuple in tuples(vec![MEMBERS as u32; feature.parameters.len()]) {
                entries.push(instance.ground(
                    &feature.formula,
                    None,
                    &mut feature.parameters.iter().copied().zip(tuple).collect(),
                )?);
            }
        }
        let domain = instance.ground(domain, None, &mut Assignment::new())?;
        Ok(Self {
            system,
            budget,
            features: instance.program(&entries),
            domain: instance.program(&[domain]),
            walker: Walker::new(instance, budget),
            separator: Separator::new(layout, budget),
            lemmas: Vec::new(),
            axioms: 0,
            goals: 0..0,
            ceiling: FIRST_CEILING,
            runs: 0,
        })
    }

    pub fn propose(&mut self, formula: Formula, cost: u8) {
        let supports = vec![None; self.system.edges.len()];
        self.lemmas.push(Lemma { formula, cost, standing: Standing::Candidate, supports, program: None });
    }

    /// The goals, and the lemmas that they are known to rest on.
    pub fn needed(&self) -> Vec<usize> {
        let (mut needed, mut at) = (Vec::from_iter(self.goals.clone()), 0);
        while let Some(&lemma) = needed.get(at) {
            for premise in self.lemmas[lemma].supports.iter().flatten().flatten() {
                needed.extend((!needed.contains(premise)).then_some(*premise));
            }
            at += 1;
        }
        needed
    }

    /// Works until the needed lemmas are inductive on the instance, and tells whether it came so far.
    pub fn close(&mut self, inductor: &mut Inductor) -> Result<bool, Stop> {
        loop {
            let goes_on = match self.counterexample(inductor)? {
                None => return Ok(true),
                Some((START, _, first)) => {
                    let states = self.astray(&first, &first)?;
                    self.admit(states, false, true)?
                }
                Some((_, before, after)) => self.exclude(&before, &after)?,
            };
            if !goes_on {
                return Ok(false);
            }
        }
    }

    /// Forgets the supports that may do only on the smaller instance. A proof for all sizes is far quicker than one on the larger.
    pub fn keep_proved_supports(&mut self) -> Result<(), Stop> {
        let (graph, needed) = (Graph::new(self.system), self.needed());
        for lemma in 0..self.lemmas.len() {
            for edge in 0..self.system.edges.len() {
                let support = self.lemmas[lemma].supports[edge].take().filter(|_| needed.contains(&lemma));
                let Some(support) = support.filter(|_| self.system.edges[edge].from != START) else { continue };
                let fuelled = self.budget.with_fuel(PROVING_EFFORT);
                let mut query = Query::step(&graph, Way::Edge(edge), &[!self.lemmas[lemma].formula.clone()], &fuelled);
                support.iter().for_each(|&premise| _ = query.add_premise(&self.lemmas[premise].formula));
                self.lemmas[lemma].supports[edge] = matches!(query.model(&mut 0), Ok(None)).then_some(support);
            }
            self.budget.check()?;
        }
        Ok(())
    }

    /// Does without each lemma that the others can do without. The dearest go first.
    pub fn trim(&mut self, inductor: &mut Inductor) -> Result<(), Stop> {
        let standings = Vec::from_iter(self.lemmas.iter().map(|lemma| lemma.standing));
        let mut needed = self.needed();
        (self.goals.end..self.lemmas.len())
            .filter(|it| !needed.contains(it))
            .for_each(|it| self.drop_lemma(it, Standing::Doubted));
        needed.retain(|&lemma| lemma >= self.goals.end);
        needed.sort_by_key(|&lemma| self.lemmas[lemma].cost);
        for &lemma in needed.iter().rev() {
            let supports = Vec::from_iter(self.lemmas.iter().map(|lemma| lemma.supports.clone()));
            self.drop_lemma(lemma, Standing::Doubted);
            if self.counterexample(inductor)?.is_some() {
                self.lemmas.iter_mut().zip(supports).for_each(|(lemma, supports)| lemma.supports = supports);
                self.lemmas[lemma].standing = Standing::Candidate;
            }
        }
        self.lemmas.iter_mut().zip(standings).for_each(|(lemma, standing)| lemma.standing = standing);
        Ok(())
    }

    /// To the induction of a needed lemma: the location that it starts from, and the states before and after.
    fn counterexample(&mut self, inductor: &mut Inductor) -> Result<Option<(usize, Structure, Structure)>, Stop> {
        loop {
            let needed = self.needed();
            let open = |&lemma: &usize| Some((lemma, self.lemmas[lemma].supports.iter().position(Option::is_none)?));
            let Some((lemma, edge)) = needed.iter().find_map(open) else { return Ok(None) };
            let (goal, step) = (&self.lemmas[lemma].formula, &self.system.edges[edge]);
            if step.from != START && preserves(step, &goal.symbols()) {
                self.lemmas[lemma].supports[edge] = Some(Vec::new());
                continue;
            }
            let is_assumed = |it: usize| it < self.axioms || it == lemma;
            let mut order =
                Vec::from_iter((0..self.lemmas.len()).filter(|&it| self.lemmas[it].standing == Standing::Candidate));
            order.sort_by_key(|&it| (!is_assumed(it), !needed.contains(&it), self.lemmas[it].cost));
            let formulas = Vec::from_iter(self.lemmas.iter().map(|lemma| &lemma.formula));
            let premises =
                Premises { formulas: &formulas, order: &order, assumed: order.partition_point(|&it| is_assumed(it)) };
            match inductor.check(goal, edge, &premises)? {
                Induction::Holds(support) => self.lemmas[lemma].supports[edge] = Some(support),
                Induction::Fails(before, after) => return Ok(Some((step.from, before, after))),
            }
        }
    }

    /// Finds a lemma against a counterexample to induction, or else makes it a sample. Tells whether there is still hope.
    fn exclude(&mut self, before: &Structure, after: &Structure) -> Result<bool, Stop> {
        let state = Vec::from_iter(self.features.evaluate(&mut self.walker.instance.write(before)));
        let mut costs = 1..=self.ceiling;
        loop {
            if let Some((formula, cost)) = self.separator.separate(&state, costs.clone())? {
                tracing::debug!(
                    "lemma {}, cost {cost}, {:?}: {}",
                    self.lemmas.len(),
                    before.sizes(),
                    self.system.vocabulary.show(&formula)
                );
                if self.lemmas.iter().any(|lemma| lemma.formula == formula && lemma.standing == Standing::Refuted) {
                    let states = self.astray(before, after)?;
                    return self.admit(states, true, true);
                }
                self.propose(formula, cost);
                match self.survives(self.lemmas.len() - 1)? {
                    Some(false) => costs = cost..=*costs.end(),
                    verdict => return Ok(verdict.is_some()),
                }
                continue;
            }
            let mut states = self.astray(before, after)?;
            if self.meets_goals(&mut states)? {
                tracing::debug!("a state of {:?} is taken for reachable", before.sizes());
                return self.admit(states, true, true);
            }
            // It must be excluded.
            tracing::debug!("no lemma up to cost {} excludes a doomed state of {:?}", costs.end(), before.sizes());
            if *costs.end() < (self.ceiling + 1).min(LAST_CEILING) {
                costs = costs.end() + 1..=costs.end() + 1;
                continue;
            }
            let had_assumed = self.separator.forget_assumed();
            self.lemmas
                .iter_mut()
                .filter(|it| it.standing == Standing::Doubted)
                .for_each(|it| it.standing = Standing::Candidate);
            self.ceiling += 1;
            if self.ceiling > LAST_CEILING || had_assumed {
                return Ok(self.ceiling <= LAST_CEILING);
            }
            costs = self.ceiling + 1..=self.ceiling + 1;
        }
    }

    /// Two states, and some that follow them.
    fn astray(&mut self, before: &Structure, after: &Structure) -> Result<States, Stop> {
        let [before, after] = [before, after].map(|state| self.walker.instance.write(state));
        let halves = Wide([u64::from(u32::MAX); WORDS]);
        let both = before.iter().zip(after).map(|(&before, after)| halves.select(Wide::all(before), Wide::all(after)));
        let later = self.walker.walk(both.collect(), &MOMENTS_ASTRAY)?;
        Ok((0..before.len()).map(|bit| Wide(array::from_fn(|word| later[word][bit].0[word]))).collect())
    }

    /// Whether a new lemma is true of more runs, the more the dearer it is. `None` if a goal is not.
    fn survives(&mut self, lemma: usize) -> Result<Option<bool>, Stop> {
        let is_due = lemma >= self.goals.end + 4 * self.runs as usize;
        for _ in 0..(u32::from(self.lemmas[lemma].cost.saturating_sub(6)) * 2).max(is_due.into()) {
            if !self.sample()? {
                return Ok(None);
            } else if self.lemmas[lemma].standing != Standing::Candidate {
                return Ok(Some(false));
            }
        }
        Ok(Some(true))
    }

    /// Tries the lemmas on more runs. Tells whether the goals survive.
    pub fn sample(&mut self) -> Result<bool, Stop> {
        let Some(first) = self.walker.start()? else { return Ok(true) };
        self.runs += 1;
        for states in self.walker.walk(first, &MOMENTS)? {
            if !self.admit(states, false, self.runs <= KEPT_RUNS)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn holds(&mut self, lemma: usize, states: &mut States) -> Result<bool, Stop> {
        let (instance, Lemma { formula, program, .. }) = (&mut self.walker.instance, &mut self.lemmas[lemma]);
        let program = match program {
            Some(program) => program,
            none => {
                none.insert(instance.ground(formula, None, &mut Assignment::new()).map(|it| instance.program(&[it]))?)
            }
        };
        self.budget.spend((program.gates.len() / GATES_PER_WORK) as u64)?;
        Ok((self.domain.holds(states) & !program.holds(states)).is_none())
    }

    fn meets_goals(&mut self, states: &mut States) -> Result<bool, Stop> {
        self.goals.clone().try_fold(true, |all, goal| Ok(all && self.holds(goal, states)?))
    }

    /// Drops the lemmas that are false in these states, and keeps them if so or if wanted. Tells whether the goals survive.
    fn admit(&mut self, mut states: States, is_assumed: bool, mut is_kept: bool) -> Result<bool, Stop> {
        if !self.meets_goals(&mut states)? {
            return Ok(false);
        }
        for lemma in self.goals.end..self.lemmas.len() {
            if self.lemmas[lemma].standing == Standing::Candidate && !self.holds(lemma, &mut states)? {
                tracing::debug!("lemma {lemma} is dropped");
                self.drop_lemma(lemma, if is_assumed { Standing::Doubted } else { Standing::Refuted });
                is_kept = true;
            }
        }
        let inside = self.domain.holds(&mut states);
        if let Some(lane) = inside.lanes().next().filter(|_| is_kept) {
            let sample =
                self.features.evaluate(&mut states).map(|entry| inside.select(entry, Wide::all(entry.get(lane))));
            self.separator.add(sample.collect(), is_assumed);
        }
        Ok(true)
    }

    pub fn drop_lemma(&mut self, lemma: usize, standing: Standing) {
        self.lemmas[lemma].standing = standing;
        for support in self.lemmas.iter_mut().flat_map(|lemma| &mut lemma.supports) {
            support.take_if(|support| support.contains(&lemma));
        }
    }
}
