//! What a program asks the system for. Randomness and time are any public values.

use twinproof_machine::{Reg, Request, Wide};

use super::builder::Operand;
use super::{A, B, Builder, C, Model, SPILL};
use crate::layout::PAGE;
use crate::x86::convention::{SYS_GETRANDOM, SYS_GETTID};

const PROCESS: u64 = 1000;
/// The one file that can be opened, and its descriptor.
const RANDOM_PATH: &[u8] = b"/dev/urandom\0";
const RANDOM_FILE: u64 = 3;
const SC_PAGESIZE: u64 = 30;
const SC_NPROCESSORS: [u64; 2] = [83, 84];

pub(super) const MODELS: &[Model] = &[
    (&["getrandom"], |b| read_random(b, A, B)),
    (&["getentropy", "arc4random_buf"], |b| {
        any(b, A, B);
        b.give(0);
    }),
    (&["arc4random"], |b| give_any(b, 32)),
    (&["rand", "random"], |b| give_any(b, 31)),
    (&["srand", "srandom"], |b| {
        // The numbers would depend on a secret seed.
        b.narrow(32, A);
        b.reveal(A);
        b.leave();
    }),
    (&["syscall"], |b| {
        b.when_equal(A, SYS_GETRANDOM, |b| read_random(b, B, C));
        b.when_equal(A, SYS_GETTID, |b| b.give(PROCESS));
        b.unsupported("for this system call");
    }),
    (&["open", "open64", "__open_2", "__open64_2"], |b| {
        for (offset, &expected) in (0..).zip(RANDOM_PATH) {
            let byte = b.load(1, A, offset);
            let differs = b.subtract(byte, u64::from(expected));
            b.when(differs, |b| b.unsupported("for a file other than /dev/urandom"));
        }
        b.give(RANDOM_FILE);
    }),
    (&["read"], |b| on_random_file(b, |b| read_random(b, B, C))),
    (&["close"], |b| on_random_file(b, |b| b.give(0))),
    (&["time"], |b| {
        let now = any_word(b, 32);
        b.set(B, now);
        b.when_equal(A, 0, |b| b.give(B));
        b.store(8, A, 0, B);
        b.give(B);
    }),
    (&["clock"], |b| give_any(b, 63)),
    (&["gettimeofday"], |b| {
        b.when(B, |b| b.unsupported("for the time zone"));
        tell_time(b, A, 1_000_000);
    }),
    (&["clock_gettime"], |b| tell_time(b, B, 1_000_000_000)),
    (&["getpid", "gettid"], |b| b.give(PROCESS)),
    (&["getenv", "secure_getenv"], |b| b.give(0)),
    (&["getpagesize"], |b| b.give(PAGE)),
    (&["sysconf"], |b| {
        b.narrow(32, A);
        b.when_equal(A, SC_PAGESIZE, |b| b.give(PAGE));
        let asks_processors = b.is_among(A, SC_NPROCESSORS);
        b.when(asks_processors, |b| b.give(1));
        b.unsupported("for this setting");
    }),
];

fn any(b: &mut Builder, address: Reg, length: impl Operand) {
    b.wide(Wide::Request(Request::Public, address), length);
}

fn any_word(b: &mut Builder, bits: u8) -> Reg {
    let (address, bytes) = (b.value(SPILL), bits.div_ceil(8));
    any(b, address, u64::from(bytes));
    let word = b.load(bytes, address, 0);
    b.low(bits, word)
}

fn give_any(b: &mut Builder, bits: u8) {
    let word = any_word(b, bits);
    b.give(word);
}

fn read_random(b: &mut Builder, address: Reg, length: Reg) {
    any(b, address, length);
    b.give(length);
}

fn on_random_file(b: &mut Builder, body: fn(&mut Builder)) {
    b.narrow(32, A);
    b.when_equal(A, RANDOM_FILE, body);
    b.unsupported("for a file other than /dev/urandom");
}

/// Stores seconds, and their parts of which there are so many.
fn tell_time(b: &mut Builder, address: Reg, parts: u64) {
    let (seconds, word) = (any_word(b, 32), any_word(b, 32));
    let part = b.remainder(word, parts);
    b.store(8, address, 0, seconds);
    b.store(8, address, 8, part);
    b.give(0);
}
