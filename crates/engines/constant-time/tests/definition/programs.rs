//! Small random programs with few inputs.

use std::sync::Arc;

use fastrand::Rng;
use twinproof_machine::Binary::*;
use twinproof_machine::{
    Binary, Block, Code, Divide, Exit, Frame, Image, Op, Reg, Request, Segment, Task, Unary, Wide,
};

/// Of the first byte of the secret and of the public input. The program clears the rest.
pub const INPUT_MASK: u8 = 15;
/// The registers below this one hold data. The first two start with the secret, and the next two with the public input.
pub const DATA: u16 = 6;
const COUNTERS: u16 = 16;
/// The memory lies across two pages of the pass.
const MEMORY: u64 = 0x10f0;
const MEMORY_SIZE: u64 = 48;
const BINARY: [Binary; 23] = [
    Add,
    Add,
    Subtract,
    Subtract,
    Multiply,
    MultiplyHigh,
    SignedMultiplyHigh,
    And,
    And,
    And,
    Or,
    Or,
    Xor,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRight,
    SignedShiftRight,
    RotateLeft,
    Equal,
    Less,
    SignedLess,
    CarrylessLow,
];
const UNARY: [Unary; 7] = [
    Unary::Copy,
    Unary::SignExtend,
    Unary::CountOnes,
    Unary::LeadingZeros,
    Unary::TrailingZeros,
    Unary::SwapBytes,
    Unary::Substitute,
];

/// The address of an instruction is 1000 times the number of its block, plus its position.
#[derive(Clone)]
pub struct Program {
    blocks: Vec<Block>,
    current: usize,
    rng: Rng,
}

fn address(block: usize) -> u64 {
    1000 * block as u64
}

impl Code for Program {
    fn block(&self, at: u64) -> Block {
        self.blocks[at as usize / 1000].clone()
    }

    fn frames(&self, _: u64) -> Vec<Frame> {
        Vec::new()
    }

    fn instruction(&self, _: u64) -> Option<String> {
        None
    }
}

impl Program {
    pub fn random(seed: u64) -> Self {
        let mut program = Self::start(seed);
        program.statements(0);
        program
    }

    fn start(seed: u64) -> Self {
        let mut program = Self { blocks: Vec::new(), current: 0, rng: Rng::with_seed(seed) };
        program.new_block();
        for (request, first) in [(Request::Secret, 0), (Request::Public, 2)] {
            let (base, length) = (program.constant(MEMORY), program.constant(1));
            program.push(Op::Wide { op: Wide::Request(request, base), length });
            program.push(Op::Load { bytes: 1, to: Reg(first), base, offset: 0 });
            let input = program.with(And, Reg(first), INPUT_MASK.into());
            program.push(Op::Store { bytes: 1, from: input, base, offset: 0 });
            (first..first + 2).for_each(|to| program.copy(Reg(to), input));
        }
        program
    }

    pub fn task(&self) -> Task {
        let memory = Segment {
            name: "data".into(),
            address: MEMORY,
            size: MEMORY_SIZE,
            bytes: (0..32).collect(),
            is_undefined: false,
            is_writable: true,
        };
        Task { image: Image { code: Arc::new(self.clone()), segments: vec![memory], registers: Vec::new() }, entry: 0 }
    }

    /// The same, which then branches on some bits of a register.
    pub fn leaking(&self, register: Reg, bits: u64) -> Self {
        let mut program = self.clone();
        let test = program.with(And, register, bits);
        program.branch(test);
        program
    }

    /// The same, which then has a fault if a register has this value.
    pub fn faulting(&self, register: Reg, value: u64) -> Self {
        let mut program = self.clone();
        let test = program.with(Equal, register, value);
        let test = program.declassified(test);
        let [then, _] = program.branch(test);
        program.blocks[then].exit = Exit::Fault("fails".into());
        program
    }

    /// The secret leaks if a byte is other than the public input that was stored there. A store at an unknown address
    /// may change it, but no bit of the secret word around it.
    pub fn overwriting() -> Self {
        let mut program = Self::start(0);
        let store = |program: &mut Self, bytes, from, base| program.push(Op::Store { bytes, from, base, offset: 0 });
        let (base, choice) = (program.constant(MEMORY + 4), program.with(And, Reg(2), 4));
        let other = program.with(Xor, Reg(2), 1);
        let high = program.with(ShiftLeft, Reg(0), 8);
        let word = program.define(|to| Op::Binary { op: Or, bits: 64, to, a: high, b: other });
        let place = program.with(Add, choice, MEMORY + 4);
        store(&mut program, 4, high, base);
        program.push(Op::Store { bytes: 1, from: Reg(2), base, offset: 0 });
        store(&mut program, 4, word, place);
        let byte = program.define(|to| Op::Load { bytes: 1, to, base, offset: 0 });
        let is_same = program.define(|to| Op::Binary { op: Equal, bits: 64, to, a: byte, b: Reg(2) });
        program.current = program.branch(is_same)[1];
        program.leaking(Reg(0), 1)
    }

    fn new_block(&mut self) -> usize {
        let ops = vec![Op::Mark(address(self.blocks.len()))];
        self.blocks.push(Block { ops, exit: Exit::End, registers: Reg::FIRST_TEMPORARY });
        self.blocks.len() - 1
    }

    fn push(&mut self, op: Op) {
        let ops = &mut self.blocks[self.current].ops;
        ops.extend([Op::Mark(address(self.current) + ops.len() as u64), op]);
    }

    fn define(&mut self, op: impl FnOnce(Reg) -> Op) -> Reg {
        let to = Reg(self.blocks[self.current].registers);
        self.blocks[self.current].registers += 1;
        self.push(op(to));
        to
    }

