//! The polyadic mu-calculus (Andersen; Milushev, chapter 5), as the rules of a game on several copies of systems.
//!
//! A position is a [`Node`] of the formula and a state for each copy. The defender, [`DEFENDER`], claims that the formula
//! holds, and chooses at `||` and `<..>`. The attacker chooses the initial states, and at `&&` and `[..]`. Whoever
//! cannot move loses. Of the fixpoints that an endless play keeps meeting, the outermost decides: `nu` for the
//! defender, `mu` for the attacker.

mod builder;
mod referee;
mod show;
mod test;
mod unwinding;

pub use builder::{Builder, Term};
use fixedbitset::FixedBitSet;
pub use referee::{Move, Outlook, Position, Referee, Turn};
pub use test::Test;
pub use unwinding::{Respects, Unwinding};

use crate::game::{Player, Priority};
use crate::{EventSet, Expr, Label, Numbered, System};

pub const DEFENDER: Player = Player::Even;
pub const ATTACKER: Player = Player::Odd;

pub type NodeId = u32;
/// The number of a set of events among those of one [`Actor`].
pub type Selector = u32;

/// A closed formula without negations, in which nested choices of one player are one node.
#[derive(Clone, Debug)]
pub struct Formula {
    pub actors: Vec<Actor>,
    pub nodes: Vec<Node>,
    pub root: NodeId,
    /// If the formula asks for an unwinding relation, the node whose positions are its pairs.
    pub unwinding: Option<NodeId>,
}

/// One copy of a system.
#[derive(Clone, Debug)]
pub struct Actor {
    pub name: String,
    pub system: System,
    /// The sets that the formula moves it by, as they were written. One without an entry in `sets` is a single event.
    selectors: Numbered<(Label, Option<usize>)>,
    sets: Vec<(EventSet, Selector)>,
    /// All that the formula reads of its state, as expressions over its system alone.
    pub readings: Vec<Expr>,
}

impl Actor {
    /// The selectors that an event belongs to, rising.
    pub fn selectors_of(&self, label: &Label) -> Vec<Selector> {
        let single =
            self.selectors.get_index_of(&(crate::canonical(label).into(), None)).map(|selector| selector as Selector);
        let sets = self.sets.iter().filter(|(set, _)| set.contains(label)).map(|&(_, selector)| selector);
        let mut selectors: Vec<_> = sets.chain(single).collect();
        selectors.sort_unstable();
        selectors
    }
}

/// Moves one copy by any event of a set, and goes on at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Modality {
    pub actor: usize,
    pub selector: Selector,
    pub then: NodeId,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub owner: Player,
    pub priority: Priority,
    /// The variable, if the node is a fixpoint.
    pub variable: Option<String>,
    /// The owner wins at once if one of these holds. They are tried in order.
    pub tests: Vec<Test>,
    /// Moves that change no state.
    pub jumps: Vec<NodeId>,
    /// Sorted.
    pub modalities: Vec<Modality>,
    /// The copies that are moved or read from here on. The states of the others do not matter.
    pub needs: FixedBitSet,
}

impl Node {
    /// Each copy that can be moved here, with its modalities.
    pub fn movers(&self) -> impl Iterator<Item = (usize, &[Modality])> {
        let mut rest = &self.modalities[..];
        std::iter::from_fn(move || {
            let actor = rest.first()?.actor;
            Some((actor, rest.split_off(..rest.partition_point(|modality| modality.actor == actor))?))
        })
    }
}

/// Where one copy's modalities lead on an event that belongs to these selectors.
#[inline]
pub fn continuations<'a>(modalities: &'a [Modality], selectors: &'a [Selector]) -> impl Iterator<Item = NodeId> + 'a {
    selectors.iter().flat_map(move |&selector| {
        let from = &modalities[modalities.partition_point(|modality| modality.selector < selector)..];
        from.iter().take_while(move |modality| modality.selector == selector).map(|modality| modality.then)
    })
}

impl Formula {
    #[inline]
    pub fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node as usize]
    }

    /// The distinct systems, and for each copy which of them it is.
    pub fn systems(&self) -> (Vec<&System>, Vec<usize>) {
        let mut systems: Vec<&System> = Vec::new();
        let mut places = Vec::new();
        for actor in &self.actors {
            let place = systems.iter().position(|system| system.is(&actor.system)).unwrap_or(systems.len());
            systems.extend((place == systems.len()).then_some(&actor.system));
            places.push(place);
        }
        (systems, places)
    }
}

/// The way of that number, if there are so many, to take one state from each list.
pub fn nth_tuple(lists: &[Vec<u32>], mut number: usize) -> Option<Vec<u32>> {
    let take = |list: &Vec<u32>| {
        let state = list[number.checked_rem(list.len())?];
        number /= list.len();
        Some(state)
    };
    lists.iter().map(take).collect::<Option<_>>().filter(|_| number == 0)
}
