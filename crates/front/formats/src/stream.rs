//! A stream of observed events, one on each line. A line is given as soon as it has arrived.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

/// A line is shorter than this.
pub const MAX_LINE_BYTES: usize = 1 << 20;

pub struct EventLines<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    /// A line feed that follows belongs to the line before.
    is_after_return: bool,
}

impl<R: Read> EventLines<R> {
    /// `input` is UTF-8, and any of CR, LF and CRLF ends a line.
    pub fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(1 << 16, input), line: Vec::new(), is_after_return: false }
    }

    /// Whether the next line can be read without waiting.
    pub fn is_ready(&self) -> bool {
        let buffer = self.input.buffer();
        let own = buffer.strip_prefix(b"\n").filter(|_| self.is_after_return).unwrap_or(buffer);
        memchr::memchr2(b'\n', b'\r', own).is_some()
    }

    /// The event on the next line, without the spaces and quotes around it. A blank line has the empty event.
    pub fn read(&mut self) -> io::Result<Option<&str>> {
        self.line.clear();
        loop {
            let arrived = match self.input.fill_buf() {
                Ok([]) if self.line.is_empty() => return Ok(None),
                Ok([]) => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                arrived => arrived?,
            };
            let start = usize::from(std::mem::take(&mut self.is_after_return) && arrived[0] == b'\n');
            let end = memchr::memchr2(b'\n', b'\r', &arrived[start..]).map(|length| start + length);
            self.line.extend_from_slice(&arrived[start..end.unwrap_or(arrived.len())]);
            self.is_after_return = end.is_some_and(|end| arrived[end] == b'\r');
            let used = end.map_or(arrived.len(), |end| end + 1);
            self.input.consume(used);
            if self.line.len() >= MAX_LINE_BYTES {
                return Err(io::Error::other(format!("it is longer than {MAX_LINE_BYTES} bytes")));
            } else if end.is_some() {
                break;
            }
        }
        let line = str::from_utf8(&self.line).map_err(|_| io::Error::other("it is not UTF-8 text"))?;
        let event = line.trim_start_matches('\u{feff}').trim();
        Ok(Some(event.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(event)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_wherever_the_stream_pauses() {
        let text = "\u{feff}a\r\n\r \"b c\" \n\n\rd".as_bytes();
        for pause in 0..text.len() {
            let (mut lines, mut events) = (EventLines::new(text[..pause].chain(&text[pause..])), Vec::new());
            while let Some(event) = lines.read().unwrap() {
                events.push(event.to_owned());
            }
            assert_eq!(events, ["a", "", "b c", "", "", "d"], "{pause}");
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        assert!(EventLines::new(io::repeat(b'a')).read().unwrap_err().to_string().contains("longer than"));
    }
}
