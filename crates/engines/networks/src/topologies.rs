//! `each_topology`, which is Scott's rule 4: a temporal formula is checked on every reachable topology, frozen.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_checker::network::{Counterexample, Culprit};
use twinproof_explicit::StateTable;
use twinproof_explicit::ltl::Buchi;
use twinproof_explicit::packed::{Abort, too_large};
use twinproof_model::ltl::Ltl;
use twinproof_model::network::{Instance, Interpreter, Origin, Requirement, State};
use twinproof_model::{Graph, GraphBuilder, Halt, Value, evaluate};

use crate::branching::{Play, refute};
use crate::machine::{Scratch, Test};
use crate::search::Search;
use crate::space::Space;
use crate::symmetry::Colouring;
use crate::trace::explain;

/// How many topologies there are if the requirement holds on all. Else a counterexample, or `None` if the failure does
/// not survive a renaming. The steps that are taken on frozen topologies are added to `happened`.
pub fn check(
    search: &Search,
    requirement: &Requirement,
    happened: &mut BTreeSet<Origin>,
) -> Result<Result<usize, Option<Counterexample>>, Halt> {
    let (space, budget) = (search.space, search.budget);
    let (network, layout) = (&space.claim.network, &space.machine.layout);
    let mut kept = vec![0; layout.width];
    for (id, _) in network.topology().into_iter().enumerate().filter(|(_, stays)| *stays) {
        layout.mark(id, &mut kept);
    }
    let blank = layout.encode(&network.blank_state())?;
    let mut judge =
        Judge { space, requirement, instances: FxHashMap::default(), scratch: space.machine.scratch(), budget };
    let (mut seen, mut topology, colouring) = (StateTable::new(layout.width), Vec::new(), &mut Colouring::default());
    for (level, state) in (0..search.depth()).flat_map(|level| search.level(level).map(move |state| (level, state))) {
        budget.check()?;
        topology.clear();
        topology.extend(state.iter().zip(&kept).zip(&blank).map(|((word, kept), blank)| word & kept | blank & !kept));
        if !seen.intern(space.representative(&topology, colouring))?.1 {
            continue;
        }
        match judge.culprits(state) {
            Ok(None) => budget.establish(format!("the formula holds on the first {} topologies", seen.count())),
            Err(halt @ (Halt::Stopped(_) | Halt::Unsupported(_))) if space.symmetry.is_none() => return Err(halt),
            _ => {
                let fails = |end: &[u64]| budget.check().map(|()| !matches!(judge.culprits(end), Ok(None)));
                let Some(path) = search.path(level, state, fails)? else { return Ok(Err(None)) };
                let (run, sizes) = (space.run(&path, false, budget)?, space.claim.up_to.clone().unwrap_or_default());
                return match judge.culprits(&path[level]) {
                    Ok(culprits) => Ok(Err(culprits.map(|culprits| Counterexample { sizes, run, culprits }))),
                    Err(Halt::Unsupported(_)) if space.symmetry.is_some() => Ok(Err(None)),
                    failed => Err(explain(network, &run, failed)),
                };
            }
        }
    }
    happened.extend(space.machine.happened(&judge.scratch.record));
    Ok(Ok(seen.count()))
}

struct Judge<'a> {
    space: &'a Space<'a>,
    requirement: &'a Requirement,
    /// By the values of the prefix, each with its atoms compiled.
    instances: FxHashMap<Vec<Value>, (Instance, Vec<Test>)>,
    scratch: Scratch,
    budget: &'a Budget,
}

/// The runs of a frozen topology. A state in which no process can step has a loop.
struct Frozen {
    states: StateTable,
    graph: Graph,
    stuck: Vec<bool>,
}

