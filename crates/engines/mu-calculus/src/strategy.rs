//! Writes the winner's strategy in the terms that the checker reads.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;
use twinproof_budget::{Budget, Stop};
use twinproof_checker::mu::Strategy;
use twinproof_games::Exploration;
use twinproof_model::game::Vertex;
use twinproof_model::mu::DEFENDER;
use twinproof_model::{Halt, Numbered, State};

use crate::arena::Arena;
use crate::relation;

pub fn write(arena: &mut Arena, part: &Exploration, budget: &Budget) -> Result<Strategy, Halt> {
    let outcome = |vertex| part.outcome(vertex).expect("plays that follow the strategy stay among decided vertices");
    // For each copy, the states that positions name.
    let mut named = vec![Numbered::default(); arena.sides.len()];
    let mut written = |vertex: Vertex| -> Vec<u32> {
        match arena.position(vertex) {
            Some((node, states)) => std::iter::once(node)
                .chain(states.map(|(actor, state)| named[actor].insert_full(state).0 as u32))
                .collect(),
            None => Vec::new(),
        }
    };
    let defends = outcome(0).winner() == DEFENDER;
    let related = arena.formula.unwinding.filter(|_| defends);
    let (mut choices, mut pairs, mut pending) = (Vec::new(), Vec::new(), VecDeque::from([0]));
    let mut seen = FixedBitSet::with_capacity(arena.position_count());
    while let Some(vertex) = pending.pop_front() {
        budget.check()?;
        if arena.position(vertex).is_some_and(|(node, _)| Some(node) == related) {
            pairs.extend(written(vertex)[1..].first_chunk().copied());
        }
        let choice = outcome(vertex).choice();
        // To the checker, all batches of initial tuples are one position.
        choices
            .extend(choice.filter(|&next| arena.position(next).is_some()).map(|next| [vertex, next].map(&mut written)));
        let successors = if choice.is_some() { choice.as_slice() } else { part.successors(vertex) };
        pending.extend(successors.iter().filter(|&&next| !seen.put(next as usize)));
    }
    let relation = related.map(|_| relation::spell(arena, pairs, &named, budget)).transpose()?;
    let classes = named.into_iter().enumerate().map(|(actor, named)| classes(arena, actor, named, budget));
    Ok(Strategy { defends, classes: classes.collect::<Result<_, _>>()?, choices, play: None, relation })
}

/// The classes of a copy, the `named` ones first.
fn classes(arena: &Arena, actor: usize, mut named: Numbered<u32>, budget: &Budget) -> Result<Vec<Vec<State>>, Stop> {
    let side = &arena.sides[actor];
    let space = &arena.spaces[side.space];
    let Some((merged, graph)) = side.merged.as_ref().zip(space.explored()) else {
        return Ok(named.into_iter().map(|state| vec![space.state(state)]).collect());
    };
    let mut classes = vec![Vec::new(); named.len()];
    let always = classes.len();
    for state in graph.reachable(&graph.initial).ones() {
        budget.check()?;
        let (place, _) = named.insert_full(merged.classes[state]);
        classes.resize(named.len(), Vec::new());
        classes[place].push(space.state(state as u32));
    }
    let others = classes.split_off(always);
    classes.extend(others.into_iter().filter(|class| class.len() > 1));
    Ok(classes)
}
