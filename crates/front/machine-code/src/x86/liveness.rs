//! Looks a few instructions past a block for the flags that may be read there. Most are overwritten first.
//!
//! The calling convention is not relied on, since assembly passes flags into and out of its routines.

use iced_x86::{FlowControl, Instruction, Mnemonic::*, RflagsBits};
use twinproof_machine::Exit;

use super::Text;

const ALL: u32 = RflagsBits::CF | RflagsBits::ZF | RflagsBits::SF | RflagsBits::OF | RflagsBits::PF;

/// The number of instructions to look at from each successor.
const HORIZON: u32 = 24;

/// As a set of the decoder's. `last` is the instruction that the exit belongs to.
pub fn flags_read_after(text: &mut Text, exit: &Exit, last: &Instruction) -> u32 {
    let mut from = |address| read_from(text, address, ALL, &mut { HORIZON });
    match *exit {
        Exit::Jump(target) => from(target),
        Exit::Branch { then, otherwise, .. } => from(then) | from(otherwise),
        Exit::Call { .. } if last.is_call_near() => from(last.near_branch_target()),
        Exit::Call { .. } | Exit::Indirect(_) | Exit::Return(_) => ALL,
        Exit::End | Exit::Fault(_) | Exit::Unsupported(_) => 0,
    }
}

/// Those of the `open` flags that may be read.
fn read_from(text: &mut Text, mut address: u64, mut open: u32, fuel: &mut u32) -> u32 {
    let mut read = 0;
    while open != 0 && *fuel > 0 {
        *fuel -= 1;
        let Some(instruction) = text.decode(address) else { break };
        read |= open & instruction.rflags_read();
        // With a count of 0 these write nothing.
        let is_counted = matches!(instruction.mnemonic(), Shl | Sal | Shr | Sar | Rol | Ror | Rcl | Rcr | Shld | Shrd);
        if !is_counted && !instruction.is_string_instruction() {
            open &= !instruction.rflags_modified();
        }
        address = match instruction.flow_control() {
            FlowControl::Next => instruction.next_ip(),
            FlowControl::ConditionalBranch => {
                read |= read_from(text, instruction.near_branch_target(), open, fuel);
                instruction.next_ip()
            }
            _ if instruction.is_jmp_short_or_near() || instruction.is_call_near() => instruction.near_branch_target(),
            _ => break,
        };
    }
    read | open
}
