//! Constructors of formulas that turn any test of one small cell into a mask, and merge the masks of a conjunction.

use std::sync::Arc;

use super::formula::{Cube, Formula, Kind, Node, Reads};
use super::layout::Cell;

/// A larger condition is not evaluated for each value of its cell.
const MAX_TABULATED: u64 = 1 << 10;

impl Kind {
    fn operands(&self) -> Vec<&Formula> {
        match self {
            Kind::Constant(_) | Kind::TooLarge | Kind::Cell(_) | Kind::Double(_) | Kind::Cube(_) | Kind::Among(..) => {
                Vec::new()
            }
            Kind::Element(_, one) | Kind::Not(one) | Kind::Shared(_, one) | Kind::Scope(_, one) => vec![one],
            Kind::Equal(a, b) | Kind::Less(a, b) | Kind::Integer(_, a, b) | Kind::Word(_, _, a, b) => vec![a, b],
            Kind::All(_, parts) => parts.iter().map(|(_, part)| part).collect(),
            Kind::Sum(_, parts) => parts.iter().map(|(_, part)| part).collect(),
            Kind::Select(one, more) => more.iter().chain([one]).collect(),
        }
    }
}

impl Reads {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Reads::Nothing, only) | (only, Reads::Nothing) => only,
            _ if self == other => self,
            _ => Reads::Several,
        }
    }
}

impl Formula {
    fn leaf(kind: Kind, reads: Reads) -> Self {
        Self(Arc::new(Node { kind, reads, size: 1 }))
    }

    pub(super) fn number(kind: Kind) -> Self {
        let own = match kind {
            Kind::Cell(cell) if cell.mask == 0 => return Self::constant(cell.low.into()),
            Kind::Cell(cell) => Reads::One(cell),
            Kind::TooLarge | Kind::Double(_) | Kind::Element(..) => Reads::Several,
            _ => Reads::Nothing,
        };
        Self::reading(kind, own)
    }

    /// `reads` is what it adds to what its operands read.
    fn reading(kind: Kind, reads: Reads) -> Self {
        let operands = kind.operands();
        let reads = operands.iter().fold(reads, |reads, operand| reads.and(operand.reads));
        let size = operands.iter().map(|operand| operand.size).fold(1, u64::saturating_add);
        Self(Arc::new(Node { kind, reads, size }))
    }

    /// The same formula, which is a condition, as one test if it can be.
    pub(super) fn simplified(self) -> Self {
        match self.reads {
            _ if self.size > MAX_TABULATED => None,
            // Even `Cube::TRUE` looks at a word.
            Reads::Nothing => self.value(&[0]).map(Self::constant),
            Reads::One(cell) if cell.mask < 64 && !matches!(self.kind, Kind::Cube(_)) => self.tabulated(cell),
            _ => None,
        }
        .unwrap_or(self)
    }

    fn tabulated(&self, cell: Cell) -> Option<Self> {
        let mut words = vec![0; cell.word as usize + 1];
        let set = (0..=cell.mask).try_fold(0, |set, code| {
            words[cell.word as usize] = code << cell.shift;
            Some(set | u64::from(self.holds(&words)?) << code)
        })?;
        let all = u64::MAX >> (63 - cell.mask);
        let cube = |set: u64| {
            let (first, codes) = (u64::from(set.trailing_zeros()), (0..=cell.mask).filter(|code| set >> code & 1 == 1));
            let free = codes.fold(0, |free, code| free | (code ^ first));
            let (mask, bits) = ((cell.mask & !free) << cell.shift, first << cell.shift);
            (set.count_ones() == 1 << free.count_ones()).then_some(Cube { word: cell.word, holds: true, mask, bits })
        };
        if set == 0 || set == all {
            return Some(Self::constant((set == all).into()));
        }
        let cube = cube(set).or_else(|| cube(all ^ set).map(Cube::negated));
        Some(Self::leaf(cube.map_or(Kind::Among(cell, set), Kind::Cube), Reads::One(cell)))
    }

    pub fn constant(value: i128) -> Self {
        Self::leaf(Kind::Constant(value), Reads::Nothing)
    }

    pub fn as_constant(&self) -> Option<i128> {
        if let Kind::Constant(value) = self.kind { Some(value) } else { None }
    }

    pub(super) fn negated(&self) -> Self {
        match &self.kind {
            Kind::Not(inner) => inner.clone(),
            Kind::Cube(cube) => Self::leaf(Kind::Cube(cube.negated()), self.reads),
            _ => Self::number(Kind::Not(self.clone())).simplified(),
        }
    }

    pub(super) fn all(parts: impl IntoIterator<Item = Formula>) -> Self {
        let (mut cubes, mut rest, mut reads) = (Vec::new(), Vec::new(), Reads::Nothing);
        for part in parts {
            match &part.kind {
                Kind::Constant(0) => return part,
                Kind::Constant(_) => {}
                Kind::Cube(cube) => cubes.push(*cube),
                Kind::All(first, later) => {
                    cubes.extend(first);
                    rest.extend_from_slice(later);
                }
                Kind::Not(inner) => rest.push((inner.trigger(), part.clone())),
                _ => rest.push((Cube::TRUE, part.clone())),
            }
            reads = reads.and(part.reads);
        }
        cubes.sort_by_key(|cube| (!cube.holds, *cube));
        cubes.dedup_by(|later, kept| {
            let shared = later.mask & kept.mask;
            let merges = later.holds && kept.holds && later.word == kept.word && (later.bits ^ kept.bits) & shared == 0;
            if merges {
                (kept.mask, kept.bits) = (kept.mask | later.mask, kept.bits | later.bits);
            }
            merges || later == kept
        });
        match (&cubes[..], &rest[..]) {
            ([], [(_, only)]) => only.clone(),
            ([only], []) => Self::leaf(Kind::Cube(*only), reads),
            _ => Self::reading(Kind::All(cubes, rest), reads).simplified(),
        }
    }

    /// A test of one word without which this condition is false. The more bits it reads, the seldomer it should pass.
    fn trigger(&self) -> Cube {
        match &self.kind {
            Kind::Cube(cube) => *cube,
            Kind::All(cubes, _) => {
                cubes.iter().copied().max_by_key(|cube| (cube.holds, cube.mask.count_ones())).unwrap_or(Cube::TRUE)
            }
            _ => Cube::TRUE,
        }
    }

    /// That test, and the rest of the condition.
    pub fn split(&self) -> (Cube, Formula) {
        let trigger = self.trigger();
        let rest = match &self.kind {
            Kind::Cube(_) => Self::constant(1),
            Kind::All(cubes, rest) => {
                let others = cubes.iter().filter(|cube| **cube != trigger);
                let others = others.map(|cube| Self::leaf(Kind::Cube(*cube), Reads::Several));
                Self::all(others.chain(rest.iter().map(|(_, part)| part.clone())))
            }
            _ => self.clone(),
        };
        (trigger, rest)
    }

    pub(super) fn equal(&self, other: &Formula) -> Self {
        match (&self.kind, &other.kind) {
            (&Kind::Cell(cell), &Kind::Constant(value)) | (&Kind::Constant(value), &Kind::Cell(cell))
                if cell.mask >= 64 && cell.can_hold(value) =>
            {
                let cube = Cube { word: cell.word, holds: true, mask: cell.mask << cell.shift, bits: cell.bits(value) };
                Self::leaf(Kind::Cube(cube), Reads::One(cell))
            }
            _ => Self::number(Kind::Equal(self.clone(), other.clone())),
        }
    }
}
