//! The models of the C library: their results, their faults, and what they leak.

use twinproof_machine_code::elf::Linked;

use crate::workshop::*;

const HEADERS: [&str; 12] = [
    "assert",
    "errno",
    "fcntl",
    "pthread",
    "stdint",
    "stdio",
    "stdlib",
    "string",
    "strings",
    "sys/mman",
    "sys/random",
    "unistd",
];

/// A library whose `f(n)` runs statement `n`, in which `x` is its second argument.
fn statements(flags: &str, statements: &[&str]) -> Linked {
    let mut source: String = HEADERS.iter().map(|header| format!("#include <{header}.h>\n")).collect();
    source += "static int runs; static void run(void) { runs++; }\n";
    source += "long f(long n, long x) { char a[8] = \"abcabc\", b[8] = \"abd\", *p, *q; switch (n) {\n";
    source.extend(statements.iter().enumerate().map(|(n, text)| format!("case {n}: {{ {text}; }} break;\n")));
    link(&[cc("lib.so", &format!("-shared -fPIC -D_GNU_SOURCE {flags}"), &(source + "} return 0; }"))])
}

#[test]
fn routines_give_the_right_results() {
    let facts = [
        "return memcpy(a, b, 3) == a && !strcmp(a, \"abdabc\")",
        "memmove(a + 1, a, 4); return !strcmp(a, \"aabcac\")",
        "return mempcpy(a, b, 2) == a + 2 && memset(a, 0x141, 2) == a && !strcmp(a, \"AAcabc\")",
        "explicit_bzero(a + 4, 1); bzero(b, 1); return strlen(a) == 4 && strlen(b) == 0 && strnlen(a, 2) == 2",
        "b[0] = 200; return memcmp(a, b, 0) == 0 && memcmp(a, b, 1) < 0 && memcmp(b, a, 1) > 0 && !bcmp(a, a + 3, 3)",
        "return strcmp(a, b) < 0 && strcmp(a, a + 3) > 0 && !strncmp(a, b, 2) && !strncmp(b, \"abd\\0x\", 8)",
        "return strchr(a, 'c') == a + 2 && !strchr(a, 'd') && strchr(a, 0) == a + 6 && memchr(b, 0, 8) == b + 3",
        "return strrchr(a, 'a') == a + 3 && strrchr(b, 'a') == b && !strrchr(a, 'd') && !memchr(a, 'c', 2)",
        "strncpy(a, b, 5); return !memcmp(a, \"abd\\0\\0c\", 6) && !strcmp(strcpy(b, a + 5), \"c\")",
        "return stpcpy(p = strdup(a), b) == p + 3 && !strcmp(p, b)",
        "return strcat(b, a + 4) == b && strncat(b, a, 1) == b && !strcmp(b, \"abdbca\")",
        "return strspn(a, b) == 2 && strspn(a, a) == 6 && strcspn(b, a + 5) == 3 && strcspn(a + 2, b) == 1",
        "return !fopen(\"/etc/a.conf\", \"r\") && errno == ENOENT && access(\"/proc/sys/a\", 0) == -1 && getuid()",
        "p = malloc(17); q = malloc(0); return (long)p % 16 == 0 && (long)q % 16 == 0 && q >= p + 17",
        "p = strdup(a); q = realloc(p, 100); free(0); return !strcmp(q, a) && !memcmp(realloc(q, 2), a, 2)",
        "p = calloc(3, 5); q = aligned_alloc(256, 1); free(p); return q >= p + 15 && (long)q % 256 == 0",
        "return !posix_memalign((void **)&p, 64, 1) && (long)p % 64 == 0 && posix_memalign((void **)&q, 24, 1) == EINVAL",
        "p = mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0); return (long)p % 4096 == 0 && !mlock(p, 1) && !p[4095]",
        "errno = 5; return errno == 5 && sysconf(_SC_PAGESIZE) == 4096 && !getenv(a)",
        "return getrandom(a, 2, 0) == 2 && !getentropy(a + 2, 1) && !strcmp(a, \"\\xab\\xab\\xab\" \"abc\")",
        "return read(open(\"/dev/urandom\", 0), a, 1) == 1 && a[0] == '\\xab'",
        "static pthread_once_t once; pthread_once(&once, run); pthread_once(&once, run); return runs == 1",
        "pthread_key_t k; pthread_key_create(&k, 0); pthread_setspecific(k, a); return pthread_getspecific(k) == a",
        "return puts(a) >= 0 && fwrite(a, 2, 3, stderr) == 3 && putchar('x') == 'x' && printf(\"%5s%%\", a) >= 0",
    ];
    for flags in ["-O0 -fno-builtin", "-O1 -D_FORTIFY_SOURCE=2"] {
        let linked = statements(flags, &facts);
        for (n, fact) in (0..).zip(facts) {
            assert_eq!(call(&linked, "f", &[n]), 1, "{fact}");
        }
    }
}

