//! Satisfiability of first-order formulas with equality, by model-based instantiation (Ge and de Moura).
//!
//! Existential quantifiers get fresh constants. A universal one is a free bit at first, and is instantiated only where
//! a candidate model falsifies it. Each clause is an instance of a formula or of an axiom of equality, so "impossible"
//! is right for universes of every size. The search is complete when no existential quantifier lies inside a
//! universal one and functions do not lead from a sort back to itself. Elsewhere a limit on the depth of terms ends it.

mod matching;
mod terms;

use std::ops::ControlFlow;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use twinproof_budget::{Budget, Stop};
use twinproof_model::first_order::{Assignment, Formula, Scope, Structure, Term, Variable, Vocabulary};

pub use matching::satisfies;
use terms::{Arguments, Candidate, Ground, Terms};

use crate::{Bit, Circuit, Logic};

/// New instances of one quantifier before the solver is asked again.
const INSTANCES_PER_ROUND: usize = 6;
/// How many terms instances may bring in, for each unit of depth.
const TERMS_PER_DEPTH: usize = 30;
/// The depth that a witness adds, where applying a function adds 1: there are far more witnesses.
const WITNESS_DEPTH: u32 = 2;

pub enum Answer {
    Impossible,
    Possible(Model),
}

pub struct Model {
    pub structure: Structure,
    /// The values of the free variables.
    pub assignment: Assignment,
    /// If not, the limit on depth was reached, and some universal statement is false in the structure.
    pub exact: bool,
}

type Bindings = Vec<(Variable, Ground)>;

/// If `bit` is true, the body of `scope` has the value `always` for all values of its variables.
struct Universal {
    bit: Bit,
    scope: Arc<Scope>,
    always: bool,
    outer: Bindings,
    depth: u32,
}

/// Which values of a formula matter, indexed by value.
type Wanted = [bool; 2];

/// A bit that implies that a formula is false, and one that implies that it is true.
type Sides = [Bit; 2];

pub struct Prover<'a> {
    budget: &'a Budget,
    circuit: Circuit,
    terms: Terms<'a>,
    free: Bindings,
    universals: Vec<Universal>,
    instances: FxHashSet<(usize, Arguments)>,
    depth_limit: u32,
    checks: u64,
}

impl<'a> Prover<'a> {
    /// Quantifiers will be instantiated with terms no deeper than `depth_limit`.
    pub fn new(vocabulary: &'a Vocabulary, depth_limit: u32, budget: &'a Budget) -> Self {
        let (circuit, terms) = (Circuit::sparse(budget), Terms::new(vocabulary));
        let (free, universals, instances) = Default::default();
        Self { budget, circuit, terms, free, universals, instances, depth_limit, checks: 0 }
    }

    /// A bit that, when assumed, makes `formula` true. Free variables are constants that all formulas share.
    pub fn assumption(&mut self, formula: &Formula) -> Bit {
        self.ground(formula, [false, true], &mut Bindings::new(), 0)[1]
    }

    pub fn solve(&mut self, assumptions: &[Bit]) -> Result<Answer, Stop> {
        loop {
            if !self.circuit.solve(assumptions)? {
                return Ok(Answer::Impossible);
            }
            let Some(candidate) = self.terms.candidate(&mut self.circuit) else { continue };
            let (known, mut exact) = (self.instances.len(), true);
            for index in 0..self.universals.len() {
                if self.circuit.value(self.universals[index].bit) {
                    exact &= self.instantiate(index, &candidate)?;
                }
            }
            if self.instances.len() == known {
                let assignment = candidate.assignment(&self.free);
                return Ok(Answer::Possible(Model { structure: candidate.structure, assignment, exact }));
            }
        }
    }

    /// Whether `assumption` had a part in the last answer, which was [`Answer::Impossible`].
    pub fn blames(&self, assumption: Bit) -> bool {
        self.circuit.blames(assumption)
    }

    /// A measure of the time spent that is the same on every run.
    pub fn work(&self) -> u64 {
        self.circuit.work() + self.checks
    }

