//! The plan of the search. It has stages of fixed work, so that it ends by itself and every run follows one plan.

use std::rc::Rc;

use twinproof_budget::Budget;
use twinproof_checker::abstraction::{Cover, Level, Witness};
use twinproof_checker::programs::Proof;
use twinproof_checker::{Evidence, Finding, Verdict};
use twinproof_model::{Halt, Opacity};
use twinproof_symbolic::plant::Plant;

use crate::abstraction::cegis::{Candidate, Cegis, Outcome};
use crate::abstraction::choose::Refinement;
use crate::abstraction::confirm::Case;
use crate::abstraction::{faults, level, prove};

pub const STAGES: usize = SWEEPS.len();

/// One search for attacks.
struct Sweep {
    /// How many unobservable cycles a real run may close in a row.
    rounds: usize,
    /// Observations of each length up to this are tried,
    every_length: usize,
    /// and then of twice the length up to this.
    longest: usize,
    /// How many innocent explanations are learnt for one length.
    rules: usize,
}

/// Most leaks are short, and need few rules.
const QUICK: Sweep = Sweep { rounds: 1, every_length: 4, longest: 64, rules: 8 };
const THOROUGH: Sweep = Sweep { rounds: 1, every_length: 16, longest: 128, rules: 24 };
/// For leaks behind many observed events. Without unobservable cycles, the formulas stay small.
const LONG_OBSERVATIONS: Sweep = Sweep { rounds: 0, every_length: 40, longest: 640, rules: 12 };
/// For leaks behind unobservable loops, which are unrolled before each event, so that only short observations fit.
const SHORT_LOOPS: Sweep = Sweep { rounds: 6, every_length: 3, longest: 3, rules: 24 };
const LONG_LOOPS: Sweep = Sweep { rounds: 40, every_length: 2, longest: 2, rules: 48 };

/// For each stage.
const SWEEPS: [&[Sweep]; 3] = [&[QUICK], &[THOROUGH, SHORT_LOOPS], &[LONG_OBSERVATIONS, LONG_LOOPS]];

/// In the solver's own steps.
const PROOF_WORK: [u64; STAGES] = [2_000_000, 10_000_000, 40_000_000];

/// A sweep ends after so many lengths on which it gave up, or had a candidate that could not be confirmed.
const MOST_FAILURES: usize = 2;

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
pub(crate) fn refinement(plant: &Rc<Plant>) -> Result<Option<Refinement>, Halt> {
    SWEEPS[..2].iter().find_map(|sweeps| sweep(plant, sweeps, Case::refinement).transpose()).transpose()
}

fn sweep<T>(
    plant: &Rc<Plant>,
    sweeps: &[Sweep],
    confirm: fn(&Case) -> Result<Option<T>, Halt>,
) -> Result<Option<T>, Halt> {
    for &Sweep { rounds, every_length, longest, rules } in sweeps {
        let mut cegis = Cegis::new(plant, rounds)?;
        let mut failures = 0;
        let mut shortest = 0;
        let doubled = std::iter::successors(Some(2 * every_length), |length| Some(2 * length));
        for length in (0..=every_length).chain(doubled.take_while(|length| *length <= longest)) {
            for side in 0..plant.secrets.len() {
                match cegis.synthesize(length, side, rules)? {
                    Outcome::Explained => continue,
                    Outcome::GaveUp => {}
                    Outcome::Candidate(candidate) => {
                        let shorter = shorten(&mut cegis, shortest..length, side, rules)?;
                        for candidate in shorter.into_iter().chain([candidate]) {
                            let Some(case) = Case::open(plant, candidate, side)? else { continue };
                            if let Some(found) = confirm(&case)? {
                                return Ok(Some(found));
                            }
                        }
                    }
                }
                failures += 1;
            }
            if failures >= MOST_FAILURES {
                break;
            }
            shortest = length + 1;
        }
    }
    Ok(None)
}

/// Most leaks last, so bisection finds a short one among the lengths that were skipped.
fn shorten(
    cegis: &mut Cegis,
    mut lengths: std::ops::Range<usize>,
    side: usize,
    rules: usize,
) -> Result<Option<Candidate>, Halt> {
    let mut shortest = None;
    while !lengths.is_empty() {
        let middle = lengths.start.midpoint(lengths.end);
        match cegis.synthesize(middle, side, rules)? {
            Outcome::Candidate(candidate) => (shortest, lengths.end) = (Some(candidate), middle),
            Outcome::Explained | Outcome::GaveUp => lengths.start = middle + 1,
        }
    }
    Ok(shortest)
}
