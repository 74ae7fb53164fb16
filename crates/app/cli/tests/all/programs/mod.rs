//! Programs with unbounded data. These tests need Z3, which `cargo xtask test` provides.

mod cases;
mod commands;
mod oracle;
pub mod random;
