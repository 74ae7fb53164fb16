//! Builds blocks of few operations, for any processor.
//!
//! Each result gets a temporary of its own, and the lasting registers are written only when the block is finished. So
//! moves cost nothing, and results that are overwritten unread are dropped.

mod prune;
mod word;

use std::cell::RefCell;

use word::Term;
pub use word::{Operand, Word};

use crate::{Binary, Block, Divide, Exit, Op, Reg, Unary, mask};

const LASTING: usize = Reg::FIRST_TEMPORARY as usize;

/// A block under way. It has room for 65,000 operations.
pub struct Builder(RefCell<Draft>);

struct Draft {
    ops: Vec<Op>,
    temporaries: Vec<Temporary>,
    constants: Vec<(u64, Reg)>,
    /// What the lasting registers hold. As a term, such a register means its value at the start of the block.
    current: [Term; LASTING],
}

struct Temporary {
    /// The index of the operation that gives it.
    op: usize,
    /// The bits that may be set.
    possible: u64,
}

impl Default for Builder {
    fn default() -> Self {
        Self(RefCell::new(Draft {
            ops: Vec::with_capacity(128),
            temporaries: Vec::with_capacity(128),
            constants: Vec::new(),
            current: std::array::from_fn(|index| Term::Reg(Reg(index as u16))),
        }))
    }
}

impl Builder {
    pub fn word(&self, operand: impl Operand) -> Word<'_> {
        Word { builder: self, term: operand.term() }
    }

    /// The number of operations so far.
    pub fn size(&self) -> usize {
        self.0.borrow().ops.len()
    }

    /// Adds an operation without a result.
    pub fn push(&self, op: Op) {
        self.0.borrow_mut().ops.push(op);
    }

    pub fn get(&self, register: Reg) -> Word<'_> {
        let term = self.0.borrow().current[usize::from(register.0)];
        Word { builder: self, term }.uncopied(64)
    }

    pub fn set(&self, register: Reg, value: impl Operand) {
        let term = match value.term() {
            // The source may be written before the block ends.
            Term::Reg(a) if a.0 < Reg::FIRST_TEMPORARY && a != register => Term::Reg(self.copy(a)),
            term => term,
        };
        self.0.borrow_mut().current[usize::from(register.0)] = term;
    }

    pub fn load<'b>(&'b self, bytes: u8, address: Word<'b>) -> Word<'b> {
        let (base, offset) = address.base_and_offset();
        self.define(mask(8 * bytes), |to| Op::Load { bytes, to, base, offset })
    }

    pub fn store(&self, bytes: u8, address: Word<'_>, value: Word<'_>) {
        let (base, offset) = address.base_and_offset();
        self.push(Op::Store { bytes, from: value.uncopied(8 * bytes).register(), base, offset });
    }

    /// The quotient and the remainder of a high and a low word by a divisor.
    pub fn divide(&self, signed: bool, bits: u8, operands: [Word<'_>; 3]) -> [Word<'_>; 2] {
        let [high, low, divisor] = operands.map(|word| word.low(bits).register());
        let [quotient, remainder] = [(); 2].map(|()| self.temporary(mask(bits)));
        self.push(Op::Divide(Divide { signed, bits, quotient, remainder, high, low, divisor }));
        [quotient, remainder].map(|register| Word { builder: self, term: Term::Reg(register) })
    }

    pub fn finish(self, mut exit: Exit) -> Block {
        if let Some(a) = prune::operand_of(&mut exit)
            && self.0.borrow().current.get(usize::from(a.0)).is_some_and(|&term| term != Term::Reg(*a))
        {
            *a = self.copy(*a);
        }
        prune::finish(self.0.into_inner(), exit)
    }

    fn copy(&self, a: Reg) -> Reg {
        self.define(u64::MAX, |to| Op::Unary { op: Unary::Copy, bits: 64, to, a }).register()
    }

    /// For the result of the next operation.
    fn temporary(&self, possible: u64) -> Reg {
        let draft = &mut *self.0.borrow_mut();
        draft.temporaries.push(Temporary { op: draft.ops.len(), possible });
        Reg(u16::try_from(LASTING + draft.temporaries.len() - 1).expect("blocks are short"))
    }

    fn define(&self, possible: u64, op: impl FnOnce(Reg) -> Op) -> Word<'_> {
        let to = self.temporary(possible);
        self.push(op(to));
        Word { builder: self, term: Term::Reg(to) }
    }

    fn constant(&self, value: u64) -> Reg {
        if let Some(&(_, register)) = self.0.borrow().constants.iter().find(|known| known.0 == value) {
            return register;
        }
        let register = self.define(value, |to| Op::Constant { to, value }).register();
        self.0.borrow_mut().constants.push((value, register));
        register
    }
}

impl Draft {
    fn temporary(&self, register: Reg) -> Option<&Temporary> {
        self.temporaries.get(usize::from(register.0).checked_sub(LASTING)?)
    }

    fn definition(&self, register: Reg) -> Option<Op> {
        self.temporary(register).map(|temporary| self.ops[temporary.op])
    }

    /// The two parts of a register that is another plus a constant.
    fn sum(&self, register: Reg) -> Option<(Reg, u64)> {
        let Op::Binary { op: Binary::Add, bits: 64, a, b, .. } = self.definition(register)? else { return None };
        let Op::Constant { value, .. } = self.definition(b)? else { return None };
        Some((a, value))
    }
}
