//! Go with the winners (Aldous and Vazirani, 1994). Now and then a run that has done little gives way to a copy of one that has
//! done something rare. A processor then stays clear of its traps, and a secret gets further with each round.

use fastrand::Rng;
use twinproof_miter::Miter;

use crate::reduce::{twins, words};

/// So many bits of a register count as one thing that can change, or differ between the runs.
const FEATURE_BITS: usize = 32;
const LANES: usize = u64::BITS as usize;

/// Each of these lanes becomes a copy of the one so many places above it.
#[derive(Clone, Copy)]
pub struct Copying {
    pub lanes: u64,
    distance: u32,
}

impl Copying {
    pub fn apply(self, word: u64) -> u64 {
        word & !self.lanes | word.rotate_right(self.distance) & self.lanes
    }

    /// The lane whose past this one has.
    pub fn parent(self, lane: u32) -> u32 {
        if self.lanes >> lane & 1 == 1 { (lane + self.distance) % u64::BITS } else { lane }
    }
}

/// Latches, each with its twin.
struct Feature {
    latches: Vec<(usize, usize)>,
    /// The lanes in which one has changed since the last selection, and in which one has differed from its twin.
    lanes: [u64; 2],
    /// How often that has been so.
    counts: [f32; 2],
}

pub struct Selection {
    features: Vec<Feature>,
    /// The leaves in the cycle before.
    before: Vec<u64>,
}

impl Selection {
    pub fn new(miter: &Miter) -> Self {
        let (twins, words, latches) = (twins(miter), words(miter), miter.netlist.latches());
        let own = |word: &Vec<usize>| {
            Vec::from_iter(
                word.iter().filter(|it| latches.contains(it) && twins[**it] >= **it).map(|it| (*it, twins[*it])),
            )
        };
        let feature = |chunk: &[_]| Feature { latches: chunk.to_vec(), lanes: [0; 2], counts: [0.0; 2] };
        let features = words.iter().flat_map(|word| Vec::from_iter(own(word).chunks(FEATURE_BITS).map(feature)));
        Self { features: features.collect(), before: vec![0; latches.end] }
    }

    pub fn observe(&mut self, values: &[u64]) {
        for Feature { latches, lanes: [changes, differs], .. } in &mut self.features {
            for &(own, twin) in &*latches {
                *changes |= values[own] ^ std::mem::replace(&mut self.before[own], values[own]);
                *differs |= values[own] ^ values[twin];
            }
        }
    }

    /// Each lane meets another, and gives way if it is worse.
    pub fn select(&mut self, alive: u64, rng: &mut Rng) -> Copying {
        let mut scores = [0.0f32; LANES];
        for feature in &mut self.features {
            for (lanes, count) in feature.lanes.iter_mut().zip(&mut feature.counts) {
                let lanes = std::mem::take(lanes);
                *count += lanes.count_ones() as f32;
                (0..LANES).filter(|lane| lanes >> lane & 1 == 1).for_each(|lane| scores[lane] += count.recip());
            }
        }
        let (distance, rank) = (rng.u32(1..u64::BITS), |lane: usize| (alive >> lane & 1, scores[lane]));
        let losers = (0..LANES).filter(|lane| rank(*lane) < rank((lane + distance as usize) % LANES));
        let copying = Copying { lanes: losers.fold(0, |lanes, lane| lanes | 1 << lane), distance };
        self.before.iter_mut().for_each(|word| *word = copying.apply(*word));
        copying
    }
}
