//! Checks for long loops, streams and growing tables. Short ones pass even under a spent budget, so a small file is always loaded.

use std::io::{self, Read};
use std::time::Duration;

use crate::{Budget, Stop, make_room, memory};

const STEPS_PER_CHECK: usize = 1 << 12;

const FREE_BYTES: usize = 1 << 20;

impl Budget {
    /// [`Self::check`], at one in some thousand steps of a loop.
    #[inline]
    pub fn check_at(&self, step: usize) -> Result<(), Stop> {
        if step % STEPS_PER_CHECK == STEPS_PER_CHECK - 1 { self.check() } else { Ok(()) }
    }

    /// To be asked before an entry goes into a hash table, since a full one fills twice its size in one step.
    #[inline]
    pub fn check_growth<Entry>(&self, length: usize, capacity: usize) -> Result<(), Stop> {
        // Each slot has a control byte, and one in eight stays empty.
        let grown = || 2 * capacity / 7 * 8 * (size_of::<Entry>() + 1);
        if length < capacity || make_room(grown()) { Ok(()) } else { self.check() }
    }

    /// Whether a step of at most this time and memory is sure to end within the limits, so that it needs no checks.
    pub fn affords(&self, time: Duration, bytes: u64) -> bool {
        self.check().is_ok()
            && self.remaining().is_none_or(|left| time < left)
            && self.0.memory.is_none_or(|limit| memory::resident().saturating_add(bytes) < limit)
    }

    /// A stream that fails with a [`Stop`] once the budget has ended.
    pub fn reading<R: Read>(&self, stream: R) -> impl Read + use<R> {
        Reading { stream, count: 0, budget: self.clone() }
    }
}

struct Reading<R> {
    stream: R,
    count: usize,
    budget: Budget,
}

impl<R: Read> Read for Reading<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.count >= FREE_BYTES {
            self.budget.check().map_err(io::Error::other)?;
        }
        self.stream.read(buffer).inspect(|count| self.count = self.count.saturating_add(*count))
    }
}
