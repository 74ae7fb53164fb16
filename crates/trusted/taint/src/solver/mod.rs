//! Questions about two runs, by self-composition (Barthe, D'Argenio and Rezk, 2004) on the SAT solver.

mod encode;

use std::cell::{Cell, RefCell};

use encode::{Encoder, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_bits::{Blaster, Number};
use twinproof_budget::{Budget, Stop};
use twinproof_machine::{Binary, Unary};
use twinproof_sat::{Circuit, Logic};

use crate::Origin;
use crate::domain::facts::Facts;
use crate::domain::term::{Graph, Node, Term};

/// The weights of the slices that a proof tries in turn. What lies beyond a slice is any value. Heavy ones are wasted
/// on a real leak, so they wait until it has been looked for.
const SLICES: [u64; 4] = [60, 240, 900, 3000];
const LIGHT_SLICES: usize = 2;
/// So many of the newest facts are used in a proof.
const FACTS: usize = 200;
/// Inputs are not searched for in a heavier slice.
const HEAVIEST: u64 = 4000;
/// The work of the solver is looked at after so many conflicts at first, and then ever less often.
const CONFLICTS: u64 = 16;
/// The work of one question. All of these are in the units of the pass.
const MOST_WORK: u64 = 1 << 28;
/// That of a pass which is meant to be quick.
const QUICK_WORK: u64 = 1 << 25;
const WORK_PER_WEIGHT: u64 = 8000;
const WORK_PER_PROPAGATION: u64 = 25;
const WORK_PER_TERM: u64 = 30;

#[derive(Clone, Copy)]
pub(crate) enum Goal {
    Reach,
    /// It is not 0 in the first run. The facts are the same for both, so that stands for either.
    Holds(Term),
    Differs(Term),
}

/// The bytes of an input in each run, the lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub origin: Origin,
    pub words: [u64; 2],
}

/// Whether two runs can get to an instruction, and leak or have a fault there.
pub struct Question<'a> {
    graph: &'a Graph,
    facts: &'a Facts,
    goal: Goal,
    budget: &'a Budget,
    work: Cell<u64>,
    allowance: u64,
}

enum Answer {
    No,
    Yes(Vec<Assignment>),
    Open,
}

/// Roughly, the wires of a node over those of a sum.
fn weight(node: Node) -> u64 {
    match node {
        Node::Binary(Binary::Multiply | Binary::MultiplyHigh | Binary::SignedMultiplyHigh, bits, ..) => bits.into(),
        Node::Binary(Binary::CarrylessLow | Binary::CarrylessHigh, ..) => 40,
        Node::Unary(Unary::Substitute | Unary::InverseSubstitute, ..) => 100,
        _ => 1,
    }
}

impl<'a> Question<'a> {
    pub(crate) fn new(graph: &'a Graph, facts: &'a Facts, goal: Goal, allowance: u64, budget: &'a Budget) -> Self {
        Self { graph, facts, goal, budget, work: Cell::new(0), allowance }
    }

    pub(crate) fn work(&self) -> u64 {
        self.work.get()
    }

    fn spend(&self, work: u64) {
        self.work.set(self.work.get() + work);
    }

    /// The terms below the goal and so many facts, the nearest first, up to a weight. Tells whether they are all.
    fn slice(&self, facts: usize, most: u64) -> (Vec<Term>, bool) {
        let goal = if let Goal::Holds(term) | Goal::Differs(term) = self.goal { Some(term) } else { None };
        let ranges = self.facts.ranges.iter().rev().take(facts).map(|fact| fact.0);
        let mut seen = FxHashSet::default();
        let mut found: Vec<_> =
            goal.into_iter().chain(ranges).chain(self.facts.agreed.iter().rev().take(facts).copied()).collect();
        found.retain(|&term| seen.insert(term));
        let (mut next, mut total) = (0, 0);
        while next < found.len() && total < most {
            let node = self.graph[found[next]].node;
            found.extend(node.operands().filter(|&operand| seen.insert(operand)));
            (next, total) = (next + 1, total + weight(node));
        }
        self.spend(WORK_PER_TERM * next as u64);
        let is_whole = next == found.len();
        found.truncate(next);
        (found, is_whole)
    }

    pub(crate) fn is_impossible(&self, is_thorough: bool) -> Result<bool, Stop> {
        for &most in if is_thorough { &SLICES[..] } else { &SLICES[..LIGHT_SLICES] } {
            let (slice, is_whole) = self.slice(FACTS, most);
            match self.solve(slice, &|_, _| None)? {
                Answer::No => return Ok(true),
                Answer::Yes(_) if !is_whole => {}
                _ => break,
            }
        }
        Ok(false)
    }

