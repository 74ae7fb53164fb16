//! Text to a tree with spans. The parser recovers from errors, so that one run reports them all.

pub mod ast;
mod lexer;
pub mod network;
mod parser;
pub mod workflow;

pub use parser::{MAX_NESTING, parse_expression, parse_file, parse_file_within};
