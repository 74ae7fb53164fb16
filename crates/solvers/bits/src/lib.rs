//! The back end that turns terms into bits, for decision diagrams, the SAT solver and circuits alike.

mod gates;
mod number;
mod wiring;
mod words;

use std::rc::Rc;

pub use gates::Gates;
pub use number::Number;
use rustc_hash::FxHashMap;
use twinproof_ir::{Linear, Node, Op, Term, Terms};
use twinproof_model::{BigInt, MAX_SHIFT};
pub use wiring::Wiring;

/// A truth value is the number 0 or 1, and a word has no sign. Memories must be tables.
pub struct Blaster<'g, G: Gates> {
    gates: &'g G,
    terms: Terms,
    known: FxHashMap<Term, Rc<Number<'g, G>>>,
    /// How often each term is still needed, where that has been announced.
    uses: FxHashMap<Term, usize>,
}

impl<'g, G: Gates> Blaster<'g, G> {
    pub fn new(gates: &'g G, terms: &Terms) -> Self {
        Self { gates, terms: terms.clone(), known: FxHashMap::default(), uses: FxHashMap::default() }
    }

    /// Announces all the formulas that will be asked for, so that their parts are dropped after their last use. Decision
    /// diagrams are reordered when many nodes are alive.
    pub fn expect(&mut self, roots: &[Term]) {
        let all = self.terms.subterms(roots);
        let operands = all.iter().flat_map(|term| self.terms.node(*term).operands());
        operands.chain(roots.iter().copied()).for_each(|term| *self.uses.entry(term).or_default() += 1);
    }

    fn release(&mut self, term: Term) {
        let Some(uses) = self.uses.get_mut(&term) else { return };
        *uses -= 1;
        if *uses == 0 {
            self.known.remove(&term);
            // These hold on to their operands, since they are only built when they are used.
            if let node @ (Node::Sum(_) | Node::Apply(Op::Table, _)) = &*self.terms.node(term) {
                node.operands().into_iter().for_each(|operand| self.release(operand));
            }
        }
    }

    /// The bits of a formula. `variable` is asked once for those of each variable.
    pub fn formula(&mut self, formula: Term, variable: &mut dyn FnMut(Term) -> Number<'g, G>) -> G::Bit {
        self.number(formula, variable).bit(0).clone()
    }

    /// The same for any scalar.
    pub fn number(&mut self, root: Term, variable: &mut dyn FnMut(Term) -> Number<'g, G>) -> Rc<Number<'g, G>> {
        for term in self.terms.below(&[root], |term| self.known.contains_key(&term)) {
            let node = self.terms.node(term);
            let number = match &*node {
                Node::Variable(_) => variable(term),
                Node::Constant(value) => Number::constant(self.gates, value),
                // A sum that is only compared is never added up.
                Node::Sum(_) | Node::Apply(Op::Table, _) => continue,
                _ if !self.gates.may_go_on() => Number::constant(self.gates, &BigInt::ZERO),
                Node::Apply(op, operands) => self.apply(*op, operands),
            };
            self.known.insert(term, number.into());
            node.operands().into_iter().for_each(|operand| self.release(operand));
        }
        let number = self.operand(root);
        self.release(root);
        number
    }

    /// The bits of a variable, if it has been met.
    pub fn known(&self, variable: Term) -> Option<&Number<'g, G>> {
        self.known.get(&variable).map(Rc::as_ref)
    }

    fn operand(&mut self, term: Term) -> Rc<Number<'g, G>> {
        if !self.known.contains_key(&term) {
            self.known.insert(term, self.sum(&self.terms.linear(term)).into());
        }
        self.known[&term].clone()
    }

    fn sum(&self, sum: &Linear) -> Number<'g, G> {
        sum.parts.iter().fold(Number::constant(self.gates, &sum.constant), |sum, (part, times)| {
            match i8::try_from(times) {
                Ok(1) => sum.plus(&self.known[part]),
                Ok(-1) => sum.minus(&self.known[part]),
                _ => sum.plus(&self.known[part].times(&sum.like(times.clone()), None)),
            }
        })
    }

    fn apply(&mut self, op: Op, operands: &[Term]) -> Number<'g, G> {
        let gates = self.gates;
        let truth = |bit| Number::unsigned(gates, [bit]);
        if let Op::IsZero | Op::AtMostZero = op {
            let sum = self.terms.linear(operands[0]);
            let (left, right) = sum.split(|part| sum.parts.iter().any(|it| it.0 == part && it.1 > BigInt::ZERO));
            let (left, right) = (self.sum(&left), self.sum(&right.times(&(-1).into())));
            return truth(if op == Op::IsZero { left.equals(&right) } else { gates.not(&right.is_less(&left)) });
        } else if op == Op::Load {
            let items = self.terms.operands_of(Op::Table, operands[0]).expect("memories are tables");
            let (position, first) = (self.operand(operands[1]), Number::clone(&self.operand(items[0])));
            let pick = |rest, (at, item): (usize, &Term)| {
                Number::select(&position.equals(&position.like(at)), &self.operand(*item), &rest)
            };
            return items.iter().enumerate().skip(1).fold(first, pick);
        }
        let numbers: Vec<_> = operands.iter().map(|operand| self.operand(*operand)).collect();
        match (op, &numbers[..]) {
            (Op::Not, [a]) => truth(gates.not(a.bit(0))),
            (Op::And, all) => truth(all.iter().fold(gates.constant(true), |all, one| gates.and(&all, one.bit(0)))),
            (Op::If, [test, then, otherwise]) => Number::select(test.bit(0), then, otherwise),
            (Op::Equal, [a, b]) => truth(a.equals(b)),
            (Op::Multiply, [a, b]) => a.times(b, None),
            (Op::Divide | Op::Modulo, [a, b]) => {
                let (quotient, remainder) = a.divided(b, true);
                Number::select(&b.equals(&b.like(0)), b, if op == Op::Divide { &quotient } else { &remainder })
            }
            (Op::Natural, [a]) => Number::clone(a),
            (Op::Truncate(width), [a]) => a.wrapped(width, false),
            (Op::Integer(op), [a, b]) => a.on_bits(op, b, MAX_SHIFT),
            (Op::Word(op), [a, b]) => a.on_words(op, b, self.terms.width(operands[0])),
            _ => unreachable!("{op:?} gives no scalar"),
        }
    }
}
