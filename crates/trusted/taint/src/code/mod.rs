//! Blocks in a form that is quick to run: constants wait in registers of their own, and blocks know each other.

mod flow;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use twinproof_machine::{Binary, Code, Divide, Exit, Op, Reg, Request, Unary, Wide};

use crate::domain::value::Value;

pub const LASTING: usize = Reg::FIRST_TEMPORARY as usize;

/// A place in [`Program::file`].
pub type Slot = u32;
pub type BlockId = usize;

/// The frequent operations have names of their own, so that one jump finds them.
#[derive(Clone, Copy)]
pub enum Action {
    Move,
    Copy,
    SignExtend,
    Add,
    Subtract,
    Multiply,
    MultiplyHigh,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    RotateLeft,
    Equal,
    Less,
    SignedLess,
    Load1,
    Load2,
    Load4,
    Load8,
    Store1,
    Store2,
    Store4,
    Store8,
    Select,
    Unary,
    Binary,
    Lanes,
    Other,
}

/// An operation. A load or a store has its base in `a` and its offset in `b`, and a store its value in `to`.
#[derive(Clone, Copy)]
pub struct Step {
    pub action: Action,
    pub bits: u8,
    pub unary: Unary,
    pub binary: Binary,
    pub to: Slot,
    pub a: Slot,
    pub b: Slot,
    /// The test of a selection, or the index of an [`Other`].
    pub c: Slot,
}

#[derive(Clone, Copy)]
pub enum Other {
    /// The high word, the low word and the divisor, and the quotient and the remainder.
    Divide(Divide, [Slot; 3], [Slot; 2]),
    Copy {
        to: Slot,
        from: Slot,
        length: Slot,
    },
    Fill {
        to: Slot,
        byte: Slot,
        length: Slot,
    },
    Request {
        request: Request,
        to: Slot,
        length: Slot,
    },
    Assume(Slot),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Jump,
    Call { returns_to: BlockId },
    Return,
}

pub enum End {
    Jump(BlockId),
    Branch { test: Slot, then: BlockId, otherwise: BlockId },
    Computed(Transfer, Slot),
    Done,
    Fault(String),
    Unsupported(String),
}

pub struct Dense {
    pub steps: Vec<Step>,
    pub others: Vec<Other>,
    pub end: End,
    /// About how many values it leaks.
    pub moments: u64,
    /// The address of each instruction, after the index of its first step.
    marks: Vec<(usize, u64)>,
}

impl Dense {
    /// The instruction of a step, or after the last one that of the end.
    pub fn instruction(&self, step: usize) -> u64 {
        self.marks[self.marks.partition_point(|mark| mark.0 <= step) - 1].1
    }

    pub fn last_instruction(&self) -> u64 {
        self.marks[self.marks.len() - 1].1
    }
}

pub struct Place {
    pub address: u64,
    dense: Option<Rc<Dense>>,
    /// How many open regions have their head or their end here.
    pub watchers: u32,
}

pub struct Program<'a> {
    code: &'a dyn Code,
    pub places: Vec<Place>,
    ids: FxHashMap<u64, BlockId>,
    /// The lasting registers, and then temporaries and constants as they are needed.
    pub file: Vec<Value>,
    pub temporaries: Vec<Slot>,
    constants: FxHashMap<u64, Slot>,
    /// The addresses at which paths may meet. No block should run past one.
    cuts: FxHashSet<u64>,
    meetings: FxHashMap<Vec<BlockId>, Option<BlockId>>,
}

/// What a temporary holds before its block has written it.
const STALE: Slot = LASTING as Slot;

impl<'a> Program<'a> {
    pub fn new(code: &'a dyn Code) -> Self {
        let mut file = vec![Value::known(0); LASTING];
        file.push(Value::secret(u64::MAX));
        let (places, ids, temporaries, constants, cuts, meetings) = Default::default();
        Self { code, places, ids, file, temporaries, constants, cuts, meetings }
    }

    pub fn id(&mut self, address: u64) -> BlockId {
        *self.ids.entry(address).or_insert_with(|| {
            self.places.push(Place { address, dense: None, watchers: 0 });
            self.places.len() - 1
        })
    }

    #[inline]
    pub fn block(&mut self, id: BlockId) -> Rc<Dense> {
        self.places[id].dense.clone().unwrap_or_else(|| self.translate(id))
    }

    fn constant(&mut self, value: u64) -> Slot {
        *self.constants.entry(value).or_insert_with(|| {
            self.file.push(Value::known(value));
            self.file.len() as Slot - 1
        })
    }

    fn written(&mut self, register: Reg, slots: &mut [Slot]) -> Slot {
        let index = usize::from(register.0);
        if let Some(temporary) = index.checked_sub(LASTING) {
            while self.temporaries.len() <= temporary {
                self.temporaries.push(self.file.len() as Slot);
                self.file.push(Value::known(0));
            }
            slots[index] = self.temporaries[temporary];
        }
        slots[index]
    }