    /// Adds instances that `candidate` falsifies. Returns whether it falsifies none.
    fn instantiate(&mut self, index: usize, candidate: &Candidate) -> Result<bool, Stop> {
        let Universal { scope, always, outer, .. } = &self.universals[index];
        let (mut satisfied, mut new) = (true, Vec::new());
        let room = self.terms.derived() < TERMS_PER_DEPTH * self.depth_limit as usize;
        let search = matching::Search::new(&candidate.structure, scope, !always, self.budget);
        self.checks += search.run(&mut candidate.assignment(outer), &mut |elements| {
            satisfied = false;
            let named = scope.variables.iter().zip(elements).map(|(variable, &at)| candidate.term(variable.sort, at));
            let terms: Arguments = named.collect();
            let within = |&term: &Ground| self.terms.depth(term) <= if room { self.depth_limit } else { 0 };
            if terms.iter().all(within) && self.instances.insert((index, terms.clone())) {
                new.push(terms);
            }
            if new.len() < INSTANCES_PER_ROUND { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        for terms in new {
            let Universal { bit, ref scope, always, ref outer, depth } = self.universals[index];
            let (scope, mut bindings) = (scope.clone(), outer.clone());
            bindings.extend(scope.variables.iter().copied().zip(terms.iter().copied()));
            let depth = terms.iter().map(|&term| self.terms.depth(term)).fold(depth, u32::max);
            let sides = self.ground(&scope.body, [!always, always], &mut bindings, depth + WITNESS_DEPTH);
            self.circuit.require([!bit, sides[usize::from(always)]]);
        }
        Ok(satisfied)
    }

    /// `depth` is that of any witness made here.
    fn ground(&mut self, formula: &Formula, wanted: Wanted, bindings: &mut Bindings, depth: u32) -> Sides {
        let (exactly, never) = (|bit: Bit| [!bit, bit], !self.circuit.truth());
        match formula {
            Formula::Bool(value) => exactly(if *value { !never } else { never }),
            Formula::Atom(relation, arguments) => {
                let arguments = self.arguments(arguments, bindings, depth);
                exactly(self.terms.atom(*relation, arguments, &mut self.circuit))
            }
            Formula::Equal(left, right) => {
                let (left, right) = (self.term(left, bindings, depth), self.term(right, bindings, depth));
                exactly(self.terms.equality(left, right, &mut self.circuit))
            }
            Formula::Not(inner) => {
                let [no, yes] = self.ground(inner, [wanted[1], wanted[0]], bindings, depth);
                [yes, no]
            }
            Formula::And(parts) | Formula::Or(parts) => {
                let parts: SmallVec<[Sides; 8]> =
                    parts.iter().map(|part| self.ground(part, wanted, bindings, depth)).collect();
                [false, true].map(|value| {
                    let bits: SmallVec<[Bit; 8]> = parts.iter().map(|sides| sides[usize::from(value)]).collect();
                    match (wanted[usize::from(value)], value == matches!(formula, Formula::And(_))) {
                        (false, _) => never,
                        (true, true) => self.circuit.all(&bits),
                        (true, false) => self.circuit.any(&bits),
                    }
                })
            }
            Formula::Iff(sides) => {
                let [left, right] = sides.each_ref().map(|side| self.ground(side, [true; 2], bindings, depth));
                [[right[1], right[0]], right].map(|right| {
                    if left[0] == !left[1] {
                        return self.circuit.select(left[1], right[1], right[0]);
                    }
                    let ways = [0, 1].map(|value| self.circuit.all(&[left[value], right[value]]));
                    self.circuit.any(&ways)
                })
            }
            Formula::Forall(scope) | Formula::Exists(scope) => [false, true].map(|value| {
                if !wanted[usize::from(value)] {
                    never
                } else if value == matches!(formula, Formula::Forall(_)) {
                    self.universal(scope, value, bindings, depth)
                } else {
                    for &variable in &scope.variables {
                        bindings.push((variable, self.terms.witness(variable.sort, depth, &mut self.circuit)));
                    }
                    let sides = self.ground(&scope.body, [!value, value], bindings, depth);
                    bindings.truncate(bindings.len() - scope.variables.len());
                    sides[usize::from(value)]
                }
            }),
        }
    }

    fn universal(&mut self, scope: &Arc<Scope>, always: bool, bindings: &Bindings, depth: u32) -> Bit {
        let mut outer = Bindings::new();
        scope.body.walk_terms(&mut |term| {
            if let Term::Variable(variable) = *term
                && !scope.variables.contains(&variable)
                && outer.iter().all(|(known, _)| *known != variable)
                && scope.body.has_free(variable)
            {
                outer.push((variable, self.term(term, bindings, depth)));
            }
        });
        scope.variables.iter().for_each(|variable| self.terms.inhabit(variable.sort));
        let (bit, depth) = (self.circuit.fresh(), depth.saturating_sub(WITNESS_DEPTH));
        self.universals.push(Universal { bit, scope: scope.clone(), always, outer, depth });
        bit
    }

    fn arguments(&mut self, arguments: &[Term], bindings: &Bindings, depth: u32) -> Arguments {
        arguments.iter().map(|argument| self.term(argument, bindings, depth)).collect()
    }

    fn term(&mut self, term: &Term, bindings: &Bindings, depth: u32) -> Ground {
        match term {
            Term::Variable(variable) => {
                let known = bindings.iter().rev().chain(&self.free).find(|(bound, _)| bound == variable);
                known.map(|&(_, term)| term).unwrap_or_else(|| {
                    let constant = self.terms.witness(variable.sort, 0, &mut self.circuit);
                    self.free.push((*variable, constant));
                    constant
                })
            }
            Term::Apply(function, arguments) => {
                let arguments = self.arguments(arguments, bindings, depth);
                self.terms.application(*function, arguments, depth > 0, &mut self.circuit)
            }
            Term::Member(sort, member) => self.terms.member(*sort, *member),
        }
    }
}
