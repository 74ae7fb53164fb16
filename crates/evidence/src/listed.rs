//! The states that a certificate lists for a system, checked on the plain interpreter.

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::{Graph, GraphBuilder, Halt, Interpreter, State, System};

use crate::{Rejection, invalid, require};

/// A system with its listed states, which hold the initial ones and all that their steps lead to.
pub struct Listed {
    pub interpreter: Interpreter,
    pub states: Vec<u32>,
    pub positions: FxHashMap<u32, u64>,
}

impl Listed {
    pub fn new(system: &System, states: &[State], budget: &Budget) -> Result<Self, Rejection> {
        let mut interpreter = Interpreter::new(system, budget);
        let states: Option<Vec<u32>> = states.iter().map(|state| interpreter.find(state)).collect();
        let states = states.ok_or_else(|| invalid("it lists a state that the model lacks"))?;
        let positions: FxHashMap<u32, u64> = states.iter().copied().zip(0..).collect();
        let mut is_closed = interpreter.initial()?.iter().all(|state| positions.contains_key(state));
        for state in &states {
            is_closed &= interpreter.edges(*state)?.iter().all(|edge| positions.contains_key(&edge.target));
        }
        require(is_closed, "the model reaches a state that it does not list")?;
        Ok(Self { interpreter, states, positions })
    }

    /// The system, with each state called by its position.
    pub fn graph(&mut self) -> Result<Graph, Halt> {
        let (mut builder, position) = (GraphBuilder::default(), |state: &u32| self.positions[state] as u32);
        for state in &self.states {
            self.interpreter.edges(*state)?.iter().for_each(|edge| builder.push(edge.label, position(&edge.target)));
            builder.close_state(self.interpreter.is_final(*state)?)?;
        }
        Ok(builder.finish(self.interpreter.initial()?.iter().map(position).collect()))
    }
}
