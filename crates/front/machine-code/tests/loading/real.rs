//! What other toolchains build: Rust, and the system's libsodium if it is installed.

use twinproof_budget::Budget;
use twinproof_machine_code::elf;

use crate::workshop::*;

#[test]
fn rust_libraries_and_programs_run() {
    let workshop = Workshop::new();
    let source = r#"
        thread_local!(static CALLS: std::cell::RefCell<Vec<u64>> = Default::default());
        #[no_mangle]
        pub extern "C" fn digits(n: u64) -> u64 {
            CALLS.with_borrow_mut(|calls| calls.extend(0..n));
            CALLS.with_borrow(|calls| format!("{calls:?}")).bytes().filter(u8::is_ascii_digit).count() as u64
        }
        pub fn main() {
            assert_eq!(std::env::args().count(), 1);
            println!("{}", digits(20));
        }"#;
    workshop.write("it.rs", source);
    let build =
        |kind: &str| [workshop.make(kind, &format!("rustc -O --edition 2021 --crate-type {kind} it.rs -o {kind}"))];
    for kind in ["cdylib", "staticlib"] {
        let linked = elf::link_for(&build(kind), &[("digits", None)], &Budget::unlimited()).unwrap();
        assert_eq!(call(&linked, "digits", &[20]), 30);
    }
    assert_eq!(run_main(&link(&build("bin"))), 0);
}

#[test]
fn libsodium_works_through_its_dispatch() {
    let source = r#"
        int sodium_init(void), sodium_runtime_has_avx2(void), crypto_generichash(); void *sodium_malloc(long), sodium_free(void *);
        long f(void) {
            if (sodium_init() || !sodium_runtime_has_avx2()) return 0;
            long *hash = sodium_malloc(64);
            crypto_generichash(hash, 64L, "abc", 3L, 0L, 0L);
            long first = *hash;
            sodium_free(hash);
            return first;
        }"#;
    for name in ["libsodium.so.23", "libsodium.a"] {
        let Ok(bytes) = std::fs::read(format!("/usr/lib/x86_64-linux-gnu/{name}")) else { continue };
        let files = [cc("user.o", OBJECT, source), (name.to_owned(), bytes.into())];
        let linked = elf::link_for(&files, &[], &Budget::unlimited()).unwrap();
        assert_eq!(call(&linked, "f", &[]).swap_bytes(), 0xba80_a53f_981c_4d0d);
    }
}
