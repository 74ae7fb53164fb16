//! Applies the relocations of all units.

use std::collections::BTreeSet;

use object::read::elf::{Rela, SectionHeader};
use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;
use twinproof_budget::Budget;

use super::error::{Error, Problem, refuse};
use super::file::{Home, Kind, Section, Symbol, has_flag};
use super::memory::{Access, Memory};
use super::rule::{Field, Origin, Rule, Slot, Term};
use super::scope::{Definition, Scope};
use super::stubs::{Stub, Stubs};
use super::unit::Unit;
use crate::layout::{LIBC_DATA, TABLE, THREAD, THREAD_LOCALS};
use crate::libc;
use crate::x86::relocations;

/// What a symbol turned out to be.
#[derive(Clone, Copy, Default)]
struct Target {
    address: u64,
    size: u64,
    module: u64,
    /// Nothing defines it, and it is not known to be a function.
    is_missing_data: bool,
}

/// Applies the relocations, and returns for each unit the others that it refers to.
pub(super) fn relocate<'a>(
    units: &'a [Unit<'a>],
    memory: &mut Memory,
    stubs: &mut Stubs,
    budget: &Budget,
) -> Result<Vec<BTreeSet<usize>>, Error> {
    let executable = units.iter().filter(|unit| unit.file.kind == Kind::Executable);
    let entries = executable.flat_map(|unit| {
        let is_entry = |symbol: &&Symbol| symbol.home == Home::Undefined && symbol.value != 0;
        unit.symbols.iter().filter(is_entry).map(|symbol| (symbol.name, unit.placement.address(symbol)))
    });
    let mut linker = Linker {
        units,
        scope: Scope::new(units),
        canonical: entries.collect(),
        memory,
        stubs,
        table: Vec::new(),
        slots: FxHashMap::default(),
        needs: vec![BTreeSet::new(); units.len()],
    };
    // The executable is the first unit. It goes last, since it copies variables that have been relocated.
    for (index, unit) in units.iter().enumerate().rev() {
        for section in unit.file.sections.iter() {
            budget.check()?;
            linker.section(index, section).map_err(|problem| problem.of(unit.name()))?;
        }
    }
    let Linker { table, needs, .. } = linker;
    let range = TABLE.start..TABLE.start + table.len() as u64;
    memory.add("the global offset table", range, table, Access::CONSTANT).expect("its addresses are set aside");
    Ok(needs)
}

/// The address that a symbol has for those who use it: for an ifunc, that of its stub.
pub(super) fn address_of(units: &[Unit], (unit, symbol): Definition, stubs: &mut Stubs) -> Result<u64, Problem> {
    let address = units[unit].placement.address(symbol);
    if symbol.kind == elf::STT_GNU_IFUNC { stubs.address(Stub::Ifunc { unit, resolver: address }) } else { Ok(address) }
}

struct Linker<'a, 'b> {
    units: &'a [Unit<'a>],
    scope: Scope<'a>,
    /// An executable with fixed addresses gives a function that it imports the address of an entry of its own.
    canonical: FxHashMap<&'a [u8], u64>,
    memory: &'b mut Memory,
    stubs: &'b mut Stubs,
    table: Vec<u8>,
    slots: FxHashMap<Vec<u8>, u64>,
    needs: Vec<BTreeSet<usize>>,
}

