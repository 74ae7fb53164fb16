//! Typed expressions over a state. `eval.rs` gives their meaning.
//!
//! A state is a row of *parts*: one for each automaton or program of a composition, and for a property over several
//! runs the parts of all its copies in order. Inside a program, its own state is part 0.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use twinproof_source::Span;

use crate::{Numbered, Type, Value, evaluate};

/// A position in [`crate::Program::variables`].
pub type VarId = usize;

/// Shifting an `int` left by more than this is a fault, so that one step cannot fill the memory.
pub const MAX_SHIFT: u32 = 4096;

/// So many values of an array that is compared, converted or filled count as one operation.
const SCALARS_PER_OPERATION: usize = 8;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Expr(Arc<Node>);

#[derive(Debug)]
struct Node {
    kind: ExprKind,
    ty: Type,
    span: Span,
    reads_state: bool,
    reads_bound: bool,
    cost: u64,
    depth: usize,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Constant(Value),
    Variable {
        part: usize,
        variable: VarId,
    },
    /// Whether an automaton is in one of these states.
    Among {
        part: usize,
        states: Arc<FixedBitSet>,
    },
    Final {
        part: usize,
    },
    /// Whether the system of the run that this part belongs to has no step. Only trace formulas ask.
    Ended {
        part: usize,
    },
    /// A parameter or quantified variable, counted from the first parameter of the function around it.
    Bound(usize),
    /// A condition that is a fault wherever it is evaluated, for this reason.
    Fail(Arc<str>),
    Unary(UnaryOp, Expr),
    /// The operands are both `bool`, both integers or both of one word type. Equality takes enumerations and arrays
    /// too, and a shift takes any number on its right.
    Binary(BinaryOp, Expr, Expr),
    If(Expr, Expr, Expr),
    Index(Expr, Expr),
    Array(Vec<Expr>),
    /// An array with this value everywhere.
    Repeat(Expr),
    /// The operand in this expression's type, element by element for arrays. It wraps into a word, and is a fault
    /// outside a range or an enumeration. `false` is 0.
    Cast(Expr),
    /// The body's parts are counted from `part`.
    Call {
        part: usize,
        function: Arc<Function>,
        arguments: Vec<Expr>,
    },
    /// Binds the next [`ExprKind::Bound`] to each value of a finite type, from the least, until the answer is known.
    Quantified {
        universal: bool,
        domain: Type,
        body: Expr,
    },
}

#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<Type>,
    pub body: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    /// Logical on `bool`, and two's complement on numbers.
    Not,
    Negate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    /// This and the next two leave out their right operand, and its faults, when the left one decides.
    And,
    Or,
    Implies,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    /// Euclidean on integers, and rounding towards zero on words.
    Divide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
    /// Multiplies by a power of two, so a word shifted by its width or more is 0.
    ShiftLeft,
    /// Divides by a power of two, rounding down.
    ShiftRight,
}

/// The name of the function behind [`Expr::select`]. No model can write it.
const SELECT: &str = "(select)";

impl Function {
    pub fn new(name: String, parameters: Vec<Type>, body: Expr) -> Arc<Self> {
        Arc::new(Self { name, parameters, body })
    }

    /// Whether it is the one behind [`Expr::select`], whose `if` is no branch.
    pub fn is_select(&self) -> bool {
        self.name == SELECT
    }
}

impl ExprKind {
    /// The part of the state that it reads directly.
    pub fn part(&self) -> Option<usize> {
        match self {
            Self::Variable { part, .. } | Self::Among { part, .. } | Self::Final { part } | Self::Ended { part } => {
                Some(*part)
            }
            _ => None,
        }
    }

