//! Integers whose bits are functions of the state. They are in two's complement and grow as needed, so they are exact.

use twinproof_bdd::{Bdd, Manager};
use twinproof_model::BigInt;

/// The least significant bit first. The last one is the sign, and goes on for ever.
#[derive(Clone)]
pub struct Number(Vec<Bdd>);

impl Number {
    fn new(mut bits: Vec<Bdd>) -> Self {
        while matches!(&bits[..], [.., before, last] if before == last) {
            bits.pop();
        }
        Self(bits)
    }

    pub fn constant(manager: &Manager, value: &BigInt) -> Self {
        Self::new((0..=value.bits()).map(|position| manager.constant(value.bit(position))).collect())
    }

    pub fn unsigned(manager: &Manager, bits: impl Iterator<Item = Bdd>) -> Self {
        Self::new(bits.chain([manager.constant(false)]).collect())
    }

    pub fn like(&self, value: impl Into<BigInt>) -> Self {
        Self::constant(self.0[0].manager(), &value.into())
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    fn bit(&self, position: usize) -> &Bdd {
        &self.0[position.min(self.0.len() - 1)]
    }

    pub fn is_negative(&self) -> &Bdd {
        self.bit(usize::MAX)
    }

    /// Its value, if that is the same in all states and below `length`.
    pub fn as_position(&self, length: usize) -> Option<usize> {
        let digit = |bit: &Bdd| (bit.is_true() || bit.is_false()).then(|| usize::from(bit.is_true()));
        let value = self.0.iter().try_rfold(0usize, |value, bit| Some(value.checked_mul(2)? + digit(bit)?));
        value.filter(|value| *value < length && self.is_negative().is_false())
    }

    /// Operations on constant bits never ask the meter, so a loop of many must.
    fn may_go_on(&self) -> bool {
        self.0[0].manager().check().is_ok()
    }

    fn pairs<'a>(&'a self, other: &'a Self) -> impl DoubleEndedIterator<Item = (&'a Bdd, &'a Bdd)> {
        (0..self.width().max(other.width())).map(|position| (self.bit(position), other.bit(position)))
    }

    pub fn bitwise(&self, other: &Self, op: impl Fn(&Bdd, &Bdd) -> Bdd) -> Self {
        Self::new(self.pairs(other).map(|(a, b)| op(a, b)).collect())
    }

    pub fn select(test: &Bdd, then: &Self, otherwise: &Self) -> Self {
        then.bitwise(otherwise, |a, b| test.select(a, b))
    }

    pub fn equals(&self, other: &Self) -> Bdd {
        self.pairs(other).map(|(a, b)| a.iff(b)).reduce(|all, one| all & one).expect("there is a sign")
    }

    pub fn is_less(&self, other: &Self) -> Bdd {
        let none = self.0[0].manager().constant(false);
        let unsigned = self.pairs(other).fold(none, |less, (a, b)| (a ^ b).select(b, &less));
        unsigned ^ self.is_negative() ^ other.is_negative()
    }

    fn add_with(&self, other: &Self, subtracts: bool) -> Self {
        let mut carry = self.0[0].manager().constant(subtracts);
        let columns = self.pairs(other).chain([(self.is_negative(), other.is_negative())]);
        let sum = columns.map(|(a, b)| {
            let differ = if subtracts { a.iff(b) } else { a ^ b };
            let bit = &differ ^ &carry;
            carry = differ.select(&carry, a);
            bit
        });
        Self::new(sum.collect())
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.add_with(other, false)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.add_with(other, true)
    }

    pub fn negated_if(&self, test: &Bdd) -> Self {
        if test.is_false() { self.clone() } else { Self::select(test, &self.like(0).minus(self), self) }
    }

    /// The number with the same lowest bits that fits a word.
    pub fn wrapped(&self, bits: u32, signed: bool) -> Self {
        let low = (0..bits as usize).map(|position| self.bit(position).clone());
        if signed { Self::new(low.collect()) } else { Self::unsigned(self.0[0].manager(), low) }
    }

    pub fn shifted_left(&self, distance: usize) -> Self {
        Self::new([vec![self.0[0].manager().constant(false); distance], self.0.clone()].concat())
    }

    pub fn shifted_right(&self, distance: usize) -> Self {
        Self(self.0[distance.min(self.width() - 1)..].to_vec())
    }

    /// `wrap` is applied to each partial product, so that bits that a word drops are never computed.
    pub fn times(&self, other: &Self, wrap: impl Fn(Self) -> Self) -> Self {
        other.0.iter().enumerate().take_while(|_| self.may_go_on()).fold(self.like(0), |sum, (position, bit)| {
            let part = wrap(Self::select(bit, &self.shifted_left(position), &self.like(0)));
            wrap(sum.add_with(&part, position + 1 == other.width()))
        })
    }

    /// The quotient and the remainder: Euclidean ones, or those of rounding towards zero.
    pub fn divided(&self, other: &Self, is_euclidean: bool) -> (Self, Self) {
        let (dividend, divisor) = (self.negated_if(self.is_negative()), other.negated_if(other.is_negative()));
        let (mut digits, mut rest) = (Vec::new(), self.like(0));
        for bit in dividend.0.iter().rev().take_while(|_| self.may_go_on()) {
            rest.0.insert(0, bit.clone());
            let fits = !rest.is_less(&divisor);
            rest = Self::select(&fits, &rest.minus(&divisor), &rest);
            digits.push(fits);
        }
        let mut quotient = Self::unsigned(self.0[0].manager(), digits.into_iter().rev());
        rest = rest.negated_if(self.is_negative());
        if is_euclidean {
            quotient = Self::select(rest.is_negative(), &quotient.plus(&self.like(1)), &quotient);
            rest = Self::select(rest.is_negative(), &rest.plus(&divisor), &rest);
        }
        (quotient.negated_if(&(self.is_negative() ^ other.is_negative())), rest)
    }
}
