//! Models and checks that are loaded and ready to run.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use twinproof_budget::Budget;
use twinproof_model::{Check, System};
use twinproof_source::{Diagnostic, Sources};

use crate::loader::Loader;
use crate::{Error, Verilog, on_large_stack};

/// What to load.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// `.twin` files, and models in other formats, which are named `M1`, `M2`, ... in this order. A formula
    /// file is a check on those models.
    pub files: Vec<PathBuf>,
    /// More text in the language. Its paths are relative to the working directory.
    pub text: Option<String>,
    /// One check, named `e`, in place of those in the files.
    pub property: Option<String>,
    /// The names of the checks to keep, or `None` for all.
    pub only: Option<Vec<String>>,
    /// An expression for the system that [`Project::system`] gives.
    pub system: Option<String>,
    /// Texts that stand in for the `.twin` files at these paths, as an editor has them.
    pub unsaved: Vec<(PathBuf, String)>,
    /// All `.v` and `.sv` files together are one model, which is read in this way.
    pub verilog: Verilog,
}

impl Request {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    pub fn files<P: Into<PathBuf>>(files: impl IntoIterator<Item = P>) -> Self {
        Self { files: files.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub fn with_property(self, property: impl Into<String>) -> Self {
        Self { property: Some(property.into()), ..self }
    }
}

/// Models and checks without errors.
#[derive(Debug)]
pub struct Project {
    pub(crate) sources: Arc<Sources>,
    pub(crate) checks: Vec<Check>,
    pub(crate) declared: Vec<(String, System)>,
    pub(crate) requested: Option<System>,
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) expected_violations: HashSet<String>,
}

impl Project {
    /// Fails with all the errors that the input has.
    pub fn load(request: &Request) -> Result<Self, Error> {
        Self::load_within(request, &Budget::unlimited())
    }

    pub fn load_within(request: &Request, budget: &Budget) -> Result<Self, Error> {
        on_large_stack(|| Loader::default().load(request, None, budget))
    }

    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// For commands that work on one check.
    pub fn only_check(&self) -> Result<&Check, Error> {
        match self.checks() {
            [check] => Ok(check),
            [] => Err(Diagnostic::unplaced("there is no check").help("state one with `-e`").into()),
            several => {
                let names: Vec<_> = several.iter().map(|check| check.name.as_str()).collect();
                let error = Diagnostic::unplaced("there is more than one check");
                Err(error.help(format!("name one of {} with `--only`", names.join(", "))).into())
            }
        }
    }

    pub(crate) fn error(&self, error: Diagnostic) -> Error {
        Error::Input { errors: vec![error], sources: self.sources.clone() }
    }

    /// The system of [`Request::system`], or else the only one there is.
    pub fn system(&self) -> Result<&System, Error> {
        let system = self.meant_system()?;
        if self.requested.is_none() && system.is_harness() {
            let error = Diagnostic::unplaced(format!("`{}` calls compiled code", system.name()));
            return Err(error.help("name it with `--system` to have its calls written out as statements").into());
        } else if system.circuit().is_some() {
            let error = Diagnostic::unplaced(format!(
                "`{}` is a circuit, and this command is for other systems",
                system.name()
            ));
            return Err(error.help("for a run of it use `check --vcd` with `reachable(M, condition: ...)`").into());
        }
        Ok(system)
    }

    fn meant_system(&self) -> Result<&System, Error> {
        match (&self.requested, &self.declared[..]) {
            (Some(system), _) => Ok(system),
            (None, [(_, first), rest @ ..]) if rest.iter().all(|(_, system)| system.is(first)) => Ok(first),
            (None, []) => Err(Error::usage("there is no system")),
            (None, several) => {
                let names: Vec<&str> = several.iter().map(|(name, _)| name.as_str()).collect();
                Err(Diagnostic::unplaced("there is more than one system")
                    .help(format!("name one of {}", names.join(", ")))
                    .into())
            }
        }
    }

    /// The texts that the spans of checks and programs point into.
    pub fn sources(&self) -> &Arc<Sources> {
        &self.sources
    }

    /// All files that were read.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }
}
