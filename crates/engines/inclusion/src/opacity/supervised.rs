//! A plant under its most permissive supervisor.
//!
//! The supervisor sees at least what the attacker sees and all that it controls. So it loses nothing by working on the
//! plant's observer for its own events, where it knows the state.

use fixedbitset::FixedBitSet;
use twinproof_budget::Budget;
use twinproof_explicit::{Equivalence, Space, Steps, determinize, reduce};
use twinproof_model::{
    EventSet, Events, Graph, GraphBuilder, Halt, Label, MAX_INDEX, Notion, Numbered, Opacity, State, SystemKind,
    Valuation,
};

use crate::opacity::observed::{Observed, membership};
use crate::opacity::supervisor::{Problem, synthesize};

pub struct Supervised {
    /// The product of the plant and the supervisor. Its labels are numbers in `events`.
    pub graph: Graph,
    pub events: Events,
    /// For each state, that of the plant and the number of the supervisor's.
    pub states: Vec<(State, u32)>,
    pub secret: FixedBitSet,
    /// The size of the supervisor, which is minimal among those that allow no more than the plant can do.
    pub supervisor_states: usize,
    /// For each state of the supervisor that forbids something, a shortest run there and the events that it forbids.
    pub restrictions: Vec<(Vec<Label>, Vec<Label>)>,
    /// How many states have no step left, though the plant has one there.
    pub new_deadlocks: usize,
}

/// `None` if no supervisor keeps the secret. The notion must be about the current state, and the supervisor must see
/// the observable and the controllable events.
pub fn supervise(opacity: &Opacity, controllable: &EventSet, budget: &Budget) -> Result<Option<Supervised>, Halt> {
    let mut space = Space::new(&opacity.system, budget)?;
    let (events, initial) = (space.events().clone(), space.initial().to_vec());
    if initial.is_empty() {
        return Err(Halt::Unsupported("the system has no initial state".into()));
    }
    let [is_seen, is_observable, is_controllable] =
        [&opacity.control.sees, &opacity.observable, controllable].map(|set| membership(&events, set));
    let (observer, subsets, sets) = determinize(&mut Observed::new(&mut space, &is_seen), &initial, MAX_INDEX, budget)?;
    // For each state of the observer, whether a member is not secret, and whether one is.
    let mut offers = vec![[false; 2]; sets.len()];
    for (offer, set) in offers.iter_mut().zip(&sets) {
        budget.check()?;
        for state in subsets.members(*set) {
            offer[usize::from(space.satisfies(state, &opacity.secret)?)] = true;
        }
    }
    let needed = if matches!(opacity.notion, Notion::Weak { both_ways: true, .. }) { 0..2 } else { 0..1 };
    let keeps_doubt =
        |states: &[u32]| needed.clone().all(|kind| states.iter().any(|state| offers[*state as usize][kind]));
    let problem = Problem {
        plant: &observer,
        is_observable: &is_observable,
        is_controllable: &is_controllable,
        keeps_doubt: &keeps_doubt,
    };
    let Some(supervisor) = synthesize(&problem, budget)? else { return Ok(None) };
    let supervisor = reduce(&supervisor, Equivalence::Strong, true, budget)?.graph;
    close_loop(opacity, &mut space, &supervisor, &is_seen, budget).map(Some)
}

fn close_loop(
    opacity: &Opacity,
    space: &mut Space,
    supervisor: &Graph,
    is_seen: &[bool],
    budget: &Budget,
) -> Result<Supervised, Halt> {
    // What watches for a secret language has no say in which states are final.
    let plant = if let SystemKind::Watch([plant, _]) = opacity.system.kind() { plant } else { &opacity.system };
    let mut states: Numbered<(u32, u32)> =
        space.initial().iter().map(|state| (*state, supervisor.initial[0])).collect();
    let initial = (0..states.len() as u32).collect();
    // For each state, the step that first reached it.
    let mut parents: Vec<Option<(usize, u32)>> = vec![None; states.len()];
    let (mut builder, mut secret, mut new_deadlocks) = (GraphBuilder::default(), FixedBitSet::new(), 0);
    let mut forbidden = indexmap::IndexMap::<u32, (usize, Numbered<u32>)>::new();
    while let Some(&(state, control)) = states.get_index(builder.closed().state_count()) {
        budget.check()?;
        let (number, mut blocked) = (builder.closed().state_count(), 0);
        let edges = space.edges(state)?;
        for edge in edges {
            let allowed = supervisor.edges_on(control, edge.label).first().map(|allowed| allowed.target);
            let Some(next) = (if is_seen[edge.label as usize] { allowed } else { Some(control) }) else {
                forbidden.entry(control).or_insert((number, Numbered::default())).1.insert(edge.label);
                blocked += 1;
                continue;
            };
            let (target, is_new) = states.insert_full((edge.target, next));
            parents.extend(is_new.then_some(Some((number, edge.label))));
            builder.push(edge.label, target as u32);
        }
        new_deadlocks += usize::from(blocked > 0 && blocked == edges.len());
        secret.extend(space.satisfies(state, &opacity.secret)?.then_some(number));
        builder.close_state((0..plant.part_count()).all(|part| space.valuation(state).is_final(part)))?;
    }
    let events = space.events().clone();
    let restriction = |(state, blocked): (usize, Numbered<u32>)| {
        budget.check()?;
        let steps = std::iter::successors(parents[state], |(parent, _)| parents[*parent]).map(|(_, event)| event);
        let mut trace: Vec<Label> =
            steps.filter(|event| is_seen[*event as usize]).map(|event| events.label(event).clone()).collect();
        trace.reverse();
        Ok((trace, blocked.iter().map(|event| events.label(*event).clone()).collect()))
    };
    let restrictions = forbidden.into_values().map(restriction).collect::<Result<_, Halt>>()?;
    let states = states.iter().map(|(state, control)| (space.state(*state), *control)).collect();
    Ok(Supervised {
        graph: builder.finish(initial),
        events,
        states,
        secret,
        supervisor_states: supervisor.state_count(),
        restrictions,
        new_deadlocks,
    })
}
