//! The operations. Every result is zero-extended from its width, and operands are read at that width.

/// A register of 64 bits. Those below [`Reg::FIRST_TEMPORARY`] keep their values from block to block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u16);

impl Reg {
    pub const FIRST_TEMPORARY: u16 = 128;
    /// It is set by an instruction that tells which processor this is, since other code may run on another.
    pub const ASKED_FOR_PROCESSOR: Self = Self(Self::FIRST_TEMPORARY - 1);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// The upper half of the product.
    MultiplyHigh,
    SignedMultiplyHigh,
    And,
    Or,
    Xor,
    /// A distance of the width or more shifts all bits out.
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    /// By the distance modulo the width.
    RotateLeft,
    /// These three give 0 or 1.
    Equal,
    Less,
    SignedLess,
    /// The halves of the product without carries, of 64 bits.
    CarrylessLow,
    CarrylessHigh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// The low bits.
    Copy,
    /// From the width to 64 bits.
    SignExtend,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    SwapBytes,
    /// AES's S-box and its inverse on each of the 8 bytes.
    Substitute,
    InverseSubstitute,
}

/// An operation on a number of twice the width, `high` and `low`. It is a fault if the quotient does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Divide {
    pub signed: bool,
    pub bits: u8,
    pub quotient: Reg,
    pub remainder: Reg,
    pub high: Reg,
    pub low: Reg,
    pub divisor: Reg,
}

/// An operation on so many bytes of memory, which a register counts. With a count of 0 it has no fault, and a request
/// is not made: it has no [`crate::Input`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wide {
    /// As `memmove` does.
    Copy {
        to: Reg,
        from: Reg,
    },
    /// With the low byte of a register.
    Fill {
        to: Reg,
        byte: Reg,
    },
    Request(Request, Reg),
}

/// What code says about the bytes at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// They take any values, which may differ between the runs.
    Secret,
    /// They take any values, the same in both runs.
    Public,
    /// Pairs of runs in which they differ are dropped.
    Declassify,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// The operations up to the next mark are those of the instruction at this address.
    Mark(u64),
    Constant {
        to: Reg,
        value: u64,
    },
    /// `bits` is from 1 to 64.
    Unary {
        op: Unary,
        bits: u8,
        to: Reg,
        a: Reg,
    },
    Binary {
        op: Binary,
        bits: u8,
        to: Reg,
        a: Reg,
        b: Reg,
    },
    /// The operation on each lane of 8, 16 or 32 bits of the registers. A comparison fills its lane with its result.
    Lanes {
        op: Binary,
        bits: u8,
        to: Reg,
        a: Reg,
        b: Reg,
    },
    /// `then` unless `test` is 0. It leaks nothing.
    Select {
        to: Reg,
        test: Reg,
        then: Reg,
        otherwise: Reg,
    },
    /// 1, 2, 4 or 8 bytes at `base + offset`, the lowest first. The address leaks.
    Load {
        bytes: u8,
        to: Reg,
        base: Reg,
        offset: i32,
    },
    Store {
        bytes: u8,
        from: Reg,
        base: Reg,
        offset: i32,
    },
    /// Its operands leak.
    Divide(Divide),
    /// Its addresses and its length leak.
    Wide {
        op: Wide,
        length: Reg,
    },
    /// Runs in which the register is 0 are dropped. Its value leaks.
    Assume(Reg),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Jump(u64),
    /// To `then` unless `test` is 0, which leaks.
    Branch {
        test: Reg,
        then: u64,
        otherwise: u64,
    },
    /// The target leaks. The operations have already saved or fetched the address to return to, so `Call` and `Return`
    /// differ from `Indirect` only in the call stack that a report shows.
    Indirect(Reg),
    Call {
        target: Reg,
        returns_to: u64,
    },
    Return(Reg),
    /// The run ends well.
    End,
    /// The run has a fault, or cannot be followed. The text completes "it ...".
    Fault(String),
    Unsupported(String),
}

/// Straight code. It starts with a mark.
#[derive(Clone, Debug)]
pub struct Block {
    pub ops: Vec<Op>,
    pub exit: Exit,
    /// One more than the greatest register that it names.
    pub registers: u16,
}
