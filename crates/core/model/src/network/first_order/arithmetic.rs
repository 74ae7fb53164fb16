//! Operations on values that are not listed one by one: integers, wide ranges and members of ordered sorts.

use super::Translator;
use super::value::{Atom, Scalar, is_small};
use crate::first_order::{Formula, Operation, Term};
use crate::{BinaryOp, Halt, Type};

fn unsupported(ty: &Type) -> Halt {
    Halt::Unsupported(format!("it computes on `{ty}` with more than the arithmetic of integers"))
}

impl Translator<'_> {
    /// That a value which is kept as an integer is one of a type.
    pub(super) fn is_within(&mut self, value: &Scalar, ty: &Type) -> Result<Formula, Halt> {
        let Some((low, high)) = ty.bounds().filter(|_| self.sorts.is_integer(value)) else { return Ok(Formula::TRUE) };
        let [low, high] = [low, high].map(|bound| Scalar::from(Atom::Number(bound)));
        Ok(self.at_most(low, value.clone())? & self.at_most(value.clone(), high)?)
    }

    /// Such a value as one of a type, or a fault.
    pub(super) fn narrowed(&mut self, value: Scalar, ty: &Type) -> Result<Scalar, Halt> {
        if !matches!(ty, Type::Int | Type::Range { .. }) {
            return Err(unsupported(ty));
        }
        let is_within = self.is_within(&value, ty)?;
        self.fail_if(!is_within);
        let Some((low, high)) = ty.bounds().filter(|_| is_small(ty)) else { return Ok(value) };
        let case = |number| Ok((self.sorts.equal(value.clone(), Atom::Number(number).into())?, Atom::Number(number)));
        (low..=high).map(case).collect::<Result<_, _>>().map(Scalar::Cases)
    }

    /// For operands of which one is such a value.
    pub(super) fn symbolic(&mut self, op: BinaryOp, left: Scalar, right: Scalar, ty: &Type) -> Result<Scalar, Halt> {
        let operation = match op {
            BinaryOp::AtMost => return self.at_most(left, right).map(Scalar::Truth),
            BinaryOp::AtLeast => return self.at_most(right, left).map(Scalar::Truth),
            BinaryOp::Less => return Ok(Scalar::Truth(!self.at_most(right, left)?)),
            BinaryOp::Greater => return Ok(Scalar::Truth(!self.at_most(left, right)?)),
            BinaryOp::Add => Operation::Add,
            BinaryOp::Subtract => Operation::Subtract,
            BinaryOp::Multiply => Operation::Multiply,
            BinaryOp::Divide => Operation::Divide,
            BinaryOp::Remainder => Operation::Remainder,
            _ => return Err(unsupported(ty)),
        };
        if matches!(operation, Operation::Divide | Operation::Remainder) {
            let is_zero = self.sorts.equal(right.clone(), Atom::Number(0).into())?;
            self.fail_if(is_zero);
        }
        let (pairs, operator) = (self.pairs(left, right)?, self.sorts.vocabulary.operator(operation));
        let cases =
            pairs.into_iter().map(|(when, operands)| (when, Atom::Term(Term::Apply(operator, operands.into()))));
        self.narrowed(Scalar::Cases(cases.collect()), ty)
    }

    fn at_most(&mut self, low: Scalar, high: Scalar) -> Result<Formula, Halt> {
        let (pairs, vocabulary) = (self.pairs(low, high)?, &self.sorts.vocabulary);
        Ok(Formula::any(pairs.into_iter().map(|(when, [low, high])| {
            when & self
                .in_order(vocabulary.sort_of(&low), low.clone(), high.clone())
                .unwrap_or_else(|| vocabulary.at_most(low, high))
        })))
    }

    /// The cases of two values together, as terms of their ordered sort or else as integers.
    fn pairs(&mut self, left: Scalar, right: Scalar) -> Result<Vec<(Formula, [Term; 2])>, Halt> {
        let ordered = self.orders.iter().map(|order| order.0).find(|&sort| self.sorts.has_term_of(&left, sort));
        let sort = ordered.map_or_else(|| self.sorts.of(&Type::Int), Ok)?;
        let (left, right) = (self.sorts.terms(left, sort)?, self.sorts.terms(right, sort)?);
        self.spend(left.len() * right.len())?;
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        Ok(pairs.map(|(a, b)| (a.0.clone() & b.0.clone(), [a.1.clone(), b.1.clone()])).collect())
    }
}
