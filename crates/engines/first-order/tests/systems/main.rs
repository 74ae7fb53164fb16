//! The engine on systems that are not workflows.

mod mutex;
mod random;
