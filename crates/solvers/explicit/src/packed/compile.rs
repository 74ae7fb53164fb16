//! From terms to formulas on the words of a layout.

use std::sync::Arc;

use num_traits::{Signed, ToPrimitive};
use rustc_hash::FxHashMap;
use twinproof_ir::{Linear, Node, Op, Sort, System, Term, Terms, WordOp};
use twinproof_model::{BigInt, VarId};

use super::formula::{Formula, Kind};
use super::layout::{Cell, Layout};

/// A smaller formula is evaluated again wherever it occurs.
const WORTH_SHARING: u64 = 16;

pub struct Compiler<'a> {
    pub(super) terms: Terms,
    pub(super) layout: &'a Layout,
    variables: FxHashMap<Term, VarId>,
    /// The cells of each memory that has been read at a computed position.
    memories: FxHashMap<Term, Arc<[Cell]>>,
    pub(super) inputs: FxHashMap<Term, Cell>,
    /// Those that are small enough to share nothing.
    known: FxHashMap<Term, Formula>,
}

/// What is known while one term is compiled.
#[derive(Default)]
struct Scope {
    uses: FxHashMap<Term, u32>,
    known: FxHashMap<Term, Formula>,
    slots: usize,
}

impl<'a> Compiler<'a> {
    /// The layout must have the system's variables.
    pub fn new(system: &System, layout: &'a Layout) -> Self {
        let variables = system.variables.iter().map(|variable| variable.term).zip(0..).collect();
        let (memories, inputs, known) = Default::default();
        Self { terms: system.terms.clone(), layout, variables, memories, inputs, known }
    }

    /// For a term that is no memory.
    pub fn formula(&mut self, term: Term) -> Formula {
        let mut scope = Scope::default();
        let mut pending = vec![term];
        while let Some(next) = pending.pop() {
            if !self.known.contains_key(&next)
                && *scope.uses.entry(next).and_modify(|uses| *uses += 1).or_insert(1) == 1
            {
                pending.extend(self.terms.node(next).operands());
            }
        }
        let formula = self.shared(term, &mut scope);
        if scope.slots == 0 { formula } else { Formula::number(Kind::Scope(scope.slots, formula)) }
    }

    fn shared(&mut self, term: Term, scope: &mut Scope) -> Formula {
        if let Some(known) = self.known.get(&term).or(scope.known.get(&term)) {
            return known.clone();
        }
        let mut formula = self.compiled(term, scope);
        if self.terms.sort(term) == Sort::Bool {
            formula = formula.simplified();
        }
        if formula.size < WORTH_SHARING {
            self.known.insert(term, formula.clone());
        } else if scope.uses.get(&term) > Some(&1) {
            formula = Formula::number(Kind::Shared(scope.slots, formula));
            scope.slots += 1;
            scope.known.insert(term, formula.clone());
        }
        formula
    }

