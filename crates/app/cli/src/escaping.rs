//! Makes data safe for a terminal, which would obey the control characters in a user's names.

use std::io::{self, Write};

use twinproof_report::printable;

/// The formats lay their text out with these.
const LAYOUT: [char; 2] = ['\n', '\t'];

pub struct Escaping<W> {
    terminal: W,
    /// The start of a character whose end has not been written yet.
    pending: Vec<u8>,
}

impl<W: Write> Escaping<W> {
    pub fn new(terminal: W) -> Self {
        Self { terminal, pending: Vec::new() }
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend_from_slice(bytes);
        let whole = match str::from_utf8(&self.pending) {
            Err(error) if error.error_len().is_none() => error.valid_up_to(),
            _ => self.pending.len(),
        };
        let mut safe = String::new();
        for piece in String::from_utf8_lossy(&self.pending[..whole]).split_inclusive(LAYOUT) {
            let text = piece.trim_end_matches(LAYOUT);
            safe += &printable(text);
            safe += &piece[text.len()..];
        }
        self.pending.drain(..whole);
        self.terminal.write_all(safe.as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.terminal.flush()
    }
}
