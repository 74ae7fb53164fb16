//! States of the processor, and runs of lifted code from them.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use twinproof_budget::Budget;
use twinproof_machine::{Block, Code, Exit, Frame, Hook, Image, Obstacle, Op, Reg, Segment, State};
use twinproof_machine_code::x86::{self, abi};

pub const START: u64 = 0x1000_0800;
pub const DATA: u64 = 0x1000_2000;

/// The bits in `rflags` of [`abi::FLAGS`].
const FLAGS: [u64; 5] = [0, 6, 7, 11, 2];
const PARITY: Reg = abi::FLAGS[4];

/// The words of the runner's state: general registers, flags, vectors, data, and the next address.
#[derive(Clone, PartialEq)]
pub struct Snapshot(pub [u64; 114]);

pub const RFLAGS: usize = 16;
pub const VECTORS: Range<usize> = 17..81;
pub const MEMORY: Range<usize> = 81..113;
pub const NEXT: usize = 113;

impl Snapshot {
    /// Some words repeat, so that comparisons come out equal too.
    pub fn random(rng: &mut Rng) -> Self {
        let common = [word(rng), word(rng)];
        let mut words = std::array::from_fn(|_| common.get(rng.usize(..8)).copied().unwrap_or_else(|| word(rng)));
        words[RFLAGS] = FLAGS.iter().map(|bit| u64::from(rng.bool()) << bit).sum();
        Self(words)
    }

    /// Clears the bits of `rflags` that are not kept, and these.
    pub fn without_flags(mut self, ignored: u64) -> Self {
        self.0[RFLAGS] &= FLAGS.iter().map(|bit| 1 << bit).sum::<u64>() & !ignored;
        self
    }

    pub fn differences(&self, other: &Self) -> Vec<String> {
        let words = self.0.iter().zip(other.0).enumerate().filter(|(_, (a, b))| *a != b);
        words.map(|(index, (a, b))| format!("word {index}: {a:#x}, not {b:#x}")).collect()
    }

    /// Runs until the program is left. The memory is the data alone, or with `is_boundless` all addresses.
    pub fn run(&self, program: Program, is_boundless: bool, hook: &mut impl Hook) -> Result<Self, Obstacle> {
        let (address, size) = if is_boundless { (0, u64::MAX) } else { (DATA, 8 * MEMORY.len() as u64) };
        let (name, bytes) = Default::default();
        let segments = vec![Segment { name, address, size, bytes, is_undefined: false, is_writable: true }];
        let mut state = State::new(&Image { code: Arc::new(program), segments, registers: Vec::new() });
        let mut data: Vec<u8> = self.0[MEMORY].iter().flat_map(|word| word.to_le_bytes()).collect();
        state.memory.write(DATA, &data).unwrap();
        registers().for_each(|(index, register)| state.set(register, self.0[index]));
        for (flag, bit) in abi::FLAGS.into_iter().zip(FLAGS) {
            state.set(flag, self.0[RFLAGS] >> bit & 1 ^ u64::from(flag == PARITY));
        }

        state.run(START, &Budget::with_threads(1), hook)?;

        let mut after = [0; 114];
        registers().for_each(|(index, register)| after[index] = state.get(register));
        for (flag, bit) in abi::FLAGS.into_iter().zip(FLAGS) {
            let value = state.get(flag);
            assert!(flag == PARITY || value <= 1);
            after[RFLAGS] |= if flag == PARITY { u64::from(!(value as u8).count_ones() & 1) } else { value } << bit;
        }
        state.memory.read(DATA, &mut data).unwrap();
        MEMORY.zip(data.as_chunks().0).for_each(|(index, bytes)| after[index] = u64::from_le_bytes(*bytes));
        after[NEXT] = state.instruction;
        Ok(Self(after))
    }
}

fn registers() -> impl Iterator<Item = (usize, Reg)> {
    let vectors = VECTORS.enumerate().map(|(word, index)| (index, abi::vector(word / 4, word % 4)));
    (0..16).map(|index| (index, Reg(index as u16))).chain(vectors)
}

/// Any word, or one whose lanes are at the boundaries of their range, or small.
pub fn word(rng: &mut Rng) -> u64 {
    let bits = [8, 16, 32, 64, 64, 64][rng.usize(..6)];
    let (all, is_plain) = (twinproof_machine::mask(bits), rng.usize(..4) == 0);
    let mut lane = || match rng.usize(..8) {
        _ if is_plain => rng.u64(..),
        0 => 0,
        1 => all,
        2 => all / 2 + rng.u64(..3),
        3 => (1u64 << rng.u8(..bits)) - rng.u64(..2),
        4 => rng.u64(..4),
        5 => rng.u64(..70),
        6 => rng.u64(..70).wrapping_neg(),
        _ => rng.u64(..),
    };
    (0..64 / bits).map(|index| (lane() & all) << (index * bits)).sum()
}

/// Code at [`START`].
pub struct Program {
    pub bytes: Vec<u8>,
    /// Each instruction is lifted by itself.
    pub is_stepped: bool,
}

impl Code for Program {
    fn block(&self, address: u64) -> Block {
        match self.bytes.get(address.wrapping_sub(START) as usize..) {
            None | Some([]) => Block { ops: vec![Op::Mark(address)], exit: Exit::End, registers: 0 },
            Some(rest) if self.is_stepped => x86::lift(&rest[..crate::forms::decode(rest).len()], address),
            Some(_) => x86::lift_within(&self.bytes, START, address),
        }
    }

    fn frames(&self, _: u64) -> Vec<Frame> {
        Vec::new()
    }

    fn instruction(&self, _: u64) -> Option<String> {
        None
    }
}
