//! Writers for any transition graph, whatever it is the graph of.

pub mod aut;
pub mod dot;
pub mod twin;
