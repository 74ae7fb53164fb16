//! Writes the blocks of one routine. What an operation returns is a temporary, which ends with its block: after any
//! branch, only the routine's own registers and memory still hold values.

use twinproof_machine::{Binary, Block, Divide, Exit, Op, Reg, Unary, Wide};

use crate::x86::convention::RESULT;

/// A register or a constant.
pub(crate) trait Operand: Copy {
    fn register(self, builder: &mut Builder) -> Reg;
}

impl Operand for Reg {
    fn register(self, _: &mut Builder) -> Reg {
        self
    }
}

impl Operand for u64 {
    fn register(self, builder: &mut Builder) -> Reg {
        builder.temporary(|to| Op::Constant { to, value: self })
    }
}

pub(crate) struct Builder {
    pub name: &'static str,
    entry: u64,
    /// Each has the address after that of the one before.
    blocks: Vec<Option<Block>>,
    current: u64,
    ops: Vec<Op>,
    registers: u16,
}

impl Builder {
    pub fn new(name: &'static str, entry: u64) -> Self {
        let ops = vec![Op::Mark(entry)];
        Self { name, entry, blocks: vec![None], current: entry, ops, registers: Reg::FIRST_TEMPORARY }
    }

    pub fn finish(self) -> Vec<Block> {
        self.blocks.into_iter().map(|block| block.expect("each label gets a block")).collect()
    }

    pub fn label(&mut self) -> u64 {
        self.blocks.push(None);
        self.entry + self.blocks.len() as u64 - 1
    }

    pub fn begin(&mut self, label: u64) {
        (self.current, self.ops, self.registers) = (label, vec![Op::Mark(label)], Reg::FIRST_TEMPORARY);
    }

    pub fn end(&mut self, exit: Exit) {
        let block = Block { ops: std::mem::take(&mut self.ops), exit, registers: self.registers };
        self.blocks[(self.current - self.entry) as usize] = Some(block);
    }

    pub fn jump(&mut self, label: u64) {
        self.end(Exit::Jump(label));
    }

    /// Starts a block that can be jumped back to.
    pub fn here(&mut self) -> u64 {
        let label = self.label();
        self.jump(label);
        self.begin(label);
        label
    }

    /// Unless `test` is 0, does `body`, which must not come back.
    pub fn when(&mut self, test: Reg, body: impl FnOnce(&mut Self)) {
        let (then, otherwise) = (self.label(), self.label());
        self.end(Exit::Branch { test, then, otherwise });
        self.begin(then);
        body(self);
        self.begin(otherwise);
    }

    pub fn when_equal(&mut self, a: Reg, b: impl Operand, body: impl FnOnce(&mut Self)) {
        let test = self.equal(a, b);
        self.when(test, body);
    }

    /// Returns a result to the caller.
    pub fn give(&mut self, result: impl Operand) {
        self.set(RESULT, result);
        self.leave();
    }

    pub fn fault(&mut self, text: &str) {
        self.end(Exit::Fault(text.to_owned()));
    }

    /// The text completes "it calls the routine ...".
    pub fn unsupported(&mut self, how: &str) {
        self.end(Exit::Unsupported(format!("calls `{}` {how}, which is not modelled", self.name)));
    }

    fn temporary(&mut self, op: impl FnOnce(Reg) -> Op) -> Reg {
        let to = Reg(self.registers);
        self.registers += 1;
        self.ops.push(op(to));
        to
    }

    pub fn value(&mut self, value: impl Operand) -> Reg {
        self.low(64, value)
    }

    pub fn low(&mut self, bits: u8, a: impl Operand) -> Reg {
        let a = a.register(self);
        self.temporary(|to| Op::Unary { op: Unary::Copy, bits, to, a })
    }

    pub fn set(&mut self, to: Reg, a: impl Operand) {
        let a = a.register(self);
        self.ops.push(Op::Unary { op: Unary::Copy, bits: 64, to, a });
    }

    /// Clears what a narrow argument has above its bits.
    pub fn narrow(&mut self, bits: u8, argument: Reg) {
        self.ops.push(Op::Unary { op: Unary::Copy, bits, to: argument, a: argument });
    }

    pub fn binary(&mut self, op: Binary, a: impl Operand, b: impl Operand) -> Reg {
        let (a, b) = (a.register(self), b.register(self));
        self.temporary(|to| Op::Binary { op, bits: 64, to, a, b })
    }

    pub fn add(&mut self, a: Reg, b: impl Operand) -> Reg {
        self.binary(Binary::Add, a, b)
    }

    pub fn subtract(&mut self, a: impl Operand, b: impl Operand) -> Reg {
        self.binary(Binary::Subtract, a, b)
    }

    pub fn equal(&mut self, a: Reg, b: impl Operand) -> Reg {
        self.binary(Binary::Equal, a, b)
    }

    pub fn less(&mut self, a: impl Operand, b: impl Operand) -> Reg {
        self.binary(Binary::Less, a, b)
    }

    pub fn is_among(&mut self, a: Reg, values: impl IntoIterator<Item = impl Into<u64>>) -> Reg {
        let none = self.value(0);
        values.into_iter().fold(none, |any, value| {
            let is = self.equal(a, value.into());
            self.binary(Binary::Or, any, is)
        })
    }

    pub fn advance(&mut self, register: Reg, by: u64) {
        let sum = self.add(register, by);
        self.set(register, sum);
    }

    pub fn select(&mut self, test: Reg, then: impl Operand, otherwise: impl Operand) -> Reg {
        let (then, otherwise) = (then.register(self), otherwise.register(self));
        self.temporary(|to| Op::Select { to, test, then, otherwise })
    }

    pub fn load(&mut self, bytes: u8, base: impl Operand, offset: i32) -> Reg {
        let base = base.register(self);
        self.temporary(|to| Op::Load { bytes, to, base, offset })
    }

    pub fn store(&mut self, bytes: u8, base: impl Operand, offset: i32, from: impl Operand) {
        let (base, from) = (base.register(self), from.register(self));
        self.ops.push(Op::Store { bytes, from, base, offset });
    }

    pub fn wide(&mut self, op: Wide, length: impl Operand) {
        let length = length.register(self);
        self.ops.push(Op::Wide { op, length });
    }

    pub fn zero(&mut self, to: Reg, length: impl Operand) {
        let byte = self.value(0);
        self.wide(Wide::Fill { to, byte }, length);
    }

    pub fn remainder(&mut self, low: Reg, divisor: u64) -> Reg {
        let (high, quotient, divisor) = (self.value(0), self.value(0), self.value(divisor));
        self.temporary(|remainder| {
            Op::Divide(Divide { signed: false, bits: 64, quotient, remainder, high, low, divisor })
        })
    }

    /// Leaks the whole value, as finding its digits does.
    pub fn reveal(&mut self, value: Reg) {
        self.remainder(value, 10);
    }
}
