//! Finds encodings of every form of instruction that is lifted, by decoding all opcodes under all prefixes.

use std::collections::BTreeMap;

use fastrand::Rng;
use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction};
use twinproof_machine::Exit;
use twinproof_machine_code::x86;

use crate::machine::START;

/// The decoder's code, whether it has an operand in memory, and whether it repeats.
pub type Form = (Code, bool, bool);

pub fn decoder(bytes: &[u8]) -> Decoder<'_> {
    Decoder::with_ip(64, bytes, START, DecoderOptions::NONE)
}

pub fn decode(bytes: &[u8]) -> Instruction {
    decoder(bytes).decode()
}

pub fn has_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == iced_x86::OpKind::Memory)
}

/// The registers, addressing and immediates of the encodings are random.
pub fn lifted(rng: &mut Rng) -> BTreeMap<Form, Vec<Vec<u8>>> {
    let mut forms: BTreeMap<Form, Vec<Vec<u8>>> = BTreeMap::new();
    let mut add = |head: &[u8], operands: u8, rng: &mut Rng| {
        let mut bytes =
            [head, &[operands], &crate::machine::word(rng).to_le_bytes(), &rng.u64(..).to_le_bytes()].concat();
        let instruction = decode(&bytes);
        // Makers differ on the operand size of jumps, and `fs` belongs to the runner.
        let is_portable = instruction.flow_control() == FlowControl::Next || !head.contains(&0x66);
        if !instruction.is_invalid() && is_portable && instruction.segment_prefix() != iced_x86::Register::FS {
            bytes.truncate(instruction.len());
            let repeats = instruction.is_string_instruction() && matches!(bytes[0], 0xf2 | 0xf3);
            forms.entry((instruction.code(), has_memory(&instruction), repeats)).or_default().push(bytes);
        }
    };
    for opcode in 0..=255 {
        for round in 0..32 {
            let operands =
                |rng: &mut Rng| (if round < 16 { 3 } else { rng.u8(..3) }) << 6 | (round % 8) << 3 | rng.u8(..8);
            for prefix in [&[][..], &[0x66], &[0xf2], &[0xf3], &[0xf3, 0x66], &[0xf2, 0x66], &[0xf0], &[0x67]] {
                // Without an escape these opcodes are prefixes.
                let maps = [&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]];
                for map in &maps[usize::from(matches!(opcode, 0x64..=0x66 | 0xf2 | 0xf3))..] {
                    for rex in [&[][..], &[0x40 | rng.u8(..8)], &[0x48 | rng.u8(..8)]] {
                        add(&[prefix, rex, map, &[opcode]].concat(), operands(rng), rng);
                    }
                }
            }
            for (map, fields) in (1..=3).flat_map(|map| (0..16).map(move |fields| (map, fields))) {
                let source = if rng.bool() { 15 } else { rng.u8(..16) };
                let head = [0xc4, rng.u8(..8) << 5 | map, fields >> 3 << 7 | source << 3 | fields & 7, opcode];
                add(&head, operands(rng), rng);
            }
        }
    }
    for encodings in forms.values_mut() {
        rng.shuffle(encodings);
        encodings.truncate(200);
        encodings.retain(|bytes| !matches!(x86::lift(bytes, START).exit, Exit::Unsupported(_) | Exit::Fault(_)));
    }
    forms.retain(|_, encodings| !encodings.is_empty());
    forms
}
