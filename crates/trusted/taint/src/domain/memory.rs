//! Memory as small pages of values, which states share until one of them writes.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use twinproof_machine::{Binary, Segment};

use super::range::Range;
use super::term::{Graph, Term};
use super::value::Value;

pub const PAGE: usize = 256;
const WINDOWS: usize = 2048;
/// Small segments start at such multiples, so that two of them seldom share a place in the cache of windows.
const LINE: u64 = 64;

/// A term, and in the low three bits which of its bytes this is.
type Cell = u32;

#[derive(Clone)]
pub struct Page {
    ones: [u8; PAGE],
    unknown: [u8; PAGE],
    secret: [u8; PAGE],
    /// The size of the last store at each byte. It is only a guess at where the variables are.
    pub sizes: [u8; PAGE],
    cells: Option<Box<[Cell; PAGE]>>,
}

impl Page {
    #[inline(always)]
    fn bits(&self, at: usize, bytes: usize) -> Value {
        Value {
            ones: word(&self.ones[at..at + bytes]),
            unknown: word(&self.unknown[at..at + bytes]),
            secret: word(&self.secret[at..at + bytes]),
            term: Term::NONE,
        }
    }

    #[inline(always)]
    pub fn read(&self, at: usize, bytes: usize, graph: &mut Graph) -> Value {
        let bits = self.bits(at, bytes);
        if bits.is_known() || !self.has_terms(at, bytes) { bits } else { self.read_term(at, bytes, graph) }
    }

    #[inline(always)]
    pub fn has_terms(&self, at: usize, bytes: usize) -> bool {
        self.cells.as_ref().is_some_and(|cells| cells[at..at + bytes].iter().fold(0, |any, cell| any | cell) != 0)
    }

    fn cell(&self, at: usize) -> Cell {
        self.cells.as_ref().map_or(0, |cells| cells[at])
    }

    #[inline(never)]
    fn read_term(&self, at: usize, bytes: usize, graph: &mut Graph) -> Value {
        let (mut word, mut start) = (Value::known(0), 0);
        while start < bytes {
            let first = self.cell(at + start);
            let goes_on = |&step: &usize| match self.cell(at + start + step) {
                cell if first == 0 => cell == 0,
                cell => cell == first + step as Cell && cell >> 3 == first >> 3,
            };
            let length = 1 + (1..bytes - start).take_while(goes_on).count();
            let mut piece = self.bits(at + start, length);
            if first != 0 && !piece.is_known() {
                piece = graph.part(Term(first >> 3), (first & 7) as u8, length as u8, piece);
            }
            word = append(word, start, piece, graph);
            start += length;
        }
        word
    }

    #[inline(always)]
    pub fn write(&mut self, at: usize, bytes: usize, value: Value) {
        copy(&mut self.ones[at..at + bytes], &value.ones.to_le_bytes()[..bytes]);
        copy(&mut self.unknown[at..at + bytes], &value.unknown.to_le_bytes()[..bytes]);
        copy(&mut self.secret[at..at + bytes], &value.secret.to_le_bytes()[..bytes]);
        self.sizes[at] = bytes as u8;
        if value.is_named() {
            let cells = self.cells.get_or_insert_with(|| Box::new([0; PAGE]));
            cells[at..at + bytes].iter_mut().zip(value.term.0 << 3..).for_each(|(cell, content)| *cell = content);
        } else if let Some(cells) = &mut self.cells {
            cells[at..at + bytes].fill(0);
        }
    }

    /// Whether these bytes have the terms that writing the value would give them. A read may hide those of some.
    pub fn has_terms_of(&self, at: usize, bytes: usize, value: Value) -> bool {
        (0..bytes)
            .all(|byte| self.cell(at + byte) == if value.is_named() { (value.term.0 << 3) + byte as Cell } else { 0 })
    }

    /// For each byte, whether it differs from that of another page.
    pub fn differences(&self, other: &Self) -> [bool; PAGE] {
        let mut differs: [bool; PAGE] = std::array::from_fn(|at| {
            (self.ones[at] ^ other.ones[at])
                | (self.unknown[at] ^ other.unknown[at])
                | (self.secret[at] ^ other.secret[at])
                != 0
        });
        let [ours, theirs] = [self, other].map(|page| page.cells.as_deref().unwrap_or(&[0; PAGE]));
        for at in 0..PAGE {
            differs[at] |= ours[at] != theirs[at];
        }
        differs
    }

