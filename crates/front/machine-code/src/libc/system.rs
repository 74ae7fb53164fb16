//! What a program asks the system for. Randomness and time are any public values.

use twinproof_machine::{Reg, Request, Wide, Word};

use super::routine::Value;
use super::{A, B, C, ERRNO, Model, Routine, SPILL, Write};
use crate::layout::PAGE;
use crate::x86::convention::{SYS_GETRANDOM, SYS_GETTID};

const PROCESS: u64 = 1000;
const USER: u64 = 1000;
/// The one file that can be opened, and its descriptor.
const RANDOM_PATH: &[u8] = b"/dev/urandom\0";
const RANDOM_FILE: u64 = 3;
/// Where libraries look for their settings, and find none. A test's own files are not taken to be missing, since it
/// might then skip its work.
const SETTINGS: [&[u8]; 3] = [b"/etc/", b"/proc/sys/", b"/usr/lib/ssl/"];
const ENOENT: u64 = 2;
const SC_PAGESIZE: u64 = 30;
const SC_NPROCESSORS: [u64; 2] = [83, 84];

pub(super) const MODELS: &[Model] = &[
    (&["getrandom"], |r| read_random(r, A, B)),
    (&["getentropy", "arc4random_buf"], |r| {
        any(r, A, B);
        r.give(0);
    }),
    (&["arc4random"], |r| r.give_with(|r| any_word(r, 32))),
    (&["rand", "random"], |r| r.give_with(|r| any_word(r, 31))),
    (&["srand", "srandom"], |r| {
        // The numbers would depend on a secret seed.
        r.narrow(32, A);
        r.reveal(A);
        r.leave();
    }),
    (&["syscall"], |r| {
        r.when_equal(A, SYS_GETRANDOM, |r| read_random(r, B, C));
        r.when_equal(A, SYS_GETTID, |r| r.give(PROCESS));
        r.unsupported("for this system call");
    }),
    (&["open", "open64", "__open_2", "__open64_2"], |r| {
        when_path_starts(r, RANDOM_PATH, |r| r.give(RANDOM_FILE));
        miss_setting(r, u64::MAX);
    }),
    (&["fopen", "fopen64", "opendir"], |r| miss_setting(r, 0)),
    (&["access", "stat", "stat64"], |r| miss_setting(r, u64::MAX)),
    (&["read"], |r| on_random_file(r, |r| read_random(r, B, C))),
    (&["close"], |r| on_random_file(r, |r| r.give(0))),
    (&["time"], |r| {
        r.set(B, any_word(r, 32));
        r.when_equal(A, 0, |r| r.give(B));
        r.store(8, A, B);
        r.give(B);
    }),
    (&["clock"], |r| r.give_with(|r| any_word(r, 63))),
    (&["gettimeofday"], |r| {
        r.when(|r| r.get(B), |r| r.unsupported("for the time zone"));
        tell_time(r, A, 1_000_000);
    }),
    (&["clock_gettime"], |r| tell_time(r, B, 1_000_000_000)),
    (&["getpid", "gettid"], |r| r.give(PROCESS)),
    (&["getuid", "geteuid", "getgid", "getegid"], |r| r.give(USER)),
    (&["getenv", "secure_getenv"], |r| r.give(0)),
    (&["bindtextdomain"], |r| r.give(B)),
    (&["getpagesize"], |r| r.give(PAGE)),
    (&["sysconf"], |r| {
        r.narrow(32, A);
        r.when_equal(A, SC_PAGESIZE, |r| r.give(PAGE));
        r.when(|r| r.is_among(A, SC_NPROCESSORS), |r| r.give(1));
        r.unsupported("for this setting");
    }),
];

fn any(r: &Routine, address: impl Value, length: impl Value) {
    r.wide(Wide::Request(Request::Public, r.get(address).register()), length);
}

fn any_word(r: &Routine, bits: u8) -> Word<'_> {
    let bytes = bits.div_ceil(8);
    any(r, SPILL, u64::from(bytes));
    r.load(bytes, SPILL).low(bits)
}

fn read_random(r: &mut Routine, address: Reg, length: Reg) {
    any(r, address, length);
    r.give(length);
}

fn on_random_file(r: &mut Routine, body: Write) {
    r.narrow(32, A);
    r.when_equal(A, RANDOM_FILE, body);
    refuse_file(r);
}

fn when_path_starts(r: &mut Routine, start: &[u8], body: impl FnOnce(&mut Routine)) {
    let otherwise = r.label();
    for (offset, &expected) in (0u64..).zip(start) {
        r.when(|r| r.load(1, r.get(A) + offset) ^ u64::from(expected), |r| r.jump(otherwise));
    }
    body(r);
    r.begin(otherwise);
}

fn miss_setting(r: &mut Routine, failure: u64) {
    for folder in SETTINGS {
        when_path_starts(r, folder, |r| {
            r.store(4, ERRNO, ENOENT);
            r.give(failure);
        });
    }
    refuse_file(r);
}

fn refuse_file(r: &mut Routine) {
    r.unsupported("for a file other than /dev/urandom");
}

/// Stores seconds, and their parts of which there are so many.
fn tell_time(r: &mut Routine, address: Reg, parts: u64) {
    r.store(8, address, any_word(r, 32));
    r.store(8, r.get(address) + 8, r.remainder(any_word(r, 32), parts));
    r.give(0);
}
