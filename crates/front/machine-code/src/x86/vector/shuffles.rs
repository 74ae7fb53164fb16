//! Shuffles and blends. None of them leaks, even where a register says what goes where.

use iced_x86::Register;
use twinproof_machine::{Binary, Word, mask};

use super::{Lifter, Name, Vector, blend, signs, splat};

impl<'b> Lifter<'b> {
    pub(super) fn shuffle(&mut self, name: &Name) -> Option<()> {
        let (bits, count, immediate) = (name.bits, name.per_half(), self.immediate());
        let unary =
            |bits, pick: &dyn Fn(usize) -> usize| self.picked(bits, &[self.read_vector(1)], |i| Some((0, pick(i))));
        // What the immediate chooses for an element among its four, or among its two.
        let of_four = |i: usize| i & !3 | immediate >> (2 * (i % 4)) & 3;
        let of_two = |i: usize| i & !1 | immediate >> i & 1;
        let result = match name.whole {
            "movddup" => unary(64, &|i| i & !1),
            "movsldup" => unary(32, &|i| i & !1),
            "movshdup" => unary(32, &|i| i | 1),
            "pshufd" | "permq" | "permpd" => unary(bits, &of_four),
            "permilps" if self.has_immediate() => unary(32, &of_four),
            "permilpd" if self.has_immediate() => unary(64, &of_two),
            "pshuflw" => unary(16, &|i| if i & 4 == 0 { of_four(i) } else { i }),
            "pshufhw" => unary(16, &|i| if i & 4 == 0 { i } else { of_four(i) }),
            "shufps" => self.picked(32, &self.sources(), |i| Some((i / 2 % 2, of_four(i)))),
            "shufpd" => self.picked(64, &self.sources(), |i| Some((i % 2, of_two(i)))),
            "punpcklbw" | "punpckhbw" => self.unpacked(8, name),
            "punpcklwd" | "punpckhwd" => self.unpacked(16, name),
            "punpckldq" | "punpckhdq" | "unpcklps" | "unpckhps" => self.unpacked(32, name),
            "punpcklqdq" | "punpckhqdq" | "unpcklpd" | "unpckhpd" => self.unpacked(64, name),
            "palignr" => self.picked(8, &self.sources(), |i| {
                let from = i % 16 + immediate;
                (from < 32).then(|| (1 - from / 16, i & 16 | (from % 16)))
            }),
            "pslldq" => self.picked(8, &self.sources(), |i| (i % 16 >= immediate).then(|| (0, i - immediate))),
            "psrldq" => self.picked(8, &self.sources(), |i| (i % 16 + immediate < 16).then_some((0, i + immediate))),
            "perm2i128" | "perm2f128" => self.picked(64, &self.sources(), |i| {
                let choice = immediate >> (i / 2 * 4);
                (choice & 8 == 0).then_some((choice >> 1 & 1, 2 * (choice & 1) + i % 2))
            }),
            "pblendw" | "pblendd" | "blendps" | "blendpd" => {
                self.picked(bits, &self.sources(), |i| Some((immediate >> (i % 8) & 1, i)))
            }
            "pblendvb" | "blendvps" | "blendvpd" => {
                let ([a, b], chosen) = (self.sources(), self.get_vector(self.register(3).unwrap_or(Register::XMM0)));
                self.by_words(|i| blend(signs(bits, chosen.0[i]), b.0[i], a.0[i]))
            }
            "pshufb" => {
                let [a, indices] = self.sources();
                self.by_words(|i| looked_up(8, &a.0[i & 2..][..2], indices.0[i]) & !signs(8, indices.0[i]))
            }
            "permilps" | "permilpd" => {
                let [a, indices] = self.sources();
                self.by_words(|i| looked_up(bits, &a.0[i & 2..][..2], indices.0[i] >> u64::from(count == 2)))
            }
            "permd" | "permps" => {
                let [indices, a] = self.sources();
                self.by_words(|i| looked_up(32, &a.0, indices.0[i]))
            }
            _ => return None,
        };
        self.write_vector(0, result);
        Some(())
    }

    /// Interleaves the low or the high elements of each half.
    fn unpacked(&self, bits: u8, name: &Name) -> Vector<'b> {
        let count = 128 / usize::from(bits);
        let first = if name.whole.contains('h') { count / 2 } else { 0 };
        self.picked(bits, &self.sources(), |i| Some((i % 2, i / count * count + first + i % count / 2)))
    }
}

/// For each lane of `indices`, the element of the table that its low bits name.
fn looked_up<'b>(bits: u8, table: &[Word<'b>], indices: Word<'b>) -> Word<'b> {
    let (count, width) = (u64::from(64 / bits), u64::from(bits));
    let lanes = (0..count).map(|lane| lane * width);
    // How far each element has to rotate from its place in a word of the table.
    let places = lanes.clone().fold(0, |places, at| places | at << at);
    let distances = (indices & splat(bits, count - 1)) << u64::from(bits.ilog2());
    let distances = (distances ^ splat(bits, 63)) + (places + splat(bits, 1));
    let elements = lanes.map(|at| {
        let word = chosen(table, indices, count << at);
        word.binary(Binary::RotateLeft, 64, distances >> at) & mask(bits) << at
    });
    elements.reduce(|all, one| all | one).unwrap_or(indices)
}

/// The word that `index` names, by its bits from the bit `lowest` on.
fn chosen<'b>(words: &[Word<'b>], index: Word<'b>, lowest: u64) -> Word<'b> {
    if let [only] = words {
        return *only;
    }
    let (low, high) = words.split_at(words.len() / 2);
    (index & (lowest * low.len() as u64)).select(chosen(high, index, lowest), chosen(low, index, lowest))
}
