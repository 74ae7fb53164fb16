//! Where each value of a state lies in a row of words.

use std::ops::Range;
use std::sync::Arc;

use twinproof_model::network::{Network, Role, State};
use twinproof_model::{Halt, Type, Value, VarId};

/// The bits of one scalar, within one word. A value that never changes has no bits: it is `low`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    pub word: u32,
    pub shift: u32,
    pub mask: u64,
    pub low: i64,
}

impl Cell {
    #[inline]
    pub fn get(self, words: &[u64]) -> i64 {
        ((words[self.word as usize] >> self.shift & self.mask) as i64).wrapping_add(self.low)
    }

    /// A value as it stands in the cell's word.
    #[inline]
    pub fn bits(self, value: i64) -> u64 {
        (value.wrapping_sub(self.low) as u64 & self.mask) << self.shift
    }

    #[inline]
    pub fn set(self, words: &mut [u64], value: i64) {
        let word = &mut words[self.word as usize];
        *word = *word & !(self.mask << self.shift) | self.bits(value);
    }
}

/// The least and greatest value of a scalar type, as far as they fit in the 64 bits that this engine computes with.
pub fn limits(ty: &Type) -> (i64, i64) {
    ty.bounds().map_or((i64::MIN, i64::MAX), |(low, high)| (low as i64, high.try_into().unwrap_or(i64::MAX)))
}

pub fn past_64_bits() -> Halt {
    Halt::Unsupported("a number grows past 64 bits".into())
}

pub fn scalars(value: &Value) -> Option<Vec<i64>> {
    value.try_scalars()?.into_iter().map(|scalar| scalar.try_into().ok()).collect()
}

/// A *frame* is a state, in its first `width` words, and then the locals.
pub struct Layout {
    pub cells: Arc<[Cell]>,
    pub width: usize,
    pub frame_width: usize,
    /// For each variable, its first cell. Then the number of cells.
    starts: Vec<usize>,
}

impl Layout {
    /// `constant` gives the value of each variable that needs no place in a state.
    pub fn new(network: &Network, constant: impl Fn(VarId) -> Option<Vec<i64>>) -> Self {
        let types: Vec<Type> = (0..network.variables.len()).map(|id| network.storage(id)).collect();
        let mut starts = vec![0];
        types.iter().for_each(|ty| starts.push(starts[starts.len() - 1] + ty.scalar_count()));
        let mut cells = vec![Cell { word: 0, shift: 0, mask: 0, low: 0 }; starts[types.len()]];
        let mut word = 0;
        let [width, frame_width] = [false, true].map(|locals| {
            let mut shift = 0;
            for id in (0..types.len()).filter(|id| (network.variables[*id].role == Role::Local) == locals) {
                let (own, (low, high)) = (&mut cells[starts[id]..starts[id + 1]], limits(types[id].scalar()));
                if let Some(values) = constant(id).or_else(|| (low == high).then(|| vec![low; own.len()])) {
                    own.iter_mut().zip(values).for_each(|(cell, value)| cell.low = value);
                    continue;
                }
                let spare = high.abs_diff(low).leading_zeros();
                for cell in own {
                    if shift > spare {
                        (word, shift) = (word + 1, 0);
                    }
                    *cell = Cell { word, shift, mask: u64::MAX >> spare, low };
                    shift += u64::BITS - spare;
                }
            }
            word += 1;
            word as usize
        });
        Self { cells: cells.into(), width, frame_width, starts }
    }

    /// The positions of a variable's cells.
    pub fn range(&self, variable: VarId) -> Range<usize> {
        self.starts[variable]..self.starts[variable + 1]
    }

    pub fn encode(&self, state: &[Value]) -> Result<Vec<u64>, Halt> {
        let mut frame = vec![0; self.frame_width];
        for (id, value) in state.iter().enumerate() {
            let cells = self.cells[self.range(id)].iter();
            cells.zip(scalars(value).ok_or_else(past_64_bits)?).for_each(|(cell, value)| cell.set(&mut frame, value));
        }
        frame.truncate(self.width);
        Ok(frame)
    }

    pub fn decode(&self, network: &Network, words: &[u64]) -> State {
        let value = |id: VarId| {
            let mut cells = self.cells[self.range(id)].iter();
            match network.variables[id].role {
                Role::Local => network.blank(id),
                _ => network.storage(id).assemble(&mut || cells.next().map_or(0, |cell| cell.get(words).into())),
            }
        };
        (0..network.variables.len()).map(value).collect()
    }
}
