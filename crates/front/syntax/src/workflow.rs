//! The syntax tree of a workflow.

use crate::ast::{Expr, Name};

#[derive(Debug, Default)]
pub struct Workflow {
    pub members: Vec<Member>,
    pub flow: Vec<Flow>,
}

/// Something that a workflow declares.
#[derive(Debug)]
pub struct Member {
    pub name: Name,
    pub kind: MemberKind,
}

#[derive(Debug)]
pub enum MemberKind {
    Agents,
    Sort,
    /// With the sorts of its columns.
    Relation(Vec<Name>),
    Oracle {
        parameters: Vec<Sorted>,
        /// After `declassified when`.
        declassified: Option<Expr>,
        /// After `declassified once`.
        released: Option<Expr>,
    },
    /// With its sort.
    Constant(Name),
    Function {
        parameters: Vec<Sorted>,
        body: Expr,
    },
}

/// `name: Sort`.
#[derive(Debug)]
pub struct Sorted {
    pub name: Name,
    pub sort: Name,
}

#[derive(Debug)]
pub enum Flow {
    Block(Block),
    Repeat(Vec<Flow>),
    Choose(Vec<Vec<Flow>>),
}

#[derive(Debug)]
pub struct Block {
    /// The line of its `forall`, from 1.
    pub line: usize,
    pub variables: Vec<Sorted>,
    pub may: bool,
    pub changes: Vec<Change>,
    /// `declassify value if guard;`.
    pub declassified: Vec<(Expr, Option<Expr>)>,
}

/// `relation += (tuple) if guard;`, or the same with `-=`.
#[derive(Debug)]
pub struct Change {
    pub relation: Name,
    pub adds: bool,
    pub tuple: Vec<Expr>,
    pub guard: Option<Expr>,
}
