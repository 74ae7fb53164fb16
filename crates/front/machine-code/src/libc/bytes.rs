//! The routines of `string.h`. Those that copy or fill leak their addresses and lengths; those that compare or search
//! also branch on each byte.

use twinproof_machine::{Binary, Reg, Wide};

use super::{A, B, Builder, C, D, Model, X, Y};

pub(super) const MODELS: &[Model] = &[
    (&["memcpy", "memmove"], copy),
    (&["__memcpy_chk", "__memmove_chk"], |b| checked(b, C, D, copy)),
    (&["mempcpy"], copy_to_end),
    (&["__mempcpy_chk"], |b| checked(b, C, D, copy_to_end)),
    (&["memset", "memset_explicit"], fill),
    (&["__memset_chk", "__memset_explicit_chk"], |b| checked(b, C, D, fill)),
    (&["bzero", "explicit_bzero"], zero),
    (&["__explicit_bzero_chk"], |b| checked(b, B, C, zero)),
    (&["memcmp", "bcmp", "__memcmpeq"], |b| compare(b, Some(C), false)),
    (&["strcmp"], |b| compare(b, None, true)),
    (&["strncmp"], |b| compare(b, Some(C), true)),
    (&["strlen"], |b| {
        measure(b, A, None);
        b.give(X);
    }),
    (&["strnlen"], |b| {
        measure(b, A, Some(B));
        b.give(X);
    }),
    (&["memchr"], |b| find(b, Some(C))),
    (&["strchr"], |b| find(b, None)),
    (&["strrchr"], find_last),
    (&["strcpy"], |b| copy_string(b, copy)),
    (&["__strcpy_chk"], |b| {
        b.set(D, C);
        copy_string(b, |b| checked(b, C, D, copy));
    }),
    (&["strncpy"], copy_padded),
    (&["__strncpy_chk"], |b| checked(b, C, D, copy_padded)),
];

fn copy(b: &mut Builder) {
    b.wide(Wide::Copy { to: A, from: B }, C);
    b.give(A);
}

fn copy_to_end(b: &mut Builder) {
    b.wide(Wide::Copy { to: A, from: B }, C);
    let end = b.add(A, C);
    b.give(end);
}

fn fill(b: &mut Builder) {
    b.wide(Wide::Fill { to: A, byte: B }, C);
    b.give(A);
}

fn zero(b: &mut Builder) {
    b.zero(A, B);
    b.leave();
}

/// A routine of `_FORTIFY_SOURCE`.
fn checked(b: &mut Builder, length: Reg, room: Reg, plain: fn(&mut Builder)) {
    let overflows = b.less(room, length);
    b.when(overflows, |b| b.fault("overflows a buffer, as a check of `_FORTIFY_SOURCE` finds"));
    plain(b);
}

fn byte_at(b: &mut Builder, start: Reg, index: Reg) -> Reg {
    let address = b.add(start, index);
    b.load(1, address, 0)
}

/// Repeats `body` with `X` from 0, until `X` is `limit` or `body` jumps to the label that it is given.
pub(super) fn count(b: &mut Builder, limit: Option<Reg>, body: impl FnOnce(&mut Builder, u64)) {
    b.set(X, 0);
    let (top, done) = (b.here(), b.label());
    if let Some(limit) = limit {
        b.when_equal(X, limit, |b| b.jump(done));
    }
    body(b, done);
    b.advance(X, 1);
    b.jump(top);
    b.begin(done);
}

/// Leaves the length of a string in `X`.
pub(super) fn measure(b: &mut Builder, string: Reg, limit: Option<Reg>) {
    count(b, limit, |b, done| {
        let byte = byte_at(b, string, X);
        b.when_equal(byte, 0, |b| b.jump(done));
    });
}

fn compare(b: &mut Builder, limit: Option<Reg>, is_string: bool) {
    count(b, limit, |b, done| {
        let (first, second) = (byte_at(b, A, X), byte_at(b, B, X));
        let difference = b.subtract(first, second);
        b.set(Y, difference);
        b.set(D, first);
        b.when(Y, |b| {
            b.narrow(32, Y);
            b.give(Y);
        });
        if is_string {
            b.when_equal(D, 0, |b| b.jump(done));
        }
    });
    b.give(0);
}

/// Without a limit, in a string.
fn find(b: &mut Builder, limit: Option<Reg>) {
    b.narrow(8, B);
    count(b, limit, |b, done| {
        let byte = byte_at(b, A, X);
        b.set(Y, byte);
        b.when_equal(Y, B, |b| {
            let place = b.add(A, X);
            b.give(place);
        });
        if limit.is_none() {
            b.when_equal(Y, 0, |b| b.jump(done));
        }
    });
    b.give(0);
}

fn find_last(b: &mut Builder) {
    b.narrow(8, B);
    measure(b, A, None);
    let top = b.here();
    let (byte, place) = (byte_at(b, A, X), b.add(A, X));
    b.set(Y, place);
    b.when_equal(byte, B, |b| b.give(Y));
    b.when_equal(X, 0, |b| b.give(0));
    b.advance(X, u64::MAX);
    b.jump(top);
}

fn copy_string(b: &mut Builder, copy: fn(&mut Builder)) {
    measure(b, B, None);
    let length = b.add(X, 1);
    b.set(C, length);
    copy(b);
}

fn copy_padded(b: &mut Builder) {
    measure(b, B, Some(C));
    b.wide(Wide::Copy { to: A, from: B }, X);
    let (end, rest) = (b.add(A, X), b.binary(Binary::Subtract, C, X));
    b.zero(end, rest);
    b.give(A);
}
