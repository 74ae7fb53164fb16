//! Whether all unrolled universal runs have existential ones that answer them.
//!
//! Asked in one piece, that would take an instance for each path. But a body mostly fixes existential variables to
//! universal ones. Putting those in cuts the conditions on the existential choices into parts that share no choice.
//! Each part is decided alone, and is forgotten once no later observation can read its choices.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_ir::{Model, Op, Sort, Term};
use twinproof_model::Halt;
use twinproof_smt::Solver;
use twinproof_symbolic::{Unrolled, Watch};

use crate::alternation::{Alternation, Validity};

const MAX_INSTANCES: usize = 2000;

/// Some conditions, and the open choices that they name.
type Part = (Vec<Term>, FxHashSet<Term>);

pub(super) struct Matching<'a> {
    solver: &'a Solver,
    /// What the choices that are still open must meet, each with whether it has been decided as it stands.
    conditions: BTreeMap<Term, bool>,
    /// The choices without a term, in order.
    open: Vec<Term>,
    settled: FxHashMap<Term, Term>,
    /// The terms that answered for the open choices at the last observation.
    latest: FxHashMap<Term, Term>,
}

pub(super) enum Matched {
    /// With a term for each existential choice.
    Everywhere(Vec<Term>),
    /// No choices meet this part in this model.
    Not(Model, Alternation),
    Unknown,
}

/// Rewrites all that later observations will read.
fn rewrite(runs: &mut Unrolled, watch: &mut Watch, image: impl Fn(Term) -> Term) {
    for paths in runs.frontiers.iter_mut().flatten() {
        paths.guard = image(paths.guard);
        paths.values.iter_mut().for_each(|value| *value = value.iter().map(|scalar| image(*scalar)).collect());
    }
    watch.0.iter_mut().for_each(|(_, when)| *when = image(*when));
}

fn live(runs: &Unrolled, watch: &Watch) -> Vec<Term> {
    let own = runs.frontiers.iter().flatten().flat_map(|paths| paths.values.concat().into_iter().chain([paths.guard]));
    own.chain(watch.0.iter().map(|(_, when)| *when)).collect()
}

impl<'a> Matching<'a> {
    pub fn new(solver: &'a Solver) -> Self {
        let (settled, latest) = Default::default();
        Self { solver, conditions: BTreeMap::new(), open: Vec::new(), settled, latest }
    }

    /// Adds what the latest observation asks of the existential runs, and simplifies those by it.
    pub fn add(&mut self, condition: Term, choices: &[Term], runs: &mut Unrolled, watch: &mut Watch) {
        let (terms, mut new) = (&self.solver.terms, self.solver.terms.conjuncts(condition));
        self.open.extend(choices);
        loop {
            let dependent = terms.dependents(&new, &self.open);
            let is_universal = |term: Term| terms.variables(&[term]).iter().all(|inner| !dependent.contains(inner));
            let solutions = new
                .iter()
                .filter(|one| dependent.contains(one))
                .filter_map(|one| terms.solve(*one, &self.open, true, &self.solver.budget));
            let solutions: FxHashMap<Term, Term> = solutions.filter(|(_, value)| is_universal(*value)).collect();
            if solutions.is_empty() {
                break;
            }
            let substitution = terms.substitution(solutions.clone());
            self.open.retain(|choice| !solutions.contains_key(choice));
            self.settled.extend(solutions);
            new.extend(self.conditions.extract_if(.., |old, _| substitution.apply(*old) != *old).map(|(old, _)| old));
            new = terms.conjuncts(terms.all(substitution.apply_all(&new)));
            rewrite(runs, watch, |term| substitution.apply(term));
        }
        self.pin(&new, runs, watch);
        self.conditions.extend(new.into_iter().map(|one| (one, false)));
    }

    /// Replaces each value of the existential runs that a condition equates with a universal term by that term.
    fn pin(&self, conditions: &[Term], runs: &mut Unrolled, watch: &mut Watch) {
        let terms = &self.solver.terms;
        let dependent = terms.dependents(&[conditions, &live(runs, watch)].concat(), &self.open);
        let split = |sum: Term| terms.linear(sum).split(|part| dependent.contains(&part));
        let mut equals = FxHashMap::default();
        for &condition in conditions.iter().filter(|condition| dependent.contains(condition)) {
            if let Some(sum) = terms.operands_of(Op::IsZero, condition) {
                let (own, rest) = split(sum[0]);
                for sign in [1, -1] {
                    equals.insert(terms.sum(own.times(&sign.into())), terms.sum(rest.times(&(-sign).into())));
                }
            } else if let Some(&[a, b]) = terms.operands_of(Op::Equal, condition).as_deref() {
                equals.extend([(a, b), (b, a)].into_iter().filter(|(_, other)| !dependent.contains(other)));
            }
        }
        rewrite(runs, watch, |term| match terms.sort(term) {
            _ if !dependent.contains(&term) => term,
            Sort::Int => {
                let (own, rest) = split(term);
                equals.get(&terms.sum(own)).map_or(term, |value| terms.add(*value, terms.sum(rest)))
            }
            _ => equals.get(&term).copied().unwrap_or(term),
        });
    }

