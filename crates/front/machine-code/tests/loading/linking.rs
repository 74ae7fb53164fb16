//! Formats, relocations, symbols, constructors and frames.

use twinproof_budget::Budget;
use twinproof_machine::LeakKind;
use twinproof_machine_code::elf;

use crate::workshop::*;

/// Has most kinds of relocation. `all(1)` is 1111111.
pub const EVERYTHING: &str = r#"
    long common, data = 10, *pointer = &data;
    static long hidden = 100, *const pointers[] = {&hidden, &data, &hidden, &hidden};
    __thread long local = 1000, zeroed;
    static __thread long *local_pointer = &hidden, other __attribute__((aligned(64))) = 9900;
    static long started;
    __attribute__((constructor(102))) static void second(void) { started *= 1000; }
    __attribute__((constructor(101))) static void first(void) { started = 100; }
    static long chosen(void) { return 500000; }
    static void *choose(void) { return chosen; }
    long indirect(void) __attribute__((ifunc("choose")));
    static long own_indirect(void) __attribute__((ifunc("choose")));
    extern long absent(void) __attribute__((weak));
    void change(long *p) { local_pointer = p; other++; }
    long all(long one) {
        volatile char guarded[32] = {0};
        common += one;
        return common + *pointer + *pointers[one + 1] + local + zeroed + *local_pointer + other + started + indirect()
            + own_indirect() + (absent ? absent() : 0) + guarded[one];
    }
    int main(int argc, char **argv) { return all(argc) + (argv[1] != 0) + (argv[0][0] == 0); }
"#;

#[test]
fn every_format_and_model_gives_the_same_result() {
    let libraries = ["", "-fno-plt", "-mtls-dialect=gnu2", "-ftls-model=initial-exec", "-Wl,-z,pack-relative-relocs"];
    let objects =
        ["-fPIC", "-fPIC -fno-plt -mtls-dialect=gnu2", "-fno-pic", "-fPIE -ffunction-sections -fdata-sections"];
    let libraries = libraries.iter().map(|flags| format!("{SHARED} {flags}"));
    let objects = objects.iter().chain(&["-fPIC -mcmodel=large"]).map(|flags| format!("{OBJECT} {flags}"));
    for flags in libraries.chain(objects) {
        let file = cc("file", &format!("{flags} -fcommon -fstack-protector-all"), EVERYTHING);
        assert!(elf::is_elf(&file.1));
        assert_eq!(call(&link(&[file]), "all", &[1]), 1_111_111, "{flags}");
    }
    for flags in ["-O2 -pie -fPIE", "-O0 -no-pie -fno-pic", "-O2 -s", "-O2 -s -no-pie", OBJECT] {
        assert_eq!(run_main(&link(&[cc("program", flags, EVERYTHING)])), 1_111_111, "{flags}");
    }
}

#[test]
fn an_executable_shares_variables_and_functions_with_its_library() {
    let library = "
        long value = 5, *pointer = &value, order; __thread long local = 7;
        long hook(void) { return 1; }
        __attribute__((constructor)) static void start(void) { order = 3; }
        long sum(void) { return value + local + hook(); }
        void *address(void) { return sum; }";
    let program = "
        extern long value, *pointer, order, sum(void); extern __thread long local; void *address(void);
        __thread char own[3] = {9};
        long hook(void) { return 1000; }
        __attribute__((constructor)) static void start(void) { order *= 10000; }
        int main(void) { value += *pointer; local += own[0]; return sum() + order + (address() != sum); }";
    let workshop = Workshop::new();
    let library = workshop.cc("lib.so", SHARED, library);
    for flags in ["-O2 lib.so", "-O2 -no-pie -fno-pic lib.so"] {
        let program = workshop.cc("program", flags, program);
        assert_eq!(run_main(&link(&[library.clone(), program.clone()])), 31026);
        assert_has(&refusal(&[program]), "which none of the given files defines");
    }
}

#[test]
fn constructors_of_a_needed_library_run_first() {
    let start = "__attribute__((constructor)) static void start(void)";
    let base = cc("base.so", SHARED, &format!("long base; {start} {{ base = 4; }}"));
    let user =
        format!("extern long base; static long seen; {start} {{ seen = base; }} long get(void) {{ return seen; }}");
    let user = cc("user.so", SHARED, &user);
    for files in [[base.clone(), user.clone()], [user, base]] {
        assert_eq!(call(&link(&files), "get", &[]), 4);
    }
}

#[test]
fn a_fragment_of_init_runs() {
    let source = r#"static long seen; void start(void) { seen = 16 + (long)__builtin_frame_address(0) % 16; }
        long get(void) { return seen; } __asm__(".section .init; call start@PLT; .text");"#;
    for flags in [SHARED, OBJECT] {
        assert_eq!(call(&link(&[cc("file", flags, source)]), "get", &[]), 16);
    }
}

#[test]
fn two_builds_stay_apart() {
    for (flags, weak) in [(SHARED, ""), (OBJECT, ""), (OBJECT, "__attribute__((weak))")] {
        let source =
            |n| format!("{weak} __attribute__((noipa)) long g(void) {{ return {n}; }} long f(void) {{ return g(); }}");
        let mut files = vec![cc("a", flags, &source(1)), cc("b", flags, &source(2))];
        files[1].0 = "builds/b".into();
        let linked = link(&files);
        for (file, result) in [("a", 1), ("b", 2), ("builds/b", 2)] {
            assert_eq!(trace(&linked, linked.function("f", Some(file)).unwrap(), &[]).0, Ok(result));
        }
        assert_has(&linked.function("f", None).unwrap_err().to_string(), "both a and builds/b define `f`");
        files.push(cc("c", flags, "long f(void); long h(void) { return f(); }"));
        assert_has(&refusal(&files), "cannot load c: it uses `f`, which both a and builds/b define");
    }
}