impl<'a> Linker<'a, '_> {
    fn section(&mut self, index: usize, section: &Section) -> Result<(), Problem> {
        let Unit { file, placement, .. } = &self.units[index];
        let is_object = file.kind == Kind::Object;
        if !is_object && !has_flag(section, elf::SHF_ALLOC) {
            return Ok(());
        }
        match section.sh_type(LE) {
            elf::SHT_RELA | elf::SHT_RELR => {}
            elf::SHT_REL | elf::SHT_CREL | elf::SHT_ANDROID_REL | elf::SHT_ANDROID_RELA | elf::SHT_ANDROID_RELR => {
                // The profile of calls is for the system's linker.
                if file.section_name(section).ends_with(b".llvm.call-graph-profile") {
                    return Ok(());
                }
                refuse!("its relocations are in a form that is not supported; only RELA and RELR are")
            }
            _ => return Ok(()),
        }
        let (origin, extent) = if is_object {
            let target = section.sh_info(LE) as usize;
            let size = file.section(target)?.sh_size(LE);
            match placement.sections[target] {
                0 => return Ok(()),
                start => (start, start..start + size),
            }
        } else {
            (placement.base, placement.span.clone())
        };
        let locate = |offset: u64| {
            let place = Some(origin.wrapping_add(offset)).filter(|place| extent.contains(place));
            place.ok_or_else(|| Problem::damaged("a relocation outside its segments"))
        };
        for offset in section.relr(LE, file.data)?.into_iter().flatten() {
            let place = locate(offset)?;
            let moved = self.memory.word(place)?.wrapping_add(placement.base);
            self.memory.write(place, &moved.to_le_bytes())?;
        }
        for entry in section.rela(LE, file.data)?.map_or(&[][..], |(entries, _)| entries) {
            let kind = entry.r_type(LE, false);
            match relocations::rule(kind) {
                None => refuse!("it has a relocation of type {}, which is not supported", kind.0),
                Some(Rule::Nothing) => {}
                Some(rule) => {
                    let (symbol, addend) = (entry.r_sym(LE, false) as usize, entry.r_addend(LE) as u64);
                    self.apply(index, rule, locate(entry.r_offset(LE))?, symbol, addend)?;
                }
            }
        }
        Ok(())
    }

    fn apply(&mut self, unit: usize, rule: Rule, place: u64, symbol: usize, addend: u64) -> Result<(), Problem> {
        let Unit { symbols, placement, .. } = &self.units[unit];
        let symbol = match symbol {
            0 => None,
            _ => Some(symbols.get(symbol).ok_or_else(|| Problem::damaged("a relocation names no symbol"))?),
        };
        let (value, field) = match rule {
            Rule::Nothing => return Ok(()),
            Rule::Copy => return self.copy(unit, place, symbol),
            Rule::Fill(slot) => {
                let bytes = self.slot(unit, slot, symbol, addend)?;
                if slot == Slot::Address {
                    self.note_use(unit, symbol, place)?;
                }
                return self.memory.write(place, &bytes);
            }
            Rule::Resolve => {
                let resolver = placement.base.wrapping_add(addend);
                (self.stubs.address(Stub::Ifunc { unit, resolver })?, Field::Any(8))
            }
            Rule::Sum { term, origin, field } => {
                if matches!(term, Term::Symbol | Term::Slot(Slot::Address)) {
                    self.note_use(unit, symbol, place)?;
                }
                let term = self.term(unit, term, symbol)?;
                let origin = match origin {
                    Origin::Zero => 0,
                    Origin::Place => place,
                    Origin::Table => TABLE.start,
                    Origin::Thread => THREAD,
                    Origin::Module => self.target(unit, symbol)?.module,
                };
                (term.wrapping_add(addend).wrapping_sub(origin), field)
            }
        };
        let Some(length) = field.fit(value) else {
            refuse!("the value of a relocation{} does not fit its place", against(symbol));
        };
        self.memory.write(place, &value.to_le_bytes()[..length])
    }

    fn term(&mut self, unit: usize, term: Term, symbol: Option<&'a Symbol>) -> Result<u64, Problem> {
        Ok(match term {
            Term::Base => self.units[unit].placement.base,
            Term::Table => TABLE.start,
            Term::Callee => self.target(unit, symbol)?.address,
            Term::Size => self.target(unit, symbol)?.size,
            Term::ThreadLocal => self.thread_local(unit, symbol)?.address,
            Term::Symbol => self.address(unit, symbol)?,
            Term::Slot(slot) => {
                let bytes = self.slot(unit, slot, symbol, 0)?;
                let next = TABLE.start + self.table.len() as u64;
                if next + bytes.len() as u64 > TABLE.end {
                    refuse!("the global offset table takes more than {} MB", (TABLE.end - TABLE.start) >> 20);
                }
                *self.slots.entry(bytes).or_insert_with_key(|bytes| {
                    self.table.extend(bytes);
                    next
                })
            }
        })
    }

    /// The bytes of a slot.
    fn slot(&mut self, unit: usize, slot: Slot, symbol: Option<&'a Symbol>, addend: u64) -> Result<Vec<u8>, Problem> {
        let Target { address, module, .. } = match slot {
            Slot::Address => Target { address: self.address(unit, symbol)?, ..Target::default() },
            Slot::Callee => self.target(unit, symbol)?,
            _ => self.thread_local(unit, symbol)?,
        };
        let from = |origin: u64| address.wrapping_add(addend).wrapping_sub(origin);
        let words: &[u64] = match slot {
            Slot::Address | Slot::Callee => &[address],
            Slot::ThreadOffset => &[from(THREAD)],
            Slot::Module => &[module],
            Slot::ModuleAndOffset => &[module, from(module)],
            Slot::ModuleAndZero => &[module, 0],
            Slot::Descriptor => &[libc::entry(libc::DESCRIPTOR), from(THREAD)],
        };
        Ok(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    fn copy(&mut self, unit: usize, place: u64, symbol: Option<&'a Symbol>) -> Result<(), Problem> {
        let symbol = symbol.ok_or_else(|| Problem::damaged("a relocation names no symbol"))?;
        let (from, size) = match self.scope.elsewhere(unit, symbol)? {
            Some((other, definition)) => (self.units[other].placement.address(definition), definition.size),
            None => match libc::symbol(symbol.name).filter(|&address| address >= LIBC_DATA) {
                Some(address) => (address, symbol.size),
                None => refuse!("it uses the variable `{}`, which none of the given files defines", symbol.text()),
            },
        };
        self.memory.copy(place, from, size.min(symbol.size))
    }

    fn note_use(&mut self, unit: usize, symbol: Option<&'a Symbol>, place: u64) -> Result<(), Problem> {
        if let Some(import) = symbol.filter(|symbol| symbol.home == Home::Undefined)
            && self.target(unit, symbol)?.is_missing_data
        {
            self.stubs.missing_data.insert(place, import.text());
        }
        Ok(())
    }

    /// The address that all files see, so that pointers to one function are equal.
    fn address(&mut self, unit: usize, symbol: Option<&'a Symbol>) -> Result<u64, Problem> {
        let address = self.target(unit, symbol)?.address;
        let shared = symbol.filter(|symbol| !symbol.is_local && !symbol.is_protected);
        Ok(shared.and_then(|symbol| self.canonical.get(symbol.name).copied()).unwrap_or(address))
    }

    fn thread_local(&mut self, unit: usize, symbol: Option<&'a Symbol>) -> Result<Target, Problem> {
        let target = self.target(unit, symbol)?;
        match symbol.filter(|symbol| symbol.name != b"_TLS_MODULE_BASE_") {
            None => {
                let module = self.units[unit].placement.module;
                Ok(Target { address: module, module, ..target })
            }
            Some(_) if (THREAD_LOCALS.start..=THREAD).contains(&target.address) => Ok(target),
            Some(symbol) => {
                refuse!("it uses the thread-local variable `{}`, which none of the given files defines", symbol.text())
            }
        }
    }

    fn target(&mut self, unit: usize, symbol: Option<&'a Symbol>) -> Result<Target, Problem> {
        let nothing = Target { module: self.units[unit].placement.module, ..Target::default() };
        let Some(symbol) = symbol else { return Ok(nothing) };
        if let Some(definition @ (other, defined)) = self.scope.resolve(unit, symbol)? {
            self.needs[unit].insert(other);
            let address = address_of(self.units, definition, self.stubs)?;
            return Ok(Target { address, size: defined.size, module: self.units[other].placement.module, ..nothing });
        }
        let known = match symbol.name {
            b"_GLOBAL_OFFSET_TABLE_" => Some(TABLE.start),
            name => libc::symbol(name),
        };
        Ok(match known {
            Some(address) => Target { address, ..nothing },
            // A version shows that the system's linker found a definition, so the code would not see a null.
            None if symbol.is_weak && symbol.version.is_none() => nothing,
            None => {
                let address = self.stubs.address(Stub::Missing(symbol.text()))?;
                Target { address, is_missing_data: symbol.kind != elf::STT_FUNC, ..nothing }
            }
        })
    }
}

fn against(symbol: Option<&Symbol>) -> String {
    symbol.filter(|symbol| !symbol.name.is_empty()).map(|symbol| format!(" of `{}`", symbol.text())).unwrap_or_default()
}
