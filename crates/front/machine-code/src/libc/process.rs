//! The start and the end of a run, and its one thread.

use twinproof_machine::Exit;

use super::{
    A, B, DESCRIPTOR, END, ERRNO, KEY_COUNT, KEYS, MAIN_ARGUMENTS, MAX_KEYS, Model, Routine, START, START_MAIN, entry,
};
use crate::layout::{STACK_POINTER, THREAD};
use crate::x86::convention;

pub(super) const MODELS: &[Model] = &[
    (&[START, START_MAIN], |r| r.enter(A, STACK_POINTER, &MAIN_ARGUMENTS, entry(END))),
    (&[END, "exit", "_exit", "_Exit", "quick_exit"], |r| r.end(Exit::End)),
    // What these register would run after the end.
    (&["atexit", "__cxa_atexit", "__cxa_thread_atexit_impl", "__cxa_finalize"], |r| r.give(0)),
    (&["pthread_atfork", "__register_atfork"], |r| r.give(0)),
    // C++'s streams are not modelled, so they need no start.
    (&["_ZNSt8ios_base4InitC1Ev", "_ZNSt8ios_base4InitD1Ev"], Routine::leave),
    (&["__cxa_guard_acquire"], |r| r.give_with(|r| r.load(1, A).equals(0))),
    (&["__cxa_guard_release"], |r| {
        r.store(1, A, 1);
        r.leave();
    }),
    (&["abort"], |r| r.fault("calls `abort`")),
    (&["__assert_fail"], |r| r.fault("fails an assertion")),
    (&["__stack_chk_fail", "__stack_chk_fail_local"], |r| r.fault("overwrites the canary on its stack")),
    (&["__chk_fail"], |r| r.fault("fails a check of `_FORTIFY_SOURCE`")),
    (&["__errno_location"], |r| r.give(ERRNO)),
    (&["__tls_get_addr"], |r| r.give_with(|r| r.load(8, A) + r.load(8, r.get(A) + 8))),
    (&[DESCRIPTOR], |r| {
        r.set(convention::DESCRIPTOR, r.load(8, r.get(convention::DESCRIPTOR) + 8));
        r.leave();
    }),
    (&["pthread_self"], |r| r.give(THREAD)),
    (LOCKS, |r| {
        r.load(1, A);
        r.give(0);
    }),
    (&["pthread_once", "call_once"], once),
    (&["pthread_key_create"], |r| {
        r.set(B, r.load(8, KEY_COUNT));
        r.when_equal(B, MAX_KEYS, |r| r.unsupported("this often"));
        r.store(8, KEY_COUNT, r.get(B) + 1);
        r.store(4, A, B);
        r.give(0);
    }),
    (&["pthread_key_delete"], |r| r.give(0)),
    (&["pthread_getspecific"], |r| {
        find_key(r);
        r.give_with(|r| r.load(8, A));
    }),
    (&["pthread_setspecific"], |r| {
        find_key(r);
        r.store(8, A, B);
        r.give(0);
    }),
];

/// With one thread, a lock is always free.
const LOCKS: &[&str] = &[
    "pthread_mutex_init",
    "pthread_mutex_lock",
    "pthread_mutex_unlock",
    "pthread_mutex_destroy",
    "pthread_mutexattr_init",
    "pthread_mutexattr_settype",
    "pthread_mutexattr_destroy",
    "pthread_rwlock_init",
    "pthread_rwlock_rdlock",
    "pthread_rwlock_wrlock",
    "pthread_rwlock_unlock",
    "pthread_rwlock_destroy",
];

fn once(r: &mut Routine) {
    r.when(|r| r.load(4, A), |r| r.give(0));
    r.store(4, A, 2);
    r.call(B);
    r.give(0);
}

/// Turns the key in `A` into the address of its value.
fn find_key(r: &mut Routine) {
    r.narrow(32, A);
    r.when(|r| r.less(MAX_KEYS - 1, A), |r| r.unsupported("with a key that was not created"));
    r.set(A, r.get(A) * 8 + KEYS);
}
