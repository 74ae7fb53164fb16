//! AES-NI, PCLMUL and SHA, after FIPS 197 and FIPS 180.

use std::array;

use iced_x86::Register;
use twinproof_machine::Binary::{Add, CarrylessHigh, CarrylessLow, RotateLeft};
use twinproof_machine::{Unary, Word};

use super::{Lifter, Name, Vector, blend, signs, splat};

/// The constant of each 20 rounds of SHA-1.
const SHA1: [u64; 4] = [0x5a82_7999, 0x6ed9_eba1, 0x8f1b_bcdc, 0xca62_c1d6];

impl<'b> Lifter<'b> {
    pub(super) fn crypto(&mut self, name: &Name) -> Option<()> {
        let immediate = self.immediate();
        let result = match name.whole {
            "pclmulqdq" => {
                let [a, b] = self.sources();
                self.by_words(|i| {
                    let op = if i % 2 == 0 { CarrylessLow } else { CarrylessHigh };
                    a.0[i & 2 | immediate & 1].binary(op, 64, b.0[i & 2 | immediate >> 4 & 1])
                })
            }
            "aesenc" => self.aes_round(5, Unary::Substitute, mix_columns),
            "aesenclast" => self.aes_round(5, Unary::Substitute, |word| word),
            "aesdec" => self.aes_round(13, Unary::InverseSubstitute, unmix_columns),
            "aesdeclast" => self.aes_round(13, Unary::InverseSubstitute, |word| word),
            "aesimc" => {
                let a = self.read_vector(1);
                self.by_words(|i| unmix_columns(a.0[i]))
            }
            "aeskeygenassist" => {
                let a = self.read_vector(1);
                self.by_words(|i| {
                    let column = a.0[i].unary(Unary::Substitute, 64) >> 32;
                    column | (right(column, 8) ^ immediate as u64) << 32
                })
            }
            "sha1rnds4" => self.sha(|state, words| sha1_rounds(immediate & 3, state, words)),
            "sha1nexte" => self.sha(|a, b| [b[0], b[1], b[2], add(&[b[3], right(a[3], 2)])]),
            "sha1msg1" => self.sha(|a, b| [a[0] ^ b[2], a[1] ^ b[3], a[2] ^ a[0], a[3] ^ a[1]]),
            "sha1msg2" => self.sha(|a, b| {
                let [second, third, fourth] = [1, 2, 3].map(|i| right(a[i] ^ b[i - 1], 31));
                [right(a[0] ^ fourth, 31), second, third, fourth]
            }),
            "sha256rnds2" => {
                let words = self.get_vector(Register::XMM0);
                self.sha(|[h, g, d, c], [f, e, b, a]| {
                    let round = |state, i| sha256_round(state, words.element(32, i));
                    let [a, b, _, _, e, f, _, _] = (0..2).fold([a, b, c, d, e, f, g, h], round);
                    [f, e, b, a]
                })
            }
            "sha256msg1" => self.sha(|a, b| {
                let next = [a[1], a[2], a[3], b[0]];
                array::from_fn(|i| add(&[a[i], right(next[i], 7) ^ right(next[i], 18) ^ next[i] >> 3]))
            }),
            "sha256msg2" => self.sha(|a, b| {
                let next = |i: usize, w: Word<'b>| add(&[a[i], right(w, 17) ^ right(w, 19) ^ w >> 10]);
                let (first, second) = (next(0, b[2]), next(1, b[3]));
                [first, second, next(2, first), next(3, second)]
            }),
            _ => return None,
        };
        self.write_vector(0, result);
        Some(())
    }

    /// Shifting the rows takes byte `i` from byte `stride * i`, modulo 16.
    fn aes_round(&self, stride: usize, substitute: Unary, mix: fn(Word<'b>) -> Word<'b>) -> Vector<'b> {
        let [state, key] = self.sources();
        let shifted = self.picked(8, &[state], |i| Some((0, i & 16 | (stride * i % 16))));
        self.by_words(|i| mix(shifted.0[i].unary(substitute, 64)) ^ key.0[i])
    }

    /// On the four elements of each source, the lowest first.
    fn sha(&self, rule: impl FnOnce([Word<'b>; 4], [Word<'b>; 4]) -> [Word<'b>; 4]) -> Vector<'b> {
        let [a, b] = self.sources().map(|source| array::from_fn(|i| source.element(32, i)));
        let result = rule(a, b);
        self.by_elements(32, |i| result[i])
    }
}

/// Each byte times 2, in AES's field.
fn doubled(bytes: Word<'_>) -> Word<'_> {
    bytes.lanes(Add, 8, bytes) ^ signs(8, bytes) & splat(8, 0x1b)
}

/// Gives each byte of two columns the byte that is so many rows below it.
fn below(columns: Word<'_>, rows: u64) -> Word<'_> {
    columns.lanes(RotateLeft, 32, splat(32, 32 - 8 * rows))
}

fn mix_columns(columns: Word<'_>) -> Word<'_> {
    let next = below(columns, 1);
    let pairs = columns ^ next;
    doubled(pairs) ^ next ^ below(pairs, 2)
}

/// The inverse polynomial is the forward one times 4x² + 5.
fn unmix_columns(columns: Word<'_>) -> Word<'_> {
    mix_columns(columns ^ doubled(doubled(columns ^ below(columns, 2))))
}

/// Rotates 32 bits.
fn right(a: Word<'_>, distance: u64) -> Word<'_> {
    a.binary(RotateLeft, 32, 32 - distance)
}

fn add<'b>(terms: &[Word<'b>]) -> Word<'b> {
    terms[1..].iter().fold(terms[0], |sum, &term| sum.binary(Add, 32, term))
}

fn majority<'b>(a: Word<'b>, b: Word<'b>, c: Word<'b>) -> Word<'b> {
    a & b | c & (a | b)
}

/// The first word, which is the highest, has `e` added already.
fn sha1_rounds<'b>(stage: usize, [mut d, mut c, mut b, mut a]: [Word<'b>; 4], words: [Word<'b>; 4]) -> [Word<'b>; 4] {
    let mut e = None;
    for word in words.into_iter().rev() {
        let mixed = match stage {
            0 => blend(b, c, d),
            2 => majority(b, c, d),
            _ => b ^ c ^ d,
        };
        let next = add(&[mixed, right(a, 27), e.map_or(word, |e| word + e) + SHA1[stage]]);
        (a, b, c, d, e) = (next, a, right(b, 2), c, Some(d));
    }
    [d, c, b, a]
}

/// The word has the round's constant added already.
fn sha256_round<'b>([a, b, c, d, e, f, g, h]: [Word<'b>; 8], word: Word<'b>) -> [Word<'b>; 8] {
    let common = add(&[h, right(e, 6) ^ right(e, 11) ^ right(e, 25), blend(e, f, g), word]);
    [add(&[common, right(a, 2) ^ right(a, 13) ^ right(a, 22), majority(a, b, c)]), a, b, c, add(&[d, common]), e, f, g]
}
