//! The types of variables, and their values.

use std::fmt;
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{Euclid, ToPrimitive};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The number of values of such a word still fits an `i128`.
const MAX_BOUNDED_BITS: u32 = 126;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    /// The mathematical integers.
    Int,
    /// `low..=high`, never empty. Leaving it is a fault.
    Range {
        low: i64,
        high: i64,
    },
    /// A machine integer, which wraps. It has 8 to 64 bits, unless it is a signal of a circuit.
    Word {
        bits: u32,
        signed: bool,
    },
    Enum(Arc<Enumeration>),
    Array(Arc<Type>, usize),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Enumeration {
    pub name: String,
    /// Empty only for a sort of a network that has no size yet.
    pub variants: Vec<String>,
}

/// A word is the integer that it stands for, and a variant is its position.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Stored", try_from = "Stored")]
pub enum Value {
    Bool(bool),
    Int(BigInt),
    Array(Arc<Vec<Value>>),
}

impl Type {
    /// Whether arithmetic on it is exact.
    pub fn is_integer(&self) -> bool {
        matches!(self, Type::Int | Type::Range { .. })
    }

    pub fn is_number(&self) -> bool {
        self.is_integer() || matches!(self, Type::Word { .. })
    }

    /// The least and greatest value of a finite scalar type, with `false` as 0. The widest words have none here.
    pub fn bounds(&self) -> Option<(i128, i128)> {
        match *self {
            Type::Bool => Some((0, 1)),
            Type::Range { low, high } => Some((low.into(), high.into())),
            Type::Word { bits, .. } if bits > MAX_BOUNDED_BITS => None,
            Type::Word { bits, signed: false } => Some((0, (1 << bits) - 1)),
            Type::Word { bits, signed: true } => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Type::Enum(ref enumeration) => Some((0, enumeration.variants.len() as i128 - 1)),
            Type::Int | Type::Array(..) => None,
        }
    }

    /// The type that is left when all array dimensions are taken off.
    pub fn scalar(&self) -> &Type {
        match self {
            Type::Array(element, _) => element.scalar(),
            scalar => scalar,
        }
    }

    /// How many scalars a value consists of.
    pub fn scalar_count(&self) -> usize {
        match self {
            Type::Array(element, length) => element.scalar_count().saturating_mul(*length),
            _ => 1,
        }
    }

    pub fn is_finite(&self) -> bool {
        *self.scalar() != Type::Int
    }

    /// How many values there are, if that fits in 64 bits.
    pub fn cardinality(&self) -> Option<u64> {
        let (low, high) = self.scalar().bounds()?;
        u64::try_from(high - low + 1).ok()?.checked_pow(self.scalar_count().try_into().ok()?)
    }

    /// The logarithm of how many values there are.
    pub fn bits(&self) -> f64 {
        self.scalar()
            .bounds()
            .map_or(f64::INFINITY, |(low, high)| ((high - low + 1) as f64).log2() * self.scalar_count() as f64)
    }

    /// Builds a value from its scalars, in order.
    pub fn assemble(&self, next: &mut impl FnMut() -> i128) -> Value {
        match self {
            Type::Bool => Value::Bool(next() != 0),
            Type::Array(element, length) => Value::array((0..*length).map(|_| element.assemble(next)).collect()),
            _ => Value::int(next()),
        }
    }

    /// What a variable holds before its first assignment.
    pub fn least_value(&self) -> Value {
        let least = self.scalar().bounds().map_or(0, |(low, _)| low);
        self.assemble(&mut || least)
    }

