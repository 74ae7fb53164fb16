//! What the pass knows about two runs that have taken the same path.

pub mod facts;
pub mod join;
mod linear;
pub mod memory;
pub mod range;
pub mod slice;
pub mod term;
pub mod value;

use facts::Facts;
use memory::Memory;
use value::Value;

#[derive(Clone)]
pub struct State {
    /// Those that keep their values from block to block.
    pub registers: Vec<Value>,
    pub memory: Memory,
    pub facts: Facts,
    /// The calls under way, the innermost last.
    pub calls: Vec<u64>,
    /// How many inputs were requested. It only serves to name them.
    pub requests: u32,
    /// Of how many cases of the inputs this is one.
    pub cases: u64,
    /// About how many values a run has leaked. It only tells how long a replay may be.
    pub moment: u64,
}

#[cfg(test)]
mod tests;
