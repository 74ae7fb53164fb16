//! The back end that runs a lowered system on states packed into words.
//!
//! Most guards become one test of a mask, and most updates a few operations on words. Compiling takes milliseconds,
//! where a C compiler takes seconds.

mod code;
mod compile;
mod fold;
mod formula;
mod layout;

pub use code::{Abort, Code, Pause, Runtime};
pub use compile::Compiler;
pub use formula::{Cube, Formula};
pub use layout::{Cell, Layout, Place, too_large};
pub(crate) use layout::{held, value_of};
