//! Results and evidence files as JSON.

use std::borrow::Cow;
use std::io::{self, BufReader, Write};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::ser::{Formatter, Serializer};
use twinproof_budget::Budget;
use twinproof_checker::{Evidence, Verdict};
use twinproof_model::Property;
use twinproof_source::{Diagnostic, Sources};

use crate::diagnostics::MOST_SHOWN;
use crate::{Outcome, Reason, is_unsafe};

/// The version of both formats.
pub const FORMAT: u32 = 1;
/// The edition of the definitions of properties that evidence is written for.
pub const DEFINITIONS: u32 = 2;

/// Generous bounds on the time and on the memory that reading a byte of evidence takes.
const MOST_NANOS_PER_BYTE: u64 = 100;
const MOST_GROWTH: u64 = 32;

/// Compact JSON that is safe on a terminal. The standard escapes only the control characters below the space.
struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        let mut start = 0;
        // Evidence can have millions of strings, and nearly all are plain.
        if fragment.bytes().any(|byte| byte > b'~') {
            for (at, character) in fragment.char_indices().filter(|(_, character)| is_unsafe(*character)) {
                write!(out, "{}\\u{:04x}", &fragment[start..at], u32::from(character))?;
                start = at + character.len_utf8();
            }
        }
        out.write_all(&fragment.as_bytes()[start..])
    }
}

/// Writes JSON on one line, with all control and direction characters escaped.
pub fn write(value: &impl Serialize, out: impl Write) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Escaping))?)
}

/// The same as a text.
pub fn text(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    write(value, &mut bytes).expect("only strings are keys");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// What `check --json` prints.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Results<'a> {
    #[schemars(extend("const" = FORMAT))]
    format: u32,
    checks: Vec<Result<'a>>,
    /// With exit code 2 or 4.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Error<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Error<'a> {
    file: Option<&'a str>,
    help: Option<&'a str>,
    line: Option<usize>,
    message: &'a str,
    notes: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Result<'a> {
    name: &'a str,
    verdict: Verdict,
    /// Left out unless the check ends with `expect violated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<Verdict>,
    /// Left out unless the verdict is `unknown`.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a Reason>,
    /// Without the time for loading.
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
    text(&gathered(outcomes, errors, sources)) + "\n"
}

/// The same without holding the text, which a long attack makes larger than itself.
pub fn write_results(
    outcomes: &[Outcome],
    errors: &[Diagnostic],
    sources: &Sources,
    mut out: impl Write,
) -> io::Result<()> {
    write(&gathered(outcomes, errors, sources), &mut out)?;
    writeln!(out)
}

fn gathered<'a>(outcomes: &'a [Outcome], errors: &'a [Diagnostic], sources: &'a Sources) -> Results<'a> {
    let checks = outcomes.iter().map(|outcome| Result {
        name: &outcome.name,
        verdict: outcome.verdict,
        expected: Some(outcome.expected).filter(|expected| *expected != Verdict::Holds),
        reason: outcome.reason.as_ref(),
        seconds: (outcome.seconds * 1e6).round() / 1e6,
        property: &outcome.property,
        summary: &outcome.story.summary,
        notes: &outcome.notes,
        counterexample: outcome
            .evidence
            .as_ref()
            .filter(|found| outcome.verdict == Verdict::Violated && !matches!(found, Evidence::Absence(_))),
    });
    let errors = errors.iter().take(MOST_SHOWN).map(|error| {
        let place = error.labels.first().map(|(span, _)| *span);
        Error {
            file: place.map(|span| &*sources.get(span.file).name),
            help: error.help.as_deref(),
            line: place.map(|span| sources.line(span)),
            message: &error.message,
            notes: &error.notes,
        }
    });
    Results { format: FORMAT, checks: checks.collect(), errors: errors.collect() }
}

/// What `check --evidence` writes and `certify` reads.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceFile<'a> {
    #[schemars(extend("const" = FORMAT))]
    pub format: u32,
    /// The edition of the definitions of properties that it was written for. Without it, that is the first.
    #[serde(default = "first_edition", skip_serializing_if = "is_first_edition")]
    pub definitions: u32,
    pub checks: Vec<Entry<'a>>,
}

fn first_edition() -> u32 {
    1
}

fn is_first_edition(edition: &u32) -> bool {
    *edition == first_edition()
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry<'a> {
    pub name: String,
    pub verdict: Verdict,
    /// There is none for an unknown verdict, nor where a limit was reached before the certificate was made.
    pub evidence: Option<Cow<'a, Evidence>>,
}

impl<'a> EvidenceFile<'a> {
    pub fn of(outcomes: &'a [Outcome]) -> Self {
        let entry = |outcome: &'a Outcome| Entry {
            name: outcome.name.clone(),
            verdict: outcome.verdict,
            evidence: outcome.evidence.as_ref().map(Cow::Borrowed),
        };
        Self { format: FORMAT, definitions: DEFINITIONS, checks: outcomes.iter().map(entry).collect() }
    }

    /// What has changed for a property since the file was written, which can be why its evidence no longer fits.
    pub fn change_for(&self, property: &Property) -> Option<&'static str> {
        (self.definitions < DEFINITIONS).then_some(match property {
            Property::Traces(_) => "the definition of trace formulas has changed for runs that end",
            Property::ConstantTime(_) => "the definition of `constant_time` has changed",
            Property::Termination(_) => "the definition of `termination: sensitive` has changed",
            Property::Included(_) => "the definition of `included` has changed for unfinished traces",
            Property::Reachable(_) => "the definition of `reachable` has changed",
            Property::Network(_) => "the definition of the bounds of a network has changed",
            _ => "the definitions of arithmetic and of the labels of events have changed",
        })
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        write(self, out)
    }

    /// The error names the line and column at fault.
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        Self::parse_within(text, &Budget::with_threads(1))
    }

    /// The same, but it also fails if the budget ends.
    pub fn parse_within(text: &str, budget: &Budget) -> std::result::Result<Self, String> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let stream = || BufReader::new(budget.reading(text.as_bytes()));
        // A stream can be stopped, and is slower by a third.
        let length = text.len() as u64;
        let is_safe = budget.affords(Duration::from_nanos(length * MOST_NANOS_PER_BYTE), length * MOST_GROWTH);
        match if is_safe { serde_json::from_str::<Self>(text) } else { serde_json::from_reader(stream()) } {
            Ok(file) if file.format == FORMAT => Ok(file),
            parsed => match (serde_json::from_reader(stream()), parsed) {
                (Ok(Version { format }), _) if format != FORMAT => {
                    Err(format!("it has format {format}, and this release reads format {FORMAT}"))
                }
                (_, parsed) => parsed.map_err(|error| error.to_string()),
            },
        }
    }
}
