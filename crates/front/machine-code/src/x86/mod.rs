//! All that is particular to x86-64.

pub mod abi;
pub(crate) mod convention;
pub(crate) mod relocations;
