//! Memories as rows of bits, from the first word, and the gates that read and write them.

use twinproof_bits::{Gates, Wiring};
use twinproof_model::circuit::Literal;

/// How many bits one memory may have.
pub const MAX_BITS: usize = 1 << 20;

/// The word at an address. `outside` stands for the words that the memory lacks.
pub fn read(wiring: &Wiring, bits: &[Literal], address: &[Literal], outside: &[Literal]) -> Vec<Literal> {
    let Some((highest, lower)) = address.split_last().filter(|_| !bits.is_empty()) else {
        return bits.get(..outside.len()).unwrap_or(outside).to_vec();
    };
    let half = 1usize.checked_shl(lower.len() as u32).map_or(usize::MAX, |words| words.saturating_mul(outside.len()));
    let (low, high) = bits.split_at(half.min(bits.len()));
    match *highest {
        Literal::FALSE => read(wiring, low, lower, outside),
        Literal::TRUE => read(wiring, high, lower, outside),
        test => wiring.choose(test, &read(wiring, high, lower, outside), &read(wiring, low, lower, outside)),
    }
}

/// Stores those bits of a word that are enabled. An address outside the memory changes nothing.
pub fn write(wiring: &Wiring, bits: &mut [Literal], address: &[Literal], word: &[Literal], enabled: &[Literal]) {
    // By address, whether it is the one. Only the addresses inside the memory are kept.
    let (count, mut is_meant) = (bits.len() / word.len(), vec![Literal::TRUE]);
    for (position, bit) in address.iter().enumerate().rev() {
        let both = is_meant.iter().flat_map(|upper| [wiring.and(upper, &!*bit), wiring.and(upper, bit)]);
        is_meant = both.take(1 + (count - 1).checked_shr(position as u32).unwrap_or(0)).collect();
    }
    for (stored, is_meant) in bits.chunks_mut(word.len()).zip(is_meant) {
        for ((old, new), enabled) in stored.iter_mut().zip(word).zip(enabled) {
            *old = wiring.select(&wiring.and(&is_meant, enabled), new, old);
        }
    }
}
