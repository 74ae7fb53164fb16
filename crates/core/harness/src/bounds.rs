//! Intervals for integer terms, also for the products and the operations on bits that `twinproof_ir` leaves open.

use rustc_hash::FxHashMap;
use twinproof_ir::{Node, Op, Term, Terms, WordOp};

type Interval = (i128, i128);

#[derive(Default)]
pub struct Bounds(FxHashMap<Term, Option<Interval>>);

fn hull(a: Interval, b: Interval) -> Interval {
    (a.0.min(b.0), a.1.max(b.1))
}

fn product(a: Interval, b: Interval) -> Option<Interval> {
    let row = |a: i128| Some((a.checked_mul(b.0)?, a.checked_mul(b.1)?)).map(|(x, y)| (x.min(y), x.max(y)));
    Some(hull(row(a.0)?, row(a.1)?))
}

fn magnitude((low, high): Interval) -> Option<i128> {
    Some(low.checked_abs()?.max(high.checked_abs()?))
}

/// Whether both are inequalities, and their sum cannot hold.
pub fn contradict(a: Term, b: Term, terms: &Terms) -> bool {
    let both = terms.as_inequality(a).zip(terms.as_inequality(b));
    both.is_some_and(|(a, b)| terms.at_most_zero(a.plus(&b, &1.into())) == Term::FALSE)
}

impl Bounds {
    pub fn of(&mut self, term: Term, terms: &Terms) -> Option<Interval> {
        for inner in terms.below(&[term], |it| self.0.contains_key(&it) || terms.bounds(it).is_some()) {
            self.0.insert(inner, self.derive(inner, terms));
        }
        self.known(term, terms)
    }

    fn known(&self, term: Term, terms: &Terms) -> Option<Interval> {
        terms.bounds(term).or_else(|| *self.0.get(&term)?)
    }

    /// From those of its operands.
    fn derive(&self, term: Term, terms: &Terms) -> Option<Interval> {
        let of = |term: Term| self.known(term, terms);
        let (op, operands) = match &*terms.node(term) {
            Node::Constant(_) | Node::Variable(_) => return None,
            Node::Sum(sum) => {
                let constant = i128::try_from(&sum.constant).ok()?;
                return sum.parts.iter().try_fold((constant, constant), |(low, high), (part, times)| {
                    let times = i128::try_from(times).ok()?;
                    let own = product(of(*part)?, (times, times))?;
                    Some((low.checked_add(own.0)?, high.checked_add(own.1)?))
                });
            }
            Node::Apply(op, operands) => (*op, operands.clone()),
        };
        match (op, &operands[..]) {
            (Op::If, &[_, a, b]) => Some(hull(of(a)?, of(b)?)),
            (Op::Load, &[memory, _]) => of(memory),
            (Op::Table, items) => items.iter().map(|item| of(*item)).reduce(|a, b| Some(hull(a?, b?)))?,
            (Op::Multiply, &[a, b]) => product(of(a)?, of(b)?),
            (Op::Divide, &[a, b]) if of(a)?.0 >= 0 && of(b)?.0 >= 0 => Some((0, of(a)?.1)),
            (Op::Divide, &[a, _]) => magnitude(of(a)?).map(|most| (-most, most)),
            (Op::Modulo, &[_, b]) => Some((0, magnitude(of(b)?)?)),
            (Op::Integer(WordOp::ShiftRight), &[a, _]) => Some(hull(of(a)?, (0, 0))),
            (Op::Integer(WordOp::ShiftLeft), &[a, b]) => {
                product(of(a)?, (1, 2i128.checked_pow(of(b)?.1.max(0).try_into().ok()?)?))
            }
            (Op::Integer(_), &[a, b]) => {
                let both = hull(of(a)?, of(b)?);
                let ones = i128::MAX >> (both.1.max(!both.0).leading_zeros() - 1);
                Some((if both.0 < 0 { !ones } else { 0 }, ones))
            }
            _ => None,
        }
    }
}
