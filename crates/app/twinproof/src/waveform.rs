//! Runs of circuits, for a waveform viewer.

use std::io::{self, Write};

use twinproof_checker::circuit::Replay;
use twinproof_model::Check;
use twinproof_report::{Outcome, circuit};

/// All signals of a circuit, in each run of an outcome.
pub struct Waveform<'a>(Replay<'a>);

impl<'a> Waveform<'a> {
    /// If the check is about a circuit, and its outcome has runs.
    pub fn of(check: &'a Check, outcome: &Outcome) -> Option<Self> {
        circuit::replay(&check.property, outcome.evidence.as_ref()).map(Self)
    }

    /// As a value change dump, with a scope for each run.
    pub fn write_vcd(&self, out: &mut dyn Write) -> io::Result<()> {
        circuit::vcd::write(&self.0, out)
    }
}
