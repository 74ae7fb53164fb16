//! Explicit state spaces, fast: packed states, compiled programs, lazy products, subsets and minimisation.
//!
//! [`Space`] is the way in. It must agree with [`twinproof_model::Interpreter`], which defines what it computes.

mod bitmap;
pub mod cycles;
mod exploration;
pub mod inclusion;
mod index;
pub mod ltl;
pub mod packed;
mod part;
mod path;
mod product;
mod program;
mod reduce;
mod rows;
mod search;
mod space;
mod steps;
mod subsets;
mod table;

pub use bitmap::Bitmap;
pub use index::mix;
pub use path::{Path, shortest_path, spell};
pub use program::Compiled;
pub use reduce::{Equivalence, Quotient, reduce, reduce_branching};
pub use rows::Rows;
pub use search::{Batch, Frontier};
pub use space::Space;
pub use steps::{Steps, Unfolding};
pub use subsets::{SetId, Subsets, determinize};
pub use table::StateTable;

/// In a table of 32-bit numbers, the lack of one.
pub const NONE: u32 = u32::MAX;

/// The entry of a table that grows on demand.
#[inline]
pub fn entry<T: Clone>(table: &mut Vec<T>, index: u32, blank: T) -> &mut T {
    if index as usize >= table.len() {
        table.resize((index as usize + 1).max(table.len() + table.len() / 4), blank);
    }
    &mut table[index as usize]
}
