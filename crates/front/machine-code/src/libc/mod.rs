//! Models of the routines of the C library, as blocks at addresses of their own. One that is not here is unsupported.

mod bytes;
mod heap;
mod output;
mod process;
mod routine;
mod signals;
mod system;

use twinproof_machine::{Block, Reg};

pub(crate) use self::routine::Routine;
use crate::layout::{HEAP, LIBC_DATA, ROUTINES};
use crate::x86::abi::ARGUMENTS;
use crate::x86::convention::SCRATCH;

/// Routines that no file imports.
pub(crate) const START: &str = "(start)";
pub(crate) const END: &str = "(end)";
pub(crate) const DESCRIPTOR: &str = "(thread-local variable)";

/// What the entry point of an executable calls.
pub(crate) const START_MAIN: &str = "__libc_start_main";

/// The arguments of `main` and of constructors.
pub(crate) const MAIN_ARGUMENTS: [u64; 3] = [1, ARGV, ARGV + 8];

/// A routine's registers: its arguments in order, and two more.
const A: Reg = ARGUMENTS[0];
const B: Reg = ARGUMENTS[1];
const C: Reg = ARGUMENTS[2];
const D: Reg = ARGUMENTS[3];
const E: Reg = ARGUMENTS[4];
const X: Reg = SCRATCH[0];
const Y: Reg = SCRATCH[1];

/// The library's variables.
const HEAP_TOP: u64 = LIBC_DATA;
const ERRNO: u64 = LIBC_DATA + 0x08;
/// `stdin`, `stdout` and `stderr`, which point to zeros at `FILES`.
const STREAMS: u64 = LIBC_DATA + 0x10;
const ENVIRON: u64 = LIBC_DATA + 0x28;
const SINGLE_THREADED: u64 = LIBC_DATA + 0x30;
const DSO_HANDLE: u64 = LIBC_DATA + 0x38;
/// The program's name, null, and the null of the empty environment.
const ARGV: u64 = LIBC_DATA + 0x40;
const PROGRAM_NAME: u64 = LIBC_DATA + 0x58;
const KEY_COUNT: u64 = LIBC_DATA + 0x60;
/// Room for the arguments of a routine.
const SPILL: u64 = LIBC_DATA + 0x80;
/// The values of `pthread_getspecific`.
const KEYS: u64 = LIBC_DATA + 0x100;
const MAX_KEYS: u64 = 128;
const FILES: u64 = LIBC_DATA + 0x800;
/// Never written, so that it holds any public value.
const UNKNOWN: u64 = HEAP.end - 8;

const VARIABLES: [(&str, u64); 7] = [
    ("stdin", STREAMS),
    ("stdout", STREAMS + 8),
    ("stderr", STREAMS + 16),
    ("environ", ENVIRON),
    ("__environ", ENVIRON),
    ("__libc_single_threaded", SINGLE_THREADED),
    ("__dso_handle", DSO_HANDLE),
];

/// Writes the blocks of a model.
type Write = fn(&mut Routine);
/// With the names that share it.
type Model = (&'static [&'static str], Write);

/// The most blocks that a routine has.
const SPACING: u64 = 0x100;

/// Each routine's entry, name and model.
fn routines() -> impl Iterator<Item = (u64, &'static str, Write)> {
    let models = [process::MODELS, bytes::MODELS, heap::MODELS, output::MODELS, system::MODELS, signals::MODELS]
        .into_iter()
        .flatten();
    let named = models.flat_map(|&(names, write)| names.iter().map(move |&name| (name, write)));
    (0..).zip(named).map(|(index, (name, write))| (ROUTINES.start + index * SPACING, name, write))
}

fn routine_at(address: u64) -> Option<(u64, &'static str, Write)> {
    routines().find(|&(entry, ..)| (entry..entry + SPACING).contains(&address))
}

/// The address of a routine or a variable.
pub(crate) fn symbol(name: &[u8]) -> Option<u64> {
    let mut all = routines().map(|(entry, name, _)| (name, entry)).chain(VARIABLES);
    all.find(|(known, _)| known.as_bytes() == name).map(|(_, address)| address)
}

pub(crate) fn entry(name: &str) -> u64 {
    symbol(name.as_bytes()).expect("it is modelled")
}

/// The routine that an address is in.
pub(crate) fn name(address: u64) -> Option<&'static str> {
    routine_at(address).map(|(_, name, _)| name)
}

/// `main` is the address that [`START`] goes to.
pub(crate) fn block(address: u64, main: Option<u64>) -> Option<Block> {
    let (entry, name, write) = routine_at(address)?;
    let mut routine = Routine::new(name, entry);
    if name == START {
        routine.set(A, main?);
    }
    write(&mut routine);
    routine.finish().into_iter().nth((address - entry) as usize)
}

/// The first bytes of the library's variables.
pub(crate) fn data() -> Vec<u8> {
    let streams = [0, 8, 16].map(|offset| (STREAMS + offset, FILES + offset));
    let name = u64::from_le_bytes(*b"program\0");
    let words =
        [(HEAP_TOP, HEAP.start), (ENVIRON, ARGV + 8), (SINGLE_THREADED, 1), (ARGV, PROGRAM_NAME), (PROGRAM_NAME, name)];
    let mut bytes = vec![0; (SPILL - LIBC_DATA) as usize];
    for (address, word) in words.into_iter().chain(streams) {
        bytes[(address - LIBC_DATA) as usize..][..8].copy_from_slice(&word.to_le_bytes());
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routines_are_distinct_and_fit_their_addresses() {
        for (entry, name, write) in routines() {
            assert_eq!(symbol(name.as_bytes()), Some(entry), "{name}");
            let mut routine = Routine::new(name, entry);
            write(&mut routine);
            assert!(routine.finish().len() as u64 <= SPACING, "{name}");
        }
    }
}
