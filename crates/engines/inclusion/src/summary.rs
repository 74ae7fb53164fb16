//! Chooses the members of a plant that an opacity check replaces by their observers, and undoes that for a leak.

use twinproof_budget::{Budget, Stop};
use twinproof_explicit::{Space, determinize};
use twinproof_model::{Events, Halt, Opacity, System, SystemKind};

/// An observer is used only if it has at most so many times the states of its member.
const MOST_GROWTH: usize = 4;

/// The parts that have steps to hide, may be replaced, and have a small observer.
pub fn worthwhile(opacity: &Opacity, budget: &Budget) -> Result<Vec<usize>, Halt> {
    let mut parts = Vec::new();
    for (part, member, hidden) in opacity.summarizable().into_iter().filter(|_| opacity.system.part_count() > 1) {
        let graph =
            Space::new(&System::new(member.name(), SystemKind::Hide(member.clone(), hidden)), budget)?.explore()?;
        if graph.has_silent_edges() {
            match determinize(&mut &*graph, &graph.initial, MOST_GROWTH * graph.state_count(), budget) {
                Err(Halt::Stopped(Stop::Capacity)) => {}
                small => parts.push(small.map(|_| part)?),
            }
        }
    }
    Ok(parts)
}

/// A word of an opacity question in the letters of the same question on a system with more events.
pub fn translate(word: &[u32], from: &Events, to: &Events) -> Vec<u32> {
    let (old, new) = (from.count() as u32, to.count() as u32);
    let letter = |letter: &u32| match letter / old {
        stretch @ (0 | 1) => {
            stretch * new + to.find(from.label(letter % old)).expect("the system has its summary's events")
        }
        _ => letter - 2 * old + 2 * new,
    };
    word.iter().map(letter).collect()
}
