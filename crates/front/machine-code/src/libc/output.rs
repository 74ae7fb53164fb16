//! Printing. Nothing is written anywhere, but each byte and each number that would be printed leaks.

use twinproof_machine::{Reg, Word};

use super::bytes::{byte, count};
use super::routine::Value;
use super::{A, B, C, D, E, Model, Routine, SPILL, UNKNOWN, Write, Y};
use crate::x86::abi::ARGUMENTS;

pub(super) const MODELS: &[Model] = &[
    (&["puts"], put_string),
    (&["fputs", "fputs_unlocked"], |r| to_stream(r, B, put_string)),
    (&["perror"], |r| {
        r.when(|r| r.get(A), put_string);
        r.leave();
    }),
    (&["putchar", "putchar_unlocked"], put_byte),
    (&["putc", "fputc", "_IO_putc", "putc_unlocked", "fputc_unlocked"], |r| to_stream(r, B, put_byte)),
    (&["fwrite", "fwrite_unlocked"], |r| {
        r.load(1, D);
        r.set(B, r.get(B) * r.get(C));
        print(r, A, Some(B));
        r.give_with(|r| r.get(B).select(r.get(C), 0));
    }),
    (&["write"], |r| {
        r.narrow(32, A);
        r.when(
            |r| r.is_among(A, [1u64, 2]),
            |r| {
                print(r, B, Some(C));
                r.give(C);
            },
        );
        r.unsupported("for a file");
    }),
    (&["printf"], |r| format(r, 0)),
    (&["__printf_chk"], |r| format(r, 1)),
    (&["fprintf"], |r| to_stream(r, A, |r| format(r, 1))),
    (&["__fprintf_chk"], |r| to_stream(r, A, |r| format(r, 2))),
    (&["fflush", "setvbuf", "setbuf", "setlinebuf", "ferror"], |r| r.give(0)),
];

/// The choice of the stream leaks too.
fn to_stream(r: &mut Routine, stream: Reg, put: Write) {
    r.load(1, stream);
    put(r);
}

fn put_string(r: &mut Routine) {
    print(r, A, None);
    give_count(r);
}

fn put_byte(r: &mut Routine) {
    r.narrow(8, A);
    r.reveal(A);
    r.give(A);
}

/// Without a length, a string.
fn print(r: &mut Routine, start: Reg, length: Option<Reg>) {
    count(r, length, |r, done| {
        r.set(Y, byte(r, start));
        if length.is_none() {
            r.when_equal(Y, 0, |r| r.jump(done));
        }
        r.reveal(Y);
    });
}

/// Any count that is no error.
fn give_count(r: &mut Routine) {
    r.give_with(|r| r.load(4, UNKNOWN).low(31));
}

/// The registers of `format`.
const CURSOR: Reg = A;
const NEXT_ARGUMENT: Reg = B;
/// Of the bits of the argument that are printed.
const MASK: Reg = C;
const HAS_PRECISION: Reg = D;
const LETTER: Reg = E;

/// `printf`, whose format is the argument with this index.
fn format(r: &mut Routine, index: usize) {
    for (offset, register) in (0..).step_by(8).zip(ARGUMENTS) {
        r.store(8, SPILL + offset, register);
    }
    r.set(CURSOR, ARGUMENTS[index]);
    r.set(NEXT_ARGUMENT, SPILL + 8 * (index as u64 + 1));

    let text = r.here();
    next_letter(r);
    r.when_equal(LETTER, 0, give_count);
    r.when(|r| r.get(LETTER) ^ u64::from(b'%'), |r| r.jump(text));
    r.set(MASK, u64::from(u32::MAX));
    r.set(HAS_PRECISION, 0);

    let conversion = r.here();
    next_letter(r);
    on(r, b"0123456789-+ #'", conversion, |_| {});
    on(r, b".", conversion, |r| r.set(HAS_PRECISION, 1));
    on(r, b"lzjtq", conversion, |r| r.set(MASK, u64::MAX));
    on(r, b"h", conversion, |r| r.set(MASK, r.get(MASK).equals(0xffff).select(0xff, 0xffff)));
    on(r, b"*", conversion, |r| print_number(r, u64::from(u32::MAX)));
    on(r, b"%", text, |_| {});
    on(r, b"diuoxX", text, |r| print_number(r, MASK));
    on(r, b"p", text, |r| print_number(r, u64::MAX));
    on(r, b"cs", text, |r| {
        r.when_equal(MASK, u64::MAX, |r| r.unsupported("with wide characters"));
        r.when_equal(LETTER, u64::from(b'c'), |r| {
            print_number(r, 0xff);
            r.jump(text);
        });
        r.when(|r| r.get(HAS_PRECISION), |r| r.unsupported("with a precision for a string"));
        r.set(LETTER, next_argument(r));
        r.when_equal(LETTER, 0, |r| r.jump(text));
        print(r, LETTER, None);
    });
    r.unsupported("with a conversion other than of integers, pointers and strings");
}

fn next_letter(r: &Routine) {
    r.set(LETTER, r.load(1, CURSOR));
    r.reveal(LETTER);
    r.set(CURSOR, r.get(CURSOR) + 1);
}

/// For one of these letters, does `body` and goes to `next`.
fn on(r: &mut Routine, letters: &[u8], next: u64, body: impl FnOnce(&mut Routine)) {
    let convert = |r: &mut Routine| {
        body(r);
        r.jump(next);
    };
    r.when(|r| r.is_among(LETTER, letters.iter().copied()), convert);
}

fn next_argument(r: &Routine) -> Word<'_> {
    let next = r.get(NEXT_ARGUMENT);
    let address = next.equals(SPILL + 8 * ARGUMENTS.len() as u64).select(r.stack_arguments(), next);
    r.set(NEXT_ARGUMENT, address + 8);
    r.load(8, address)
}

fn print_number(r: &Routine, mask: impl Value) {
    r.reveal(next_argument(r) & r.get(mask));
}