impl Judge<'_> {
    /// The instances that make the requirement fail on the topology of this state, if it does.
    fn culprits(&mut self, state: &[u64]) -> Result<Option<Vec<Culprit>>, Halt> {
        let (space, requirement, topology) = (self.space, self.requirement, self.space.decode(state));
        let (frozen, mut plays) = (self.freeze(&topology)?, Vec::new());
        let holds = requirement.holds(&space.claim.network, &topology, &mut Vec::new(), &mut |values| {
            let play = self.refute(&frozen, values)?;
            Ok::<_, Halt>(play.map(|play| plays.push((values.to_vec(), play))).is_none())
        })?;
        if holds {
            return Ok(None);
        }
        let culprit = |(values, Play { mut states, mut loops_to }): (Vec<Value>, Play)| {
            if let Some(stuck) = states.iter().position(|state| frozen.stuck[*state as usize]) {
                states.truncate(stuck + 1);
                loops_to = loops_to.map(|_| stuck);
            } else {
                states.extend(loops_to.map(|first| states[first]));
            }
            let path: Vec<&[u64]> = states.iter().map(|state| frozen.states.get(*state)).collect();
            Ok(Culprit { values, run: space.run(&path, true, self.budget)?, loops_to })
        };
        plays.into_iter().map(culprit).collect::<Result<_, _>>().map(Some)
    }

    fn freeze(&mut self, topology: &State) -> Result<Frozen, Halt> {
        let (space, machine) = (self.space, &self.space.machine);
        let interpreter = Interpreter::new(&space.claim.network, space.claim.schedule, self.budget);
        let (mut states, mut graph, mut stuck) = (StateTable::new(space.width()), GraphBuilder::default(), Vec::new());
        for first in interpreter.freeze(topology)? {
            states.intern(&machine.layout.encode(&first)?)?;
        }
        let (initial, scratch, mut successors) = ((0..states.count() as u32).collect(), &mut self.scratch, Vec::new());
        while stuck.len() < states.count() {
            self.budget.check()?;
            let state = states.get(stuck.len() as u32);
            successors.clear();
            match machine.successors(state, true, scratch, self.budget, &mut |next| successors.extend_from_slice(next))
            {
                Err(Abort::Stopped(stop)) => return Err(stop.into()),
                Err(Abort::Fault(_)) => return Err(failure(interpreter.frozen_moves(&space.decode(state)))),
                Ok(()) if successors.is_empty() => graph.push(0, stuck.len() as u32),
                Ok(()) => {}
            }
            for next in successors.chunks(space.width()) {
                graph.push(0, states.intern(next)?.0);
            }
            graph.close_state(false)?;
            stuck.push(successors.is_empty());
        }
        Ok(Frozen { states, graph: graph.finish(initial), stuck })
    }

    /// A run that shows the body to fail for these values of the prefix, if it does.
    fn refute(&mut self, frozen: &Frozen, values: &[Value]) -> Result<Option<Play>, Halt> {
        let (space, budget, graph) = (self.space, self.budget, &frozen.graph);
        if !self.instances.contains_key(values) {
            let instance = self.requirement.instance(&space.claim.network, values)?;
            let atoms = space.tests(&instance.atoms, budget)?;
            self.instances.insert(values.to_vec(), (instance, atoms));
        }
        let (instance, atoms) = &self.instances[values];
        let holds = |state: u32, atom: usize| {
            let state = frozen.states.get(state);
            let plain = || evaluate(&instance.atoms[atom], &space.decode(state)[..]).map_err(Halt::from);
            atoms[atom].holds(state).ok_or_else(|| failure(plain()))
        };
        // A fault in a condition is an error in the model wherever it is, whether or not the search would come by.
        for atom in (0..atoms.len()).filter(|atom| atoms[*atom].may_fail()) {
            graph.states().try_for_each(|state| holds(state, atom).map(drop))?;
        }
        if self.requirement.is_branching {
            return refute(&instance.formula, graph, holds, budget);
        }
        let mut ltl = Ltl::default();
        let formula = instance.formula.linear(&mut ltl);
        let successors = |state| Ok(graph.edges(state).iter().map(|edge| edge.target).collect());
        let lasso = Buchi::new(&ltl, !formula).find_path(&graph.initial, successors, holds, budget)?;
        Ok(lasso.map(|lasso| Play { states: lasso.states, loops_to: Some(lasso.loops_to) }))
    }
}

/// Why the machine gave up, given what the plain interpreter made of the same work.
fn failure<T>(plain: Result<T, Halt>) -> Halt {
    plain.err().unwrap_or_else(too_large)
}