    /// The size of the variable that seems to start at a byte.
    pub fn size_at(&self, at: usize) -> usize {
        usize::from(self.sizes[at]).clamp(1, PAGE - at)
    }
}

#[inline(always)]
fn word(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    copy(&mut word[..bytes.len()], bytes);
    u64::from_le_bytes(word)
}

/// The usual sizes need no call, even where the compiler does not know them.
#[inline(always)]
fn copy(to: &mut [u8], from: &[u8]) {
    match to.len() {
        1 => to[..1].copy_from_slice(&from[..1]),
        2 => to[..2].copy_from_slice(&from[..2]),
        4 => to[..4].copy_from_slice(&from[..4]),
        8 => to[..8].copy_from_slice(&from[..8]),
        _ => to.copy_from_slice(from),
    }
}

/// A word of so many bytes, followed by another.
fn append(low: Value, bytes: usize, high: Value, graph: &mut Graph) -> Value {
    if bytes == 0 {
        return high;
    }
    let high = graph.binary(Binary::ShiftLeft, 64, high, Value::known(8 * bytes as u64));
    graph.binary(Binary::Or, 64, low, high)
}

/// The bytes that a page and a segment have in common.
#[derive(Clone, Copy, Default)]
struct Window {
    first: u64,
    /// How many of them may be read, and written.
    lengths: [u16; 2],
    slot: u32,
}

impl Window {
    #[inline(always)]
    fn admits(self, address: u64, bytes: usize, writes: bool) -> bool {
        address.wrapping_sub(self.first).saturating_add(bytes as u64) <= self.lengths[usize::from(writes)].into()
    }
}

/// Where the pages are, and what they start with. All states share it.
pub struct Layout<'a> {
    segments: &'a [Segment],
    slots: FxHashMap<u64, u32>,
    initial: Vec<Rc<Page>>,
    windows: Box<[Window; WINDOWS]>,
}

impl<'a> Layout<'a> {
    pub fn new(segments: &'a [Segment]) -> Self {
        let windows = Box::new([Window::default(); WINDOWS]);
        Self { segments, slots: FxHashMap::default(), initial: Vec::new(), windows }
    }

    /// The addresses of the segment that allows an access, if there is one.
    pub fn extent(&self, address: u64, writes: bool) -> Option<Range> {
        let segment = &self.segments[self.segments.partition_point(|it| it.address <= address).checked_sub(1)?];
        let is_allowed = address - segment.address < segment.size && (segment.is_writable || !writes);
        is_allowed.then(|| Range { low: segment.address, high: segment.address + (segment.size - 1) })
    }

    pub fn allows(&self, range: Range, writes: bool) -> bool {
        let mut next = range.low;
        while let Some(extent) = self.extent(next, writes) {
            if extent.high >= range.high {
                return true;
            }
            next = extent.high + 1;
        }
        false
    }

    #[inline(always)]
    fn cached(&self, address: u64) -> Window {
        self.windows[(address / LINE) as usize % WINDOWS]
    }

    fn window(&mut self, address: u64) -> Option<Window> {
        if self.cached(address).admits(address, 1, false) {
            return Some(self.cached(address));
        }
        let start = address - address % PAGE as u64;
        let page = Range { low: start, high: start + (PAGE as u64 - 1) };
        let common = self.extent(address, false)?.meet(page)?;
        let slot = *self.slots.entry(start).or_insert_with(|| {
            self.initial.push(first_page(self.segments, page).into());
            self.initial.len() as u32 - 1
        });
        let length = common.span() as u16 + 1;
        let window =
            Window { first: common.low, lengths: [length, self.extent(address, true).map_or(0, |_| length)], slot };
        self.windows[(address / LINE) as usize % WINDOWS] = window;
        Some(window)
    }
}

fn first_page(segments: &[Segment], addresses: Range) -> Page {
    let mut page = Page { ones: [0; PAGE], unknown: [0; PAGE], secret: [0; PAGE], sizes: [0; PAGE], cells: None };
    for segment in segments.iter().filter(|it| it.size > 0) {
        let extent = Range { low: segment.address, high: segment.address + (segment.size - 1) };
        for address in extent.meet(addresses).into_iter().flat_map(|common| common.low..=common.high) {
            let at = (address - addresses.low) as usize;
            match segment.bytes.get((address - segment.address) as usize) {
                Some(&byte) => page.ones[at] = byte,
                None => page.unknown[at] = if segment.is_undefined { u8::MAX } else { 0 },
            }
        }
    }
    page
}

