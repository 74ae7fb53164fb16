//! Algorithms on automata over numbered letters. They know nothing of models or properties.

pub mod inclusion;
pub mod ltl;
