//! Logic, and arithmetic on the lanes of vectors.

use twinproof_machine::Binary::{self, *};
use twinproof_machine::{Word, mask};

use super::super::flags::{Flag, Source};
use super::{Lifter, Name, Vector, blend, signs, splat};

impl<'b> Lifter<'b> {
    pub(super) fn vector_arithmetic(&mut self, name: &Name) -> Option<()> {
        let bits = name.bits;
        let lanes = |op| self.zipped(|a, b| a.lanes(op, bits, b));
        let result = match (name.stem, name.whole) {
            ("andp", _) | (_, "pand") => self.zipped(|a, b| a & b),
            ("andnp", _) | (_, "pandn") => self.zipped(|a, b| if a.is(b) { a ^ b } else { !a & b }),
            ("orp", _) | (_, "por") => self.zipped(|a, b| a | b),
            ("xorp", _) | (_, "pxor") => self.zipped(|a, b| a ^ b),
            ("padd", _) => lanes(Add),
            ("psub", _) => lanes(Subtract),
            ("padds", _) => self.zipped(|a, b| saturated(Add, bits, a, b)),
            ("psubs", _) => self.zipped(|a, b| saturated(Subtract, bits, a, b)),
            ("paddus", _) => self.zipped(|a, b| a.lanes(Add, bits, b) | (!a).lanes(Less, bits, b)),
            ("psubus", _) => self.zipped(|a, b| excess(bits, a, b)),
            ("pavg", _) => self.zipped(|a, b| (a | b).lanes(Subtract, bits, shifted(ShiftRight, bits, a ^ b, 1))),
            ("pcmpeq", _) => lanes(Equal),
            ("pcmpgt", _) => self.zipped(|a, b| b.lanes(SignedLess, bits, a)),
            ("pminu", _) => self.zipped(|a, b| blend(a.lanes(Less, bits, b), a, b)),
            ("pmaxu", _) => self.zipped(|a, b| blend(a.lanes(Less, bits, b), b, a)),
            ("pmins", _) => self.zipped(|a, b| blend(a.lanes(SignedLess, bits, b), a, b)),
            ("pmaxs", _) => self.zipped(|a, b| blend(a.lanes(SignedLess, bits, b), b, a)),
            ("pabs", _) => {
                let a = self.read_vector(1);
                self.by_words(|i| negated_if(bits, a.0[i], a.0[i]))
            }
            ("psign", _) => self.zipped(|a, b| negated_if(bits, a, b) & !b.lanes(Equal, bits, 0)),
            ("pmull", _) => lanes(Multiply),
            ("pmulh", _) => lanes(SignedMultiplyHigh),
            ("pmulhu", _) => lanes(MultiplyHigh),
            (_, "pmuludq") => self.zipped(|a, b| a.low(32) * b.low(32)),
            (_, "pmuldq") => self.zipped(|a, b| a.sign_extend(32) * b.sign_extend(32)),
            (_, "pmulhrsw") => self.zipped(|a, b| {
                let top = shifted(ShiftRight, 16, a.lanes(Multiply, 16, b), 14);
                let rounded = shifted(ShiftRight, 16, top + splat(16, 1), 1);
                shifted(ShiftLeft, 16, a.lanes(SignedMultiplyHigh, 16, b), 1).lanes(Add, 16, rounded)
            }),
            (_, "pmaddwd") => self.zipped(|a, b| {
                let [low, high] = products(32, halves(SignedShiftRight, 32, a), halves(SignedShiftRight, 32, b));
                low.lanes(Add, 32, high)
            }),
            (_, "pmaddubsw") => self.zipped(|a, b| {
                let [low, high] = products(16, halves(ShiftRight, 16, a), halves(SignedShiftRight, 16, b));
                saturated(Add, 16, low, high)
            }),
            (_, "psadbw") => self.zipped(|a, b| total_distance(a, b)),
            (_, "mpsadbw") => {
                let [a, b] = self.sources();
                self.by_elements(16, |i| {
                    let (half, choice) = (i / 8, self.immediate() >> (i / 8 * 3));
                    let window = self.picked(8, &[a], |j| (j < 4).then_some((0, 16 * half + (choice & 4) + i % 8 + j)));
                    total_distance(window.0[0], b.element(32, 4 * half + (choice & 3)))
                })
            }
            (_, "phminposuw") => {
                let a = self.read_vector(1);
                let keys = (0..8).map(|i| a.element(16, i) << 16 | i as u64);
                let least = keys.reduce(|x, y| x.binary(Less, 32, y).select(x, y))?;
                self.words(1, |_| least.binary(RotateLeft, 32, 16))
            }
            ("phadd", _) => self.horizontal(bits, |a, b| a.lanes(Add, bits, b)),
            ("phsub", _) => self.horizontal(bits, |a, b| a.lanes(Subtract, bits, b)),
            ("phadds", _) => self.horizontal(bits, |a, b| saturated(Add, bits, a, b)),
            ("phsubs", _) => self.horizontal(bits, |a, b| saturated(Subtract, bits, a, b)),
            ("packssw" | "packssd", _) => self.packed(bits, -1 << (bits - 1)),
            ("packusw" | "packusd", _) => self.packed(bits, 0),
            ("psll", _) => self.shifted_alike(ShiftLeft, bits),
            ("psrl", _) => self.shifted_alike(ShiftRight, bits),
            ("psra", _) => self.shifted_alike(SignedShiftRight, bits),
            ("psllv", _) => lanes(ShiftLeft),
            ("psrlv", _) => lanes(ShiftRight),
            ("psrav", _) => lanes(SignedShiftRight),
            (_, "ptest") => return self.test_vectors(u64::MAX),
            ("testp", _) => return self.test_vectors(splat(bits, 1 << (bits - 1))),
            _ => return None,
        };
        self.write_vector(0, result);
        Some(())
    }

