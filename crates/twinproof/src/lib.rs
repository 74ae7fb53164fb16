//! Twinproof tells whether a system can leak a secret, and more generally whether its runs relate as they must.
//!
//! Load a [`Project`], then run its checks:
//!
//! ```
//! use twinproof::{Budget, Evidence, Project, Request, Verdict};
//!
//! let model = "system Door = traces(code open | knock);  check quiet: noninference(Door, high: {code});";
//! let project = Project::load(&Request::text(model))?;
//! let outcome = project.run(&project.checks()[0], false, &Budget::unlimited())?;
//!
//! assert_eq!(outcome.verdict, Verdict::Violated);
//! let Some(Evidence::Attack(attack)) = &outcome.evidence else { panic!("a violation has an attack") };
//! assert_eq!(attack.run.events().map(|event| &**event).collect::<Vec<_>>(), ["code", "open"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod batch;
mod engines;
mod error;
pub mod export;
pub mod files;
pub mod games;
mod listing;
mod loader;
pub mod opacity;
mod page;
mod project;
mod reachability;
pub mod simulate;
mod traces;

pub use batch::{Batch, Running};
pub use error::Error;
pub use project::{Analysis, Project, Request};
use twinproof_budget::threads::on_large_stack;
pub use twinproof_budget::{Budget, Limits};
pub use twinproof_elaborate::Reference;
pub use twinproof_evidence::{self as evidence, Evidence, Rejection, Verdict};
pub use twinproof_model::{self as model, Check};
pub use twinproof_report::{self as report, Outcome};
pub use twinproof_smt::Backend as Solver;
