//! The definitions, read directly: every run and every pair of runs on one small universe.

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_model::first_order::{Agents, Element, Formula, Release, Structure, Symbol, Workflow};

/// The search gives up, having found nothing, after so many states.
const MOST_STATES: usize = 3000;

struct Explorer<'a> {
    workflow: &'a Workflow,
    states: Vec<Structure>,
    numbers: FxHashMap<Structure, usize>,
    /// For each block, the tuples of the inputs that it reads. A subset of them is a bit mask.
    inputs: Vec<Vec<(Symbol, Vec<Element>)>>,
    successors: FxHashMap<(usize, usize), Vec<usize>>,
}

impl<'a> Explorer<'a> {
    /// Its states are the first ones.
    fn new(workflow: &'a Workflow, sizes: [u32; 2]) -> Self {
        let (empty, vocabulary) = (Structure::new(sizes.to_vec()), &workflow.vocabulary);
        let (constants, sorts): (Vec<_>, Vec<_>) = vocabulary.constants().unzip();
        let first = |values: Vec<Element>| {
            let mut state = empty.clone();
            constants.iter().zip(values).for_each(|(&constant, value)| state.set(constant, &[], value));
            state
        };
        let states: Vec<_> = empty.tuples(&sorts).map(first).collect();
        let inputs = workflow.blocks.iter().map(|block| {
            let read = Formula::And(block.changes.iter().map(|change| block.condition(change)).collect()).symbols();
            let read = read.into_iter().filter(|&symbol| vocabulary[symbol].input);
            read.flat_map(|it| empty.tuples(&vocabulary[it].parameters).map(move |tuple| (it, tuple))).collect()
        });
        let numbers = states.iter().cloned().zip(0..).collect();
        Self { workflow, states, numbers, inputs: inputs.collect(), successors: FxHashMap::default() }
    }

    /// The next state for each subset of the block's inputs.
    fn successors(&mut self, block: Option<usize>, state: usize) -> Vec<usize> {
        let Some(block) = block else { return vec![state] };
        let all = self.successors.entry((block, state)).or_insert_with(|| {
            let successor = |mask: usize| {
                let mut inputs = Structure::new(self.states[state].sizes().to_vec());
                for (bit, (input, tuple)) in self.inputs[block].iter().enumerate() {
                    inputs.set(*input, tuple, (mask >> bit & 1) as Element);
                }
                let next = self.workflow.blocks[block].execute(&self.states[state], &inputs);
                *self.numbers.entry(next.clone()).or_insert_with(|| {
                    self.states.push(next);
                    self.states.len() - 1
                })
            };
            (0..1 << self.inputs[block].len()).map(successor).collect()
        });
        all.clone()
    }

    /// The inputs of `block` that may differ between two runs, if the agents in `free` may choose as they like.
    fn may_differ(&self, block: Option<usize>, first: usize, free: u32) -> usize {
        let differs = |(input, tuple): &(Symbol, Vec<Element>)| match self
            .workflow
            .oracles
            .iter()
            .find(|oracle| oracle.symbol == *input)
        {
            Some(oracle) => !self.workflow.is_declassified(oracle, tuple, &self.states[first]),
            None => free >> tuple[0] & 1 == 1,
        };
        let inputs = block.iter().flat_map(|&block| &self.inputs[block]);
        inputs.enumerate().map(|(bit, input)| usize::from(differs(input)) << bit).sum()
    }

    /// Of these inputs of a block, the answers that can be released later, with two bits for each oracle.
    fn answers(&self, block: Option<usize>, mask: usize) -> u32 {
        let inputs =
            block.iter().flat_map(|&block| &self.inputs[block]).enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
        let bits = inputs.flat_map(|(_, (input, tuple))| {
            self.workflow.releases.iter().map(move |release| match release {
                Release::Answers { oracle, .. } if self.workflow.oracles[*oracle].symbol == *input => {
                    1 << (2 * *oracle as u32 + tuple[0])
                }
                _ => 0,
            })
        });
        bits.fold(0, |all, bit| all | bit)
    }

