//! Automata and compositions, whose steps the plain interpreter lists.

use fastrand::Rng;
use twinproof_model::{Halt, Interpreter, System};

use crate::simulation::{Fact, Model, Moves, event_text};

pub struct Explicit<'a> {
    pub system: &'a System,
    pub interpreter: Interpreter,
}

impl Model for Explicit<'_> {
    type State = u32;

    fn moves(&mut self, from: Option<&u32>, most: usize, rng: &mut Rng) -> Result<Moves<u32>, Halt> {
        let list = match from {
            None => self.interpreter.initial()?.into_iter().map(|state| (String::new(), state)).collect(),
            Some(state) => {
                let edges = self.interpreter.edges(*state)?.to_vec();
                edges
                    .iter()
                    .map(|edge| (event_text(self.interpreter.events().label(edge.label)), edge.target))
                    .collect()
            }
        };
        Ok(Moves::among(list, most, rng))
    }

    fn facts(&self, state: &u32) -> Vec<Fact> {
        let described = self.system.describe(&self.interpreter.state(*state), true);
        described.into_iter().map(|(name, value)| (name, Some(value))).collect()
    }
}
