//! NuSMV's models, and the HyperLTL formulas that AutoHyper, HyperQB and HyperLasso check on them.

mod flatten;
mod formula;
mod grammar;
mod keywords;
mod lexer;
mod modules;
mod names;
mod operators;
mod psl;
mod reads;
mod specifications;
mod terms;
#[cfg(test)]
mod tests;
mod typing;
mod values;

pub use formula::{Dialect, read_formula};
use twinproof_model::Program;
use twinproof_source::{Diagnostic, FileId};

/// How deep an expression may nest, and how deep modules may.
const MAX_DEPTH: usize = 1000;

type Read<T> = Result<T, Diagnostic>;

/// The program has a [`Program::machine`].
pub fn read(file: FileId, text: &str) -> Result<Program, Diagnostic> {
    flatten::flatten(&modules::parse(file, text)?)
}
