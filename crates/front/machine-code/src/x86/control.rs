//! Jumps, calls and traps.

use iced_x86::{Code, Register};
use twinproof_machine::{Exit, Word};

use super::abi::{RCX, RSP};
use super::lifter::{Flow, Lifter};

impl<'b> Lifter<'b> {
    pub fn control(&mut self) -> Option<Flow> {
        let instruction = self.instruction;
        let (target, next) = (instruction.near_branch_target(), instruction.next_ip());
        Some(Flow::Exit(match instruction.code() {
            // A far one may be a tail call of a routine that the loader has replaced.
            Code::Jmp_rel8_64 if target >= next => return Some(Flow::Skip(target)),
            Code::Jmp_rel8_64 | Code::Jmp_rel32_64 => Exit::Jump(target),
            Code::Jmp_rm64 => Exit::Indirect(self.read(0).register()),
            Code::Call_rel32_64 => self.call(self.block.word(target)),
            Code::Call_rm64 => self.call(self.read(0)),
            Code::Retnq | Code::Retnq_imm16 => {
                let target = self.pop(8);
                self.block.set(RSP, self.block.get(RSP) + (instruction.stack_pointer_increment() as u64 - 8));
                Exit::Return(target.register())
            }
            Code::Jrcxz_rel8_64 => branch(self.get(Register::RCX), next, target),
            Code::Jecxz_rel8_64 => branch(self.get(Register::ECX), next, target),
            Code::Loop_rel8_64_RCX => {
                let left = self.block.get(RCX) - 1;
                self.block.set(RCX, left);
                branch(left, target, next)
            }
            Code::Ud2 | Code::Ud1_r32_rm32 | Code::Int3 | Code::Hlt => {
                Exit::Fault(format!("traps at `{}`", super::format(&instruction)))
            }
            _ if instruction.is_jcc_short_or_near() => match self.condition()? {
                (bit, true) => branch(bit, target, next),
                (bit, false) => branch(bit, next, target),
            },
            _ => return None,
        }))
    }

    fn call(&self, target: Word<'b>) -> Exit {
        let returns_to = self.instruction.next_ip();
        self.push(8, self.block.word(returns_to));
        Exit::Call { target: target.register(), returns_to }
    }
}

pub fn branch(test: Word<'_>, then: u64, otherwise: u64) -> Exit {
    match test.constant() {
        Some(0) => Exit::Jump(otherwise),
        Some(_) => Exit::Jump(then),
        None => Exit::Branch { test: test.register(), then, otherwise },
    }
}
