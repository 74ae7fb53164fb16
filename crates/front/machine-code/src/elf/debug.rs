//! The source of an address, from DWARF or else from symbols. Nothing is read until a frame is asked for, and damaged
//! information counts as none.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use object::read::elf::{Rela, SectionHeader};
use object::{LittleEndian as LE, elf};
use twinproof_machine::Frame;

use super::file::{File, Home, Kind, Source, has_flag};
use super::rule::{Origin, Rule, Term};
use super::unit::{Placement, Unit};
use crate::x86::relocations;

type Reader = gimli::EndianArcSlice<gimli::LittleEndian>;

pub(super) struct Debug {
    source: Source,
    placement: Placement,
    tables: OnceLock<Option<Tables>>,
}

struct Tables {
    dwarf: Option<Mutex<addr2line::Context<Reader>>>,
    /// In the order of their addresses.
    functions: Vec<(Range<u64>, String)>,
}

impl Debug {
    pub fn new(unit: &Unit) -> Self {
        Self { source: unit.file.source.clone(), placement: unit.placement.clone(), tables: OnceLock::new() }
    }

    pub fn covers(&self, address: u64) -> bool {
        self.placement.span.contains(&address)
    }

    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let tables = self.tables.get_or_init(|| self.read()).as_ref();
        let dwarf = tables.and_then(|tables| tables.dwarf.as_ref());
        let mut frames = dwarf.map(|dwarf| inlined(dwarf, address - self.placement.base)).unwrap_or_default();
        if frames.is_empty() {
            frames.push(Frame::default());
        }
        if let (Some(Frame { function: function @ None, .. }), Some(tables)) = (frames.last_mut(), tables) {
            let before = &tables.functions[..tables.functions.partition_point(|(range, _)| range.start <= address)];
            let found = before.last().filter(|(range, _)| range.is_empty() || range.contains(&address));
            *function = found.map(|(_, name)| demangle(name));
        }
        // In an object file, an address counts from its section, as disassemblers show it.
        let section = self.placement.sections.iter().copied().filter(|&start| start <= address).max();
        let binary = (self.source.name.clone(), address - section.unwrap_or(self.placement.base));
        frames.into_iter().map(|frame| Frame { binary: Some(binary.clone()), ..frame }).collect()
    }

    fn read(&self) -> Option<Tables> {
        let file = File::parse(&self.source).ok()?;
        let symbols = [elf::SHT_SYMTAB, elf::SHT_DYNSYM].map(|table| file.symbols(table).unwrap_or_default());
        let mut functions = Vec::new();
        for symbol in symbols.iter().flatten().filter(|symbol| matches!(symbol.home, Home::Section(_))) {
            if symbol.kind == elf::STT_FUNC || symbol.kind == elf::STT_NOTYPE && !symbol.is_local {
                let start = self.placement.address(symbol);
                functions.push((start..start.saturating_add(symbol.size), symbol.text()));
            }
        }
        functions.sort_by_key(|(range, _)| (range.start, range.end));
        let section = |id: gimli::SectionId| {
            let empty = || Reader::new(Arc::from([]), gimli::LittleEndian);
            Ok::<_, ()>(self.section(&file, id.name()).unwrap_or_else(empty))
        };
        let dwarf = gimli::Dwarf::load(section).ok().and_then(|dwarf| addr2line::Context::from_dwarf(dwarf).ok());
        Some(Tables { dwarf: dwarf.map(Mutex::new), functions })
    }

    fn section(&self, file: &File, name: &str) -> Option<Reader> {
        let (index, section) = file.sections.section_by_name(LE, name.as_bytes())?;
        let bytes = section.data(LE, file.data).ok().filter(|_| !has_flag(section, elf::SHF_COMPRESSED))?;
        if file.kind == Kind::Object {
            return Some(Reader::new(self.relocated(file, index.0, bytes.to_vec())?.into(), gimli::LittleEndian));
        }
        let start = self.source.range.start + section.file_range(LE).filter(|_| !bytes.is_empty())?.0 as usize;
        Some(Reader::new(self.source.bytes.clone(), gimli::LittleEndian).range(start..start + bytes.len()))
    }

    fn relocated(&self, file: &File, index: usize, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        let symbols = file.linking_symbols().ok()?;
        for section in file.sections.iter().filter(|section| section.sh_info(LE) as usize == index) {
            for entry in section.rela(LE, file.data).ok()?.map_or(&[][..], |(entries, _)| entries) {
                let rule = relocations::rule(entry.r_type(LE, false));
                let Some(Rule::Sum { term: Term::Symbol, origin: Origin::Zero, field }) = rule else { continue };
                let symbol = symbols.get(entry.r_sym(LE, false) as usize)?;
                let value = self.placement.address(symbol).wrapping_add_signed(entry.r_addend(LE));
                let length = field.fit(value)?;
                let place = bytes.get_mut(entry.r_offset(LE) as usize..)?.get_mut(..length)?;
                place.copy_from_slice(&value.to_le_bytes()[..length]);
            }
        }
        Some(bytes)
    }
}

fn inlined(dwarf: &Mutex<addr2line::Context<Reader>>, address: u64) -> Vec<Frame> {
    let dwarf = dwarf.lock().unwrap_or_else(PoisonError::into_inner);
    let mut frames = Vec::new();
    let Ok(mut found) = dwarf.find_frames(address).skip_all_loads() else { return frames };
    while let Ok(Some(frame)) = found.next() {
        let location = frame.location.as_ref();
        frames.push(Frame {
            function: frame.function.as_ref().and_then(|name| name.raw_name().ok()).map(|name| demangle(&name)),
            file: location.and_then(|location| location.file).map(|file| file.trim_start_matches("./").to_owned()),
            line: location.and_then(|location| location.line),
            binary: None,
        });
    }
    frames
}

pub(super) fn demangle(name: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(name))
}
