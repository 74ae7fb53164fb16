//! Solvers that do not work, and signals during a question. No verdict may come of them, and no child be left.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;

use crate::support::{command, folder_with, repository, run};

/// It holds, and only a solver can tell.
const MODEL: &str = "system P { var n: int; observe; } check c: forall a in P :: always a.n * a.n != 7;";

/// A script in Z3's place. It tells a version, and then does one thing for each batch of commands, in which `finish`
/// ends an answer. The number of each of its processes goes to the file `children`.
fn with_solver(model: &str, version: &str, then: &str) -> TempDir {
    let folder = folder_with("m.twin", model);
    let script = format!(
        r#"#!/bin/sh
        finish() {{ line=${{line##*(echo }}; echo "${{line%)}}"; }}
        read -r line; echo '(:version "{version}")'; finish
        echo $$ >> children
        {then}"#
    );
    // A file that this process has written may still be open in a child of another test, and cannot be run.
    fs::write(folder.path().join("text"), script).unwrap();
    assert!(Command::new("install").args(["text", "solver"]).current_dir(&folder).status().unwrap().success());
    folder
}

fn start(folder: &Path, arguments: &[&str]) -> Child {
    let mut command = command(folder, arguments);
    command.env("TWINPROOF_Z3", folder.join("solver")).env("TWINPROOF_CVC5", folder.join("solver"));
    command.stdout(Stdio::piped()).spawn().unwrap()
}

fn children(folder: &Path) -> Vec<String> {
    fs::read_to_string(folder.join("children")).unwrap_or_default().lines().map(str::to_owned).collect()
}

fn eventually(condition: impl Fn() -> bool) -> bool {
    (0..3000).any(|_| {
        sleep(Duration::from_millis(10));
        condition()
    })
}

/// The exit code and the output, once no child is left.
fn finish(twinproof: Child, folder: &Path) -> (Option<i32>, String) {
    let output = twinproof.wait_with_output().unwrap();
    let is_gone =
        |id: &String| !fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    assert!(eventually(|| children(folder).iter().all(is_gone)), "a child is left");
    (output.status.code(), String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" "))
}

fn each_batch(action: &str) -> String {
    format!("while read -r line; do {action}; done")
}

#[test]
fn a_solver_that_crashes_or_prints_rubbish_gives_no_verdict() {
    let framed = |answer: &str, values: &str| {
        each_batch(&format!(
            "case $line in *check-sat*) printf '(:rlimit 1)\\n{answer}\\n(:rlimit 2)\\n';; *) echo '{values}';; esac; finish"
        ))
    };
    for (version, then, message) in [
        ("4.8.12", "exit".into(), "is version 4.8.12"),
        ("5.0.0", each_batch("exit 1"), "keeps crashing"),
        ("5.0.0", each_batch("kill -9 $$"), "keeps crashing"),
        ("5.0.0", each_batch(r#"echo '(error "no")'; echo unsat; finish"#), "keeps crashing"),
        ("5.0.0", each_batch("echo unsat; finish"), "keeps crashing"),
        ("5.0.0", each_batch("echo unsat; echo unsat; echo unsat; finish"), "keeps crashing"),
        ("5.0.0", each_batch(r"printf '\377\376\n'; finish"), "keeps crashing"),
        ("5.0.0", framed("unsatisfiable", ""), "keeps crashing"),
        ("5.0.0", framed("sat", "((v2 3))"), "keeps crashing"),
        ("5.0.0", framed("sat", "((((("), "keeps crashing"),
        ("5.0.0", "exec yes 'unsat, and more of it, on lines without end'".into(), "keeps crashing"),
        ("5.0.0", "exec cat /dev/zero".into(), "keeps crashing"),
    ] {
        let folder = with_solver(MODEL, version, &then);
        let (code, text) = finish(start(folder.path(), &["check", "m.twin"]), folder.path());
        assert!(code == Some(3) && text.contains(message), "{then}\n{text}");
    }
    let folder = folder_with("m.twin", MODEL);
    let (code, text) = finish(start(folder.path(), &["check", "m.twin"]), folder.path());
    assert!(code == Some(3) && text.contains("pip install"), "{text}");
}

#[test]
fn a_solver_that_hangs_ends_with_the_time_limit() {
    // Its questions are larger than a pipe.
    let large = "system P { var t: [int; 4000]; observe; } check c: forall a in P :: always forall i in 0..4000 :: a.t[i] * a.t[i] != 7;";
    let helper = "sleep 600 & echo $! >> children; wait";
    for (model, then) in [(MODEL, &each_batch(":")[..]), (large, "exec sleep 600"), (MODEL, helper)] {
        let folder = with_solver(model, "5.0.0", then);
        let (code, text) = finish(start(folder.path(), &["check", "m.twin", "--timeout", "1"]), folder.path());
        assert!(code == Some(3) && text.contains("time limit"), "{then}\n{text}");
    }
}

#[test]
fn the_memory_of_the_solver_counts() {
    let folder = with_solver(MODEL, "5.0.0", "exec dd if=/dev/zero of=/dev/null bs=300M 3>&1");
    let (code, text) = finish(start(folder.path(), &["check", "m.twin", "--memory", "200M"]), folder.path());
    assert!(code == Some(3) && text.contains("memory limit"), "{text}");
}

#[test]
fn a_signal_during_a_question_leaves_no_child() {
    for (signal, expected) in [("INT", Some(3)), ("TERM", None), ("KILL", None)] {
        let folder = with_solver(MODEL, "5.0.0", "exec sleep 600");
        let twinproof = start(folder.path(), &["check", "m.twin", "--timeout", "inf"]);
        assert!(eventually(|| !children(folder.path()).is_empty()));
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", twinproof.id())]).status().unwrap().success()
        );
        let (code, text) = finish(twinproof, folder.path());
        assert!((code == expected || code == Some(3)) && !text.contains("holds"), "{signal}: {code:?} {text}");
    }
}

#[test]
fn certify_accepts_nothing_that_its_solver_has_not_confirmed() {
    let invariant = fs::read_to_string(repository().join("examples/networks/mutex.twin")).unwrap();
    let solvers = [
        ("z3", "5.0.0", each_batch("exit 1")),
        ("cvc5", "1.0.0", each_batch("case $line in *check-sat*) echo unknown;; esac; finish")),
        ("cvc5", "1.0.0", each_batch("echo unsupported; echo unsat; finish")),
        ("cvc5", "0.0.7", each_batch("echo unsat; finish")),
        ("z3", "5.0.0", each_batch(r#"echo '(error "no")'; echo unsat; finish"#)),
    ];
    let claims = [(MODEL, "c"), (&invariant[..], "exclusive")];
    for ((solver, version, then), (model, name)) in solvers.iter().flat_map(|it| claims.map(|claim| (it, claim))) {
        let files = ["m.twin", "--only", name, "--evidence", "e.json"];
        let folder = with_solver(model, version, then);
        assert_eq!(run(folder.path(), &[&["check"], &files[..]].concat(), "").0, 0);
        let certify = start(folder.path(), &[&["certify", "--solver", solver], &files[..]].concat());
        let (code, text) = finish(certify, folder.path());
        let (wanted, word) = if *version == "0.0.7" { (3, "unproved") } else { (1, "refused") };
        assert!(code == Some(wanted) && text.starts_with(word), "{then}\n{text}");
    }
}

#[test]
#[ignore = "needs cvc5"]
fn cvc5_certifies_the_examples_without_z3() {
    let folder = TempDir::new().unwrap();
    for name in ["programs/billing", "programs/constant_time", "programs/masking", "opacity/unbounded"] {
        let model = repository().join(format!("examples/{name}.twin"));
        let files = [model.to_str().unwrap(), "--evidence", "e.json"];
        run(folder.path(), &[&["check"], &files[..]].concat(), "");
        let mut certify = command(folder.path(), &[&["certify", "--solver", "cvc5"], &files[..]].concat());
        let output = certify.env("TWINPROOF_Z3", "missing").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
}
