//! Where things are in an image. All code and static data lie below 2 GB, so that 32 bits reach them from anywhere.

use std::ops::Range;

pub const PAGE: u64 = 0x1000;

/// For the segments of files. Only an executable with fixed addresses lies below `MOVABLE`.
pub const FILES: Range<u64> = 0x1_0000..0x7000_0000;
pub const MOVABLE: u64 = 0x1000_0000;
/// The global offset table of the object files.
pub const TABLE: Range<u64> = 0x7100_0000..0x7200_0000;
/// Addresses without bytes: imports that nothing defines and ifuncs, then the routines of the C library.
pub const STUBS: Range<u64> = 0x7400_0000..0x7c00_0000;
pub const ROUTINES: Range<u64> = 0x7d00_0000..0x7e00_0000;
pub const LIBC_DATA: u64 = 0x7f00_0000;

pub const HEAP: Range<u64> = 0x5000_0000_0000..0x5000_4000_0000;
// From 0x6000_0000_0000 to 0x6fff_ffff_ffff all is left to the harness.
pub const THREAD: u64 = 0x7f00_0000_0000;
pub const THREAD_LOCALS: Range<u64> = THREAD - (64 << 20)..THREAD;
pub const STACK: Range<u64> = 0x7fff_ff00_0000..0x7fff_ff80_0000;
/// With room above it, since a function may read arguments that it was not given.
pub const STACK_POINTER: u64 = STACK.end - 0x100;
