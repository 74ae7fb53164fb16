//! Where each value of a state lies in a row of words.

use std::ops::Range;
use std::sync::Arc;

use twinproof_model::{Halt, Type, Value, VarId};

/// The bits of one scalar, within one word. A value that never changes has no bits: it is `low`. A machine word is held
/// without its sign, and an `int` has 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub word: u32,
    pub shift: u32,
    pub mask: u64,
    pub low: i64,
}

impl Cell {
    /// A whole word, for the scalars of this type.
    pub fn alone(word: usize, ty: &Type) -> Self {
        Self { word: word as u32, shift: 0, mask: u64::MAX, low: limits(ty).0 as i64 }
    }

    #[inline]
    pub fn get(self, words: &[u64]) -> i128 {
        i128::from(words[self.word as usize] >> self.shift & self.mask) + i128::from(self.low)
    }

    /// A value as it stands in the cell's word.
    #[inline]
    pub fn bits(self, value: i128) -> u64 {
        ((value as i64).wrapping_sub(self.low) as u64 & self.mask) << self.shift
    }

    #[inline]
    pub fn set(self, words: &mut [u64], value: i128) {
        let word = &mut words[self.word as usize];
        *word = *word & !(self.mask << self.shift) | self.bits(value);
    }

    #[inline]
    pub fn can_hold(self, value: i128) -> bool {
        value.wrapping_sub(self.low.into()) as u128 <= u128::from(self.mask)
    }
}

/// The least and the greatest number that a cell holds for a scalar type.
pub fn limits(ty: &Type) -> (i128, i128) {
    let (low, high) = ty.bounds().unwrap_or((i64::MIN.into(), i64::MAX.into()));
    if let Type::Word { .. } = ty { (0, high - low) } else { (low, high) }
}

pub fn too_large() -> Halt {
    Halt::Unsupported("a number grows past 64 bits in a variable, or past 128 on the way".into())
}

pub enum Place {
    State,
    /// After the state, in its *frame*. There an `int` has 128 bits.
    Frame,
    /// Nowhere, since it always has this value.
    Constant(Value),
}

pub struct Layout {
    pub cells: Arc<[Cell]>,
    /// The words of a state, and those of a frame.
    pub width: usize,
    pub frame_width: usize,
    pub types: Vec<Type>,
    /// For each variable, its first cell. Then the number of cells.
    starts: Vec<usize>,
}

impl Layout {
    pub fn new(types: Vec<Type>, place: impl Fn(VarId) -> Place) -> Self {
        let mut starts = vec![0];
        types.iter().for_each(|ty| starts.push(starts[starts.len() - 1] + ty.scalar_count()));
        let mut cells = vec![Cell { word: 0, shift: 0, mask: 0, low: 0 }; starts[types.len()]];
        let places: Vec<Place> = (0..types.len()).map(place).collect();
        let mut word = 0;
        let [width, frame_width] = [false, true].map(|is_frame| {
            let mut shift = 0;
            for id in (0..types.len()).filter(|id| matches!(places[*id], Place::Frame) == is_frame) {
                let own = &mut cells[starts[id]..starts[id + 1]];
                let (low, high) = limits(types[id].scalar());
                let constants = match &places[id] {
                    Place::Constant(value) => held(value, &types[id]),
                    _ => (low == high).then(|| vec![low; own.len()]),
                };
                if let Some(values) = constants.filter(|all| all.iter().all(|it| i64::try_from(*it).is_ok())) {
                    own.iter_mut().zip(values).for_each(|(cell, value)| cell.low = value as i64);
                    continue;
                }
                let spare = ((high - low) as u64).leading_zeros();
                for cell in own {
                    if shift > spare {
                        (word, shift) = (word + 1, 0);
                    }
                    *cell = Cell { word, shift, mask: u64::MAX >> spare, low: low as i64 };
                    shift += u64::BITS - spare;
                }
                word += u32::from(is_frame && types[id] == Type::Int);
            }
            word += 1;
            word as usize
        });
        Self { cells: cells.into(), width, frame_width, types, starts }
    }

    /// The positions of a variable's cells.
    pub fn range(&self, variable: VarId) -> Range<usize> {
        self.starts[variable]..self.starts[variable + 1]
    }

    /// The first of the two words of a variable that has 128 bits.
    pub(super) fn double_word(&self, variable: VarId) -> Option<usize> {
        let word = self.cells[self.starts[variable]].word as usize;
        (self.types[variable] == Type::Int && word >= self.width).then_some(word)
    }

    /// Sets the bits that a variable has in a frame.
    pub fn mark(&self, variable: VarId, frame: &mut [u64]) {
        self.cells[self.range(variable)].iter().for_each(|cell| frame[cell.word as usize] |= cell.mask << cell.shift);
        self.double_word(variable).into_iter().for_each(|word| frame[word + 1] = u64::MAX);
    }

    /// The state in which the first variables have these values.
    pub fn encode(&self, values: &[Value]) -> Result<Vec<u64>, Halt> {
        let mut frame = vec![0; self.frame_width];
        for (id, value) in values.iter().enumerate() {
            for (cell, scalar) in
                self.cells[self.range(id)].iter().zip(held(value, &self.types[id]).ok_or_else(too_large)?)
            {
                if self.types[id].scalar() == &Type::Int && cell.mask > 0 && !cell.can_hold(scalar) {
                    return Err(too_large());
                }
                cell.set(&mut frame, scalar);
            }
        }
        frame.truncate(self.width);
        Ok(frame)
    }

    pub fn decode(&self, variable: VarId, words: &[u64]) -> Value {
        let mut cells = self.cells[self.range(variable)].iter();
        match self.double_word(variable) {
            Some(word) => Value::int(double(words, word)),
            None => value_of(&self.types[variable], || cells.next().map_or(0, |cell| cell.get(words))),
        }
    }
}

#[inline]
pub(super) fn double(words: &[u64], first: usize) -> i128 {
    i128::from(words[first]) | i128::from(words[first + 1]) << 64
}

/// The value whose scalars cells hold so.
pub fn value_of(ty: &Type, mut next: impl FnMut() -> i128) -> Value {
    let word = ty.scalar().bounds().filter(|_| matches!(ty.scalar(), Type::Word { .. }));
    ty.assemble(&mut || signed(next(), word))
}

fn signed(held: i128, word: Option<(i128, i128)>) -> i128 {
    word.map_or(held, |(low, high)| ((held - low) & (high - low)) + low)
}

/// The scalars of a value as cells hold them.
pub fn held(value: &Value, ty: &Type) -> Option<Vec<i128>> {
    let mask = if let Type::Word { .. } = ty.scalar() { limits(ty.scalar()).1 } else { -1 };
    Some(value.try_scalars()?.into_iter().map(|scalar| scalar & mask).collect())
}
