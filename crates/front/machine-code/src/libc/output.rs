//! Printing. Nothing is written anywhere, but each byte and each number that would be printed leaks.

use twinproof_machine::{Binary, Reg};

use super::builder::Operand;
use super::bytes::count;
use super::{A, B, Builder, C, D, E, Model, SPILL, UNKNOWN, Write, X, Y};
use crate::x86::abi::ARGUMENTS;

pub(super) const MODELS: &[Model] = &[
    (&["puts"], put_string),
    (&["fputs", "fputs_unlocked"], |b| to_stream(b, B, put_string)),
    (&["perror"], |b| {
        b.when(A, put_string);
        b.leave();
    }),
    (&["putchar", "putchar_unlocked"], put_byte),
    (&["putc", "fputc", "_IO_putc", "putc_unlocked", "fputc_unlocked"], |b| to_stream(b, B, put_byte)),
    (&["fwrite", "fwrite_unlocked"], |b| {
        b.load(1, D, 0);
        let length = b.binary(Binary::Multiply, B, C);
        b.set(B, length);
        print(b, A, Some(B));
        let items = b.select(B, C, 0);
        b.give(items);
    }),
    (&["write"], |b| {
        b.narrow(32, A);
        let is_printed = b.is_among(A, [1u64, 2]);
        b.when(is_printed, |b| {
            print(b, B, Some(C));
            b.give(C);
        });
        b.unsupported("for a file");
    }),
    (&["printf"], |b| format(b, 0)),
    (&["__printf_chk"], |b| format(b, 1)),
    (&["fprintf"], |b| to_stream(b, A, |b| format(b, 1))),
    (&["__fprintf_chk"], |b| to_stream(b, A, |b| format(b, 2))),
    (&["fflush", "setvbuf", "setbuf", "setlinebuf", "ferror"], |b| b.give(0)),
];

/// The choice of the stream leaks too.
fn to_stream(b: &mut Builder, stream: Reg, put: Write) {
    b.load(1, stream, 0);
    put(b);
}

fn put_string(b: &mut Builder) {
    print(b, A, None);
    give_count(b);
}

fn put_byte(b: &mut Builder) {
    b.narrow(8, A);
    b.reveal(A);
    b.give(A);
}

/// Without a length, a string.
fn print(b: &mut Builder, start: Reg, length: Option<Reg>) {
    count(b, length, |b, done| {
        let address = b.add(start, X);
        let byte = b.load(1, address, 0);
        if length.is_none() {
            b.set(Y, byte);
            b.when_equal(Y, 0, |b| b.jump(done));
            b.reveal(Y);
        } else {
            b.reveal(byte);
        }
    });
}

/// Any count that is no error.
fn give_count(b: &mut Builder) {
    let any = b.load(4, UNKNOWN, 0);
    let count = b.low(31, any);
    b.give(count);
}

/// The registers of `format`.
const CURSOR: Reg = A;
const NEXT_ARGUMENT: Reg = B;
/// Of the bits of the argument that are printed.
const MASK: Reg = C;
const HAS_PRECISION: Reg = D;
const LETTER: Reg = E;

/// `printf`, whose format is the argument with this index.
fn format(b: &mut Builder, index: usize) {
    for (offset, register) in (0..).step_by(8).zip(ARGUMENTS) {
        b.store(8, SPILL, offset, register);
    }
    b.set(CURSOR, ARGUMENTS[index]);
    b.set(NEXT_ARGUMENT, SPILL + 8 * (index as u64 + 1));

    let text = b.here();
    next_letter(b);
    b.when_equal(LETTER, 0, give_count);
    let is_plain = b.binary(Binary::Xor, LETTER, u64::from(b'%'));
    b.when(is_plain, |b| b.jump(text));
    b.set(MASK, u64::from(u32::MAX));
    b.set(HAS_PRECISION, 0);

    let conversion = b.here();
    next_letter(b);
    on(b, b"0123456789-+ #'", conversion, |_| {});
    on(b, b".", conversion, |b| b.set(HAS_PRECISION, 1));
    on(b, b"lzjtq", conversion, |b| b.set(MASK, u64::MAX));
    on(b, b"h", conversion, |b| {
        let is_second = b.equal(MASK, 0xffff);
        let mask = b.select(is_second, 0xff, 0xffff);
        b.set(MASK, mask);
    });
    on(b, b"*", conversion, |b| print_number(b, u64::from(u32::MAX)));
    on(b, b"%", text, |_| {});
    on(b, b"diuoxX", text, |b| print_number(b, MASK));
    on(b, b"p", text, |b| print_number(b, u64::MAX));
    on(b, b"cs", text, |b| {
        b.when_equal(MASK, u64::MAX, |b| b.unsupported("with wide characters"));
        b.when_equal(LETTER, u64::from(b'c'), |b| {
            print_number(b, 0xff);
            b.jump(text);
        });
        b.when(HAS_PRECISION, |b| b.unsupported("with a precision for a string"));
        let string = next_argument(b);
        b.set(LETTER, string);
        b.when_equal(LETTER, 0, |b| b.jump(text));
        print(b, LETTER, None);
    });
    b.unsupported("with a conversion other than of integers, pointers and strings");
}

fn next_letter(b: &mut Builder) {
    let letter = b.load(1, CURSOR, 0);
    b.set(LETTER, letter);
    b.reveal(LETTER);
    b.advance(CURSOR, 1);
}

/// For one of these letters, does `body` and goes to `next`.
fn on(b: &mut Builder, letters: &[u8], next: u64, body: impl FnOnce(&mut Builder)) {
    let test = b.is_among(LETTER, letters.iter().copied());
    b.when(test, |b| {
        body(b);
        b.jump(next);
    });
}

fn next_argument(b: &mut Builder) -> Reg {
    let (is_on_stack, stack) = (b.equal(NEXT_ARGUMENT, SPILL + 8 * ARGUMENTS.len() as u64), b.stack_arguments());
    let address = b.select(is_on_stack, stack, NEXT_ARGUMENT);
    let next = b.add(address, 8);
    b.set(NEXT_ARGUMENT, next);
    b.load(8, address, 0)
}

fn print_number(b: &mut Builder, mask: impl Operand) {
    let argument = next_argument(b);
    let number = b.binary(Binary::And, argument, mask);
    b.reveal(number);
}
