//! Replacing variables by terms, and by values.

use std::cell::RefCell;
use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_traits::Zero;
use rustc_hash::FxHashMap;

use crate::{Linear, Node, Op, Term, Terms};

/// Replaces all its terms at once, and remembers what it has worked out.
#[derive(Clone)]
pub struct Substitution {
    terms: Terms,
    images: RefCell<FxHashMap<Term, Term>>,
    /// Older terms stay as they are. `None` makes 0 of all that is left open.
    oldest: Option<Term>,
}

/// A value for each variable. It is 0 or false for those that were not given one.
///
/// A product that is too large to [work out](Terms::multiply) is 0 too. A run that has one fails when it is replayed.
#[derive(Clone)]
pub struct Model(Substitution);

impl Terms {
    pub fn substitution(&self, pairs: impl IntoIterator<Item = (Term, Term)>) -> Substitution {
        let images: FxHashMap<Term, Term> = pairs.into_iter().collect();
        let oldest = Some(images.keys().copied().min().unwrap_or(Term(u32::MAX)));
        Substitution { terms: self.clone(), images: images.into(), oldest }
    }

    /// The formula with each of the variables replaced by the term at its position.
    pub fn instance(&self, formula: Term, variables: &[Term], images: &[Term]) -> Term {
        self.substitution(variables.iter().copied().zip(images.iter().copied())).apply(formula)
    }

    /// The images must be constants.
    pub fn model(&self, pairs: impl IntoIterator<Item = (Term, Term)>) -> Model {
        Model(Substitution { oldest: None, ..self.substitution(pairs) })
    }

    /// The term with other operands.
    pub fn rebuild(&self, term: Term, image: impl Fn(Term) -> Term) -> Term {
        match &*self.node(term) {
            Node::Constant(_) | Node::Variable(_) => term,
            Node::Apply(op, operands) => self.apply(*op, &operands.iter().map(|a| image(*a)).collect::<Vec<_>>()),
            Node::Sum(sum) => {
                let (mut parts, mut constant) = (BTreeMap::<Term, BigInt>::new(), sum.constant.clone());
                for (part, times) in &sum.parts {
                    let inner = self.linear(image(*part));
                    constant += inner.constant * times;
                    inner.parts.into_iter().for_each(|(part, more)| *parts.entry(part).or_default() += more * times);
                }
                self.sum(Linear { parts: parts.into_iter().filter(|(_, times)| !times.is_zero()).collect(), constant })
            }
        }
    }
}

impl Substitution {
    pub fn apply(&self, root: Term) -> Term {
        let (terms, mut images) = (&self.terms, self.images.borrow_mut());
        let is_known = |term: Term| self.oldest.is_some_and(|oldest| term < oldest) || images.contains_key(&term);
        for term in terms.below(&[root], is_known) {
            let (node, image) = (terms.node(term), |operand| images.get(&operand).copied().unwrap_or(operand));
            let is_same = node.operands().into_iter().all(|operand| image(operand) == operand);
            let image = if is_same { term } else { terms.rebuild(term, image) };
            let is_value = matches!(*terms.node(image), Node::Constant(_) | Node::Apply(Op::Table | Op::Store, _));
            let is_open = self.oldest.is_none() && !is_value;
            images.insert(term, if is_open { terms.constant(0, terms.sort(term)) } else { image });
        }
        images.get(&root).copied().unwrap_or(root)
    }

    pub fn apply_all(&self, roots: &[Term]) -> Vec<Term> {
        roots.iter().map(|root| self.apply(*root)).collect()
    }
}

impl Model {
    /// The constant that a term comes to.
    pub fn constant(&self, term: Term) -> Term {
        self.0.apply(term)
    }

    pub fn holds(&self, formula: Term) -> bool {
        self.constant(formula) == Term::TRUE
    }

    pub fn value(&self, term: Term) -> BigInt {
        self.0.terms.value(self.constant(term)).expect("a model leaves nothing open")
    }

    /// The variables with their constants.
    pub fn pairs(&self, variables: &[Term]) -> Vec<(Term, Term)> {
        variables.iter().map(|variable| (*variable, self.constant(*variable))).collect()
    }

    /// The same, but for these variables.
    pub fn with(&self, pairs: impl IntoIterator<Item = (Term, Term)>) -> Model {
        let (terms, images) = (&self.0.terms, self.0.images.borrow());
        let own = images.iter().filter(|(term, _)| matches!(*terms.node(**term), Node::Variable(_)));
        terms.model(own.map(|(variable, value)| (*variable, *value)).chain(pairs))
    }
}
