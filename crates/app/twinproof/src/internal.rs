//! What only the command line needs. It can change in any release, and so can the hidden methods that use it.

use std::sync::Arc;

use twinproof_budget::Budget;
pub use twinproof_elaborate::Reference;
use twinproof_source::{Diagnostic, Sources};

pub use crate::ledger::Ledger;
use crate::loader::Loader;
pub use crate::unfinished::unfinished;
use crate::{Error, Request, on_large_stack};

pub mod files {
    pub use crate::files::{extension, read_text};
}

/// What an editor shows of files that may have errors.
#[derive(Debug, Default)]
pub struct Analysis {
    pub errors: Vec<Diagnostic>,
    pub references: Vec<Reference>,
    pub sources: Arc<Sources>,
}

pub fn analyze(request: &Request, budget: &Budget) -> Analysis {
    let mut references = Vec::new();
    match on_large_stack(|| Loader::default().load(request, Some(&mut references), budget)) {
        Ok(project) => Analysis { errors: Vec::new(), references, sources: project.sources },
        Err(Error::Input { errors, sources }) => Analysis { errors, references, sources },
        Err(Error::Stopped(stop)) => Analysis { errors: vec![Error::unfinished(stop)], ..Analysis::default() },
        Err(Error::Internal(message)) => {
            Analysis { errors: vec![Diagnostic::unplaced(message)], ..Analysis::default() }
        }
    }
}
