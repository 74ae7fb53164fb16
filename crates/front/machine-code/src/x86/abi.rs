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

/// Further arguments are on the stack.
pub const ARGUMENTS: [Reg; 6] = [RDI, RSI, RDX, RCX, Reg(8), Reg(9)];
