//! Mutations of whole words and lines. Unlike those of bytes, they mostly leave a text that parses.

use fastrand::Rng;

const NUMBERS: &str =
    "0 1 2 -1 63 64 65 255 4096 65536 4294967295 9223372036854775807 -9223372036854775808 18446744073709551616";
const OPERATORS: &str = "+ - * / % << >> & | ^ == != < >= && || ==> <==> until";

fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn is_operator(byte: &u8) -> bool {
    b"+-*/%<>&|^=!".contains(byte)
}

/// The first line, which names the reader, is kept.
pub fn mutated(input: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let (reader, text) = input.split_at(input.iter().position(|byte| *byte == b'\n')? + 1);
    let by_lines = rng.u8(..4) == 0;
    let mut pieces: Vec<&[u8]> = match by_lines {
        true => text.split_inclusive(|byte| matches!(byte, b'\n' | b';')).collect(),
        false => text.chunk_by(|a, b| (is_word(a) && is_word(b)) || (is_operator(a) && is_operator(b))).collect(),
    };
    let places: Vec<usize> =
        (0..pieces.len()).filter(|at| by_lines || is_word(&pieces[*at][0]) || is_operator(&pieces[*at][0])).collect();
    let at = *rng.choice(&places)?;
    let first = pieces[at][0];
    let one_of = |list: &'static str, rng: &mut Rng| rng.choice(list.split(' ').map(str::as_bytes).collect::<Vec<_>>());
    match () {
        () if by_lines && rng.bool() => _ = pieces.remove(at),
        () if by_lines => pieces.insert(at, pieces[*rng.choice(&places)?]),
        () if is_operator(&first) => pieces[at] = one_of(OPERATORS, rng)?,
        () if first.is_ascii_digit() || rng.u8(..8) == 0 => pieces[at] = one_of(NUMBERS, rng)?,
        () => pieces[at] = rng.choice(pieces.iter().copied().filter(|piece| is_word(&piece[0])).collect::<Vec<_>>())?,
    }
    Some([reader, &pieces.concat()].concat())
}
