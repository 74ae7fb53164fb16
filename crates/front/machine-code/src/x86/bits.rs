//! Shifts, rotations, and operations on single bits of the general registers.

use iced_x86::Mnemonic::*;
use twinproof_machine::Binary::{self, Less, RotateLeft, ShiftLeft, ShiftRight, SignedShiftRight, Subtract};
use twinproof_machine::{Unary, Word, mask};

use super::flags::{Flag, Source};
use super::lifter::Lifter;

/// Of CRC-32C, with the highest power in the lowest bit.
const CASTAGNOLI: u64 = 0x82f6_3b78;

impl<'b> Lifter<'b> {
    pub fn bit_operation(&mut self) -> Option<()> {
        let (mnemonic, bits) = (self.instruction.mnemonic(), self.bits(0));
        let zero = self.block.word(0);
        match mnemonic {
            Shl | Sal | Shr | Sar | Rol | Ror | Rcl | Rcr | Shld | Shrd => self.shift()?,
            Shlx => self.write(0, self.read(1).binary(ShiftLeft, bits, self.count(2))),
            Shrx => self.write(0, self.read(1).binary(ShiftRight, bits, self.count(2))),
            Sarx => self.write(0, self.read(1).binary(SignedShiftRight, bits, self.count(2))),
            Rorx => self.write(0, self.read(1).binary(RotateLeft, bits, self.complement(self.count(2)))),
            Bt | Bts | Btr | Btc => self.bit_test(),
            Bsf | Bsr => {
                let a = self.read(1);
                let count = a.unary(if mnemonic == Bsf { Unary::TrailingZeros } else { Unary::LeadingZeros }, bits);
                // For 0 all processors keep the register, and compilers rely on it.
                self.set_if(a, self.register(0)?, if mnemonic == Bsf { count } else { count ^ u64::from(bits - 1) });
                self.test(bits, a);
                self.undefine_flags(a, zero);
            }
            Tzcnt | Lzcnt => {
                let a = self.read(1);
                let count = a.unary(if mnemonic == Tzcnt { Unary::TrailingZeros } else { Unary::LeadingZeros }, bits);
                self.conclude(count, a.equals(0), [a, zero]);
            }
            Popcnt => {
                let count = self.read(1).unary(Unary::CountOnes, bits);
                self.conclude(count, zero, [zero; 2]);
                self.set_flag(Flag::Parity, Source::Is(self.block.word(1)));
            }
            Andn => {
                let (a, b) = (self.read(1), self.read(2));
                self.conclude(!a & b, zero, [a, b]);
            }
            Blsi | Blsr | Blsmsk => {
                let a = self.read(1);
                let result = match mnemonic {
                    Blsi => a & (zero - a),
                    Blsr => a & (a - 1),
                    _ => a ^ (a - 1),
                };
                self.conclude(result, a.equals(0) ^ u64::from(mnemonic == Blsi), [a, zero]);
            }
            Bzhi => {
                let (a, length) = (self.read(1), self.read(2).low(8));
                let is_beyond = self.block.word(u64::from(bits - 1)).binary(Less, 64, length);
                self.conclude(a & self.ones(length), is_beyond, [a, length]);
            }
            Bextr => {
                let (a, control) = (self.read(1), self.read(2));
                self.conclude((a >> control.low(8)) & self.ones(control.field(8, 8)), zero, [a, control]);
            }
            Pdep | Pext => {
                let (a, chosen) = (self.read(1), self.read(2));
                let (mut result, mut rank) = (zero, zero);
                for at in 0..bits {
                    let (bit, at) = (chosen.field(at, 1), self.block.word(u64::from(at)));
                    let (from, to) = if mnemonic == Pdep { (rank, at) } else { (at, rank) };
                    (result, rank) = (result | ((a >> from) & bit) << to, rank + bit);
                }
                self.write(0, result);
            }
            Crc32 => {
                let step = |rest: Word<'b>, _| (rest >> 1) ^ (rest & 1).select(CASTAGNOLI, 0);
                self.write(0, (0..self.bits(1)).fold(self.read(0).low(32) ^ self.read(1), step));
            }
            _ => return None,
        }
        Some(())
    }

