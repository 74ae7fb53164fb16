//! How routines are called on x86-64 Linux, for those that are modelled and those that the loader runs.

use twinproof_machine::{Exit, Reg, State, Word};

use super::abi::{ARGUMENTS, RAX, RSP};
use crate::libc::Routine;

pub(crate) const RESULT: Reg = RAX;
/// A routine may change these, besides its arguments.
pub(crate) const SCRATCH: [Reg; 2] = [Reg(10), Reg(11)];
/// The argument and the result of the function of a TLS descriptor, which must keep all other registers.
pub(crate) const DESCRIPTOR: Reg = RAX;

/// The start and the end of a function that calls others: `sub rsp, 8`, and `add rsp, 8; ret`.
pub(crate) const FRAME: [&[u8]; 2] = [&[0x48, 0x83, 0xec, 8], &[0x48, 0x83, 0xc4, 8, 0xc3]];

pub(crate) const SYS_GETTID: u64 = 186;
pub(crate) const SYS_GETRANDOM: u64 = 318;

/// The block that the thread pointer points to: offsets and their words. Thread-local variables lie below it.
pub(crate) fn thread_block(address: u64) -> [(u64, u64); 3] {
    const CANARY: u64 = 0x5ca1_ab1e_c0de_d000;
    [(0, address), (0x10, address), (0x28, CANARY)]
}

/// Makes the state that of a function which has just been called with this stack.
pub(crate) fn prepare_call(state: &mut State, stack: u64, arguments: &[u64], returns_to: u64) {
    ARGUMENTS.iter().zip(arguments).for_each(|(&register, &value)| state.set(register, value));
    state.set(RSP, stack - 8);
    state.memory.write(stack - 8, &returns_to.to_le_bytes()).expect("the stack is writable");
}

impl Routine {
    /// The address of the first argument that is not in a register.
    pub(crate) fn stack_arguments(&self) -> Word<'_> {
        self.get(RSP) + 8
    }

    /// Returns to the caller.
    pub(crate) fn leave(&mut self) {
        let target = self.load(8, RSP).register();
        self.set(RSP, self.get(RSP) + 8);
        self.end(Exit::Return(target));
    }

    /// Calls a function and goes on after it.
    pub(crate) fn call(&mut self, function: Reg) {
        let returns_to = self.label();
        // With a word that aligns the stack.
        self.set(RSP, self.get(RSP) - 16);
        self.store(8, RSP, returns_to);
        self.end(Exit::Call { target: self.get(function).register(), returns_to });
        self.begin(returns_to);
        self.set(RSP, self.get(RSP) + 8);
    }

    /// Goes to a function as if it were the only one on this stack.
    pub(crate) fn enter(&mut self, function: Reg, stack: u64, arguments: &[u64], returns_to: u64) {
        let target = self.get(function).register();
        ARGUMENTS.iter().zip(arguments).for_each(|(&register, &value)| self.set(register, value));
        self.set(RSP, stack - 8);
        self.store(8, RSP, returns_to);
        self.end(Exit::Indirect(target));
    }
}
