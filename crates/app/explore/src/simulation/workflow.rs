//! Workflows at one size. Oracles answer, and agents choose, by the toss of a coin.

use std::collections::BTreeSet;

use fastrand::Rng;
use twinproof_budget::Budget;
use twinproof_model::first_order::{Block, ControlFlow, Sort, Structure, Workflow};
use twinproof_model::{Halt, Numbered};

use crate::simulation::{Fact, Model, Moves};

/// How many tuples a relation, and how many cases a block, may have.
const MOST_TUPLES: u64 = 1 << 14;
/// How often a block with inputs is tried for one offer.
const SAMPLES: usize = 4;

/// The blocks that change nothing in a few small runs, which are the same each time.
pub fn idle_blocks(workflow: &Workflow, budget: &Budget) -> Vec<usize> {
    /// For each run, its size and in how many of eight tosses an input is true.
    const RUNS: [(u32, u8); 10] = [(1, 4), (2, 4), (1, 6), (2, 2), (2, 6), (2, 3), (2, 7), (2, 5), (3, 2), (3, 5)];
    let (mut idle, mut rng, mut work) = (Vec::from_iter(0..workflow.blocks.len()), Rng::with_seed(0), 0);
    for (size, odds) in RUNS.into_iter().cycle().take(3 * RUNS.len()) {
        let Ok(mut instance) = Instance::new(workflow, size, budget) else { continue };
        let Some((_, (mut point, mut state))) = instance.moves(None, 1, &mut rng).ok().and_then(|mut it| it.list.pop())
        else {
            break;
        };
        for _ in 0..3 * instance.control.moves.len() {
            let open: Vec<_> = instance.control.moves.iter().filter(|step| step.from == point).collect();
            let Some(step) = rng.choice(open).filter(|_| !idle.is_empty() && work < MOST_TUPLES) else { break };
            point = step.to;
            let Some(number) = step.block else { continue };
            let block = &workflow.blocks[number];
            let (inputs, _) = instance.inputs(block, &mut || rng.u8(..8) < odds);
            let Ok(next) = block.try_execute(&state, &inputs, &|| budget.check()) else { return idle };
            work += u64::from(size).pow(block.variables.len() as u32) * block.changes.len() as u64;
            idle.retain(|other| *other != number || next == state);
            state = next;
        }
    }
    idle
}

pub struct Instance<'a> {
    workflow: &'a Workflow,
    control: ControlFlow,
    empty: Structure,
    budget: &'a Budget,
}

impl<'a> Instance<'a> {
    pub fn new(workflow: &'a Workflow, size: u32, budget: &'a Budget) -> Result<Self, Halt> {
        let vocabulary = &workflow.vocabulary;
        let size_of =
            |sort: Sort| if vocabulary[sort].is_enumeration() { vocabulary[sort].members.len() as u32 } else { size };
        let cases = workflow.blocks.iter().map(|block| block.variables.iter().map(|variable| variable.sort).collect());
        let tuples = |sorts: Vec<Sort>| sorts.into_iter().map(|sort| size_of(sort).into()).fold(1, u64::saturating_mul);
        if vocabulary
            .symbols()
            .map(|it| vocabulary[it].parameters.clone())
            .chain(cases)
            .any(|it| tuples(it) > MOST_TUPLES)
        {
            return Err(Halt::Unsupported(format!(
                "at this size a relation or a block has more than {MOST_TUPLES} tuples"
            )));
        }
        let empty = Structure::new(vocabulary.sorts().map(size_of).collect());
        Ok(Self { workflow, control: workflow.control_flow(), empty, budget })
    }

    /// Random tables for the oracles and the choice that a block reads, and whether it reads any.
    fn inputs(&self, block: &Block, toss: &mut dyn FnMut() -> bool) -> (Structure, bool) {
        let (vocabulary, mut inputs) = (&self.workflow.vocabulary, self.empty.clone());
        let read = block.changes.iter().flat_map(|change| block.condition(change).symbols());
        let read: BTreeSet<_> = read.filter(|symbol| vocabulary[*symbol].input).collect();
        for &symbol in &read {
            self.empty.tuples(&vocabulary[symbol].parameters).for_each(|it| inputs.set(symbol, &it, toss().into()));
        }
        (inputs, !read.is_empty())
    }

    fn label(&self, number: usize, inputs: &Structure) -> String {
        let block = &self.workflow.blocks[number];
        let answers = inputs.entries().filter(|(symbol, ..)| block.choice != Some(*symbol));
        let answers: Vec<_> =
            answers.map(|(oracle, tuple, _)| self.workflow.vocabulary.show_tuple(oracle, tuple)).collect();
        let with = if answers.is_empty() { "" } else { " with " };
        format!("block {} (line {}){with}{}", number + 1, block.line, answers.join(", "))
    }
}

impl Model for Instance<'_> {
    /// A point of the control flow, and the relations.
    type State = (usize, Structure);

    fn moves(&mut self, from: Option<&Self::State>, most: usize, rng: &mut Rng) -> Result<Moves<Self::State>, Halt> {
        let Some((point, state)) = from else {
            let constants: Vec<_> =
                self.workflow.vocabulary.constants().filter(|it| it.0 != self.workflow.observer).collect();
            let mut start = self.empty.clone();
            constants.iter().for_each(|&(constant, sort)| start.set(constant, &[], rng.u32(..self.empty.size(sort))));
            return Ok(Moves { list: vec![(String::new(), (0, start))], is_complete: constants.is_empty() });
        };
        let (mut points, mut found, mut is_exact) = (Numbered::from_iter([*point]), Numbered::default(), true);
        let mut next = 0;
        while let Some(&point) = points.get_index(next) {
            for step in self.control.moves.iter().filter(|step| step.from == point) {
                let Some(number) = step.block else {
                    points.insert(step.to);
                    continue;
                };
                for _ in 0..SAMPLES.min(most) {
                    let block = &self.workflow.blocks[number];
                    let (inputs, has_inputs) = self.inputs(block, &mut || rng.bool());
                    let next = block.try_execute(state, &inputs, &|| self.budget.check())?;
                    found.insert((self.label(number, &inputs), (step.to, next)));
                    is_exact &= !has_inputs;
                }
            }
            next += 1;
        }
        let moves = Moves::among(found.into_iter().collect(), most, rng);
        Ok(Moves { is_complete: moves.is_complete && is_exact, ..moves })
    }

    fn facts(&self, (_, state): &Self::State) -> Vec<Fact> {
        let vocabulary = &self.workflow.vocabulary;
        let constants = vocabulary.constants().filter(|it| it.0 != self.workflow.observer).map(|(constant, sort)| {
            (vocabulary[constant].name.clone(), Some(vocabulary.show_element(sort, state.get(constant, &[]))))
        });
        let tuples =
            self.workflow.relations().flat_map(|it| state.rows(it).map(move |row| vocabulary.show_tuple(it, row)));
        constants.chain(tuples.map(|tuple| (tuple, None))).collect()
    }
}
