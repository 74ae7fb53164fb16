//! The quick steps: arithmetic, accesses at known addresses, and jumps to known blocks.

use std::rc::Rc;

use twinproof_machine::{Binary, Unary};

use super::{Break, Going, Pass};
use crate::code::{Action, BlockId, Dense, End, Step, Transfer};
use crate::domain::term::Graph;
use crate::domain::value::Value;

/// A deeper recursion is a doubt.
const MOST_CALLS: usize = 1 << 16;

impl Pass<'_> {
    /// Follows the current state from a step, until it has ended or waits in a region.
    pub(super) fn run(&mut self, mut id: BlockId, mut dense: Rc<Dense>, mut step: usize) -> Going {
        loop {
            match self.run_block(id, &dense, &mut step) {
                Ok(next) => id = next,
                Err(Break::Split(term, range)) => return self.split(id, dense, step, (term, range)),
                Err(other) => return Err(other),
            }
            let is_out = self.regions.last().is_some_and(|region| self.state.calls.len() < region.depth);
            if (is_out || self.program.places[id].watchers > 0) && self.wait_at(id) {
                return Ok(());
            }
            (dense, step) = (self.program.block(id), 0);
        }
    }

    /// Gives the next block, and otherwise leaves the step at which it broke off.
    #[inline(always)]
    fn run_block(&mut self, id: BlockId, dense: &Dense, step: &mut usize) -> Going<BlockId> {
        loop {
            *step = dense.steps.len() - self.quick_steps(&dense.steps[*step..]);
            let Some(&slow) = dense.steps.get(*step) else { break };
            self.instruction = dense.instruction(*step);
            self.slow_step(slow, &dense.others)?;
            *step += 1;
        }
        self.instruction = dense.last_instruction();
        self.state.moment += dense.moments;
        self.spend(dense.steps.len() as u64 + 1)?;
        match dense.end {
            End::Jump(next) => Ok(next),
            End::Branch { test, then, otherwise } if let Some(truth) = self.program.file[test as usize].truth() => {
                Ok(if truth { then } else { otherwise })
            }
            End::Computed(transfer, target) if self.program.file[target as usize].is_known() => {
                self.transfer(transfer, self.program.file[target as usize].ones)
            }
            _ => self.slow_end(id, &dense.end),
        }
    }

    pub(super) fn transfer(&mut self, transfer: Transfer, target: u64) -> Going<BlockId> {
        match transfer {
            Transfer::Jump => {}
            Transfer::Call { .. } if self.state.calls.len() >= MOST_CALLS => {
                return self.give_up("nests calls too deeply");
            }
            Transfer::Call { .. } => self.state.calls.push(self.instruction),
            Transfer::Return => drop(self.state.calls.pop()),
        }
        Ok(self.program.id(target))
    }

    /// Gives the number of steps that are left, the first of which is not quick.
    fn quick_steps(&mut self, steps: &[Step]) -> usize {
        let (file, graph) = (&mut self.program.file[..], &mut self.graph);
        let (memory, layout) = (&mut self.state.memory, &mut self.layout);
        let (mut rest, mut secrets_read) = (steps.iter(), 0);
        let left = loop {
            let Some(step) = rest.next() else { break 0 };
            let (a, bits, to) = (file[step.a as usize], step.bits, step.to as usize);
            let address = || a.ones.wrapping_add_signed((step.b as i32).into());
            macro_rules! unary {
                ($op:expr) => {
                    if a.is_named() {
                        file[to] = graph.unary($op, bits, a)
                    } else {
                        file[to] = Value::unary($op, bits, a)
                    }
                };
            }
            macro_rules! binary {
                ($op:expr) => {{
                    let b = file[step.b as usize];
                    if a.unknown | b.unknown == 0 {
                        file[to] = Value::known($op.apply(bits, a.ones, b.ones))
                    } else if a.term.0 | b.term.0 == 0 {
                        file[to] = Value::binary($op, bits, a, b)
                    } else {
                        named_binary(step, file, graph)
                    }
                }};
            }
            macro_rules! load {
                ($bytes:expr) => {{
                    let loaded = if a.is_known() { memory.load(address(), $bytes, layout, graph) } else { None };
                    let Some(value) = loaded else { break rest.len() + 1 };
                    secrets_read |= value.secret;
                    file[to] = value
                }};
            }
            macro_rules! store {
                ($bytes:expr) => {
                    if !a.is_known() || memory.store(address(), $bytes, file[to], layout, graph).is_none() {
                        break rest.len() + 1;
                    }
                };
            }
            match step.action {
                Action::Move => file[to] = a,
                Action::Copy => unary!(Unary::Copy),
                Action::SignExtend => unary!(Unary::SignExtend),
                Action::Unary => file[to] = graph.unary(step.unary, bits, a),
                Action::Add => binary!(Binary::Add),
                Action::Subtract => binary!(Binary::Subtract),
                Action::Multiply => binary!(Binary::Multiply),
                Action::MultiplyHigh => binary!(Binary::MultiplyHigh),
                Action::And => binary!(Binary::And),
                Action::Or => binary!(Binary::Or),
                Action::Xor => binary!(Binary::Xor),
                Action::ShiftLeft => binary!(Binary::ShiftLeft),
                Action::ShiftRight => binary!(Binary::ShiftRight),
                Action::SignedShiftRight => binary!(Binary::SignedShiftRight),
                Action::RotateLeft => binary!(Binary::RotateLeft),
                Action::Equal => binary!(Binary::Equal),
                Action::Less => binary!(Binary::Less),
                Action::SignedLess => binary!(Binary::SignedLess),
                Action::Binary => named_binary(step, file, graph),
                Action::Lanes => lanes(step, file, graph),
                Action::Select => file[to] = graph.select(file[step.c as usize], a, file[step.b as usize]),
                Action::Load1 => load!(1),
                Action::Load2 => load!(2),
                Action::Load4 => load!(4),
                Action::Load8 => load!(8),
                Action::Store1 => store!(1),
                Action::Store2 => store!(2),
                Action::Store4 => store!(4),
                Action::Store8 => store!(8),
                Action::Other => break rest.len() + 1,
            }
        };
        self.proof.reads_secret |= secrets_read != 0;
        left
    }
}

#[inline(never)]
fn named_binary(step: &Step, file: &mut [Value], graph: &mut Graph) {
    file[step.to as usize] = graph.binary(step.binary, step.bits, file[step.a as usize], file[step.b as usize]);
}

#[inline(never)]
fn lanes(step: &Step, file: &mut [Value], graph: &mut Graph) {
    let (op, bits, [a, b]) = (step.binary, step.bits, [step.a, step.b].map(|slot| file[slot as usize]));
    let is_secret = a.secret | b.secret != 0;
    file[step.to as usize] = if a.is_known() && b.is_known() {
        Value::known(op.apply_lanes(bits, a.ones, b.ones))
    } else if (a.is_named() || b.is_named()) && (graph.names_secrets || !is_secret) {
        Value::lanes(op, bits, [a, b], |op, bits, a, b| graph.binary(op, bits, a, b))
    } else if a.secret | b.secret == u64::MAX && matches!(op, Binary::Add | Binary::Subtract) {
        Value::secret(u64::MAX)
    } else {
        Value::lanes(op, bits, [a, b], Value::binary)
    };
}
