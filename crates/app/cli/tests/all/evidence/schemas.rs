//! The schemas in the repository are current, and real output is valid by them.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::Sample;
use crate::support::{folder_with, repository, run};

struct Validator(boon::Schemas, boon::SchemaIndex);

impl Validator {
    fn new(name: &str) -> Self {
        let (mut schemas, path) = (boon::Schemas::new(), repository().join(format!("schemas/{name}.json")));
        let index = boon::Compiler::new().compile(path.to_str().unwrap(), &mut schemas).unwrap();
        Self(schemas, index)
    }

    /// It also refuses the text with another value in one field.
    fn accepts(&self, text: &str, field: &str) {
        let mut value: Value = serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"));
        self.0.validate(&value, self.1).unwrap_or_else(|error| panic!("{error:#}\n{text}"));
        *value.pointer_mut(field).unwrap() = "other".into();
        assert!(self.0.validate(&value, self.1).is_err(), "{value}");
    }
}

#[test]
fn the_schemas_in_the_repository_are_current() {
    for name in ["results", "evidence", "solve", "monitor"] {
        let (code, printed) = run(TempDir::new().unwrap().path(), &["schema", name], "");
        let kept = fs::read_to_string(repository().join(format!("schemas/{name}.json"))).unwrap();
        assert!(
            code == 0 && printed.lines().eq(kept.lines()),
            "run `cargo xtask run schema {name} > schemas/{name}.json`"
        );
    }
}

#[test]
fn results_and_evidence_of_every_kind_are_valid() {
    let (results, evidence, folder) = (Validator::new("results"), Validator::new("evidence"), TempDir::new().unwrap());
    for Sample { kind, evidence: found, .. } in Sample::all() {
        if kind.is_level() {
            let file = json!({"format": 1, "checks": [{"name": "c", "verdict": "unknown", "evidence": found}]});
            evidence.accepts(&file.to_string(), "/checks/0/evidence");
            continue;
        }
        let request = kind.write(0, folder.path());
        let mut arguments = vec!["check", request.files[0].to_str().unwrap(), "--json", "--evidence", "e.json"];
        arguments.extend(request.property.iter().flat_map(|property| ["-e", property]));
        results.accepts(&run(folder.path(), &arguments, "").1, "/checks/0/verdict");
        evidence.accepts(&fs::read_to_string(folder.path().join("e.json")).unwrap(), "/checks/0/evidence");
    }
    let folder = folder_with("m.twin", "check c: nothing;");
    let printed = run(folder.path(), &["check", "m.twin", "--json"], "").1;
    results.accepts(printed.lines().next().unwrap(), "/errors/0/line");
}

#[test]
fn solutions_and_monitor_lines_are_valid() {
    let (solve, folder) = (Validator::new("solve"), folder_with("g.pg", "parity 1;\n0 2 0 1;\n1 1 1 0;\n"));
    fs::write(folder.path().join("wrong.sol"), "paritysol 1;\n0 1;\n1 1 0;\n").unwrap();
    for (more, code) in [(&[][..], 0), (&["--certify", "wrong.sol"], 1)] {
        let (found, printed) = run(folder.path(), &[&["solve", "g.pg", "--json"], more].concat(), "");
        assert_eq!(found, code, "{printed}");
        solve.accepts(&printed, "/result");
    }
    let monitor = Validator::new("monitor");
    for ty in ["0..=3", "int"] {
        let model = format!(
            "system P {{ event low, high, hidden; var key: {ty}; loop {{ emit hidden; if key > 1 {{ emit high; }} else {{ emit low; }} }} }}
             check c: opacity(P, secret: key > 1, observable: {{low, high}});"
        );
        let printed =
            run(folder_with("m.twin", model).path(), &["monitor", "m.twin", "--json"], "hidden\nhigh\nhigh\n").1;
        assert_eq!(printed.lines().count(), 4, "{printed}");
        printed.lines().for_each(|line| monitor.accepts(line, "/estimate"));
    }
}
