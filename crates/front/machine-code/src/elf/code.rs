//! Serves the blocks of an image: lifted instructions, routines of the C library, and stubs.

use twinproof_machine::{Block, Code, Exit, Frame, Op, Reg, Segment};

use super::debug::{Debug, demangle};
use super::stubs::{Stub, Stubs};
use crate::{libc, x86};

pub(super) struct Program {
    /// The segments with code, in the order of their addresses.
    pub segments: Vec<Segment>,
    pub units: Vec<Debug>,
    pub stubs: Stubs,
    /// The address of the executable's `main`.
    pub main: Option<u64>,
}

impl Program {
    /// The segment with an address, and its bytes from there on.
    fn bytes(&self, address: u64) -> Option<(&Segment, &[u8])> {
        let segment = self.segments[..self.segments.partition_point(|segment| segment.address <= address)].last()?;
        let bytes = segment.bytes.get(usize::try_from(address - segment.address).ok()?..)?;
        (!bytes.is_empty()).then_some((segment, bytes))
    }

    /// Ends a block before an instruction that uses a missing variable, which would otherwise pass for a fault.
    fn stop_at_missing_data(&self, mut block: Block) -> Block {
        let mut start = 0;
        for (index, op) in block.ops.iter().enumerate() {
            let name = match *op {
                Op::Mark(address) => {
                    start = index;
                    self.missing_within(address)
                }
                Op::Constant { value, .. } => self.stubs.missing_data.get(&value),
                _ => None,
            };
            if let Some(name) = name {
                block.exit = missing("uses", name);
                block.ops.truncate(start + 1);
                break;
            }
        }
        block
    }

    /// The missing variable whose address is part of an instruction.
    fn missing_within(&self, address: u64) -> Option<&String> {
        let (place, name) = self.stubs.missing_data.range(address..).next()?;
        let before = self.bytes(address)?.1.get(..(place - address) as usize).filter(|bytes| bytes.len() < 16)?;
        x86::disassemble(before, address).is_none().then_some(name)
    }
}

fn missing(verb: &str, name: &str) -> Exit {
    Exit::Unsupported(format!("{verb} `{}`, which is not modelled and which no given file defines", demangle(name)))
}

impl Code for Program {
    fn block(&self, address: u64) -> Block {
        self.block_until(address, address)
    }

    fn block_until(&self, address: u64, end: u64) -> Block {
        let exit = match (self.bytes(address), self.stubs.at(address)) {
            (Some((segment, _)), _) if segment.is_writable => Exit::Unsupported("runs code that can be changed".into()),
            (Some((code, _)), _) => {
                return self.stop_at_missing_data(x86::lift_until(&code.bytes, code.address, address, end));
            }
            (_, Some((Stub::Missing(name), _))) => missing("calls", name),
            (_, Some((Stub::Ifunc { .. }, choice))) => match choice.get() {
                Some(&function) => Exit::Jump(function),
                None => Exit::Unsupported("calls an ifunc whose resolver has not run".into()),
            },
            (None, None) => match libc::block(address, self.main) {
                Some(block) => return block,
                None => Exit::Fault(format!("jumps to {address:#x}, where there is no code")),
            },
        };
        Block { ops: vec![Op::Mark(address)], exit, registers: Reg::FIRST_TEMPORARY }
    }

    fn frames(&self, address: u64) -> Vec<Frame> {
        if let Some(unit) = self.units.iter().find(|unit| unit.covers(address)) {
            return unit.frames(address);
        }
        let function = match self.stubs.at(address) {
            Some((Stub::Missing(name), _)) => Some(demangle(name)),
            _ => libc::name(address).map(str::to_owned),
        };
        function.map(|function| Frame { function: Some(function), ..Frame::default() }).into_iter().collect()
    }

    fn instruction(&self, address: u64) -> Option<String> {
        // Its targets are then those that a disassembler shows for the file.
        let in_file = self.frames(address).pop().and_then(|frame| frame.binary).map(|(_, offset)| offset);
        x86::disassemble(self.bytes(address)?.1, in_file.unwrap_or(address))
    }
}
