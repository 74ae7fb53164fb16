//! Model-based projection (Bjørner and Janota, 2015) by choosing a term for each variable, as in counterexample-guided
//! instantiation (Reynolds et al., 2015). Any choice is sound, and a value is always one, so this is all heuristics.

use crate::{Model, Node, Op, Sort, Term, Terms, WordOp};
use num_bigint::BigInt;
use num_traits::{One, Signed};
use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::{Budget, Stop};

/// The remainders of a smaller modulus are tried one by one.
const SMALL_MODULUS: i128 = 16;
const MOST_WRAPS: i128 = 2;

/// How far from a bound to look for a value that also meets the conditions on remainders.
const MAX_OFFSET: i32 = 8;

/// One case of `exists variables. formula`.
pub struct Projection {
    /// Literals without the variables. They hold in the model, and imply the formula with the witnesses put in.
    pub cube: Vec<Term>,
    /// One for each variable.
    pub witnesses: Vec<Term>,
}

impl Terms {
    /// The formula must hold in the model.
    pub fn project(
        &self,
        formula: Term,
        variables: &[Term],
        model: &Model,
        budget: &Budget,
    ) -> Result<Projection, Stop> {
        let (mut cube, mut model) = (self.implicant(formula, variables, model), model.clone());
        let mut open: Vec<Term> = variables.to_vec();
        let mut chosen = Vec::new();
        loop {
            budget.check()?;
            let present: FxHashSet<Term> = self.variables(&cube).into_iter().collect();
            open.retain(|variable| present.contains(variable));
            let Some(&last) = open.last() else { break };
            let (variable, witness) = self.solved(&cube, &open, budget).unwrap_or_else(|| {
                let witness = self.bounded(&cube, last, &model);
                model = model.with([(last, model.constant(witness))]);
                (last, witness)
            });
            let replaced = self.substitution([(variable, witness)]).apply_all(&cube);
            cube = self.conjuncts(self.all(replaced));
            chosen.push((variable, witness));
        }
        // A witness may name variables that were chosen later, and those that turned out not to matter.
        let mut witnesses: FxHashMap<Term, Term> = model.pairs(variables).into_iter().collect();
        for (variable, witness) in chosen.into_iter().rev() {
            budget.check()?;
            let named =
                self.variables(&[witness]).into_iter().filter_map(|other| Some((other, *witnesses.get(&other)?)));
            witnesses.insert(variable, self.substitution(named).apply(witness));
        }
        Ok(Projection { cube, witnesses: variables.iter().map(|variable| witnesses[variable]).collect() })
    }

    /// Literals that hold in the model and imply the formula. No conditional in them names one of the variables.
    pub fn implicant(&self, formula: Term, variables: &[Term], model: &Model) -> Vec<Term> {
        let dependent = self.dependents(&[formula], variables);
        let (mut seen, mut pending, mut literals) = (FxHashSet::default(), vec![formula], Vec::new());
        let mut resolved = FxHashMap::default();
        while let Some(term) = pending.pop() {
            if !seen.insert(term) {
                continue;
            }
            match &*self.node(term) {
                Node::Apply(Op::And, operands) if !model.holds(term) => {
                    let failing = operands.iter().filter(|operand| !model.holds(**operand));
                    pending
                        .extend(failing.min_by_key(|operand| (!seen.contains(*operand), dependent.contains(*operand))));
                }
                Node::Apply(Op::If, sides) => pending.extend([sides[0], sides[2 - usize::from(model.holds(sides[0]))]]),
                Node::Apply(Op::Not | Op::And | Op::Equal, operands) if self.sort(operands[0]) == Sort::Bool => {
                    pending.extend(operands);
                }
                _ => {
                    let atom = self.resolve(term, &dependent, model, &mut resolved, &mut pending);
                    literals.push(match self.operands_of(Op::IsZero, atom) {
                        _ if model.holds(atom) => atom,
                        Some(sum) if dependent.contains(&term) && model.value(sum[0]).is_negative() => {
                            self.less(sum[0], self.integer(0))
                        }
                        Some(sum) if dependent.contains(&term) => self.less(self.integer(0), sum[0]),
                        _ => self.not(atom),
                    });
                }
            }
        }
        self.conjuncts(self.all(literals))
    }

    /// The term with each dependent conditional replaced by the side that the model takes. Adds their `conditions`.
    fn resolve(
        &self,
        root: Term,
        dependent: &FxHashSet<Term>,
        model: &Model,
        resolved: &mut FxHashMap<Term, Term>,
        conditions: &mut Vec<Term>,
    ) -> Term {
        let mut pending = vec![root];
        while let Some(&term) = pending.last() {
            let taken =
                self.operands_of(Op::If, term).map(|sides| (sides[0], sides[2 - usize::from(model.holds(sides[0]))]));
            let operands = taken.map_or_else(|| self.node(term).operands(), |(_, side)| vec![side]);
            let before = pending.len();
            pending.extend(operands.into_iter().filter(|a| dependent.contains(a) && !resolved.contains_key(a)));
            if pending.len() == before {
                let image = |operand| resolved.get(&operand).copied().unwrap_or(operand);
                let own = taken.map_or_else(|| self.rebuild(term, image), |(_, side)| image(side));
                conditions.extend(taken.map(|(condition, _)| condition));
                resolved.insert(term, self.without_remainder(own, model, conditions).unwrap_or(own));
                pending.pop();
            }
        }
        resolved[&root]
    }

