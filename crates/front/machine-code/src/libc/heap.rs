//! Allocation. Each block lies above the last and has its size before it. Nothing is used twice, so fresh bytes are
//! undefined, and never what a freed block held.

use twinproof_machine::{Binary, Exit, Reg, Word};

use super::routine::Value;
use super::{A, B, C, D, HEAP_TOP, Model, Routine, UNKNOWN, X, Y, bytes};
use crate::layout::{HEAP, PAGE};

const ALIGNMENT: u64 = 16;
const EINVAL: u64 = 22;
const PROT_EXEC: u64 = 4;
const MAP_FIXED: u64 = 0x10;
const MAP_ANONYMOUS: u64 = 0x20;
const MADV_HUGEPAGE_TO_DODUMP: std::ops::RangeInclusive<u64> = 14..=17;

pub(super) const MODELS: &[Model] = &[
    // With C++'s `new` and `new[]`.
    (&["malloc", "_Znwm", "_Znam"], |r| {
        allocate(r, A, ALIGNMENT);
        r.give(Y);
    }),
    (&["calloc"], |r| {
        multiply(r, A, B);
        allocate(r, A, ALIGNMENT);
        r.fill(Y, 0, A);
        r.give(Y);
    }),
    (&["realloc"], reallocate),
    (&["reallocarray"], |r| {
        multiply(r, B, C);
        reallocate(r);
    }),
    (&["aligned_alloc", "memalign"], |r| {
        r.when(|r| is_no_alignment(r, A, 1), |r| r.unsupported("with an alignment that is no power of two"));
        allocate(r, B, A);
        r.give(Y);
    }),
    (&["posix_memalign"], |r| {
        r.when(|r| is_no_alignment(r, B, 8), |r| r.give(EINVAL));
        allocate(r, C, B);
        r.store(8, A, Y);
        r.give(0);
    }),
    (&["strdup"], |r| {
        bytes::measure(r, A, None);
        r.set(X, r.get(X) + 1);
        allocate(r, X, ALIGNMENT);
        r.copy(Y, A, X);
        r.give(Y);
    }),
    (&["free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"], |r| {
        r.when_equal(A, 0, Routine::leave);
        find_size(r);
        r.leave();
    }),
    (&["mmap", "mmap64"], map),
    (&["mprotect"], |r| {
        refuse_code(r);
        succeed_on_range(r);
    }),
    (&["madvise"], |r| {
        r.narrow(32, C);
        // Other advice can clear the pages.
        r.when(|r| r.is_among(C, (0..=3).chain(MADV_HUGEPAGE_TO_DODUMP)), succeed_on_range);
        r.unsupported("with this advice");
    }),
    (&["munmap", "mlock", "munlock"], succeed_on_range),
];

/// Leaves the address in `Y`.
fn allocate(r: &mut Routine, size: Reg, alignment: impl Value) {
    r.reveal(size);
    let alignment = r.less(alignment, ALIGNMENT).select(ALIGNMENT, r.get(alignment));
    r.set(Y, (r.load(8, HEAP_TOP) + alignment + (ALIGNMENT - 1)) & !(alignment - 1));
    r.store(8, HEAP_TOP, r.get(Y) + r.get(size));
    let text = format!("allocates more than the heap's {} MB in all", (HEAP.end - HEAP.start) >> 20);
    r.when(|r| r.less(UNKNOWN, Y) | r.less(r.get(UNKNOWN) - r.get(Y), size), |r| r.end(Exit::Unsupported(text)));
    r.store(8, r.get(Y) - 8, size);
}

/// Multiplies `size` by `count`, and gives the greatest size if that overflows.
fn multiply(r: &Routine, size: Reg, count: Reg) {
    let overflow = r.get(size).binary(Binary::MultiplyHigh, 64, r.get(count));
    r.set(size, overflow.select(u64::MAX, r.get(size) * r.get(count)));
}

fn is_no_alignment(r: &Routine, alignment: Reg, least: u64) -> Word<'_> {
    r.get(alignment) & (r.get(alignment) - 1) | r.less(alignment, least)
}

/// Leaves the size of the block at `A` in `X`.
fn find_size(r: &mut Routine) {
    r.when(|r| r.less(A, HEAP.start) | r.less(HEAP.end, A), |r| r.fault("frees memory that was not allocated"));
    r.set(X, r.load(8, r.get(A) - 8));
}

fn reallocate(r: &mut Routine) {
    r.when_equal(A, 0, |r| {
        allocate(r, B, ALIGNMENT);
        r.give(Y);
    });
    find_size(r);
    r.when_equal(B, 0, |r| r.give(0));
    allocate(r, B, ALIGNMENT);
    r.copy(Y, A, r.less(B, X).select(r.get(B), r.get(X)));
    r.give(Y);
}

fn refuse_code(r: &mut Routine) {
    r.when(|r| r.get(C) & PROT_EXEC, |r| r.unsupported("for memory that holds code"));
}

fn map(r: &mut Routine) {
    refuse_code(r);
    r.when(|r| !r.get(D) & MAP_ANONYMOUS | r.get(D) & MAP_FIXED, |r| r.unsupported("for a file or a fixed address"));
    r.set(B, (r.get(B) + (PAGE - 1)) & !(PAGE - 1));
    r.when_equal(B, 0, |r| r.unsupported("with this length"));
    allocate(r, B, PAGE);
    r.fill(Y, 0, B);
    r.give(Y);
}

/// The system sees the address and the length.
fn succeed_on_range(r: &mut Routine) {
    r.reveal(A);
    r.reveal(B);
    r.give(0);
}
