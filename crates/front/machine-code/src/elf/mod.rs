//! Links ELF files into an image: shared objects, executables, object files and archives of them.

mod code;
mod debug;
mod error;
mod exports;
mod file;
mod memory;
mod relocate;
pub(crate) mod rule;
mod scope;
mod select;
mod startup;
mod stubs;
mod unit;

use std::sync::Arc;

use object::LittleEndian as LE;
use twinproof_budget::Budget;
use twinproof_machine::{Image, Segment, Task};

use self::code::Program;
use self::debug::Debug;
pub use self::error::Error;
use self::error::Problem;
use self::exports::Exports;
use self::file::Kind;
use self::memory::{Access, Memory};
use self::stubs::Stubs;
use self::unit::Unit;
use crate::layout::{HEAP, LIBC_DATA, PAGE, STACK, STACK_POINTER, THREAD};
use crate::libc;
use crate::x86::{abi, convention};

/// Whether the bytes start as an ELF file or an archive does.
pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::elf::ELFMAG) || select::is_archive(bytes)
}

/// The name of a function, and perhaps that of the file which must define it.
pub type Wanted<'a> = (&'a str, Option<&'a str>);

/// Files after relocation and constructors.
pub struct Linked {
    pub image: Image,
    program: Arc<Program>,
    exports: Exports,
    /// Where a run of the executable starts.
    start: Option<u64>,
}

impl Linked {
    /// The address of an exported function. `file` is the name of a given file, or the last parts of that name.
    pub fn function(&self, name: &str, file: Option<&str>) -> Result<u64, Error> {
        Ok(self.program.stubs.follow(self.exports.function(name, file)?))
    }

    /// The run from `main`, without arguments, until it returns or calls `exit`.
    pub fn main(&self) -> Result<Task, Error> {
        let entry = self.start.ok_or_else(|| Error::Symbol {
            message: "no given file is an executable with a `main`".to_owned(),
            help: Some("to check the functions of a library, give a harness that calls them".to_owned()),
        })?;
        Ok(Task { image: self.image.clone(), entry })
    }
}

/// Links files, given by name and bytes, with everything that archives define.
pub fn link(files: &[(String, Arc<[u8]>)], budget: &Budget) -> Result<Linked, Error> {
    link_selected(files, None, budget)
}

/// Links files, with only those members of archives that these functions or the other files need.
pub fn link_for(files: &[(String, Arc<[u8]>)], functions: &[Wanted], budget: &Budget) -> Result<Linked, Error> {
    link_selected(files, Some(functions), budget)
}

fn link_selected(files: &[(String, Arc<[u8]>)], wanted: Option<&[Wanted]>, budget: &Budget) -> Result<Linked, Error> {
    let sources = select::sources(files)?;
    let mut needed = select::needed(files, &sources, wanted, budget)?;
    // The executable may have fixed addresses, and has a fixed place for its thread-local variables.
    needed.sort_by_key(|(file, _)| file.kind != Kind::Executable);
    if let [(first, _), (second, _), ..] = &needed[..]
        && second.kind == Kind::Executable
    {
        let problem = format!("only one executable can be loaded, and {} is one too", first.source.name);
        return Err(Problem(problem).of(&second.source.name));
    }

    let (mut memory, mut stubs, mut units) = (system_memory(), Stubs::default(), Vec::new());
    for (file, symbols) in needed {
        budget.check()?;
        let name = &file.source.name;
        units.push(Unit::place(file, symbols, &mut memory).map_err(|problem| problem.of(name))?);
    }
    let exports = Exports::new(files, &sources, &units, &mut stubs)?;
    let needs = relocate::relocate(&units, &mut memory, &mut stubs, budget)?;
    for unit in &units {
        unit.seal(&mut memory).map_err(|problem| problem.of(unit.name()))?;
    }
    let constructors = startup::constructors(&units, &needs, &mut memory)?;

    let mut programs = (0..units.len()).filter(|&unit| units[unit].file.kind != Kind::Shared);
    let main = programs.find_map(|unit| exports.within(unit, "main"));
    let start = main.map(|_| libc::entry(libc::START)).or_else(|| units.first().and_then(entry_of_stripped));

    let (mut segments, code) = memory.finish();
    segments.extend([("the heap", HEAP), ("the stack", STACK)].map(|(name, range)| Segment {
        name: name.to_owned(),
        address: range.start,
        size: range.end - range.start,
        bytes: Arc::from([]),
        is_undefined: true,
        is_writable: true,
    }));
    segments.sort_by_key(|segment| segment.address);
    let program = Arc::new(Program { segments: code, units: units.iter().map(Debug::new).collect(), stubs, main });
    let registers = vec![(abi::RSP, STACK_POINTER), (abi::FS_BASE, THREAD)];
    let image = Image { code: program.clone(), segments, registers };
    let image = startup::run(image, &program.stubs, &constructors, &units, budget)?;
    Ok(Linked { image, program, exports, start })
}

/// The entry point of an executable, if it hands `main` to the C library.
fn entry_of_stripped(unit: &Unit) -> Option<u64> {
    let is_started = unit.symbols.iter().any(|symbol| symbol.name == libc::START_MAIN.as_bytes());
    let entry = unit.placement.base.wrapping_add(unit.file.header.e_entry.get(LE));
    (unit.file.kind == Kind::Executable && is_started).then_some(entry)
}

/// The data of the C library and of the thread.
fn system_memory() -> Memory {
    let mut memory = Memory::new();
    let mut fill = || {
        memory.add("the C library", LIBC_DATA..LIBC_DATA + PAGE, libc::data(), Access::DATA)?;
        memory.add("the thread", THREAD..THREAD + PAGE, Vec::new(), Access::DATA)?;
        let mut words = convention::thread_block(THREAD).into_iter();
        words.try_for_each(|(offset, word)| memory.write(THREAD + offset, &word.to_le_bytes()))
    };
    fill().expect("these addresses are set aside");
    memory
}

/// Whether `written` is the path, or its last parts.
fn is_named(path: &str, written: &str) -> bool {
    std::path::Path::new(path).ends_with(written.trim_start_matches("./"))
}