    /// A sum that wraps round a large modulus, as the difference that it is in the model. Adds when it is that.
    fn without_remainder(&self, term: Term, model: &Model, conditions: &mut Vec<Term>) -> Option<Term> {
        let [sum, modulus] = self.operands_of(Op::Modulo, term)?[..] else { return None };
        let greatest = self.small(modulus).filter(|modulus| *modulus > SMALL_MODULUS)? - 1;
        let wraps = model.constant(self.divide(sum, modulus));
        self.small(wraps).filter(|wraps| wraps.abs() <= MOST_WRAPS)?;
        let rest = self.subtract(sum, self.multiply(wraps, modulus));
        conditions.push(self.within(rest, 0, greatest));
        Some(rest)
    }

    /// A variable that one of the literals fixes, and the term without it that it must then equal.
    fn solved(&self, literals: &[Term], variables: &[Term], budget: &Budget) -> Option<(Term, Term)> {
        let solutions = |exactly| literals.iter().find_map(|literal| self.solve(*literal, variables, exactly, budget));
        solutions(true).or_else(|| solutions(false))
    }

    /// Solves a literal for one of the variables, which are in order. Unless `exactly`, the solution may divide.
    /// Each attempt reads the whole literal, so there are no more once the budget has ended.
    pub fn solve(&self, literal: Term, variables: &[Term], exactly: bool, budget: &Budget) -> Option<(Term, Term)> {
        budget.check().ok()?;
        let is_open = |term: &Term| variables.contains(term);
        let lacks = |term: Term, variable: Term| !self.dependents(&[term], &[variable]).contains(&term);
        match &*self.node(literal) {
            Node::Variable(_) if is_open(&literal) => Some((literal, Term::TRUE)),
            Node::Apply(Op::Not, inner) if is_open(&inner[0]) => Some((inner[0], Term::FALSE)),
            Node::Apply(Op::IsZero, sum) => {
                let sum = self.linear(sum[0]);
                let mut candidates =
                    sum.parts.iter().rev().take_while(|_| budget.check().is_ok()).filter(|(part, _)| is_open(part));
                candidates.find_map(|(variable, times)| {
                    let rest = self.sum(sum.split(|part| part == *variable).1.times(&-times.signum()));
                    (lacks(rest, *variable) && (!exactly || times.abs().is_one()))
                        .then(|| (*variable, self.divide(rest, self.integer(times.abs()))))
                })
            }
            Node::Apply(Op::Equal, sides) => {
                let mut candidates =
                    self.variables(&[literal]).into_iter().rev().take_while(|_| budget.check().is_ok()).filter(is_open);
                candidates.find_map(|variable| Some((variable, self.isolate(sides[0], sides[1], variable)?)))
            }
            _ => None,
        }
    }

    /// The value of the variable for which two words are equal, if the operators around it can be undone.
    fn isolate(&self, a: Term, b: Term, variable: Term) -> Option<Term> {
        let dependent = self.dependents(&[a, b], &[variable]);
        let order = |a: Term, b: Term| match (dependent.contains(&a), dependent.contains(&b)) {
            (true, false) => Some((a, b)),
            (false, true) => Some((b, a)),
            _ => None,
        };
        let (mut inside, mut value) = order(a, b)?;
        while inside != variable {
            let Node::Apply(Op::Word(op), operands) = &*self.node(inside) else { return None };
            let other;
            (inside, other) = order(operands[0], operands[1])?;
            value = match op {
                WordOp::Xor => self.word(WordOp::Xor, value, other),
                WordOp::Add => self.word(WordOp::Subtract, value, other),
                WordOp::Subtract if inside == operands[0] => self.word(WordOp::Add, value, other),
                WordOp::Subtract => self.word(WordOp::Subtract, other, value),
                _ => return None,
            };
        }
        Some(value)
    }

    /// A term for a variable that no equation fixes, with which the literals still hold in the model.
    fn bounded(&self, literals: &[Term], variable: Term, model: &Model) -> Term {
        let (dependent, sort) = (self.dependents(literals, &[variable]), self.sort(variable));
        let literals: Vec<Term> = literals.iter().copied().filter(|literal| dependent.contains(literal)).collect();
        let mut candidates = Vec::new();
        if sort == Sort::Int {
            // With `times * variable + rest <= 0`, the bound is an upper one if `times` is positive.
            let bounds = literals.iter().filter_map(|literal| {
                let (own, rest) = self.as_inequality(*literal)?.split(|part| dependent.contains(&part));
                let [(only, times)] = &own.parts[..] else { return None };
                let quotient = self.divide(self.sum(rest.times(&-BigInt::one())), self.integer(times.abs()));
                let inwards = -times.signum();
                (*only == variable).then(|| (self.multiply(quotient, self.integer(times.signum())), inwards))
            });
            let nearest = bounds.min_by_key(|(bound, inwards)| (-inwards, -inwards * model.value(*bound)));
            let (bound, inwards) = nearest.unwrap_or((self.integer(0), BigInt::one()));
            candidates.extend((0..=MAX_OFFSET).map(|offset| self.add(bound, self.integer(&inwards * offset))));
            candidates.push(self.add(bound, self.integer(model.value(variable) - model.value(bound))));
        } else if sort != Sort::Bool {
            // The other sides of comparisons, and their neighbours.
            let atoms = literals.iter().map(|literal| self.operands_of(Op::Not, *literal).map_or(*literal, |a| a[0]));
            let sides = atoms.flat_map(|atom| self.node(atom).operands());
            for side in sides.filter(|side| !dependent.contains(side) && self.sort(*side) == sort) {
                candidates.extend([0, 1, -1].map(|offset| self.word(WordOp::Add, side, self.constant(offset, sort))));
            }
        }
        let fits = |candidate: &Term| {
            let trial = self.substitution([(variable, model.constant(*candidate))]);
            literals.iter().all(|literal| model.holds(trial.apply(*literal)))
        };
        candidates.into_iter().find(fits).unwrap_or_else(|| model.constant(variable))
    }
}
