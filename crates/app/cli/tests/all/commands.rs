//! `check`, `certify`, `monitor` and `repair`, as a user runs them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::Value;

use crate::support::{command, folder_with, repository, run};

const LEAKY: &str = "des (0, 3, 3)\n(0, \"secret(1)\", 1)\n(1, i, 2)\n(2, \"out\u{1b}[31m\", 0)\n";
const SECURE: &str = "des (0, 2, 1)\n(0, \"secret(1)\", 0)\n(0, out, 0)\n";
const POLICY: &str = "noninference(M, high: {secret})";
const ENDLESS: &str =
    "system S { event h, l; var n: 0..=1 << 60 = 0; loop { n = n + 1; choose { emit h; } or { emit l; } } }
    check endless: noninference(S, high: {h});";

fn in_repository(arguments: &[&str], typed: &str) -> (i32, String) {
    let folder = folder_with("robot.twin", fs::read(repository().join("examples/opacity/robot.twin")).unwrap());
    fs::copy(repository().join("examples/mailbox.twin"), folder.path().join("mailbox.twin")).unwrap();
    run(folder.path(), arguments, typed)
}

#[test]
fn the_readme_shows_what_its_example_prints() {
    let (code, printed) = in_repository(&["check", "mailbox.twin"], "");
    assert!(code == 1 && fs::read_to_string(repository().join("README.md")).unwrap().contains(&printed), "{printed}");
}

#[test]
fn attacks_are_told_in_the_names_of_the_model() {
    let model = "system T = traces(l (h n m | m) | n l);
        check deleted: deletion(T, visible: {l, m}, confidential: {h}, corrections: none);
        check inserted: insertion(T, visible: {l, m}, confidential: {h}, corrections: anywhere, admissible: {l});
        check separate: separability(T, high: {h});
        check final_too: included(traces(l | l m), T);
        check empty: noninference(T || traces(l m | n l h), high: {h});";
    assert_snapshot!(run(folder_with("t.twin", model).path(), &["check", "t.twin"], "").1);
    assert_snapshot!(in_repository(&["check", "robot.twin"], "").1);
}

#[test]
fn all_errors_are_shown_with_their_places() {
    let model = "events high = {secert};\nsystem S {\n  event out(0..=3);\n  var w: u8 = 300;\n  emit outt(1)\n  if w { }\n}\n\
        system T = traces(secret l);\ncheck a: noninferrence(T, high: high);\ncheck b: noninference(T, high: high);\n\
        check c: removal(T, visible: {l, secret}, confidential: {secret});\n";
    let folder = folder_with("bad.twin", model);
    let (code, printed) = run(folder.path(), &["check", "bad.twin"], "");
    assert_eq!(code, 2);
    assert_snapshot!(printed);
    fs::write(
        folder.path().join("bad.twin"),
        "system S { event up, down;\n  var n: 0..=1 = 0;\n  loop { n = n + 1; emit up; } }",
    )
    .unwrap();
    assert_snapshot!(run(folder.path(), &["check", "bad.twin", "-e", "noninference(S, high: {up})"], "").1);
}

#[test]
fn a_file_gives_one_result_however_it_is_saved_and_its_text_stays_text() {
    let utf16: Vec<u8> = format!("\u{feff}{LEAKY}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let saved = [LEAKY.into(), format!("\u{feff}{}", LEAKY.replace('\n', "\r\n\r\n")).into_bytes(), utf16];
    let results = saved.map(|bytes| run(folder_with("m.AUT", bytes).path(), &["check", "m.AUT", "-e", POLICY], ""));
    assert!(results.iter().all(|result| *result == results[0]));
    assert!(results[0].0 == 1 && results[0].1.contains("out\\u{1b}[31m"), "{}", results[0].1);
    let (code, printed) =
        run(folder_with("m.aut", b"des (0,1,1)\n(0,\xe9,0)").path(), &["check", "m.aut", "-e", POLICY], "");
    assert!(code == 2 && printed.contains("m.aut:2:4"), "{printed}");
}

#[test]
fn paths_start_at_the_file_that_names_them() {
    let folder = folder_with(
        "main.twin",
        "use \"parts/a.twin\"; use \"parts/b.twin\"; check own: noninference(A, high: {secret});",
    );
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("parts")).unwrap();
    write("parts/a.twin", "system A = import(\"a.aut\"); check foreign: included(A, traces(out));");
    write("parts/a.aut", SECURE);
    write("parts/b.twin", "use \"a.twin\";");
    assert_eq!(run(folder.path(), &["check", "main.twin"], "").0, 0);
    write("parts/b.twin", "use \"../main.twin\";");
    let (code, printed) = run(folder.path(), &["check", "main.twin"], "");
    assert!(code == 2 && printed.contains("uses itself"), "{printed}");
}

