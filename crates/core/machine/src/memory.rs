//! The memory of the interpreter: the segments of an image, under the pages that were written.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Segment;

const PAGE: u64 = 4096;

/// Bytes that the image leaves undefined are 0 here.
#[derive(Clone)]
pub struct Memory {
    areas: Vec<Area>,
}

#[derive(Clone)]
struct Area {
    segment: Segment,
    /// By their number within the segment.
    pages: FxHashMap<u64, Box<[u8]>>,
    /// The offset after the last byte that was written.
    written: u64,
}

impl Area {
    /// The bytes must lie within one page.
    fn read(&self, offset: u64, bytes: &mut [u8]) {
        match self.pages.get(&(offset / PAGE)) {
            Some(page) => bytes.copy_from_slice(&page[(offset % PAGE) as usize..][..bytes.len()]),
            None => read_initial(&self.segment, offset, bytes),
        }
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) {
        let page = self.pages.entry(offset / PAGE).or_insert_with(|| {
            let mut page = vec![0; PAGE as usize];
            read_initial(&self.segment, offset / PAGE * PAGE, &mut page);
            page.into()
        });
        page[(offset % PAGE) as usize..][..bytes.len()].copy_from_slice(bytes);
        self.written = self.written.max(offset + bytes.len() as u64);
    }
}

fn read_initial(segment: &Segment, offset: u64, bytes: &mut [u8]) {
    let given = segment.bytes.get(offset as usize..).unwrap_or_default();
    let (first, rest) = bytes.split_at_mut(given.len().min(bytes.len()));
    first.copy_from_slice(&given[..first.len()]);
    rest.fill(0);
}

impl Memory {
    pub fn new(segments: &[Segment]) -> Self {
        let area = |segment: &Segment| Area { segment: segment.clone(), pages: FxHashMap::default(), written: 0 };
        Self { areas: segments.iter().map(area).collect() }
    }

    /// The area that has an address, the offset in it, and the number of bytes from there to its end.
    #[inline(always)]
    fn find(&self, address: u64) -> Option<(usize, u64, u64)> {
        let index = self.areas.partition_point(|area| area.segment.address <= address).checked_sub(1)?;
        let segment = &self.areas[index].segment;
        let offset = address - segment.address;
        (offset < segment.size).then(|| (index, offset, segment.size - offset))
    }

    /// What follows the first `done` bytes of an access within one page: its area, offset and place in the access.
    fn piece(&self, address: u64, done: usize, length: usize) -> Option<(usize, u64, Range<usize>)> {
        let (index, offset, left) = self.find(address.checked_add(done as u64)?)?;
        Some((index, offset, done..length.min(done + left.min(PAGE - offset % PAGE) as usize)))
    }

    /// Whether all these bytes are in segments.
    pub fn contains(&self, address: u64, length: u64) -> bool {
        let Some(end) = address.checked_add(length) else { return false };
        let mut next = address;
        while next < end {
            let Some((_, _, left)) = self.find(next) else { return false };
            next = next.saturating_add(left);
        }
        true
    }

    /// The quick way to the 8 bytes at an address, if they lie in one written page, before the last written byte.
    #[inline(always)]
    pub(crate) fn written_word(&mut self, address: u64) -> Option<&mut [u8; 8]> {
        let (index, offset, _) = self.find(address)?;
        let area = Some(&mut self.areas[index]).filter(|area| area.written.saturating_sub(offset) >= 8)?;
        area.pages.get_mut(&(offset / PAGE))?[(offset % PAGE) as usize..].first_chunk_mut()
    }

    /// Gives nothing for a fault.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Option<()> {
        let mut done = 0;
        while done < bytes.len() {
            let (index, offset, range) = self.piece(address, done, bytes.len())?;
            done = range.end;
            self.areas[index].read(offset, &mut bytes[range]);
        }
        Some(())
    }

    /// Gives nothing for a fault.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Option<()> {
        let mut done = 0;
        while done < bytes.len() {
            let (index, offset, range) = self.piece(address, done, bytes.len())?;
            done = range.end;
            let area = &mut self.areas[index];
            area.segment.is_writable.then(|| area.write(offset, &bytes[range]))?;
        }
        Some(())
    }

    /// Undoes all writes to the segment that has this address.
    pub fn forget(&mut self, address: u64) {
        if let Some((index, ..)) = self.find(address) {
            self.areas[index].pages.clear();
            self.areas[index].written = 0;
        }
    }

    /// The segments as they are now. Each is defined up to the last byte that was written, so a stack that is to stay
    /// undefined should be forgotten first.
    pub fn segments(&self) -> Vec<Segment> {
        let current = |area: &Area| {
            if area.pages.is_empty() {
                return area.segment.clone();
            }
            let mut bytes = vec![0; area.segment.bytes.len().max(area.written as usize)];
            for (number, page) in (0..).zip(bytes.chunks_mut(PAGE as usize)) {
                area.read(number * PAGE, page);
            }
            Segment { bytes: bytes.into(), ..area.segment.clone() }
        };
        self.areas.iter().map(current).collect()
    }
}
