//! Evidence files that do not fit the checks as they are now.

use crate::support::{folder_with, run};

const MODEL: &str = include_str!("../../stored/model.twin");

#[test]
fn evidence_of_the_first_edition_opens_and_is_refused_where_a_definition_has_changed() {
    let folder = folder_with("m.twin", MODEL);
    std::fs::write(folder.path().join("e.json"), include_str!("../../stored/edition1.json")).unwrap();
    let (code, printed) = run(folder.path(), &["certify", "m.twin", "--evidence", "e.json"], "");
    let lines: Vec<&str> = printed.lines().collect();
    assert!(code == 1 && lines[0] == "accepted  unchanged: holds", "{printed}");
    for (line, subject) in lines[1..].iter().zip(["trace formulas", "`constant_time`"]) {
        assert!(
            line.starts_with("refused") && line.contains(&format!("definition of {subject} has changed")),
            "{line}"
        );
    }
    assert_eq!(lines.len(), 3);
}

#[test]
fn a_check_without_evidence_is_unproved_unless_it_is_left_out() {
    let folder = folder_with("m.twin", MODEL);
    let exit = |line: &str| run(folder.path(), &line.split(' ').collect::<Vec<_>>(), "").0;
    assert_eq!(exit("check m.twin --only unchanged --evidence e.json"), 0);
    assert_eq!(exit("certify m.twin --evidence e.json"), 3);
    assert_eq!(exit("certify m.twin --evidence e.json --only unchanged"), 0);
    let bare = r#"{"format": 1, "checks": [{"name": "unchanged", "verdict": "holds", "evidence": null}]}"#;
    std::fs::write(folder.path().join("e.json"), bare).unwrap();
    assert_eq!(exit("certify m.twin --evidence e.json --only unchanged"), 3);
}
