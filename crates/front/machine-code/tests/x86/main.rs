//! The lifter: single instructions against the processor, and blocks against their single instructions.

mod forms;
mod machine;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod native;

use std::ops::ControlFlow;

use fastrand::Rng;
use iced_x86::{EncodingKind, FlowControl};
use machine::{DATA, MEMORY, Program, START, Snapshot};
use twinproof_machine::{Exit, Hook, LeakKind, Obstacle, Op, Request};
use twinproof_machine_code::x86;

#[derive(Debug, Default, PartialEq)]
struct Log {
    leaks: Vec<(LeakKind, u64, u64)>,
    requests: Vec<(Request, u64, usize)>,
}

impl Hook for Log {
    fn request(&mut self, request: Request, _: u64, address: u64, bytes: &mut [u8]) -> ControlFlow<()> {
        self.requests.push((request, address, bytes.len()));
        ControlFlow::Continue(())
    }

    fn leak(&mut self, kind: LeakKind, instruction: u64, value: u64, _: &[u64]) -> ControlFlow<()> {
        // A branch that is decided within a block is a jump.
        if kind != LeakKind::Branch {
            self.leaks.push((kind, instruction, value));
        }
        ControlFlow::Continue(())
    }
}

fn bytes(hex: &str) -> Vec<u8> {
    hex.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect()
}

#[test]
fn blocks_do_what_their_instructions_do() {
    let mut rng = Rng::with_seed(1);
    let mut forms = forms::lifted(&mut rng);
    forms.retain(|&(code, _, repeats), _| code.flow_control() == FlowControl::Next && !repeats);
    let all: Vec<_> = forms.values().collect();
    let is_integer =
        |form: &forms::Form| form.0.encoding() == EncodingKind::Legacy && !format!("{form:?}").contains("xmm");
    let integer: Vec<_> = forms.iter().filter(|(form, _)| is_integer(form)).map(|(_, encodings)| encodings).collect();
    let mut compared = 0;
    for round in 0..12_000 {
        let (pool, mut code) = (if round % 3 == 0 { &all } else { &integer }, Vec::new());
        for _ in 0..rng.usize(2..24) {
            let encodings = *rng.choice(pool).unwrap();
            let next = rng.choice(encodings).unwrap();
            if rng.usize(..6) == 0 {
                // A jump over it.
                code.extend([if rng.usize(..8) == 0 { 0xeb } else { rng.u8(0x70..0x80) }, next.len() as u8]);
            }
            code.extend(next);
        }
        let before = Snapshot::random(&mut rng);
        let [(whole, whole_log), (stepped, stepped_log)] = [false, true].map(|is_stepped| {
            let mut log = Log::default();
            (before.run(Program { bytes: code.clone(), is_stepped }, true, &mut log), log)
        });
        match (whole, stepped) {
            (Ok(whole), Ok(stepped)) => assert_eq!(whole.differences(&stepped), [""; 0], "{code:02x?}"),
            // It reads an undefined flag.
            (Err(Obstacle::Unsupported(..)), _) => continue,
            (whole, stepped) => assert_eq!(whole.err(), stepped.err(), "{code:02x?}"),
        }
        assert_eq!(whole_log, stepped_log, "{code:02x?}");
        compared += 1;
    }
    assert!(compared > 6000, "{compared}");
}

#[test]
fn any_bytes_give_a_block() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..100_000 {
        let code: Vec<u8> = (0..rng.usize(..40)).map(|_| rng.u8(..)).collect();
        let address = machine::word(&mut rng);
        assert_eq!(x86::lift(&code, address).ops[0], Op::Mark(address));
    }
}

#[test]
fn what_is_not_supported_is_named() {
    for (code, name) in [("f2 0f 58 c1", "addsd xmm0, xmm1"), ("0f 05", "syscall"), ("48 f7 e1 74 00", "`je ")] {
        let exit = x86::lift(&bytes(code), START).exit;
        assert!(matches!(&exit, Exit::Unsupported(text) if text.contains(name)), "{exit:?}");
    }
}

#[test]
fn idioms_do_not_read_their_register() {
    // `xor` and `sub` on `eax`; `pxor`, `pcmpeqd`, `pcmpeqq`, `psubw` and `vpxor`.
    for code in ["31 c0", "29 c0", "66 0f ef c0", "66 0f 76 c0", "66 0f 38 29 c0", "66 0f f9 c0", "c5 f5 ef c1"] {
        let ops = x86::lift(&bytes(code), START).ops;
        assert!(ops[1..].iter().all(|op| matches!(op, Op::Constant { .. })), "{code}: {ops:?}");
    }
    // sbb rax, rax; test rcx, rcx
    let ops = format!("{:?}", x86::lift(&bytes("48 19 c0 48 85 c9"), START).ops);
    assert!(!ops.contains("a: Reg(0)") && !ops.contains("b: Reg(0)"), "sbb: {ops}");
}

#[test]
fn a_loop_keeps_no_flags() {
    // add rax, [rdi]; add rdi, 8; cmp rdi, rsi; jb to the start; xor eax, eax
    let ops = x86::lift(&bytes("48 03 07 48 83 c7 08 48 39 f7 72 f4 31 c0"), START).ops;
    assert_eq!(ops.iter().filter(|op| !matches!(op, Op::Mark(_))).count(), 5, "{ops:?}");
}

#[test]
fn client_requests_are_made() {
    let code = bytes("48 c1 c7 03 48 c1 c7 0d 48 c1 c7 3d 48 c1 c7 33 48 87 db");
    for (number, request, answer) in [
        (0x4d43_0001, Some(Request::Secret), 7),
        (0x4d43_0002, Some(Request::Declassify), 7),
        (0x4d43_0005, None, 7),
        (0x1001, None, 1),
    ] {
        let (mut before, mut log) = (Snapshot([0; 114]), Log::default());
        (before.0[0], before.0[2]) = (DATA, 7);
        before.0[MEMORY][..3].copy_from_slice(&[number, DATA + 64, 32]);
        let after = before.run(Program { bytes: code.clone(), is_stepped: false }, false, &mut log).unwrap();
        assert_eq!(log.requests, Vec::from_iter(request.map(|request| (request, DATA + 64, 32))));
        assert_eq!(after.0[2], answer);
    }
}
