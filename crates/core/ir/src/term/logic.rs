//! Connectives, equality and conditionals.

use rustc_hash::FxHashSet;

use crate::{Linear, Node, Op, Sort, Term, Terms};

impl Terms {
    pub fn truth(&self, truth: bool) -> Term {
        if truth { Term::TRUE } else { Term::FALSE }
    }

    pub fn not(&self, a: Term) -> Term {
        match self.operands_of(Op::Not, a) {
            _ if a <= Term::TRUE => self.truth(a == Term::FALSE),
            Some(inner) => inner[0],
            None => self.intern(Node::Apply(Op::Not, vec![a]), Sort::Bool),
        }
    }

    /// Nested conjunctions stay nested, so that a long path condition shares its prefixes.
    pub fn all(&self, operands: impl IntoIterator<Item = Term>) -> Term {
        let mut operands: Vec<Term> = operands.into_iter().filter(|a| *a != Term::TRUE).collect();
        operands.sort_unstable();
        operands.dedup();
        let clashes = |a: &Term| self.operands_of(Op::Not, *a).is_some_and(|a| operands.binary_search(&a[0]).is_ok());
        match operands[..] {
            [] => Term::TRUE,
            [only] | [only @ Term::FALSE, ..] => only,
            _ if operands.iter().any(clashes) => Term::FALSE,
            _ => self.intern(Node::Apply(Op::And, operands), Sort::Bool),
        }
    }

    pub fn any(&self, operands: impl IntoIterator<Item = Term>) -> Term {
        self.not(self.all(operands.into_iter().map(|a| self.not(a))))
    }

    pub fn and(&self, a: Term, b: Term) -> Term {
        self.all([a, b])
    }

    pub fn or(&self, a: Term, b: Term) -> Term {
        self.any([a, b])
    }

    pub fn implies(&self, a: Term, b: Term) -> Term {
        self.not(self.and(a, self.not(b)))
    }

    /// The members of a conjunction, at any depth, the oldest first.
    pub fn conjuncts(&self, formula: Term) -> Vec<Term> {
        let (mut seen, mut found, mut pending) = (FxHashSet::from_iter([Term::TRUE]), Vec::new(), vec![formula]);
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                self.operands_of(Op::And, term).map_or_else(|| found.push(term), |inner| pending.extend(inner));
            }
        }
        found.sort_unstable();
        found
    }

    /// For operands of one sort, whichever it is.
    pub fn equal(&self, a: Term, b: Term) -> Term {
        let (a, b) = (a.min(b), a.max(b));
        match self.sort(a) {
            _ if a == b => Term::TRUE,
            Sort::Int if self.small(a).is_some() && self.small(b).is_some() => Term::FALSE,
            Sort::Int => self.is_zero(self.linear(a).plus(&self.linear(b), &(-1).into())),
            _ if a == Term::TRUE => b,
            _ if a == Term::FALSE => self.not(b),
            _ if self.value(a).is_some() && self.value(b).is_some() => Term::FALSE,
            Sort::Bool if self.operands_of(Op::Not, b).is_some() => self.not(self.equal(a, self.not(b))),
            _ => self.intern(Node::Apply(Op::Equal, vec![a, b]), Sort::Bool),
        }
    }

    pub fn ite(&self, condition: Term, then: Term, otherwise: Term) -> Term {
        if condition == Term::FALSE || then == otherwise {
            return otherwise;
        } else if condition == Term::TRUE {
            return then;
        } else if let Some(inner) = self.operands_of(Op::Not, condition) {
            return self.ite(inner[0], otherwise, then);
        }
        let plain = |a, b| self.intern(Node::Apply(Op::If, vec![condition, a, b]), self.sort(a));
        match (self.sort(then), then, otherwise) {
            (_, Term::TRUE, _) => self.or(condition, otherwise),
            (_, Term::FALSE, _) => self.and(self.not(condition), otherwise),
            (_, _, Term::TRUE) => self.implies(condition, then),
            (_, _, Term::FALSE) => self.and(condition, then),
            // What both sides share is taken out, so that a merged counter is a sum of small terms with known bounds.
            (Sort::Int, ..) => {
                let (then, otherwise) = (self.linear(then), self.linear(otherwise));
                let parts = then.parts.iter().filter(|part| otherwise.parts.binary_search(part).is_ok());
                let shared = Linear { parts: parts.cloned().collect(), constant: 0.into() };
                let [a, b] = [then, otherwise].map(|side| self.sum(side.plus(&shared, &(-1).into())));
                self.add(self.sum(shared), plain(a, b))
            }
            _ => plain(then, otherwise),
        }
    }
}
