//! Moves, arithmetic and logic on the general registers.

use iced_x86::Mnemonic::{self, *};
use iced_x86::Register;
use twinproof_machine::{Binary, Unary, Word};

use super::abi::{RBP, RSP};
use super::flags::{Flag, Source, Sum};
use super::lifter::{Lifter, accumulator};

impl<'b> Lifter<'b> {
    pub fn integer(&mut self) -> Option<()> {
        let (mnemonic, bits) = (self.instruction.mnemonic(), self.bits(0));
        let [zero, one] = [0, 1].map(|value| self.block.word(value));
        let direction = if matches!(mnemonic, Add | Adc | Inc) { Binary::Add } else { Binary::Subtract };
        match mnemonic {
            Mov | Movzx | Movnti => self.write(0, self.read(1)),
            Movsx | Movsxd => self.write(0, self.read(1).sign_extend(self.bits(1))),
            Movbe => self.write(0, self.read(1).unary(Unary::SwapBytes, bits)),
            Bswap if bits > 16 => self.write(0, self.read(0).unary(Unary::SwapBytes, bits)),
            Lea => self.write(0, self.address),
            Push => self.push(self.stack_bytes(), self.read(0)),
            // Such an address would be taken after the stack pointer has moved.
            Pop if self.instruction.memory_base().full_register() == Register::RSP => return None,
            Pop => self.write(0, self.pop(self.stack_bytes())),
            Leave if self.instruction.code() == iced_x86::Code::Leaveq => {
                self.block.set(RSP, self.block.get(RBP));
                self.block.set(RBP, self.pop(8));
            }
            Add | Sub | Cmp => {
                let (a, b) = self.pair();
                let result = self.sum(direction, bits, a, b);
                if mnemonic != Cmp {
                    self.write(0, result);
                }
            }
            Adc | Sbb => {
                let (a, b) = self.pair();
                let sum = Sum::new(direction, bits, a, b, self.flag(Flag::Carry)?);
                self.set_flags(sum);
                self.write(0, sum.result);
            }
            Adcx | Adox => {
                let flag = if mnemonic == Adcx { Flag::Carry } else { Flag::Overflow };
                let sum = Sum::new(Binary::Add, bits, self.read(0), self.read(1), self.flag(flag)?);
                self.set_flag(flag, Source::Is(sum.flag(Flag::Carry)));
                self.write(0, sum.result);
            }
            Inc | Dec => {
                let sum = Sum::new(direction, bits, self.read(0), one, zero);
                self.set_flags_but_carry(sum);
                self.write(0, sum.result);
            }
            Neg => {
                let result = self.sum(Binary::Subtract, bits, zero, self.read(0));
                self.write(0, result);
            }
            Not => self.write(0, self.read(0).binary(Binary::Xor, bits, u64::MAX)),
            And | Test => self.logic(Binary::And),
            Or => self.logic(Binary::Or),
            Xor => self.logic(Binary::Xor),
            Mul | Imul => self.multiply(),
            Mulx => {
                let (a, b) = (self.get(accumulator(bits)[1]), self.read(2));
                self.write(1, a.binary(Binary::Multiply, bits, b));
                self.write(0, a.binary(Binary::MultiplyHigh, bits, b));
            }
            Div | Idiv => {
                let [low, high] = accumulator(bits);
                let operands = [self.get(high), self.get(low), self.read(0)];
                let [quotient, remainder] = self.block.divide(mnemonic == Idiv, bits, operands);
                self.undefine_flags(operands[0] ^ operands[1], operands[2]);
                self.set(low, quotient);
                self.set(high, remainder);
            }
            Cbw | Cwde | Cdqe => {
                let bits = implied_width(mnemonic);
                self.set(accumulator(bits)[0], self.get(Register::RAX).sign_extend(bits / 2));
            }
            Cwd | Cdq | Cqo => {
                let bits = implied_width(mnemonic);
                let [low, high] = accumulator(bits);
                self.set(high, self.get(low).binary(Binary::SignedShiftRight, bits, u64::from(bits - 1)));
            }
            Xchg => {
                let (a, b) = self.pair();
                self.write(0, b);
                self.write(1, a);
            }
            Xadd => {
                let (a, b) = self.pair();
                let result = self.sum(Binary::Add, bits, a, b);
                self.write(1, a);
                self.write(0, result);
            }
            Cmpxchg => self.compare_and_exchange(),
            Cmpxchg8b => self.compare_and_exchange_pair([Register::EBX, Register::ECX]),
            Cmpxchg16b => self.compare_and_exchange_pair([Register::RBX, Register::RCX]),
            Clc => self.set_flag(Flag::Carry, Source::Is(zero)),
            Stc => self.set_flag(Flag::Carry, Source::Is(one)),
            Cmc => {
                let carry = self.flag(Flag::Carry)?;
                self.set_flag(Flag::Carry, Source::Is(carry ^ 1));
            }
            Seto | Setno | Setb | Setae | Sete | Setne | Setbe | Seta | Sets | Setns | Setp | Setnp | Setl | Setge
            | Setle | Setg => {
                let (bit, is_plain) = self.condition()?;
                self.write(0, bit ^ u64::from(!is_plain));
            }
            Cmovo | Cmovno | Cmovb | Cmovae | Cmove | Cmovne | Cmovbe | Cmova | Cmovs | Cmovns | Cmovp | Cmovnp
            | Cmovl | Cmovge | Cmovle | Cmovg => {
                let ((bit, is_plain), (old, new)) = (self.condition()?, self.pair());
                self.write(0, if is_plain { bit.select(new, old) } else { bit.select(old, new) });
            }
            // With further prefixes it may be an exchange.
            Pause if self.instruction.len() == 2 => {}
            Nop | Endbr64 | Lfence | Sfence | Mfence | Cld => {}
            // It has no fault, but its address leaks: as a fill of no bytes.
            Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw => self.fill(self.address, zero, zero),
            Cpuid => self.cpuid(),
            Xgetbv => self.xgetbv(),
            _ => return None,
        }
        Some(())
    }

