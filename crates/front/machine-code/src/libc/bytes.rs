//! The routines of `string.h`. Those that copy or fill leak their addresses and lengths; those that compare or search
//! also branch on each byte.

use twinproof_machine::{Reg, Word};

use super::{A, B, C, D, E, Model, Routine, Write, X, Y};

pub(super) const MODELS: &[Model] = &[
    (&["memcpy", "memmove"], copy),
    (&["__memcpy_chk", "__memmove_chk"], |r| checked(r, C, D, copy)),
    (&["mempcpy"], copy_to_end),
    (&["__mempcpy_chk"], |r| checked(r, C, D, copy_to_end)),
    (&["memset", "memset_explicit"], fill),
    (&["__memset_chk", "__memset_explicit_chk"], |r| checked(r, C, D, fill)),
    (&["bzero", "explicit_bzero"], zero),
    (&["__explicit_bzero_chk"], |r| checked(r, B, C, zero)),
    (&["memcmp", "bcmp", "__memcmpeq"], |r| compare(r, Some(C), false)),
    (&["strcmp"], |r| compare(r, None, true)),
    (&["strncmp"], |r| compare(r, Some(C), true)),
    (&["strlen"], |r| {
        measure(r, A, None);
        r.give(X);
    }),
    (&["strnlen"], |r| {
        measure(r, A, Some(B));
        r.give(X);
    }),
    (&["memchr"], |r| find(r, Some(C))),
    (&["strchr"], |r| find(r, None)),
    (&["strrchr"], find_last),
    (&["strcpy"], |r| copy_string(r, copy)),
    (&["stpcpy"], |r| {
        copy_string(r, |r| {
            r.copy(A, B, C);
            give_place(r);
        });
    }),
    (&["__strcpy_chk"], |r| {
        r.set(D, C);
        copy_string(r, |r| checked(r, C, D, copy));
    }),
    (&["strcat"], |r| append(r, None, None)),
    (&["__strcat_chk"], |r| append(r, None, Some(C))),
    (&["strncat"], |r| append(r, Some(C), None)),
    (&["__strncat_chk"], |r| append(r, Some(C), Some(D))),
    (&["strspn"], |r| span(r, true)),
    (&["strcspn"], |r| span(r, false)),
    (&["strncpy"], copy_padded),
    (&["__strncpy_chk"], |r| checked(r, C, D, copy_padded)),
];

fn copy(r: &mut Routine) {
    r.copy(A, B, C);
    r.give(A);
}

fn copy_to_end(r: &mut Routine) {
    r.copy(A, B, C);
    r.give_with(|r| r.get(A) + r.get(C));
}

fn fill(r: &mut Routine) {
    r.fill(A, B, C);
    r.give(A);
}

fn zero(r: &mut Routine) {
    r.fill(A, 0, B);
    r.leave();
}

/// A routine of `_FORTIFY_SOURCE`.
fn checked(r: &mut Routine, length: Reg, room: Reg, plain: Write) {
    r.when(|r| r.less(room, length), |r| r.fault("overflows a buffer, as a check of `_FORTIFY_SOURCE` finds"));
    plain(r);
}

/// The byte with the index `X`.
pub(super) fn byte(r: &Routine, start: Reg) -> Word<'_> {
    r.load(1, r.get(start) + r.get(X))
}

/// Repeats `body` with `X` from 0, until `X` is `limit` or `body` jumps to the label that it is given.
pub(super) fn count(r: &mut Routine, limit: Option<Reg>, body: impl FnOnce(&mut Routine, u64)) {
    r.set(X, 0);
    let (top, done) = (r.here(), r.label());
    if let Some(limit) = limit {
        r.when_equal(X, limit, |r| r.jump(done));
    }
    body(r, done);
    r.set(X, r.get(X) + 1);
    r.jump(top);
    r.begin(done);
}

/// Leaves the length of a string in `X`.
pub(super) fn measure(r: &mut Routine, string: Reg, limit: Option<Reg>) {
    count(r, limit, |r, done| r.when(|r| byte(r, string).equals(0), |r| r.jump(done)));
}

fn compare(r: &mut Routine, limit: Option<Reg>, is_string: bool) {
    count(r, limit, |r, done| {
        r.set(D, byte(r, A));
        r.set(Y, (r.get(D) - byte(r, B)).low(32));
        r.when(|r| r.get(Y), |r| r.give(Y));
        if is_string {
            r.when_equal(D, 0, |r| r.jump(done));
        }
    });
    r.give(0);
}

fn give_place(r: &mut Routine) {
    r.give_with(|r| r.get(A) + r.get(X));
}

/// Without a limit, in a string.
fn find(r: &mut Routine, limit: Option<Reg>) {
    r.narrow(8, B);
    count(r, limit, |r, done| {
        r.set(Y, byte(r, A));
        r.when_equal(Y, B, give_place);
        if limit.is_none() {
            r.when_equal(Y, 0, |r| r.jump(done));
        }
    });
    r.give(0);
}

fn find_last(r: &mut Routine) {
    r.narrow(8, B);
    measure(r, A, None);
    let top = r.here();
    r.when(|r| byte(r, A).equals(r.get(B)), give_place);
    r.when_equal(X, 0, |r| r.give(0));
    r.set(X, r.get(X) - 1);
    r.jump(top);
}

fn copy_string(r: &mut Routine, copy: Write) {
    measure(r, B, None);
    r.set(C, r.get(X) + 1);
    copy(r);
}

fn copy_padded(r: &mut Routine) {
    measure(r, B, Some(C));
    r.copy(A, B, X);
    r.fill(r.get(A) + r.get(X), 0, r.get(C) - r.get(X));
    r.give(A);
}

fn append(r: &mut Routine, limit: Option<Reg>, room: Option<Reg>) {
    measure(r, A, None);
    r.set(Y, X);
    measure(r, B, limit);
    let write: Write = |r| {
        r.copy(r.get(A) + r.get(Y), B, X);
        r.store(1, r.get(A) + r.get(Y) + r.get(X), 0);
        r.give(A);
    };
    let Some(room) = room else { return write(r) };
    r.set(E, r.get(Y) + r.get(X) + 1);
    checked(r, E, room, write);
}

/// The length of the start of a string whose bytes are all in a set, or all outside it.
fn span(r: &mut Routine, is_inside: bool) {
    r.set(C, 0);
    let top = r.here();
    r.set(D, r.load(1, r.get(A) + r.get(C)));
    r.when_equal(D, 0, |r| r.give(C));
    count(r, None, |r, done| {
        r.set(Y, byte(r, B));
        r.when(|r| r.get(Y).equals(0) | r.get(Y).equals(r.get(D)), |r| r.jump(done));
    });
    r.when(|r| r.get(Y).equals(0).equals(u64::from(is_inside)), |r| r.give(C));
    r.set(C, r.get(C) + 1);
    r.jump(top);
}
