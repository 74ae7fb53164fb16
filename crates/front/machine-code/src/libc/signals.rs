//! What the runtime of a Rust program sets up before `main`. No signal is ever delivered, so handlers are dropped.

use super::bytes::count;
use super::{A, B, C, Model, X, Y};

const SIGACTION_SIZE: u64 = 152;
const STACK_T_SIZE: u64 = 24;
const SS_DISABLE: u64 = 2;
const ENOSYS: u64 = 38;
const AT_SECURE: u64 = 23;
const AT_MINSIGSTKSZ: u64 = 51;

pub(super) const MODELS: &[Model] = &[
    (&["signal"], |r| r.give(0)),
    (&["sigaction"], |r| {
        r.when_equal(C, 0, |r| r.give(0));
        r.fill(C, 0, SIGACTION_SIZE);
        r.give(0);
    }),
    (&["sigaltstack"], |r| {
        r.when_equal(B, 0, |r| r.give(0));
        r.fill(B, 0, STACK_T_SIZE);
        r.store(4, r.get(B) + 8, SS_DISABLE);
        r.give(0);
    }),
    (&["pthread_getattr_np"], |r| r.give(ENOSYS)),
    (&["getauxval"], |r| {
        r.when(|r| r.is_among(A, [AT_SECURE, AT_MINSIGSTKSZ]), |r| r.give(0));
        r.unsupported("for this entry");
    }),
    // Only to ask whether the standard streams are open.
    (&["poll"], |r| {
        count(r, Some(B), |r, _| {
            r.set(Y, r.get(A) + r.get(X) * 8);
            // An entry has 32 bits for its file, 16 for the events that it waits for, and 16 for the answer.
            r.when(|r| r.less(2, r.load(8, Y).low(48)), |r| r.unsupported("for events"));
            r.store(2, r.get(Y) + 6, 0);
        });
        r.give(0);
    }),
];
