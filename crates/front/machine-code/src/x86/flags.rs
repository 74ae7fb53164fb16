//! The flags, which are worked out only when they are read or when the block ends.

use iced_x86::{ConditionCode, RflagsBits};
use twinproof_machine::Binary::{Add, Equal, Less, SignedLess, Subtract};
use twinproof_machine::{Binary, Unary, Word};

use super::abi::FLAGS;
use super::lifter::Lifter;

/// An odd number with bits all over.
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// In the order of [`FLAGS`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    Carry,
    Zero,
    Sign,
    Overflow,
    Parity,
}

/// Each with its bit in the decoder's sets.
pub const ALL: [(Flag, u32); 5] = [
    (Flag::Carry, RflagsBits::CF),
    (Flag::Zero, RflagsBits::ZF),
    (Flag::Sign, RflagsBits::SF),
    (Flag::Overflow, RflagsBits::OF),
    (Flag::Parity, RflagsBits::PF),
];

#[derive(Clone, Copy, Default)]
pub struct Flags<'b> {
    sources: [Source<'b>; 5],
    /// The width and the operands of a comparison that all flags are from.
    comparison: Option<(u8, Word<'b>, Word<'b>)>,
}

#[derive(Clone, Copy, Default)]
pub enum Source<'b> {
    /// In its register.
    #[default]
    Saved,
    Is(Word<'b>),
    Of(Sum<'b>),
    /// By the manual, after an operation on these.
    Undefined(Word<'b>, Word<'b>),
}

/// An addition or a subtraction.
#[derive(Clone, Copy)]
pub struct Sum<'b> {
    op: Binary,
    bits: u8,
    a: Word<'b>,
    b: Word<'b>,
    carry: Word<'b>,
    /// Without the carry.
    partial: Word<'b>,
    pub result: Word<'b>,
}

impl<'b> Sum<'b> {
    pub fn new(op: Binary, bits: u8, a: Word<'b>, b: Word<'b>, carry: Word<'b>) -> Self {
        // The flags of `sbb r, r` are those for 0.
        let (a, b) = if op == Subtract && a.is(b) { (a - b, a - b) } else { (a, b) };
        let partial = a.binary(op, bits, b);
        Self { op, bits, a, b, carry, partial, result: partial.binary(op, bits, carry) }
    }

    fn is_comparison(&self) -> bool {
        self.op == Subtract && self.carry.is(0)
    }

    pub fn flag(&self, flag: Flag) -> Word<'b> {
        let Self { op, bits, a, b, carry, partial, result } = *self;
        match flag {
            Flag::Carry if op == Add => partial.binary(Less, bits, a) | result.binary(Less, bits, partial),
            Flag::Carry => a.binary(Less, bits, b) | partial.binary(Less, bits, carry),
            Flag::Zero if self.is_comparison() => a.binary(Equal, bits, b),
            Flag::Zero => result.binary(Equal, bits, 0),
            Flag::Sign => result.sign(bits),
            Flag::Overflow => ((a ^ result) & (b ^ if op == Add { result } else { a })).sign(bits),
            Flag::Parity => result,
        }
    }
}

impl<'b> Lifter<'b> {
    pub fn set_flag(&mut self, flag: Flag, source: Source<'b>) {
        self.flags.sources[flag as usize] = source;
        self.flags.comparison = None;
    }

    pub fn set_flags(&mut self, sum: Sum<'b>) {
        let comparison = sum.is_comparison().then_some((sum.bits, sum.a, sum.b));
        self.flags = Flags { sources: [Source::Of(sum); 5], comparison };
    }

    pub fn set_flags_but_carry(&mut self, sum: Sum<'b>) {
        let carry = self.flags.sources[Flag::Carry as usize];
        self.set_flags(sum);
        self.set_flag(Flag::Carry, carry);
    }

