//! Outcomes in SARIF 2.1.0, which code review tools show beside the source.

use serde_json::{Value, json};
use twinproof_checker::Verdict;
use twinproof_source::{Sources, Span};

use crate::{Outcome, Place, printable};

/// Square brackets would start a link, and braces a placeholder.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}

fn result(outcome: &Outcome, text: &str, uri: Option<String>, lines: [usize; 2], fingerprint: &str) -> Value {
    let (rule, level) = match outcome.verdict {
        Verdict::Violated => ("violated", "error"),
        Verdict::Holds => ("holds-unexpectedly", "error"),
        Verdict::Unknown => ("unknown", "warning"),
    };
    let region = json!({"startLine": lines[0], "endLine": lines[1]});
    let location = |uri| json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}});
    json!({
        "ruleId": rule,
        "level": level,
        "message": {"text": escaped(&format!("{}: {text}", outcome.name))},
        "locations": Vec::from_iter(uri.map(location)),
        "partialFingerprints": {"check/v1": fingerprint},
    })
}

/// Results for the checks that did not get the verdict that they expect: one at each place of a story, or else one at the
/// property. `uri` gives the address of a file by its name, and `is_file` says whether a source is one.
pub fn log<'a>(
    outcomes: impl Iterator<Item = (&'a Outcome, Span)>,
    sources: &Sources,
    is_file: impl Fn(&str) -> bool,
    uri: impl Fn(&str) -> String,
) -> Value {
    let mut results = Vec::new();
    for (outcome, span) in outcomes.filter(|(outcome, _)| !outcome.is_as_expected()) {
        for Place { file, line, text, details } in &outcome.story.places {
            let text = [text].into_iter().chain(details).map(|line| printable(line)).collect::<Vec<_>>().join("\n");
            results.push(result(
                outcome,
                &text,
                Some(uri(file)),
                [*line; 2],
                &format!("{}:{file}:{line}", outcome.name),
            ));
        }
        if outcome.story.places.is_empty() {
            let (file, lines) = (&sources.get(span.file).name, [span, Span { start: span.end, ..span }]);
            let (uri, lines) = (is_file(file).then(|| uri(file)), lines.map(|span| sources.line(span)));
            results.push(result(outcome, &outcome.story.summary, uri, lines, &outcome.name));
        }
    }
    let rules = [
        ("violated", "A check is violated."),
        ("holds-unexpectedly", "A check that expects a violation holds."),
        ("unknown", "A check was not decided."),
    ];
    let rules = rules.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
    let driver = json!({"name": "Twinproof", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]})
}
