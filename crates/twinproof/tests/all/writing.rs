//! Every command that writes, with a full disk, a closed pipe and Ctrl-C.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::support::{command, folder_with};

const MODEL: &str = "
    automaton A { init s; s -> t on a; s -> s on b; t -> s on c; }
    check c: opacity(A, secret: t, controllable: {a});";

/// Commands that print, with their exit codes when nobody reads that.
const PRINTING: [(&str, i32); 8] = [
    ("check m.twin", 1),
    ("check m.twin --json", 1),
    ("export m.twin", 0),
    ("repair m.twin", 0),
    ("solve g.pg", 0),
    ("monitor m.twin --events events", 3),
    ("simulate m.twin --runs 4000000000", 0),
    ("completions bash", 0),
];

/// Commands that write the file whose name follows.
const WRITING: [&str; 7] = [
    "check m.twin --evidence",
    "check m.twin --html",
    "check m.twin --sarif",
    "export m.twin --output",
    "repair m.twin --output",
    "solve g.pg --solution",
    "solve g.pg --dot",
];

const OLD: &str = "what an earlier run wrote";

fn folder() -> TempDir {
    let folder = folder_with("m.twin", MODEL);
    for (name, text) in [("g.pg", "0 0 0 0;"), ("events", "b\n"), ("old.twin", OLD)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn assert_untouched(folder: &Path, line: &str) {
    assert_eq!(fs::read_to_string(folder.join("old.twin")).unwrap(), OLD, "{line}");
    assert_eq!(folder.read_dir().unwrap().count(), 4, "{line} leaves a file behind");
}

fn twinproof(folder: &Path, line: &str) -> Command {
    command(folder, &line.split(' ').collect::<Vec<_>>())
}

fn ending(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn output_that_cannot_be_stored_is_an_error() {
    let folder = folder();
    for (line, _) in PRINTING {
        let (code, errors) = ending(twinproof(folder.path(), line).stdout(File::create("/dev/full").unwrap()));
        assert!(code == Some(2) && errors.contains("cannot write the output"), "{line}: {code:?} {errors}");
    }
}

#[test]
fn a_reader_that_has_gone_away_is_no_error_and_changes_no_verdict() {
    let folder = folder();
    for (line, expected) in PRINTING {
        let (_, writer) = std::io::pipe().unwrap();
        let (code, errors) = ending(twinproof(folder.path(), line).stdout(writer));
        assert!(code == Some(expected) && !errors.contains("error"), "{line}: {code:?} {errors}");
    }
}

#[test]
fn a_file_that_cannot_be_written_whole_leaves_the_old_one() {
    let folder = folder();
    for line in WRITING {
        let script = format!("ulimit -f 0 && exec \"$0\" {line} old.twin");
        let (code, errors) =
            ending(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_twinproof")]).current_dir(&folder));
        assert!(code == Some(2) && errors.contains("cannot write `old.twin`"), "{line}: {code:?} {errors}");
        assert_untouched(folder.path(), line);
    }
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let folder = folder();
    for line in ["check m.twin --html old.twin --sarif ./old.twin", "solve g.pg --dot new --solution ./new"] {
        let (code, errors) = ending(&mut twinproof(folder.path(), line));
        assert!(code == Some(2) && errors.contains("name the same file"), "{line}: {code:?} {errors}");
        assert_untouched(folder.path(), line);
    }
}

#[test]
fn ctrl_c_ends_the_work_as_unknown_and_leaves_the_old_file() {
    let folder = folder();
    let endless = "
        system S { event a, b; var n: 0..=1 << 60 = 0; loop { choose { emit a; n = n + 1; } or { emit b; } } }
        check c: opacity(S, secret: n < 0, controllable: {a});";
    fs::write(folder.path().join("m.twin"), endless).unwrap();
    for line in ["export m.twin --output old.twin", "repair m.twin --output old.twin"] {
        let mut child = twinproof(folder.path(), line).stderr(Stdio::piped()).spawn().unwrap();
        while !catches_ctrl_c(child.id()) {
            std::thread::yield_now();
        }
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        let said = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        assert!(child.wait().unwrap().code() == Some(3) && said.contains("interrupted"), "{line}: {said}");
        assert_untouched(folder.path(), line);
    }
}

/// Whether the process has its handlers, after which it starts its first thread.
fn catches_ctrl_c(process: u32) -> bool {
    fs::read_dir(format!("/proc/{process}/task")).unwrap().count() > 1
}
