//! SSE and AVX, on the four words of each register.
//!
//! An instruction is known by its name without the `v`, so one rule serves both encodings and both lengths. Mostly the
//! last letter gives the width of the elements, and the rest, its stem, the operation.

mod arithmetic;
mod crypto;
mod moves;
mod shuffles;
mod text;

use std::array;

use iced_x86::{EncodingKind, Register};
use twinproof_machine::{Binary, Word, mask};

use super::abi;
use super::lifter::Lifter;

/// The lowest word first. Those beyond the size of an operand are 0.
#[derive(Clone, Copy)]
struct Vector<'b>([Word<'b>; 4]);

impl<'b> Vector<'b> {
    fn element(&self, bits: u8, index: usize) -> Word<'b> {
        let at = index * usize::from(bits);
        self.0[at / 64].field((at % 64) as u8, bits)
    }
}

struct Name<'a> {
    whole: &'a str,
    stem: &'a str,
    bits: u8,
}

impl<'a> Name<'a> {
    fn new(whole: &'a str) -> Self {
        let (stem, last) = whole.split_at(whole.len() - 1);
        let is_double = last == "d" && (stem.ends_with('p') || !stem.starts_with('p'));
        Self { whole, stem, bits: if is_double { 64 } else { width(last) } }
    }

    /// The number of elements in 128 bits.
    fn per_half(&self) -> usize {
        128 / usize::from(self.bits)
    }
}

/// The width that a letter of a name stands for.
fn width(letter: &str) -> u8 {
    match letter {
        "b" => 8,
        "w" => 16,
        "d" | "s" => 32,
        _ => 64,
    }
}

/// The word that has this value in each lane.
fn splat(bits: u8, value: u64) -> u64 {
    u64::MAX / mask(bits) * value
}

/// The bits of `then` where `chosen` has ones, and the others of `otherwise`.
fn blend<'b>(chosen: Word<'b>, then: Word<'b>, otherwise: Word<'b>) -> Word<'b> {
    then & chosen | otherwise & !chosen
}

/// Fills each lane with its sign.
fn signs(bits: u8, word: Word<'_>) -> Word<'_> {
    word.lanes(Binary::SignedLess, bits, 0)
}

/// The signs of all lanes, side by side.
fn sign_bits<'b>(bits: u8, words: &[Word<'b>]) -> Word<'b> {
    let count = u64::from(64 / bits);
    // The product moves each sign to its place at the top, and no two of its terms meet.
    let gather: u64 = (0..count).map(|lane| 1 << (lane * u64::from(bits - 1))).sum();
    let signs = |word: Word<'b>| ((word & splat(bits, 1 << (bits - 1))) * gather) >> (64 - count);
    (1..).zip(&words[1..]).fold(signs(words[0]), |all, (index, &word)| all | signs(word) << (index * count))
}

impl<'b> Lifter<'b> {
    pub fn vector(&mut self) -> Option<()> {
        let name = format!("{:?}", self.instruction.mnemonic()).to_ascii_lowercase();
        let name = Name::new(if self.is_vex() { name.strip_prefix('v')? } else { &name });
        let lifted = self.vector_move(&name).or_else(|| self.vector_arithmetic(&name));
        lifted.or_else(|| self.shuffle(&name)).or_else(|| self.crypto(&name)).or_else(|| self.compare_text(&name))
    }

    fn is_vex(&self) -> bool {
        self.instruction.encoding() == EncodingKind::VEX
    }

    /// The first of two sources. Without VEX it is the destination too.
    fn first(&self) -> u32 {
        self.is_vex().into()
    }

    fn sources(&self) -> [Vector<'b>; 2] {
        [self.first(), self.first() + 1].map(|operand| self.read_vector(operand))
    }

    fn immediate(&self) -> usize {
        self.instruction.immediate8().into()
    }

    fn has_immediate(&self) -> bool {
        self.instruction.op_kinds().any(|kind| kind == iced_x86::OpKind::Immediate8)
    }

    /// The number of elements of the destination.
    fn elements(&self, bits: u8) -> usize {
        8 * self.bytes(0) / usize::from(bits)
    }

