//! The processor that code finds when it asks: a Haswell with ADX and SHA, and without `rdrand`.

use iced_x86::Register::{EAX, EBX, ECX, EDX};
use twinproof_machine::Reg;

use super::lifter::Lifter;

/// What `cpuid` puts in `eax`, `ebx`, `ecx` and `edx` for each leaf. Other leaves, and subleaves of 7, give zeros.
pub const CPUID: [(u32, [u32; 4]); 5] = [
    (0, [7, u32::from_le_bytes(*b"Genu"), u32::from_le_bytes(*b"ntel"), u32::from_le_bytes(*b"ineI")]),
    (
        1,
        [
            // Family 6, model 60, stepping 3, and cache lines of 64 bytes.
            0x0003_06c3,
            0x0000_0800,
            // SSE3, PCLMUL, SSSE3, FMA, CX16, SSE4.1, SSE4.2, MOVBE, POPCNT, AES, XSAVE, OSXSAVE, AVX, F16C.
            set(&[0, 1, 9, 12, 13, 19, 20, 22, 23, 25, 26, 27, 28, 29]),
            // x87, TSC, CX8, CMOV, CLFLUSH, MMX, FXSR, SSE, SSE2.
            set(&[0, 4, 8, 15, 19, 23, 24, 25, 26]),
        ],
    ),
    // BMI1, AVX2, BMI2, ERMS, ADX, SHA.
    (7, [0, set(&[3, 5, 8, 9, 19, 29]), 0, 0]),
    (0x8000_0000, [0x8000_0001, 0, 0, 0]),
    // LAHF and LZCNT; SYSCALL, NX and long mode.
    (0x8000_0001, [0, 0, set(&[0, 5]), set(&[11, 20, 29])]),
];

/// What `xgetbv` gives: the system saves the x87, SSE and AVX registers.
pub const XCR0: u64 = 0b111;

const fn set(bits: &[u32]) -> u32 {
    match bits {
        [] => 0,
        [first, rest @ ..] => 1 << *first | set(rest),
    }
}

impl Lifter<'_> {
    pub(super) fn cpuid(&self) {
        let (asked, subleaf) = (self.get(EAX), self.get(ECX));
        let mut answer = [self.block.word(0); 4];
        for (leaf, values) in CPUID {
            let is_asked =
                asked.equals(u64::from(leaf)) & if leaf == 7 { subleaf.equals(0) } else { self.block.word(1) };
            answer = std::array::from_fn(|index| is_asked.select(u64::from(values[index]), answer[index]));
        }
        [EAX, EBX, ECX, EDX].into_iter().zip(answer).for_each(|(register, value)| self.set(register, value));
        self.block.set(Reg::ASKED_FOR_PROCESSOR, 1);
    }

    pub(super) fn xgetbv(&self) {
        self.set(EAX, self.block.word(XCR0));
        self.set(EDX, self.block.word(0));
    }
}
