//! The proof that a query has no answer.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use twinproof_bdd::{Bdd, Table};
use twinproof_budget::Budget;
use twinproof_encoding::{Automaton, Core, EMPTY, Game, Node, Process, Query, START, Subsets};
use twinproof_model::{Numbered, State};

use super::sets::{Confinement, Set, Sets, Strategy};
use crate::{Rejection, invalid, require};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AbsenceProof")]
pub struct Proof {
    /// For each run whose states are listed, a number for each. Those that look alike and share it are merged.
    pub numbers: Vec<Vec<u32>>,
    pub diagrams: Table,
    /// An inductive invariant of all runs together, in which no condition of the formula is a fault.
    pub faultless: Set,
    /// For each alternation but the outermost, from the inside out, the states of a deterministic automaton.
    pub complements: Vec<Vec<Subset>>,
    /// Initial states of the first runs that have a proof of their own. The `duel` is about the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Case>,
    /// For the outermost alternation.
    pub duel: Option<Duel>,
    /// Of the process whose runs would be answers. It leaves nothing.
    pub confinement: Confinement,
}

/// That no answer starts in some states.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AbsenceCase")]
pub struct Case {
    pub starts: Set,
    pub duel: Duel,
    /// Of the process whose runs would be such answers. It leaves nothing.
    pub confinement: Confinement,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Duel {
    /// Of the runs of the first quantifiers.
    pub lasting: Confinement,
    /// Where the runs of the next ones can answer step by step.
    pub strategy: Option<Strategy>,
    /// The pairs that the subsets keep. Leaving one out only makes the proof harder.
    pub hopeful: Set,
    pub subsets: Vec<Subset>,
}

/// A state of a deterministic automaton.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Subset {
    /// The nodes of a Safra tree: each has its states, its parent, and the justice condition that it waits for.
    pub tree: Vec<(Set, usize, usize)>,
    /// Where the runs that the automaton reads can be at that time.
    pub beside: Set,
}

impl Proof {
    /// For `lasso` and `listed`, see [`Query::pin`].
    pub(super) fn refutes(
        &self,
        query: &Query,
        lasso: Option<(&[Vec<State>], usize)>,
        listed: &[&[State]],
        budget: &Budget,
    ) -> Result<(), Rejection> {
        let sets = &Sets::load(&self.diagrams, budget)?;
        let (manager, everywhere) = (&sets.manager, sets.manager.constant(true));
        let mut encoded = query.encode(manager);
        if let Some(lasso) = lasso {
            query.pin(&mut encoded, lasso, listed).ok_or_else(|| invalid("a run has a state that is not listed"))?;
        }
        let faultless = sets.invariant(self.faultless, &Process::product(manager, &encoded.runs), &everywhere)?;
        let may_fail = query.faults(manager, &encoded.bits).iter().any(|(_, fault)| fault.meets(&faultless));
        sets.require(!may_fail, "it does not show that the formula has no fault")?;

        let (other_formula, mut complements) = (|| invalid("it is about other quantifiers"), self.complements.iter());
        let core = Core::new(query, &encoded, |around, inner| {
            complement(complements.next().ok_or_else(other_formula)?, around, &everywhere, inner, sets, budget)
        })?;
        match (core, &self.duel) {
            (Core::Alone { process, goal }, None) if self.cases.is_empty() => {
                excludes(&self.confinement, &process, &everywhere, query.is_finite.then_some(&goal), sets)
            }
            (Core::Duel { left, right }, Some(duel)) => {
                let mut rest = left.initial.clone();
                for Case { starts, duel, confinement } in &self.cases {
                    let starts = sets.get(*starts, &[&left])?;
                    duel.check(&left.starting_in(&starts), &right, confinement, query.is_finite, sets, budget)?;
                    rest &= !starts;
                }
                duel.check(&left.starting_in(&rest), &right, &self.confinement, query.is_finite, sets, budget)
            }
            _ => Err(other_formula()),
        }
    }
}

impl Duel {
    /// Accepts only if `right` accepts each run of `left`. `confinement` is of the runs that it would reject.
    fn check(
        &self,
        left: &Process,
        right: &Automaton,
        confinement: &Confinement,
        is_finite: bool,
        sets: &Sets,
        budget: &Budget,
    ) -> Result<(), Rejection> {
        let (manager, mut right) = (&sets.manager, right.clone());
        let lasting = self.lasting.check(left, &manager.constant(true), is_finite, sets)?;
        if let Some(strategy) = &self.strategy {
            right.accepting |= strategy.check(&Game::new(left, &lasting, &right.process), sets)?;
        }
        right.hopeful = sets.get(self.hopeful, &[left, &right.process])?;
        let rejecting = complement(&self.subsets, left, &lasting, &right, sets, budget)?;
        let both = Process::product(manager, [left, &rejecting.process]);
        excludes(confinement, &both, &lasting, is_finite.then_some(&rejecting.accepting), sets)
    }
}

/// Accepts only if the process has no run `within` some states or, given a goal, no path to that.
fn excludes(
    confinement: &Confinement,
    process: &Process,
    within: &Bdd,
    goal: Option<&Bdd>,
    sets: &Sets,
) -> Result<(), Rejection> {
    let left = confinement.check(process, within, goal.is_some(), sets)?;
    sets.require(goal.map_or(left.is_false(), |goal| !left.meets(goal)), "it does not exclude all runs")
}

/// Works out the steps of each listed state that is reached, and accepts only if they keep to the list.
fn complement(
    listed: &[Subset],
    source: &Process,
    within: &Bdd,
    automaton: &Automaton,
    sets: &Sets,
    budget: &Budget,
) -> Result<Automaton, Rejection> {
    let (mut subsets, mut beside) = (Subsets::new(source, within, automaton), vec![within.clone(); EMPTY + 1]);
    for Subset { tree, beside: own } in listed {
        let node = |&(set, parent, awaited): &(Set, usize, usize)| {
            sets.get(set, &[&automaton.process]).map(|states| Node { states, parent, awaited })
        };
        require(
            subsets.intern(tree.iter().map(node).collect::<Result<_, _>>()?) == beside.len(),
            "it lists a subset twice",
        )?;
        beside.push(sets.get(*own, &[source])?);
    }
    // A tree is followed only once a step has made it, so it is well formed.
    let (mut reached, mut next): (Numbered<usize>, _) = ([START].into_iter().collect(), 0);
    while let Some(&state) = reached.get_index(next) {
        for (target, arriving) in subsets.follow(state, &beside[state])? {
            let is_covered = beside.get(target).is_some_and(|beside| !arriving.meets(&!beside));
            sets.require(is_covered, "a step leads out of the subsets that it lists")?;
            reached.extend((target != EMPTY).then_some(target));
        }
        next += 1;
    }
    Ok(subsets.complement(budget)?)
}
