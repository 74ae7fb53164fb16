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
    /// For the outermost alternation.
    pub duel: Option<Duel>,
    /// Of the process whose runs would be answers. It leaves nothing.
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
        let (process, within, goal) = match (core, &self.duel) {
            (Core::Alone { process, goal }, None) => (*process, everywhere, goal),
            (Core::Duel { left, mut right }, Some(Duel { lasting, strategy, hopeful, subsets })) => {
                let lasting = lasting.check(&left, &everywhere, query.is_finite, sets)?;
                if let Some(strategy) = strategy {
                    right.accepting |= strategy.check(&Game::new(&left, &lasting, &right.process), sets)?;
                }
                right.hopeful = sets.get(*hopeful, &[&left, &right.process])?;
                let rejecting = complement(subsets, &left, &lasting, &right, sets, budget)?;
                (Process::product(manager, [&*left, &rejecting.process]), lasting, rejecting.accepting)
            }
            _ => return Err(other_formula()),
        };
        let left = self.confinement.check(&process, &within, query.is_finite, sets)?;
        let is_empty = if query.is_finite { !left.meets(&goal) } else { left.is_false() };
        sets.require(is_empty, "it does not exclude all runs")
    }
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
