//! What the values of some variables and choices can influence, by data or by control (Denning and Denning, 1977).
//!
//! The order of statements is not looked at, so the answer errs towards "can". Instructions are in the order of the text,
//! which makes all that a test controls one stretch.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::program::{Instruction, Location};
use crate::{Expr, Program, VarId};

pub struct Influence {
    variables: FixedBitSet,
    /// Whether and how often a run gets to these can depend on the sources.
    pub places: FixedBitSet,
}

impl Influence {
    pub fn reaches(&self, variable: VarId) -> bool {
        self.variables[variable]
    }

    pub fn reaches_any_of(&self, expr: &Expr) -> bool {
        expr.variables().into_iter().any(|variable| self.variables[variable])
    }
}

impl Program {
    /// The sources are the first values of some variables, and what is chosen at some places.
    pub fn influence(&self, variables: &[VarId], choices: impl IntoIterator<Item = Location>) -> Influence {
        let count = self.instructions.len();
        let (mut readers, mut loop_ends) = (vec![Vec::new(); self.variables.len()], vec![0; count]);
        for (at, instruction) in self.instructions.iter().enumerate() {
            instruction.expressions().flat_map(Expr::variables).for_each(|variable| readers[variable].push(at));
            instruction.successors().into_iter().filter(|head| *head <= at).for_each(|head| loop_ends[head] = at + 1);
        }
        let mut found = Influence {
            variables: FixedBitSet::with_capacity(readers.len()),
            places: FixedBitSet::with_capacity(count),
        };
        found.variables.extend(variables.iter().copied());
        let mut pending: Vec<Location> = variables.iter().flat_map(|it| readers[*it].clone()).chain(choices).collect();
        while let Some(at) = pending.pop() {
            match &self.instructions[at] {
                Instruction::Branch { .. } | Instruction::Choose(_) if !found.places[at] => {
                    pending.extend(self.controlled(at, &loop_ends).filter(|place| !found.places.put(*place)));
                }
                other if let Some(target) = other.target().filter(|it| !found.variables.put(it.variable)) => {
                    pending.extend(&readers[target.variable]);
                }
                _ => {}
            }
        }
        found
    }

    /// The stretch from a test to where its ways meet again, with all of a loop that one of them leaves.
    fn controlled(&self, test: Location, loop_ends: &[Location]) -> Range<Location> {
        let (mut stretch, mut at) = (test + 1..test + 1, test);
        while at < stretch.end {
            for next in self.instructions[at].successors() {
                stretch.end = stretch.end.max(if next > at { next } else { loop_ends[next] });
            }
            at += 1;
        }
        // Where the ways meet only after a loop around the test, that test decides how often the loop runs.
        let leaves = |head: &Location| loop_ends[*head] > test && self.leaves_loop(test..stretch.end, loop_ends[*head]);
        (0..=test).find(leaves).unwrap_or(stretch.start)..stretch.end
    }

    fn leaves_loop(&self, mut places: Range<Location>, end: Location) -> bool {
        places.any(|at| at < end && self.instructions[at].successors().iter().any(|next| *next >= end))
    }
}
