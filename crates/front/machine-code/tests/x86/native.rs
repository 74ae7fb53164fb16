//! Every lifted form against this machine's processor.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use fastrand::Rng;
use iced_x86::{CpuidFeature, FlowControl, Instruction, Mnemonic::*, Register, RflagsBits};
use twinproof_machine::Obstacle;
use twinproof_machine_code::x86;

use crate::forms::{self, decode, decoder, has_memory};
use crate::machine::{DATA, MEMORY, NEXT, Program, RFLAGS, START, Snapshot, VECTORS, word};

/// Few enough for a pipe to hold.
const BATCH: usize = 48;
const SIGILL: u64 = 4;
const SIGFPE: u64 = 8;

#[test]
fn instructions_do_what_the_processor_does() {
    if !(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") && is_x86_feature_detected!("aes")) {
        return;
    }
    let rounds = std::env::var("TWINPROOF_X86_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let (mut runner, mut rng, mut failures) = (Runner::start(), Rng::with_seed(18), Vec::new());
    let mut forms = forms::lifted(&mut rng);
    forms.retain(|form, _| !matches!(form.0.mnemonic(), Cpuid | Xgetbv));
    assert!(forms.len() > 2200, "only {} forms are lifted", forms.len());
    for (form, encodings) in &forms {
        let failure = (0..rounds).find_map(|_| {
            let cases = (0..100 * BATCH).filter_map(|_| Case::random(encodings, &mut rng));
            let cases: Vec<_> = cases.take(BATCH).collect();
            if cases.is_empty() {
                // Of a form that is lifted for few immediates, the few encodings may all miss the data.
                return (encodings.len() > 10).then(|| format!("{form:?} has no run without a fault"));
            }
            runner.run(&cases).into_iter().zip(&cases).find_map(|((after, signal), case)| case.failure(after, signal))
        });
        failures.extend(failure);
    }
    drop(runner.0.stdin.take());
    runner.0.wait().unwrap();
    assert!(failures.is_empty(), "{} of {} forms fail:\n{}", failures.len(), forms.len(), failures.join("\n"));
}

struct Case {
    bytes: Vec<u8>,
    before: Snapshot,
    /// Nothing if a division has a fault.
    lifted: Option<Snapshot>,
}

impl Case {
    /// Gives nothing if the instruction would leave the runner's code or data.
    fn random(encodings: &[Vec<u8>], rng: &mut Rng) -> Option<Self> {
        let (mut bytes, mut before) = (rng.choice(encodings)?.clone(), Snapshot::random(rng));
        aim(&mut bytes, &mut before, rng);
        let instruction = decode(&bytes);
        if (START..instruction.next_ip()).contains(&instruction.near_branch_target()) {
            return None;
        }
        let lifted = match before.run(Program { bytes: bytes.clone(), is_stepped: false }, false, &mut ()) {
            Ok(after) if after.0[NEXT].abs_diff(START) < 2000 => Some(after),
            Err(Obstacle::Fault(_, text)) if text.starts_with("divides") => None,
            _ => return None,
        };
        Some(Self { bytes, before, lifted })
    }

    fn failure(&self, native: Snapshot, signal: u64) -> Option<String> {
        use CpuidFeature::*;
        let instruction = decode(&self.bytes);
        let is_optional = instruction.cpuid_features().iter().any(|f| matches!(f, ADX | SHA | VAES | VPCLMULQDQ));
        let undefined = undefined_flags(&instruction);
        let differences = match (&self.lifted, signal) {
            (None, SIGFPE) => return None,
            (_, SIGILL) if is_optional => return None,
            (Some(lifted), 0) => lifted.clone().without_flags(undefined).differences(&native.without_flags(undefined)),
            _ => vec![format!("signal {signal}")],
        };
        let (text, general) = (x86::disassemble(&self.bytes, START)?, &self.before.0[..=RFLAGS]);
        (!differences.is_empty()).then(|| format!("{text} {:02x?}: {differences:?} from {general:x?}", self.bytes))
    }
}

/// As bits of `rflags`.
fn undefined_flags(instruction: &Instruction) -> u64 {
    let mut set = instruction.rflags_undefined();
    let bytes = instruction.memory_size().size();
    if matches!(instruction.mnemonic(), Shl | Sal | Shr) && bytes < 4 {
        let count = instruction.try_immediate(1).unwrap_or(31) & 31;
        set |= if count >= 8 * bytes as u64 { RflagsBits::CF } else { 0 };
    }
    let bits =
        [(RflagsBits::CF, 0), (RflagsBits::PF, 2), (RflagsBits::ZF, 6), (RflagsBits::SF, 7), (RflagsBits::OF, 11)];
    bits.into_iter().map(|(flag, bit)| u64::from(set & flag != 0) << bit).sum()
}

/// Chooses the immediate, and makes it likely that accesses are to the data and that jumps stay in the code.
fn aim(bytes: &mut [u8], state: &mut Snapshot, rng: &mut Rng) {
    let mut decoder = decoder(bytes);
    let instruction = decoder.decode();
    let offsets = decoder.get_constant_offsets(&instruction);
    let mut patch =
        |at: usize, size: usize, value: u64| bytes[at..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    let is_jump = instruction.flow_control() != FlowControl::Next;
    let immediate = if matches!(instruction.mnemonic(), Rcl | Rcr) {
        1
    } else if is_jump {
        rng.i64(-100..100) as u64
    } else if rng.bool() {
        word(rng)
    } else {
        rng.u64(..)
    };
    patch(offsets.immediate_offset(), offsets.immediate_size(), immediate);

    let words = &mut state.0;
    if is_jump {
        (0..16).chain(MEMORY).filter(|_| rng.bool()).for_each(|index| words[index] = START + 100 + index as u64);
    }
    if instruction.is_string_instruction() {
        words[1] = rng.u64(..9);
    }
    // The stack pointer, and `rbp`, `rsi` and `rdi` where they are implied.
    let pointers = if instruction.is_string_instruction() || instruction.mnemonic() == Leave { 4..8 } else { 4..5 };
    pointers.for_each(|index| words[index] = DATA + rng.u64(8..64));
    if !has_memory(&instruction) || instruction.mnemonic() == Lea {
        return;
    }
    let (base, index) = (instruction.memory_base(), instruction.memory_index());
    if instruction.is_vsib() {
        let indices = &mut words[VECTORS][4 * index.number()..][..4];
        let mut small = || rng.i64(-8..8) as u64;
        indices.fill_with(|| if instruction.is_vsib64() { small() } else { small() << 32 | small() & 0xffff_ffff });
    }
    let value = |register: Register| if register.is_gpr() { words[register.number()] } else { 0 };
    let address = instruction.memory_displacement64().wrapping_add(value(base));
    let address = address.wrapping_add(value(index).wrapping_mul(instruction.memory_index_scale().into()));
    let misalignment = if instruction.memory_size().size() < 16 { rng.u64(..8) } else { 0 };
    let correction = (DATA + 128 + misalignment).wrapping_sub(address);
    if base.is_gpr() && base != index {
        words[base.number()] = words[base.number()].wrapping_add(correction);
    } else if base.is_gpr() {
        // No operand may lie in the data by chance, since it might not be aligned.
        words[base.number()] = 0;
    } else {
        let origin = if base.is_ip() { instruction.next_ip() } else { 0 };
        let displacement = instruction.memory_displacement64().wrapping_add(correction).wrapping_sub(origin);
        patch(offsets.displacement_offset(), offsets.displacement_size(), displacement);
    }
}

struct Runner(Child);

impl Runner {
    fn start() -> Self {
        let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/x86-runner");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/x86/runner.c");
        assert!(Command::new("cc").args(["-O1", "-fPIE", "-pie", "-o", program, source]).status().unwrap().success());
        Self(Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    }

    /// The state after each, and the signal of its fault or 0.
    fn run(&mut self, cases: &[Case]) -> Vec<(Snapshot, u64)> {
        let mut bytes = Vec::new();
        for case in cases {
            bytes.extend(case.before.0.iter().chain(&[0]).flat_map(|word| word.to_le_bytes()));
            bytes.extend(case.bytes.iter().chain(&[0xcc; 16]).take(16));
        }
        self.0.stdin.as_mut().unwrap().write_all(&bytes).unwrap();
        self.0.stdout.as_mut().unwrap().read_exact(&mut bytes).unwrap();
        let answer = |bytes: &[u8]| {
            let word = |index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
            (Snapshot(std::array::from_fn(word)), word(NEXT + 1))
        };
        bytes.chunks(bytes.len() / cases.len()).map(answer).collect()
    }
}