    /// The first two operands. If they are one register they are one word, so that they can cancel.
    fn pair(&self) -> (Word<'b>, Word<'b>) {
        let first = self.read(0);
        (first, if self.register(0).is_some() && self.register(0) == self.register(1) { first } else { self.read(1) })
    }

    fn stack_bytes(&self) -> u8 {
        self.instruction.stack_pointer_increment().unsigned_abs() as u8
    }

    pub fn push(&self, bytes: u8, value: Word<'b>) {
        let top = self.block.get(RSP) - u64::from(bytes);
        self.block.store(bytes, top, value);
        self.block.set(RSP, top);
    }

    pub fn pop(&self, bytes: u8) -> Word<'b> {
        let top = self.block.get(RSP);
        let value = self.block.load(bytes, top);
        self.block.set(RSP, top + u64::from(bytes));
        value
    }

    fn logic(&mut self, op: Binary) {
        let (bits, (a, b)) = (self.bits(0), self.pair());
        let result = a.binary(op, bits, b);
        self.test(bits, result);
        if self.instruction.mnemonic() != Test {
            self.write(0, result);
        }
    }

    fn multiply(&mut self) {
        let (bits, count) = (self.bits(0), self.instruction.op_count());
        let [low_half, high_half] = accumulator(bits);
        let a = if count == 1 { self.get(low_half) } else { self.read(count - 2) };
        let b = self.read(count - 1);
        let low = a.binary(Binary::Multiply, bits, b);
        let (high, extension) = if self.instruction.mnemonic() == Imul {
            let extension = low.binary(Binary::SignedShiftRight, bits, u64::from(bits - 1));
            (a.binary(Binary::SignedMultiplyHigh, bits, b), extension)
        } else {
            (a.binary(Binary::MultiplyHigh, bits, b), self.block.word(0))
        };
        let overflow = Source::Is(high.equals(extension) ^ 1);
        self.set_flag(Flag::Carry, overflow);
        self.set_flag(Flag::Overflow, overflow);
        self.undefine_flags(a, b);
        if count == 1 {
            self.set(low_half, low);
            self.set(high_half, high);
        } else {
            self.write(0, low);
        }
    }

    fn compare_and_exchange(&mut self) {
        let (bits, (old, new)) = (self.bits(0), self.pair());
        let expected = accumulator(bits)[0];
        let is_equal = self.get(expected).equals(old);
        self.sum(Binary::Subtract, bits, self.get(expected), old);
        match self.register(0) {
            Some(register) => self.set_if(is_equal, register, new),
            None => self.write(0, is_equal.select(new, old)),
        }
        self.set_if(is_equal ^ 1, expected, old);
    }

    fn compare_and_exchange_pair(&mut self, new: [Register; 2]) {
        let bytes = new[0].size() as u8;
        let (expected, places) = (accumulator(8 * bytes), [self.address, self.address + u64::from(bytes)]);
        let old = places.map(|place| self.block.load(bytes, place));
        let is_equal = self.get(expected[0]).equals(old[0]) & self.get(expected[1]).equals(old[1]);
        for half in 0..2 {
            self.block.store(bytes, places[half], is_equal.select(self.get(new[half]), old[half]));
            self.set_if(is_equal ^ 1, expected[half], old[half]);
        }
        self.set_flag(Flag::Zero, Source::Is(is_equal));
    }
}

fn implied_width(mnemonic: Mnemonic) -> u8 {
    match mnemonic {
        Cbw | Cwd => 16,
        Cwde | Cdq => 32,
        _ => 64,
    }
}