#[test]
fn routines_fault_or_are_unsupported() {
    let cases = [
        ("abort()", "fault: calls `abort`"),
        ("assert(x == 0)", "fault: fails an assertion"),
        ("memcpy(a, b, x); puts(a)", "fault: overflows a buffer"),
        ("strcat(b, a); puts(b)", "fault: overflows a buffer"),
        ("strncat(b, a, x / 8); puts(b)", "fault: overflows a buffer"),
        ("strncat(b, a, x / 10); abort()", "fault: calls `abort`"),
        ("p = a; __asm__(\"\" : \"+r\"(p)); memset(p, 1, x); puts(p)", "fault: overwrites the canary"),
        ("free(a)", "fault: frees memory"),
        ("return (long)malloc(-x)", "unsupported: allocates more"),
        ("return (long)calloc(x << 32, 1L << 32)", "unsupported: allocates more"),
        ("printf(\"%f\", 1.0)", "unsupported: calls `__printf_chk` with a conversion"),
        ("open(a, 0)", "unsupported: calls `open` for a file"),
        ("fork()", "unsupported: calls `fork`"),
    ];
    let linked = statements("-O1 -D_FORTIFY_SOURCE=2 -fstack-protector-all", &cases.map(|case| case.0));
    for (n, (_, expected)) in (0..).zip(cases) {
        assert_has(&obstacle(&linked, "f", &[n, 40]), expected);
    }
}

#[test]
fn routines_leak_what_they_look_at_and_no_more() {
    let cases = [
        ("a[0] = x; memcpy(b, a, 8); memset(a, x, 8); explicit_bzero(b, 8)", false),
        ("a[0] = x; return memcmp(a, b, 3)", true),
        ("a[3] = x; return memcmp(a, b, 3)", false),
        ("a[1] = x - 'a'; return strlen(a)", true),
        ("memset(a, 0, x & 7)", true),
        ("malloc(x)", true),
        ("a[1] = x; puts(a)", true),
        ("a[1] = x; fwrite(a, 1, 2, stdout)", true),
        ("putchar(x)", true),
        ("printf(\"%02x\", x)", true),
        ("printf(\"%d %hhx %c\", x << 32, x << 8, x << 8, x)", false),
        ("printf(\"%zu\", x << 32)", true),
        ("printf(\"%*d\", x, 1)", true),
        ("a[1] = x; fprintf(stderr, \"%d%s\", 1, a)", true),
        ("printf(\"%d%d%d%d%d%d%d\", 1, 2, 3, 4, 5, 6, x)", true),
        ("printf(\"%d%d%d%d%d%d\", 1, 2, 3, 4, 5, 6, x)", false),
    ];
    let linked = statements("-O0 -fno-builtin", &cases.map(|case| case.0));
    let f = linked.function("f", None).unwrap();
    for (n, (statement, leaks)) in (0..).zip(cases) {
        let [first, second] = [b'a', b'b'].map(|x| trace(&linked, f, &[n, x.into()]));
        assert!(first.0.is_ok() && second.0.is_ok(), "{statement}: {:?}", first.0);
        assert_eq!(first.1 != second.1, leaks, "{statement}");
    }
    let (_, compared) = trace(&linked, f, &[1]);
    let frames = compared.0.iter().flat_map(|leak| linked.image.code.frames(leak.1));
    assert!(frames.filter_map(|frame| frame.function).any(|function| function == "memcmp"));
}
