//! Constructors of terms that simplify. They fold constants, keep limits on each number so that most range checks fall
//! away, turn any test of one small cell into a mask, and merge the masks of a conjunction.

use std::sync::Arc;

use twinproof_model::{BinaryOp, Type};

use super::layout::{Cell, limits};
use super::term::{Cube, Kind, Node, Reads, Term};

const TRUTH: (i64, i64) = (0, 1);

impl Kind {
    fn operands(&self) -> Vec<&Term> {
        match self {
            Kind::Constant(_) | Kind::Cell(_) | Kind::Cube(_) | Kind::Among(..) => Vec::new(),
            Kind::Element(_, one) | Kind::Not(one) | Kind::Within(one, ..) => vec![one],
            Kind::Compare(_, left, right) | Kind::Arithmetic(_, left, right, _) => vec![left, right],
            Kind::All(_, parts) => parts.iter().map(|(_, part)| part).collect(),
            Kind::Select(one, more) | Kind::After(more, one) => more.iter().chain([one]).collect(),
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

impl Term {
    fn leaf(kind: Kind, (low, high): (i64, i64), reads: Reads) -> Self {
        Self(Arc::new(Node { kind, low, high, may_fault: false, reads, size: 1 }))
    }

    /// `reads` and `may_fault` are what it adds to those of its operands.
    fn new(kind: Kind, (low, high): (i64, i64), reads: Reads, may_fault: bool) -> Self {
        let operands = kind.operands();
        let may_fault = may_fault || operands.iter().any(|operand| operand.may_fault);
        let reads = operands.iter().fold(reads, |reads, operand| reads.and(operand.reads));
        let size = operands.iter().map(|operand| operand.size).fold(1, u64::saturating_add);
        let term = Self(Arc::new(Node { kind, low, high, may_fault, reads, size }));
        match reads {
            // Even `Cube::TRUE` looks at a word.
            Reads::Nothing => term.value(&[0]).map(Self::constant),
            Reads::One(cell) if (low, high) == TRUTH && cell.mask < 64 => term.tabulated(cell),
            _ => None,
        }
        .unwrap_or(term)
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
        Some(Self::leaf(cube.map_or(Kind::Among(cell, set), Kind::Cube), TRUTH, Reads::One(cell)))
    }

    pub fn constant(value: i64) -> Self {
        Self::leaf(Kind::Constant(value), (value, value), Reads::Nothing)
    }

    pub fn fault() -> Self {
        Self::constant(1).within(0, 0)
    }

    pub fn as_constant(&self) -> Option<i64> {
        if let Kind::Constant(value) = self.kind { Some(value) } else { None }
    }

    /// The cell at a position, which holds a value of this type.
    pub fn load(cells: &Arc<[Cell]>, position: &Term, ty: &Type) -> Self {
        match position.as_constant().map(|position| cells[position as usize]) {
            Some(cell) if cell.mask == 0 => Self::constant(cell.low),
            Some(cell) if *ty == Type::Bool => Self::new(Kind::Cell(cell), TRUTH, Reads::One(cell), false),
            Some(cell) => Self::leaf(Kind::Cell(cell), limits(ty), Reads::One(cell)),
            None => Self::new(Kind::Element(cells.clone(), position.clone()), limits(ty), Reads::Several, false),
        }
    }

    pub fn negated(&self) -> Self {
        match &self.kind {
            Kind::Not(inner) => inner.clone(),
            Kind::Cube(cube) => Self::leaf(Kind::Cube(cube.negated()), TRUTH, self.reads),
            _ => Self::new(Kind::Not(self.clone()), TRUTH, Reads::Nothing, false),
        }
    }

    /// The parts count in order, but no test moves ahead of one that may have a fault.
    pub fn all(parts: impl IntoIterator<Item = Term>) -> Self {
        let (mut cubes, mut rest, mut reads, mut may_fault) = (Vec::new(), Vec::new(), Reads::Nothing, false);
        for part in parts {
            match &part.kind {
                Kind::Constant(0) if !may_fault => return part,
                Kind::Constant(1) => {}
                Kind::Cube(cube) if !may_fault => cubes.push(*cube),
                Kind::All(first, later) if !may_fault => {
                    cubes.extend(first);
                    rest.extend_from_slice(later);
                }
                Kind::Not(inner) => rest.push((inner.trigger(), part.clone())),
                _ => rest.push((Cube::TRUE, part.clone())),
            }
            (reads, may_fault) = (reads.and(part.reads), may_fault || part.may_fault);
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
            ([only], []) => Self::leaf(Kind::Cube(*only), TRUTH, reads),
            _ => Self::new(Kind::All(cubes, rest), TRUTH, reads, false),
        }
    }

    pub fn any(parts: impl IntoIterator<Item = Term>) -> Self {
        Self::all(parts.into_iter().map(|part| part.negated())).negated()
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
    pub fn split(&self) -> (Cube, Term) {
        let trigger = self.trigger();
        let rest = match &self.kind {
            Kind::Cube(_) => Self::constant(1),
            Kind::All(cubes, rest) => {
                let others = cubes.iter().filter(|cube| **cube != trigger);
                let others = others.map(|cube| Self::leaf(Kind::Cube(*cube), TRUTH, Reads::Several));
                Self::all(others.chain(rest.iter().map(|(_, part)| part.clone())))
            }
            _ => self.clone(),
        };
        (trigger, rest)
    }

    pub fn equal(&self, other: &Term) -> Self {
        let is_same = matches!((&self.kind, &other.kind), (Kind::Cell(a), Kind::Cell(b)) if a == b);
        let known = (is_same || self.high < other.low || other.high < self.low).then_some(is_same);
        match (&self.kind, &other.kind) {
            (&Kind::Cell(cell), &Kind::Constant(value)) | (&Kind::Constant(value), &Kind::Cell(cell))
                if known.is_none() && cell.mask >= 64 && value.wrapping_sub(cell.low) as u64 <= cell.mask =>
            {
                let cube = Cube { word: cell.word, holds: true, mask: cell.mask << cell.shift, bits: cell.bits(value) };
                Self::leaf(Kind::Cube(cube), TRUTH, Reads::One(cell))
            }
            _ => self.compare(BinaryOp::Equal, other, known),
        }
    }

    pub fn less(&self, other: &Term) -> Self {
        let known = (self.high < other.low || other.high <= self.low).then_some(self.high < other.low);
        self.compare(BinaryOp::Less, other, known)
    }

    fn compare(&self, op: BinaryOp, other: &Term, known: Option<bool>) -> Self {
        match known {
            Some(truth) => Self::constant(truth.into()).after([self, other]),
            None => Self::new(Kind::Compare(op, self.clone(), other.clone()), TRUTH, Reads::Nothing, false),
        }
    }

    pub fn arithmetic(&self, op: BinaryOp, other: &Term, ty: &Type) -> Self {
        let corners = |apply: fn(i64, i64) -> Option<i64>| {
            let pairs = [self.low, self.high].into_iter().flat_map(|a| [(a, other.low), (a, other.high)]);
            let values: Vec<i64> = pairs.map(|(a, b)| apply(a, b)).collect::<Option<_>>()?;
            Some((*values.iter().min()?, *values.iter().max()?))
        };
        // Limits are known only where there can be no fault.
        let known = match (op, other.as_constant()) {
            _ if !ty.is_integer() => None,
            (BinaryOp::Add, Some(0)) | (BinaryOp::Multiply, Some(1)) => return self.clone(),
            (BinaryOp::Add, _) => corners(i64::checked_add),
            (BinaryOp::Subtract, _) => corners(i64::checked_sub),
            (BinaryOp::Multiply, _) => corners(i64::checked_mul),
            (BinaryOp::Divide, _) if other.low > 0 => corners(i64::checked_div_euclid),
            (BinaryOp::Remainder, _) if other.low > 0 => Some((0, other.high - 1)),
            _ => None,
        };
        let kind = Kind::Arithmetic(op, self.clone(), other.clone(), ty.clone());
        Self::new(kind, known.unwrap_or(limits(ty)), Reads::Nothing, known.is_none())
    }

    pub fn within(&self, low: i64, high: i64) -> Self {
        if low <= self.low && self.high <= high {
            return self.clone();
        }
        let narrowed = (self.low.clamp(low, high), self.high.clamp(low, high));
        Self::new(Kind::Within(self.clone(), low, high), narrowed, Reads::Nothing, true)
    }

    /// The option at the position that this term gives.
    pub fn select(&self, options: Vec<Term>) -> Self {
        if let Some(position) = self.as_constant() {
            return options[position as usize].clone();
        }
        let hull = options.iter().fold((i64::MAX, i64::MIN), |(low, high), it| (low.min(it.low), high.max(it.high)));
        Self::new(Kind::Select(self.clone(), options), hull, Reads::Nothing, false)
    }

    /// This term, with the faults of terms whose values it may not need.
    pub fn after<'a>(&self, earlier: impl IntoIterator<Item = &'a Term>) -> Self {
        let earlier: Vec<Term> = earlier.into_iter().filter(|term| term.may_fault).cloned().collect();
        if earlier.is_empty() {
            return self.clone();
        }
        Self::new(Kind::After(earlier, self.clone()), (self.low, self.high), Reads::Nothing, false)
    }
}