    fn zipped(&self, word: impl Fn(Word<'b>, Word<'b>) -> Word<'b>) -> Vector<'b> {
        let [a, b] = self.sources();
        self.by_words(|i| word(a.0[i], b.0[i]))
    }

    /// On the pairs of neighbours in each source.
    fn horizontal(&self, bits: u8, word: impl Fn(Word<'b>, Word<'b>) -> Word<'b>) -> Vector<'b> {
        let sources = self.sources();
        let [even, odd] = [0, 1].map(|parity| self.alternate(bits, &sources, parity));
        self.by_words(|i| word(even.0[i], odd.0[i]))
    }

    /// Signed elements of twice the width, brought into the range that starts at `least`.
    fn packed(&self, bits: u8, least: i64) -> Vector<'b> {
        let wide = 2 * bits;
        let [least, most] =
            [least, least + mask(bits) as i64].map(|end| self.block.word(splat(wide, end as u64 & mask(wide))));
        let clamp = |a: Word<'b>| {
            blend(a.lanes(SignedLess, wide, least), least, blend(most.lanes(SignedLess, wide, a), most, a))
        };
        self.alternate(bits, &self.sources().map(|source| self.by_words(|i| clamp(source.0[i]))), 0)
    }

    /// All lanes by one distance.
    fn shifted_alike(&self, op: Binary, bits: u8) -> Vector<'b> {
        let ([a, distance], width) = (self.sources(), u64::from(bits));
        let distances = distance.0[0].binary(Less, 64, width).select(distance.0[0], width) * splat(bits, 1);
        self.by_words(|i| a.0[i].lanes(op, bits, distances))
    }

    fn test_vectors(&mut self, tested: u64) -> Option<()> {
        let [a, b] = [0, 1].map(|operand| self.read_vector(operand));
        self.test(64, self.block.word(1));
        for (flag, flip) in [(Flag::Zero, 0), (Flag::Carry, u64::MAX)] {
            let any = (0..4).map(|i| (a.0[i] ^ flip) & b.0[i]).reduce(|x, y| x | y)?;
            self.set_flag(flag, Source::Is((any & tested).equals(0)));
        }
        Some(())
    }
}

fn shifted(op: Binary, bits: u8, a: Word<'_>, distance: u8) -> Word<'_> {
    a.lanes(op, bits, splat(bits, distance.into()))
}

/// The signed sum or difference, or the number nearest to it that fits.
fn saturated<'b>(op: Binary, bits: u8, a: Word<'b>, b: Word<'b>) -> Word<'b> {
    let result = a.lanes(op, bits, b);
    let overflow = signs(bits, (a ^ result) & (b ^ if op == Add { result } else { a }));
    blend(overflow, signs(bits, a) ^ splat(bits, mask(bits - 1)), result)
}

/// The difference, or 0 if it is negative.
fn excess<'b>(bits: u8, a: Word<'b>, b: Word<'b>) -> Word<'b> {
    a.lanes(Subtract, bits, b) & b.lanes(Less, bits, a)
}

/// Negates the lanes in which `test` is negative.
fn negated_if<'b>(bits: u8, a: Word<'b>, test: Word<'b>) -> Word<'b> {
    let signs = signs(bits, test);
    (a ^ signs).lanes(Subtract, bits, signs)
}

/// The low and the high half of each lane, extended as by this shift.
fn halves(extend: Binary, bits: u8, a: Word<'_>) -> [Word<'_>; 2] {
    [shifted(ShiftLeft, bits, a, bits / 2), a].map(|top| shifted(extend, bits, top, bits / 2))
}

fn products<'b>(bits: u8, a: [Word<'b>; 2], b: [Word<'b>; 2]) -> [Word<'b>; 2] {
    [0, 1].map(|i| a[i].lanes(Multiply, bits, b[i]))
}

/// The sum of the distances between the bytes.
fn total_distance<'b>(a: Word<'b>, b: Word<'b>) -> Word<'b> {
    let [even, odd] = halves(ShiftRight, 16, excess(8, a, b) | excess(8, b, a));
    ((even + odd) * splat(16, 1)) >> 48
}
