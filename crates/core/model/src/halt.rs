//! The ways in which running a model can end without an answer.

use num_bigint::BigInt;
use twinproof_budget::{Setback, Standing, Stop};
use twinproof_source::{Diagnostic, Span};

use crate::expr::MAX_SHIFT;
use crate::{Label, Type};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("the value {value} is outside `{ty}`")]
    Range { value: BigInt, ty: Type },
    #[error("the index {index} is outside an array of length {length}")]
    Index { index: BigInt, length: usize },
    #[error("division by zero")]
    DivisionByZero,
    #[error("a shift by {0} is outside 0..={MAX_SHIFT}")]
    Shift(BigInt),
    /// A network does what its language rules out.
    #[error("{0}")]
    Forbidden(&'static str),
    /// One that a file format or a translation defines.
    #[error("{0}")]
    Stated(String),
}

/// An operation that has no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct Fault {
    pub kind: FaultKind,
    pub span: Span,
}

/// A fault that a run reaches. It is an error in the model, and no verdict is given.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{fault}")]
pub struct Failure {
    pub fault: Fault,
    /// The events of the run.
    pub trace: Vec<Label>,
    /// The variables at the fault, by name, as a model would write them.
    pub variables: Vec<(String, String)>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Stopped(#[from] Stop),
    #[error(transparent)]
    Failed(Box<Failure>),
    /// The model is sound, but out of this method's reach, for the reason given.
    #[error("{0}")]
    Unsupported(String),
    /// An error in the input that only exploring the model could show.
    #[error("{}", .0.message)]
    Refused(Box<Diagnostic>),
    /// A fault in Twinproof, such as two methods that disagree.
    #[error("{0}")]
    Internal(String),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Halt::Failed(Box::new(Failure { fault, trace: Vec::new(), variables: Vec::new() }))
    }
}

impl Setback for Halt {
    fn standing(&self) -> Standing {
        match self {
            Halt::Stopped(_) | Halt::Unsupported(_) => Standing::Open,
            Halt::Failed(_) | Halt::Refused(_) => Standing::Contested,
            Halt::Internal(_) => Standing::Final,
        }
    }

    fn is_stop(&self) -> bool {
        matches!(self, Halt::Stopped(_))
    }

    fn disagreement() -> Self {
        Halt::Internal("one method proves the claim, and another refutes it".into())
    }
}
