//! Sets of states that show where the runs of a process stay, and how a game is won.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_bdd::{Bdd, Manager, Table};
use twinproof_budget::Budget;
use twinproof_encoding::{Game, Process};

use crate::{Rejection, invalid, require};

/// The position of a diagram among the roots of the table.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Set(pub u32);

/// All runs stay within what is left of `reached` after the `peels`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Confinement {
    /// An inductive invariant.
    pub reached: Set,
    pub peels: Vec<Peel>,
}

/// Takes away states that are on no run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Peel {
    /// Those without a successor among what is left, so many times over.
    DeadEnds(u32),
    /// All but the `rest`. They neither meet this justice condition nor lead into the rest.
    Unjust { justice: usize, rest: Set },
}

/// How the right side of a fair simulation game wins.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SimulationStrategy")]
pub struct Strategy {
    /// It can keep the play among these pairs.
    pub won: Set,
    /// For each of its justice conditions, the pairs by their distance from it.
    pub goals: Vec<Vec<Layer>>,
}

/// From each of its pairs the goal is met, or the play can be forced into an earlier layer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Layer {
    pub set: Set,
    /// The play may also stay in the layer while this justice condition of the left side is not met.
    pub waits: Option<usize>,
}

/// The diagrams of a certificate.
pub struct Sets {
    pub manager: Manager,
    roots: Vec<Bdd>,
}

impl Sets {
    pub fn load(table: &Table, budget: &Budget) -> Result<Self, Rejection> {
        let loaded = table.load(budget);
        loaded
            .map(|(manager, roots)| Self { manager, roots })
            .ok_or_else(|| invalid("its diagrams are not well formed"))
    }

    /// A manager that has stopped gives empty sets, which must not be taken for an answer.
    pub fn require(&self, condition: bool, reason: &str) -> Result<(), Rejection> {
        self.manager.check()?;
        require(condition, reason)
    }

    /// A set of states of these processes.
    pub fn get(&self, set: Set, of: &[&Process]) -> Result<Bdd, Rejection> {
        let set = self.roots.get(set.0 as usize).ok_or_else(|| invalid("it names a set that it does not have"))?;
        let is_own = |var: &u32| of.iter().any(|process| process.vars.contains(var));
        self.require(set.support().iter().all(is_own), "one of its sets is not about this model")?;
        Ok(set.clone())
    }

    /// A set that holds all that the process reaches `within` some states, cut to those.
    pub fn invariant(&self, set: Set, process: &Process, within: &Bdd) -> Result<Bdd, Rejection> {
        let set = self.get(set, &[process])? & within;
        let outside = within & !&set;
        self.require(!process.initial.meets(&outside), "its invariant does not hold at the start")?;
        self.require(outside.is_false() || !process.after(&set).meets(&outside), "its invariant is not inductive")?;
        Ok(set)
    }
}

fn justice(process: &Process, number: usize) -> Result<&Bdd, Rejection> {
    process.justice.get(number).ok_or_else(|| invalid("it names a condition that the formula does not have"))
}

impl Confinement {
    /// States that hold each run that stays `within` those, or if paths may end each path.
    pub(super) fn check(&self, process: &Process, within: &Bdd, may_end: bool, sets: &Sets) -> Result<Bdd, Rejection> {
        require(!may_end || self.peels.is_empty(), "it leaves out runs that end")?;
        let mut left = sets.invariant(self.reached, process, within)?;
        for peel in &self.peels {
            match *peel {
                Peel::DeadEnds(rounds) => {
                    for _ in 0..rounds {
                        let rest = process.before(&left) & &left;
                        sets.require(rest != left, "it takes away dead ends that are not there")?;
                        left = rest;
                    }
                }
                Peel::Unjust { justice: number, rest } => {
                    let rest = sets.get(rest, &[process])? & &left;
                    let gone = left & !&rest;
                    let is_trap = !gone.meets(justice(process, number)?) && !gone.meets(&process.before(&rest));
                    sets.require(is_trap, "it leaves out states that may be on a run")?;
                    left = rest;
                }
            }
        }
        Ok(left)
    }
}

impl Strategy {
    /// The pairs that it wins from.
    pub(super) fn check(&self, game: &Game, sets: &Sets) -> Result<Bdd, Rejection> {
        let sides = [game.left, game.right];
        let won = sets.get(self.won, &sides)?;
        let kept = game.forced(&won);
        sets.require(!won.meets(&!&kept), "its strategy has no answer to a move")?;
        require(self.goals.len() == game.right.justice.len(), "its strategy is for another formula")?;
        for (layers, goal) in self.goals.iter().zip(&game.right.justice) {
            let (met, mut nearer) = (&kept & goal, sets.manager.constant(false));
            for Layer { set, waits } in layers {
                let layer = sets.get(*set, &sides)? | &nearer;
                let advances = match *waits {
                    None => game.forced(&nearer) | &met,
                    Some(duty) => game.forced(&layer) & !justice(game.left, duty)?,
                };
                sets.require(!(&layer & !nearer).meets(&!advances), "its strategy makes no progress")?;
                nearer = layer;
            }
            sets.require(!won.meets(&!nearer), "its strategy makes no progress")?;
        }
        Ok(won)
    }
}
