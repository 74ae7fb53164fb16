//! Blocks as they are being written, an operation at a time.

use rustc_hash::FxHashMap;
use twinproof_machine::{Binary, Block, Divide, Exit, Op, Reg, Request, Unary, Wide};
use twinproof_source::Span;

use crate::layout::Cell;
use crate::{CODE, Place, Role};

/// A register, if the address is computed, and a constant to add to it.
#[derive(Clone, Copy)]
pub struct Address(pub Option<Reg>, pub u64);

#[derive(Default)]
pub struct Writer {
    pub blocks: FxHashMap<u64, Block>,
    pub places: Vec<Place>,
    ops: Vec<Op>,
    /// How many temporaries are in use, and the most that the block has needed.
    pub used: u16,
    most: u16,
    /// Whether the registers have run out, so that the code is wrong.
    pub has_overflowed: bool,
}

impl Address {
    pub fn fixed(address: u64) -> Self {
        Self(None, address)
    }

    pub fn plus(self, offset: u64) -> Self {
        Self(self.0, self.1.wrapping_add(offset))
    }
}

impl Writer {
    /// The address of a new instruction.
    pub fn place(&mut self, span: Span, role: Role) -> u64 {
        self.places.push(Place { span, role });
        CODE + self.places.len() as u64 - 1
    }

    /// Starts a new instruction.
    pub fn mark(&mut self, span: Span, role: Role) {
        let address = self.place(span, role);
        self.push(Op::Mark(address));
    }

    pub fn push(&mut self, op: Op) {
        self.ops.push(op);
    }

    /// The next operation must be a mark, which gives the next block its address.
    pub fn end(&mut self, exit: Exit) {
        let ops = std::mem::take(&mut self.ops);
        let Some(&Op::Mark(address)) = ops.first() else { unreachable!("a block starts with a mark") };
        self.blocks.insert(address, Block { ops, exit, registers: Reg::FIRST_TEMPORARY + self.most });
        (self.used, self.most) = (0, 0);
    }

    fn fresh(&mut self) -> Reg {
        let register = Reg(Reg::FIRST_TEMPORARY + self.used);
        if register.0 < u16::MAX - 1 {
            self.used += 1;
        } else {
            self.has_overflowed = true;
        }
        self.most = self.most.max(self.used);
        register
    }

    fn result(&mut self, op: impl FnOnce(Reg) -> Op) -> Reg {
        let to = self.fresh();
        self.push(op(to));
        to
    }

    pub fn constant(&mut self, value: u64) -> Reg {
        self.result(|to| Op::Constant { to, value })
    }

    pub fn unary(&mut self, op: Unary, bits: u8, a: Reg) -> Reg {
        self.result(|to| Op::Unary { op, bits, to, a })
    }

    pub fn binary(&mut self, op: Binary, bits: u8, a: Reg, b: Reg) -> Reg {
        self.result(|to| Op::Binary { op, bits, to, a, b })
    }

    /// With a constant as the second operand.
    pub fn with(&mut self, op: Binary, bits: u8, a: Reg, b: u64) -> Reg {
        let b = self.constant(b);
        self.binary(op, bits, a, b)
    }

    pub fn select(&mut self, test: Reg, then: Reg, otherwise: Reg) -> Reg {
        self.result(|to| Op::Select { to, test, then, otherwise })
    }

    pub fn negate_if(&mut self, test: Reg, bits: u8, a: Reg) -> Reg {
        let zero = self.constant(0);
        let negated = self.binary(Binary::Subtract, bits, zero, a);
        self.select(test, negated, a)
    }

    /// The quotient and the remainder of numbers without a sign.
    pub fn divide(&mut self, low: Reg, divisor: Reg) -> (Reg, Reg) {
        let (high, quotient, remainder) = (self.constant(0), self.fresh(), self.fresh());
        self.push(Op::Divide(Divide { signed: false, bits: 64, quotient, remainder, high, low, divisor }));
        (quotient, remainder)
    }

    /// A division by 1 leaks its operand and does nothing else, where a branch would double the paths.
    pub fn leak(&mut self, value: Reg) {
        let one = self.constant(1);
        self.divide(value, one);
    }

    fn base(&mut self, Address(computed, constant): Address) -> Reg {
        match computed {
            Some(computed) => self.with(Binary::Add, 64, computed, constant),
            None => self.constant(constant),
        }
    }

    pub fn load(&mut self, address: Address, cell: Cell) -> Reg {
        let base = self.base(address);
        let value = self.result(|to| Op::Load { bytes: cell.bytes, to, base, offset: 0 });
        if cell.is_signed { self.unary(Unary::SignExtend, 8 * cell.bytes, value) } else { value }
    }

    pub fn store(&mut self, address: Address, cell: Cell, from: Reg) {
        let base = self.base(address);
        self.push(Op::Store { bytes: cell.bytes, from, base, offset: 0 });
    }

    pub fn copy(&mut self, to: Address, from: Address, size: u64) {
        let (to, from, length) = (self.base(to), self.base(from), self.constant(size));
        self.push(Op::Wide { op: Wide::Copy { to, from }, length });
    }

    pub fn request(&mut self, request: Request, address: Address, size: u64) {
        let (base, length) = (self.base(address), self.constant(size));
        self.push(Op::Wide { op: Wide::Request(request, base), length });
    }
}
