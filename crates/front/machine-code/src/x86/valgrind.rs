//! Valgrind's client requests, by which existing tests say what is secret.

use twinproof_machine::{Op, Request, Wide};

use super::abi::{RAX, RDX};
use super::lifter::Lifter;

/// Four rotations of `rdi` that add up to none, and `xchg rbx, rbx`.
pub const REQUEST: [u8; 19] =
    [0x48, 0xc1, 0xc7, 3, 0x48, 0xc1, 0xc7, 13, 0x48, 0xc1, 0xc7, 61, 0x48, 0xc1, 0xc7, 51, 0x48, 0x87, 0xdb];

const RUNNING_ON_VALGRIND: u64 = 0x1001;
const MAKE_MEM_UNDEFINED: u64 = 0x4d43_0001;
const MAKE_MEM_DEFINED: u64 = 0x4d43_0002;

impl Lifter<'_> {
    /// `rax` points to the number of the request and its arguments. `rdx` has the default answer, and gets the answer.
    pub fn client_request(&self) {
        let [number, address, length] = [0, 8, 16].map(|offset| self.block.load(8, self.block.get(RAX) + offset));
        for (known, request) in [(MAKE_MEM_UNDEFINED, Request::Secret), (MAKE_MEM_DEFINED, Request::Declassify)] {
            // The number is known only in a run, so the request that is not meant gets no bytes.
            let is_meant = number.equals(known);
            let [address, length] = [address, length].map(|word| is_meant.select(word, 0).register());
            self.block.push(Op::Wide { op: Wide::Request(request, address), length });
        }
        self.block.set(RDX, number.equals(RUNNING_ON_VALGRIND).select(1, self.block.get(RDX)));
    }
}
