//! Work that never comes back: a solver that survives being killed, and input that never arrives.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{command, folder_with, run};

const MODEL: &str = "
    system P { var n: int; observe; }
    check before: noninference(traces(h l), high: {h});
    check stuck: forall a in P :: always a.n * a.n != 7;
    check after: noninference(traces(h l | l), high: {h});";

/// It leaves its process group, keeps its output open without a word, and ends with its input.
const SOLVER: &str = "#!/bin/sh\nexec setsid sh -c 'while read -r line; do :; done'\n";

fn folder() -> TempDir {
    let folder = folder_with("m.twin", MODEL);
    // A file that this process has written may still be open in a child of another test, and cannot be run.
    fs::write(folder.path().join("text"), SOLVER).unwrap();
    assert!(Command::new("install").args(["text", "solver"]).current_dir(&folder).status().unwrap().success());
    folder
}

fn with_stuck_solver(folder: &Path, line: &str) -> Command {
    let mut command = command(folder, &line.split(' ').collect::<Vec<_>>());
    command.args(["--timeout", "1"]).env("TWINPROOF_Z3", folder.join("solver"));
    command
}

fn verdicts(output: &Output) -> Vec<String> {
    let results: Value = serde_json::from_slice(&output.stdout).unwrap();
    results["checks"].as_array().unwrap().iter().map(|check| check["verdict"].as_str().unwrap().to_owned()).collect()
}

/// The first two words of each line that starts a result.
fn headings(output: &Output) -> Vec<String> {
    let lines = str::from_utf8(&output.stdout).unwrap().lines().filter(|line| line.starts_with(char::is_alphabetic));
    lines.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_other_checks_go_on_and_all_files_are_written() {
    for jobs in [1, 3] {
        let folder = folder();
        let line = format!("check m.twin --json --evidence e.json --html p.html --jobs {jobs}");
        let output = with_stuck_solver(folder.path(), &line).output().unwrap();
        assert_eq!(verdicts(&output), ["violated", "unknown", "holds"]);
        assert_eq!(output.status.code(), Some(1));
        assert!(fs::read_to_string(folder.path().join("p.html")).unwrap().ends_with("</html>"));
        let (code, printed) = run(folder.path(), &["certify", "m.twin", "--evidence", "e.json"], "");
        assert!(code == 3 && printed.matches("accepted").count() == 2, "{printed}");
    }
}

#[test]
fn each_result_is_printed_once() {
    let folder = folder();
    let output = with_stuck_solver(folder.path(), "check m.twin --jobs 1").output().unwrap();
    assert_eq!(headings(&output), ["violated before:", "unknown stuck:", "holds after:"]);
}

#[test]
fn certify_goes_on_too() {
    let folder = folder();
    assert_eq!(run(folder.path(), &["check", "m.twin", "--evidence", "e.json"], "").0, 1);
    let output = with_stuck_solver(folder.path(), "certify m.twin --evidence e.json --threads 1").output().unwrap();
    assert_eq!(headings(&output), ["accepted before:", "unproved stuck:", "accepted after:"]);
    assert_eq!(output.status.code(), Some(3));
}

#[test]
fn what_is_known_is_reported_if_the_model_cannot_be_read_again() {
    let folder = folder();
    std::os::unix::fs::symlink("/dev/stdin", folder.path().join("piped.twin")).unwrap();
    let mut check = with_stuck_solver(folder.path(), "check piped.twin --json --jobs 1");
    let mut child = check.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(MODEL.as_bytes()).unwrap();
    assert_eq!(verdicts(&child.wait_with_output().unwrap()), ["violated", "unknown", "unknown"]);
}

#[test]
fn input_that_never_arrives_ends_with_the_time_limit() {
    let folder = folder();
    assert!(Command::new("mkfifo").arg("silent.twin").current_dir(&folder).status().unwrap().success());
    for (line, is_json) in [
        ("check silent.twin --json --evidence new.twin", true),
        ("solve silent.twin --json --solution new.twin", true),
        ("certify m.twin --evidence silent.twin", false),
        ("export silent.twin -o new.twin", false),
        ("repair silent.twin -o new.twin", false),
    ] {
        let arguments: Vec<_> = line.split(' ').chain(["--timeout", "0.1"]).collect();
        let output = command(folder.path(), &arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{line}");
        assert_eq!(serde_json::from_slice::<Value>(&output.stdout).is_ok(), is_json, "{line}");
        assert!(!folder.path().join("new.twin").exists(), "{line}");
    }
}
