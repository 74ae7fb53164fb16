//! One ELF file or member of an archive: its checked header, its sections and its symbols.

use std::ops::Range;
use std::sync::Arc;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex, elf};

use super::error::{Problem, refuse};
use crate::x86::relocations::{MACHINE, MACHINE_NAME};

type Header = elf::FileHeader64<LE>;
pub(super) type Section = elf::SectionHeader64<LE>;

/// The bytes of a file, and the name that messages give it.
#[derive(Clone)]
pub(super) struct Source {
    pub name: String,
    /// Which of the given files it is, or is a member of.
    pub input: usize,
    pub bytes: Arc<[u8]>,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Executable,
    Shared,
    Object,
}

pub(super) struct File<'a> {
    pub source: &'a Source,
    pub data: &'a [u8],
    pub kind: Kind,
    pub header: &'a Header,
    pub segments: &'a [elf::ProgramHeader64<LE>],
    pub sections: SectionTable<'a, Header>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Undefined,
    Absolute,
    Common,
    Section(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Symbol<'a> {
    pub name: &'a [u8],
    pub version: Option<&'a [u8]>,
    /// Only a reference to its version finds it.
    pub is_old: bool,
    pub is_local: bool,
    pub is_weak: bool,
    /// No other file can replace it.
    pub is_protected: bool,
    pub kind: elf::SymbolType,
    pub home: Home,
    pub value: u64,
    pub size: u64,
}

impl Symbol<'_> {
    pub fn is_export(&self) -> bool {
        !self.is_local && self.home != Home::Undefined
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.name).into_owned()
    }
}

impl<'a> File<'a> {
    pub fn parse(source: &'a Source) -> Result<Self, Problem> {
        let data = &source.bytes[source.range.clone()];
        let header = check_header(data)?;
        let segments = header.program_headers(LE, data)?;
        let sections = header.sections(LE, data)?;
        if sections.is_empty() {
            refuse!("it has no section headers");
        }
        let mut file = Self { source, data, kind: Kind::Shared, header, segments, sections };
        let is_pie = file.dynamic(elf::DT_FLAGS_1)?.is_some_and(|flags| flags & elf::DF_1_PIE.0 != 0);
        let is_started = segments.iter().any(|segment| segment.p_type(LE) == elf::PT_INTERP);
        file.kind = match header.e_type(LE) {
            elf::ET_REL => Kind::Object,
            elf::ET_EXEC => Kind::Executable,
            elf::ET_DYN if is_pie || is_started && file.dynamic(elf::DT_SONAME)?.is_none() => Kind::Executable,
            elf::ET_DYN => Kind::Shared,
            _ => refuse!("it is no executable, shared object or object file"),
        };
        Ok(file)
    }

    /// The value of an entry of the dynamic section.
    pub fn dynamic(&self, tag: elf::DynamicTag) -> Result<Option<u64>, Problem> {
        for segment in self.segments {
            if let Some(entries) = segment.dynamic(LE, self.data)? {
                let mut entries = entries.iter().take_while(|entry| entry.d_tag.get(LE) != elf::DT_NULL);
                return Ok(entries.find(|entry| entry.d_tag.get(LE) == tag).map(|entry| entry.d_val.get(LE)));
            }
        }
        Ok(None)
    }

    pub fn section(&self, index: usize) -> Result<&'a Section, Problem> {
        Ok(self.sections.section(SectionIndex(index))?)
    }

    pub fn section_name(&self, section: &Section) -> &'a [u8] {
        self.sections.section_name(LE, section).unwrap_or_default()
    }

    /// The symbols that relocations and other files refer to.
    pub fn linking_symbols(&self) -> Result<Vec<Symbol<'a>>, Problem> {
        self.symbols(if self.kind == Kind::Object { elf::SHT_SYMTAB } else { elf::SHT_DYNSYM })
    }

    pub fn symbols(&self, table: elf::SectionType) -> Result<Vec<Symbol<'a>>, Problem> {
        let versions = if table == elf::SHT_DYNSYM { self.sections.versions(LE, self.data)? } else { None };
        let table = self.sections.symbols(LE, self.data, table)?;
        let mut symbols = Vec::with_capacity(table.len());
        for (index, symbol) in table.enumerate() {
            let (name, mut version, mut is_old) = split_version(table.symbol_name(LE, symbol)?);
            if let Some(versions) = &versions {
                let index = versions.version_index(LE, index);
                version = versions.version(index.index())?.map(|version| version.name());
                is_old = index.is_hidden();
            }
            let home = match table.symbol_section(LE, symbol, index)? {
                Some(section) => Home::Section(section.0),
                None if symbol.is_undefined(LE) => Home::Undefined,
                None if symbol.is_absolute(LE) => Home::Absolute,
                None if symbol.is_common(LE) => Home::Common,
                None => refuse!("`{}` is in a kind of section that is not supported", String::from_utf8_lossy(name)),
            };
            symbols.push(Symbol {
                name,
                version,
                is_old,
                is_local: symbol.is_local(),
                is_weak: symbol.is_weak() || symbol.st_bind() == elf::STB_GNU_UNIQUE,
                is_protected: symbol.st_visibility() != elf::STV_DEFAULT,
                kind: symbol.st_type(),
                home,
                value: symbol.st_value(LE),
                size: symbol.st_size(LE),
            });
        }
        Ok(symbols)
    }
}

pub(super) fn has_flag(section: &Section, flag: elf::SectionFlags) -> bool {
    section.sh_flags(LE).contains(flag)
}

/// Object files write `name@@default` and `name@old`.
fn split_version(written: &[u8]) -> (&[u8], Option<&[u8]>, bool) {
    let Some(at) = written.iter().position(|&byte| byte == b'@') else { return (written, None, false) };
    let (name, version) = (&written[..at], &written[at + 1..]);
    match version.strip_prefix(b"@") {
        Some(version) => (name, Some(version), false),
        None => (name, Some(version), true),
    }
}

fn check_header(data: &[u8]) -> Result<&Header, Problem> {
    if data.starts_with(b"BC\xc0\xde") {
        refuse!("it holds LLVM bitcode and no machine code; build it without -flto, or link it first");
    }
    if !data.starts_with(&elf::ELFMAG) {
        refuse!("it is not an ELF file");
    }
    let Some(&[_, _, _, _, class, order, .., low, high]) = data.first_chunk::<20>() else {
        return Err(Problem::damaged("no whole header"));
    };
    let is_big_endian = order == 2;
    let machine = if is_big_endian { [high, low] } else { [low, high] };
    let machine = elf::Machine(u16::from_le_bytes(machine));
    if machine != MACHINE {
        refuse!("it is for {}, and only {MACHINE_NAME} is supported", processor(machine));
    }
    if class == 1 {
        refuse!("it is a 32-bit file, and only 64-bit {MACHINE_NAME} is supported");
    }
    let header = Header::parse(data)?;
    header.endian()?;
    Ok(header)
}

fn processor(machine: elf::Machine) -> String {
    let name = match machine {
        elf::EM_386 => "32-bit x86",
        elf::EM_ARM => "32-bit ARM",
        elf::EM_AARCH64 => "AArch64",
        elf::EM_RISCV => "RISC-V",
        elf::EM_PPC | elf::EM_PPC64 => "PowerPC",
        elf::EM_MIPS => "MIPS",
        elf::EM_S390 => "s390",
        _ => return format!("processor number {}", machine.0),
    };
    name.to_owned()
}