#[test]
fn a_limit_ends_in_unknown_and_bad_usage_in_2() {
    let folder = folder_with("m.twin", ENDLESS);
    for (limit, reason) in [(["--timeout", "0.05"], "time limit"), (["--memory", "1M"], "memory limit")] {
        let (code, printed) = run(folder.path(), &[&["check", "m.twin", "--json"], &limit[..]].concat(), "");
        let check = &serde_json::from_str::<Value>(&printed).unwrap()["checks"][0];
        assert!(
            code == 3 && check["verdict"] == "unknown" && check["summary"].as_str().unwrap().contains(reason),
            "{printed}"
        );
    }
    for wrong in
        [["--only", "endles"], ["--timeout", "0"], ["--evidence", "m.twin"], ["--evidence", "no/e.json"], ["-e", "x("]]
    {
        assert_eq!(run(folder.path(), &[&["check", "m.twin"], &wrong[..]].concat(), "").0, 2, "{wrong:?}");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_verdicts_so_far() {
    let folder = folder_with("m.twin", format!("check first: included(traces(a), traces(a)); {ENDLESS}"));
    let mut child = command(folder.path(), &["check", "m.twin"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("holds"));
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert!(lines.collect::<String>().contains("it was interrupted"));
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[test]
fn evidence_is_certified_against_the_model_as_it_is_now() {
    for (model, other, verdict) in [(SECURE, LEAKY, 0), (LEAKY, SECURE, 1)] {
        let folder = folder_with("m.aut", model);
        let with = |command| run(folder.path(), &[command, "m.aut", "-e", POLICY, "--evidence", "e.json"], "").0;
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        assert_eq!((with("check"), with("certify")), (verdict, 0));
        write("m.aut", &model.replace(", ", ","));
        assert_eq!(with("certify"), 0);

        let stored = fs::read_to_string(folder.path().join("e.json")).unwrap();
        let flipped =
            if verdict == 0 { stored.replace("holds", "violated") } else { stored.replace("violated", "holds") };
        for (text, code) in [
            (&flipped[..], 1),
            (&stored[..stored.len() / 2], 2),
            (&stored.replace("\"format\":1", "\"format\":9"), 2),
            (&stored, 0),
        ] {
            write("e.json", text);
            assert_eq!(with("certify"), code, "{text}");
        }
        write("m.aut", other);
        assert_eq!(with("certify"), 1);
    }
}

#[test]
fn the_monitor_answers_each_line_before_the_next_arrives() {
    let arguments = ["monitor", "examples/opacity/robot.twin", "--only", "two_events_later"];
    let mut child = command(&repository(), &arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let (mut input, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap));
    let mut printed = lines.next().unwrap() + "\n";
    for event in ["\u{feff}door\r\n", "\n  lift \n", "\"ramp\"\n"] {
        input.write_all(event.as_bytes()).unwrap();
        printed += &(lines.next().unwrap() + "\n");
    }
    assert!(fs::read_to_string(repository().join("docs/opacity.md")).unwrap().contains(&printed), "{printed}");
    input.write_all(b"ramp\n").unwrap();
    assert!(lines.next().unwrap().starts_with("ramp: impossible"));
    assert_eq!(child.wait().unwrap().code(), Some(2));
    let exit = |typed| in_repository(&["monitor", "robot.twin", "--only", "two_events_later", "--json"], typed).0;
    assert_eq!([exit("door\nlift"), exit("door\nlift\nramp\ndoor")], [0, 1]);
}

#[test]
fn a_repair_is_written_in_a_form_that_can_be_checked() {
    let folder = folder_with("robot.twin", fs::read(repository().join("examples/opacity/robot.twin")).unwrap());
    let twinproof = |arguments: &[&str]| run(folder.path(), arguments, "");
    assert_snapshot!(twinproof(&["repair", "robot.twin", "--only", "lift_is_heard", "-o", "out.twin"]).1);
    assert_eq!(twinproof(&["check", "out.twin"]).0, 0);
    assert_eq!(twinproof(&["repair", "robot.twin", "--only", "lift_is_heard", "-o", "out.fsm"]).0, 0);
    assert_eq!(twinproof(&["check", "out.fsm", "robot.twin", "-e", "opacity(M, secret: {\"vault@*\"})"]).0, 0);
    assert_eq!(twinproof(&["repair", "robot.twin", "-e", "opacity(Robot, secret: {roof}, controllable: {ramp})"]).0, 1);
    for refused in ["", ", controllable: {lift}, delay: 1", ", controllable: {lift}, supervisor_sees: {door, ramp}"] {
        assert_eq!(
            twinproof(&["repair", "robot.twin", "-e", &format!("opacity(Robot, secret: {{roof}}{refused})")]).0,
            2
        );
    }
}
