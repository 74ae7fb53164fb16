//! Integers whose bits are functions. They are in two's complement and grow as needed, so they are exact.

use twinproof_model::BigInt;

use crate::Gates;

/// The least significant bit first. The last one is the sign, and goes on for ever.
pub struct Number<'g, G: Gates> {
    pub(crate) gates: &'g G,
    bits: Vec<G::Bit>,
}

impl<G: Gates> Clone for Number<'_, G> {
    fn clone(&self) -> Self {
        Self { gates: self.gates, bits: self.bits.clone() }
    }
}

impl<'g, G: Gates> Number<'g, G> {
    pub fn signed(gates: &'g G, mut bits: Vec<G::Bit>) -> Self {
        while matches!(&bits[..], [.., before, last] if before == last) {
            bits.pop();
        }
        Self { gates, bits }
    }

    pub fn unsigned(gates: &'g G, bits: impl IntoIterator<Item = G::Bit>) -> Self {
        Self::signed(gates, bits.into_iter().chain([gates.constant(false)]).collect())
    }

    pub fn constant(gates: &'g G, value: &BigInt) -> Self {
        Self::signed(gates, (0..=value.bits()).map(|position| gates.constant(value.bit(position))).collect())
    }

    pub fn like(&self, value: impl Into<BigInt>) -> Self {
        Self::constant(self.gates, &value.into())
    }

    /// Its value, given those of its bits.
    pub fn value(&self, is_set: impl Fn(&G::Bit) -> bool) -> BigInt {
        let sign = -BigInt::from(u8::from(is_set(self.is_negative())));
        self.bits.iter().rfold(sign, |value, bit| 2 * value + u8::from(is_set(bit)))
    }

    pub fn bit(&self, position: usize) -> &G::Bit {
        &self.bits[position.min(self.bits.len() - 1)]
    }

    /// Its lowest bits.
    pub fn low_bits(&self, count: usize) -> Vec<G::Bit> {
        (0..count).map(|position| self.bit(position).clone()).collect()
    }

    pub fn is_negative(&self) -> &G::Bit {
        self.bit(usize::MAX)
    }

    fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a G::Bit, &'a G::Bit)> {
        (0..self.bits.len().max(other.bits.len())).map(|position| (self.bit(position), other.bit(position)))
    }

    pub fn bitwise(&self, other: &Self, op: impl Fn(&G::Bit, &G::Bit) -> G::Bit) -> Self {
        Self::signed(self.gates, self.pairs(other).map(|(a, b)| op(a, b)).collect())
    }

    pub fn select(test: &G::Bit, then: &Self, otherwise: &Self) -> Self {
        then.bitwise(otherwise, |a, b| then.gates.select(test, a, b))
    }

    pub fn equals(&self, other: &Self) -> G::Bit {
        let gates = self.gates;
        self.pairs(other).fold(gates.constant(true), |all, (a, b)| gates.and(&all, &gates.not(&gates.xor(a, b))))
    }

    pub fn is_less(&self, other: &Self) -> G::Bit {
        let gates = self.gates;
        let unsigned =
            self.pairs(other).fold(gates.constant(false), |less, (a, b)| gates.select(&gates.xor(a, b), b, &less));
        gates.xor(&gates.xor(&unsigned, self.is_negative()), other.is_negative())
    }

    fn add_with(&self, other: &Self, subtracts: bool) -> Self {
        let (gates, mut carry) = (self.gates, self.gates.constant(subtracts));
        let columns = self.pairs(other).chain([(self.is_negative(), other.is_negative())]);
        let sum = columns.map(|(a, b)| {
            let differ = if subtracts { gates.not(&gates.xor(a, b)) } else { gates.xor(a, b) };
            let bit = gates.xor(&differ, &carry);
            carry = gates.select(&differ, &carry, a);
            bit
        });
        Self::signed(gates, sum.collect())
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.add_with(other, false)
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.add_with(other, true)
    }

    fn negated_if(&self, test: &G::Bit) -> Self {
        if *test == self.gates.constant(false) {
            self.clone()
        } else {
            Self::select(test, &self.like(0).minus(self), self)
        }
    }

    /// The number with the same lowest bits that fits a word.
    pub fn wrapped(&self, width: u32, signed: bool) -> Self {
        let low = (0..width as usize).map(|position| self.bit(position).clone());
        if signed { Self::signed(self.gates, low.collect()) } else { Self::unsigned(self.gates, low) }
    }

    fn shifted_by(&self, distance: usize, leftwards: bool) -> Self {
        match leftwards {
            true => Self::signed(self.gates, [vec![self.gates.constant(false); distance], self.bits.clone()].concat()),
            false => Self::signed(self.gates, self.bits[distance.min(self.bits.len() - 1)..].to_vec()),
        }
    }

    /// By a distance that counts as at least 0 and at most `longest`.
    pub fn shifted(&self, distance: &Self, leftwards: bool, longest: Option<usize>) -> Self {
        let longest = self.like(longest.unwrap_or(self.bits.len()));
        let distance = Self::select(&longest.is_less(distance), &longest, distance);
        let distance = Self::select(distance.is_negative(), &self.like(0), &distance);
        // The higher bits of the distance are 0 now, but a circuit cannot tell.
        let stages = distance.bits[..distance.bits.len().min(longest.bits.len()) - 1].iter().enumerate();
        stages.fold(self.clone(), |so_far, (stage, bit)| {
            Self::select(bit, &so_far.shifted_by(1 << stage, leftwards), &so_far)
        })
    }

    /// With the `width` of a word, the bits that it drops are never computed.
    pub fn times(&self, other: &Self, width: Option<u32>) -> Self {
        let wrap = |number: Self| width.map_or_else(|| number.clone(), |width| number.wrapped(width, false));
        let rows = other.bits.iter().enumerate().filter(|(_, bit)| **bit != self.gates.constant(false));
        rows.take_while(|_| self.gates.may_go_on()).fold(self.like(0), |sum, (position, bit)| {
            let part = Self::select(bit, &wrap(self.shifted_by(position, true)), &self.like(0));
            wrap(sum.add_with(&part, position + 1 == other.bits.len()))
        })
    }

    /// The quotient and the remainder: Euclidean ones, or those of rounding towards zero. They mean nothing where the
    /// divisor is 0.
    pub fn divided(&self, other: &Self, is_euclidean: bool) -> (Self, Self) {
        let gates = self.gates;
        let (dividend, divisor) = (self.negated_if(self.is_negative()), other.negated_if(other.is_negative()));
        let (mut digits, mut rest) = (Vec::new(), self.like(0));
        for bit in dividend.bits.iter().rev().take_while(|_| gates.may_go_on()) {
            rest.bits.insert(0, bit.clone());
            let fits = gates.not(&rest.is_less(&divisor));
            rest = Self::select(&fits, &rest.minus(&divisor), &rest);
            digits.push(fits);
        }
        let mut quotient = Self::unsigned(gates, digits.into_iter().rev());
        rest = rest.negated_if(self.is_negative());
        if is_euclidean {
            quotient = Self::select(rest.is_negative(), &quotient.plus(&self.like(1)), &quotient);
            rest = Self::select(rest.is_negative(), &rest.plus(&divisor), &rest);
        }
        (quotient.negated_if(&gates.xor(self.is_negative(), other.is_negative())), rest)
    }
}
