//! The subset construction on demand: interned sets of states, with their silent closures and successors cached.
//!
//! A set is a sorted list of the 64-bit words of its bitmap that are not zero, which suits dense and sparse sets alike.

use std::hash::Hasher;

use hashbrown::HashTable;
use rustc_hash::{FxHashMap, FxHasher};
use twinproof_budget::{Budget, Stop};
use twinproof_model::{Graph, GraphBuilder, Halt, MAX_INDEX, Numbered, SILENT};

use crate::bitmap::{Bitmap, ones};
use crate::{NONE, Steps, entry};

pub type SetId = u32;

/// The successors of smaller sets are quicker to work out again than to look up.
const CACHE_FROM_SIZE: u32 = 8;

#[derive(Clone, Copy)]
struct Set {
    start: u32,
    end: u32,
    size: u32,
    hash: u32,
    /// The closure under silent steps, once it is known.
    closure: SetId,
    /// Known for closed sets.
    is_final: bool,
}

/// The sets of one graph. Every call must pass that same graph.
#[derive(Default)]
pub struct Subsets {
    sets: Vec<Set>,
    indices: Vec<u32>,
    words: Vec<u64>,
    table: HashTable<SetId>,
    /// The closure of each single state, once it is known.
    closures: Vec<SetId>,
    successors: FxHashMap<(SetId, u32), SetId>,
    scratch: Bitmap,
    pending: Vec<u32>,
    /// For each letter that is being asked for, its position in `targets`.
    wanted: Vec<u32>,
    targets: Vec<Vec<u32>>,
    /// Edges and words touched so far: a clock that is the same on every run.
    pub work: u64,
}

fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Subsets {
    /// Sets are numbered from 0.
    pub fn count(&self) -> SetId {
        self.sets.len() as SetId
    }

    #[inline]
    pub fn size(&self, set: SetId) -> u32 {
        self.sets[set as usize].size
    }

    /// Whether a member is final.
    #[inline]
    pub fn is_final(&self, set: SetId) -> bool {
        self.sets[set as usize].is_final
    }

    /// The words of its bitmap that are not zero, each with its position.
    #[inline]
    pub fn chunks(&self, set: SetId) -> impl ExactSizeIterator<Item = (u32, u64)> + Clone {
        let Set { start, end, .. } = self.sets[set as usize];
        let range = start as usize..end as usize;
        self.indices[range.clone()].iter().copied().zip(self.words[range].iter().copied())
    }

    #[inline]
    pub fn members(&self, set: SetId) -> impl Iterator<Item = u32> {
        self.chunks(set).flat_map(ones)
    }

    pub fn contains(&self, set: SetId, state: u32) -> bool {
        let Set { start, end, .. } = self.sets[set as usize];
        let found = self.indices[start as usize..end as usize].binary_search(&(state / 64));
        found.is_ok_and(|offset| self.words[start as usize + offset] >> (state % 64) & 1 != 0)
    }

    /// Makes `bitmap` hold exactly this set.
    #[inline]
    pub fn load(&self, set: SetId, bitmap: &mut Bitmap) {
        bitmap.load(self.chunks(set));
    }

    /// The set of these states and all that silent steps lead to.
    #[inline]
    pub fn close(&mut self, graph: &mut impl Steps, states: &[u32], budget: &Budget) -> Result<SetId, Halt> {
        let [only] = *states else { return self.close_anew(graph, states, budget) };
        if *entry(&mut self.closures, only, NONE) == NONE {
            self.closures[only as usize] = self.close_anew(graph, states, budget)?;
        }
        Ok(self.closures[only as usize])
    }

    fn close_anew(&mut self, graph: &mut impl Steps, states: &[u32], budget: &Budget) -> Result<SetId, Halt> {
        self.scratch.clear();
        states.iter().for_each(|state| _ = self.scratch.insert(*state));
        let kernel = self.intern()?;
        if self.sets[kernel as usize].closure != NONE {
            return Ok(self.sets[kernel as usize].closure);
        }
        let mut grew = false;
        self.pending.clear();
        if graph.may_be_silent() {
            self.pending.extend(self.scratch.chunks().flat_map(ones));
        }
        while let Some(state) = self.pending.pop() {
            budget.check()?;
            let edges = graph.silent_edges(state)?;
            self.work += 1 + edges.len() as u64;
            for edge in edges {
                if edge.label == SILENT && self.scratch.insert(edge.target) {
                    self.pending.push(edge.target);
                    grew = true;
                }
            }
        }
        let closed = if grew { self.intern()? } else { kernel };
        if self.sets[closed as usize].closure == NONE {
            let mut is_final = false;
            for state in self.members(closed) {
                if graph.is_final(state)? {
                    is_final = true;
                    break;
                }
            }
            self.sets[closed as usize] = Set { closure: closed, is_final, ..self.sets[closed as usize] };
        }
        self.sets[kernel as usize].closure = closed;
        Ok(closed)
    }

    /// The set in `scratch`.
    fn intern(&mut self) -> Result<SetId, Stop> {
        self.scratch.sort();
        self.work += 8 + self.scratch.chunks().len() as u64;
        let mut hasher = FxHasher::default();
        for (index, word) in self.scratch.chunks() {
            hasher.write_u32(index);
            // The hasher only carries bits upwards, so the high ones are brought down.
            hasher.write_u64(word ^ word >> 29);
        }
        let hash = (hasher.finish() ^ hasher.finish() >> 32) as u32;
        let is_same =
            |set: &SetId| self.sets[*set as usize].hash == hash && self.chunks(*set).eq(self.scratch.chunks());
        if let Some(known) = self.table.find(spread(hash), is_same) {
            return Ok(*known);
        }
        let (set, start) = (self.sets.len() as SetId, self.words.len());
        self.indices.extend(self.scratch.chunks().map(|(index, _)| index));
        self.words.extend(self.scratch.chunks().map(|(_, word)| word));
        if self.words.len() >= MAX_INDEX {
            return Err(Stop::Capacity);
        }
        let size = self.words[start..].iter().map(|word| word.count_ones()).sum();
        self.sets.push(Set {
            start: start as u32,
            end: self.words.len() as u32,
            size,
            hash,
            closure: NONE,
            is_final: false,
        });
        self.table.insert_unique(spread(hash), set, |set| spread(self.sets[*set as usize].hash));
        Ok(set)
    }

    /// Fills `found` with the closed successor of a set for each of the letters, which are distinct and not silent.
    pub fn successors(
        &mut self,
        graph: &mut impl Steps,
        set: SetId,
        letters: &[u32],
        found: &mut Vec<SetId>,
        budget: &Budget,
    ) -> Result<(), Halt> {
        let is_cached = self.size(set) >= CACHE_FROM_SIZE;
        let cached = |letter: &u32| is_cached.then(|| self.successors.get(&(set, *letter)).copied()).flatten();
        found.clear();
        found.extend(letters.iter().map(|letter| cached(letter).unwrap_or(NONE)));
        self.work += letters.len() as u64;
        if !found.contains(&NONE) {
            return Ok(());
        }
        let mut targets = std::mem::take(&mut self.targets);
        targets.resize_with(letters.len().max(targets.len()), Vec::new);
        for (position, letter) in (0..).zip(letters).filter(|(position, _)| found[*position as usize] == NONE) {
            *entry(&mut self.wanted, *letter, NONE) = position;
        }
        let mut work = 0;
        for chunk in self.chunks(set) {
            budget.check()?;
            for state in ones(chunk) {
                let edges = graph.edges(state)?;
                work += 1 + edges.len() as u64;
                for edge in edges {
                    let position = self.wanted.get(edge.label as usize).copied().unwrap_or(NONE);
                    targets.get_mut(position as usize).into_iter().for_each(|list| list.push(edge.target));
                }
            }
        }
        self.work += work;
        for ((letter, successor), states) in
            letters.iter().zip(found).zip(&mut targets).filter(|((_, s), _)| **s == NONE)
        {
            self.wanted[*letter as usize] = NONE;
            *successor = self.close(graph, states, budget)?;
            states.clear();
            if is_cached {
                budget.check_growth::<((SetId, u32), SetId)>(self.successors.len(), self.successors.capacity())?;
                self.successors.insert((set, *letter), *successor);
            }
        }
        self.targets = targets;
        Ok(())
    }

    /// The same for one letter.
    pub fn successor(
        &mut self,
        graph: &mut impl Steps,
        set: SetId,
        letter: u32,
        budget: &Budget,
    ) -> Result<SetId, Halt> {
        let mut found = Vec::new();
        self.successors(graph, set, &[letter], &mut found, budget).map(|()| found[0])
    }

    /// A measure of the memory in use.
    pub fn stored_words(&self) -> usize {
        self.words.len() + self.sets.len() + self.successors.len()
    }

    /// The letters, in order, on which a set has a successor that is not empty.
    pub fn letters(&self, graph: &mut impl Steps, set: SetId) -> Result<Vec<u32>, Halt> {
        let mut letters = Bitmap::default();
        for state in self.members(set) {
            graph
                .edges(state)?
                .iter()
                .filter(|edge| edge.label != SILENT)
                .for_each(|edge| _ = letters.insert(edge.label));
        }
        letters.sort();
        Ok(letters.chunks().flat_map(ones).collect())
    }
}

/// Rabin and Scott's subset construction, without the empty set. Also gives the set that each state stands for.
///
/// Past `most_states` it stops with [`Stop::Capacity`].
pub fn determinize(
    graph: &mut impl Steps,
    roots: &[u32],
    most_states: usize,
    budget: &Budget,
) -> Result<(Graph, Subsets, Vec<SetId>), Halt> {
    let (mut subsets, mut sets, mut builder) = (Subsets::default(), Numbered::default(), GraphBuilder::default());
    if !roots.is_empty() {
        sets.insert(subsets.close(graph, roots, budget)?);
    }
    let (initial, mut successors) = ((0..sets.len() as u32).collect(), Vec::new());
    while let Some(&set) = sets.get_index(builder.closed().state_count()) {
        budget.check()?;
        if sets.len() > most_states {
            return Err(Stop::Capacity.into());
        }
        let letters = subsets.letters(graph, set)?;
        subsets.successors(graph, set, &letters, &mut successors, budget)?;
        letters
            .iter()
            .zip(&successors)
            .for_each(|(letter, next)| builder.push(*letter, sets.insert_full(*next).0 as u32));
        builder.close_state(subsets.is_final(set))?;
    }
    Ok((builder.finish(initial), subsets, sets.into_iter().collect()))
}
