//! All that is particular to x86-64: instructions become blocks of operations.
//!
//! Floating-point arithmetic, x87, MMX, AVX-512 and system instructions are not supported. Nor is what shows the
//! auxiliary carry or sets the direction flag, so neither is kept. Alignment is not checked.

pub mod abi;
mod bits;
mod control;
pub(crate) mod convention;
mod flags;
mod integer;
mod lifter;
mod liveness;
pub mod processor;
pub(crate) mod relocations;
mod strings;
mod valgrind;
mod vector;

use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter};
use lifter::{Flow, Lifter};
use twinproof_machine::{Block, Builder, Exit, Op};

/// A block ends after so many instructions, or once it has so many operations.
const MOST_INSTRUCTIONS: usize = 64;
const MOST_OPS: usize = 4096;

/// The block at the start of these bytes, which are at this address.
pub fn lift(bytes: &[u8], address: u64) -> Block {
    lift_within(bytes, address, address)
}

/// The block at an address within code that begins at `start`. Flags that this code does not go on to read are left
/// out, so the more of it is given, the shorter the block.
pub fn lift_within(bytes: &[u8], start: u64, address: u64) -> Block {
    lift_until(bytes, start, address, address)
}

/// The same, with a jump in place of a later instruction at `end`.
pub fn lift_until(bytes: &[u8], start: u64, mut address: u64, end: u64) -> Block {
    let mut text = Text::new(bytes, start);
    let builder = Builder::default();
    let mut lifter = Lifter::new(&builder);
    let mut count = 0;
    let exit = loop {
        builder.push(Op::Mark(address));
        let flow = if text.from(address).starts_with(&valgrind::REQUEST) {
            lifter.client_request();
            Flow::Skip(address.wrapping_add(valgrind::REQUEST.len() as u64))
        } else if let Some(instruction) = text.decode(address) {
            lifter.lift(instruction).unwrap_or_else(|| {
                Flow::Exit(Exit::Unsupported(format!("runs `{}`, which is not supported", format(&instruction))))
            })
        } else {
            Flow::Exit(undecoded(text.from(address)))
        };
        address = match flow {
            Flow::Next => lifter.instruction.next_ip(),
            Flow::Skip(target) => target,
            Flow::Exit(exit) => break exit,
        };
        count += 1;
        if address == end || count == MOST_INSTRUCTIONS || builder.size() > MOST_OPS || text.from(address).is_empty() {
            break Exit::Jump(address);
        }
    };
    lifter.save_flags(liveness::flags_read_after(&mut text, &exit, &lifter.instruction));
    builder.finish(exit)
}

/// The first instruction of these bytes, in Intel's syntax.
pub fn disassemble(bytes: &[u8], address: u64) -> Option<String> {
    Text::new(bytes, address).decode(address).as_ref().map(format)
}

fn format(instruction: &Instruction) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    let mut text = String::new();
    formatter.format(instruction, &mut text);
    text
}

fn undecoded(bytes: &[u8]) -> Exit {
    let first: Vec<_> = bytes.iter().take(6).map(|byte| format!("{byte:02x}")).collect();
    match bytes {
        [] => Exit::Fault("runs outside its code".into()),
        [0x62, ..] => Exit::Unsupported(format!("runs AVX-512 ({} ...), which is not supported", first.join(" "))),
        _ => Exit::Unsupported(format!("runs an unknown instruction ({} ...)", first.join(" "))),
    }
}

/// Code at its address.
struct Text<'a> {
    bytes: &'a [u8],
    start: u64,
    decoder: Decoder<'a>,
}

impl<'a> Text<'a> {
    fn new(bytes: &'a [u8], start: u64) -> Self {
        Self { bytes, start, decoder: Decoder::new(64, bytes, DecoderOptions::NONE) }
    }

    fn from(&self, address: u64) -> &'a [u8] {
        self.bytes.get(address.wrapping_sub(self.start) as usize..).unwrap_or_default()
    }

    fn decode(&mut self, address: u64) -> Option<Instruction> {
        self.decoder.set_position(address.wrapping_sub(self.start) as usize).ok()?;
        self.decoder.set_ip(address);
        Some(self.decoder.decode()).filter(|instruction| !instruction.is_invalid())
    }
}
