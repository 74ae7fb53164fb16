//! The JSON schemas of all that Twinproof prints for scripts, derived from the types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use twinproof_checker::leak::{Estimate, Revelation, Sighting};

use crate::json::{EvidenceFile, FORMAT, Results};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Document {
    Results,
    Evidence,
    Solve,
    Monitor,
}

/// What `solve --json` prints.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "the command writes these fields itself")]
struct Solution {
    #[schemars(extend("const" = FORMAT))]
    format: u32,
    seconds: f64,
    #[serde(flatten)]
    ending: Ending,
}

#[derive(JsonSchema)]
#[serde(tag = "result", rename_all = "snake_case")]
#[expect(dead_code, reason = "the command writes these fields itself")]
enum Ending {
    Solved {
        vertices: u64,
        edges: u64,
        won_by_even: u64,
        won_by_odd: u64,
        /// The start vertex, or without one the first.
        start: u64,
        #[schemars(extend("enum" = ["even", "odd"]))]
        start_won_by: String,
        /// Whether the checker has accepted both strategies.
        checked: bool,
    },
    /// The solution that was given to `--certify` is wrong.
    Refused {
        reason: String,
    },
    Unknown {
        reason: String,
    },
}

/// One line of what `monitor --json` prints.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "the monitor keeps its lines as text")]
struct MonitorLine {
    /// Of the stream of events, and 0 for the start.
    line: u64,
    event: Option<String>,
    sighting: Sighting,
    estimate: Known,
    revealed: Option<Revelation>,
    text: String,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "the monitor keeps its lines as text")]
enum Known {
    Exact(Estimate),
    /// For unbounded data: a formula that holds in each state that the system can be in, or nothing.
    Abstract {
        certain: String,
    },
}

impl Document {
    pub fn schema(self) -> Schema {
        let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
        match self {
            Document::Results => generator.into_root_schema_for::<Results>(),
            Document::Evidence => generator.into_root_schema_for::<EvidenceFile>(),
            Document::Solve => generator.into_root_schema_for::<Solution>(),
            Document::Monitor => generator.into_root_schema_for::<MonitorLine>(),
        }
    }
}
