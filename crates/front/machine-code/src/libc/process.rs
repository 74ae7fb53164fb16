//! The start and the end of a run, and its one thread.

use twinproof_machine::{Binary, Exit};

use super::{
    A, B, Builder, DESCRIPTOR, END, ERRNO, KEY_COUNT, KEYS, MAIN_ARGUMENTS, MAX_KEYS, Model, START, START_MAIN, entry,
};
use crate::layout::{STACK_POINTER, THREAD};
use crate::x86::abi::ARGUMENTS;
use crate::x86::convention;

pub(super) const MODELS: &[Model] = &[
    (&[START, START_MAIN], |b| {
        let main = b.value(A);
        ARGUMENTS.into_iter().zip(MAIN_ARGUMENTS).for_each(|(register, value)| b.set(register, value));
        b.enter(main, STACK_POINTER, entry(END));
    }),
    (&[END, "exit", "_exit", "_Exit", "quick_exit"], |b| b.end(Exit::End)),
    // What these register would run after the end.
    (&["atexit", "__cxa_atexit", "__cxa_thread_atexit_impl", "__cxa_finalize"], |b| b.give(0)),
    (&["pthread_atfork", "__register_atfork"], |b| b.give(0)),
    (&["abort"], |b| b.fault("calls `abort`")),
    (&["__assert_fail"], |b| b.fault("fails an assertion")),
    (&["__stack_chk_fail", "__stack_chk_fail_local"], |b| b.fault("overwrites the canary on its stack")),
    (&["__chk_fail"], |b| b.fault("fails a check of `_FORTIFY_SOURCE`")),
    (&["__errno_location"], |b| b.give(ERRNO)),
    (&["__tls_get_addr"], |b| {
        let (module, offset) = (b.load(8, A, 0), b.load(8, A, 8));
        let address = b.add(module, offset);
        b.give(address);
    }),
    (&[DESCRIPTOR], |b| {
        let offset = b.load(8, convention::DESCRIPTOR, 8);
        b.set(convention::DESCRIPTOR, offset);
        b.leave();
    }),
    (&["pthread_self"], |b| b.give(THREAD)),
    (LOCKS, |b| {
        b.load(1, A, 0);
        b.give(0);
    }),
    (&["pthread_once", "call_once"], once),
    (&["pthread_key_create"], |b| {
        let count = b.load(8, KEY_COUNT, 0);
        b.when_equal(count, MAX_KEYS, |b| b.unsupported("this often"));
        let key = b.load(8, KEY_COUNT, 0);
        let count = b.add(key, 1);
        b.store(8, KEY_COUNT, 0, count);
        b.store(4, A, 0, key);
        b.give(0);
    }),
    (&["pthread_key_delete"], |b| b.give(0)),
    (&["pthread_getspecific"], |b| {
        find_key(b);
        let value = b.load(8, A, 0);
        b.give(value);
    }),
    (&["pthread_setspecific"], |b| {
        find_key(b);
        b.store(8, A, 0, B);
        b.give(0);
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

fn once(b: &mut Builder) {
    let is_done = b.load(4, A, 0);
    b.when(is_done, |b| b.give(0));
    b.store(4, A, 0, 2);
    // This aligns the stack.
    b.push(A);
    b.call(B);
    b.pop();
    b.give(0);
}

/// Turns the key in `A` into the address of its value.
fn find_key(b: &mut Builder) {
    b.narrow(32, A);
    let is_foreign = b.less(MAX_KEYS - 1, A);
    b.when(is_foreign, |b| b.unsupported("with a key that was not created"));
    let offset = b.binary(Binary::Multiply, A, 8);
    let address = b.add(offset, KEYS);
    b.set(A, address);
}
