//! Every reader, on files as users save them and on files that once found a fault.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::support::{command, folder_with, repository};

const INPUTS: &str = "crates/app/cli/tests/inputs";
const MONITOR: &str = "monitor examples/opacity/robot.twin --only two_events_later";

/// Runs a command line in the repository, with the file in place of `{}` and as its input.
fn result(line: &str, name: &str, bytes: &[u8]) -> (Option<i32>, String) {
    let folder = folder_with(name, bytes);
    let path = folder.path().join(name);
    let arguments: Vec<&str> =
        line.split(' ').map(|word| if word == "{}" { path.to_str().unwrap() } else { word }).collect();
    let output =
        command(&repository(), &arguments).stdin(Stdio::from(fs::File::open(&path).unwrap())).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn a_file_gives_one_result_however_it_is_saved() {
    let sample = |path: &str| (path.to_owned(), fs::read_to_string(repository().join(path)).unwrap());
    let own = |name: &str| sample(&format!("{INPUTS}/{name}"));
    let stored = folder_with("evidence.json", "");
    let stored = stored.path().join("evidence.json");
    command(&repository(), &["check", "examples/mailbox.twin", "--evidence", stored.to_str().unwrap()])
        .output()
        .unwrap();
    let evidence = ("evidence.json".to_owned(), fs::read_to_string(stored).unwrap().replace("},", "},\n"));
    let (export, on_arbiter) = ("export {} --format twin", "check examples/traces/arbiter.smv {}");
    let leaks = "check {} -e noninterference(M,secret:{key},visible:{out})";
    let stays = "check {} -e noninterference(M,secret:{key},visible:{out},assume:!open)";
    let (certify, from_file) = (format!("solve {INPUTS}/game.pg --certify {{}}"), format!("{MONITOR} --events {{}}"));
    for (line, (path, text)) in [
        ("check {}", sample("examples/mailbox.twin")),
        (export, own("door.aut")),
        (export, own("door.fsm")),
        (export, own("door.gen")),
        (export, own("door_xml.gen")),
        (export, own("door.mata")),
        (export, own("bits.mata")),
        ("export {}", own("words.smv")),
        (on_arbiter, sample("examples/traces/same_grants.ah")),
        (on_arbiter, sample("examples/traces/hides_requests.hq")),
        (on_arbiter, sample("examples/traces/fair_turns.hp")),
        ("check {}", own("count.hyena")),
        (leaks, own("latch.aag")),
        (leaks, own("latch.btor2")),
        (stays, own("latch.v")),
        ("solve {}", own("game.pg")),
        (&certify, own("game.sol")),
        ("certify examples/mailbox.twin --evidence {}", evidence),
        (&from_file, own("robot.events")),
        (MONITOR, own("robot.events")),
    ] {
        let extension = Path::new(&path).extension().unwrap().to_str().unwrap();
        let (name, capitals) = (format!("saved.{extension}"), format!("saved.{}", extension.to_uppercase()));
        let clean = result(line, &name, text.as_bytes());
        assert!(matches!(clean.0, Some(0 | 1)), "{path}: {}", clean.1);
        for (how, name, bytes) in [
            ("with a byte order mark", &name, format!("\u{feff}{text}").into_bytes()),
            ("in UTF-16LE", &name, utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)),
            ("in UTF-16BE", &name, utf16(&text, u16::to_be_bytes)),
            ("with CRLF", &name, text.replace('\n', "\r\n").into_bytes()),
            ("with CR", &name, text.replace('\n', "\r").into_bytes()),
            ("with blank lines", &name, format!("\n{}", text.replace('\n', " \n\t\n")).into_bytes()),
            ("without a last line end", &name, text.trim_end().into()),
            ("with a capital extension", &capitals, text.clone().into_bytes()),
        ] {
            assert_eq!(result(line, name, &bytes), clean, "{path} {how}");
        }
    }
}

#[test]
fn inputs_that_once_found_a_fault_get_a_verdict_or_an_error() {
    for entry in repository().join(INPUTS).join("faults").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let line = match path.extension().unwrap().to_str().unwrap() {
            "twin" | "hyena" => "check {} --timeout 1",
            "ah" | "hq" | "hp" => "check examples/traces/arbiter.smv {}",
            "pg" => "solve {} --verify",
            _ => "check {} --timeout 1 -e opacity(M,secret:final)",
        };
        let (code, printed) = result(line, path.file_name().unwrap().to_str().unwrap(), &fs::read(&path).unwrap());
        assert!(matches!(code, Some(0..=3)), "{}: {printed}", path.display());
    }
}
