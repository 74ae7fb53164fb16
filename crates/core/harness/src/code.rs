//! The blocks of a harness in front of those of a library.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinproof_machine::{Block, Code, Exit, Frame, Op, Reg};

pub struct Joined {
    pub blocks: FxHashMap<u64, Block>,
    pub library: Option<Arc<dyn Code>>,
}

impl Code for Joined {
    fn block(&self, address: u64) -> Block {
        match (self.blocks.get(&address), &self.library) {
            (Some(block), _) => block.clone(),
            (None, Some(library)) => library.block(address),
            (None, None) => Block {
                ops: vec![Op::Mark(address)],
                exit: Exit::Fault("is no code".into()),
                registers: Reg::FIRST_TEMPORARY,
            },
        }
    }

    fn block_until(&self, address: u64, end: u64) -> Block {
        match &self.library {
            Some(library) if !self.blocks.contains_key(&address) => library.block_until(address, end),
            _ => self.block(address),
        }
    }

    /// Those of the harness are told by [`crate::Harness::place`].
    fn frames(&self, address: u64) -> Vec<Frame> {
        self.library.as_ref().map(|library| library.frames(address)).unwrap_or_default()
    }

    fn instruction(&self, address: u64) -> Option<String> {
        self.library.as_ref()?.instruction(address)
    }
}
