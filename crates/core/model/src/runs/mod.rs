//! The runs that a trace formula ranges over, and what it means that one ends, hangs or is cut off. Every engine and the
//! checker take that from here.
//!
//! - A run that *ends* stays in its last observation for ever. A program is rewritten to do so, in `ending`, and any other
//!   system gets a loop at each state without a step, in [`Observed`].
//! - A run is *cut* at a state from which it can neither end nor go on, and it *hangs* in a loop without an observation.
//!   Either counts as far as it got, so only a formula with a [safety form](TraceFormula::safety_form) has a meaning.

mod ending;
mod errors;
mod hangs;
mod rewrite;

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_source::Span;

pub use self::ending::{Draft, Misfit};
pub use self::errors::{NEEDS_ALL_RUNS, misfit, no_run, unobserved};
pub use self::hangs::Hangs;
use crate::program::{Instruction, Location};
use crate::{
    BinaryOp, Edge, Ending, Expr, Graph, Halt, Interpreter, Numbered, Program, Quantifier, SILENT, State, System,
    SystemKind, TraceFormula,
};

/// An event system whose paths are the runs of one quantifier.
pub struct Observed {
    pub system: System,
    /// It is a program that has an event at each `observe` and nowhere else, so its first states are no observations.
    pub skips_first: bool,
    /// A state without a step repeats. Otherwise a run is cut there.
    repeats_last: bool,
}

/// The paths of a graph from some of its states.
pub struct RunGraph {
    pub graph: Arc<Graph>,
    pub starts: Vec<u32>,
    /// The states that got a loop because runs end there, in rising order.
    pub last: Vec<u32>,
}

impl TraceFormula {
    pub fn observed(&self, system: &System) -> Observed {
        let Some(program) = system.code() else {
            let has_machine = system.parts().iter().any(|part| part.machine().is_some());
            let repeats_last = self.ending == Ending::Stays && !has_machine;
            return Observed { system: system.clone(), skips_first: false, repeats_last };
        };
        let turned = |(instruction, span): (&Instruction, &Span)| match *instruction {
            Instruction::Observe { next } => (Instruction::Emit { event: None, values: Vec::new(), next }, *span),
            // The values are still computed, since that can be a fault.
            Instruction::Emit { ref values, next, .. } => {
                let same: Vec<Expr> = values.iter().map(|value| value.relate(BinaryOp::Equal, value)).collect();
                (Instruction::Assume { condition: Expr::join(BinaryOp::And, &same, *span), next }, *span)
            }
            _ => (instruction.clone(), *span),
        };
        let code = program.instructions.iter().zip(&program.spans).map(turned).collect();
        let turned = Program::new(program.variables.clone(), Vec::new(), code);
        let repeats_last = self.ending == Ending::Stays && system.is_network();
        let system = System::new(system.name(), SystemKind::Program(turned.into()));
        Observed { system, skips_first: true, repeats_last }
    }

    /// A run whose end the alternations give no meaning, given which runs of compositions can end.
    pub fn misfit(&self, can_end: impl Fn(usize) -> bool) -> Option<&Quantifier> {
        let outer = self.prefix.iter().take_while(|run| run.universal == self.prefix[0].universal).count();
        (outer..self.prefix.len()).find(|run| self.needs_endless_runs && can_end(*run)).map(|run| &self.prefix[run])
    }

    /// Whether its verdict could rest on a run that is cut or hangs being left out. With `forall`s in front of a safety
    /// body, such a run only answers nothing further.
    pub fn heeds_stopped_runs(&self) -> bool {
        self.ending == Ending::Stays && !self.safety_form().is_some_and(|(form, _)| form.prefix[0].universal)
    }

    /// For a formula that [heeds them](Self::heeds_stopped_runs), an `assume` or a loop at which, by the text of a
    /// program, a run may stop before it has made so many observations.
    pub fn may_stop_before(&self, observations: usize) -> Option<(&Program, Location)> {
        let programs = self.prefix.iter().filter(|_| self.heeds_stopped_runs()).filter_map(|run| run.system.code());
        programs.into_iter().find_map(|program| Some((&**program, program.first_stop(observations)?)))
    }
}

impl Program {
    /// A place at which a run may be cut or hang with fewer than so many observations.
    fn first_stop(&self, observations: usize) -> Option<Location> {
        let mut stops = FixedBitSet::with_capacity(self.instructions.len());
        stops.extend(self.locations_of(Instruction::may_cut).chain(self.endless_loops(Instruction::is_observe)));
        let (mut from, mut passed) = (vec![self.start()], Numbered::default());
        for _ in 0..observations {
            let reached = self.after(from, Instruction::is_observe);
            if let Some(stop) = reached.intersection(&stops).next() {
                return Some(stop);
            }
            from = reached.ones().filter(|at| self.instructions[*at].is_observe() && passed.insert(*at)).collect();
            if from.is_empty() {
                break;
            }
        }
        None
    }
}

impl RunGraph {
    /// The states at which a run is cut, and if the formula [heeds](TraceFormula::heeds_stopped_runs) them those at which one
    /// hangs. `state` gives each in the model's own terms.
    pub fn stopping_states(
        &self,
        observed: &Observed,
        formula: &TraceFormula,
        state: impl Fn(u32) -> State,
        budget: &Budget,
    ) -> Result<FixedBitSet, Halt> {
        let mut stops = self.graph.reachable(&self.starts);
        self.graph
            .states()
            .for_each(|node| stops.set(node as usize, stops[node as usize] && self.graph.edges(node).is_empty()));
        if let Some(mut hangs) = formula.heeds_stopped_runs().then(|| Hangs::of(&observed.system, budget)).flatten() {
            for node in self.graph.reachable(&self.graph.initial).ones() {
                stops.set(node, stops[node] || hangs.at(&state(node as u32))?);
            }
        }
        Ok(stops)
    }
}

impl Observed {
    /// The runs, given the whole graph of [`Self::system`].
    pub fn runs(&self, graph: Arc<Graph>) -> RunGraph {
        let starts = match self.skips_first {
            true => {
                let second = graph.initial.iter().flat_map(|state| graph.edges(*state)).map(|edge| edge.target);
                second.collect::<Numbered<_>>().into_iter().collect()
            }
            false => graph.initial.clone(),
        };
        let reached = if self.repeats_last { graph.reachable(&starts) } else { FixedBitSet::new() };
        let is_last = |state: &u32| graph.edges(*state).is_empty();
        let last: Vec<u32> = reached.ones().map(|state| state as u32).filter(is_last).collect();
        if last.is_empty() {
            return RunGraph { graph, starts, last };
        }
        let loops = last.iter().map(|state| (*state, Edge { label: SILENT, target: *state }));
        let graph =
            Graph::from_transitions(graph.transitions().chain(loops), graph.initial.clone(), graph.finals.clone());
        RunGraph { graph: graph.into(), starts, last }
    }

    /// The same on an interpreter of [`Self::system`]: the states after one, or without one the first states.
    pub fn after(&self, interpreter: &mut Interpreter, from: Option<u32>) -> Result<Vec<u32>, Halt> {
        let sources = match from {
            Some(state) => vec![state],
            None if self.skips_first => interpreter.initial()?,
            None => return interpreter.initial(),
        };
        let mut next = Numbered::default();
        for state in sources {
            next.extend(interpreter.edges(state)?.iter().map(|edge| edge.target));
        }
        next.extend(from.filter(|_| self.repeats_last && next.is_empty()));
        Ok(next.into_iter().collect())
    }
}