    #[inline(never)]
    fn translate(&mut self, id: BlockId) -> Rc<Dense> {
        let address = self.places[id].address;
        let mut block = self.code.block(address);
        let is_cut = |op: &&Op| matches!(op, Op::Mark(mark) if *mark != address && self.cuts.contains(mark));
        if !self.cuts.is_empty()
            && let Some(&Op::Mark(end)) = block.ops.iter().find(is_cut)
        {
            block = self.code.block_until(address, end);
        }
        let count = LASTING.max(block.registers.into()) as Slot;
        let mut slots: Vec<Slot> = (0..count).map(|register| register.min(STALE)).collect();
        let moments = block.ops.iter().fold(1, |moments, op| match op {
            Op::Load { .. } | Op::Store { .. } | Op::Assume(_) => moments + 1,
            Op::Divide(_) | Op::Wide { .. } => moments + 3,
            _ => moments,
        });
        let mut dense = Dense {
            steps: Vec::with_capacity(block.ops.len()),
            others: vec![],
            end: End::Done,
            moments,
            marks: vec![],
        };
        for &op in &block.ops {
            match op {
                Op::Mark(address) => dense.marks.push((dense.steps.len(), address)),
                Op::Constant { to, value } if usize::from(to.0) >= LASTING => {
                    slots[usize::from(to.0)] = self.constant(value)
                }
                _ => dense.steps.push(self.step(op, &mut slots, &mut dense.others)),
            }
        }
        let read = |register: Reg| slots[usize::from(register.0)];
        dense.end = match block.exit {
            Exit::Jump(target) => End::Jump(self.id(target)),
            Exit::Branch { test, then, otherwise } => {
                End::Branch { test: read(test), then: self.id(then), otherwise: self.id(otherwise) }
            }
            Exit::Indirect(target) => End::Computed(Transfer::Jump, read(target)),
            Exit::Call { target, returns_to } => {
                End::Computed(Transfer::Call { returns_to: self.id(returns_to) }, read(target))
            }
            Exit::Return(target) => End::Computed(Transfer::Return, read(target)),
            Exit::End => End::Done,
            Exit::Fault(text) => End::Fault(text),
            Exit::Unsupported(text) => End::Unsupported(text),
        };
        self.places[id].dense.insert(dense.into()).clone()
    }

    fn step(&mut self, op: Op, slots: &mut [Slot], others: &mut Vec<Other>) -> Step {
        let blank =
            Step { action: Action::Other, bits: 64, unary: Unary::Copy, binary: Binary::Add, to: 0, a: 0, b: 0, c: 0 };
        let read = |register: Reg| slots[usize::from(register.0)];
        let mut other = |other| {
            others.push(other);
            (Step { c: others.len() as Slot - 1, ..blank }, None)
        };
        let access = |actions: [Action; 4], bytes: u8, base, offset: i32| Step {
            action: actions[bytes.ilog2() as usize],
            bits: 8 * bytes,
            a: read(base),
            b: offset as Slot,
            ..blank
        };
        let (step, result) = match op {
            Op::Mark(_) => unreachable!("a mark is no step"),
            Op::Constant { to, value } => (Step { action: Action::Move, a: self.constant(value), ..blank }, Some(to)),
            Op::Unary { op, bits, to, a } => {
                let action = match op {
                    Unary::Copy if bits == 64 => Action::Move,
                    Unary::Copy => Action::Copy,
                    Unary::SignExtend => Action::SignExtend,
                    _ => Action::Unary,
                };
                (Step { action, bits, unary: op, a: read(a), ..blank }, Some(to))
            }
            Op::Binary { op, bits, to, a, b } => {
                (Step { action: action_of(op), bits, binary: op, a: read(a), b: read(b), ..blank }, Some(to))
            }
            Op::Lanes { op, bits, to, a, b } => {
                (Step { action: Action::Lanes, bits, binary: op, a: read(a), b: read(b), ..blank }, Some(to))
            }
            Op::Select { to, test, then, otherwise } => {
                (Step { action: Action::Select, a: read(then), b: read(otherwise), c: read(test), ..blank }, Some(to))
            }
            Op::Load { bytes, to, base, offset } => {
                (access([Action::Load1, Action::Load2, Action::Load4, Action::Load8], bytes, base, offset), Some(to))
            }
            Op::Store { bytes, from, base, offset } => {
                let actions = [Action::Store1, Action::Store2, Action::Store4, Action::Store8];
                (Step { to: read(from), ..access(actions, bytes, base, offset) }, None)
            }
            Op::Divide(divide) => {
                let operands = [divide.high, divide.low, divide.divisor].map(read);
                other(Other::Divide(
                    divide,
                    operands,
                    [divide.quotient, divide.remainder].map(|it| self.written(it, slots)),
                ))
            }
            Op::Wide { op, length } => other(match (op, read(length)) {
                (Wide::Copy { to, from }, length) => Other::Copy { to: read(to), from: read(from), length },
                (Wide::Fill { to, byte }, length) => Other::Fill { to: read(to), byte: read(byte), length },
                (Wide::Request(request, to), length) => Other::Request { request, to: read(to), length },
            }),
            Op::Assume(test) => other(Other::Assume(read(test))),
        };
        Step { to: result.map_or(step.to, |to| self.written(to, slots)), ..step }
    }
}

fn action_of(op: Binary) -> Action {
    match op {
        Binary::Add => Action::Add,
        Binary::Subtract => Action::Subtract,
        Binary::Multiply => Action::Multiply,
        Binary::MultiplyHigh => Action::MultiplyHigh,
        Binary::And => Action::And,
        Binary::Or => Action::Or,
        Binary::Xor => Action::Xor,
        Binary::ShiftLeft => Action::ShiftLeft,
        Binary::ShiftRight => Action::ShiftRight,
        Binary::SignedShiftRight => Action::SignedShiftRight,
        Binary::RotateLeft => Action::RotateLeft,
        Binary::Equal => Action::Equal,
        Binary::Less => Action::Less,
        Binary::SignedLess => Action::SignedLess,
        Binary::SignedMultiplyHigh | Binary::CarrylessLow | Binary::CarrylessHigh => Action::Binary,
    }
}