    fn constant(&mut self, value: u64) -> Reg {
        self.define(|to| Op::Constant { to, value })
    }

    fn copy(&mut self, to: Reg, a: Reg) {
        self.push(Op::Unary { op: Unary::Copy, bits: 64, to, a });
    }

    fn with(&mut self, op: Binary, a: Reg, constant: u64) -> Reg {
        let b = self.constant(constant);
        self.define(|to| Op::Binary { op, bits: 64, to, a, b })
    }

    fn declassified(&mut self, from: Reg) -> Reg {
        let (base, length) = (self.constant(MEMORY + MEMORY_SIZE - 8), self.constant(8));
        self.push(Op::Store { bytes: 8, from, base, offset: 0 });
        self.push(Op::Wide { op: Wide::Request(Request::Declassify, base), length });
        self.define(|to| Op::Load { bytes: 8, to, base, offset: 0 })
    }

    fn branch(&mut self, test: Reg) -> [usize; 2] {
        let sides = [self.new_block(), self.new_block()];
        self.blocks[self.current].exit = Exit::Branch { test, then: address(sides[0]), otherwise: address(sides[1]) };
        sides
    }

    fn go_to(&mut self, block: usize) {
        self.blocks[self.current].exit = Exit::Jump(address(block));
        self.current = block;
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn data(&mut self) -> Reg {
        Reg(self.rng.u16(..DATA))
    }

    fn operand(&mut self) -> Reg {
        let constant = self.pick(&[0, 1, 2, 3, 5, 7, 8, 12, 0xf0, 0xff, 1 << 31, u64::MAX, u64::MAX - 6]);
        if self.rng.u8(..3) == 0 { self.constant(constant) } else { self.data() }
    }

    /// Something that is likely to be public, so that many programs hold.
    fn control(&mut self) -> Reg {
        Reg(if self.rng.u8(..12) == 0 { self.rng.u16(..DATA) } else { self.pick(&[2, 3, 3, 4, COUNTERS]) })
    }

    fn small(&mut self, masks: &[u64]) -> Reg {
        let (register, mask) = (self.control(), self.pick(masks));
        self.with(And, register, mask)
    }

    fn place(&mut self) -> Reg {
        let index = self.small(&[0, 0, 1, 3, 6, 15, 31]);
        let start = MEMORY + self.rng.u64(..20);
        self.with(Add, index, start)
    }

    fn test(&mut self) -> Reg {
        let (op, register, constant) =
            (self.pick(&[Less, Less, SignedLess, Equal, And]), self.control(), self.rng.u64(..16));
        self.with(op, register, constant)
    }

    fn statements(&mut self, depth: u16) {
        for _ in 0..self.rng.u8(1..if depth == 0 { 9 } else { 4 }) {
            if depth < 2 && self.rng.u8(..4) == 0 { self.compound(depth) } else { self.simple() }
        }
    }

    fn simple(&mut self) {
        let (to, bits, bytes) = (self.data(), self.pick(&[64, 64, 32, 16, 8]), self.pick(&[1, 2, 4, 8]));
        let (a, b) = (self.operand(), self.operand());
        let op = match self.rng.u8(..24) {
            0..10 => Op::Binary { op: self.pick(&BINARY), bits, to, a, b },
            10 | 11 => Op::Unary { op: self.pick(&UNARY), bits, to, a },
            12 => Op::Lanes { op: self.pick(&BINARY), bits: bits.min(32), to, a, b },
            13 => Op::Select { to, test: self.data(), then: a, otherwise: b },
            14..17 => Op::Load { bytes, to, base: self.place(), offset: 0 },
            17..20 => Op::Store { bytes, from: a, base: self.place(), offset: 0 },
            20 => {
                let (to, from) = (self.place(), self.place());
                Op::Wide {
                    op: self.pick(&[Wide::Copy { to, from }, Wide::Fill { to, byte: a }]),
                    length: self.small(&[3, 9]),
                }
            }
            21 => {
                let (high, low, divisor) = (self.small(&[0, 0, 0, 1]), self.control(), self.control());
                let offset = self.rng.u64(..3);
                let divisor = self.with(Add, divisor, offset);
                Op::Divide(Divide {
                    signed: self.rng.bool(),
                    bits,
                    quotient: to,
                    remainder: Reg(4),
                    high,
                    low,
                    divisor,
                })
            }
            22 => Op::Assume(self.test()),
            _ => Op::Unary { op: Unary::Copy, bits: 64, to, a: self.declassified(a) },
        };
        self.push(op);
    }

    fn compound(&mut self, depth: u16) {
        let (end, counter) = (self.new_block(), Reg(COUNTERS + depth));
        let sides = match self.rng.u8(..5) {
            0 | 1 => {
                let test = self.test();
                self.branch(test)
            }
            2 => {
                let (sides, choice) = ([self.new_block(), self.new_block()], self.small(&[1]));
                let distance = self.with(Multiply, choice, address(1));
                let target = self.with(Add, distance, address(sides[0]));
                self.blocks[self.current].exit = Exit::Indirect(target);
                sides
            }
            _ => {
                let (head, start) = (self.new_block(), self.small(&[0, 7, 15]));
                self.copy(counter, start);
                self.go_to(head);
                self.statements(depth + 1);
                let (next, bound) = (self.with(Add, counter, 1), self.small(&[3, 15]));
                self.copy(counter, next);
                let test = self.define(|to| Op::Binary { op: Less, bits: 64, to, a: counter, b: bound });
                self.blocks[self.current].exit = Exit::Branch { test, then: address(head), otherwise: address(end) };
                self.current = end;
                return;
            }
        };
        for side in sides {
            self.current = side;
            self.statements(depth + 1);
            self.go_to(end);
        }
    }
}
