//! Follows secrets through machine code, and checks witnesses about its leaks.

mod witness;

pub use witness::{Proof, Witness, verify};
