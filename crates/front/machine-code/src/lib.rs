//! Readers of compiled code: ELF files become an image, and x86-64 instructions become its blocks.

pub mod elf;
mod layout;
mod libc;
pub mod x86;
