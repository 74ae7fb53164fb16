//! The reachable part of a question's automata as one flat graph, once its systems are explored.
//!
//! The states keep their order. So the edges are read from front to back, and a state's number is its rank in a set of
//! bits, which fits in the cache where a table of numbers would not.

use twinproof_budget::{Budget, Stop};
use twinproof_model::{Graph, GraphBuilder, Halt, MAX_INDEX};

use crate::reading::Reading;

/// A set of states that tells how many of its members are less than a given one.
struct Ranked {
    words: Vec<u64>,
    /// For each word, the members before it.
    before: Vec<u32>,
}

impl Ranked {
    fn new(words: Vec<u64>) -> Self {
        let before = words.iter().scan(0, |count, word| Some(std::mem::replace(count, *count + word.count_ones())));
        Self { before: before.collect(), words }
    }

    #[inline]
    fn rank(&self, state: u32) -> u32 {
        let word = state as usize / 64;
        self.before[word] + (self.words[word] & ((1 << (state % 64)) - 1)).count_ones()
    }

    fn members(&self) -> Vec<u32> {
        let bits = |(index, word): (u32, &u64)| {
            let rests = std::iter::successors(Some(*word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|rest| *rest != 0).map(move |rest| 64 * index + rest.trailing_zeros())
        };
        (0..).zip(&self.words).flat_map(bits).collect()
    }
}

/// The graph, and for each of its states that of the reading. `starts` are renumbered.
pub fn unfold(reading: &mut Reading, starts: &mut [Vec<u32>], budget: &Budget) -> Result<(Graph, Vec<u32>), Halt> {
    let graphs = reading.spaces.iter_mut().map(|space| space.explore()).collect::<Result<Vec<_>, _>>()?;
    let (question, phases) = (reading.question.clone(), reading.question.phases.len() as u32);
    let count = graphs.iter().map(|graph| graph.state_count()).max().unwrap_or(0) * phases as usize;
    if count >= MAX_INDEX {
        return Err(Stop::Capacity.into());
    }

    // A sweep takes each state that is marked when it gets there. Those that are marked behind it wait on a stack.
    let (mut words, mut behind, mut edges) = (vec![0u64; count.div_ceil(64)], Vec::new(), 0);
    starts.iter().flatten().for_each(|state| words[*state as usize / 64] |= 1 << (state % 64));
    for sweep in 0..count as u32 {
        behind.extend((words[sweep as usize / 64] >> (sweep % 64) & 1 == 1).then_some(sweep));
        while let Some(next) = behind.pop() {
            budget.check()?;
            let (state, phase) = reading.split(next);
            let (facts, phase) = (reading.facts(state, phase)?, &question.phases[phase as usize]);
            phase.steps(state, facts, graphs[phase.system].edges(state), |to, target, _| {
                let target = target * phases + to.phase;
                let (word, bit) = (&mut words[target as usize / 64], 1 << (target % 64));
                if (*word & bit == 0) & (target < sweep) {
                    behind.push(target);
                }
                *word |= bit;
                edges += 1;
            });
        }
    }

    let (reached, reading) = (Ranked::new(words), &*reading);
    let names = reached.members();
    let row = |number: u32, row: &mut GraphBuilder| {
        let (state, phase) = reading.split(names[number as usize]);
        let phase = &question.phases[phase as usize];
        let facts = reading.known_facts(state, &graphs[phase.system]);
        phase.steps(state, facts, graphs[phase.system].edges(state), |to, target, _| {
            row.push(to.letter, reached.rank(target * phases + to.phase));
        });
        phase.is_accepting(facts)
    };
    starts.iter_mut().flatten().for_each(|state| *state = reached.rank(*state));
    Ok((Graph::from_rows((names.len(), edges), row, budget)?, names))
}
