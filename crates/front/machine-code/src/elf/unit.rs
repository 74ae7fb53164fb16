//! Gives a file its addresses: by segments if it has been linked before, by sections if it is an object file.

use std::ops::Range;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, elf};

use super::error::{Problem, refuse};
use super::file::{File, Home, Kind, Section, Symbol, has_flag};
use super::memory::{Access, Memory, align};
use crate::layout::THREAD;
use crate::x86::convention;

/// Where a file went.
#[derive(Clone, Default)]
pub(super) struct Placement {
    /// How far a file with segments was moved.
    pub base: u64,
    /// The address of each section of an object file, or 0 if it is not loaded.
    pub sections: Vec<u64>,
    /// What the offsets of its thread-local variables count from.
    pub module: u64,
    /// All its addresses but those of thread-local variables.
    pub span: Range<u64>,
}

impl Placement {
    /// The address of a symbol that the file defines.
    pub fn address(&self, symbol: &Symbol) -> u64 {
        let origin = match symbol.home {
            Home::Section(index) if !self.sections.is_empty() => self.sections.get(index).copied().unwrap_or(0),
            Home::Section(_) if symbol.kind == elf::STT_TLS => self.module,
            Home::Section(_) | Home::Undefined => self.base,
            Home::Absolute | Home::Common => 0,
        };
        origin.wrapping_add(symbol.value)
    }

    pub fn section(&self, index: usize, section: &Section) -> u64 {
        self.sections.get(index).copied().unwrap_or(self.base.wrapping_add(section.sh_addr(LE)))
    }
}

pub(super) struct Unit<'a> {
    pub file: File<'a>,
    /// A common symbol has its address as its value.
    pub symbols: Vec<Symbol<'a>>,
    pub placement: Placement,
}

impl<'a> Unit<'a> {
    pub fn place(file: File<'a>, mut symbols: Vec<Symbol<'a>>, memory: &mut Memory) -> Result<Self, Problem> {
        let placement = match file.kind {
            Kind::Object => place_sections(&file, &mut symbols, memory)?,
            Kind::Executable | Kind::Shared => place_segments(&file, memory)?,
        };
        Ok(Self { file, symbols, placement })
    }

    pub fn name(&self) -> &'a str {
        &self.file.source.name
    }

    /// What is left to do once all relocations are applied.
    pub fn seal(&self, memory: &mut Memory) -> Result<(), Problem> {
        for segment in self.file.segments.iter().filter(|_| self.file.kind != Kind::Object) {
            let start = self.placement.base.wrapping_add(segment.p_vaddr(LE));
            if segment.p_type(LE) == elf::PT_TLS {
                memory.copy(self.placement.module, start, segment.p_filesz(LE).min(segment.p_memsz(LE)))?;
            } else if segment.p_type(LE) == elf::PT_GNU_RELRO {
                memory.protect(start..start.saturating_add(segment.p_memsz(LE)));
            }
        }
        Ok(())
    }
}

fn place_segments(file: &File, memory: &mut Memory) -> Result<Placement, Problem> {
    let name = &file.source.name;
    let of_type = |kind| file.segments.iter().filter(move |segment| segment.p_type(LE) == kind);
    let loaded = || of_type(elf::PT_LOAD);
    let start = loaded().map(|segment| segment.p_vaddr(LE)).min();
    let end = loaded().map(|segment| segment.p_vaddr(LE).saturating_add(segment.p_memsz(LE))).max();
    let (Some(start), Some(end)) = (start, end) else { refuse!("it has no segments to load") };
    let base = if file.header.e_type(LE) == elf::ET_EXEC {
        memory.reserve_at(start..end)?;
        0
    } else {
        memory.reserve(end, loaded().map(|segment| segment.p_align(LE)).max().unwrap_or(1))?
    };
    for segment in loaded() {
        let bytes = segment.data(LE, file.data).ok().filter(|bytes| bytes.len() as u64 <= segment.p_memsz(LE));
        let bytes = bytes.ok_or_else(|| Problem::damaged("a segment with more bytes than there are"))?;
        let (address, flags) = (base + segment.p_vaddr(LE), segment.p_flags(LE));
        let access = Access { is_writable: flags.contains(elf::PF_W), is_code: flags.contains(elf::PF_X) };
        memory.add(name, address..address + segment.p_memsz(LE), bytes.to_vec(), access)?;
    }
    let mut module = THREAD;
    if let Some(segment) = of_type(elf::PT_TLS).next() {
        module = memory.reserve_thread_locals(segment.p_memsz(LE), segment.p_align(LE))?;
        memory.add(name, module..module + segment.p_memsz(LE), Vec::new(), Access::DATA)?;
    }
    Ok(Placement { base, sections: Vec::new(), module, span: base + start..base + end })
}

