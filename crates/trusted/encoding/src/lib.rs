//! Trace formulas on finite systems as decision diagrams. It computes no fixpoint, so the checker uses it too.
//!
//! Each run becomes a [`Process`], the formula a [`Query`], and the query a [`Core`] without quantifiers.

mod compile;
mod layout;
mod machine;
mod nesting;
mod pin;
mod process;
mod query;
mod reading;
mod subsets;
mod tableau;
mod trees;
mod view;
mod whole;

pub use compile::Feature;
pub use layout::{Bits, Field};
pub use machine::{Cone, Outline};
pub use nesting::{Core, Game};
pub use process::Process;
pub use query::{Copy, Domain, Encoded, Query, distinct_systems};
pub use subsets::{Automaton, EMPTY, START, Subsets};
pub use trees::Node;
pub use view::{Looks, View, require_narrow};
pub use whole::Whole;
