//! Programs that call compiled code, and the claims about such code.
//!
//! A program with a call is a *harness*. Only [`Compiled`] may hold one, and runs it as machine code. For all other
//! properties its calls are replaced by statements.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_machine::{Image, Reg, Task};
use twinproof_source::Span;

use crate::program::Instruction;
use crate::{BinaryOp, Expr, ExprKind, FaultKind, Function, Halt, Pairs, Program, System, Type, Value, VarId};

/// The type of an address.
pub const POINTER: Type = Type::Word { bits: 64, signed: false };

/// The addresses of the variables whose address is taken.
pub const VARIABLES: std::ops::Range<u64> = 0x6100_0000_0000..0x7000_0000_0000;
/// Twice the size of the largest array, so that an overrun meets no other variable.
pub const VARIABLE_SPACING: u64 = 0x100_1000;

const STACK_ALIGNMENT: u64 = 16;

/// The start of the message of a fault that stands for code which was not followed.
pub const UNFOLLOWED: &str = "a run cannot be followed: ";

/// The note on a proof about code that can choose what to run by its processor.
pub const DISPATCH: &str = "The code asks `cpuid` which processor it runs on. The proof covers what it chooses for a Haswell \
    with AES-NI, AVX2, ADX and SHA, and not what it would choose for another.";

/// The name of the function behind [`Expr::address`]. No model can write it.
const ADDRESS: &str = "(address)";

/// A procedure of an `extern` block.
#[derive(Debug)]
pub struct External {
    pub name: String,
    pub span: Span,
    /// Where the path after its `extern` is written.
    pub library: Option<Span>,
}

/// Linked code, and how to call it.
#[derive(Clone)]
pub struct Library {
    pub image: Image,
    pub convention: Convention,
    /// The address of each procedure, by where it is declared.
    pub procedures: FxHashMap<Span, u64>,
}

impl Library {
    pub fn address(&self, procedure: &External) -> Result<u64, Halt> {
        let address = self.procedures.get(&procedure.span).copied();
        address.ok_or_else(|| Halt::Internal(format!("`{}` has not been linked", procedure.name)))
    }

    /// The address of the first argument on the stack, for a call with so many in all.
    pub fn stack_for(&self, arguments: usize) -> u64 {
        let top = self.image.registers.iter().find(|(it, _)| *it == self.convention.stack).map_or(0, |it| it.1);
        let spilled = arguments.saturating_sub(self.convention.arguments.len()) as u64;
        top.wrapping_sub(8 * spilled) / STACK_ALIGNMENT * STACK_ALIGNMENT
    }
}

/// Further arguments are on a stack that grows downwards, above the address to return to.
#[derive(Clone, Copy)]
pub struct Convention {
    pub arguments: &'static [Reg],
    pub result: Reg,
    pub stack: Reg,
}

/// A claim about machine code.
#[derive(Clone)]
pub enum Compiled {
    /// It is constant-time, or if values are given, those are the same at each `observe` and at the end. It has its
    /// library once the project is loaded.
    Harness(Pairs, Vec<Expr>, Option<Library>),
    /// It is constant-time, and marks its own secrets.
    Executable(String, Task),
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Harness(pairs, visible, _) => (pairs, visible).fmt(f),
            Self::Executable(name, _) => name.fmt(f),
        }
    }
}

/// Where a variable is if its address is taken.
pub fn address_of(variable: VarId) -> u64 {
    VARIABLES.start + variable as u64 * VARIABLE_SPACING
}

impl Halt {
    /// The same, unless it is a fault that stands for code which was not followed.
    pub fn without_unfollowed(self) -> Self {
        match &self {
            Self::Failed(failure)
                if let FaultKind::Stated(text) = &failure.fault.kind
                    && text.starts_with(UNFOLLOWED) =>
            {
                Self::Unsupported(text.clone())
            }
            _ => self,
        }
    }
}

impl Expr {
    /// The address of a variable of words, or of an element of one. It counts as a read of the variable.
    pub fn address(variable: VarId, ty: &Type, indices: &[Expr], span: Span) -> Self {
        let number = |number: u64| Self::constant(Value::int(number), POINTER, span);
        let apply = |op, left, right| Self::new(ExprKind::Binary(op, left, right), POINTER, span);
        let arguments = vec![Self::new(ExprKind::Variable { part: 0, variable }, ty.clone(), span)];
        let function = Function::new(ADDRESS.into(), vec![ty.clone()], number(address_of(variable)));
        let mut address = Self::new(ExprKind::Call { part: 0, function, arguments }, POINTER, span);
        let mut ty = ty;
        for index in indices {
            let (Type::Array(element, length), Type::Word { bits, .. }) = (ty, ty.scalar()) else {
                unreachable!("it is an array of words")
            };
            let within = Type::Range { low: 0, high: *length as i64 - 1 };
            let position = Self::new(ExprKind::Cast(index.clone()), within, index.span());
            let position = Self::new(ExprKind::Cast(position), POINTER, span);
            let size = number(element.scalar_count() as u64 * u64::from(bits / 8));
            address = apply(BinaryOp::Add, address, apply(BinaryOp::Multiply, position, size));
            ty = element;
        }
        address
    }

    /// Its value, if it reads only variables whose values are given, apart from taking addresses.
    pub fn value_given(&self, given: &dyn Fn(VarId) -> Option<Value>) -> Option<Value> {
        let with = |expr: &Self, value: &dyn Fn(VarId, &Type) -> Option<Value>| {
            expr.replaced(&|_, read| {
                let ExprKind::Variable { variable, .. } = *read.kind() else { return None };
                Some(Self::constant(value(variable, read.ty())?, read.ty().clone(), read.span()))
            })
        };
        let (rest, mut addressed) = (with(self, &|variable, _| given(variable)), Vec::new());
        rest.collect_addressed(&mut addressed);
        let takes_only_addresses = addressed.len() == rest.variables().len();
        takes_only_addresses.then(|| with(&rest, &|_, ty| Some(ty.least_value())).known_value())?
    }

    /// Adds the variables whose address it takes.
    fn collect_addressed(&self, found: &mut Vec<VarId>) {
        let found = std::cell::RefCell::new(found);
        self.contains(|kind| {
            if let ExprKind::Call { function, arguments, .. } = kind
                && function.name == ADDRESS
            {
                found.borrow_mut().extend(arguments[0].variables());
            }
            false
        });
    }
}

impl Program {
    /// Its calls of compiled code.
    pub fn calls(&self) -> impl Iterator<Item = (&Arc<External>, Span)> {
        self.instructions.iter().zip(&self.spans).filter_map(|(instruction, span)| match instruction {
            Instruction::Call { procedure, .. } => Some((procedure, *span)),
            _ => None,
        })
    }

    /// The variables whose address is taken, in order.
    pub fn addressed(&self) -> Vec<VarId> {
        let mut found = Vec::new();
        for expr in self.instructions.iter().flat_map(Instruction::expressions) {
            expr.collect_addressed(&mut found);
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

impl System {
    pub fn is_harness(&self) -> bool {
        self.program().is_some_and(|program| program.calls().next().is_some())
    }
}
