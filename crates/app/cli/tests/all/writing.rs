//! Every command that writes, with a full disk, a closed pipe, an open descriptor, a terminal and Ctrl-C.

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

fn shell(folder: &Path, script: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_twinproof")]).current_dir(folder);
    shell
}

#[test]
fn a_path_that_names_a_descriptor_is_appended_to() {
    let folder = folder();
    let log = folder.path().join("log");
    for line in WRITING {
        for (path, number) in [("/dev/stdout", 1), ("/dev/stderr", 2), ("/dev/fd/7", 7), ("/proc/self/fd/7", 7)] {
            fs::write(&log, OLD).unwrap();
            let script = format!("{{ \"$0\" {line} {path}; printf end >&{number}; }} {number}>> log");
            let (_, errors) = ending(&mut shell(folder.path(), &script));
            let text = fs::read_to_string(&log).unwrap();
            let added = text.strip_prefix(OLD).and_then(|rest| rest.strip_suffix("end"));
            assert!(
                added.is_some_and(|added| !added.is_empty() && !added.contains("cannot write")),
                "{script}: {errors}"
            );
        }
    }
}

#[test]
fn outputs_that_share_a_descriptor_follow_each_other() {
    let folder = folder();
    ending(&mut shell(folder.path(), "\"$0\" check m.twin --sarif /dev/stdout --evidence /dev/fd/1 --json > log"));
    let text = fs::read_to_string(folder.path().join("log")).unwrap();
    let documents: Result<Vec<serde_json::Value>, _> = serde_json::Deserializer::from_str(&text).into_iter().collect();
    assert_eq!(documents.unwrap().len(), 3);
}

#[test]
fn a_descriptor_that_cannot_take_the_output_is_refused() {
    let folder = folder();
    for line in [
        "export m.twin -o /dev/fd/7 7< old.twin",
        "export m.twin -o /dev/fd/7 7>&-",
        "check m.twin --html old.twin --sarif /dev/fd/7 7>> old.twin",
    ] {
        assert_eq!(ending(&mut shell(folder.path(), &format!("\"$0\" {line}"))).0, Some(2), "{line}");
        assert_untouched(folder.path(), line);
    }
}

/// A control sequence in seven bits and in eight, a delete, and a reversal of the text.
const UNSAFE: &str = "\u{1b}[2J\u{9b}2J\u{7f}\u{202e}";

fn has_unsafe(text: &str) -> bool {
    text.contains(['\u{1b}', '\u{9b}', '\u{7f}', '\u{202e}'])
}

fn folder_with_unsafe_name() -> TempDir {
    let folder = folder_with("m.twin", MODEL.replace("on a", &format!("on a, \"é{UNSAFE}\"")));
    fs::write(folder.path().join("events"), format!("é{UNSAFE}\n")).unwrap();
    folder
}

#[test]
fn json_escapes_what_a_terminal_would_obey() {
    let folder = folder_with_unsafe_name();
    let property = format!("noninference(A,high:{{\"é{UNSAFE}\",a}})");
    for line in [
        "monitor m.twin --events events --json".to_owned(),
        format!("check m.twin -e {property} --json --evidence /dev/stdout"),
    ] {
        let text = String::from_utf8(twinproof(folder.path(), &line).output().unwrap().stdout).unwrap();
        assert!(!has_unsafe(&text) && text.contains(r"é\u001b[2J\u009b2J\u007f\u202e"), "{line}: {text}");
    }
}

#[test]
fn an_export_is_escaped_for_a_terminal_only() {
    let folder = folder_with_unsafe_name();
    for options in ["", " --format fsm", " -o /dev/stdout"] {
        let piped = twinproof(folder.path(), &format!("export m.twin{options}")).output().unwrap();
        assert!(String::from_utf8(piped.stdout).unwrap().contains(UNSAFE), "{options}");
        let line = format!("NO_COLOR=1 '{}' export m.twin{options} 2> /dev/null", env!("CARGO_BIN_EXE_twinproof"));
        // `script` lends a terminal, where it is installed.
        if let Ok(shown) = Command::new("script").args(["-qc", &line, "/dev/null"]).current_dir(&folder).output() {
            let text = String::from_utf8(shown.stdout).unwrap();
            assert!(!has_unsafe(&text) && text.contains(r"é\u{1b}[2J"), "{options}: {text}");
        }
    }
}
