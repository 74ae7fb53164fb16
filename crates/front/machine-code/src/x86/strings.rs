//! String instructions, which always go upwards. Where a repeated one is no fill or copy, it is a loop of one block.

use iced_x86::Mnemonic::*;
use iced_x86::{OpKind, Register};
use twinproof_machine::{Binary, Op, Reg, Wide, Word, mask};

use super::abi::{RCX, RDI, RSI};
use super::control::branch;
use super::lifter::{Flow, Lifter, accumulator};

impl<'b> Lifter<'b> {
    pub fn string(&mut self) -> Option<Flow> {
        let instruction = self.instruction;
        let has = |kind| instruction.op_kinds().any(|other| other == kind);
        let (has_source, has_destination) = (has(OpKind::MemorySegRSI), has(OpKind::MemoryESRDI));
        if !(has_source || has_destination) || matches!(instruction.segment_prefix(), Register::FS | Register::GS) {
            return None;
        }
        let bytes = instruction.memory_size().size() as u8;
        let (size, bits) = (u64::from(bytes), 8 * bytes);
        let is_repeated = instruction.has_rep_prefix() || instruction.has_repne_prefix();
        let count = if is_repeated { self.block.get(RCX) } else { self.block.word(1) };
        let (from, to, element) = (self.block.get(RSI), self.block.get(RDI), accumulator(bits)[0]);
        let load = |address| self.block.load(bytes, self.address_if(count, address));
        // The number of elements that this pass takes, and whether a comparison lets another follow.
        let (mut taken, mut goes_on) = (count.select(1, 0), self.block.word(1));
        match instruction.mnemonic() {
            Movsb | Movsw | Movsd | Movsq if is_repeated => {
                // A copy upwards onto its own source reads what it wrote.
                let overlaps = (to - from).binary(Binary::Less, 64, length(count, size));
                taken = overlaps.select(1, count);
                let op = Wide::Copy { to: to.register(), from: from.register() };
                self.block.push(Op::Wide { op, length: length(taken, size).register() });
            }
            Movsb | Movsw | Movsd | Movsq => self.block.store(bytes, to, load(from)),
            Stosb | Stosw | Stosd | Stosq => {
                let value = self.get(element);
                let is_uniform = bytes == 1 || value.constant().is_some_and(|v| v == (v & 0xff) * (mask(bits) / 0xff));
                if !is_repeated {
                    self.block.store(bytes, to, value);
                } else if is_uniform {
                    taken = count;
                    self.fill(to, value, length(count, size));
                } else {
                    self.store_if(count, bytes, to, value);
                }
            }
            Lodsb | Lodsw | Lodsd | Lodsq => self.set_if(count, element, load(from)),
            Cmpsb | Cmpsw | Cmpsd | Cmpsq | Scasb | Scasw | Scasd | Scasq => {
                let (a, b) = (if has_source { load(from) } else { self.get(element) }, load(to));
                let before = self.flags;
                self.sum(Binary::Subtract, bits, a, b);
                self.keep_flags_unless(count, &before);
                goes_on = a.equals(b) ^ u64::from(instruction.has_repne_prefix());
            }
            _ => return None,
        }
        let advance = |pointer: Reg| self.block.set(pointer, self.block.get(pointer) + length(taken, size));
        has_source.then(|| advance(RSI));
        has_destination.then(|| advance(RDI));
        let left = count - taken;
        if is_repeated {
            self.block.set(RCX, left);
        }
        let again = left.select(goes_on, 0);
        Some(if again.is(0) { Flow::Next } else { Flow::Exit(branch(again, instruction.ip(), instruction.next_ip())) })
    }

    pub fn fill(&self, to: Word<'b>, byte: Word<'b>, length: Word<'b>) {
        let op = Wide::Fill { to: to.register(), byte: byte.register() };
        self.block.push(Op::Wide { op, length: length.register() });
    }
}

/// Of so many elements. It does not wrap around, so that a huge count is a fault.
fn length(count: Word<'_>, size: u64) -> Word<'_> {
    if size == 1 { count } else { (count >> 60).select(u64::MAX, count * size) }
}