#[test]
fn strong_and_larger_definitions_win_among_object_files() {
    let weak =
        "long table[1]; __attribute__((weak)) long g(void) { return 1; } long f(void) { table[0] = 5; return g(); }";
    let strong = "long table[100]; long g(void) { return table[0] + table[99] + 10; }";
    let linked = link(&[cc("a.o", "-O2 -c -fcommon", weak), cc("b.o", "-O2 -c -fcommon", strong)]);
    assert_eq!(call(&linked, "f", &[]), 15);
}

#[test]
fn a_reference_gets_its_version() {
    let workshop = Workshop::new();
    workshop.write("versions", "V1 { global: f; }; V2 { global: f; } V1;");
    let source = r#"long one(void) { return 1; } long two(void) { return 2; } __asm__(".symver one, f@V1; .symver two, f@@V2");"#;
    let library = workshop.cc("lib.so", &format!("{SHARED} -Wl,--version-script=versions"), source);
    let source = r#"long old(void); __asm__(".symver old, f@V1"); long g(void) { return old(); }"#;
    let linked = link(&[workshop.cc("user.so", &format!("{SHARED} lib.so"), source), library]);
    assert_eq!([call(&linked, "f", &[]), call(&linked, "g", &[])], [2, 1]);
}

#[test]
fn an_archive_gives_only_the_members_that_are_needed() {
    let workshop = Workshop::new();
    workshop.cc("g.o", OBJECT, "long g(void) { return 4; }");
    workshop.cc("f.o", OBJECT, "long g(void); long f(void) { return g() + 1; }");
    workshop.cc("bad.o", OBJECT, "void lost(void); __attribute__((constructor)) void unused(void) { lost(); }");
    let files = [workshop.make("lib.a", "ar rcs lib.a g.o f.o bad.o")];
    assert!(elf::is_elf(&files[0].1));
    let linked = elf::link_for(&files, &[("f", None), ("unuzed", None)], &Budget::unlimited()).unwrap();
    assert_eq!(call(&linked, "f", &[]), 5);
    assert_has(&linked.function("unuzed", None).unwrap_err().to_string(), "did you mean `unused`?");
    assert_has(&refusal(&files), "lib.a(bad.o): its constructor `unused` cannot be run: in `lost` it calls `lost`");
}

#[test]
fn what_is_missing_matters_only_where_it_is_used() {
    let source = "extern long table[]; long lost(void);
        long f(long n) { return n == 1 ? lost() : n == 2 ? table[1000] : n > 2 ? table[n] : 7; }";
    for flags in ["-O0 -shared -fPIC", "-O0 -c -fPIC", "-O0 -c -fPIE", "-O0 -c -fno-pic"] {
        let linked = link(&[cc("file", flags, source)]);
        assert_eq!(call(&linked, "f", &[0]), 7);
        assert_has(&obstacle(&linked, "f", &[1]), "unsupported: calls `lost`");
        assert_has(&obstacle(&linked, "f", &[2]), "unsupported: uses `table`");
        assert_has(&obstacle(&linked, "f", &[3]), "unsupported: uses `table`");
    }
}

#[test]
fn a_function_that_cannot_be_called_is_explained() {
    let source = "long count; __attribute__((used)) static void inner(void) {} void lib_ref_encrypt(void) {}";
    let linked = link(&[cc("lib.so", SHARED, source)]);
    let error = |name, file| linked.function(name, file).unwrap_err().to_string();
    assert_eq!(error("encrypt", None), "lib.so exports no function `encrypt`; did you mean `lib_ref_encrypt`?");
    assert_has(&error("inner", None), "it is static or hidden");
    assert_has(&error("count", None), "is a variable");
    assert_has(&error("count", Some("ib.so")), "ib.so is not among the given files");
    assert_has(&linked.main().err().unwrap().to_string(), "no given file is an executable");
}

#[test]
fn constants_cannot_be_written() {
    let source = "long x, *const table[] = {&x}; void f(long i) { ((long *volatile *)table)[i] = 0; }";
    for flags in [SHARED, "-O2 -c -fPIC"] {
        assert_has(&obstacle(&link(&[cc("file", flags, source)]), "f", &[0]), "fault: writes at");
    }
}

#[test]
fn frames_show_inlined_functions_or_else_symbols() {
    let source = "static inline long inner(long a, long b) {\n return a / b;\n}\nlong outer(long a, long b) {\n return inner(a, b) + 1;\n}";
    let inlined = [("inner", Some(2)), ("outer", Some(5))];
    for (debug, expected) in [("-gdwarf-4", &inlined[..]), ("-gdwarf-5", &inlined), ("-g0", &[("outer", None)])] {
        for flags in [SHARED, "-O2 -c -ffunction-sections"] {
            let linked = link(&[cc("file", &format!("{flags} {debug}"), source)]);
            let (_, trace) = trace(&linked, linked.function("outer", None).unwrap(), &[1 << 40, 3]);
            let &(_, division, _) = trace.0.iter().find(|leak| leak.0 == LeakKind::Division).unwrap();
            let frames = linked.image.code.frames(division);
            let found: Vec<_> = frames.iter().map(|frame| (frame.function.as_deref().unwrap(), frame.line)).collect();
            assert_eq!(found, expected, "{flags} {debug}");
            assert_eq!(frames[0].file.as_ref().is_some_and(|file| file.ends_with("source.c")), debug != "-g0");
            assert_has(&linked.image.code.instruction(division).unwrap(), "idiv");
        }
    }
}
