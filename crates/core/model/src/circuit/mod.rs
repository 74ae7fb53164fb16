//! Synchronous circuits: a netlist of single bits, with the designer's names for rows of them.

mod aig;
mod claim;
mod draft;
mod machine;
mod netlist;

use num_bigint::BigInt;
use twinproof_source::Span;

pub use self::aig::{Aig, Lanes, Literal};
pub use self::claim::{Claim, Cycle, Noninterference, Secret};
pub use self::draft::{Draft, Finished, Loop, Role};
pub(crate) use self::machine::words;
pub use self::netlist::{Latch, Netlist, Stimulus};
use crate::{Type, Value};

/// How many gates, inputs and latches a circuit may have.
pub const MAX_NODES: usize = 1 << 24;
/// How many bits a word may have.
pub const MAX_WIDTH: usize = 1 << 16;

#[derive(Debug)]
pub struct Circuit {
    pub netlist: Netlist,
    /// Each input and each latch is in one of them. Their names are distinct.
    pub sources: Vec<Source>,
    /// What properties can read: [`crate::ExprKind::Variable`] is a position here. Their names are distinct.
    pub signals: Vec<Signal>,
    /// The top module, in a format that has one.
    pub module: Option<String>,
    /// What a reader of any verdict must know about how the file was read. Whole sentences.
    pub remarks: Vec<String>,
}

/// A port, a register or a memory, as the bits that a run chooses or stores.
#[derive(Debug)]
pub struct Source {
    /// It starts with `$` if the design has none for it.
    pub name: String,
    pub kind: SourceKind,
    /// From the least significant bit.
    pub nodes: Vec<usize>,
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Input,
    /// An input that only makes registers tick.
    Clock,
    /// A register or a memory.
    Register,
    /// An `x`, which is any value in each cycle.
    Unknown,
    /// A wire that nothing drives, which is the same.
    Undriven,
}

#[derive(Clone, Debug)]
pub struct Signal {
    pub name: String,
    /// From the least significant bit, and for a memory from the first word.
    pub bits: Vec<Literal>,
    pub ty: Type,
    /// The lowest index of a bit.
    pub offset: i64,
    /// The lowest index is that of the most significant bit.
    pub is_ascending: bool,
}

impl Signal {
    /// A single bit is a truth value.
    pub fn word(name: String, bits: Vec<Literal>, signed: bool) -> Self {
        let ty = if bits.len() == 1 { Type::Bool } else { Type::Word { bits: bits.len() as u32, signed } };
        Self { name, bits, ty, offset: 0, is_ascending: false }
    }

    pub fn memory(name: String, bits: Vec<Literal>, width: usize) -> Self {
        let word = Self::word(name, bits[..width].to_vec(), false);
        Self { ty: Type::Array(word.ty.clone().into(), bits.len() / width), bits, ..word }
    }

    /// The bits of each word.
    pub fn words(&self) -> std::slice::Chunks<'_, Literal> {
        self.bits.chunks(self.bits.len() / self.ty.scalar_count())
    }

    /// Where the bit with this index is, counted from the least significant.
    pub fn position(&self, index: i64) -> Option<usize> {
        let from_lowest = usize::try_from(index.checked_sub(self.offset)?).ok().filter(|at| *at < self.bits.len())?;
        Some(if self.is_ascending { self.bits.len() - 1 - from_lowest } else { from_lowest })
    }

    /// Its value, given those of the nodes.
    pub fn value(&self, values: &[bool]) -> Value {
        let scalar = |bits: &[Literal]| match self.ty.scalar() {
            Type::Bool => Value::Bool(bits[0].value(values)),
            word => Value::Int(word.wrap(number(bits.iter().map(|bit| bit.value(values))))),
        };
        if let Type::Array(..) = self.ty {
            Value::array(self.words().map(scalar).collect())
        } else {
            scalar(&self.bits)
        }
    }
}

impl Source {
    pub fn has_name(&self) -> bool {
        !self.name.starts_with('$')
    }
}

impl Circuit {
    /// By node, the source of each input and latch, and its position there.
    pub fn places(&self) -> Vec<(usize, usize)> {
        let mut places = vec![(0, 0); self.netlist.leaves().end];
        for (number, source) in self.sources.iter().enumerate() {
            source.nodes.iter().enumerate().for_each(|(position, node)| places[*node] = (number, position));
        }
        places
    }
}

/// The number without a sign that has these bits, from the least significant.
pub fn number(bits: impl IntoIterator<Item = bool>) -> BigInt {
    let digits: Vec<u8> = bits.into_iter().map(u8::from).collect();
    BigInt::from_radix_le(num_bigint::Sign::Plus, &digits, 2).expect("they are binary digits")
}

/// In hexadecimal, unless that is one digit.
pub fn shown(number: &BigInt) -> String {
    if number.bits() < 4 || number.sign() == num_bigint::Sign::Minus {
        number.to_string()
    } else {
        format!("{number:#x}")
    }
}