/// The pages by their slots. Those that it lacks are as at the start.
#[derive(Clone, Default)]
pub struct Memory {
    pub pages: Vec<Rc<Page>>,
}

impl Memory {
    pub fn complete(&mut self, layout: &Layout) {
        self.pages.extend_from_slice(&layout.initial[self.pages.len()..]);
    }

    /// Gives nothing for a fault.
    #[inline(always)]
    pub fn load(&mut self, address: u64, bytes: usize, layout: &mut Layout, graph: &mut Graph) -> Option<Value> {
        let window = layout.cached(address);
        match self.pages.get(window.slot as usize) {
            Some(page) if window.admits(address, bytes, false) => {
                Some(page.read(address as usize % PAGE, bytes, graph))
            }
            _ => self.load_slowly(address, bytes, layout, graph),
        }
    }

    #[inline(never)]
    fn load_slowly(&mut self, address: u64, bytes: usize, layout: &mut Layout, graph: &mut Graph) -> Option<Value> {
        let (slot, length) = self.piece(address, bytes, false, layout)?;
        let low = self.pages[slot].read(address as usize % PAGE, length, graph);
        if length == bytes {
            return Some(low);
        }
        let high = self.load_slowly(address.checked_add(length as u64)?, bytes - length, layout, graph)?;
        Some(append(low, length, high, graph))
    }

    /// Gives nothing for a fault.
    #[inline(always)]
    pub fn store(
        &mut self,
        address: u64,
        bytes: usize,
        value: Value,
        layout: &mut Layout,
        graph: &mut Graph,
    ) -> Option<()> {
        let window = layout.cached(address);
        match self.pages.get_mut(window.slot as usize).and_then(Rc::get_mut) {
            Some(page) if window.admits(address, bytes, true) => page.write(address as usize % PAGE, bytes, value),
            _ => self.store_slowly(address, bytes, value, layout, graph)?,
        }
        Some(())
    }

    #[inline(never)]
    fn store_slowly(
        &mut self,
        address: u64,
        bytes: usize,
        value: Value,
        layout: &mut Layout,
        graph: &mut Graph,
    ) -> Option<()> {
        let (slot, length) = self.piece(address, bytes, true, layout)?;
        Rc::make_mut(&mut self.pages[slot]).write(address as usize % PAGE, length, value);
        if length == bytes {
            return Some(());
        }
        let rest = graph.binary(Binary::ShiftRight, 64, value, Value::known(8 * length as u64));
        self.store_slowly(address.checked_add(length as u64)?, bytes - length, rest, layout, graph)
    }

    /// The slot of the first page of an access, and how many of its bytes are there.
    fn piece(&mut self, address: u64, bytes: usize, writes: bool, layout: &mut Layout) -> Option<(usize, usize)> {
        let window = layout.window(address).filter(|it| it.admits(address, 1, writes))?;
        self.complete(layout);
        Some((window.slot as usize, bytes.min(usize::from(window.lengths[0]) - (address - window.first) as usize)))
    }

    /// Whether it is plain to see that these bytes have no terms.
    pub fn is_anonymous(&self, address: u64, bytes: usize, layout: &Layout) -> bool {
        let window = layout.cached(address);
        let page = self.pages.get(window.slot as usize).filter(|_| window.admits(address, bytes, false));
        page.is_some_and(|page| !page.has_terms(address as usize % PAGE, bytes))
    }

    /// Replaces the values that have terms by better ones.
    pub fn refine(&mut self, graph: &mut Graph, mut better: impl FnMut(&Graph, Value) -> Value) {
        for page in self.pages.iter_mut().filter(|page| page.cells.is_some()) {
            let mut at = 0;
            while at < PAGE {
                let bytes = page.size_at(at);
                if page.has_terms(at, bytes) {
                    let old = page.read(at, bytes, graph);
                    let new = better(graph, old);
                    if new != old {
                        Rc::make_mut(page).write(at, bytes, new);
                    }
                }
                at += bytes;
            }
        }
    }
}
