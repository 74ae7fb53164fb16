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
//!
//! [`Project::run_all`] runs all checks side by side within [`Limits`]. A proof comes with a certificate if one is wanted,
//! and [`Project::certify`] has it checked without any engine:
//!
//! ```
//! use std::time::Duration;
//! use twinproof::{Batch, Budget, Limits, Project, Request, Verdict};
//!
//! let model = "system Door = traces(code open | open);  check quiet: noninference(Door, high: {code});";
//! let project = Project::load(&Request::text(model))?;
//! let limits = Limits { time: Some(Duration::from_secs(60)), ..Limits::default() };
//! let outcomes = project.run_all(&Batch { limits, wants_certificate: &|_| true, ..Batch::default() })?;
//!
//! let certificate = outcomes[0].evidence.as_ref().expect("it was asked for");
//! assert_eq!(project.certify(&project.checks()[0], certificate, &Budget::unlimited()), Ok(Verdict::Holds));
//! assert!(twinproof::report::terminal::outcome(&outcomes[0]).contains("quiet"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Bad input is an [`Error`] that shows the place:
//!
//! ```
//! use twinproof::{Project, Request};
//!
//! let request = Request::text("system Door = traces(code open);").with_property("noninference(Door, high: {cod})");
//! assert!(Project::load(&request).unwrap_err().to_string().contains("`code`"));
//! ```
//!
//! | to | see |
//! |---|---|
//! | Read models from files, in any format | [`Request::files`] |
//! | Read a counterexample or a certificate | [`Evidence`], and the types in [`evidence`] and [`model`] |
//! | Follow checks as they end, or certify with another solver | [`Project::run_each`], [`Project::certify_with`] |
//! | Tell why a check is `unknown` | [`Outcome::reason`] |
//! | Show results, or store evidence | [`report::terminal`], [`report::json`], [`Project::page`], [`Waveform`] |
//! | Monitor or repair a plant | [`opacity`] |
//! | Solve a parity game | [`games`] |
//! | Run a model, or write it out | [`simulate`], [`export`] |

mod abstraction;
mod batch;
mod binaries;
mod code;
mod engines;
mod error;
pub mod export;
mod files;
pub mod games;
#[doc(hidden)]
pub mod internal;
mod ledger;
mod loader;
pub mod opacity;
mod page;
mod project;
mod reachability;
mod schedule;
pub mod simulate;
mod traces;
mod unfinished;
mod verilog;
mod waveform;

/// Outcomes as text and as JSON.
pub mod report {
    pub use twinproof_report::{Condition, Outcome, Place, Row, Section, Story, Table, json, terminal};
}

pub use batch::Batch;
pub use error::Error;
use ledger::Ledger;
pub use project::{Project, Request};
pub use schedule::Running;
use twinproof_budget::threads::on_large_stack;
pub use twinproof_budget::{Budget, Limits};
pub use twinproof_checker::{self as evidence, Evidence, Rejection, Verdict};
pub use twinproof_model::{self as model, Check};
pub use twinproof_report::{Outcome, Reason, ReasonKind};
pub use twinproof_smt::Backend as Solver;
pub use verilog::Verilog;
pub use waveform::Waveform;
