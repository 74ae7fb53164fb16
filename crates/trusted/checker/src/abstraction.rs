//! Evidence about opacity of programs with large data (Dubreil, Propositions 7 and 8). It is checked by the plain
//! meaning of instructions, and by questions without quantifiers about the program's terms.

use std::rc::Rc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_budget::Budget;
use twinproof_ir::Term;
use twinproof_model::{Domain, Opacity, Run, Value};
use twinproof_smt::{Solver, UNLIMITED};
use twinproof_symbolic::Problem;
use twinproof_symbolic::plant::{Abstraction, Attacker, Observer, Plant, Scale};

use crate::leak::Revelation;
use crate::programs::Proof;
use crate::{Rejection, Verdict, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "AbstractionWitness")]
pub enum Witness {
    Attack(Attack),
    Cover(Cover),
    Level(Level),
}

/// A real run, such that every run with its observation ends in the secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AbstractionAttack")]
pub struct Attack {
    /// For [`twinproof_symbolic::plant::Watched::replay`].
    pub choices: Vec<Value>,
    pub events: usize,
    /// 1 where `secrecy` fails because the observer knows that the state was not secret.
    pub side: usize,
    pub exclusion: Exclusion,
    /// For a person. The verdict does not rest on it.
    #[serde(default, skip_deserializing)]
    pub illustration: Option<Illustration>,
}

/// Why no other run hides the secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Exclusion {
    /// No run with the observation closes more unobservable cycles in a row than these, so one question covers all.
    Exhaustive { rounds: usize },
    /// The over-approximated estimates, in SMT-LIB: a solution of [`Plant::disclosure`].
    Estimates(String),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Illustration {
    pub run: Run,
    /// The moment that is revealed, as a number of steps.
    pub moment: usize,
    /// Some of what the observer knows at the start and after each event that it sees.
    pub known: Vec<String>,
}

/// For each observation, a real run outside the secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cover {
    /// For each side of the secret, one of its [`twinproof_symbolic::plant::Watched::cover_formula`].
    pub proofs: Vec<Proof>,
    /// In SMT-LIB, a solution of [`Plant::safety`] for faults.
    pub no_faults: String,
}

/// The level of certification: no attacker learns the secret who is no more precise than this abstraction.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Level {
    pub domain: Domain,
    /// In SMT-LIB.
    pub predicates: String,
    pub scales: Vec<Vec<Scale>>,
    /// The abstraction for a person, line by line.
    #[serde(default, skip_deserializing)]
    pub description: Vec<String>,
}

/// What an observation tells an attacker who reasons on an abstraction.
#[derive(Clone, Debug)]
pub struct Belief {
    /// A formula that holds in each state that the system can be in. It is empty if the attacker has none.
    pub certain: String,
    pub revealed: Option<Revelation>,
}

impl Witness {
    pub fn decides(&self, opacity: &Opacity, budget: &Budget) -> Result<Verdict, Rejection> {
        let plant = Plant::with_solver(opacity, Solver::for_checker(budget))?;
        match self {
            Witness::Attack(attack) => attack.reveals(&plant).map(|()| Verdict::Violated),
            Witness::Cover(cover) => cover.hides(&plant).map(|()| Verdict::Holds),
            Witness::Level(level) => level.is_reached(plant).map(|()| Verdict::Unknown),
        }
    }
}

/// Formulas over the program's variables.
fn parse(text: &str, plant: &Plant) -> Result<Vec<Term>, Rejection> {
    let variables: Vec<Term> = plant.places.iter().flat_map(|place| place.variables.iter().copied()).collect();
    plant.terms().parse(text, &variables).ok_or_else(|| invalid("one of its formulas does not fit the model"))
}

impl Attack {
    fn reveals(&self, plant: &Plant) -> Result<(), Rejection> {
        require(self.side < plant.secrets.len(), "only `secrecy` hides that")?;
        let replayed = plant.watched.replay(&self.choices, self.events, &plant.solver.budget)?;
        let observation =
            plant.letters(&replayed.ok_or_else(|| invalid("its run is not one of the model"))?.observation);
        let is_excluded = match &self.exclusion {
            Exclusion::Exhaustive { rounds } => plant.exhausts(&observation, self.side, *rounds, UNLIMITED)?,
            Exclusion::Estimates(text) => {
                plant.solves(&parse(text, plant)?, &plant.disclosure(&observation, self.side), UNLIMITED)?
            }
        };
        require(is_excluded, "a run with the same observation may keep the secret")
    }
}

impl Cover {
    fn hides(&self, plant: &Plant) -> Result<(), Rejection> {
        let (invariants, faults) = (parse(&self.no_faults, plant)?, plant.safety(|place| place.fault));
        require(plant.solves(&invariants, &faults, UNLIMITED)?, "it does not show that the model has no fault")?;
        require(self.proofs.len() == plant.secrets.len(), "it has not one proof for each side of the secret")?;
        for (side, proof) in self.proofs.iter().enumerate() {
            proof.proves(
                &Problem::new(&plant.watched.cover_formula(side), &plant.solver.budget)?,
                &Solver::for_checker(&plant.solver.budget),
            )?;
        }
        Ok(())
    }
}

impl Level {
    /// The claim is about the attacker's monitor, so that is built again from its definition.
    fn is_reached(&self, plant: Plant) -> Result<(), Rejection> {
        let predicates = parse(&self.predicates, &plant)?;
        let abstraction = Abstraction { domain: self.domain, predicates, scales: self.scales.clone() };
        require(abstraction.fits(&plant), "its abstraction does not fit the model")?;
        let mut observer = Observer::new(Attacker::new(Rc::new(plant), abstraction, u64::MAX))?;
        require(observer.is_blind(usize::MAX)?, "the attacker that it names may learn the secret")
    }
}
