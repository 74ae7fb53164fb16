//! Compiles C with the system's compiler, links it, and runs it on the plain interpreter.
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod bad_input;
mod libc;
mod linking;
mod real;
mod workshop;
