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
use twinproof_model::SystemKind;
use twinproof_source::{Diagnostic, FileId};

/// How deep an expression may nest, and how deep modules may.
const MAX_DEPTH: usize = 1000;

type Read<T> = Result<T, Diagnostic>;

/// Gives a [`SystemKind::Machine`].
pub fn read(file: FileId, text: &str) -> Result<SystemKind, Diagnostic> {
    flatten::flatten(&modules::parse(file, text)?)
}
