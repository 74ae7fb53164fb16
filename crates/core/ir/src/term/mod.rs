//! The table of terms. Equal terms are one term, and operands come before what is built from them.

pub mod integers;
mod logic;
pub mod memories;
pub mod parse;
pub mod print;
pub mod project;
pub mod substitution;
pub mod words;

use std::cell::RefCell;
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::Euclid;
use rustc_hash::FxHashSet;
use twinproof_model::Numbered;

use crate::{Element, Linear, WordOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Int,
    /// A word of so many bits.
    Bits(u32),
    /// Its positions are integers from 0.
    Memory(Element),
}

/// It has a meaning only in the [`Terms`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub(crate) u32);

impl Term {
    pub const FALSE: Term = Term(0);
    pub const TRUE: Term = Term(1);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Truth is 1, and a word has no sign.
    Constant(BigInt),
    Variable(String),
    /// Its parts are neither sums nor constants.
    Sum(Linear),
    Apply(Op, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Not,
    And,
    If,
    /// Of truth values or words.
    Equal,
    IsZero,
    AtMostZero,
    Multiply,
    /// Euclidean, and 0 where the divisor is 0.
    Divide,
    Modulo,
    Word(WordOp),
    /// The integer that a word without a sign stands for.
    Natural,
    /// The low bits of an integer or a word. A shorter word is filled up with zeros.
    Truncate(u32),
    /// `And`, `Or`, `Xor`, `ShiftLeft` or `ShiftRight` on integers in two's complement. SMT-LIB has none of these.
    Integer(WordOp),
    /// The memory of its operands.
    Table,
    Load,
    Store,
}

/// The least and the greatest value that an integer term can have, or the integers in a memory.
pub(crate) type Bounds = Option<(i128, i128)>;

/// Clones share the table. All constructors simplify, and all but [`Terms::multiply`] fold constants in full.
#[derive(Clone)]
pub struct Terms(Rc<RefCell<Table>>);

#[derive(Default)]
struct Table {
    nodes: Numbered<(Rc<Node>, Sort)>,
    bounds: Vec<Bounds>,
}

impl Default for Terms {
    fn default() -> Self {
        let terms = Self(Rc::default());
        (0..2).for_each(|truth| _ = terms.constant(truth, Sort::Bool));
        terms
    }
}

impl Node {
    pub fn operands(&self) -> Vec<Term> {
        match self {
            Node::Constant(_) | Node::Variable(_) => Vec::new(),
            Node::Sum(sum) => sum.parts.iter().map(|(part, _)| *part).collect(),
            Node::Apply(_, operands) => operands.clone(),
        }
    }
}

impl Terms {
    pub fn intern(&self, node: Node, sort: Sort) -> Term {
        let bounds = if sort.element() == Sort::Int { self.bounds_of(&node) } else { None };
        let mut table = self.0.borrow_mut();
        let (position, is_new) = table.nodes.insert_full((Rc::new(node), sort));
        table.bounds.extend(is_new.then_some(bounds));
        Term(position as u32)
    }

    pub fn node(&self, term: Term) -> Rc<Node> {
        self.0.borrow().nodes[term.0 as usize].0.clone()
    }

    pub fn sort(&self, term: Term) -> Sort {
        self.0.borrow().nodes[term.0 as usize].1
    }

    /// The least and the greatest value of an integer term, if they follow from its shape.
    pub fn bounds(&self, term: Term) -> Option<(i128, i128)> {
        self.0.borrow().bounds[term.0 as usize]
    }

    /// How many terms have been made. It measures work without a clock.
    pub fn count(&self) -> usize {
        self.0.borrow().bounds.len()
    }

    /// A word wraps.
    pub fn constant(&self, value: impl Into<BigInt>, sort: Sort) -> Term {
        let value = match sort {
            Sort::Bits(width) => value.into().rem_euclid(&(BigInt::from(1) << width)),
            _ => value.into(),
        };
        self.intern(Node::Constant(value), sort)
    }

