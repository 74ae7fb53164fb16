//! Names the pairs of an unwinding relation by traces, since a deterministic automaton's states have no names.

use twinproof_budget::Budget;
use twinproof_checker::mu::Relation;
use twinproof_explicit::shortest_path;
use twinproof_model::{Halt, Label, Numbered};

use crate::arena::Arena;

const MOST_SPELT: usize = 40;

/// `pairs` are places in `named`, which holds states of each copy.
pub fn spell(
    arena: &mut Arena,
    pairs: Vec<[u32; 2]>,
    named: &[Numbered<u32>],
    budget: &Budget,
) -> Result<Relation, Halt> {
    let mut trace = |actor: usize, place: u32| -> Result<Vec<Label>, Halt> {
        let (side, state) = (&arena.sides[actor], named[actor][place as usize]);
        let space = &mut arena.spaces[side.space];
        let initial = space.initial().to_vec();
        let path = shortest_path(space, &initial, budget, |_, reached| side.image(reached) == state)?;
        let edges = path.expect("a play has reached it").edges;
        Ok(edges.iter().map(|edge| space.events().label(edge.label).clone()).collect())
    };
    let traces = pairs.iter().take(MOST_SPELT).map(|&[real, cover]| Ok([trace(0, real)?, trace(1, cover)?]));
    Ok(Relation { traces: traces.collect::<Result<_, Halt>>()?, pairs })
}