    /// Whether all that matters is a short computation from the inputs.
    pub fn is_light(&self) -> bool {
        let (slice, is_whole) = self.slice(usize::MAX, SLICES[LIGHT_SLICES - 1]);
        let is_traced = |&term| self.graph.variable(term).is_none_or(|it| it.origin.is_some() || it.bits.secret == 0);
        is_whole && !matches!(self.goal, Goal::Reach) && slice.iter().all(is_traced)
    }

    /// The requests whose inputs matter, the nearest to the goal first.
    pub fn requests(&self) -> Vec<usize> {
        let origins =
            self.slice(usize::MAX, u64::MAX).0.into_iter().filter_map(|term| self.graph.variable(term)?.origin);
        let mut seen = FxHashSet::default();
        origins.map(|origin| origin.request).filter(|&request| seen.insert(request)).collect()
    }

    /// Inputs with which the answer seems to be yes: the pass may have forgotten why it is not. `fixed` may give an
    /// input its word in a run.
    pub fn inputs(&self, fixed: &dyn Fn(&Origin, usize) -> Option<u64>) -> Result<Option<Vec<Assignment>>, Stop> {
        let answer = self.solve(self.slice(usize::MAX, u64::MAX).0, fixed)?;
        Ok(if let Answer::Yes(assignments) = answer { Some(assignments) } else { None })
    }

    fn solve(&self, mut slice: Vec<Term>, fixed: &dyn Fn(&Origin, usize) -> Option<u64>) -> Result<Answer, Stop> {
        slice.sort_unstable();
        let mut encoder = Encoder::new(self.graph);
        let (mut total, mut inputs) = (0, Vec::new());
        let most = if self.graph.names_secrets { MOST_WORK } else { QUICK_WORK };
        let allowance = most.min(self.allowance.saturating_sub(self.work()));
        self.spend(WORK_PER_TERM * slice.len() as u64);
        for &term in &slice {
            let origin = self.graph.variable(term).and_then(|variable| variable.origin);
            let words = encoder.define(term, [0, 1].map(|run| origin.and_then(|origin| fixed(&origin, run))));
            inputs.extend(origin.map(|origin| (origin, words)));
            total += if let [Word::Known(_), Word::Known(_)] = words { 0 } else { weight(self.graph[term].node) };
            if total > HEAVIEST.min(allowance / WORK_PER_WEIGHT) {
                return Ok(Answer::Open);
            }
        }
        self.spend(WORK_PER_WEIGHT * total);
        let is_inside = |term: &Term| slice.binary_search(term).is_ok();
        self.facts
            .ranges
            .iter()
            .filter(|fact| is_inside(&fact.0))
            .for_each(|&(term, range)| encoder.confine(term, range));
        self.facts.agreed.iter().filter(|term| is_inside(term)).for_each(|&term| encoder.compare(term, true));
        match self.goal {
            Goal::Reach => {}
            Goal::Holds(term) => encoder.require_true(term),
            Goal::Differs(term) => encoder.compare(term, false),
        }
        let (terms, formula) = encoder.finish();

        let circuit = RefCell::new(Circuit::new(self.budget));
        let mut blaster = Blaster::new(&circuit, &terms);
        let free = &mut |variable| {
            let bits = circuit.borrow_mut().free(terms.width(variable) as usize);
            Number::unsigned(&circuit, bits)
        };
        let goal = blaster.formula(formula, free);
        let mut numbers = FxHashMap::default();
        for word in inputs.iter().flat_map(|input| input.1) {
            if let Word::Term(term) = word {
                numbers.insert(term, blaster.number(term, free));
            }
        }
        let (mut answer, mut conflicts, work) = (None, CONFLICTS, || WORK_PER_PROPAGATION * circuit.borrow().work());
        while answer.is_none() && work() <= allowance {
            // Once the budget has ended the circuit means nothing, and then this is an error.
            answer = circuit.borrow_mut().solve_within(&[goal], conflicts)?;
            conflicts += conflicts / 4;
        }
        self.spend(work());
        let value = |word| match word {
            Word::Known(value) => value,
            Word::Term(term) => numbers[&term].value(|bit| circuit.borrow().value(*bit)).try_into().unwrap_or(0),
        };
        Ok(match answer {
            Some(false) => Answer::No,
            Some(true) => Answer::Yes(
                inputs.iter().map(|&(origin, words)| Assignment { origin, words: words.map(value) }).collect(),
            ),
            None => Answer::Open,
        })
    }
}
