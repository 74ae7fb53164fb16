//! Why there is no outcome.

use std::fmt;
use std::sync::Arc;

use twinproof_budget::Stop;
use twinproof_report::diagnostics;
use twinproof_source::{Diagnostic, Sources};

#[derive(Clone)]
pub enum Error {
    /// Something is wrong with the files or the property, or a run of the model reaches a fault.
    Input { errors: Vec<Diagnostic>, sources: Arc<Sources> },
    /// A limit or an interruption ended the work. Within a check, that is the verdict `unknown` instead.
    Stopped(Stop),
    /// Something is wrong with Twinproof, such as an attack that does not replay.
    Internal(String),
}

impl Error {
    /// An error in the input that has no place in a file.
    pub fn usage(message: impl Into<String>) -> Self {
        Diagnostic::unplaced(message).into()
    }

    /// What [`Error::Stopped`] says.
    #[doc(hidden)]
    pub fn unfinished(why: impl fmt::Display) -> Diagnostic {
        Diagnostic::unplaced(format!("the work was not finished, because {why}"))
    }

    /// With colour codes. [`fmt::Display`] gives the same text without.
    pub fn styled(&self) -> String {
        match self {
            Error::Input { errors, sources } => diagnostics::render(errors, sources),
            Error::Stopped(stop) => diagnostics::render(&[Self::unfinished(*stop)], &Sources::default()),
            Error::Internal(message) => {
                let error = Diagnostic::unplaced(format!("internal error: {message}"));
                diagnostics::render(
                    &[error.note("this is a fault in Twinproof, not in the model")],
                    &Sources::default(),
                )
            }
        }
    }
}

/// For a diagnostic without labels.
impl From<Diagnostic> for Error {
    fn from(error: Diagnostic) -> Self {
        Error::Input { errors: vec![error], sources: Arc::default() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", anstream::adapter::strip_str(&self.styled()))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
