//! Replaces the calls of a harness by statements that do the same, so that it is a program like any other.
//!
//! This is online partial evaluation (Jones, Gomard and Sestoft, 1993): what is known is computed here, such as the stack
//! and the counters of loops, and only the rest becomes statements. It is for small functions.

mod call;
mod estimate;
mod flow;
mod memory;
mod operations;
mod words;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use twinproof_budget::Budget;
use twinproof_machine::Block;
use twinproof_model::compiled::Library;
use twinproof_model::program::{Instruction, Location, Target};
use twinproof_model::{Expr, Halt, Program, Value, VarId};

use self::memory::{Byte, Memory, Space};
use crate::layout::size_of;

/// The values of a larger array are not kept track of.
const MOST_KNOWN_BYTES: u64 = 1024;

/// What holds in all runs at a location of the harness.
#[derive(Clone, Default, PartialEq)]
struct Known {
    /// Of variables without an address.
    values: BTreeMap<VarId, Value>,
    memory: Memory,
}

struct Inliner<'a> {
    library: &'a Library,
    budget: &'a Budget,
    space: Space<'a>,
    blocks: FxHashMap<u64, Rc<Block>>,
    work: usize,
    asks_for_processor: bool,
}

/// A program whose calls are too large is [`Halt::Refused`].
pub fn inline(program: &Program, library: &Library, budget: &Budget) -> Result<Program, Halt> {
    let mut inliner = Inliner {
        library,
        budget,
        space: Space::new(program, &library.image),
        blocks: FxHashMap::default(),
        work: 0,
        asks_for_processor: false,
    };
    let (mut known, mut waiting) = (FxHashMap::from_iter([(0, Known::default())]), BTreeSet::from([0]));
    let mut bodies: FxHashMap<Location, Vec<Instruction>> = FxHashMap::default();
    while let Some(at) = waiting.pop_first() {
        budget.check()?;
        let (instruction, mut after) = (&program.instructions[at], known[&at].clone());
        if let Instruction::Call { procedure, arguments, result, next } = instruction {
            inliner.space.words.span = program.spans[at];
            let (flow, memory) = inliner.call(procedure, arguments, result.as_ref(), &after)?;
            bodies.insert(at, flow.instructions(*next, &inliner.space));
            let Some(memory) = memory else { continue };
            after.memory = memory;
        }
        if let Some(target) = instruction.target() {
            let value = if let Instruction::Assign { value, .. } = instruction { after.value(value) } else { None };
            after.assign(target, value, &inliner.space);
        }
        for next in instruction.possible_successors() {
            let joined = known.get(&next).map_or_else(|| after.clone(), |old| old.or(&after, &inliner.space));
            if known.get(&next) != Some(&joined) {
                known.insert(next, joined);
                waiting.insert(next);
            }
        }
    }
    let expand = |at, instruction| match instruction {
        Instruction::Call { next, .. } => bodies.remove(&at).unwrap_or_else(|| vec![inliner.space.words.jump(next)]),
        other => vec![other],
    };
    let mut inlined = inliner.space.splice.finish(program.events.clone(), expand).0;
    inlined.asks_for_processor = inliner.asks_for_processor;
    Ok(inlined)
}

impl Known {
    fn value(&self, expr: &Expr) -> Option<Value> {
        expr.value_given(&|variable| self.values.get(&variable).cloned())
    }

    fn assign(&mut self, target: &Target, value: Option<Value>, space: &Space) {
        let Some((first, ty)) = space.variable(target.variable) else {
            self.values.remove(&target.variable);
            self.values.extend(value.filter(|_| target.indices.is_empty()).map(|value| (target.variable, value)));
            return;
        };
        let address = self.value(&Expr::address(target.variable, ty, &target.indices, space.words.span));
        let Some(address) = address.and_then(|it| u64::try_from(it.as_int()).ok()) else {
            return self.memory.forget(first..first + size_of(ty));
        };
        let (size, bytes) = (size_of(&target.ty), size_of(ty.scalar()) as usize);
        self.memory.forget(address..address + size);
        let scalars = value.filter(|_| size <= MOST_KNOWN_BYTES).and_then(|value| value.try_scalars());
        let contents = scalars.into_iter().flatten().flat_map(|scalar| scalar.to_le_bytes().into_iter().take(bytes));
        (address..).zip(contents).for_each(|(at, byte)| self.memory.set(at, Byte::Known(byte)));
    }

    fn or(&self, other: &Self, space: &Space) -> Self {
        let mut values = self.values.clone();
        values.retain(|variable, value| other.values.get(variable) == Some(value));
        Self { values, memory: self.memory.or(&other.memory, space) }
    }
}
