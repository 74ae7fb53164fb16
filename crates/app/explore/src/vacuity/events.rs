//! The events of an automaton or a composition that never happen.

use twinproof_budget::Budget;
use twinproof_explicit::{Space, Steps, shortest_path};
use twinproof_model::{Numbered, SILENT, System, event_name};

/// How many transitions are looked at: of a product, which has to be built, and of a graph that is there.
const MOST_BUILT: usize = 1 << 16;
const MOST_READ: usize = 1 << 20;

/// Their names, whatever their values. `None` if the system is too large to tell.
pub fn unused(system: &System, budget: &Budget) -> Option<Vec<String>> {
    let mut left = if system.part_count() == 1 { MOST_READ } else { MOST_BUILT };
    if system.automata().iter().map(|automaton| automaton.graph.edge_count()).sum::<usize>() > left {
        return None;
    }
    let mut space = Space::new(system, &budget.with_fuel(left as u64)).ok()?;
    let (mut names, initial) = (Numbered::default(), space.initial().to_vec());
    let name_of: Vec<usize> =
        space.events().labels().map(|it| names.insert_full(event_name(it).to_owned()).0).collect();
    names.extend(system.unlisted_samples(Vec::new())?.iter().map(|label| event_name(label).to_owned()));
    let (mut is_used, mut unused) = (vec![false; names.len()], names.len() - 1);
    is_used[name_of[SILENT as usize]] = true;
    let stop = shortest_path(&mut space, &initial, budget, |space, state| {
        let Ok(edges) = space.edges(state) else { return true };
        edges
            .iter()
            .for_each(|it| unused -= usize::from(!std::mem::replace(&mut is_used[name_of[it.label as usize]], true)));
        left = left.saturating_sub(edges.len());
        unused == 0 || left == 0
    });
    // A system without initial states has a note of its own.
    let is_exhausted = stop.ok()?.is_none() && !initial.is_empty();
    is_exhausted.then(|| names.into_iter().zip(is_used).filter(|(_, is_used)| !is_used).map(|(name, _)| name).collect())
}
