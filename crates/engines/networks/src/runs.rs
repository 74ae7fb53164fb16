//! The runs of a sized network as a graph, on a frozen topology or across mutations, with what fairness asks of them.

use twinproof_budget::Budget;
use twinproof_checker::network::Culprit;
use twinproof_explicit::packed::{Abort, too_large};
use twinproof_explicit::{Path, StateTable};
use twinproof_model::network::{Interpreter, Move, Origin};
use twinproof_model::{Edge, Graph, GraphBuilder, Halt, Numbered, Value};

use crate::machine::Scratch;
use crate::space::Space;

/// A state in which nothing can happen has a loop.
pub struct Runs {
    pub states: StateTable,
    pub graph: Graph,
    is_frozen: bool,
    stuck: Vec<bool>,
    /// For each label of an edge, the fair actions that it takes.
    labels: Numbered<Vec<u32>>,
}

/// A path. With `loops_to`, it ends in the state that it was in after so many edges.
pub struct Play {
    pub path: Path,
    pub loops_to: Option<usize>,
}

impl Runs {
    /// The initial states are distinct, and keep their numbers.
    pub fn new(
        space: &Space,
        initial: &[Vec<u64>],
        is_frozen: bool,
        fair: &[Origin],
        scratch: &mut Scratch,
        budget: &Budget,
    ) -> Result<Self, Halt> {
        let (mut states, mut graph, mut stuck) = (StateTable::new(space.width()), GraphBuilder::default(), Vec::new());
        initial.iter().try_for_each(|first| states.intern(first).map(drop))?;
        let (mut labels, mut successors, mut taken) = (Numbered::from_iter([Vec::new()]), Vec::new(), Vec::new());
        while stuck.len() < states.count() {
            budget.check()?;
            let state = states.get(stuck.len() as u32);
            successors.clear();
            let emit = &mut |next: &[u64], actions: &[u32]| {
                let owed =
                    Vec::from_iter(actions.iter().copied().filter(|it| fair.contains(&space.machine.origin(*it))));
                taken.push(if owed.is_empty() { 0 } else { labels.insert_full(owed).0 as u32 });
                successors.extend_from_slice(next);
            };
            match space.machine.successors(state, is_frozen, scratch, budget, emit) {
                Err(Abort::Stopped(stop)) => return Err(stop.into()),
                Err(Abort::Fault(_)) => {
                    let interpreter = Interpreter::new(&space.claim.network, space.claim.schedule, budget);
                    return Err(failure(interpreter.moves(&space.decode(state), is_frozen)));
                }
                Ok(()) if successors.is_empty() => graph.push(0, stuck.len() as u32),
                Ok(()) => {}
            }
            for (next, label) in successors.chunks(space.width()).zip(taken.drain(..)) {
                graph.push(label, states.intern(next)?.0);
            }
            graph.close_state(false)?;
            stuck.push(successors.is_empty());
        }
        Ok(Self { states, graph: graph.finish((0..initial.len() as u32).collect()), is_frozen, stuck, labels })
    }

    /// The fair actions that can happen in a state, and that this edge from it does not take.
    pub fn neglected(&self, state: u32, edge: Edge) -> Vec<u32> {
        let actions = |edge: &Edge| &self.labels[edge.label as usize];
        let possible = self.graph.edges(state).iter().filter(|other| other.label != 0).flat_map(actions);
        let mut neglected: Vec<u32> = possible.copied().filter(|action| !actions(&edge).contains(action)).collect();
        neglected.sort_unstable();
        neglected.dedup();
        neglected
    }

    /// A play in the terms of the plain interpreter.
    pub fn culprit(&self, space: &Space, values: Vec<Value>, play: Play, budget: &Budget) -> Result<Culprit, Halt> {
        let Play { mut path, mut loops_to } = play;
        let stuck = path.transitions().position(|(state, _)| self.stuck[state as usize]);
        if let Some(stuck) = stuck {
            path.edges.truncate(stuck);
            loops_to = loops_to.map(|_| stuck);
        }
        let states = [path.start].into_iter().chain(path.edges.iter().map(|edge| edge.target));
        let states: Vec<&[u64]> = states.map(|state| self.states.get(state)).collect();
        let suits = |position: usize, taken: &Move| {
            let (actions, tasks) = (&self.labels[path.edges[position].label as usize], taken.tasks());
            actions.iter().all(|action| tasks.iter().any(|task| space.machine.performs(*action, task)))
        };
        Ok(Culprit { values, run: space.run(&states, self.is_frozen, suits, budget)?, loops_to })
    }
}

/// Why the machine gave up, given what the plain interpreter made of the same work.
pub fn failure<T>(plain: Result<T, Halt>) -> Halt {
    plain.err().unwrap_or_else(too_large)
}