    fn compiled(&mut self, term: Term, scope: &mut Scope) -> Formula {
        let (terms, node) = (self.terms.clone(), self.terms.node(term));
        let (op, operands) = match &*node {
            Node::Constant(value) => return constant(value),
            Node::Variable(_) => return Formula::number(self.variable(term)),
            Node::Sum(sum) => return self.sum(sum, scope),
            Node::Apply(op, operands) => (*op, &operands[..]),
        };
        let mut operand = |number: usize| self.shared(operands[number], scope);
        Formula::number(match op {
            Op::Not => return operand(0).negated(),
            Op::And => return self.conjunction(operands.to_vec(), scope),
            Op::Equal => return operand(0).equal(&operand(1)),
            Op::Natural => return operand(0),
            Op::IsZero | Op::AtMostZero => {
                let sum = terms.linear(operands[0]);
                let (left, right) = sum.split(|part| sum.parts.iter().any(|it| it.0 == part && it.1.is_positive()));
                let (left, right) = (self.sum(&left, scope), self.sum(&right.times(&(-1).into()), scope));
                return if op == Op::IsZero {
                    left.equal(&right)
                } else {
                    Formula::number(Kind::Less(right, left)).negated()
                };
            }
            Op::If => Kind::Select(operand(0), vec![operand(2), operand(1)]),
            Op::Multiply => Kind::Integer(WordOp::Multiply, operand(0), operand(1)),
            Op::Divide => Kind::Integer(WordOp::Divide, operand(0), operand(1)),
            Op::Modulo => Kind::Integer(WordOp::Remainder, operand(0), operand(1)),
            Op::Integer(op) => Kind::Integer(op, operand(0), operand(1)),
            Op::Word(op) => Kind::Word(op, terms.width(operands[0]), operand(0), operand(1)),
            Op::Truncate(width) => Kind::Word(WordOp::Or, width, operand(0), Formula::constant(0)),
            Op::Load if let Some(items) = terms.operands_of(Op::Table, operands[0]) => {
                Kind::Select(operand(1), items.into_iter().map(|item| self.shared(item, scope)).collect())
            }
            Op::Load => {
                let position = operand(1);
                let cells = &self.layout.cells[self.layout.range(self.variables[&operands[0]])];
                match position.as_constant() {
                    Some(position) => Kind::Cell(*cells.get(position as usize).unwrap_or(&cells[0])),
                    None => Kind::Element(
                        self.memories.entry(operands[0]).or_insert_with(|| cells.into()).clone(),
                        position,
                    ),
                }
            }
            Op::Table | Op::Store => unreachable!("a memory is no scalar"),
        })
    }

    fn variable(&self, term: Term) -> Kind {
        match self.variables.get(&term) {
            Some(&id) if let Some(word) = self.layout.double_word(id) => Kind::Double(word),
            Some(&id) => Kind::Cell(self.layout.cells[self.layout.range(id).start]),
            None => Kind::Cell(self.inputs[&term]),
        }
    }

    fn sum(&mut self, sum: &Linear, scope: &mut Scope) -> Formula {
        let parts = sum.parts.iter().map(|(part, times)| Some((times.to_i128()?, self.shared(*part, scope))));
        match sum.constant.to_i128().zip(parts.collect::<Option<Vec<_>>>()) {
            Some((constant, parts)) if parts.is_empty() => Formula::constant(constant),
            Some((0, parts)) if matches!(parts[..], [(1, _)]) => parts[0].1.clone(),
            Some((constant, parts)) => Formula::number(Kind::Sum(constant, parts)),
            None => Formula::number(Kind::TooLarge),
        }
    }

    /// What all the operands need in order to fail is tested once. So `forall s, t :: !p(s) || q(s, t)` costs a pass
    /// over `t` only for each `s` with `p`.
    fn conjunction(&mut self, operands: Vec<Term>, scope: &mut Scope) -> Formula {
        let terms = self.terms.clone();
        let excluded = |operand: &Term| match terms.operands_of(Op::Not, *operand) {
            Some(inner) => few_conjuncts(&terms, inner[0]),
            None => vec![terms.not(*operand)],
        };
        let mut common = excluded(&operands[0]);
        for operand in &operands[1..] {
            if !common.is_empty() {
                let own = excluded(operand);
                common.retain(|part| own.contains(part));
            }
        }
        let mut all = |parts: &[Term]| Formula::all(parts.iter().map(|part| self.shared(*part, scope)));
        if common.is_empty() {
            return all(&operands);
        }
        let rest = operands.iter().map(|operand| {
            let own: Vec<Term> = excluded(operand).into_iter().filter(|part| !common.contains(part)).collect();
            all(&own).negated()
        });
        let some_is_met = Formula::all(rest.collect::<Vec<_>>()).negated();
        Formula::all([all(&common), some_is_met]).negated()
    }
}

/// The members of a conjunction, but for those that are nested deep.
fn few_conjuncts(terms: &Terms, formula: Term) -> Vec<Term> {
    let mut found = vec![formula];
    for _ in 0..4 {
        let small = |part: Term| terms.operands_of(Op::And, part).filter(|inner| inner.len() <= 4);
        found = found.into_iter().flat_map(|part| small(part).unwrap_or_else(|| vec![part])).collect();
    }
    found
}

fn constant(value: &BigInt) -> Formula {
    value.to_i128().map_or_else(|| Formula::number(Kind::TooLarge), Formula::constant)
}
