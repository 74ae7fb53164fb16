//! Cuts a stream into blocks for several threads. The text of a large graph is bigger than the graph, so it is never
//! held whole.

use std::io::{self, Read};

pub const BLOCK: usize = 1 << 16;

pub struct Blocks<R> {
    stream: R,
    /// Where a block may end in some bytes that were just read.
    last_cut: fn(&[u8]) -> Option<usize>,
    rest: Vec<u8>,
    /// Of the blocks so far.
    length: usize,
    has_ended: bool,
}

impl<R: Read> Blocks<R> {
    pub fn new(stream: R, last_cut: fn(&[u8]) -> Option<usize>) -> Self {
        Self { stream, last_cut, rest: Vec::new(), length: 0, has_ended: false }
    }

    /// Puts the next block in `bytes`, and gives where it starts. `None` at the end, and after an error.
    pub fn next(&mut self, bytes: &mut Vec<u8>) -> io::Result<Option<usize>> {
        bytes.clear();
        bytes.append(&mut self.rest);
        while !std::mem::replace(&mut self.has_ended, true) {
            let old = bytes.len();
            bytes.reserve(BLOCK);
            // No text has a zero byte, and a sparse file can have more of them than there is memory.
            self.has_ended =
                (&mut self.stream).take(BLOCK as u64).read_to_end(bytes)? < BLOCK || bytes.last() == Some(&0);
            if let Some(cut) = (self.last_cut)(&bytes[old..]).filter(|cut| old + cut > 0 && !self.has_ended) {
                self.rest.extend(bytes.drain(old + cut..));
                break;
            }
        }
        self.length += bytes.len();
        Ok((!bytes.is_empty()).then_some(self.length - bytes.len()))
    }

    /// Whether the stream ends here.
    pub fn ends_at(&self, offset: usize) -> bool {
        self.has_ended && offset == self.length
    }
}