    /// Adds or subtracts without a carry, and sets all flags.
    pub fn sum(&mut self, op: Binary, bits: u8, a: Word<'b>, b: Word<'b>) -> Word<'b> {
        let sum = Sum::new(op, bits, a, b, self.block.word(0));
        self.set_flags(sum);
        sum.result
    }

    /// Sets the flags as a logical operation does, which is as a comparison with 0 does.
    pub fn test(&mut self, bits: u8, result: Word<'b>) {
        self.sum(Subtract, bits, result, self.block.word(0));
    }

    /// Marks the flags that the decoder knows the instruction to leave undefined.
    pub fn undefine_flags(&mut self, a: Word<'b>, b: Word<'b>) {
        let undefined = self.instruction.rflags_undefined();
        for (flag, _) in ALL.into_iter().filter(|(_, bit)| undefined & bit != 0) {
            self.set_flag(flag, Source::Undefined(a, b));
        }
    }

    /// Takes back the changes since `before` in runs in which `test` is 0.
    pub fn keep_flags_unless(&mut self, test: Word<'b>, before: &Flags<'b>) {
        match test.constant() {
            Some(0) => self.flags = *before,
            Some(_) => {}
            None => {
                for (flag, _) in ALL {
                    let [new, old] = [&self.flags, before].map(|flags| self.value(flag, flags.sources[flag as usize]));
                    self.set_flag(flag, Source::Is(test.select(new, old)));
                }
            }
        }
    }

    pub fn value(&self, flag: Flag, source: Source<'b>) -> Word<'b> {
        match source {
            Source::Saved => self.block.get(FLAGS[flag as usize]),
            Source::Is(value) => value,
            Source::Of(sum) => sum.flag(flag),
            // A hash of the operands, so that it depends on each of their bits, and differently for each flag.
            Source::Undefined(a, b) => ((a * MIXER + b) * MIXER.wrapping_pow(flag as u32 + 1)).sign(64),
        }
    }

    /// Gives nothing if it is known to be undefined.
    pub fn flag(&mut self, flag: Flag) -> Option<Word<'b>> {
        let source = self.flags.sources[flag as usize];
        if let Source::Undefined(..) = source {
            return None;
        }
        let value = self.value(flag, source);
        self.flags.sources[flag as usize] = Source::Is(value);
        Some(value)
    }

    /// The instruction's condition as a bit, and whether it holds when that is 1 rather than 0.
    pub fn condition(&mut self) -> Option<(Word<'b>, bool)> {
        use ConditionCode::*;
        let code = self.instruction.condition_code();
        let is_plain = matches!(code, o | b | e | be | s | np | l | le);
        let bit = match (code, self.flags.comparison) {
            (be | a, Some((bits, x, y))) => return Some((y.binary(Less, bits, x), !is_plain)),
            (le | g, Some((bits, x, y))) => return Some((y.binary(SignedLess, bits, x), !is_plain)),
            (l | ge, Some((bits, x, y))) => x.binary(SignedLess, bits, y),
            (o | no, _) => self.flag(Flag::Overflow)?,
            (b | ae, _) => self.flag(Flag::Carry)?,
            (e | ne, _) => self.flag(Flag::Zero)?,
            (be | a, _) => self.flag(Flag::Carry)? | self.flag(Flag::Zero)?,
            (s | ns, _) => self.flag(Flag::Sign)?,
            (p | np, _) => self.flag(Flag::Parity)?.unary(Unary::CountOnes, 8) & 1,
            (l | ge, _) => self.flag(Flag::Sign)? ^ self.flag(Flag::Overflow)?,
            (le | g, _) => (self.flag(Flag::Sign)? ^ self.flag(Flag::Overflow)?) | self.flag(Flag::Zero)?,
            _ => return Option::None,
        };
        Some((bit, is_plain))
    }

    /// Writes these flags, of the decoder's set, to their registers.
    pub fn save_flags(&self, wanted: u32) {
        for (flag, _) in ALL.into_iter().filter(|(_, bit)| wanted & bit != 0) {
            self.block.set(FLAGS[flag as usize], self.value(flag, self.flags.sources[flag as usize]));
        }
    }
}
