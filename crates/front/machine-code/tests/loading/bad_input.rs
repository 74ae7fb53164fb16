//! Files that must be refused with a message, and never with a panic.

use twinproof_budget::Budget;
use twinproof_machine_code::elf;

use crate::linking::EVERYTHING;
use crate::workshop::*;

fn patched((name, bytes): &Named, offset: usize, patch: &[u8]) -> Named {
    let mut bytes = bytes.to_vec();
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    (name.clone(), bytes.into())
}

fn word(file: &Named, offset: usize) -> usize {
    usize::from_le_bytes(*file.1[offset..].first_chunk().unwrap())
}

#[test]
fn damaged_and_foreign_files_are_named_with_their_fault() {
    let file = cc("lib.so", SHARED, EVERYTHING);
    let second_segment = word(&file, 32) + 56;
    let mut sections = (word(&file, 40)..file.1.len()).step_by(64);
    let relocation = word(&file, sections.find(|&header| file.1[header + 4..][..4] == [4, 0, 0, 0]).unwrap() + 24);
    let cases: [(usize, &[u8], &str); 10] = [
        (0, b"MZ", "not an ELF file"),
        (4, &[1], "32-bit"),
        (16, &[4], "no executable, shared object or object file"),
        (18, &[183], "it is for AArch64"),
        (40, &[0; 8], "no section headers"),
        (second_segment + 16, &[0; 8], "segments overlap"),
        (second_segment + 40, &[0xff; 8], "do not fit"),
        (relocation, &[0xff; 4], "a relocation outside"),
        (relocation + 8, &[99], "type 99"),
        (relocation + 12, &[0xff; 4], "names no symbol"),
    ];
    for (offset, patch, expected) in cases {
        let message = refusal(&[patched(&file, offset, patch)]);
        assert_has(&message, "cannot load lib.so: ");
        assert_has(&message, expected);
    }
}

#[test]
fn what_cannot_be_started_is_refused() {
    let constructor = |body| {
        let source = format!("char key[4]; __attribute__((constructor)) void start(void) {{ {body}; }}");
        refusal(&[cc("lib.so", SHARED, &format!("void exit(int); int getentropy(); {source}"))])
    };
    assert_has(&constructor("*(volatile int *)8 = 0"), "its constructor `start` cannot be run: it writes at 0x8");
    assert_has(&constructor("exit(0)"), "ends the program");
    assert_has(&constructor("getentropy(key, 4)"), "asks for randomness");
    assert_has(&constructor("for (;;)"), "runs for too long");

    let program = cc("program", "", "int main(void) {}");
    assert_has(&refusal(&[program.clone(), program]), "only one executable");
    assert_has(&refusal(&[cc("a.o", "-c -flto", "void f(void) {}")]), "without -flto");
    assert_has(&refusal(&[cc("a.o", OBJECT, "char huge[1L << 31];")]), "do not fit");
    assert_has(&refusal(&[cc("a.o", OBJECT, "__thread char huge[1L << 30];")]), "more than 64 MB");
}

#[test]
fn cut_and_mutated_files_never_panic() {
    let workshop = Workshop::new();
    let files = [
        workshop.cc("lib.so", "-O2 -g -shared -fPIC -Wl,-z,noseparate-code,-z,pack-relative-relocs", EVERYTHING),
        workshop.cc("program", "-O2 -g -no-pie -Wl,-z,noseparate-code", EVERYTHING),
        workshop.cc("a.o", "-O2 -g -c -fPIC -fcommon", EVERYTHING),
        workshop.make("lib.a", "ar rcs lib.a a.o"),
    ];
    let rounds = std::env::var("TWINPROOF_MUTATIONS").map_or(1500, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(18);
    for file in files {
        for _ in 0..100 {
            let cut = (file.0.clone(), file.1[..random.usize(9..file.1.len() - 1)].into());
            assert_has(&refusal(&[cut]), &format!("cannot load {}", file.0));
        }
        for _ in 0..rounds {
            let mut mutant = file.clone();
            for _ in 0..random.usize(1..6) {
                let value = [0, u64::MAX, 1 << random.u32(..64), random.u64(..), random.u64(..64)][random.usize(..5)];
                let length = 1 << random.usize(..4);
                let offset = random.usize(..file.1.len() / length) * length;
                mutant = patched(&mutant, offset, &value.to_le_bytes()[..length]);
            }
            let Ok(linked) = elf::link(&[mutant], &Budget::unlimited().with_fuel(10_000)) else { continue };
            assert!(linked.image.segments.is_sorted_by(|a, b| a.address + a.size <= b.address));
            assert!(linked.image.segments.iter().all(|segment| segment.bytes.len() as u64 <= segment.size));
            if let Ok(function) = linked.function("all", None) {
                let code = &linked.image.code;
                let _ = (code.block(function), code.frames(function), code.instruction(function));
            }
        }
    }
}
