//! The minimal deterministic automaton of a nondeterministic one: Rabin and Scott's subsets, then Hopcroft's refinement.
//!
//! The checker trusts the result, so this shares no code with the engines. Stored evidence names states by number: they
//! are numbered breadth first, with the letters in rising order.

use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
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

/// A word of a bitmap that is not zero, after its position. A list of them suits dense and sparse sets alike.
type Chunk = (u32, u32);

/// The sets that are closed under silent steps, numbered as they are found.
struct Subsets<'a> {
    nfa: &'a Graph,
    /// Each set that has been met, with the number of its closure.
    closures: IndexMap<Box<[Chunk]>, u32, FxBuildHasher>,
    /// By number, their positions in `closures`.
    closed: Vec<usize>,
    /// The set that is being built, and the positions of its chunks.
    bitmap: Vec<u32>,
    used: Vec<u32>,
}

impl Subsets<'_> {
    /// Tells whether the state is new.
    fn insert(&mut self, state: u32) -> bool {
        let word = &mut self.bitmap[state as usize / 32];
        if *word == 0 {
            self.used.push(state / 32);
        }
        let before = *word;
        *word |= 1 << (state % 32);
        *word != before
    }

    fn chunks(&mut self) -> Box<[Chunk]> {
        self.used.sort_unstable();
        self.used.iter().map(|position| (*position, self.bitmap[*position as usize])).collect()
    }

    /// The number of the closure of these states, which it takes out of the list.
    fn close(&mut self, states: &mut Vec<u32>) -> u32 {
        states.retain(|state| self.insert(*state));
        let kernel = self.chunks();
        let number = self.closures.get(&kernel).copied().unwrap_or_else(|| {
            while let Some(state) = states.pop() {
                let silent = self.nfa.edges(state).iter().take_while(|edge| edge.label == SILENT);
                states.extend(silent.map(|edge| edge.target).filter(|target| self.insert(*target)));
            }
            let closure = self.chunks();
            let entry = self.closures.entry(closure);
            let position = entry.index();
            let number = *entry.or_insert_with(|| {
                self.closed.push(position);
                self.closed.len() as u32 - 1
            });
            self.closures.insert(kernel, number);
            number
        });
        states.clear();
        self.used.drain(..).for_each(|position| self.bitmap[position as usize] = 0);
        number
    }
}

/// It has no state for the empty set.
fn determinize(nfa: &Graph, start: u32, most_states: usize, budget: &Budget) -> Result<Graph, Stop> {
    let bitmap = vec![0; nfa.state_count().div_ceil(32)];
    let mut subsets = Subsets { nfa, closures: IndexMap::default(), closed: Vec::new(), bitmap, used: Vec::new() };
    subsets.close(&mut vec![start]);
    let greatest = nfa.transitions().map(|(_, edge)| edge.label).max().unwrap_or(0);
    let mut targets = vec![Vec::new(); greatest as usize + 1];
    let mut letters = Vec::new();
    let mut dfa = GraphBuilder::default();
    while let Some(&position) = subsets.closed.get(dfa.closed().state_count()) {
        if subsets.closed.len() > most_states {
            return Err(Stop::Capacity);
        }
        let mut is_final = false;
        for &(chunk, mut word) in subsets.closures.keys()[position].iter() {
            while word != 0 {
                let state = 32 * chunk + word.trailing_zeros();
                word &= word - 1;
                is_final |= nfa.is_final(state);
                for edge in nfa.edges(state).iter().filter(|edge| edge.label != SILENT) {
                    let list = &mut targets[edge.label as usize];
                    letters.extend(list.is_empty().then_some(edge.label));
                    list.push(edge.target);
                }
            }
        }
        letters.sort_unstable();
        for letter in letters.drain(..) {
            budget.check()?;
            dfa.push(letter, subsets.close(&mut targets[letter as usize]));
        }
        dfa.close_state(is_final)?;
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
