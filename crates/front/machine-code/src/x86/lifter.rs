//! The state of lifting a block, and the operands of its instructions.

use iced_x86::{Instruction, OpKind, Register};
use twinproof_machine::{Builder, Exit, Reg, Word, mask};

use super::abi::{FS_BASE, RSP};
use super::flags::Flags;

pub struct Lifter<'b> {
    pub block: &'b Builder,
    pub instruction: Instruction,
    pub flags: Flags<'b>,
    /// Of the operand in memory, from before the instruction wrote any register.
    pub address: Word<'b>,
}

/// What follows an instruction.
pub enum Flow {
    Next,
    /// The block goes on at this address.
    Skip(u64),
    Exit(Exit),
}

impl<'b> Lifter<'b> {
    pub fn new(block: &'b Builder) -> Self {
        Self { block, instruction: Instruction::default(), flags: Flags::default(), address: block.word(0) }
    }

    /// Gives nothing if the instruction is not supported, as do the functions for each family of instructions.
    pub fn lift(&mut self, instruction: Instruction) -> Option<Flow> {
        self.instruction = instruction;
        for operand in 0..instruction.op_count() {
            let register = instruction.op_register(operand);
            match instruction.op_kind(operand) {
                OpKind::Register if !(register.is_gpr() || register.is_xmm() || register.is_ymm()) => return None,
                OpKind::Memory if instruction.memory_segment() == Register::GS => return None,
                OpKind::Memory if !instruction.is_vsib() => self.address = self.address_with(self.index()),
                _ => {}
            }
        }
        if instruction.is_string_instruction() {
            return self.string();
        }
        let plain = |lifted: Option<()>| lifted.map(|()| Flow::Next);
        plain(self.integer().or_else(|| self.bit_operation()))
            .or_else(|| self.control())
            .or_else(|| plain(self.vector()))
    }

    fn index(&self) -> Word<'b> {
        let index = self.instruction.memory_index();
        if index.is_gpr() { self.block.get(full(index)) } else { self.block.word(0) }
    }

    /// The address of the operand in memory, given the value of its index.
    pub fn address_with(&self, index: Word<'b>) -> Word<'b> {
        let instruction = &self.instruction;
        let base = instruction.memory_base();
        let is_narrow = base.is_gpr32() || base == Register::EIP || instruction.memory_index().is_gpr32();
        // The decoder has added the instruction pointer to the displacement.
        let base = if base.is_gpr() { self.block.get(full(base)) } else { self.block.word(0) };
        let offset = base + (index << u64::from(instruction.memory_index_scale().ilog2()));
        let address = (offset + instruction.memory_displacement64()).low(if is_narrow { 32 } else { 64 });
        let is_local =
            instruction.memory_segment() == Register::FS && instruction.mnemonic() != iced_x86::Mnemonic::Lea;
        if is_local { self.block.get(FS_BASE) + address } else { address }
    }

    /// The address if `is_accessed`, and otherwise one in the red zone, for an access that is not to happen.
    pub fn address_if(&self, is_accessed: Word<'b>, address: Word<'b>) -> Word<'b> {
        is_accessed.select(address, self.block.get(RSP) - 8)
    }

    pub fn store_if(&self, is_stored: Word<'b>, bytes: u8, address: Word<'b>, value: Word<'b>) {
        let address = self.address_if(is_stored, address);
        self.block.store(bytes, address, is_stored.select(value, self.block.load(bytes, address)));
    }

    pub fn is_memory(&self, operand: u32) -> bool {
        self.instruction.op_kind(operand) == OpKind::Memory
    }

    pub fn register(&self, operand: u32) -> Option<Register> {
        let is_register =
            operand < self.instruction.op_count() && self.instruction.op_kind(operand) == OpKind::Register;
        is_register.then(|| self.instruction.op_register(operand))
    }

    /// The size of a register or of memory.
    pub fn bytes(&self, operand: u32) -> usize {
        self.register(operand).map_or_else(|| self.instruction.memory_size().size(), Register::size)
    }

    /// The same in bits, of an operand that fits a word.
    pub fn bits(&self, operand: u32) -> u8 {
        8 * self.bytes(operand).clamp(1, 8) as u8
    }

    /// A general register, memory of up to a word, or an immediate, which is extended as the instruction extends it.
    pub fn read(&self, operand: u32) -> Word<'b> {
        match self.instruction.op_kind(operand) {
            OpKind::Register => self.get(self.instruction.op_register(operand)),
            OpKind::Memory => self.block.load(self.bits(operand) / 8, self.address),
            _ => self.block.word(self.instruction.try_immediate(operand).unwrap_or_default()),
        }
    }

    pub fn write(&self, operand: u32, value: Word<'b>) {
        match self.register(operand) {
            Some(register) => self.set(register, value),
            None => self.block.store(self.bits(operand) / 8, self.address, value),
        }
    }

    pub fn get(&self, register: Register) -> Word<'b> {
        let (at, bits) = position(register);
        self.block.get(full(register)).field(at, bits)
    }

    pub fn set(&self, register: Register, value: Word<'b>) {
        self.block.set(full(register), self.merged(register, value));
    }

    /// Unless `test` holds, not even the upper half changes.
    pub fn set_if(&self, test: Word<'b>, register: Register, value: Word<'b>) {
        self.block.set(full(register), test.select(self.merged(register, value), self.block.get(full(register))));
    }

    /// The whole register after a write to a part of it.
    fn merged(&self, register: Register, value: Word<'b>) -> Word<'b> {
        let (at, bits) = position(register);
        if bits >= 32 { value & mask(bits) } else { self.block.get(full(register)).with_field(at, bits, value) }
    }
}

fn full(register: Register) -> Reg {
    Reg(register.full_register().number() as u16)
}

/// The first bit of a general register within the whole one, and its width.
fn position(register: Register) -> (u8, u8) {
    let is_high = matches!(register, Register::AH | Register::CH | Register::DH | Register::BH);
    (if is_high { 8 } else { 0 }, 8 * register.size().clamp(1, 8) as u8)
}

/// The registers for the low and the high half of a product of two numbers of this width.
pub fn accumulator(bits: u8) -> [Register; 2] {
    match bits {
        8 => [Register::AL, Register::AH],
        16 => [Register::AX, Register::DX],
        32 => [Register::EAX, Register::EDX],
        _ => [Register::RAX, Register::RDX],
    }
}
