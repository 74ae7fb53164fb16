//! The syntax tree of a network.

use crate::ast::{Binding, Declaration, Expr, Name, Parameter, Statement, Type};
use crate::workflow::Change;

#[derive(Debug, Default)]
pub struct Network {
    pub declarations: Vec<Declaration>,
    /// The steps outside processes too.
    pub mutations: Vec<Mutation>,
    pub axioms: Vec<Expr>,
    pub init: Option<Vec<Statement>>,
}

/// What only a network can declare.
#[derive(Debug)]
pub enum Member {
    Sort {
        is_constant: bool,
        is_ordered: bool,
    },
    Relation(Vec<Type>),
    /// A `const relation`, or with its result a function without a body.
    Constant(Vec<Type>, Option<Type>),
    Process(Process),
}

#[derive(Debug)]
pub struct Process {
    /// `self`, which the template declares without writing it.
    pub this: Name,
    pub parameters: Vec<Parameter>,
    /// Each with its first value.
    pub variables: Vec<(Parameter, Option<Expr>)>,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Step {
    pub name: Name,
    pub guard: Option<Expr>,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub struct Mutation {
    pub name: Name,
    /// A `step`, whose statements are one atomic block.
    pub is_step: bool,
    pub parameters: Vec<Parameter>,
    pub guard: Option<Expr>,
    /// A stage is one statement, or those of an `unordered` block. Each comes with its text, for reports.
    pub stages: Vec<Vec<(Statement, String)>>,
}

/// The statements that only a network has.
#[derive(Debug)]
pub enum Action {
    /// `new S(arguments);`, or the same after `let name =`.
    New {
        name: Option<Name>,
        sort: Name,
        arguments: Vec<Expr>,
    },
    Delete(Expr),
    /// A `forall` block, or one change with no variables.
    Update(Vec<Binding>, Vec<Change>),
    Atomic(Vec<Statement>),
}

impl Member {
    /// Whether it declares a type. Any other is called like a function.
    pub fn is_sort(&self) -> bool {
        matches!(self, Self::Sort { .. } | Self::Process(_))
    }
}

impl Process {
    /// Its parameters, then its variables.
    pub fn fields(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().chain(self.variables.iter().map(|(variable, _)| variable))
    }
}
