//! The states of a program, packed into as few bits as their types need.

use std::sync::Arc;

use twinproof_model::program::Location;
use twinproof_model::{Halt, Program, State, Type, Value, VarId};

/// Where the scalars of a variable are in the frame, and how they are packed.
#[derive(Clone, Copy)]
pub struct Field {
    pub slot: usize,
    count: usize,
    pub low: i128,
    bits: u32,
}

pub struct Packing {
    pub program: Arc<Program>,
    pub fields: Vec<Field>,
    location_bits: u32,
    /// The words of a state.
    pub width: usize,
}

fn bits_for(greatest: u128) -> u32 {
    u128::BITS - greatest.leading_zeros()
}

fn bits_at(words: &[u64], offset: usize, bits: u32) -> u64 {
    let word = |index: usize| u128::from(words.get(index).copied().unwrap_or(0));
    ((word(offset / 64) | word(offset / 64 + 1) << 64) >> (offset % 64) & ((1 << bits) - 1)) as u64
}

impl Packing {
    pub fn new(program: &Arc<Program>, slots: &[usize]) -> Self {
        let field = |(ty, &slot): (&Type, &usize)| {
            let (low, high) = ty.scalar().bounds().unwrap_or((i64::MIN.into(), i64::MAX.into()));
            Field { slot, count: ty.scalar_count(), low, bits: bits_for((high - low) as u128) }
        };
        let fields: Vec<Field> = program.variables.iter().map(|variable| &variable.ty).zip(slots).map(field).collect();
        let location_bits = bits_for(program.instructions.len() as u128);
        let (size, shared) = (|id: VarId| fields[id].count * fields[id].bits as usize, program.state_variables().len());
        let locals = |location| program.live(location).skip(shared).map(size).sum::<usize>();
        let bits =
            (0..shared).map(size).sum::<usize>() + (0..program.instructions.len()).map(locals).max().unwrap_or(0);
        Self { program: program.clone(), fields, location_bits, width: (bits + location_bits as usize).div_ceil(64) }
    }

    /// Adds a state to `words`.
    #[inline]
    pub fn pack(&self, location: Location, frame: &[i128], words: &mut Vec<u64>) -> Result<(), Halt> {
        let end = words.len() + self.width;
        let (mut pending, mut filled) = (location as u128, self.location_bits);
        for id in self.program.live(location) {
            let Field { slot, count, low, bits } = self.fields[id];
            for number in &frame[slot..slot + count] {
                let offset = number.wrapping_sub(low) as u128;
                if offset >> bits != 0 {
                    let name = &self.program.variables[id].name;
                    return Err(Halt::Unsupported(format!("`{name}` grows past 64 bits")));
                }
                pending |= offset << filled;
                filled += bits;
                if filled >= 64 {
                    words.push(pending as u64);
                    (pending, filled) = (pending >> 64, filled - 64);
                }
            }
        }
        words.push(pending as u64);
        words.resize(end, 0);
        Ok(())
    }

    #[inline]
    pub fn location(&self, words: &[u64]) -> Location {
        bits_at(words, 0, self.location_bits) as Location
    }

    #[inline]
    pub fn unpack(&self, words: &[u64], frame: &mut [i128]) -> Location {
        let (location, mut offset) = (self.location(words), self.location_bits as usize);
        for Field { slot, count, low, bits } in self.program.live(location).map(|id| self.fields[id]) {
            for number in &mut frame[slot..slot + count] {
                *number = low + i128::from(bits_at(words, offset, bits));
                offset += bits as usize;
            }
        }
        location
    }

    /// Reads a variable whose bits start at `offset`, and moves that past them.
    fn read(&self, words: &[u64], id: VarId, offset: &mut usize) -> Value {
        let Field { low, bits, .. } = self.fields[id];
        self.program.variables[id].ty.assemble(&mut || {
            *offset += bits as usize;
            low + i128::from(bits_at(words, *offset - bits as usize, bits))
        })
    }

    /// The value of a state variable.
    pub fn variable(&self, words: &[u64], id: VarId) -> Value {
        let before: usize = self.fields[..id].iter().map(|field| field.count * field.bits as usize).sum();
        self.read(words, id, &mut (self.location_bits as usize + before))
    }

    pub fn state(&self, words: &[u64]) -> State {
        let (at, mut offset) = (self.location(words), self.location_bits as usize);
        State::Program { at, values: self.program.live(at).map(|id| self.read(words, id, &mut offset)).collect() }
    }
}
