//! Reduces one copy by what the formula can tell of it.
//!
//! Events that it is never moved by are dropped, events of the same selectors become one, and states that are then
//! strongly bisimilar and read alike are merged. No formula of the mu-calculus tells the result from the original.

use twinproof_budget::Budget;
use twinproof_explicit::{Equivalence, NONE, Space, entry, reduce};
use twinproof_model::mu::{Actor, Selector};
use twinproof_model::{Graph, GraphBuilder, Halt, Numbered, Value, evaluate};

/// Numbers what the formula reads of the states of one copy.
#[derive(Default)]
pub struct Observations {
    distinct: Numbered<Vec<Value>>,
    known: Vec<u32>,
}

impl Observations {
    pub fn of(&mut self, state: u32, space: &Space, actor: &Actor) -> Result<u32, Halt> {
        if actor.readings.is_empty() {
            return Ok(0);
        }
        let known = entry(&mut self.known, state, NONE);
        if *known == NONE {
            let values = actor.readings.iter().map(|reading| evaluate(reading, &space.valuation(state)));
            *known = self.distinct.insert_full(values.collect::<Result<_, _>>()?).0 as u32;
        }
        Ok(*known)
    }
}

pub struct Merged {
    pub graph: Graph,
    /// For each state of the space, its class.
    pub classes: Vec<u32>,
    /// For each class, one of its states.
    pub originals: Vec<u32>,
}

/// The quotient, and the selectors of each of its labels, given those of each event.
pub fn merge(
    space: &mut Space,
    actor: &Actor,
    selectors: &[Vec<Selector>],
    observations: &mut Observations,
    budget: &Budget,
) -> Result<(Merged, Vec<Vec<Selector>>), Halt> {
    let mut alike = Numbered::default();
    let labels: Vec<_> =
        selectors.iter().map(|own| (!own.is_empty()).then(|| alike.insert_full(own).0 as u32)).collect();
    let (whole, mut builder) = (space.explore()?, GraphBuilder::default());
    for state in whole.states() {
        budget.check()?;
        for edge in whole.edges(state) {
            labels[edge.label as usize].into_iter().for_each(|label| builder.push(label, edge.target));
        }
        // What is read of a state becomes a loop that no selector takes.
        if let Some(unusual) = observations.of(state, space, actor)?.checked_sub(1) {
            builder.push(alike.len() as u32 + unusual, state);
        }
        builder.close_state(false)?;
    }
    let quotient = reduce(&builder.finish(Vec::new()), Equivalence::Strong, false, budget)?;
    let mut originals = vec![NONE; quotient.graph.state_count()];
    whole.states().rev().for_each(|state| originals[quotient.classes[state as usize] as usize] = state);
    let mut selectors: Vec<_> = alike.into_iter().cloned().collect();
    selectors.resize(selectors.len() + observations.distinct.len(), Vec::new());
    Ok((Merged { graph: quotient.graph, classes: quotient.classes, originals }, selectors))
}
