//! Builds the automaton of a certificate's classes, and checks that each class has just the words of each member.
//!
//! It has no fewer, since it gets the steps of all its members. It has no more if each member can do all that the class
//! can, after silent steps inside the class. That is van Glabbeek and Weijland's branching bisimulation.

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_budget::Budget;
use twinproof_model::{Edge, GraphBuilder, SILENT};

use super::{Automata, Classes};
use crate::{Rejection, invalid, require};

/// An edge to a state that has a name and no number yet.
pub struct Named {
    pub label: u32,
    pub target: u64,
}

/// For each name, its class and its position there. Most names are small, and those need no hashing.
struct Places {
    small: Vec<Option<(u32, u32)>>,
    large: FxHashMap<u64, (u32, u32)>,
}

impl Places {
    fn of(classes: &Classes) -> Result<Self, Rejection> {
        let names = || classes.iter().flatten();
        let limit = names().max().map_or(0, |last| last.saturating_add(1)).min(4 * names().count() as u64);
        let mut places = Self { small: vec![None; limit as usize], large: FxHashMap::default() };
        for (class, members) in (0..).zip(classes) {
            for (position, &name) in (0..).zip(members) {
                let before = match name < limit {
                    true => places.small[name as usize].replace((class, position)),
                    false => places.large.insert(name, (class, position)),
                };
                require(before.is_none(), "a state is in two classes")?;
            }
        }
        Ok(places)
    }

    #[inline]
    fn get(&self, name: u64) -> Option<(u32, u32)> {
        if name < self.small.len() as u64 { self.small[name as usize] } else { self.large.get(&name).copied() }
    }
}

/// `describe` adds the edges of a named state, and says whether it is final.
pub fn merge(
    classes: &Classes,
    starts: &[Vec<u64>],
    budget: &Budget,
    mut describe: impl FnMut(u64, &mut Vec<Named>) -> Result<bool, Rejection>,
) -> Result<Automata, Rejection> {
    let places = Places::of(classes)?;
    let place = |name: &u64| places.get(*name).ok_or_else(|| invalid("the model reaches a state that is in no class"));
    let (mut builder, mut edges) = (GraphBuilder::default(), Vec::new());
    for (class, members) in (0..).zip(classes) {
        let mut abilities = vec![Abilities::default(); members.len()];
        for (position, name) in members.iter().enumerate() {
            budget.check()?;
            abilities[position].is_final = describe(*name, &mut edges)?;
            for Named { label, target } in edges.drain(..) {
                match place(&target)? {
                    (target, inside) if label == SILENT && target == class => {
                        abilities[position].silent_targets.push(inside as usize);
                        abilities[inside as usize].silent_sources.push(position);
                    }
                    (target, _) => {
                        abilities[position].edges.push(Edge { label, target });
                        builder.push(label, target);
                    }
                }
            }
        }
        let is_final = abilities.iter().any(|member| member.is_final);
        builder.close_state(is_final)?;
        if members.len() > 1 {
            check_class(&abilities, builder.closed().edges(class).len() + usize::from(is_final), budget)?;
        }
    }
    let classes_of = |names: &Vec<u64>| names.iter().map(|name| Ok(place(name)?.0)).collect::<Result<_, Rejection>>();
    Ok(Automata { graph: builder.finish(Vec::new()), starts: starts.iter().map(classes_of).collect::<Result<_, _>>()? })
}

/// What one member of a class can do. Silent steps inside the class go by position in it.
#[derive(Clone, Default)]
struct Abilities {
    is_final: bool,
    edges: Vec<Edge>,
    silent_targets: Vec<usize>,
    silent_sources: Vec<usize>,
}

/// `wanted` counts the distinct edges of the class, and being final.
fn check_class(members: &[Abilities], wanted: usize, budget: &Budget) -> Result<(), Rejection> {
    let (mut is_able, mut visitor) = (vec![false; members.len()], vec![usize::MAX; members.len()]);
    for first in 0..members.len() {
        if is_able[first] {
            continue;
        }
        let (mut shown, mut pending) = (FxHashSet::<Option<Edge>>::default(), vec![first]);
        while let Some(member) = pending.pop() {
            budget.check()?;
            if std::mem::replace(&mut visitor[member], first) != first {
                shown.extend(
                    members[member].edges.iter().copied().map(Some).chain(members[member].is_final.then_some(None)),
                );
                pending.extend(&members[member].silent_targets);
            }
        }
        require(shown.len() == wanted, "a class holds states that behave differently")?;
        // Whatever can silently reach this member can do the same.
        pending.push(first);
        while let Some(member) = pending.pop() {
            if !std::mem::replace(&mut is_able[member], true) {
                pending.extend(&members[member].silent_sources);
            }
        }
    }
    Ok(())
}
