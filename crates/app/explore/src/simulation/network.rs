//! Networks within bounds, whose steps and mutations the plain interpreter lists.

use fastrand::Rng;
use twinproof_model::Halt;
use twinproof_model::network::{Interpreter, Move, Network, State};

use crate::simulation::{Fact, Model, Moves};

pub struct Bounded<'a> {
    pub network: &'a Network,
    pub interpreter: Interpreter<'a>,
}

impl Bounded<'_> {
    fn label(&self, taken: &Move) -> String {
        match taken {
            Move::Mutation { mutation, step, .. }
                if let steps @ [_, _, ..] = &self.network.mutations[*mutation].steps[..] =>
            {
                format!("{}, {} of {}", self.network.label(taken), step + 1, steps.len())
            }
            _ => self.network.label(taken),
        }
    }
}

impl Model for Bounded<'_> {
    type State = State;

    fn moves(&mut self, from: Option<&State>, most: usize, rng: &mut Rng) -> Result<Moves<State>, Halt> {
        let list = match from {
            None => self.interpreter.initial()?.into_iter().map(|state| (String::new(), state)).collect(),
            Some(state) => {
                self.interpreter.successors(state)?.into_iter().map(|(it, to)| (self.label(&it), to)).collect()
            }
        };
        Ok(Moves::among(list, most, rng))
    }

    fn facts(&self, state: &State) -> Vec<Fact> {
        self.network.facts(state).into_iter().map(|fact| (self.network.subject(&fact), fact.value)).collect()
    }
}
