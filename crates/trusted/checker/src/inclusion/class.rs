//! Checks that each member of a class can do all that the class can, after silent steps inside the class. That is van
//! Glabbeek and Weijland's branching bisimulation.

use twinproof_budget::Budget;
use twinproof_model::Edge;

use crate::{Rejection, require};

#[derive(Clone, Copy)]
pub enum Ability {
    /// An edge of the class, or being final.
    Shows(Option<Edge>),
    /// To the member at this position.
    SilentStep(usize),
}

/// What the members of one class can do, end to end.
#[derive(Default)]
pub struct Abilities {
    pub steps: Vec<Ability>,
    pub ends: Vec<usize>,
}

impl Abilities {
    pub fn clear(&mut self) {
        self.steps.clear();
        self.ends.clear();
    }

    fn of(&self, member: usize) -> &[Ability] {
        &self.steps[member.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[member]]
    }

    fn silent_targets(&self, member: usize) -> impl Iterator<Item = usize> {
        self.of(member).iter().filter_map(|step| if let Ability::SilentStep(to) = step { Some(*to) } else { None })
    }

    /// Each member must show all the sorted `edges` of the class, and being final if the class is.
    pub fn check(&self, edges: &[Edge], is_final: bool, budget: &Budget) -> Result<(), Rejection> {
        let members = 0..self.ends.len();
        let turned = members.clone().flat_map(|from| self.silent_targets(from).map(move |to| (to, from)));
        let mut turned: Vec<_> = turned.collect();
        turned.sort_unstable();
        let (mut is_able, mut pending) = (vec![false; members.len()], Vec::new());
        // For each member, and for each edge and being final, the last search that has met it.
        let (mut visitor, mut witness) = (vec![usize::MAX; members.len()], vec![usize::MAX; edges.len() + 1]);
        for first in members {
            if is_able[first] {
                continue;
            }
            let mut shown = 0;
            pending.push(first);
            while let Some(member) = pending.pop() {
                budget.check()?;
                if std::mem::replace(&mut visitor[member], first) == first {
                    continue;
                }
                for step in self.of(member) {
                    match *step {
                        Ability::SilentStep(to) => pending.push(to),
                        Ability::Shows(edge) => {
                            let number = edge.map_or(edges.len(), |edge| edges.partition_point(|it| *it < edge));
                            shown += usize::from(std::mem::replace(&mut witness[number], first) != first);
                        }
                    }
                }
            }
            require(shown == edges.len() + usize::from(is_final), "a class holds states that behave differently")?;
            // Whatever can silently reach this member can do the same.
            pending.push(first);
            while let Some(member) = pending.pop() {
                if !std::mem::replace(&mut is_able[member], true) {
                    let from_here = &turned[turned.partition_point(|(to, _)| *to < member)..];
                    pending.extend(from_here.iter().take_while(|(to, _)| *to == member).map(|(_, from)| from));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use fastrand::Rng;

    use super::*;

    /// What a member shows after at most so many silent steps.
    fn shown(class: &Abilities, member: usize, steps: usize) -> BTreeSet<Option<Edge>> {
        let each = |step: &Ability| match *step {
            Ability::Shows(edge) => [edge].into(),
            Ability::SilentStep(to) if steps > 0 => shown(class, to, steps - 1),
            Ability::SilentStep(_) => BTreeSet::new(),
        };
        class.of(member).iter().flat_map(each).collect()
    }

    #[test]
    fn a_class_is_accepted_exactly_if_all_its_members_show_the_same() {
        let mut answers = BTreeSet::new();
        for seed in 0..2000 {
            let (mut rng, mut class) = (Rng::with_seed(seed), Abilities::default());
            let size = rng.usize(2..6);
            for _ in 0..size {
                class.steps.extend((0..rng.usize(..4)).map(|_| match rng.u8(..6) {
                    0 => Ability::Shows(None),
                    1 | 2 => Ability::Shows(Some(Edge { label: rng.u32(1..3), target: rng.u32(..2) })),
                    _ => Ability::SilentStep(rng.usize(..size)),
                }));
                class.ends.push(class.steps.len());
            }
            let each: Vec<_> = (0..size).map(|member| shown(&class, member, size)).collect();
            let all: BTreeSet<_> = each.iter().flatten().copied().collect();
            let edges: Vec<Edge> = all.iter().flatten().copied().collect();
            let is_accepted = class.check(&edges, all.contains(&None), &Budget::unlimited()).is_ok();
            assert_eq!(is_accepted, each.iter().all(|own| *own == all), "seed {seed}");
            answers.insert(is_accepted);
        }
        assert_eq!(answers.len(), 2);
    }
}
