//! What the command line says about programs and Hyena's files.

use std::fs;

use crate::support::{folder_with, repository, run};

#[test]
fn counterexamples_are_explained() {
    let model = "system P { var key: int = 0; var out: int = 0; var round: int = 0;
        loop { key = any; let pad: int = any; assume pad >= 0 || round < 1; out = key + pad; round = round + 1; observe; } }
        check c: forall a in P, b in P :: exists c in P :: always (c.round == a.round && c.key == a.key && c.out == b.out);
        system T { var key: u8; var table: [u8; 256];
        key = table[key]; }
        check d: constant_time(T, secret: {key});";
    let (code, text) = run(folder_with("m.twin", model).path(), &["check", "m.twin"], "");
    assert_eq!(code, 1);
    for part in [
        "up to observation 2",
        "closest c in P",
        "together:\n\n    c.key == a.key\n    c.out == b.out\n",
        "The index `key` at m.twin:5",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn unknown_says_how_deep_the_search_went() {
    let model = "system P { var n: int = 27; loop { observe; n = if n % 2 == 0 { n / 2 } else { 5 * n + 3 }; } }
        check c: forall a in P :: always a.n != 1000000000000000000000000000001;";
    let (code, text) = run(folder_with("m.twin", model).path(), &["check", "m.twin", "--timeout", "0.5", "--json"], "");
    let reason = r#""reason":{"kind":"time_limit","established":"no counterexample within"#;
    assert!(code == 3 && text.contains("So far: no counterexample within") && text.contains(reason), "{text}");
}

#[test]
fn hyena_files_are_checked_as_they_are_saved() {
    let text = fs::read_to_string(repository().join("examples/programs/counters.hyena")).unwrap();
    let saved =
        format!("\u{feff}{}(strategy (observations 1))(expect (outcome counterexample))", text.replace('\n', "\r\n"));
    let folder = folder_with("c.HYENA", saved);
    let (code, printed) = run(folder.path(), &["check", "c.HYENA", "--evidence", "e.json"], "");
    assert!(code == 1 && printed.contains("holds  c.1") && printed.contains("violated  c.2"), "{printed}");
    assert_eq!(run(folder.path(), &["certify", "c.HYENA", "--evidence", "e.json"], "").0, 0);
}

#[test]
fn bad_hyena_files_are_refused_with_the_place() {
    let deep = format!("(define-program p (let x int {}1{}))", "(- ".repeat(50_000), ")".repeat(50_000));
    let query = |formula: &str| format!("(define-program p (let x int) (observe)) (find-counterexample {formula})");
    let files = [
        ("(define-program p (observe)".to_owned(), "no partner"),
        ("(define-program p (let count int) (set cuont 1))".into(), "did you mean `count`"),
        ("(define-program p (if (nondet) (observe)))".into(), "expected `(then ...)`"),
        (query("(forall (traces p a) (exists (traces p b) (= x 1)))"), "more than one run"),
        (query("(exists (traces p a) (forall (traces p b) true))"), "must come before"),
        (query("(forall (traces q) true)"), "no program `q`"),
        (deep, "levels deep"),
    ];
    for (text, message) in files {
        let (code, printed) = run(folder_with("m.hyena", text).path(), &["check", "m.hyena"], "");
        assert!(code == 2 && printed.contains(message) && printed.contains("m.hyena:1:"), "{printed}");
    }
}
