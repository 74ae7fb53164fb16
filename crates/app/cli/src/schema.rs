//! `twinproof schema`.

use twinproof::Error;
use twinproof_report::schema::Document;

use crate::{Exit, output};

#[derive(clap::Args)]
pub struct Arguments {
    document: Name,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    /// What `check --json` prints
    Results,
    /// What `check --evidence` writes
    Evidence,
    /// What `solve --json` prints
    Solve,
    /// Each line that `monitor --json` prints
    Monitor,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Error> {
    let document = match arguments.document {
        Name::Results => Document::Results,
        Name::Evidence => Document::Evidence,
        Name::Solve => Document::Solve,
        Name::Monitor => Document::Monitor,
    };
    output::emit(|out| {
        serde_json::to_writer_pretty(&mut *out, &document.schema())?;
        writeln!(out)
    })?;
    Ok(Exit::Success)
}
