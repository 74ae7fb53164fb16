//! What steps, mutations and `init` are made of.

use crate::program::Target;
use crate::{Expr, VarId};

/// Every statement ends: there is no loop but over a finite type.
#[derive(Clone, Debug)]
pub enum Statement {
    Assign(Target, Expr),
    /// Gives the target any value of its type.
    Havoc(Target),
    Assume(Expr),
    /// A fault in the model, with this complaint, unless the condition holds.
    Require(Expr, &'static str),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Choose(Vec<Vec<Statement>>),
    /// Runs the body with the variable at each value of its type, from the least.
    For(VarId, Vec<Statement>),
    /// Changes relations at once, for all values of the variables. A tuple that is both added and removed is added.
    Update(Vec<VarId>, Vec<Change>),
    /// Makes live the first member that is neither live nor held by a variable of `avoid`, and puts it in `variable`.
    New {
        variable: VarId,
        avoid: Vec<VarId>,
    },
    /// Blanks every entry in whose tuple the member that this variable holds occurs.
    Delete(VarId),
    /// Blanks a variable whose value is never read again.
    Forget(VarId),
}

#[derive(Clone, Debug)]
pub struct Change {
    pub target: Target,
    pub adds: bool,
    /// It asks that the variables of its update be live, too.
    pub guard: Expr,
}

impl Statement {
    /// The sequences of statements directly inside it.
    pub fn blocks(&self) -> Vec<&[Statement]> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::Choose(branches) => branches.iter().map(Vec::as_slice).collect(),
            Self::For(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// Visits it, and every statement inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Statement)) {
        visit(self);
        self.blocks().into_iter().flatten().for_each(|inner| inner.walk(visit));
    }

    /// The places that it names to write to, without those of the statements inside it.
    pub fn targets(&self) -> Vec<&Target> {
        match self {
            Self::Assign(target, _) | Self::Havoc(target) => vec![target],
            Self::Update(_, changes) => changes.iter().map(|change| &change.target).collect(),
            _ => Vec::new(),
        }
    }

    /// Its own expressions, indices included.
    pub fn expressions(&self) -> Vec<&Expr> {
        let own = match self {
            Self::Assign(_, one) | Self::Assume(one) | Self::Require(one, _) | Self::If(one, ..) => vec![one],
            Self::Update(_, changes) => changes.iter().map(|change| &change.guard).collect(),
            _ => Vec::new(),
        };
        self.targets().into_iter().flat_map(|target| &target.indices).chain(own).collect()
    }
}