    /// All values, if [`Self::cardinality`] can count them.
    pub fn values(&self) -> Option<impl Iterator<Item = Value> + Clone + '_> {
        let (low, high) = self.scalar().bounds()?;
        Some((0..self.cardinality()?).map(move |position| {
            let mut rest = i128::from(position);
            self.assemble(&mut || {
                let digit = rest % (high - low + 1);
                rest /= high - low + 1;
                low + digit
            })
        }))
    }

    pub fn contains(&self, value: &Value) -> bool {
        match (self, value) {
            (Type::Bool, Value::Bool(_)) | (Type::Int, Value::Int(_)) => true,
            (Type::Array(element, length), Value::Array(items)) => {
                items.len() == *length && items.iter().all(|item| element.contains(item))
            }
            (Type::Bool, _) | (_, Value::Bool(_) | Value::Array(_)) => false,
            (Type::Word { bits, .. }, Value::Int(number)) if *bits > MAX_BOUNDED_BITS => {
                self.wrap(number.clone()) == *number
            }
            (_, Value::Int(number)) => {
                self.bounds().zip(number.to_i128()).is_some_and(|((low, high), number)| (low..=high).contains(&number))
            }
        }
    }

    /// Reduces a number into a word type. Other types leave it alone.
    pub fn wrap(&self, number: BigInt) -> BigInt {
        match (self, self.bounds()) {
            (Type::Word { .. }, Some((low, high))) => (number - low).rem_euclid(&BigInt::from(high - low + 1)) + low,
            (&Type::Word { bits, signed }, None) => {
                let bias = BigInt::from(u8::from(signed)) << (bits - 1);
                (number + &bias).rem_euclid(&(BigInt::from(1) << bits)) - bias
            }
            _ => number,
        }
    }

    /// A value as it is written in a model.
    pub fn show(&self, value: &Value) -> String {
        match (self, value) {
            (Type::Array(element, _), Value::Array(items)) => {
                format!("[{}]", items.iter().map(|item| element.show(item)).collect::<Vec<_>>().join(", "))
            }
            (Type::Enum(enumeration), _) if self.contains(value) => {
                enumeration.variants[value.scalars()[0] as usize].clone()
            }
            (_, Value::Bool(truth)) => truth.to_string(),
            (_, Value::Int(number)) => number.to_string(),
            (_, Value::Array(_)) => "[..]".into(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Bool => write!(f, "bool"),
            Type::Int => write!(f, "int"),
            Type::Range { low, high } => write!(f, "{low}..={high}"),
            Type::Word { bits, signed } => write!(f, "{}{bits}", if *signed { 'i' } else { 'u' }),
            Type::Enum(enumeration) => write!(f, "{}", enumeration.name),
            Type::Array(element, length) => write!(f, "[{element}; {length}]"),
        }
    }
}

/// The accessors panic on a value of another kind, which type checking rules out.
impl Value {
    pub fn int(number: impl Into<BigInt>) -> Self {
        Value::Int(number.into())
    }

    pub fn array(items: Vec<Value>) -> Self {
        Value::Array(Arc::new(items))
    }

    pub fn as_bool(&self) -> bool {
        let Value::Bool(truth) = self else { panic!("{self:?} is not a truth value") };
        *truth
    }

    pub fn as_int(&self) -> &BigInt {
        let Value::Int(number) = self else { panic!("{self:?} is not a number") };
        number
    }

    pub fn is_power_of_two(&self) -> bool {
        *self.as_int() > BigInt::ZERO && self.as_int().magnitude().count_ones() == 1
    }

    pub fn as_array(&self) -> &[Value] {
        let Value::Array(items) = self else { panic!("{self:?} is not an array") };
        items
    }

    /// The scalars in order, or `None` if one needs more than 128 bits.
    pub fn try_scalars(&self) -> Option<Vec<i128>> {
        match self {
            Value::Bool(truth) => Some(vec![i128::from(*truth)]),
            Value::Int(number) => Some(vec![number.to_i128()?]),
            Value::Array(items) => Some(items.iter().map(Value::try_scalars).collect::<Option<Vec<_>>>()?.concat()),
        }
    }

    fn scalars(&self) -> Vec<i128> {
        self.try_scalars().expect("a value of a finite type")
    }
}

/// A value in an evidence file. Numbers past 64 bits are strings, which every JSON reader keeps exact.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Stored {
    Bool(bool),
    Small(i64),
    Large(String),
    Array(Arc<Vec<Value>>),
}

impl From<Value> for Stored {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(truth) => Stored::Bool(truth),
            Value::Int(number) => number.to_i64().map_or_else(|| Stored::Large(number.to_string()), Stored::Small),
            Value::Array(items) => Stored::Array(items),
        }
    }
}

impl TryFrom<Stored> for Value {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        Ok(match stored {
            Stored::Bool(truth) => Value::Bool(truth),
            Stored::Small(number) => Value::int(number),
            // Reading takes quadratic time.
            Stored::Large(digits) if digits.len() > 1_000_000 => return Err("a number has more than a million digits"),
            Stored::Large(digits) => Value::Int(digits.parse().map_err(|_| "a string is no number")?),
            Stored::Array(items) => Value::Array(items),
        })
    }
}