    pub fn value(&self, term: Term) -> Option<BigInt> {
        if let Node::Constant(value) = &*self.node(term) { Some(value.clone()) } else { None }
    }

    /// The same name and sort give the same variable. Names never reach the solver.
    pub fn variable(&self, name: impl Into<String>, sort: Sort) -> Term {
        self.intern(Node::Variable(name.into()), sort)
    }

    /// The same for a variable that can only take values within these bounds, if it is an integer or holds some.
    pub fn variable_within(&self, name: impl Into<String>, sort: Sort, bounds: Bounds) -> Term {
        let variable = self.variable(name, sort);
        self.0.borrow_mut().bounds[variable.0 as usize] = bounds.filter(|_| sort.element() == Sort::Int);
        variable
    }

    /// A variable that is in no term yet. Other names must not start with `?`.
    pub fn fresh(&self, sort: Sort) -> Term {
        self.variable(format!("?{}", self.count()), sort)
    }

    /// The operands, if the term applies this operator.
    pub fn operands_of(&self, op: Op, term: Term) -> Option<Vec<Term>> {
        match &*self.node(term) {
            Node::Apply(found, operands) if *found == op => Some(operands.clone()),
            _ => None,
        }
    }

    /// The operands must be as many, and of such sorts, as the operator takes.
    pub fn apply(&self, op: Op, operands: &[Term]) -> Term {
        match (op, operands) {
            (Op::Not, &[a]) => self.not(a),
            (Op::And, _) => self.all(operands.iter().copied()),
            (Op::If, &[condition, a, b]) => self.ite(condition, a, b),
            (Op::Equal, &[a, b]) => self.equal(a, b),
            (Op::IsZero, &[a]) => self.is_zero(self.linear(a)),
            (Op::AtMostZero, &[a]) => self.at_most_zero(self.linear(a)),
            (Op::Multiply, &[a, b]) => self.multiply(a, b),
            (Op::Divide, &[a, b]) => self.divide(a, b),
            (Op::Modulo, &[a, b]) => self.modulo(a, b),
            (Op::Word(op), &[a, b]) => self.word(op, a, b),
            (Op::Natural, &[a]) => self.natural(a),
            (Op::Truncate(width), &[a]) => self.truncate(a, width),
            (Op::Integer(op), &[a, b]) => self.on_bits(op, a, b),
            (Op::Table, [_, ..]) => self.table(operands),
            (Op::Load, &[memory, position]) => self.load(memory, position),
            (Op::Store, &[memory, position, value]) => self.store(memory, position, value),
            _ => unreachable!("{op:?} does not take {} operands", operands.len()),
        }
    }

    /// The terms that the roots are built from, each after its operands. Those that are `known` are not entered.
    pub fn below(&self, roots: &[Term], known: impl Fn(Term) -> bool) -> Vec<Term> {
        let (mut found, mut pending) = (FxHashSet::default(), roots.to_vec());
        while let Some(term) = pending.pop() {
            if !known(term) && found.insert(term) {
                pending.extend(self.node(term).operands());
            }
        }
        let mut found: Vec<Term> = found.into_iter().collect();
        found.sort_unstable();
        found
    }

    /// The roots and all that they are built from, each after its operands.
    pub fn subterms(&self, roots: &[Term]) -> Vec<Term> {
        self.below(roots, |_| false)
    }

    /// The oldest first.
    pub fn variables(&self, roots: &[Term]) -> Vec<Term> {
        self.subterms(roots).into_iter().filter(|term| matches!(*self.node(*term), Node::Variable(_))).collect()
    }

    /// The subterms of the roots in which one of the variables occurs.
    pub fn dependents(&self, roots: &[Term], variables: &[Term]) -> FxHashSet<Term> {
        let mut found: FxHashSet<Term> = variables.iter().copied().collect();
        let Some(oldest) = variables.iter().min() else { return found };
        for term in self.below(roots, |term| term < *oldest) {
            if self.node(term).operands().iter().any(|operand| found.contains(operand)) {
                found.insert(term);
            }
        }
        found
    }
}
