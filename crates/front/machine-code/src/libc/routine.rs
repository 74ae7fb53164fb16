//! Writes the blocks of one routine. A word borrows its block, so only registers and memory hold values past a branch.

use twinproof_machine::{Binary, Block, Builder, Exit, Op, Reg, Wide, Word};

use crate::x86::convention::RESULT;

/// What a register holds, a constant, or a word.
pub(crate) trait Value: Copy {
    fn word(self, block: &Builder) -> Word<'_>;
}

impl Value for Reg {
    fn word(self, block: &Builder) -> Word<'_> {
        block.get(self)
    }
}

impl Value for u64 {
    fn word(self, block: &Builder) -> Word<'_> {
        block.word(self)
    }
}

impl Value for Word<'_> {
    fn word(self, block: &Builder) -> Word<'_> {
        block.word(self)
    }
}

pub(crate) struct Routine {
    name: &'static str,
    entry: u64,
    /// Each has the address after that of the one before.
    blocks: Vec<Option<Block>>,
    /// The block under way, and its address.
    block: Builder,
    address: u64,
}

/// Control.
impl Routine {
    pub fn new(name: &'static str, entry: u64) -> Self {
        let mut routine = Self { name, entry, blocks: vec![None], block: Builder::default(), address: entry };
        routine.begin(entry);
        routine
    }

    pub fn finish(self) -> Vec<Block> {
        self.blocks.into_iter().map(|block| block.expect("each label gets a block")).collect()
    }

    pub fn label(&mut self) -> u64 {
        self.blocks.push(None);
        self.entry + self.blocks.len() as u64 - 1
    }

    pub fn begin(&mut self, label: u64) {
        assert_eq!(self.block.size(), 0, "the block before has ended");
        self.address = label;
        self.block.push(Op::Mark(label));
    }

    pub fn end(&mut self, exit: Exit) {
        self.blocks[(self.address - self.entry) as usize] = Some(std::mem::take(&mut self.block).finish(exit));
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

    /// Unless `test` gives 0, does `body`, which must not come back.
    pub fn when(&mut self, test: impl FnOnce(&Self) -> Word<'_>, body: impl FnOnce(&mut Self)) {
        let (test, then, otherwise) = (test(self).register(), self.label(), self.label());
        self.end(Exit::Branch { test, then, otherwise });
        self.begin(then);
        body(self);
        self.begin(otherwise);
    }

    pub fn when_equal(&mut self, a: Reg, b: impl Value, body: impl FnOnce(&mut Self)) {
        self.when(|r| r.get(a).equals(r.get(b)), body);
    }

    /// Returns a result to the caller.
    pub fn give(&mut self, result: impl Value) {
        self.give_with(|r| r.get(result));
    }

    pub fn give_with(&mut self, result: impl FnOnce(&Self) -> Word<'_>) {
        self.set(RESULT, result(self));
        self.leave();
    }

    pub fn fault(&mut self, text: &str) {
        self.end(Exit::Fault(text.to_owned()));
    }

    /// The text completes "it calls the routine ...".
    pub fn unsupported(&mut self, how: &str) {
        self.end(Exit::Unsupported(format!("calls `{}` {how}, which is not modelled", self.name)));
    }
}

/// Data.
impl Routine {
    pub fn get(&self, value: impl Value) -> Word<'_> {
        value.word(&self.block)
    }

    pub fn set(&self, register: Reg, value: impl Value) {
        self.block.set(register, self.get(value));
    }

    /// Clears what a narrow argument has above its bits.
    pub fn narrow(&self, bits: u8, argument: Reg) {
        self.set(argument, self.get(argument).low(bits));
    }

    pub fn less(&self, a: impl Value, b: impl Value) -> Word<'_> {
        self.get(a).binary(Binary::Less, 64, self.get(b))
    }

    pub fn is_among(&self, a: Reg, values: impl IntoIterator<Item = impl Into<u64>>) -> Word<'_> {
        values.into_iter().fold(self.get(0), |any, value| any | self.get(a).equals(value.into()))
    }

    pub fn load(&self, bytes: u8, address: impl Value) -> Word<'_> {
        self.block.load(bytes, self.get(address))
    }

    pub fn store(&self, bytes: u8, address: impl Value, value: impl Value) {
        self.block.store(bytes, self.get(address), self.get(value));
    }

    pub fn wide(&self, op: Wide, length: impl Value) {
        self.block.push(Op::Wide { op, length: self.get(length).register() });
    }

    pub fn copy(&self, to: impl Value, from: impl Value, length: impl Value) {
        self.wide(Wide::Copy { to: self.get(to).register(), from: self.get(from).register() }, length);
    }

    pub fn fill(&self, to: impl Value, byte: impl Value, length: impl Value) {
        self.wide(Wide::Fill { to: self.get(to).register(), byte: self.get(byte).register() }, length);
    }

    pub fn remainder(&self, value: impl Value, divisor: u64) -> Word<'_> {
        self.block.divide(false, 64, [self.get(0), self.get(value), self.get(divisor)])[1]
    }

    /// Leaks the whole value, as finding its digits does.
    pub fn reveal(&self, value: impl Value) {
        self.remainder(value, 10);
    }
}
