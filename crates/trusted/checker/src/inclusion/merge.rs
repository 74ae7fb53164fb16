//! Builds the automaton of a certificate's classes, and checks that each class has just the words of each member.
//!
//! It has no fewer, since it gets the steps of all its members. That it has no more is left to [`Abilities::check`].

use std::ops::Range;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_model::{Edge, GraphBuilder, SILENT};

use super::class::{Abilities, Ability};
use super::{Automata, Classes};
use crate::{Rejection, require};

/// A job takes whole classes until it has so many states and edges.
const JOB_SIZE: usize = 1 << 14;

/// An edge to a state that has a name and no number yet.
pub struct Named {
    pub label: u32,
    pub target: u64,
}

/// A class, and a position in it.
type Place = (u32, u32);

const NOWHERE: Place = (u32::MAX, u32::MAX);

/// The place of each name. Most names are small, and those need no hashing.
struct Places {
    small: Vec<Place>,
    large: FxHashMap<u64, Place>,
}

impl Places {
    fn of(classes: &Classes) -> Result<Self, Rejection> {
        let names = || classes.iter().flatten();
        let limit = names().max().map_or(0, |last| last.saturating_add(1)).min(4 * names().count() as u64);
        let mut places = Self { small: vec![NOWHERE; limit as usize], large: FxHashMap::default() };
        for (class, members) in (0..).zip(classes) {
            for (position, &name) in (0..).zip(members) {
                let place = match name < limit {
                    true => &mut places.small[name as usize],
                    false => places.large.entry(name).or_insert(NOWHERE),
                };
                require(std::mem::replace(place, (class, position)) == NOWHERE, "a state is in two classes")?;
            }
        }
        Ok(places)
    }

    /// All are fetched before any is looked at, so that the cache misses overlap.
    fn of_all(&self, names: impl Iterator<Item = u64>) -> Result<Vec<Place>, Rejection> {
        let place = |name: u64| match name < self.small.len() as u64 {
            true => self.small[name as usize],
            false => self.large.get(&name).copied().unwrap_or(NOWHERE),
        };
        let places: Vec<Place> = names.map(place).collect();
        require(!places.contains(&NOWHERE), "the model reaches a state that is in no class").map(|()| places)
    }
}

/// A state of a class.
struct Member {
    edges: Range<usize>,
    is_final: bool,
}

/// Some classes, with what their members can do.
#[derive(Default)]
struct Job {
    classes: Range<usize>,
    members: Vec<Member>,
    edges: Vec<Named>,
    merged: GraphBuilder,
    rejection: Option<Rejection>,
}

/// `describe` adds the edges of a named state, and says whether it is final.
pub fn merge(
    classes: &Classes,
    starts: &[Vec<u64>],
    budget: &Budget,
    mut describe: impl FnMut(u64, &mut Vec<Named>) -> Result<bool, Rejection>,
) -> Result<Automata, Rejection> {
    let places = Places::of(classes)?;
    let mut prepare = |job: &mut Job, next: &mut usize| {
        job.classes = *next..*next;
        job.members.clear();
        job.edges.clear();
        while *next < classes.len() && job.members.len() + job.edges.len() < JOB_SIZE {
            *next += 1;
            job.classes.end = *next;
            for name in &classes[*next - 1] {
                budget.check()?;
                let (start, is_final) = (job.edges.len(), describe(*name, &mut job.edges)?);
                job.members.push(Member { edges: start..job.edges.len(), is_final });
            }
        }
        Ok(())
    };
    let mut whole = GraphBuilder::default();
    budget.pipeline(
        &mut 0,
        |next, job: &mut Job| {
            job.rejection = prepare(job, next).err();
            !job.classes.is_empty()
        },
        || |job: &mut Job| job.rejection = job.rejection.take().or_else(|| job.merge(classes, &places, budget).err()),
        |_, job| job.rejection.take().map_or_else(|| Ok(whole.append(&mut job.merged)?), Err),
    )?;
    let classes_of = |names: &Vec<u64>| {
        places.of_all(names.iter().copied()).map(|places| places.into_iter().map(|(class, _)| class).collect())
    };
    Ok(Automata { graph: whole.finish(Vec::new()), starts: starts.iter().map(classes_of).collect::<Result<_, _>>()? })
}

impl Job {
    fn merge(&mut self, classes: &Classes, places: &Places, budget: &Budget) -> Result<(), Rejection> {
        let targets = places.of_all(self.edges.iter().map(|edge| edge.target))?;
        let (mut rest, mut abilities) = (&self.members[..], Abilities::default());
        for (row, class) in (0..).zip(self.classes.clone()) {
            let members = rest.split_off(..classes[class].len()).expect("each member was described");
            abilities.clear();
            for member in members {
                for (&Named { label, .. }, &(target, inside)) in
                    self.edges[member.edges.clone()].iter().zip(&targets[member.edges.clone()])
                {
                    if label == SILENT && target as usize == class {
                        abilities.steps.push(Ability::SilentStep(inside as usize));
                    } else {
                        abilities.steps.push(Ability::Shows(Some(Edge { label, target })));
                        self.merged.push(label, target);
                    }
                }
                abilities.steps.extend(member.is_final.then_some(Ability::Shows(None)));
                abilities.ends.push(abilities.steps.len());
            }
            let is_final = members.iter().any(|member| member.is_final);
            self.merged.close_state(is_final)?;
            if members.len() > 1 {
                abilities.check(self.merged.closed().edges(row), is_final, budget)?;
            }
        }
        Ok(())
    }
}
