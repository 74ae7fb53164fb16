//! The minimal deterministic automaton of a nondeterministic one: Rabin and Scott's subsets, then Hopcroft's refinement.
//!
//! The checker trusts the result, so this shares no code with the engines. Stored evidence names states by number: they
//! are numbered breadth first, with the letters in rising order.

use std::ops::Range;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Edge, Graph, GraphBuilder, SILENT};

/// Stops with [`Stop::Capacity`] if there are more than `most_states` before equivalent ones are merged.
pub fn minimal(nfa: &Graph, start: u32, most_states: usize, budget: &Budget) -> Result<Graph, Stop> {
    let dfa = determinize(nfa, start, most_states, budget)?;
    let partition = equivalence(&dfa, budget)?;
    let mut numbers = vec![None; partition.blocks.len()];
    let mut firsts = Vec::new();
    let mut number = |state: u32| {
        *numbers[partition.block_of[state as usize]].get_or_insert_with(|| {
            firsts.push(state);
            firsts.len() as u32 - 1
        })
    };
    let classes: Vec<u32> = dfa.states().map(&mut number).collect();
    let mut quotient = GraphBuilder::default();
    for state in firsts {
        dfa.edges(state).iter().for_each(|edge| quotient.push(edge.label, classes[edge.target as usize]));
        quotient.close_state(dfa.is_final(state))?;
    }
    Ok(quotient.finish(vec![0]))
}

/// The words of a bitmap that are not zero, each with its position. This suits dense and sparse sets alike.
type Set = Rc<[(u32, u32)]>;

fn packed(sorted: &[u32]) -> Set {
    let word = |states: &[u32]| (states[0] / 32, states.iter().fold(0, |word, state| word | 1 << (state % 32)));
    sorted.chunk_by(|a, b| a / 32 == b / 32).map(word).collect()
}

fn members(set: &Set) -> impl Iterator<Item = u32> {
    set.iter().flat_map(|&(position, word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & (rest - 1)).filter(|rest| *rest != 0));
        rests.map(move |rest| 32 * position + rest.trailing_zeros())
    })
}

/// The sets that are closed under silent steps, but for the empty one.
fn determinize(nfa: &Graph, start: u32, most_states: usize, budget: &Budget) -> Result<Graph, Stop> {
    let mut closures = FxHashMap::<Set, u32>::default();
    let mut is_member = FixedBitSet::with_capacity(nfa.state_count());
    let mut close = |states: &mut Vec<u32>, sets: &mut Vec<Set>| {
        let kernel = packed(states);
        if let Some(known) = closures.get(&kernel) {
            return Ok(*known);
        }
        budget.check()?;
        budget.check_growth::<(Set, u32)>(closures.len() + 1, closures.capacity())?;
        is_member.extend(states.iter().map(|state| *state as usize));
        let mut next = 0;
        while let Some(&state) = states.get(next) {
            let targets = nfa.edges_on(state, SILENT).iter().map(|edge| edge.target);
            states.extend(targets.filter(|target| !is_member.put(*target as usize)));
            next += 1;
        }
        states.iter().for_each(|state| is_member.remove(*state as usize));
        states.sort();
        let closed = packed(states);
        let is_larger = closed != kernel;
        let number = *closures.entry(closed).or_insert_with_key(|closed| {
            sets.push(closed.clone());
            sets.len() as u32 - 1
        });
        closures.extend(is_larger.then_some((kernel, number)));
        if sets.len() > most_states { Err(Stop::Capacity) } else { Ok(number) }
    };
    let mut sets = Vec::new();
    let mut targets = vec![start];
    close(&mut targets, &mut sets)?;
    let mut dfa = GraphBuilder::default();
    let mut edges = Vec::<Edge>::new();
    while let Some(set) = sets.get(dfa.closed().state_count()).cloned() {
        budget.check()?;
        edges.clear();
        members(&set).for_each(|state| edges.extend(nfa.edges(state).iter().filter(|edge| edge.label != SILENT)));
        edges.sort();
        edges.dedup();
        for alike in edges.chunk_by(|a, b| a.label == b.label) {
            targets.clear();
            targets.extend(alike.iter().map(|edge| edge.target));
            dfa.push(alike[0].label, close(&mut targets, &mut sets)?);
        }
        dfa.close_state(members(&set).any(|state| nfa.is_final(state)))?;
    }
    Ok(dfa.finish(vec![0]))
}

/// The states in a row, in which each block is a range.
struct Partition {
    row: Vec<u32>,
    position: Vec<u32>,
    block_of: Vec<usize>,
    /// Each with how many states at its front are marked.
    blocks: Vec<(Range<u32>, u32)>,
}

impl Partition {
    /// Parts these states, which must be distinct, from the others in their blocks. The smaller part is the new block.
    fn split(&mut self, states: impl Iterator<Item = u32> + Clone) {
        for state in states.clone() {
            let (range, marked) = &mut self.blocks[self.block_of[state as usize]];
            let front = range.start + *marked;
            let other = self.row[front as usize];
            self.row.swap(front as usize, self.position[state as usize] as usize);
            self.position.swap(state as usize, other as usize);
            *marked += 1;
        }
        for state in states {
            let (range, marked) = &mut self.blocks[self.block_of[state as usize]];
            let middle = range.start + std::mem::take(marked);
            let mut parts = [range.start..middle, middle..range.end];
            parts.sort_by_key(ExactSizeIterator::len);
            let [smaller, larger] = parts;
            if !smaller.is_empty() {
                *range = larger;
                smaller.clone().for_each(|at| self.block_of[self.row[at as usize] as usize] = self.blocks.len());
                self.blocks.push((smaller, 0));
            }
        }
    }
}

/// The classes of states with the same words and the same final words. Each block splits the others once.
fn equivalence(dfa: &Graph, budget: &Budget) -> Result<Partition, Stop> {
    let turned = dfa.transitions().map(|(source, edge)| (edge.target, Edge { target: source, ..edge }));
    let turned = Graph::from_transitions(turned, Vec::new(), dfa.finals.clone());
    let row: Vec<u32> = dfa.states().collect();
    let mut partition =
        Partition { position: row.clone(), block_of: vec![0; row.len()], blocks: vec![(dfa.states(), 0)], row };
    partition.split(dfa.states().filter(|state| dfa.is_final(*state)));
    let mut entering = Vec::<Edge>::new();
    let mut splitter = 0;
    while let Some((range, _)) = partition.blocks.get(splitter) {
        budget.check()?;
        entering.clear();
        range.clone().for_each(|at| entering.extend(turned.edges(partition.row[at as usize])));
        entering.sort_unstable_by_key(|edge| edge.label);
        for alike in entering.chunk_by(|a, b| a.label == b.label) {
            partition.split(alike.iter().map(|edge| edge.target));
        }
        splitter += 1;
    }
    Ok(partition)
}
