//! Harnesses and executables on the command line, with C that is compiled here.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{COULD_NOT_FAIL, LIBRARY, cc, folder_with, run};

const SOURCE: &str = "#include <stddef.h>
#include <stdint.h>
uint8_t table[256] = {1, 2, 3};
static inline __attribute__((always_inline)) uint8_t box(uint8_t x) { return ((volatile uint8_t *)table)[x]; }
uint32_t two_leaks(const uint8_t *key, uint32_t divisor, const uint8_t *unused) {
  uint32_t sum = 0;
  for (int i = 0; i < 4; i++) sum += box(key[i]);
  return (sum + key[4]) / (divisor | 1);
}
uint8_t fold(const uint8_t *bytes, size_t length) {
  uint8_t all = 0;
  for (size_t i = 0; i < length; i++) all ^= bytes[i];
  return all;
}
int64_t eighth(int a, int b, int c, int d, int e, int8_t f, int16_t g, int64_t h) { return a + f + g + h; }
void fill(uint8_t *bytes) { bytes[0] = bytes[1] = 7; }
void unknown_instruction(const uint8_t *key) { __asm__(\"fsin\"); }
";

const DECLARATIONS: &str = "extern {
  proc two_leaks(key: ptr, divisor: u32, unused: ptr) -> u32;
  proc fold(bytes: ptr, length: u64) -> u8;
  proc eighth(a: i32, b: i32, c: i32, d: i32, e: i32, f: i8, g: i16, h: i64) -> i64;
  proc fill(bytes: ptr);
  proc unknown_instruction(key: ptr);
}
";

const CLAIM: &str = "constant_time(S, secret: {key})";

fn library() -> TempDir {
    let folder = folder_with("lib.c", SOURCE);
    cc(folder.path(), "lib.c", LIBRARY, "lib.so");
    folder
}

/// The text comes with its white space as single spaces.
fn twinproof(folder: &TempDir, arguments: &[&str]) -> (i32, String) {
    let (code, text) = run(folder.path(), arguments, "");
    (code, text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn write_harness(folder: &TempDir, body: &str) {
    fs::write(folder.path().join("h.twin"), format!("{DECLARATIONS}system S {{ var key: [u8; 8]; {body} }}")).unwrap();
}

#[track_caller]
fn assert_says(folder: &TempDir, arguments: &[&str], code: i32, phrase: &str) -> String {
    let (found, text) = twinproof(folder, arguments);
    assert!(found == code && text.contains(phrase), "exit code {found}: {text}");
    text
}

#[track_caller]
fn assert_checked(folder: &TempDir, body: &str, claim: &str, code: i32, phrase: &str) {
    write_harness(folder, body);
    assert_says(folder, &["check", "h.twin", "lib.so", "-e", claim, "--evidence", "e.json"], code, phrase);
    if code < 2 {
        assert_says(folder, &["certify", "h.twin", "lib.so", "-e", claim, "--evidence", "e.json"], 0, "");
    }
}

#[test]
fn each_place_is_reported_once_in_every_form() {
    let folder = library();
    write_harness(&folder, "var other: [u8; 4]; var d: u32; two_leaks(&key, d, &other);");
    let claim = "constant_time(S, secret: {key, other})";
    let arguments = ["check", "h.twin", "lib.so", "-e", claim, "--sarif", "s.json", "--html", "p.html"];
    let text = assert_says(&folder, &arguments, 1, "2 places in `S` give away something of `key`.");
    let page = fs::read_to_string(folder.path().join("p.html")).unwrap();
    for phrase in ["lib.c:4", "inlined into two_leaks at ", "lib.c:7", "called from S at h.twin:8", "div"] {
        assert!(text.contains(phrase) && page.contains(phrase), "{phrase}: {text}");
    }
    let log: Value = serde_json::from_slice(&fs::read(folder.path().join("s.json")).unwrap()).unwrap();
    let place = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        format!("{}:{}", place["artifactLocation"]["uri"].as_str().unwrap(), place["region"]["startLine"])
    };
    let places: Vec<_> = log["runs"][0]["results"].as_array().unwrap().iter().map(place).collect();
    assert_eq!(places, ["lib.c:4", "lib.c:8"]);
}

#[test]
fn a_harness_passes_its_values_and_has_sites_of_its_own() {
    let folder = library();
    let call = "let r: u8 = fold(&key, 8);";
    for (body, code, phrase) in [
        ("var n: 1..=6; let r: u8 = fold(&key[2], n as u64);", 0, "holds"),
        (&format!("{call} if r == 0 {{ key[0] = 1; }}"), 1, "The branch on `r == 0` at h.twin:8"),
        (&format!("{call} declassify r; if r == 0 {{ key[0] = 1; }}"), 0, "declassified: `r`"),
        (&format!("var t: [u8; 256]; var on: bool; assume !on; {call} let x: bool = on && t[r] == 0;"), 0, "holds"),
        (
            "let r: i64 = eighth(1, 0, 0, 0, 0, -2, -30, 400); if r != 369 && key[0] == 0 { }  fold(&key, 8);",
            0,
            "holds",
        ),
        ("let r: i64 = eighth(1, 0, 0, 0, 0, -2, -30, 400); if r == 369 && key[0] == 0 { }", 1, "key[0] == 0"),
        ("unknown_instruction(&key);", 3, "lib.c:17 runs `fsin`, which is not supported"),
    ] {
        assert_checked(&folder, body, CLAIM, code, phrase);
    }
}

#[test]
fn a_check_that_could_not_fail_is_refused() {
    let folder = library();
    for body in ["fold(&key, 0);", "fill(&key); fold(&key, 2);", "assume key == [0; 8]; fold(&key, 8);"] {
        assert_checked(&folder, body, CLAIM, 2, COULD_NOT_FAIL);
    }
}

#[test]
fn bad_input_is_explained() {
    let folder = library();
    for (body, phrase) in [
        ("fold(&key, 9);", "`key` has 8 bytes"),
        ("fold(8, &key);", "`bytes` is a `ptr`, and this is no address"),
        ("fold(&key);", "takes 2 arguments"),
        ("var n: 0..=3; fold(&n, 1);", "has no address"),
        ("var n: int; fold(&key, n as u64);", "more than 64 bits"),
        ("fold(&key[8], 1);", "out of range"),
    ] {
        assert_checked(&folder, body, CLAIM, 2, phrase);
    }
    write_harness(&folder, "fold(&key, 8);");
    let bytes = fs::read(folder.path().join("lib.so")).unwrap();
    fs::write(folder.path().join("cut.so"), &bytes[..300]).unwrap();
    fs::write(folder.path().join("other.c"), "void folt(void) {}").unwrap();
    cc(folder.path(), "other.c", "-c", "other.twin");
    assert_says(&folder, &["check", "h.twin", "-e", CLAIM], 2, "there is no library to find `fold` in");
    assert_says(&folder, &["check", "h.twin", "gone.so", "-e", CLAIM], 2, "cannot read `gone.so`");
    assert_says(&folder, &["check", "h.twin", "cut.so", "-e", CLAIM], 2, "cut.so");
    assert_says(&folder, &["check", "h.twin", "other.twin", "-e", CLAIM], 2, "did you mean `folt`?");
    assert_says(&folder, &["check", "lib.so"], 2, "no given file is an executable");
}

#[test]
fn every_property_applies_to_a_small_call() {
    let folder = library();
    let events = "event e; event h; fill(&key); if key[0] == key[1] { emit h; emit e; }";
    for (body, claim, code, phrase) in [
        (events, "reachable(S, event: e)", 0, "holds"),
        (events, "noninference(S, high: {h})", 1, "a secret event happened"),
        ("fill(&key);", "exists a in S :: a.key[0] == 1", 1, "violated"),
        ("fill(&key);", "forall a in S :: a.key[1] == 7", 0, "holds"),
        ("unknown_instruction(&key);", "forall a in S :: a.key[0] == a.key[0]", 3, "`fsin`"),
    ] {
        assert_checked(&folder, body, claim, code, phrase);
    }
    write_harness(&folder, events);
    assert_says(&folder, &["simulate", "h.twin", "lib.so", "--system", "S"], 0, "7, 7");
}

#[test]
fn a_proof_of_code_that_dispatches_says_so() {
    let text = "#include <cpuid.h>
        static int has_avx2;
        __attribute__((constructor)) static void start(void) {
          unsigned a, b, c, d;
          __cpuid_count(7, 0, a, b, c, d);
          has_avx2 = b >> 5 & 1;
        }
        unsigned char fold(volatile unsigned char *key, unsigned long length) {
          return has_avx2 ? key[0] & 1 : key[key[0] & 7];
        }";
    let (plain, dispatching) = (library(), folder_with("lib.c", text));
    cc(dispatching.path(), "lib.c", LIBRARY, "lib.so");
    for claim in [CLAIM, "forall a in S :: a.key[1] == 0 ==> a.out <= a.key[0]"] {
        for (folder, has_note) in [(&plain, false), (&dispatching, true)] {
            write_harness(folder, "var out: u8 = 0; out = fold(&key, 2);");
            let text = assert_says(folder, &["check", "h.twin", "lib.so", "-e", claim], 0, "holds");
            assert_eq!(text.contains("`cpuid`"), has_note, "{text}");
        }
    }
}

#[test]
fn an_extern_block_names_its_file_and_the_new_words_stay_names() {
    let folder = library();
    let text = "extern \"lib.so\" { proc fold(bytes: ptr, length: u64) -> u8; }
        system S { var key: [u8; 8]; let p = &key[1]; fold(p, 7); }
        system T { var null: u8; var extern: u8; var ptr: u8; extern = null & ptr; }
        check s: constant_time(S, secret: {key});  check t: constant_time(T, secret: {null});";
    fs::write(folder.path().join("h.twin"), text).unwrap();
    assert_says(&folder, &["check", "h.twin"], 0, "2 hold");
    fs::remove_file(folder.path().join("lib.so")).unwrap();
    assert_says(&folder, &["check", "h.twin"], 2, "cannot read `lib.so`");
}

#[test]
fn evidence_does_not_outlast_a_change_of_the_code() {
    let folder = library();
    assert_checked(&folder, "fold(&key, 8);", CLAIM, 0, "holds");
    fs::write(folder.path().join("lib.c"), SOURCE.replace("all ^= bytes[i]", "all ^= box(bytes[i])")).unwrap();
    cc(folder.path(), "lib.c", LIBRARY, "lib.so");
    assert_says(&folder, &["certify", "h.twin", "lib.so", "-e", CLAIM, "--evidence", "e.json"], 1, "refused");
}

#[test]
fn an_executable_is_one_check() {
    // The client request of `VALGRIND_MAKE_MEM_UNDEFINED` is 1, and that of `VALGRIND_MAKE_MEM_DEFINED` is 2.
    let text = r#"static void mark(long kind, volatile void *bytes, long size) {
      volatile long words[6] = {0x4d430000 + kind, (long)bytes, size}; long result = 0;
      __asm__ volatile("rolq $3,%%rdi; rolq $13,%%rdi; rolq $61,%%rdi; rolq $51,%%rdi; xchgq %%rbx,%%rbx"
                       : "+d"(result) : "a"(words) : "cc", "memory");
    }
    volatile char key[4], seen;
    int main(void) {
      if (MARKS > 0) mark(1, key, 4);
      seen = key[0] == 3;
      if (MARKS > 1) mark(2, &seen, 1);
      if (seen) key[1] = 1;
    }"#;
    let folder = folder_with("test.c", text);
    for (marks, code, phrase) in [(0, 2, "marks no secret"), (1, 1, "test.c:11"), (2, 0, "holds ct_test")] {
        cc(folder.path(), "test.c", &format!("-O1 -g -DMARKS={marks}"), "ct_test");
        assert_says(&folder, &["check", "ct_test"], code, phrase);
    }
}

#[test]
fn two_builds_are_proved_equal_or_told_apart() {
    let text = "unsigned calls;
        unsigned mean(unsigned a, unsigned b) { return calls++ + MEAN; }";
    let folder = folder_with("mean.c", text);
    for (name, mean) in [("wide", "(((long)a+b)>>1)"), ("bits", "((a&b)+((a^b)>>1))"), ("wrong", "((a+b)>>1)")] {
        cc(folder.path(), "mean.c", &format!("{LIBRARY} -DMEAN={mean}"), &format!("{name}.so"));
    }
    let system = |name: &str| {
        format!(
            "system {name} {{ extern \"{name}.so\" {{ proc mean(a: u32, b: u32) -> u32; }}
               var x: u32; var y: u32;  x = mean(x, y); }}"
        )
    };
    fs::write(folder.path().join("h.twin"), ["wide", "bits", "wrong"].map(system).concat()).unwrap();
    for (other, code, phrase) in
        [("wide", 0, "holds"), ("bits", 0, "holds"), ("wrong", 1, "the condition fails at observation 1")]
    {
        let claim = format!("forall a in wide, b in {other} :: old(a.x) == old(b.x) && a.y == b.y ==> a.x == b.x");
        assert_says(&folder, &["check", "h.twin", "-e", &claim, "--evidence", "e.json"], code, phrase);
        assert_says(&folder, &["certify", "h.twin", "-e", &claim, "--evidence", "e.json"], 0, "accepted");
    }
    assert_says(&folder, &["check", "h.twin", "-e", "forall a in wide :: exists b in bits :: a.x == b.x"], 0, "holds");
}

#[test]
fn the_results_of_calls_have_noninterference() {
    let (folder, claim) = (library(), "noninterference(S, secret: {key}, visible: {out})");
    let body = "var out: u8 = 0; fill(&key); out = fold(&key, 8); out = fold(&key, LENGTH);";
    assert_checked(&folder, &body.replace("LENGTH", "2"), claim, 0, "holds");
    assert_checked(&folder, &body.replace("LENGTH", "3"), claim, 1, "`out` depends on `key` at the end");
    let branching = "var out: u8 = 0; let n: u8 = key[7] & 1; fill(&key); out = fold(&key, LENGTH * n as u64);";
    assert_checked(&folder, &branching.replace("LENGTH", "2"), claim, 0, "holds");
    assert_checked(&folder, &branching.replace("LENGTH", "1"), claim, 1, "`out` depends on `key` at the end");
    assert_checked(
        &folder,
        "assume key[0] > key[0]; fill(&key);",
        "forall a in S :: a.key[0] == 1",
        2,
        "no run of `S`",
    );
}
