//! The syntax tree. Systems, sets, properties and values share one expression grammar; their place tells them apart.

use std::collections::HashSet;

use num_bigint::BigInt;
use twinproof_source::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct File {
    /// The paths of `use` declarations.
    pub uses: Vec<Name>,
    /// For each `extern` block, its path if it has one.
    pub libraries: Vec<Option<Name>>,
    pub declarations: Vec<Declaration>,
    pub checks: Vec<(Name, Expr)>,
    /// The names of the checks that end with `expect violated`.
    pub expected_violations: Vec<String>,
    /// The words in text that had to be skipped. They may have declared something, so their absence is no new error.
    pub skipped_words: HashSet<String>,
    /// Whether a limit ended the parsing, so that any declaration may be missing.
    pub is_cut_short: bool,
}

#[derive(Debug)]
pub struct Declaration {
    pub name: Name,
    pub kind: DeclarationKind,
}

#[derive(Debug)]
pub enum DeclarationKind {
    Constant(Option<Type>, Expr),
    Enumeration(Vec<Name>),
    Type(Type),
    Function {
        parameters: Vec<Parameter>,
        result: Type,
        body: Expr,
    },
    Procedure {
        parameters: Vec<Parameter>,
        result: Option<Type>,
        body: Vec<Statement>,
    },
    /// A procedure of an `extern` block, with the file that the block names.
    External {
        parameters: Vec<Parameter>,
        result: Option<Type>,
        library: Option<Name>,
    },
    Events(Expr),
    Automaton(Automaton),
    Program(Program),
    Workflow(crate::workflow::Workflow),
    Network(crate::network::Network),
    /// Only inside a network.
    Member(crate::network::Member),
    System(Expr),
    Template {
        parameters: Vec<Name>,
        body: Expr,
    },
    /// Only inside a program or a network.
    Variable(Type, Option<Expr>),
    /// Only inside a program.
    Event(Vec<Type>),
}

#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub ty: Type,
}

/// It may be generated and huge, so a transition with short names allocates nothing.
#[derive(Debug, Default)]
pub struct Automaton {
    pub initial: Vec<StateName>,
    pub finals: Vec<StateName>,
    /// Events that it has even if no transition uses them.
    pub events: Vec<Expr>,
    /// The events of the transitions. One that is a single token is listed once.
    pub labels: Vec<Expr>,
    pub transitions: Vec<Transition>,
}

pub type Spelling = compact_str::CompactString;

#[derive(Clone, Debug)]
pub struct StateName {
    pub text: Spelling,
    /// Where it is written, in bytes.
    pub start: u32,
    pub is_quoted: bool,
}

#[derive(Debug)]
pub struct Transition {
    pub source: StateName,
    pub target: StateName,
    /// A position in [`Automaton::labels`].
    pub label: usize,
}

#[derive(Debug, Default)]
pub struct Program {
    pub declarations: Vec<Declaration>,
    pub statements: Vec<Statement>,
}

#[derive(Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeKind {
    Named(String),
    Range(Range),
    Array(Box<Type>, Expr),
}

#[derive(Debug)]
pub struct Range {
    pub low: Expr,
    pub high: Expr,
    pub inclusive: bool,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// For a compound statement, its head.
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Let(Name, Option<Type>, Option<Expr>),
    Assign(Expr, Expr),
    Assume(Expr),
    /// Conditions with their blocks, and the last `else` block.
    If(Vec<(Expr, Vec<Statement>)>, Vec<Statement>),
    While(Expr, Vec<Statement>),
    For(Name, Range, Vec<Statement>),
    Loop(Vec<Statement>),
    Repeat(Vec<Statement>),
    Choose(Vec<Vec<Statement>>),
    Break,
    Continue,
    Return(Option<Expr>),
    Emit(Name, Vec<Expr>),
    Observe,
    Declassify(Expr),
    Call(Expr),
    /// Only inside a network.
    Action(crate::network::Action),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
    pub is_bracketed: bool,
}

#[derive(Debug)]
pub enum ExprKind {
    /// With its spelling, since `01` and `1` are different names of states.
    Number(BigInt, Spelling),
    Truth(bool),
    /// A string, cut at each star that is not escaped.
    Text(Vec<String>),
    Name(String),
    /// `a.x`, `a.e(1)`, `a."text"` or `a.{e, f}`.
    Member(Expr, Expr),
    Call(Name, Vec<Argument>),
    Index(Expr, Expr),
    /// `&x` or `&x[3]`.
    Address(Expr),
    Prefix(Prefix, Expr),
    /// Chains of `&&` and of `||` are balanced, so that long ones nest little.
    Infix(Infix, Expr, Expr),
    Cast(Expr, Type),
    If(Expr, Expr, Expr),
    Array(Vec<Expr>),
    Repeat(Expr, Expr),
    Set(Vec<Expr>),
    Map(Vec<(Name, Expr)>),
    Traces(Regex),
    Binder(Binder, Vec<Binding>, Expr),
    Fixpoint {
        greatest: bool,
        variable: Name,
        body: Expr,
    },
    /// `[step] body` if `every`, else `<step> body`.
    Modal {
        every: bool,
        step: Expr,
        body: Expr,
    },
}

#[derive(Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Not,
    Negate,
    Always,
    Eventually,
    Next,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Iff,
    Implies,
    Or,
    And,
    Until,
    Unless,
    Release,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binder {
    Forall,
    Exists,
    With,
}

#[derive(Debug)]
pub struct Binding {
    pub name: Name,
    pub domain: Domain,
}

#[derive(Debug)]
pub enum Domain {
    /// `x: T`, or `x in low..high`.
    Type(Type),
    /// `a in S`, for a system or a set of events.
    In(Expr),
}

#[derive(Debug)]
pub enum Regex {
    Event(Expr),
    /// An event with a bracket right behind it, which opens a group and not its values.
    BeforeGroup(Expr),
    Sequence(Vec<Regex>),
    Choice(Vec<Regex>),
    Star(Box<Regex>),
    Omega(Box<Regex>),
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self { kind: Box::new(kind), span, is_bracketed: false }
    }

    pub fn as_name(&self) -> Option<&str> {
        if let ExprKind::Name(name) = &*self.kind { Some(name) } else { None }
    }
}