    pub(crate) fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Unary(_, a) | Self::Repeat(a) | Self::Cast(a) | Self::Quantified { body: a, .. } => vec![a],
            Self::Binary(_, a, b) | Self::Index(a, b) => vec![a, b],
            Self::If(a, b, c) => vec![a, b, c],
            Self::Array(items) | Self::Call { arguments: items, .. } => items.iter_mut().collect(),
            _ => Vec::new(),
        }
    }

    /// The direct subexpressions. The body of a called function is not one.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Constant(_) | Self::Bound(_) | Self::Fail(_) => Vec::new(),
            Self::Variable { .. } | Self::Among { .. } | Self::Final { .. } | Self::Ended { .. } => Vec::new(),
            Self::Unary(_, a) | Self::Repeat(a) | Self::Cast(a) | Self::Quantified { body: a, .. } => vec![a],
            Self::Binary(_, a, b) | Self::Index(a, b) => vec![a, b],
            Self::If(a, b, c) => vec![a, b, c],
            Self::Array(items) | Self::Call { arguments: items, .. } => items.iter().collect(),
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Self {
        let operands = kind.operands();
        let called = if let ExprKind::Call { function, .. } = &kind { Some(&function.body) } else { None };
        let all = || operands.iter().copied().chain(called);
        let repeats = if let ExprKind::Quantified { domain, .. } = &kind { domain.cardinality() } else { Some(1) };
        let reads_state = kind.part().is_some() || all().any(|operand| operand.0.reads_state);
        let reads_bound = matches!(kind, ExprKind::Bound(_)) || operands.iter().any(|operand| operand.0.reads_bound);
        let scalars = match &kind {
            ExprKind::Binary(_, left, _) => left.ty().scalar_count(),
            ExprKind::Cast(_) | ExprKind::Repeat(_) => ty.scalar_count(),
            _ => 1,
        };
        let own = 1 + (scalars / SCALARS_PER_OPERATION) as u64;
        let cost =
            all().map(Expr::cost).fold(own, u64::saturating_add).saturating_mul(repeats.unwrap_or(u64::MAX).max(1));
        let depth = 1 + all().map(Expr::depth).max().unwrap_or(0);
        Self(Arc::new(Node { kind, ty, span, reads_state, reads_bound, cost, depth }))
    }

    pub fn constant(value: Value, ty: Type, span: Span) -> Self {
        Self::new(ExprKind::Constant(value), ty, span)
    }

    pub fn truth(truth: bool, span: Span) -> Self {
        Self::constant(Value::Bool(truth), Type::Bool, span)
    }

    pub fn fail(reason: &str, span: Span) -> Self {
        Self::new(ExprKind::Fail(reason.into()), Type::Bool, span)
    }

    /// The negation of a `bool` expression.
    pub fn negated(&self) -> Self {
        Self::new(ExprKind::Unary(UnaryOp::Not, self.clone()), Type::Bool, self.span())
    }

    /// A comparison or a connective.
    pub fn relate(&self, op: BinaryOp, right: &Self) -> Self {
        Self::new(ExprKind::Binary(op, self.clone(), right.clone()), Type::Bool, self.span())
    }

    /// One of two values of one type. Both are computed, as the arguments of any call are.
    pub fn select(condition: Self, then: &Self, otherwise: &Self, span: Span) -> Self {
        let (arguments, ty) = (vec![condition, then.clone(), otherwise.clone()], then.ty().clone());
        let [test, first, second] =
            [0, 1, 2].map(|it| Self::new(ExprKind::Bound(it), arguments[it].ty().clone(), span));
        let body = Self::new(ExprKind::If(test, first, second), ty.clone(), span);
        let function = Function::new(SELECT.into(), vec![Type::Bool, ty.clone(), ty.clone()], body);
        Self::new(ExprKind::Call { part: 0, function, arguments }, ty, span)
    }

    /// The expression with what `replace` gives for each read of the state, in the bodies of functions too. It is also
    /// told from which part that read counts.
    pub fn replaced(&self, replace: &dyn Fn(usize, &Expr) -> Option<Expr>) -> Self {
        self.with_reads(0, replace).unwrap_or_else(|| self.clone())
    }

    /// `None` if nothing changes.
    fn with_reads(&self, first: usize, replace: &dyn Fn(usize, &Expr) -> Option<Expr>) -> Option<Self> {
        if !self.reads_state() {
            return None;
        } else if self.kind().part().is_some() {
            return replace(first, self);
        }
        let (mut kind, mut is_changed) = (self.kind().clone(), false);
        for operand in kind.operands_mut() {
            if let Some(new) = operand.with_reads(first, replace) {
                (*operand, is_changed) = (new, true);
            }
        }
        if let ExprKind::Call { part, function, .. } = &mut kind
            && let Some(body) = function.body.with_reads(first + *part, replace)
        {
            (*function, is_changed) = (Function::new(function.name.clone(), function.parameters.clone(), body), true);
        }
        is_changed.then(|| Self::new(kind, self.ty().clone(), self.span()))
    }

    /// Its value, if it is closed and has no fault.
    pub fn known_value(&self) -> Option<Value> {
        self.is_closed().then(|| evaluate(self, &[] as &[Value]).ok()).flatten()
    }

    /// The variables that it reads, of any part, each as often as it occurs.
    pub fn variables(&self) -> Vec<VarId> {
        let mut read = Vec::new();
        self.for_each_variable(&mut |_, variable| read.push(variable));
        read
    }

    /// The same expression over other variables of the same parts.
    pub fn renumbered(&self, number: &dyn Fn(VarId) -> VarId) -> Self {
        self.replaced(&|_, read| match *read.kind() {
            ExprKind::Variable { part, variable } if number(variable) != variable => {
                Some(Self::new(ExprKind::Variable { part, variable: number(variable) }, read.ty().clone(), read.span()))
            }
            _ => None,
        })
    }

    /// An expression over the variables of one program, as it reads them in this part of a state.
    pub fn in_part(&self, part: usize) -> Self {
        self.replaced(&|_, read| match *read.kind() {
            ExprKind::Variable { variable, .. } => {
                Some(Self::new(ExprKind::Variable { part, variable }, read.ty().clone(), read.span()))
            }
            _ => None,
        })
    }

    /// Whether a subexpression passes the test, also through calls.
    pub fn contains(&self, test: impl Fn(&ExprKind) -> bool) -> bool {
        let mut is_found = false;
        self.walk(0, &mut Numbered::default(), &mut |_, expr| is_found |= test(expr.kind()));
        is_found
    }

    /// Joins `bool` expressions by a conjunction or a disjunction, in a tree of logarithmic depth.
    pub fn join(op: BinaryOp, operands: &[Expr], span: Span) -> Self {
        match operands {
            [] => Self::truth(op == BinaryOp::And, span),
            [only] => only.clone(),
            _ => {
                let (left, right) = operands.split_at(operands.len() / 2);
                Self::new(
                    ExprKind::Binary(op, Self::join(op, left, span), Self::join(op, right, span)),
                    Type::Bool,
                    span,
                )
            }
        }
    }

    /// The operands of its outermost conjunctions, from left to right.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self.kind() {
            ExprKind::Binary(BinaryOp::And, left, right) => [left.conjuncts(), right.conjuncts()].concat(),
            _ => vec![self],
        }
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    pub fn ty(&self) -> &Type {
        &self.0.ty
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    pub fn reads_state(&self) -> bool {
        self.0.reads_state
    }

    /// Whether it names no state, parameter or quantified variable.
    pub fn is_closed(&self) -> bool {
        !self.0.reads_state && !self.0.reads_bound
    }

    /// An upper bound on the operations of one evaluation, calls, quantifiers and whole arrays included.
    pub fn cost(&self) -> u64 {
        self.0.cost
    }

    /// How deep an evaluation nests, calls included.
    pub fn depth(&self) -> usize {
        self.0.depth
    }

    /// Whether it has an operation that can be a fault.
    pub fn can_fail(&self) -> bool {
        use BinaryOp::*;
        let mut can_fail = false;
        self.walk(0, &mut Numbered::default(), &mut |_, expr| {
            can_fail |= match expr.kind() {
                ExprKind::Binary(Divide | Remainder | ShiftLeft | ShiftRight, ..)
                | ExprKind::Index(..)
                | ExprKind::Fail(_) => true,
                ExprKind::Cast(_) => matches!(expr.ty().scalar(), Type::Range { .. } | Type::Enum(_)),
                _ => false,
            }
        });
        can_fail
    }

    /// Calls `visit` with the part and number of each variable that may be read, also through calls.
    pub fn for_each_variable(&self, visit: &mut dyn FnMut(usize, VarId)) {
        self.walk(0, &mut Numbered::default(), &mut |first_part, expr| {
            if let ExprKind::Variable { part, variable } = expr.kind() {
                visit(first_part + part, *variable);
            }
        });
    }

    /// The parts that it may read, also through calls, some of them more than once.
    pub fn parts(&self) -> Vec<usize> {
        let mut parts = Vec::new();
        self.walk(0, &mut Numbered::default(), &mut |first, expr| {
            parts.extend(expr.kind().part().map(|part| first + part))
        });
        parts
    }

    /// Whether it may read one of these variables of its first part.
    pub fn reads_any(&self, variables: &[VarId]) -> bool {
        let mut reads = false;
        self.for_each_variable(&mut |part, variable| reads |= part == 0 && variables.contains(&variable));
        reads
    }

    /// Whether it asks of this part if it is final.
    pub fn asks_if_final(&self, part: usize) -> bool {
        let own = match self.kind() {
            ExprKind::Final { part: asked } => *asked == part,
            ExprKind::Call { part: first, function, .. } => *first <= part && function.body.asks_if_final(part - first),
            _ => false,
        };
        own || self.reads_state() && self.kind().operands().into_iter().any(|operand| operand.asks_if_final(part))
    }

    /// Visits each subexpression, with where its parts start. A function is entered once for each such place.
    fn walk(
        &self,
        first: usize,
        entered: &mut Numbered<(usize, *const Function)>,
        visit: &mut dyn FnMut(usize, &Expr),
    ) {
        visit(first, self);
        match self.kind() {
            ExprKind::Binary(_, a, b) => return [a, b].into_iter().for_each(|side| side.walk(first, entered, visit)),
            ExprKind::Call { part, function, .. } if entered.insert((first + part, Arc::as_ptr(function))) => {
                function.body.walk(first + part, entered, visit);
            }
            _ => {}
        }
        self.kind().operands().into_iter().for_each(|operand| operand.walk(first, entered, visit));
    }
}