/// The sections of an object file that make one segment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Plain(Access),
    ThreadLocal,
}

fn class(file: &File, section: &Section) -> Result<Option<Class>, Problem> {
    let name = file.section_name(section);
    // Nothing unwinds the stack.
    if !has_flag(section, elf::SHF_ALLOC) || name == b".eh_frame" {
        return Ok(None);
    }
    if name.starts_with(b".ctors") {
        refuse!("its constructors in `{}` are not supported; link it first", String::from_utf8_lossy(name));
    }
    let is_writable = has_flag(section, elf::SHF_WRITE) && !name.starts_with(b".data.rel.ro");
    let access = Access { is_writable, is_code: has_flag(section, elf::SHF_EXECINSTR) };
    Ok(Some(if has_flag(section, elf::SHF_TLS) { Class::ThreadLocal } else { Class::Plain(access) }))
}

/// The code that goes before and after a section. An object file's `.init` is only the middle of a function.
pub(super) fn frame(file: &File, section: &Section) -> [&'static [u8]; 2] {
    let is_fragment = file.kind == Kind::Object && file.section_name(section) == b".init";
    if is_fragment { convention::FRAME } else { [&[], &[]] }
}

/// Hands out offsets within one segment.
#[derive(Default)]
struct Packing {
    size: u64,
    alignment: u64,
}

impl Packing {
    fn add(&mut self, size: u64, alignment: u64) -> Result<u64, Problem> {
        let offset = align(self.size, alignment)?;
        *self = Self { size: offset.saturating_add(size), alignment: self.alignment.max(alignment) };
        Ok(offset)
    }
}

fn place_sections(file: &File, symbols: &mut [Symbol], memory: &mut Memory) -> Result<Placement, Problem> {
    let mut sections = Vec::new();
    for (index, section) in file.sections.iter().enumerate() {
        sections.extend(class(file, section)?.map(|class| (index, section, class)));
    }
    // Zeros come last, where they need not be stored.
    sections.sort_by_key(|(_, section, _)| section.sh_type(LE) == elf::SHT_NOBITS);

    let mut placement = Placement { sections: vec![0; file.sections.len()], module: THREAD, ..Placement::default() };
    let accesses = [Access::CODE, Access::CONSTANT, Access::DATA, Access { is_writable: true, is_code: true }];
    for class in accesses.map(Class::Plain).into_iter().chain([Class::ThreadLocal]) {
        let mut packing = Packing::default();
        let mut members = Vec::new();
        for &(index, section, _) in sections.iter().filter(|section| section.2 == class) {
            let [before, after] = frame(file, section).map(|code| code.len() as u64);
            let offset = packing.add(section.sh_size(LE).saturating_add(before + after), section.sh_addralign(LE))?;
            members.push((index, section, offset));
        }
        let is_common = |symbol: &&mut Symbol| class == Class::Plain(Access::DATA) && symbol.home == Home::Common;
        let mut commons: Vec<_> = symbols.iter_mut().filter(is_common).collect();
        for symbol in &mut commons {
            symbol.value = packing.add(symbol.size, symbol.value)?;
        }
        if members.is_empty() && commons.is_empty() {
            continue;
        }
        let (start, access) = match class {
            Class::ThreadLocal => (memory.reserve_thread_locals(packing.size, packing.alignment)?, Access::DATA),
            Class::Plain(access) => {
                let start = memory.reserve(packing.size, packing.alignment)?;
                let first = if placement.span.is_empty() { start } else { placement.span.start };
                placement.span = first..start + packing.size;
                (start, access)
            }
        };
        memory.add(&file.source.name, start..start + packing.size, Vec::new(), access)?;
        for (index, section, offset) in members {
            let [before, after] = frame(file, section);
            let address = start + offset + before.len() as u64;
            placement.sections[index] = address;
            memory.write(start + offset, before)?;
            memory.write(address, section.data(LE, file.data)?)?;
            memory.write(address + section.sh_size(LE), after)?;
        }
        commons.into_iter().for_each(|symbol| symbol.value += start);
    }
    Ok(placement)
}