    fn words(&self, count: usize, mut word: impl FnMut(usize) -> Word<'b>) -> Vector<'b> {
        Vector(array::from_fn(|index| if index < count { word(index) } else { self.block.word(0) }))
    }

    fn get_vector(&self, register: Register) -> Vector<'b> {
        self.words(register.size() / 8, |index| self.block.get(abi::vector(register.number(), index)))
    }

    /// Any operand.
    fn read_vector(&self, operand: u32) -> Vector<'b> {
        match self.register(operand) {
            Some(register) if !register.is_gpr() => self.get_vector(register),
            None if self.is_memory(operand) && self.bytes(operand) > 8 => {
                self.words(self.bytes(operand) / 8, |index| self.block.load(8, self.address + 8 * index as u64))
            }
            _ => self.words(1, |_| self.read(operand)),
        }
    }

    /// With VEX, a write to an `xmm` register clears the upper half.
    fn set_vector(&self, register: Register, value: Vector<'b>) {
        let value = self.words(register.size() / 8, |index| value.0[index]);
        for index in 0..if self.is_vex() { 4 } else { 2 } {
            self.block.set(abi::vector(register.number(), index), value.0[index]);
        }
    }

    /// Any operand.
    fn write_vector(&self, operand: u32, value: Vector<'b>) {
        let count = self.bytes(operand) / 8;
        match self.register(operand) {
            Some(register) if !register.is_gpr() => self.set_vector(register, value),
            None if count > 1 => (0..count).for_each(|i| self.block.store(8, self.address + 8 * i as u64, value.0[i])),
            _ => self.write(operand, value.0[0]),
        }
    }

    /// A vector as long as the destination.
    fn by_words(&self, word: impl FnMut(usize) -> Word<'b>) -> Vector<'b> {
        self.words(self.bytes(0).div_ceil(8), word)
    }

    /// The same from the low bits of its elements.
    fn by_elements(&self, bits: u8, mut element: impl FnMut(usize) -> Word<'b>) -> Vector<'b> {
        let count = usize::from(64 / bits);
        self.by_words(|word| {
            let placed =
                (0..count).map(|lane| element(word * count + lane).low(bits) << (lane as u64 * u64::from(bits)));
            placed.fold(self.block.word(0), |all, one| all | one)
        })
    }

    /// The same from the elements of others. `pick` names a source and an element of it, or nothing for 0.
    fn picked(&self, bits: u8, sources: &[Vector<'b>], pick: impl Fn(usize) -> Option<(usize, usize)>) -> Vector<'b> {
        let (count, width) = (usize::from(64 / bits), usize::from(bits));
        self.by_words(|word| {
            // Elements that come from one word, and rotate by the same distance, move together.
            let mut groups: Vec<(Word<'b>, u64, u64)> = Vec::new();
            for lane in 0..count {
                let Some((source, index)) = pick(word * count + lane) else { continue };
                let from = sources[source].0[index / count];
                let distance = ((lane + count - index % count) % count * width) as u64;
                let place = mask(bits) << (lane * width);
                match groups.iter_mut().find(|group| group.0.is(from) && group.1 == distance) {
                    Some(group) => group.2 |= place,
                    None => groups.push((from, distance, place)),
                }
            }
            groups.into_iter().fold(self.block.word(0), |all, (from, distance, places)| {
                let wrapped = places & ((1 << distance) - 1);
                let moved = match wrapped {
                    0 => from << distance,
                    _ if wrapped == places => from >> (64 - distance),
                    _ => from.binary(Binary::RotateLeft, 64, distance),
                };
                all | moved & places
            })
        })
    }

    /// Each half has the even elements of that half of both sources, or with `parity` 1 the odd ones.
    fn alternate(&self, bits: u8, sources: &[Vector<'b>; 2], parity: usize) -> Vector<'b> {
        let count = 128 / usize::from(bits);
        self.picked(bits, sources, |i| Some((2 * (i % count) / count, i / count * count + 2 * i % count + parity)))
    }
}
