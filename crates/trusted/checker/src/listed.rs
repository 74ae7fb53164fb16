//! The states that a certificate lists for a system, checked on the plain interpreter.

use twinproof_budget::Budget;
use twinproof_model::{Graph, GraphBuilder, Halt, Interpreter, State, System};

use crate::{Rejection, invalid, require};

const UNLISTED: u32 = u32::MAX;

/// A system with its listed states, which hold the initial ones and all that their steps lead to.
pub struct Listed {
    pub interpreter: Interpreter,
    pub states: Vec<u32>,
    /// By the interpreter's number, where a state is listed.
    pub positions: Vec<u32>,
}

impl Listed {
    pub fn new(system: &System, states: &[State], budget: &Budget) -> Result<Self, Rejection> {
        let mut interpreter = Interpreter::new(system, budget);
        let states: Option<Vec<u32>> = states.iter().map(|state| interpreter.find(state)).collect();
        let states = states.ok_or_else(|| invalid("it lists a state that the model lacks"))?;
        let mut positions = vec![UNLISTED; states.iter().max().map_or(0, |last| *last as usize + 1)];
        (0..).zip(&states).for_each(|(position, state)| positions[*state as usize] = position);
        let is_listed = |state: u32| positions.get(state as usize).is_some_and(|position| *position != UNLISTED);
        let mut is_closed = interpreter.initial()?.into_iter().all(is_listed);
        for state in &states {
            is_closed &= interpreter.edges(*state)?.iter().all(|edge| is_listed(edge.target));
        }
        require(is_closed, "the model reaches a state that it does not list")?;
        Ok(Self { interpreter, states, positions })
    }

    /// The system, with each state called by its position.
    pub fn graph(&mut self) -> Result<Graph, Halt> {
        let (mut builder, position) = (GraphBuilder::default(), |state: &u32| self.positions[*state as usize]);
        for state in &self.states {
            self.interpreter.edges(*state)?.iter().for_each(|edge| builder.push(edge.label, position(&edge.target)));
            builder.close_state(self.interpreter.is_final(*state)?)?;
        }
        Ok(builder.finish(self.interpreter.initial()?.iter().map(position).collect()))
    }
}
