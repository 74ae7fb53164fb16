//! Allocation. Each block lies above the last and has its size before it. Nothing is used twice, so fresh bytes are
//! undefined, and never what a freed block held.

use twinproof_machine::{Binary, Exit, Reg, Wide};

use super::builder::Operand;
use super::{A, B, Builder, C, D, HEAP_TOP, Model, UNKNOWN, X, Y, bytes};
use crate::layout::{HEAP, PAGE};

const ALIGNMENT: u64 = 16;
const EINVAL: u64 = 22;
const PROT_EXEC: u64 = 4;
const MAP_FIXED: u64 = 0x10;
const MAP_ANONYMOUS: u64 = 0x20;
const MADV_HUGEPAGE_TO_DODUMP: std::ops::RangeInclusive<u64> = 14..=17;

pub(super) const MODELS: &[Model] = &[
    // With C++'s `new` and `new[]`.
    (&["malloc", "_Znwm", "_Znam"], |b| {
        allocate(b, A, ALIGNMENT);
        b.give(Y);
    }),
    (&["calloc"], |b| {
        multiply(b, A, B);
        allocate(b, A, ALIGNMENT);
        b.zero(Y, A);
        b.give(Y);
    }),
    (&["realloc"], reallocate),
    (&["reallocarray"], |b| {
        multiply(b, B, C);
        reallocate(b);
    }),
    (&["aligned_alloc", "memalign"], |b| {
        let is_odd = is_no_alignment(b, A, 1);
        b.when(is_odd, |b| b.unsupported("with an alignment that is no power of two"));
        allocate(b, B, A);
        b.give(Y);
    }),
    (&["posix_memalign"], |b| {
        let is_odd = is_no_alignment(b, B, 8);
        b.when(is_odd, |b| b.give(EINVAL));
        allocate(b, C, B);
        b.store(8, A, 0, Y);
        b.give(0);
    }),
    (&["strdup"], |b| {
        bytes::measure(b, A, None);
        b.advance(X, 1);
        allocate(b, X, ALIGNMENT);
        b.wide(Wide::Copy { to: Y, from: A }, X);
        b.give(Y);
    }),
    (&["free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"], |b| {
        b.when_equal(A, 0, Builder::leave);
        size_of_block(b);
        b.leave();
    }),
    (&["mmap", "mmap64"], map),
    (&["mprotect"], |b| {
        refuse_code(b);
        succeed_on_range(b);
    }),
    (&["madvise"], |b| {
        b.narrow(32, C);
        // Other advice can clear the pages.
        let is_harmless = b.is_among(C, (0..=3).chain(MADV_HUGEPAGE_TO_DODUMP));
        b.when(is_harmless, succeed_on_range);
        b.unsupported("with this advice");
    }),
    (&["munmap", "mlock", "munlock"], succeed_on_range),
];

/// Leaves the address in `Y`.
fn allocate(b: &mut Builder, size: Reg, alignment: impl Operand) {
    let is_small = b.less(alignment, ALIGNMENT);
    let alignment = b.select(is_small, ALIGNMENT, alignment);
    let (top, mask) = (b.load(8, HEAP_TOP, 0), b.subtract(0, alignment));
    let padding = b.add(alignment, ALIGNMENT - 1);
    let above = b.add(top, padding);
    let start = b.binary(Binary::And, above, mask);
    b.set(Y, start);
    let (either, end) = (b.binary(Binary::Or, size, alignment), b.add(Y, size));
    let (is_huge, is_beyond) = (b.less(HEAP.end, either), b.less(UNKNOWN, end));
    let is_full = b.binary(Binary::Or, is_huge, is_beyond);
    let text = format!("allocates more than the heap's {} MB in all", (HEAP.end - HEAP.start) >> 20);
    b.when(is_full, |b| b.end(Exit::Unsupported(text)));
    let end = b.add(Y, size);
    b.store(8, HEAP_TOP, 0, end);
    b.store(8, Y, -8, size);
    b.reveal(size);
}

/// Multiplies `size` by `count`, and gives the greatest size if that overflows.
fn multiply(b: &mut Builder, size: Reg, count: Reg) {
    let (high, low) = (b.binary(Binary::MultiplyHigh, size, count), b.binary(Binary::Multiply, size, count));
    let product = b.select(high, u64::MAX, low);
    b.set(size, product);
}

fn is_no_alignment(b: &mut Builder, alignment: Reg, least: u64) -> Reg {
    let below = b.subtract(alignment, 1);
    let (more_bits, is_small) = (b.binary(Binary::And, alignment, below), b.less(alignment, least));
    b.binary(Binary::Or, more_bits, is_small)
}

/// Of the block at `A`.
fn size_of_block(b: &mut Builder) -> Reg {
    let offset = b.subtract(A, HEAP.start);
    let is_foreign = b.less(HEAP.end - HEAP.start, offset);
    b.when(is_foreign, |b| b.fault("frees memory that was not allocated"));
    b.load(8, A, -8)
}

fn reallocate(b: &mut Builder) {
    b.when_equal(A, 0, |b| {
        allocate(b, B, ALIGNMENT);
        b.give(Y);
    });
    let old = size_of_block(b);
    b.set(X, old);
    b.when_equal(B, 0, |b| b.give(0));
    allocate(b, B, ALIGNMENT);
    let shrinks = b.less(B, X);
    let kept = b.select(shrinks, B, X);
    b.wide(Wide::Copy { to: Y, from: A }, kept);
    b.give(Y);
}

fn refuse_code(b: &mut Builder) {
    let is_code = b.binary(Binary::And, C, PROT_EXEC);
    b.when(is_code, |b| b.unsupported("for memory that holds code"));
}

fn map(b: &mut Builder) {
    refuse_code(b);
    let flags = b.binary(Binary::And, D, MAP_ANONYMOUS | MAP_FIXED);
    let is_other = b.binary(Binary::Xor, flags, MAP_ANONYMOUS);
    b.when(is_other, |b| b.unsupported("for a file or a fixed address"));
    let negated = b.subtract(0, B);
    let padding = b.binary(Binary::And, negated, PAGE - 1);
    let rounded = b.add(B, padding);
    b.set(B, rounded);
    allocate(b, B, PAGE);
    b.zero(Y, B);
    b.give(Y);
}

/// The system sees the address and the length.
fn succeed_on_range(b: &mut Builder) {
    b.reveal(A);
    b.reveal(B);
    b.give(0);
}
