//! Inclusion of languages of finite words, by the antichain search of De Wulf, Doyen, Henzinger and Raskin.
//!
//! Both automata live in one graph and differ in their initial states, so that they can share states.

mod antichain;
mod race;
mod search;
#[cfg(test)]
mod tests;

use twinproof_model::question::Allowance;

pub use race::{Decision, Reversal, race};
pub use search::{Answer, Claim, Search};

/// Is every word that leads from a `left` state to a final one also a word from a `right` state?
#[derive(Clone, Debug)]
pub struct Sides {
    pub left: Vec<u32>,
    pub right: Vec<u32>,
    pub allowance: Option<Allowance>,
}
