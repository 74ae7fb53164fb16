//! Decides whether machine code is constant-time.
//!
//! The quick pass comes first, since it proves most code in the time of one run. The instructions that it doubts are
//! tried with pairs of runs, and only what is left goes to the solver. Each stage takes up what the last one found, so
//! they are no rivals. All bounds are on work, so results repeat.

mod attack;
mod inputs;
mod pairs;
mod simplify;
mod suspects;

use attack::Attacker;
use pairs::Pairs;
use suspects::Suspects;
use twinproof_budget::{Budget, Stop};
use twinproof_machine::{LeakKind, Obstacle, Task};
use twinproof_taint::{Concern, Doubt, Method, Outcome, Proof, Witness, explore};

/// The work of each pass, which is about that many operations. Only the first is as long as the code needs.
const JOINS_WORK: u64 = 1 << 37;
const CASES_WORK: u64 = 1 << 33;
const SOLVER_WORK: u64 = 1 << 30;
/// That of a pass that can only add to the leaks that are known.
const FURTHER_WORK: u64 = 1 << 24;
/// The rounds and the instructions for pairs of runs, before the solver and after it.
const FIRST_PAIRS: (usize, u64) = (12, 1 << 21);
const LAST_PAIRS: (usize, u64) = (400, 1 << 25);

/// Why there is neither a proof nor a leak.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Undecided {
    /// It is a fault only if a real run has it.
    Obstacle(Obstacle),
    /// An instruction that was neither cleared nor shown to be at fault.
    Open {
        /// How it may leak, if that is the doubt.
        kind: Option<LeakKind>,
        /// It completes "it ...", as in "may access memory outside all segments".
        doubt: String,
        instruction: u64,
        /// The calls under way, the innermost first.
        calls: Vec<u64>,
    },
}

impl From<Stop> for Undecided {
    fn from(stop: Stop) -> Self {
        Self::Obstacle(Obstacle::Stopped(stop))
    }
}

impl From<Doubt> for Undecided {
    fn from(Doubt { concern, instruction, calls, .. }: Doubt) -> Self {
        let (kind, doubt) = match concern {
            Concern::Leak(kind) => (Some(kind), "may leak a secret".into()),
            Concern::Other(text) => (None, text.into()),
            Concern::Obstacle(Obstacle::Fault(_, text)) => (None, format!("{text}, if a run gets there")),
            Concern::Obstacle(obstacle) => return Self::Obstacle(obstacle),
        };
        Self::Open { kind, doubt, instruction, calls }
    }
}

pub fn decide(task: &Task, budget: &Budget) -> Result<Witness, Undecided> {
    let task = &pairs::with_memory_of_blocks(task);
    let mut suspects = Suspects::default();
    if let Some(proof) = suspects.gather(task, budget)? {
        return Ok(Witness::Proof(proof));
    }
    let mut pairs = Pairs::new(task, budget);
    match settle(task, &mut suspects, &mut pairs, budget) {
        Ok(Some(proof)) if pairs.leaks.is_empty() => Ok(Witness::Proof(proof)),
        _ if !pairs.leaks.is_empty() => Ok(Witness::Leaks(simplify::simplest(pairs))),
        outcome => Err(match (pairs.obstacle, outcome, suspects.last_word) {
            (Some(obstacle), ..) => Undecided::Obstacle(obstacle),
            (_, Err(stop), _) => stop.into(),
            (.., Some(doubt)) => doubt.into(),
            _ => {
                let doubt = "is still running when the pass has done all the work that it may".into();
                Undecided::Open { kind: None, doubt, instruction: suspects.unfinished, calls: Vec::new() }
            }
        }),
    }
}

/// Looks for the leaks of the suspects, or for a proof that there is none.
fn settle(task: &Task, suspects: &mut Suspects, pairs: &mut Pairs, budget: &Budget) -> Result<Option<Proof>, Stop> {
    pairs.search(suspects, FIRST_PAIRS, true)?;
    for method in [Method::Paths, Method::Full] {
        let has_leaks = !pairs.leaks.is_empty();
        let is_hopeless = has_leaks || pairs.obstacle.is_some();
        if is_hopeless && (method == Method::Full || suspects.unshown(pairs).is_empty()) {
            return Ok(None);
        }
        tracing::debug!("following secrets with the solver: {method:?}");
        let mut attacker = Attacker::new(pairs, suspects);
        let outcome = explore(task, method, if has_leaks { FURTHER_WORK } else { SOLVER_WORK }, &mut attacker, budget)?;
        suspects.last_word = attacker.first_doubt.or(suspects.last_word.take());
        if let Outcome::Proved(proof) = outcome {
            return Ok(Some(proof));
        }
    }
    if pairs.leaks.is_empty() {
        pairs.search(suspects, LAST_PAIRS, false)?;
    }
    Ok(None)
}
