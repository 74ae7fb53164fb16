//! What editors, CI jobs and code review tools use: the language server, `expect`, `--shard` and SARIF.

use std::fs;
use std::io::BufReader;
use std::process::Stdio;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::{command, folder_with, run};

const CHECKS: &str = "system T = traces(h l | m);
check leak: noninference(T, high: {h}) expect violated;
check fine: noninference(T, high: {m}) expect holds;
check mended: noninference(T, high: {l}) expect violated;
check broken:
  noninference(T, high: {h});
";

#[test]
fn a_check_fails_if_it_gets_another_verdict_than_it_expects() {
    let folder = folder_with("my model.twin", CHECKS);
    let exit = |more: &[&str]| run(folder.path(), &[&["check", "my model.twin"], more].concat(), "").0;
    assert_eq!(["leak", "fine", "mended", "broken"].map(|name| exit(&["--only", name])), [0, 0, 1, 1]);

    assert_eq!(exit(&["--sarif", "out.sarif"]), 1);
    let log: Value = serde_json::from_slice(&fs::read(folder.path().join("out.sarif")).unwrap()).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap().iter().map(|result| {
        let place = &result["locations"][0]["physicalLocation"];
        json!([result["ruleId"], place["artifactLocation"]["uri"], place["region"]["startLine"]])
    });
    let expected = json!([["holds-unexpectedly", "my%20model.twin", 4], ["violated", "my%20model.twin", 6]]);
    assert_eq!(Value::from_iter(results), expected);
}

#[test]
fn shards_divide_the_checks_among_them() {
    let folder = folder_with("m.twin", CHECKS);
    let names = |shard| {
        let results: Value =
            serde_json::from_str(&run(folder.path(), &["check", "m.twin", "--json", "--shard", shard], "").1).unwrap();
        Value::from_iter(results["checks"].as_array().unwrap().iter().map(|check| check["name"].clone()))
    };
    assert_eq!(
        Value::from_iter(["1/3", "2/3", "3/3", "5/5"].map(names)),
        json!([["leak", "broken"], ["fine"], ["mended"], []])
    );
    assert!(
        ["0/3", "4/3", "1"].iter().all(|shard| run(folder.path(), &["check", "m.twin", "--shard", shard], "").0 == 2)
    );
}

#[test]
fn the_language_server_reads_unsaved_text_and_finds_declarations() {
    let folder = folder_with("limits.twin", "// The most tries.\nconst TRIES = 1 + 2;\n");
    let address = |name: &str| format!("file://{}/{name}", folder.path().display());
    let mut child = command(folder.path(), &["lsp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    // Sends a message, and gives what the answer carries if one is due.
    let mut send = |method: &str, parameters: Value| {
        let is_request = !method.contains("/did") && !["initialized", "exit"].contains(&method);
        let message: Message = match is_request {
            true => Request::new(1.into(), method.into(), parameters).into(),
            false => Notification::new(method.into(), parameters).into(),
        };
        message.write(&mut input).unwrap();
        let answer = (is_request || method.contains("/did"))
            .then(|| serde_json::to_value(Message::read(&mut output).unwrap()).unwrap());
        answer.map_or(Value::Null, |answer| answer[if is_request { "result" } else { "params" }].clone())
    };
    assert_eq!(send("initialize", json!({"capabilities": {}}))["capabilities"]["hoverProvider"], true);
    send("initialized", json!({}));

    let text = "use \"limits.twin\";\nsystem S { /* \u{1f511} */ var n: 0..=TRIES = 0; n = m; }";
    let document = json!({"uri": address("new.twin"), "text": text});
    let errors = send("textDocument/didOpen", json!({"textDocument": document}))["diagnostics"].clone();
    assert_eq!(
        (errors.as_array().unwrap().len(), &errors[0]["range"]["start"]),
        (1, &json!({"line": 1, "character": 46}))
    );
    let at = |character| json!({"textDocument": document, "position": {"line": 1, "character": character}});
    assert_eq!(
        send("textDocument/hover", at(33))["contents"]["value"],
        "// The most tries.\nconst TRIES = 1 + 2;\nint = 3"
    );
    assert_eq!(send("textDocument/definition", at(33))["uri"], address("limits.twin"));
    assert_eq!(send("textDocument/definition", at(42))["range"]["start"], json!({"line": 1, "character": 24}));

    let change = json!({"textDocument": document, "contentChanges": [{"text": text.replace("= m", "= 1")}]});
    assert_eq!(send("textDocument/didChange", change)["diagnostics"], json!([]));
    send("shutdown", Value::Null);
    send("exit", Value::Null);
    assert!(child.wait().unwrap().success());
}
