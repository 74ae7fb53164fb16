//! The plan of the search. It has stages of fixed work, so that it ends by itself and every run follows one plan.

use std::rc::Rc;

use twinproof_budget::Budget;
use twinproof_checker::abstraction::{Cover, Level, Witness};
use twinproof_checker::programs::Proof;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::{Halt, Opacity};
use twinproof_symbolic::plant::Plant;

use crate::abstraction::choose::Lesson;
use crate::abstraction::confirm::Case;
use crate::abstraction::hunt::{Catch, Hunt, Suspect};
use crate::abstraction::{faults, level, prove};

pub const STAGES: usize = SWEEPS.len();

/// One search for attacks.
struct Sweep {
    /// How many unobservable cycles a real run may close in a row.
    rounds: usize,
    /// Observations of each length up to the first are tried, and then of twice the length up to the second.
    lengths: (usize, usize),
    /// How many innocent explanations are learnt for one length.
    rules: usize,
}

const SWEEPS: [&[Sweep]; 3] = [
    &[Sweep { rounds: 1, lengths: (4, 64), rules: 8 }],
    &[Sweep { rounds: 1, lengths: (16, 128), rules: 24 }, Sweep { rounds: 6, lengths: (3, 0), rules: 24 }],
    &[Sweep { rounds: 0, lengths: (40, 640), rules: 12 }, Sweep { rounds: 40, lengths: (2, 0), rules: 48 }],
];

/// In the solver's own steps.
const PROOF_WORK: [u64; STAGES] = [2_000_000, 10_000_000, 40_000_000];

/// A sweep ends after so many lengths on which it gave up, or had a suspect that could not be confirmed.
const MOST_SETBACKS: usize = 2;

pub struct Search {
    plant: Rc<Plant>,
    /// Invariants that show it, in SMT-LIB.
    no_faults: Option<String>,
    /// For the first sides of the secret.
    proofs: Vec<Proof>,
    level: Option<Level>,
}

impl Search {
    /// Fails if the property is out of this engine's reach.
    pub fn new(opacity: &Opacity, budget: &Budget) -> Result<Self, Halt> {
        Ok(Self { plant: Rc::new(Plant::new(opacity, budget)?), no_faults: None, proofs: Vec::new(), level: None })
    }

    /// The stages are to be run in order, until one has a verdict.
    pub fn stage(&mut self, stage: usize) -> Result<Option<Finding>, Halt> {
        if stage == 0 {
            self.no_faults = faults::search(&self.plant)?.map(|invariants| self.plant.terms().text(&invariants));
        }
        if let Some(attack) = sweep(&self.plant, SWEEPS[stage], Case::attack)? {
            return Ok(Some(self.finding(Verdict::Violated, Witness::Attack(attack), None)));
        }
        while let Some(no_faults) = &self.no_faults {
            if self.proofs.len() == self.plant.secrets.len() {
                let cover = Cover { proofs: self.proofs.clone(), no_faults: no_faults.clone() };
                return Ok(Some(self.finding(Verdict::Holds, Witness::Cover(cover), prove::empty_reason(&self.plant))));
            }
            let Some(proof) = prove::cover(&self.plant, self.proofs.len(), PROOF_WORK[stage])? else { break };
            self.proofs.push(proof);
        }
        if stage == 0 {
            self.level = level::find(&self.plant)?;
        }
        Ok(None)
    }

    /// The answer `unknown`, after all stages or when the work was halted.
    pub fn give_up(&self, halt: Option<Halt>) -> Result<Finding, Halt> {
        let halt = halt.unwrap_or_else(|| Halt::Unsupported("neither an attack nor a proof was found".into()));
        match (&self.level, &halt) {
            (Some(level), Halt::Stopped(_) | Halt::Unsupported(_)) => {
                let note = format!("The search ended because {halt}.");
                Ok(self.finding(Verdict::Unknown, Witness::Level(level.clone()), Some(note)))
            }
            _ => Err(halt),
        }
    }

    fn finding(&self, verdict: Verdict, witness: Witness, note: Option<String>) -> Finding {
        let doubt = "It is not shown that the model has no fault. A run that has one counts as ending there.";
        let notes = note.into_iter().chain(self.no_faults.is_none().then(|| doubt.into())).collect();
        Finding { verdict, evidence: Some(Evidence::Abstraction(Box::new(witness))), notes }
    }
}

/// What an abstract attacker needs in order to see an attack, if one is found.
pub(crate) fn lesson(plant: &Rc<Plant>) -> Result<Option<Lesson>, Halt> {
    SWEEPS[..2].iter().find_map(|sweeps| sweep(plant, sweeps, Case::lesson).transpose()).transpose()
}

fn sweep<T>(
    plant: &Rc<Plant>,
    sweeps: &[Sweep],
    confirm: fn(&Case) -> Result<Option<T>, Halt>,
) -> Result<Option<T>, Halt> {
    for &Sweep { rounds, lengths: (each, most), rules } in sweeps {
        let (mut hunt, mut setbacks, mut shortest) = (Hunt::new(plant, rounds)?, 0, 0);
        let doubled = std::iter::successors(Some(2 * each), |length| Some(2 * length));
        for length in (0..=each).chain(doubled.take_while(|length| *length <= most)) {
            for side in 0..plant.secrets.len() {
                match hunt.catch(length, side, rules)? {
                    Catch::Nothing => continue,
                    Catch::GaveUp => {}
                    Catch::Suspect(suspect) => {
                        let shorter = shorten(&mut hunt, shortest..length, side, rules)?;
                        for suspect in shorter.into_iter().chain([suspect]) {
                            let Some(case) = Case::open(plant, suspect, side)? else { continue };
                            if let Some(found) = confirm(&case)? {
                                return Ok(Some(found));
                            }
                        }
                    }
                }
                setbacks += 1;
            }
            if setbacks >= MOST_SETBACKS {
                break;
            }
            shortest = length + 1;
        }
    }
    Ok(None)
}

/// Most leaks last, so bisection finds a short one among the lengths that were skipped.
fn shorten(
    hunt: &mut Hunt,
    mut lengths: std::ops::Range<usize>,
    side: usize,
    rules: usize,
) -> Result<Option<Suspect>, Halt> {
    let mut shortest = None;
    while !lengths.is_empty() {
        let middle = lengths.start.midpoint(lengths.end);
        match hunt.catch(middle, side, rules)? {
            Catch::Suspect(suspect) => (shortest, lengths.end) = (Some(suspect), middle),
            Catch::Nothing | Catch::GaveUp => lengths.start = middle + 1,
        }
    }
    Ok(shortest)
}
