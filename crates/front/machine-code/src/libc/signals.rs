//! What the runtime of a Rust program sets up before `main`. No signal is ever delivered, so handlers are dropped.

use twinproof_machine::Binary;

use super::bytes::count;
use super::{A, B, C, Model, X, Y};

const SIGACTION_SIZE: u64 = 152;
const STACK_T_SIZE: u64 = 24;
const SS_DISABLE: u64 = 2;
const ENOSYS: u64 = 38;
const AT_SECURE: u64 = 23;
const AT_MINSIGSTKSZ: u64 = 51;

pub(super) const MODELS: &[Model] = &[
    (&["signal"], |b| b.give(0)),
    (&["sigaction"], |b| {
        b.when_equal(C, 0, |b| b.give(0));
        b.zero(C, SIGACTION_SIZE);
        b.give(0);
    }),
    (&["sigaltstack"], |b| {
        b.when_equal(B, 0, |b| b.give(0));
        b.zero(B, STACK_T_SIZE);
        b.store(4, B, 8, SS_DISABLE);
        b.give(0);
    }),
    (&["pthread_getattr_np"], |b| b.give(ENOSYS)),
    (&["getauxval"], |b| {
        let is_zero = b.is_among(A, [AT_SECURE, AT_MINSIGSTKSZ]);
        b.when(is_zero, |b| b.give(0));
        b.unsupported("for this entry");
    }),
    // Only to ask whether the standard streams are open.
    (&["poll"], |b| {
        count(b, Some(B), |b, _| {
            let offset = b.binary(Binary::Multiply, X, 8);
            let entry = b.add(A, offset);
            b.set(Y, entry);
            let file_and_events = b.load(8, Y, 0);
            let file_and_events = b.low(48, file_and_events);
            let is_other = b.less(2, file_and_events);
            b.when(is_other, |b| b.unsupported("for events"));
            b.store(2, Y, 6, 0);
        });
        b.give(0);
    }),
];
