//! Readers for circuits: AIGER, BTOR2, and the netlists that Yosys makes of Verilog. They open no file and start no process.

pub mod aiger;
pub mod btor2;
mod design;
mod memory;
pub mod verilog;
pub mod yosys;

#[cfg(test)]
mod tests;
