//! The memory of an image while it is linked, and the addresses that are still free.

use std::collections::BTreeMap;
use std::ops::Range;

use twinproof_machine::Segment;

use super::error::{Problem, refuse};
use crate::layout::{FILES, MOVABLE, PAGE, THREAD, THREAD_LOCALS};

/// How far into the zeros of a segment a relocation may write, since those before it must then be stored.
const MAX_FILL: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Access {
    pub is_writable: bool,
    pub is_code: bool,
}

impl Access {
    pub const CODE: Self = Self { is_writable: false, is_code: true };
    pub const CONSTANT: Self = Self { is_writable: false, is_code: false };
    pub const DATA: Self = Self { is_writable: true, is_code: false };
}

struct Region {
    name: String,
    size: u64,
    bytes: Vec<u8>,
    access: Access,
}

pub(super) struct Memory {
    regions: BTreeMap<u64, Region>,
    free: u64,
    lowest_thread_local: u64,
}

impl Memory {
    pub fn new() -> Self {
        Self { regions: BTreeMap::new(), free: MOVABLE, lowest_thread_local: THREAD }
    }

    /// Finds room, well away from the last, so that an access that strays is a fault.
    pub fn reserve(&mut self, size: u64, alignment: u64) -> Result<u64, Problem> {
        let start = align(self.free + 16 * PAGE, alignment.max(16 * PAGE))?;
        self.reserve_at(start..start.saturating_add(size))?;
        Ok(start)
    }

    pub fn reserve_at(&mut self, range: Range<u64>) -> Result<(), Problem> {
        if range.start < FILES.start || range.end > FILES.end {
            refuse!(
                "its segments do not fit between the addresses {:#x} and {:#x}, which all files share",
                FILES.start,
                FILES.end
            );
        }
        self.free = self.free.max(range.end);
        Ok(())
    }

    /// The first block lies right below the thread pointer, where an executable expects its own.
    pub fn reserve_thread_locals(&mut self, size: u64, alignment: u64) -> Result<u64, Problem> {
        let depth = (THREAD - self.lowest_thread_local).saturating_add(size);
        let start = THREAD.saturating_sub(align(depth, alignment)?);
        if start < THREAD_LOCALS.start {
            refuse!("thread-local variables take more than {} MB", (THREAD - THREAD_LOCALS.start) >> 20);
        }
        self.lowest_thread_local = start;
        Ok(start)
    }

    pub fn add(&mut self, name: &str, range: Range<u64>, bytes: Vec<u8>, access: Access) -> Result<(), Problem> {
        if range.is_empty() {
            return Ok(());
        }
        if self.regions.range(..range.end).next_back().is_some_and(|(start, last)| start + last.size > range.start) {
            return Err(Problem::damaged("segments overlap"));
        }
        self.regions
            .insert(range.start, Region { name: name.to_owned(), size: range.end - range.start, bytes, access });
        Ok(())
    }

    /// The region with all these bytes, and where they start in it.
    fn find(&mut self, address: u64, length: u64) -> Result<(&mut Region, usize), Problem> {
        match self.regions.range_mut(..=address).next_back() {
            Some((start, region)) if (address - start).saturating_add(length) <= region.size => {
                Ok((region, (address - start) as usize))
            }
            _ => Err(Problem::damaged("an address outside its segments")),
        }
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Problem> {
        if bytes.is_empty() {
            return Ok(());
        }
        let (region, start) = self.find(address, bytes.len() as u64)?;
        let end = start + bytes.len();
        if start > region.bytes.len() + MAX_FILL {
            refuse!("it relocates an address more than {} MB into its zeroed data", MAX_FILL >> 20);
        }
        region.bytes.resize(region.bytes.len().max(end), 0);
        region.bytes[start..end].copy_from_slice(bytes);
        Ok(())
    }

    /// The bytes at an address, less the zeros at their end that are not stored.
    fn stored(&mut self, address: u64, length: u64) -> Result<&[u8], Problem> {
        let (region, start) = self.find(address, length)?;
        let rest = region.bytes.get(start..).unwrap_or_default();
        Ok(&rest[..rest.len().min(length as usize)])
    }

    pub fn word(&mut self, address: u64) -> Result<u64, Problem> {
        let (stored, mut word) = (self.stored(address, 8)?, [0; 8]);
        word[..stored.len()].copy_from_slice(stored);
        Ok(u64::from_le_bytes(word))
    }

    /// Copies to bytes that are still zero.
    pub fn copy(&mut self, to: u64, from: u64, length: u64) -> Result<(), Problem> {
        if length == 0 {
            return Ok(());
        }
        let bytes = self.stored(from, length)?.to_vec();
        self.write(to, &bytes)
    }

    /// Makes the start of a region constant, up to `range.end`.
    pub fn protect(&mut self, range: Range<u64>) {
        let Some(region) = self.regions.get_mut(&range.start).filter(|_| !range.is_empty()) else { return };
        let size = region.size.min(range.end - range.start);
        let bytes = region.bytes.split_off(region.bytes.len().min(size as usize));
        let rest = Region { name: region.name.clone(), size: region.size - size, bytes, access: region.access };
        region.size = size;
        region.access.is_writable = false;
        if rest.size > 0 {
            self.regions.insert(range.start + size, rest);
        }
    }

    /// All segments, and those that hold code.
    pub fn finish(self) -> (Vec<Segment>, Vec<Segment>) {
        let (mut all, mut code) = (Vec::new(), Vec::new());
        for (address, Region { name, size, bytes, access }) in self.regions {
            let is_writable = access.is_writable;
            let segment = Segment { name, address, size, bytes: bytes.into(), is_undefined: false, is_writable };
            code.extend(access.is_code.then(|| segment.clone()));
            all.push(segment);
        }
        (all, code)
    }
}

pub(super) fn align(value: u64, alignment: u64) -> Result<u64, Problem> {
    let alignment = Some(alignment.max(1)).filter(|alignment| alignment.is_power_of_two() && *alignment <= 1 << 28);
    let alignment = alignment.ok_or_else(|| Problem::damaged("an impossible alignment"))?;
    value.checked_next_multiple_of(alignment).ok_or_else(|| Problem::damaged("an impossible size"))
}