    /// The conditions in groups that share no open choice.
    fn parts(&self) -> Result<Vec<Part>, Halt> {
        let open: FxHashSet<Term> = self.open.iter().copied().collect();
        let dependent = self.solver.terms.dependents(&Vec::from_iter(self.conditions.keys().copied()), &self.open);
        let mut parts: Vec<Part> = Vec::new();
        for &condition in self.conditions.keys() {
            self.solver.budget.check()?;
            let named = dependent.contains(&condition).then(|| self.solver.terms.variables(&[condition]));
            let own: FxHashSet<Term> = named.into_iter().flatten().filter(|variable| open.contains(variable)).collect();
            let is_linked = |theirs: &FxHashSet<Term>| !theirs.is_disjoint(&own) || theirs.is_empty() && own.is_empty();
            let (linked, choices): (Vec<_>, Vec<_>) = parts.extract_if(.., |(_, theirs)| is_linked(theirs)).unzip();
            parts.push((
                [linked.concat(), vec![condition]].concat(),
                choices.into_iter().flatten().chain(own).collect(),
            ));
        }
        Ok(parts)
    }

    pub fn decide(
        &mut self,
        premise: Term,
        universal: &Unrolled,
        runs: &Unrolled,
        watch: &Watch,
        effort: u32,
    ) -> Result<Matched, Halt> {
        let (solver, terms, mut is_known) = (self.solver, &self.solver.terms, true);
        let live: FxHashSet<Term> = terms.variables(&live(runs, watch)).into_iter().collect();
        let zero = |choice: &Term| terms.constant(0, terms.sort(*choice));
        let copies = imitation(universal, runs, solver);
        for (conditions, own) in self.parts()? {
            let choices: Vec<Term> = self.open.iter().copied().filter(|choice| own.contains(choice)).collect();
            if conditions.iter().any(|condition| !self.conditions[condition]) {
                let mut part = Alternation::new(choices.clone(), terms.all(conditions.iter().copied()));
                if choices.iter().any(|choice| copies.contains_key(choice)) {
                    part.try_terms(choices.iter().map(|c| copies.get(c).copied().unwrap_or(zero(c))).collect(), solver);
                }
                match part.decide(premise, MAX_INSTANCES, effort, solver)? {
                    Validity::Valid => self.latest.extend(choices.iter().copied().zip(part.strategy(solver))),
                    Validity::Refuted(model) => return Ok(Matched::Not(model, part)),
                    Validity::Unknown => is_known = false,
                }
                self.conditions.extend(conditions.iter().map(|condition| (*condition, true)));
            }
            if own.is_disjoint(&live) {
                conditions.iter().for_each(|condition| _ = self.conditions.remove(condition));
                self.settled.extend(choices.iter().filter_map(|choice| self.latest.remove_entry(choice)));
                self.open.retain(|choice| !own.contains(choice));
            }
        }
        let term =
            |choice: &Term| self.settled.get(choice).or(self.latest.get(choice)).copied().unwrap_or(zero(choice));
        Ok(if is_known { Matched::Everywhere(runs.variables().iter().map(term).collect()) } else { Matched::Unknown })
    }
}

/// For each existential choice, the universal one that is made at the same point, as far as their sorts agree. Where the
/// programs are alike, this one guess stands for all paths.
fn imitation(universal: &Unrolled, existential: &Unrolled, solver: &Solver) -> FxHashMap<Term, Term> {
    let layers = existential.layers.iter().zip(&universal.layers);
    let pairs = layers.flat_map(|(own, given)| {
        let pairs = own.variables.iter().copied().zip(given.variables.iter().copied());
        pairs.take_while(|(own, given)| solver.terms.sort(*own) == solver.terms.sort(*given))
    });
    pairs.filter(|(own, _)| solver.terms.sort(*own) == Sort::Bool).collect()
}
