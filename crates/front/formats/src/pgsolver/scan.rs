//! The tokens of PGSolver's files.

use std::ops::Range;

use super::Fault;

pub struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    /// Where `text` starts in its file.
    base: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8], base: usize) -> Self {
        Self { text, at: 0, base }
    }

    /// Where the next token starts in the file.
    pub fn offset(&mut self) -> usize {
        self.peek();
        self.base + self.at
    }

    /// From `start` to the end of the last token.
    pub fn span_from(&self, start: usize) -> Range<usize> {
        start..self.base + self.text[..self.at].trim_ascii_end().len()
    }

    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.get(self.at) {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                next => return next.copied(),
            }
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, symbol: u8) -> bool {
        let found = self.peek() == Some(symbol);
        self.at += usize::from(found);
        found
    }

    /// Reads `word N;`, if that word is next.
    pub fn setting(&mut self, word: &str) -> Result<Option<(u32, Range<usize>)>, Box<Fault>> {
        let start = self.offset();
        if !self.text[self.at..].get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes())) {
            return Ok(None);
        }
        self.at += word.len();
        let value = self.number("a number", u32::MAX)?;
        self.end("`;`")?;
        Ok(Some((value, self.span_from(start))))
    }

    #[inline(always)]
    pub fn end(&mut self, expected: &str) -> Result<(), Box<Fault>> {
        if self.eat(b';') { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    #[inline(always)]
    pub fn number(&mut self, what: &str, most: u32) -> Result<u32, Box<Fault>> {
        self.peek();
        match self.text[self.at..].first_chunk().and_then(|&bytes| short_number(bytes)) {
            Some((value, length)) if value <= most => {
                self.at += length;
                Ok(value)
            }
            _ => self.any_number(what, most),
        }
    }

    #[inline(never)]
    fn any_number(&mut self, what: &str, most: u32) -> Result<u32, Box<Fault>> {
        let (start, rest) = (self.offset(), &self.text[self.at..]);
        let digits = &rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()];
        if digits.is_empty() {
            return Err(self.unexpected(what));
        }
        self.at += digits.len();
        let value =
            digits.iter().try_fold(0u32, |value, digit| value.checked_mul(10)?.checked_add(u32::from(digit - b'0')));
        let too_large = || Fault::at(self.span_from(start), format!("expected {what}, which is at most {most}"));
        value.filter(|&value| value <= most).ok_or_else(too_large)
    }

    /// Passes over a name in quotes, if one is next.
    #[inline(always)]
    pub fn skip_name(&mut self) -> Result<(), Box<Fault>> {
        if self.eat(b'"') {
            let rest = &self.text[self.at..];
            let length = memchr::memchr3(b'"', b'\n', b'\r', rest).unwrap_or(rest.len());
            if rest.get(length) != Some(&b'"') {
                let start = self.base + self.at;
                return Err(Fault::at(start - 1..start + length, "this name has no closing quote on its line"));
            }
            self.at += length + 1;
        }
        Ok(())
    }

    #[cold]
    pub fn unexpected(&mut self, expected: &str) -> Box<Fault> {
        let start = self.offset();
        let rest = String::from_utf8_lossy(&self.text[self.at..self.text.len().min(self.at + 4)]);
        match rest.chars().next() {
            Some(found) => Fault::at(start..start + 1, format!("expected {expected}, found {found:?}")),
            None => {
                let end = self.span_from(0).end;
                Fault::at(end..end, format!("expected {expected}, but the file ends here; it may have been cut off"))
            }
        }
    }
}

/// The value and length of the number of one to seven digits that these bytes start with, found without a loop.
#[inline(always)]
fn short_number(bytes: [u8; 8]) -> Option<(u32, usize)> {
    const EACH: u64 = u64::MAX / 255;
    let digits = u64::from_le_bytes(bytes) ^ (EACH * u64::from(b'0'));
    let others = (digits.wrapping_add(EACH * 0x76) | digits) & (EACH * 0x80);
    let length = others.trailing_zeros() / 8;
    if !(1..8).contains(&length) {
        return None;
    }
    let ones = digits << (64 - 8 * length);
    let pairs = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    Some(((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, length as usize))
}
