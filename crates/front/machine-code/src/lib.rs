//! Readers of compiled code: ELF files become an image, and x86-64 instructions become its blocks.

pub mod elf;
pub mod x86;
