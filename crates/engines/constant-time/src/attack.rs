//! Asks the solver for the inputs of a leak that chance would not find.
//!
//! A whole cipher is too much for it. So it is first given only the input nearest to the leak, with all others fixed,
//! as in concolic testing (Godefroid, Klarlund and Sen, 2005). That finds the one tag that a key accepts.

use fastrand::Rng;
use rustc_hash::FxHashMap;
use twinproof_taint::{Concern, Doubt, Observer, Origin, Question};

use crate::pairs::{Pairs, moments_for};
use crate::suspects::Suspects;
use crate::{FURTHER_WORK, SOLVER_WORK};

/// An instruction is attacked on so many of the paths to it.
const ATTEMPTS: u32 = 8;
/// So many inputs are each left to the solver alone.
const NEAREST: usize = 3;

pub struct Attacker<'a, 'b> {
    pairs: &'a mut Pairs<'b>,
    suspects: &'a Suspects,
    attempts: FxHashMap<u64, u32>,
    pub first_doubt: Option<Doubt>,
}

/// What the solver may choose.
#[derive(Clone, Copy)]
enum Freedom {
    All,
    /// The other public inputs are 0. So are the other secrets, but in the second run only if they do not differ.
    Only {
        request: usize,
        secrets_differ: bool,
    },
}

impl Freedom {
    fn fixed(self, origin: &Origin, run: usize) -> Option<u64> {
        match self {
            Self::All => None,
            Self::Only { request, .. } if request == origin.request => None,
            Self::Only { secrets_differ: true, .. } if origin.is_secret && run == 1 => {
                Some(Rng::with_seed((origin.request as u64) << 32 | origin.offset as u64).u64(..))
            }
            Self::Only { .. } => Some(0),
        }
    }
}

impl<'a, 'b> Attacker<'a, 'b> {
    pub fn new(pairs: &'a mut Pairs<'b>, suspects: &'a Suspects) -> Self {
        Self { pairs, suspects, attempts: FxHashMap::default(), first_doubt: None }
    }
}

impl Observer for Attacker<'_, '_> {
    fn cares_about(&self, instruction: u64) -> bool {
        !self.pairs.leaks.contains_key(&instruction)
            && self.attempts.get(&instruction).is_none_or(|&made| made < ATTEMPTS)
    }

    fn doubt(&mut self, doubt: Doubt, question: &Question) -> Option<u64> {
        tracing::debug!("asking the solver about {:#x}: {:?}", doubt.instruction, doubt.concern);
        let attempts = self.attempts.entry(doubt.instruction).or_default();
        *attempts += 1;
        let is_first = *attempts == 1 && self.pairs.leaks.is_empty();
        if is_first && matches!(doubt.concern, Concern::Leak(_)) && !question.is_light() {
            // What comes out of a cipher is found sooner by chance.
            let way = self.suspects.all.iter().find(|it| it.doubt.instruction == doubt.instruction);
            self.pairs.draw(way.map_or(&[], |it| &it.way), &doubt).ok()?;
        }
        let requests = question.requests();
        let nearest = requests.iter().take(if requests.len() > 1 { NEAREST } else { 0 });
        let mut freedoms: Vec<_> = nearest
            .flat_map(|&request| [true, false].map(|secrets_differ| Freedom::Only { request, secrets_differ }))
            .collect();
        freedoms.insert(freedoms.len().min(2), Freedom::All);
        for freedom in freedoms {
            if self.pairs.leaks.contains_key(&doubt.instruction) {
                break;
            }
            if let Some(chosen) = question.inputs(&|origin, run| freedom.fixed(origin, run)).ok()? {
                self.pairs.try_chosen(&chosen, moments_for(doubt.moment));
            }
        }
        self.first_doubt.get_or_insert(doubt);
        Some(if self.pairs.leaks.is_empty() { SOLVER_WORK / 2 } else { FURTHER_WORK })
    }
}
