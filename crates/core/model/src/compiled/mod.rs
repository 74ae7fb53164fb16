//! Programs that call compiled code, and the claims about such code.
//!
//! A program with a call is a *harness*. It has a meaning only as machine code beside the code that it calls, so only
//! [`Compiled`] may hold one.

mod sequence;

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_machine::{Image, Reg, Segment, Task};
use twinproof_source::{Diagnostic, Span};

use crate::program::Instruction;
use crate::{BinaryOp, Expr, ExprKind, Function, Pairs, Program, System, Type, Value, VarId};

/// The type of an address.
pub const POINTER: Type = Type::Word { bits: 64, signed: false };

/// The addresses of the variables whose address is taken.
pub const VARIABLES: std::ops::Range<u64> = 0x6100_0000_0000..0x7000_0000_0000;
/// Twice the size of the largest array, so that an overrun meets no other variable.
pub const VARIABLE_SPACING: u64 = 0x100_1000;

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
    /// The segments that have the variables of the linked files.
    pub data: Vec<Segment>,
}

/// Further arguments are on a stack that grows downwards, above the address to return to.
#[derive(Clone, Copy)]
pub struct Convention {
    pub arguments: &'static [Reg],
    pub result: Reg,
    pub stack: Reg,
}

/// What is claimed of the pairs of runs of a harness.
#[derive(Clone, Debug)]
pub enum Aim {
    ConstantTime,
    /// These values are the same at each `observe` and at the end.
    Noninterference(Vec<Expr>),
    /// The same for one value, which differs just where a trace formula fails. See [`Compiled::of_formula`].
    Formula {
        visible: Expr,
        /// The variables that the formula reads.
        read: Vec<VarId>,
    },
}

impl Aim {
    pub fn visible(&self) -> &[Expr] {
        match self {
            Self::ConstantTime => &[],
            Self::Noninterference(visible) => visible,
            Self::Formula { visible, .. } => std::slice::from_ref(visible),
        }
    }
}

/// A claim about machine code.
#[derive(Clone)]
pub enum Compiled {
    /// It has its library once the project is loaded.
    Harness(Pairs, Aim, Option<Library>),
    /// It is constant-time, and marks its own secrets.
    Executable(String, Task),
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Harness(pairs, aim, _) => (pairs, aim).fmt(f),
            Self::Executable(name, _) => name.fmt(f),
        }
    }
}

/// Where a variable is if its address is taken.
pub fn address_of(variable: VarId) -> u64 {
    VARIABLES.start + variable as u64 * VARIABLE_SPACING
}

impl Function {
    /// The one that gives the address of the variable that is read.
    pub(crate) fn address(read: &Expr) -> Arc<Self> {
        let ExprKind::Variable { variable, .. } = *read.kind() else { unreachable!("only a variable has an address") };
        let body = Expr::constant(Value::int(address_of(variable)), POINTER, read.span());
        Self::new(ADDRESS.into(), vec![read.ty().clone()], body)
    }

    pub(crate) fn is_address(&self) -> bool {
        self.name == ADDRESS
    }
}

impl Expr {
    /// The address of a variable of words, or of an element of one. It counts as a read of the variable.
    pub fn address(variable: VarId, ty: &Type, indices: &[Expr], span: Span) -> Self {
        let number = |number: u64| Self::constant(Value::int(number), POINTER, span);
        let apply = |op, left, right| Self::new(ExprKind::Binary(op, left, right), POINTER, span);
        let arguments = vec![Self::new(ExprKind::Variable { part: 0, variable }, ty.clone(), span)];
        let function = Function::address(&arguments[0]);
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

    /// Adds the variables whose address it takes.
    fn collect_addressed(&self, found: &mut Vec<VarId>) {
        let found = std::cell::RefCell::new(found);
        self.contains(|kind| {
            if let ExprKind::Call { function, arguments, .. } = kind
                && function.is_address()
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
    /// Fails for a harness, which the methods for programs cannot run.
    pub fn require_no_call(&self, used_at: Option<Span>) -> Result<(), Diagnostic> {
        let Some((procedure, call)) = self.program().and_then(|program| program.calls().next()) else { return Ok(()) };
        let message = format!("`{}` calls compiled code, which cannot be run for this", self.name());
        let error = used_at.into_iter().fold(Diagnostic::unplaced(message), |error, span| error.label(span, ""));
        Err(error
            .label(call, format!("`{}` is an `extern` procedure", procedure.name))
            .note("such a program has `constant_time`, `noninterference`, and trace formulas with `forall` alone"))
    }
}
