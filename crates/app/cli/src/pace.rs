//! Ends the writing of a large result when its time is up.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use twinproof_budget::Stop;

/// So much is always written, so that a result that came just in time is not lost.
const FREE_BYTES: usize = 1 << 20;

pub struct Paced<W> {
    out: W,
    deadline: Option<Instant>,
    /// Whether a write can wait for a reader, such as a pager. That time does not count.
    has_reader: bool,
    written: usize,
}

impl<W: Write> Paced<W> {
    pub fn new(out: W, time: Option<Duration>, has_reader: bool) -> Self {
        Self { out, deadline: time.and_then(|time| Instant::now().checked_add(time)), has_reader, written: 0 }
    }
}

impl<W: Write> Write for Paced<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(deadline) = self.deadline else { return self.out.write(bytes) };
        let started = Instant::now();
        if self.written >= FREE_BYTES && started > deadline {
            return Err(io::Error::other(Stop::Timeout));
        }
        let count = self.out.write(bytes)?;
        self.written = self.written.saturating_add(count);
        if self.has_reader {
            self.deadline = deadline.checked_add(started.elapsed());
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
