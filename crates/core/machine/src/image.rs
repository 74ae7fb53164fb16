//! Linked code and data at their addresses.

use std::sync::Arc;

use crate::{Block, Reg};

/// Where blocks come from.
pub trait Code: Send + Sync {
    /// The block that starts at an address. Where there is no code, or none that is understood, its exit says so.
    fn block(&self, address: u64) -> Block;

    /// The same, but it may end with a jump to one of its later instructions. Paths that meet there can then be joined.
    fn block_until(&self, address: u64, _end: u64) -> Block {
        self.block(address)
    }

    /// The source of the instruction at an address, the innermost inlined function first.
    fn frames(&self, address: u64) -> Vec<Frame>;

    /// The instruction at an address, as an assembler would write it.
    fn instruction(&self, address: u64) -> Option<String>;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file with the code, and the address within it.
    pub binary: Option<(String, u64)>,
}

/// An access outside all segments is a fault.
#[derive(Clone, Debug)]
pub struct Segment {
    pub name: String,
    pub address: u64,
    pub size: u64,
    /// Its first bytes. The others are 0, or with `is_undefined` any values that are the same in both runs.
    pub bytes: Arc<[u8]>,
    pub is_undefined: bool,
    pub is_writable: bool,
}

/// The state in which a run starts, after relocation and constructors. Registers that are not listed are 0.
#[derive(Clone)]
pub struct Image {
    pub code: Arc<dyn Code>,
    /// In the order of their addresses.
    pub segments: Vec<Segment>,
    pub registers: Vec<(Reg, u64)>,
}

/// Why a run could not go on, at the instruction with this address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Fault(u64, String),
    Unsupported(u64, String),
    Stopped(twinproof_budget::Stop),
}
