//! Where the processor's registers are, and the System V calling convention.

use twinproof_machine::Reg;

/// The general registers have their numbers in the encoding. Then come the base of `fs`, the flags and the vectors.
pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const FS_BASE: Reg = Reg(16);

/// The carry, zero, sign and overflow flags, each 0 or 1, and a word whose low byte has the parity of the last result.
pub const FLAGS: [Reg; 5] = [Reg(17), Reg(18), Reg(19), Reg(20), Reg(21)];

/// One of the four words of a `ymm` register, the lowest first.
pub const fn vector(number: usize, word: usize) -> Reg {
    Reg((32 + 4 * number + word) as u16)
}

/// Further arguments are on the stack.
pub const ARGUMENTS: [Reg; 6] = [RDI, RSI, RDX, RCX, Reg(8), Reg(9)];