    /// Writes a result, with the flags of a logical operation but for the carry and the undefined ones.
    fn conclude(&mut self, result: Word<'b>, carry: Word<'b>, [a, b]: [Word<'b>; 2]) {
        self.write(0, result);
        self.test(self.bits(0), result);
        self.set_flag(Flag::Carry, Source::Is(carry));
        self.undefine_flags(a, b);
    }

    /// A word with so many low bits set.
    pub fn ones(&self, count: Word<'b>) -> Word<'b> {
        (self.block.word(1) << count) - 1
    }

    /// The distance of a shift.
    fn count(&self, operand: u32) -> Word<'b> {
        self.read(operand) & if self.bits(0) == 64 { 63 } else { 31 }
    }

    /// The width less a distance.
    fn complement(&self, count: Word<'b>) -> Word<'b> {
        self.block.word(u64::from(self.bits(0))).binary(Subtract, 64, count)
    }

    fn shift(&mut self) -> Option<()> {
        let (mnemonic, bits) = (self.instruction.mnemonic(), self.bits(0));
        let (a, count) = (self.read(0), self.count(self.instruction.op_count() - 1));
        let (rest, top) = (self.complement(count), u64::from(bits - 1));
        let by = |op: Binary, distance: Word<'b>| a.binary(op, bits, distance);
        let result = match mnemonic {
            Shl | Sal => by(ShiftLeft, count),
            Shr => by(ShiftRight, count),
            Sar => by(SignedShiftRight, count),
            Rol => by(RotateLeft, count),
            Ror => by(RotateLeft, rest),
            Rcl if count.is(1) => by(ShiftLeft, count) | self.flag(Flag::Carry)?,
            Rcr if count.is(1) => by(ShiftRight, count) | self.flag(Flag::Carry)? << top,
            // Beyond the width the result is undefined.
            Shld | Shrd if bits == 16 && count.constant().is_none_or(|count| count >= 16) => return None,
            Shld => by(ShiftLeft, count) | self.read(1).binary(ShiftRight, bits, rest),
            Shrd => by(ShiftRight, count) | self.read(1).binary(ShiftLeft, bits, rest),
            _ => return None,
        };
        let mut carry = match mnemonic {
            Rol => result & 1,
            Ror => result.sign(bits),
            Shl | Sal | Shld | Rcl => by(ShiftRight, rest) & 1,
            _ => by(SignedShiftRight, count - 1) & 1,
        };
        let undefined = Source::Undefined(a, result ^ count);
        if bits < 32 && matches!(mnemonic, Shl | Sal | Shr) {
            carry = count.binary(Less, 64, u64::from(bits)).select(carry, self.value(Flag::Carry, undefined));
        }
        // It is defined for a distance of 1, and then tells whether the sign has changed.
        let overflow = match count.constant() {
            Some(2..) => undefined,
            _ => Source::Is(count.equals(1).select((a ^ result).sign(bits), self.value(Flag::Overflow, undefined))),
        };
        let before = self.flags;
        if !matches!(mnemonic, Rol | Ror | Rcl | Rcr) {
            self.test(bits, result);
        }
        self.set_flag(Flag::Carry, Source::Is(carry));
        self.set_flag(Flag::Overflow, overflow);
        self.keep_flags_unless(count, &before);
        self.write(0, result);
        Some(())
    }

    fn bit_test(&mut self) {
        let (bits, index) = (self.bits(0), self.read(1));
        let levels = bits.ilog2() as u8;
        if self.is_memory(0) && self.register(1).is_some() {
            let element = index.sign_extend(bits).binary(SignedShiftRight, 64, u64::from(levels));
            self.address = self.address + element * u64::from(bits / 8);
        }
        let (a, at) = (self.read(0), index & mask(levels));
        let bit = self.block.word(1) << at;
        match self.instruction.mnemonic() {
            Bts => self.write(0, a | bit),
            Btr => self.write(0, a & !bit),
            Btc => self.write(0, a ^ bit),
            _ => {}
        }
        self.set_flag(Flag::Carry, Source::Is((a >> at) & 1));
        self.undefine_flags(a, index);
    }
}