    /// Whether from this block on the observer may know of a difference between two runs.
    fn is_released(&self, number: usize, states: [usize; 2], differed: u32) -> bool {
        let [first, second] = states.map(|state| &self.states[state]);
        self.workflow.releases.iter().any(|release| match release {
            Release::Answers { oracle, condition } => (0..2).any(|member| {
                differed >> (2 * *oracle as u32 + member) & 1 == 1
                    && first.holds(condition, &mut self.workflow.oracles[*oracle].assignment(&[member]))
            }),
            Release::Value { block, value, condition } => {
                *block == number
                    && first.assignments(&self.workflow.blocks[number].variables).any(|mut values| {
                        first.holds(condition, &mut values)
                            && first.holds(value, &mut values) != second.holds(value, &mut values)
                    })
            }
        })
    }

    /// The agents who see a difference.
    fn noticing(&self, first: usize, second: usize) -> u32 {
        let view = |state: usize, agent| self.workflow.view(&self.states[state], agent);
        let agents = 0..self.states[first].size(self.workflow.agents);
        agents.map(|agent| u32::from(view(first, agent) != view(second, agent)) << agent).sum()
    }
}

/// `condition` gives the one for the start, and for the end of each block from 1.
pub fn finds_breach<'a>(workflow: &Workflow, condition: impl Fn(usize) -> &'a Formula, sizes: [u32; 2]) -> bool {
    let (mut explorer, control) = (Explorer::new(workflow, sizes), workflow.control_flow());
    let mut pending: Vec<_> = (0..explorer.states.len()).map(|state| (0, 0, state)).collect();
    let mut seen: FxHashSet<_> = pending.iter().copied().collect();
    while let Some((point, last, state)) = pending.pop().filter(|_| seen.len() < MOST_STATES) {
        if !explorer.states[state].satisfies(condition(last)) {
            return true;
        }
        for step in control.moves.iter().filter(|step| step.from == point) {
            let next = explorer
                .successors(step.block, state)
                .into_iter()
                .map(|next| (step.to, step.block.map_or(last, |it| it + 1), next));
            pending.extend(next.filter(|&next| seen.insert(next)));
        }
    }
    false
}

pub fn finds_leak(workflow: &Workflow, agents: Agents, sizes: [u32; 2]) -> bool {
    finds_pair(workflow, agents, sizes, |[first, second]| {
        let observer = first.get(workflow.observer, &[]);
        workflow.view(first, observer) != workflow.view(second, observer)
    })
}

/// Whether two runs that count reach states that are wanted.
pub fn finds_pair(
    workflow: &Workflow,
    agents: Agents,
    sizes: [u32; 2],
    is_wanted: impl Fn([&Structure; 2]) -> bool,
) -> bool {
    let (mut explorer, control) = (Explorer::new(workflow, sizes), workflow.control_flow());
    let size = match agents {
        Agents::Stubborn => 0,
        Agents::CausalUpTo(count) => count.min(sizes[0]),
        Agents::Causal => sizes[0],
    };
    let coalitions = (0..1u32 << sizes[0]).filter(|coalition| coalition.count_ones() == size);
    let starts = explorer.states.len();
    let mut pending: Vec<_> =
        coalitions.flat_map(|causal| (0..starts).map(move |it| (0, it, it, causal, 0, 0))).collect();
    let (mut seen, mut done): (FxHashSet<_>, _) = (pending.iter().copied().collect(), 0);
    while let Some(&(point, first, second, causal, informed, differed)) =
        pending.get(done).filter(|_| done < MOST_STATES)
    {
        done += 1;
        let noticing = explorer.noticing(first, second);
        if is_wanted([&explorer.states[first], &explorer.states[second]]) {
            return true;
        }
        let informed = (informed | noticing) & causal;
        for step in control.moves.iter().filter(|step| step.from == point) {
            if step.block.is_some_and(|block| explorer.is_released(block, [first, second], differed)) {
                continue;
            }
            let (firsts, seconds) = (explorer.successors(step.block, first), explorer.successors(step.block, second));
            let free = explorer.may_differ(step.block, first, informed);
            for difference in (0..firsts.len()).filter(|difference| difference & !free == 0) {
                let differed = differed | explorer.answers(step.block, difference);
                let pairs = (0..firsts.len())
                    .map(|mask| (step.to, firsts[mask], seconds[mask ^ difference], causal, informed, differed));
                pending.extend(pairs.filter(|&pair| seen.insert(pair)));
            }
        }
    }
    false
}
