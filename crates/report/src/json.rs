//! Results and evidence files as JSON.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use twinproof_evidence::{Evidence, Verdict};
use twinproof_source::{Diagnostic, Sources};

use crate::Outcome;
use crate::diagnostics::MOST_SHOWN;

/// The version of both formats.
pub const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Results<'a> {
    format: u32,
    checks: Vec<Result<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Value>,
}

#[derive(Serialize)]
struct Result<'a> {
    name: &'a str,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<Verdict>,
    seconds: f64,
    property: &'a str,
    summary: &'a str,
    notes: &'a [String],
    /// Certificates can be huge, and go to the evidence file only.
    #[serde(skip_serializing_if = "Option::is_none")]
    counterexample: Option<&'a Evidence>,
}

/// What `check --json` prints.
pub fn results(outcomes: &[Outcome], errors: &[Diagnostic], sources: &Sources) -> String {
    let checks = outcomes.iter().map(|outcome| Result {
        name: &outcome.name,
        verdict: outcome.verdict,
        expected: Some(outcome.expected).filter(|expected| *expected != Verdict::Holds),
        seconds: (outcome.seconds * 1e6).round() / 1e6,
        property: &outcome.property,
        summary: &outcome.story.summary,
        notes: &outcome.notes,
        counterexample: outcome.evidence.as_ref().filter(|_| outcome.verdict == Verdict::Violated),
    });
    let errors = errors.iter().take(MOST_SHOWN).map(|error| {
        let place = error.labels.first().map(|(span, _)| *span);
        let (file, line) = (place.map(|span| &sources.get(span.file).name), place.map(|span| sources.line(span)));
        json!({"message": error.message, "file": file, "line": line, "notes": error.notes, "help": error.help})
    });
    let results = Results { format: FORMAT, checks: checks.collect(), errors: errors.collect() };
    serde_json::to_string(&results).expect("results have only strings as keys") + "\n"
}

/// What `check --evidence` writes and `certify` reads.
#[derive(Debug, Serialize, Deserialize)]
pub struct EvidenceFile<'a> {
    pub format: u32,
    pub checks: Vec<Entry<'a>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry<'a> {
    pub name: String,
    pub verdict: Verdict,
    /// `None` for an unknown verdict, and for a proof that has no certificate.
    pub evidence: Option<Cow<'a, Evidence>>,
}

impl<'a> EvidenceFile<'a> {
    pub fn of(outcomes: &'a [Outcome]) -> Self {
        let entry = |outcome: &'a Outcome| Entry {
            name: outcome.name.clone(),
            verdict: outcome.verdict,
            evidence: outcome.evidence.as_ref().map(Cow::Borrowed),
        };
        Self { format: FORMAT, checks: outcomes.iter().map(entry).collect() }
    }

    pub fn write(&self, out: impl std::io::Write) -> std::io::Result<()> {
        Ok(serde_json::to_writer(out, self)?)
    }

    /// The error names the line and column at fault.
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        match serde_json::from_str::<Self>(text) {
            Ok(file) if file.format == FORMAT => Ok(file),
            parsed => match (serde_json::from_str::<Version>(text), parsed) {
                (Ok(Version { format }), _) if format != FORMAT => {
                    Err(format!("it has format {format}, and this release reads format {FORMAT}"))
                }
                (_, parsed) => parsed.map_err(|error| error.to_string()),
            },
        }
    }
}
