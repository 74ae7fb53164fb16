//! Expressions without quantifiers or calls that read packed words directly, and their evaluation.

use std::sync::Arc;

use twinproof_model::{BinaryOp, Type};

use super::layout::Cell;

/// Whether some bits of one word have given values. With `holds` false, whether they have not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cube {
    pub word: u32,
    pub holds: bool,
    pub mask: u64,
    pub bits: u64,
}

impl Cube {
    pub const TRUE: Self = Self { word: 0, holds: true, mask: 0, bits: 0 };

    #[inline]
    pub fn test(self, words: &[u64]) -> bool {
        (words[self.word as usize] & self.mask == self.bits) == self.holds
    }

    /// A test of one bit is always written as one that holds, so that it merges with others.
    pub fn negated(self) -> Self {
        match self.mask.count_ones() {
            1 if self.holds => Self { bits: self.bits ^ self.mask, ..self },
            _ => Self { holds: !self.holds, ..self },
        }
    }
}

/// Cheap to clone. Truth values are 0 and 1.
#[derive(Clone, Debug)]
pub struct Term(pub(super) Arc<Node>);

#[derive(Debug)]
pub struct Node {
    pub kind: Kind,
    pub low: i64,
    pub high: i64,
    pub may_fault: bool,
    pub reads: Reads,
    /// The most nodes that one evaluation visits.
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    Nothing,
    One(Cell),
    Several,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Constant(i64),
    Cell(Cell),
    /// The cell at a computed position.
    Element(Arc<[Cell]>, Term),
    Cube(Cube),
    /// Whether the bits of a small cell are the position of a set bit.
    Among(Cell, u64),
    /// The cubes, then the rest in order until one is false. Each of those is true unless its own cube holds, which
    /// saves looking at most.
    All(Vec<Cube>, Vec<(Cube, Term)>),
    Not(Term),
    Compare(BinaryOp, Term, Term),
    /// In this type, which may wrap.
    Arithmetic(BinaryOp, Term, Term, Type),
    /// A fault outside these limits.
    Within(Term, i64, i64),
    /// The option at a computed position. No other is evaluated.
    Select(Term, Vec<Term>),
    /// The second, unless one of the first has a fault.
    After(Vec<Term>, Term),
}

impl std::ops::Deref for Term {
    type Target = Node;

    #[inline]
    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Term {
    /// `None` for a fault, and for a number past 64 bits. The plain interpreter then says which it was.
    #[inline]
    pub fn value(&self, words: &[u64]) -> Option<i64> {
        match self.kind {
            Kind::Constant(value) => Some(value),
            Kind::Cell(cell) => Some(cell.get(words)),
            _ => self.compound(words),
        }
    }

    #[inline]
    pub fn holds(&self, words: &[u64]) -> Option<bool> {
        self.value(words).map(|value| value != 0)
    }

    fn compound(&self, words: &[u64]) -> Option<i64> {
        Some(match &self.kind {
            Kind::Constant(_) | Kind::Cell(_) => unreachable!("it is no compound"),
            Kind::Element(cells, position) => cells.get(position.value(words)? as usize)?.get(words),
            Kind::Cube(cube) => cube.test(words).into(),
            Kind::Among(cell, set) => (set >> cell.get(words).wrapping_sub(cell.low) & 1) as i64,
            Kind::All(cubes, rest) => {
                if !cubes.iter().all(|cube| cube.test(words)) {
                    return Some(0);
                }
                for (trigger, part) in rest {
                    if trigger.test(words) && !part.holds(words)? {
                        return Some(0);
                    }
                }
                1
            }
            Kind::Not(inner) => inner.value(words)? ^ 1,
            Kind::Compare(op, left, right) => {
                let (left, right) = (left.value(words)?, right.value(words)?);
                i64::from(if *op == BinaryOp::Equal { left == right } else { left < right })
            }
            Kind::Arithmetic(op, left, right, ty) => arithmetic(*op, left.value(words)?, right.value(words)?, ty)?,
            Kind::Within(inner, low, high) => inner.value(words).filter(|value| (low..=high).contains(&value))?,
            Kind::Select(position, options) => options.get(position.value(words)? as usize)?.value(words)?,
            Kind::After(earlier, result) => {
                earlier.iter().try_for_each(|term| term.value(words).map(drop))?;
                result.value(words)?
            }
        })
    }
}

#[inline]
fn arithmetic(op: BinaryOp, left: i64, right: i64, ty: &Type) -> Option<i64> {
    let (a, b, is_exact) = (i128::from(left), i128::from(right), !matches!(ty, Type::Word { .. }));
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide if is_exact => left.checked_div_euclid(right)?.into(),
        BinaryOp::Divide => a.checked_div(b)?,
        BinaryOp::Remainder if is_exact => left.checked_rem_euclid(right)?.into(),
        BinaryOp::Remainder => a.checked_rem(b)?,
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight if b < 0 => return None,
        BinaryOp::ShiftLeft if is_exact && b > 64 => return None,
        BinaryOp::ShiftLeft => a << b.min(64),
        BinaryOp::ShiftRight => a >> b.min(64),
        _ => unreachable!("{op:?} is not arithmetic"),
    };
    match if is_exact { None } else { ty.bounds() } {
        Some((low, high)) => ((result.wrapping_sub(low) & (high - low)) + low).try_into().ok(),
        None => result.try_into().ok(),
    }
}
