//! The paper's two Galois connections: predicates for sets of states, and classes for the values of events.
//!
//! Only what the observer sees is put in a class, so none mixes observable events with unobservable ones.

use num_traits::{Euclid, ToPrimitive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_ir::{Model, Sort, Term, WordOp};
use twinproof_model::{BigInt, Domain, Type};

use crate::plant::{Letter, Plant};

#[derive(Clone, Debug)]
pub struct Abstraction {
    pub domain: Domain,
    /// Formulas over the variables. For intervals, each is a test of one variable's [`Scale`].
    pub predicates: Vec<Term>,
    /// By event, one for each scalar of its values.
    pub scales: Vec<Vec<Scale>>,
}

/// Sorts numbers by the interval that they lie in and by their remainder. `false` is 0.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Scale {
    /// The greatest member of each interval but the last, in order.
    pub cuts: Vec<i64>,
    pub modulus: u16,
}

/// An event, and for each of its scalars [`Scale::class`].
pub type Class = Vec<u64>;

impl Scale {
    pub fn is_valid(&self) -> bool {
        self.modulus > 0 && self.cuts.is_sorted_by(|a, b| a < b)
    }

    #[inline]
    pub fn class(&self, number: i128) -> u64 {
        let interval = self.cuts.partition_point(|cut| i128::from(*cut) < number) as u64;
        let remainder = match i64::try_from(number) {
            _ if self.modulus == 1 => 0,
            Ok(small) => small.rem_euclid(self.modulus.into()) as u64,
            Err(_) => number.rem_euclid(self.modulus.into()) as u64,
        };
        interval << 16 | remainder
    }

    /// A number of the same class that fits.
    pub fn stand_in(&self, number: &BigInt) -> i128 {
        number.to_i128().unwrap_or_else(|| {
            let far = i128::from(self.modulus) << 96;
            let remainder = number.rem_euclid(&self.modulus.into()).to_i128().expect("it is below the modulus");
            remainder + if *number < BigInt::ZERO { -far } else { far }
        })
    }
}

impl Abstraction {
    /// Whether it has a scale for each scalar of each event.
    pub fn fits(&self, plant: &Plant) -> bool {
        self.scales.iter().map(Vec::len).eq(plant.parameters.iter().map(Vec::len))
            && self.scales.iter().flatten().all(Scale::is_valid)
            && self.predicates.iter().all(|predicate| plant.terms().sort(*predicate) == Sort::Bool)
    }

    pub fn letter(&self, class: &[u64], plant: &Plant) -> Letter {
        let (terms, event) = (plant.terms(), class[0] as usize);
        let scalars = plant.parameters[event].iter().zip(&self.scales[event]).zip(&class[1..]);
        let tests = scalars.flat_map(|((scalar, scale), class)| {
            let (interval, remainder) = ((class >> 16) as usize, *class as u16);
            let low = interval.checked_sub(1).map(|below| terms.not(plant.at_most(*scalar, scale.cuts[below])));
            let high = scale.cuts.get(interval).map(|cut| plant.at_most(*scalar, *cut));
            low.into_iter().chain(high).chain([plant.has_remainder(*scalar, scale.modulus, remainder)])
        });
        Letter { event, condition: terms.all(tests) }
    }

    /// The class of an event whose scalars have the model's values.
    pub(crate) fn class(&self, event: usize, scalars: &[Term], model: &Model, plant: &Plant) -> Class {
        let each = plant.parameters[event].iter().zip(&self.scales[event]).zip(scalars);
        let classes = each.map(|((parameter, scale), scalar)| {
            scale.class(scale.stand_in(&plant.names[parameter].1.wrap(model.value(*scalar))))
        });
        [event as u64].into_iter().chain(classes).collect()
    }
}

/// The tests of a scale, on a variable or a parameter.
impl Plant {
    pub fn at_most(&self, scalar: Term, bound: i64) -> Term {
        let (terms, ty) = (self.terms(), &self.names[&scalar].1);
        match (ty, ty.bounds()) {
            (_, Some((low, _))) if i128::from(bound) < low => Term::FALSE,
            (_, Some((_, high))) if i128::from(bound) >= high => Term::TRUE,
            (Type::Bool, _) => terms.not(scalar),
            (Type::Word { signed, .. }, _) => {
                let less = if *signed { WordOp::SignedLess } else { WordOp::Less };
                terms.not(terms.word(less, terms.constant(bound, terms.sort(scalar)), scalar))
            }
            _ => terms.at_most(scalar, terms.integer(bound)),
        }
    }

    pub fn has_remainder(&self, scalar: Term, modulus: u16, remainder: u16) -> Term {
        let (terms, sort) = (self.terms(), self.terms().sort(scalar));
        let number = match sort {
            _ if modulus == 1 => return Term::TRUE,
            Sort::Int | Sort::Memory(_) => scalar,
            Sort::Bool => terms.ite(scalar, terms.integer(1), terms.integer(0)),
            Sort::Bits(width) if modulus.is_power_of_two() && modulus.ilog2() <= width => {
                let low_bits = terms.word(WordOp::And, scalar, terms.constant(modulus - 1, sort));
                return terms.equal(low_bits, terms.constant(remainder, sort));
            }
            Sort::Bits(width) => {
                let excess =
                    terms.ite(self.at_most(scalar, -1), terms.integer(BigInt::from(1) << width), terms.integer(0));
                terms.subtract(terms.natural(scalar), excess)
            }
        };
        terms.equal(terms.modulo(number, terms.integer(modulus)), terms.integer(remainder))
    }
}
