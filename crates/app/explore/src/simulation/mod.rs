//! Single runs of a model, at random or by hand.
//!
//! Each kind of model is a [`Model`] that offers moves, by the plain interpreters of the model crate. A [`Walk`] keeps
//! the run so far, and tells it in the model's own names.

mod network;
mod program;
mod survey;
mod system;
mod workflow;

use std::sync::Arc;

use fastrand::Rng;
use twinproof_budget::Budget;
use twinproof_model::first_order::Workflow;
use twinproof_model::network::{self as networks, Network, Schedule};
use twinproof_model::{Halt, Interpreter, System, TAU};

pub use crate::simulation::survey::{Extent, Visit, survey};
pub use crate::simulation::workflow::idle_blocks;

/// What can be simulated.
#[derive(Clone, Debug)]
pub enum Subject {
    System(System),
    /// With so many members in each sort.
    Workflow(Arc<Workflow>, u32),
    /// It has been [sized](Network::sized).
    Network(Box<Network>, Schedule),
}

/// A step as a person reads it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Told {
    /// Empty for the choice of a first state.
    pub label: String,
    /// What is new in the state after it.
    pub changes: String,
}

/// The steps that can come next.
#[derive(Clone, Debug)]
pub struct Offer {
    pub steps: Vec<Told>,
    /// If not, they were drawn at random, and there may be others.
    pub is_complete: bool,
}

/// A run that grows. Equal seeds and equal calls give equal runs.
pub trait Walk {
    /// At most so many steps. The first step of a run chooses its initial state.
    fn offer(&mut self, most: usize) -> Result<Offer, Halt>;

    /// Takes a step of the latest offer.
    fn take(&mut self, step: usize);

    /// Takes back all but so many steps.
    fn rewind(&mut self, kept: usize);

    fn history(&self) -> &[Told];

    /// The whole of the current state.
    fn state(&self) -> String;
}

pub fn start<'a>(subject: &'a Subject, seed: u64, budget: &'a Budget) -> Result<Box<dyn Walk + 'a>, Halt> {
    Ok(match subject {
        Subject::System(system) => match system.code() {
            Some(program) => {
                let machine = system.machine().map(|(_, machine)| machine);
                Walker::boxed(program::Runner::new(program, machine, budget), seed)
            }
            None => Walker::boxed(system::Explicit { system, interpreter: Interpreter::new(system, budget) }, seed),
        },
        Subject::Network(network, schedule) => {
            let interpreter = networks::Interpreter::new(network, *schedule, budget);
            Walker::boxed(network::Bounded { network, interpreter }, seed)
        }
        Subject::Workflow(workflow, size) => Walker::boxed(workflow::Instance::new(workflow, *size, budget)?, seed),
    })
}

/// One thing that is so in a state: a name with its value, or without one a tuple or member that is there.
type Fact = (String, Option<String>);

struct Moves<S> {
    /// Each with its label.
    list: Vec<(String, S)>,
    is_complete: bool,
}

impl<S> Moves<S> {
    /// A random few of all the moves.
    fn among(mut list: Vec<(String, S)>, most: usize, rng: &mut Rng) -> Self {
        let is_complete = list.len() <= most;
        rng.shuffle(&mut list);
        list.truncate(most);
        Self { list, is_complete }
    }
}

trait Model {
    type State;

    /// At most so many moves from a state, or without one to the initial states.
    fn moves(&mut self, from: Option<&Self::State>, most: usize, rng: &mut Rng) -> Result<Moves<Self::State>, Halt>;

    fn facts(&self, state: &Self::State) -> Vec<Fact>;
}

fn event_text(label: &str) -> String {
    if label == TAU { "(a silent step)" } else { label }.to_owned()
}

fn changes(old: &[Fact], new: &[Fact]) -> String {
    let [was, is] = [old, new].map(|facts| facts.iter().collect::<rustc_hash::FxHashSet<_>>());
    let gone = old.iter().filter(|fact| fact.1.is_none() && !is.contains(fact)).map(|(name, _)| format!("-{name}"));
    let come = new.iter().filter(|fact| !was.contains(fact)).map(|fact| match fact {
        (name, None) => format!("+{name}"),
        (name, Some(value)) if name.is_empty() => value.clone(),
        (name, Some(value)) => format!("{name} = {value}"),
    });
    gone.chain(come).collect::<Vec<_>>().join(", ")
}

struct Walker<M: Model> {
    model: M,
    rng: Rng,
    /// After each step of `history`.
    states: Vec<M::State>,
    history: Vec<Told>,
    offered: Vec<(Told, M::State)>,
}

impl<M: Model> Walker<M> {
    fn boxed(model: M, seed: u64) -> Box<Self> {
        Box::new(Self {
            model,
            rng: Rng::with_seed(seed),
            states: Vec::new(),
            history: Vec::new(),
            offered: Vec::new(),
        })
    }

    fn facts(&self) -> Vec<Fact> {
        self.states.last().map(|state| self.model.facts(state)).unwrap_or_default()
    }
}

impl<M: Model> Walk for Walker<M> {
    fn offer(&mut self, most: usize) -> Result<Offer, Halt> {
        let Moves { list, is_complete } =
            self.model.moves(self.states.last(), most, &mut self.rng).map_err(|mut halt| {
                if let Halt::Failed(failure) = &mut halt {
                    failure.trace = self.history.iter().skip(1).map(|step| step.label.as_str().into()).collect();
                }
                halt
            })?;
        let old = self.facts();
        let told = |(label, to)| (Told { label, changes: changes(&old, &self.model.facts(&to)) }, to);
        self.offered = list.into_iter().map(told).collect();
        self.offered.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Offer { steps: self.offered.iter().map(|(told, _)| told.clone()).collect(), is_complete })
    }

    fn take(&mut self, step: usize) {
        let (told, state) = std::mem::take(&mut self.offered).swap_remove(step);
        self.history.push(told);
        self.states.push(state);
    }

    fn rewind(&mut self, kept: usize) {
        self.history.truncate(kept);
        self.states.truncate(kept);
    }

    fn history(&self) -> &[Told] {
        &self.history
    }

    fn state(&self) -> String {
        changes(&[], &self.facts())
    }
}
