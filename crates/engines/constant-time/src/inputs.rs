//! Inputs for runs, biased towards the values at which code tends to behave differently.

use fastrand::Rng;
use twinproof_machine::Input;
use twinproof_taint::{Assignment, Feed};

#[derive(Clone, Copy)]
pub enum Bias {
    Zero,
    Random,
    /// What the program had put there. A test often marks a key that fits its other data.
    Kept,
    Ones,
    /// Each word is small or extreme.
    Edges,
}

impl Bias {
    pub const ALL: [Self; 5] = [Self::Zero, Self::Random, Self::Kept, Self::Ones, Self::Edges];

    fn fill(self, bytes: &mut [u8], rng: &mut Rng) {
        match self {
            Self::Zero => bytes.fill(0),
            Self::Random => rng.fill(bytes),
            Self::Kept => {}
            Self::Ones => bytes.fill(u8::MAX),
            Self::Edges => {
                for word in bytes.chunks_mut(1 << rng.u8(..4)) {
                    let (small, sign) = (rng.u64(..4), 1u64 << (8 * word.len() - 1));
                    let value = [small, !small, sign + small, sign - 1 - small, rng.u64(..256)][rng.usize(..5)];
                    word.copy_from_slice(&value.to_le_bytes()[..word.len()]);
                }
            }
        }
    }
}

/// The inputs of a run: some that the solver chose, and the rest by a bias.
pub struct Plan<'a> {
    pub public: Bias,
    pub secret: Bias,
    pub chosen: &'a [Assignment],
    pub run: usize,
    pub rng: Rng,
    /// The requests that were for secrets.
    pub secrets: Vec<usize>,
}

impl Feed for Plan<'_> {
    fn fill(&mut self, request: usize, is_secret: bool, bytes: &mut [u8]) {
        if is_secret { self.secret } else { self.public }.fill(bytes, &mut self.rng);
        self.secrets.extend(is_secret.then_some(request));
        for Assignment { origin, words } in self.chosen.iter().filter(|it| it.origin.request == request) {
            if let Some(place) = bytes.get_mut(origin.offset..origin.offset + origin.bytes) {
                place.copy_from_slice(&words[self.run].to_le_bytes()[..origin.bytes]);
            }
        }
    }
}

/// How the secrets of the second run differ from those of the first.
#[derive(Clone, Copy)]
pub enum Change {
    All(Bias),
    OneInput,
    OneByte,
    OneBit,
}

impl Change {
    /// Small changes pass the branches that leak first, and so get to later ones.
    pub const ALL: [Self; 6] = [
        Self::All(Bias::Random),
        Self::OneByte,
        Self::OneBit,
        Self::OneInput,
        Self::All(Bias::Edges),
        Self::All(Bias::Ones),
    ];

    /// There must be a secret.
    pub fn apply(self, inputs: &mut [Input], secrets: &[usize], rng: &mut Rng) {
        let one = &mut inputs[secrets[rng.usize(..secrets.len())]].bytes[1];
        // Lengths, paddings and signs are at the ends.
        let at = [0, one.len() - 1, rng.usize(..one.len()), rng.usize(..one.len())][rng.usize(..4)];
        match self {
            Self::All(bias) => secrets.iter().for_each(|&secret| bias.fill(&mut inputs[secret].bytes[1], rng)),
            Self::OneInput => rng.fill(one),
            Self::OneByte => one[at] ^= rng.u8(1..),
            Self::OneBit => one[at] ^= 1 << rng.u8(..8),
        }
    }
}
