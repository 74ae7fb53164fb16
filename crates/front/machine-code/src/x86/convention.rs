//! How routines are called on x86-64 Linux, for those that are modelled and those that the loader runs.

use twinproof_machine::{Exit, Reg, State};

use super::abi::{ARGUMENTS, RAX, RSP};
use crate::libc::Builder;

pub(crate) const RESULT: Reg = RAX;
/// A routine may change these, besides its arguments.
pub(crate) const SCRATCH: [Reg; 2] = [Reg(10), Reg(11)];
/// The argument and the result of the function of a TLS descriptor, which must keep all other registers.
pub(crate) const DESCRIPTOR: Reg = RAX;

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

impl Builder {
    /// The address of the first argument that is not in a register.
    pub(crate) fn stack_arguments(&mut self) -> Reg {
        self.add(RSP, 8)
    }

    /// Returns to the caller.
    pub(crate) fn leave(&mut self) {
        let target = self.pop();
        self.end(Exit::Return(target));
    }

    pub(crate) fn push(&mut self, value: Reg) {
        self.advance(RSP, 8u64.wrapping_neg());
        self.store(8, RSP, 0, value);
    }

    pub(crate) fn pop(&mut self) -> Reg {
        let value = self.load(8, RSP, 0);
        self.advance(RSP, 8);
        value
    }

    /// Calls a function and goes on after it. An odd number of words must have been pushed.
    pub(crate) fn call(&mut self, target: Reg) {
        let returns_to = self.label();
        let address = self.value(returns_to);
        self.push(address);
        self.end(Exit::Call { target, returns_to });
        self.begin(returns_to);
    }

    /// Goes to a function as if it were the only one on this stack.
    pub(crate) fn enter(&mut self, target: Reg, stack: u64, returns_to: u64) {
        self.set(RSP, stack);
        let address = self.value(returns_to);
        self.push(address);
        self.end(Exit::Indirect(target));
    }
}
