//! The most permissive supervisor that keeps a secret opaque to an attacker who knows the supervisor, after Dubreil,
//! Darondeau and Marchand, "Supervisory control for opacity".
//!
//! The plant is deterministic, and the supervisor sees all of it. A *round* starts in the set of states that the
//! attacker's last event can have led to, and lasts until their next. Solutions are closed under union, so each such set
//! has a largest subset from which the secret can be kept. Those subsets are a greatest fixpoint over all rounds.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Edge, Graph, GraphBuilder, Numbered};

pub struct Problem<'a> {
    pub plant: &'a Graph,
    /// By event.
    pub is_observable: &'a [bool],
    pub is_controllable: &'a [bool],
    /// Whether an attacker who knows only that the plant is in one of these states is kept in doubt.
    pub keeps_doubt: &'a dyn Fn(&[u32]) -> bool,
}

#[derive(Default)]
struct Round {
    /// The entry states that may still be allowed, in order.
    entries: Vec<u32>,
    /// The states that may be visited, in order. `None` until the round has been looked at.
    region: Option<Vec<u32>>,
    /// For each observable event, the round that it starts.
    next: BTreeMap<u32, usize>,
    /// The rounds that lead here.
    earlier: Numbered<usize>,
}

struct Synthesis<'a> {
    problem: &'a Problem<'a>,
    /// For each round, all its entry states.
    keys: Numbered<Vec<u32>>,
    rounds: Vec<Round>,
    pending: Numbered<usize>,
    budget: &'a Budget,
}

fn has(sorted: &[u32], state: u32) -> bool {
    sorted.binary_search(&state).is_ok()
}

/// The supervisor as the automaton of the traces that it allows, or `None` if nothing can keep the secret.
pub fn synthesize(problem: &Problem, budget: &Budget) -> Result<Option<Graph>, Stop> {
    let mut synthesis =
        Synthesis { problem, keys: Numbered::default(), rounds: Vec::new(), pending: Numbered::default(), budget };
    synthesis.round_of(problem.plant.initial.clone());
    while let Some(round) = synthesis.pending.pop() {
        synthesis.shrink(round)?;
        if synthesis.rounds[0].entries.is_empty() {
            return Ok(None);
        }
    }
    let rounds = &synthesis.rounds;
    let (mut states, mut builder) = (Numbered::from_iter([(0, problem.plant.initial[0])]), GraphBuilder::default());
    while let Some(&(round, state)) = states.get_index(builder.closed().state_count()) {
        budget.check()?;
        for edge in problem.plant.edges(state) {
            let (next, allowed) = match rounds[round].next.get(&edge.label) {
                Some(next) => (*next, &rounds[*next].entries[..]),
                None => (round, rounds[round].region.as_deref().unwrap_or_default()),
            };
            if has(allowed, edge.target) {
                builder.push(edge.label, states.insert_full((next, edge.target)).0 as u32);
            }
        }
        builder.close_state(true)?;
    }
    Ok(Some(builder.finish(vec![0])))
}

impl Synthesis<'_> {
    fn round_of(&mut self, mut entries: Vec<u32>) -> usize {
        entries.sort_unstable();
        entries.dedup();
        let (round, is_new) = self.keys.insert_full(entries.clone());
        if is_new {
            self.rounds.push(Round { entries, ..Round::default() });
            self.pending.insert(round);
        }
        round
    }

    /// Takes states out of a round until no uncontrollable event leaves what the other rounds allow so far.
    fn shrink(&mut self, round: usize) -> Result<(), Stop> {
        let (Problem { plant, is_observable, is_controllable, keeps_doubt }, before) =
            (self.problem, self.rounds[round].entries.len());
        loop {
            self.budget.check()?;
            let mut region = self.unseen_reach(round);
            if !keeps_doubt(&region) {
                region.clear();
            }
            let steps = || region.iter().flat_map(|state| plant.edges(*state).iter().map(move |edge| (*state, *edge)));
            let mut targets = BTreeMap::<u32, Vec<u32>>::new();
            steps()
                .filter(|(_, edge)| is_observable[edge.label as usize])
                .for_each(|(_, edge)| targets.entry(edge.label).or_default().push(edge.target));
            let next: BTreeMap<u32, usize> =
                targets.into_iter().map(|(event, states)| (event, self.round_of(states))).collect();
            next.values().for_each(|later| _ = self.rounds[*later].earlier.insert(round));

            let (mut doomed, mut sources) = (Vec::new(), FxHashMap::<u32, Vec<u32>>::default());
            for (state, Edge { label, target }) in steps().filter(|(_, edge)| !is_controllable[edge.label as usize]) {
                match next.get(&label) {
                    Some(later) => doomed.extend((!has(&self.rounds[*later].entries, target)).then_some(state)),
                    None => sources.entry(target).or_default().push(state),
                }
            }
            let mut lost = FxHashSet::default();
            while let Some(state) = doomed.pop() {
                doomed.extend(lost.insert(state).then(|| sources.remove(&state)).flatten().unwrap_or_default());
            }
            region.retain(|state| !lost.contains(state));
            let own = &mut self.rounds[round];
            own.entries.retain(|state| has(&region, *state));
            (own.region, own.next) = (Some(region), next);
            if lost.is_empty() {
                break;
            }
        }
        if self.rounds[round].entries.len() < before {
            self.pending.extend(&self.rounds[round].earlier);
        }
        Ok(())
    }

    /// Where the entries lead within the region, unseen by the attacker. In order.
    fn unseen_reach(&self, round: usize) -> Vec<u32> {
        let Round { entries, region, .. } = &self.rounds[round];
        let is_allowed = |edge: &&Edge| {
            !self.problem.is_observable[edge.label as usize]
                && region.as_ref().is_none_or(|region| has(region, edge.target))
        };
        let (mut found, mut next) = (entries.iter().copied().collect::<Numbered<u32>>(), 0);
        while let Some(&state) = found.get_index(next) {
            found.extend(self.problem.plant.edges(state).iter().filter(is_allowed).map(|edge| edge.target));
            next += 1;
        }
        found.sort_unstable();
        found.into_iter().collect()
    }
}
