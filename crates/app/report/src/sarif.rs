//! Outcomes in SARIF 2.1.0, which code review tools show beside the source.

use serde_json::{Value, json};
use twinproof_checker::Verdict;
use twinproof_source::{Sources, Span};

use crate::Outcome;

/// One result for each check that did not get the verdict that it expects, at the place of its property.
/// `uri` gives the address of a file by its name, if it is one.
pub fn log<'a>(
    outcomes: impl Iterator<Item = (&'a Outcome, Span)>,
    sources: &Sources,
    uri: impl Fn(&str) -> Option<String>,
) -> Value {
    let results = outcomes.filter(|(outcome, _)| !outcome.is_as_expected()).map(|(outcome, span)| {
        let (rule, level) = match outcome.verdict {
            Verdict::Violated => ("violated", "error"),
            Verdict::Holds => ("holds-unexpectedly", "error"),
            Verdict::Unknown => ("unknown", "warning"),
        };
        let region =
            json!({"startLine": sources.line(span), "endLine": sources.line(Span { start: span.end, ..span })});
        let location = |uri| json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}});
        // Square brackets would start a link, and braces a placeholder.
        let text = format!("{}: {}", outcome.name, outcome.story.summary)
            .replace('\\', "\\\\")
            .replace('[', "\\[")
            .replace(']', "\\]")
            .replace('{', "{{")
            .replace('}', "}}");
        json!({
            "ruleId": rule,
            "level": level,
            "message": {"text": text},
            "locations": Vec::from_iter(uri(&sources.get(span.file).name).map(location)),
            "partialFingerprints": {"check/v1": outcome.name},
        })
    });
    let rules = [
        ("violated", "A check is violated."),
        ("holds-unexpectedly", "A check that expects a violation holds."),
        ("unknown", "A check was not decided."),
    ];
    let rules = rules.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
    let driver = json!({"name": "Twinproof", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results.collect::<Vec<_>>()}]})
}
