//! All that is particular to x86-64.

pub mod abi;
