//! Readers and writers for other tools' formats. They work on texts and streams, and never open files.

pub mod aut;
mod blocks;
pub mod faudes;
pub mod fsm;
pub mod hyena;
pub mod lines;
pub mod mata;
mod named;
pub mod pgsolver;
pub mod pyv;
pub mod smv;
pub mod stream;
#[cfg(test)]
mod tests;
pub mod write;

/// Why a file was refused, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FormatError {
    pub message: String,
    /// The bytes of the text that are at fault.
    pub span: std::ops::Range<usize>,
    pub help: Option<String>,
}
